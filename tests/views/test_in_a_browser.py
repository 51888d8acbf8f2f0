"""The report in headless Chromium, with no console error and no network request."""

import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from support import EXAMPLES

import prinax
from prinax.errors import printable

sync_api = pytest.importorskip("playwright.sync_api")
NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason=f"none of {', '.join(NAMES)} is on PATH")

VIEW = "document.getElementById('view')"


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        # Without a GPU, WebGL needs the software renderer.
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--enable-unsafe-swiftshader"]
        )


@contextmanager
def opened(browser, path, script=""):
    page, faults, requests = browser.new_page(offline=True), [], []
    page.set_default_timeout(120_000)
    page.add_init_script(script)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_selector("#view .main-svg")
    page.locator("#view").scroll_into_view_if_needed()
    yield page
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    page.close()
    assert faults == []
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [path.as_uri()]


def traces(page, key):
    return page.evaluate(f"{VIEW}.data.map((trace) => trace.{key})")


def hover_lines(page, mark):
    page.locator("#view .scatterlayer .point").nth(mark).hover(force=True)
    page.wait_for_selector("#view .hovertext")
    return page.locator("#view .hovertext .line").all_text_contents()


def test_a_reader_can_hover_choose_components_colour_and_rotate(browser, tmp_path):
    data = prinax.read(EXAMPLES / "decathlon.csv", labels=["Rank", "Points"])
    model = prinax.fit(data, 4, scale="zscore")
    with opened(browser, prinax.report(model, data, tmp_path / "report.html")) as page:
        assert traces(page, "name") == ["OlympicG", "Decastar"]
        assert hover_lines(page, 0) == ["Sebrle", "Competition: OlympicG"]
        page.select_option("#colour", label="Points")
        assert max(traces(page, "marker.color")[0]) == 8893
        page.select_option("#y", index=3)
        scores = np.asarray(model.transform(data))
        np.testing.assert_allclose(traces(page, "y")[0], scores[:, 3], rtol=1e-4)
        assert page.locator("#view .ytitle").text_content() == "PC4 (10.6% of the variance)"
        page.select_option("#z", index=3)
        np.testing.assert_allclose(traces(page, "z")[0], scores[:, 2], rtol=1e-4)
        box = page.wait_for_selector("#view .gl-container canvas").bounding_box()
        eye = f"{VIEW}.layout.scene.camera.eye.x"
        before, x, y = page.evaluate(eye), box["x"] + 300, box["y"] + 300
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 150, y, steps=5)
        page.mouse.up()
        page.wait_for_function(f"Math.abs({eye} - {before}) > 0.01")


def test_hostile_names_show_as_they_are_written(browser, hostile, tmp_path):
    path = prinax.report(prinax.fit(hostile, 3), hostile, tmp_path / "report.html")
    with opened(browser, path) as page:
        groups = sorted(printable(name) for name in set(hostile["<i>$a$"]) if len(name) < 28)
        assert set(page.locator("#view .legendtext").all_text_contents()) > set(groups)
        assert page.locator("#view .legendtitletext").text_content() == "<i>$a$"
        page.select_option("#colour", label="Unusual rows")
        assert hover_lines(page, -1)[0] in map(printable, hostile.index)
        page.select_option("#z", index=3)
        page.wait_for_selector("#view .gl-container canvas")


@pytest.mark.parametrize("kind", ["scattergl", "scatter"])
def test_many_rows_are_drawn_with_or_without_webgl(browser, crowd, tmp_path, kind):
    rows = crowd[:3_000]
    dates = np.datetime64("2020-01-01") + np.arange(3_000)
    path = prinax.report(prinax.fit(rows, 1), rows, tmp_path / "report.html", color=dates)
    without = "HTMLCanvasElement.prototype.getContext = () => null" * (kind == "scatter")
    with opened(browser, path, without) as page:
        assert traces(page, "type") == [kind]
        assert traces(page, "y") == [list(range(3_000))]
        assert "2020-01-01" in page.locator("#view .colorbar").text_content()
