"""The report in Firefox, driven by Mozilla's Marionette, as Playwright needs a build of its own."""

import shutil
import socket

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import EXAMPLES

import prinax

marionette = pytest.importorskip("marionette_driver")
FIREFOX = shutil.which("firefox-esr")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="firefox-esr is not on PATH")

TABLE = pd.read_csv(EXAMPLES / "decathlon.csv", index_col="Athlete")
MODEL = prinax.fit(TABLE, 8, scale="zscore")
SCORES = MODEL.transform(TABLE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("firefox")


@pytest.fixture(scope="module")
def firefox(folder):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    saving["browser.download.alwaysOpenPanel"] = False
    files = {"workspace": str(folder), "gecko_log": str(folder / "gecko.log")}
    browser = marionette.marionette.Marionette(
        bin=FIREFOX, port=port, headless=True, prefs=saving, **files
    )
    browser.start_session()
    browser.set_window_rect(width=1300, height=1000)
    browser.navigate(prinax.report(MODEL, TABLE, folder / "report.html").as_uri())
    yield browser
    browser.cleanup()


def value(firefox, code):
    return firefox.execute_script(f"return {code}", sandbox=None)


def find(firefox, selector):
    return firefox.find_element("css selector", selector)


def until(firefox, holds):
    marionette.Wait(firefox, timeout=60).until(lambda _: holds())


def test_searching_filtering_and_the_way_back(firefox):
    find(firefox, "input[type=search]").send_keys("Nool", marionette.keys.Keys.ENTER)
    assert find(firefox, "#row-card h3").text == "Nool"
    for option in "#filter [value='0']", "#only [value='0']", "#y [value='2']":
        find(firefox, option).click()
    shown = "document.getElementById('view').data.find((x) => x.visible === true).y"
    decastar = SCORES[TABLE["Competition"] == "Decastar"]
    np.testing.assert_allclose(value(firefox, shown), decastar["PC3"], rtol=1e-4)
    value(firefox, "history.back()")
    until(firefox, lambda: find(firefox, "#y").get_property("value") == "1")
    firefox.refresh()
    assert find(firefox, "#only").get_property("value") == "0"
    np.testing.assert_allclose(value(firefox, shown), decastar["PC2"], rtol=1e-4)


def test_a_table_is_copied_and_downloaded_and_a_figure_is_fit_for_print(firefox, folder):
    find(firefox, "[data-table=scores] button").click()
    assert find(firefox, "[data-table=scores] span").text == "Copied 41 rows."
    for place, name in (
        ("table=scores", "scores.csv"),
        ("figure=figure-scree", "scree.png"),
        ("figure=view", "view.png"),
    ):
        find(firefox, f"[data-{place}] button + button").click()
        until(firefox, lambda path=folder / name: path.exists() and path.stat().st_size)
    scores = pd.read_csv(folder / "scores.csv", index_col=0)[SCORES.columns]
    pd.testing.assert_frame_equal(scores, SCORES, rtol=1e-4)
    for image in map(Image.open, [folder / "scree.png", folder / "view.png"]):
        assert (image.width > 2_000, round(image.info["dpi"][0])) == (True, 300)
        assert 200 < np.mean(image.convert("L")) < 254


def test_a_narrow_window_gives_the_plot_its_full_width(firefox):
    firefox.set_window_rect(width=500, height=900)  # Firefox's window gets no narrower.
    length = "document.getElementById('view')._fullLayout.xaxis._length"
    until(firefox, lambda: 420 < value(firefox, length) < 500)
    assert value(firefox, "document.documentElement.scrollWidth <= innerWidth")
