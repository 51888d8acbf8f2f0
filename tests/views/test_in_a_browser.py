"""The report in headless Chromium, with no console error and no network request."""

import io
import shutil
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import EXAMPLES, signal

import prinax
from prinax.errors import printable

sync_api = pytest.importorskip("playwright.sync_api")
NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason=f"none of {', '.join(NAMES)} is on PATH")

VIEW = "document.getElementById('view')"
TABLE = pd.read_csv(EXAMPLES / "decathlon.csv", index_col="Athlete")
TABLE.loc["Nool", "Discus"] = 90.5
MODEL = prinax.fit(TABLE.iloc[:, :10], 8, scale="zscore")
SCORES = MODEL.transform(TABLE)


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        # Without a GPU, WebGL needs the software renderer.
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--enable-unsafe-swiftshader"]
        )


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    TABLE.to_csv(folder / "t.csv")
    data = prinax.read(folder / "t.csv", labels=["Athlete", "Rank", "Points"])
    return prinax.report(MODEL, data, folder / "report.html")


@contextmanager
def opened(browser, path, script="", **device):
    page, faults, requests = browser.new_page(offline=True, **device), [], []
    page.set_default_timeout(60_000)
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
    assert {url for url in requests if not url.startswith(("data:", "blob:"))} <= {path.as_uri()}


def traces(page, key):
    """Of those that draw the rows, and not rings or arrows."""
    drawn = "(trace) => trace.hoverinfo === 'text' && trace.visible !== 'legendonly'"
    return page.evaluate(f"{VIEW}.data.filter({drawn}).map((trace) => trace.{key})")


def place_of(page, name):
    """Where a row's mark is, in the window."""
    page.locator("#view").scroll_into_view_if_needed()
    return page.evaluate(
        f"""([x, y]) => {{
            const {{xaxis, yaxis}} = {VIEW}._fullLayout, box = {VIEW}.getBoundingClientRect();
            return [box.x + xaxis._offset + xaxis.l2p(x), box.y + yaxis._offset + yaxis.l2p(y)];
        }}""",
        SCORES.loc[name].tolist()[:2],
    )


def chosen(page, name):
    sync_api.expect(page.locator("#row-card h3")).to_have_text(name)
    return " ".join(page.inner_text("#row-card").split())


def find(page, text):
    page.fill("input[type=search]", text)
    page.keyboard.press("Enter")


def downloaded(page, place, text):
    with page.expect_download() as download:
        page.locator(place).get_by_role("button", name=text).click()
    return download.value.path().read_bytes()


def test_a_row_is_chosen_by_search_click_or_keyboard_and_explained(browser, report):
    with opened(browser, report) as page:
        find(page, "macé")
        assert "Points 8414" in chosen(page, "Macey")
        page.mouse.click(*place_of(page, "Nool"))
        card = chosen(page, "Nool")
        assert "Unusual: it" in card
        assert "Stands out in Discus is 90.5" in card
        assert f"PC1 {SCORES.loc['Nool', 'PC1']:.3g}".replace("-", "−") in card
        mark = page.evaluate(f"{VIEW}.layout.annotations.at(-1)")
        assert (mark["x"], mark["y"]) == pytest.approx(SCORES.loc["Nool"][:2].tolist(), rel=1e-4)
        order = list(SCORES.sort_values("PC1").index)
        page.press("#view", "ArrowRight")
        chosen(page, order[order.index("Nool") + 1])
        find(page, "discus")
        page.click("text=Colour the rows by it")
        assert traces(page, "marker.color") == [list(TABLE["Discus"])]
        page.select_option("#component", index=2)
        bars = page.evaluate("document.getElementById('makeup').data[0].x")
        np.testing.assert_allclose(bars, MODEL.loadings[:, 2], rtol=1e-4)
        page.check("#arrows")
        assert {*TABLE.columns[:10]} <= {*page.locator("#view .annotation").all_text_contents()}


def test_the_state_survives_other_menus_and_the_way_back(browser, report):
    decastar = SCORES[TABLE["Competition"] == "Decastar"]
    with opened(browser, report) as page:
        page.locator("#view .legendtoggle").last.click()
        page.wait_for_selector("text=Showing 13 of 41 rows: Competition is Decastar")
        page.select_option("#y", index=3)
        page.select_option("#colour", label="Points")
        np.testing.assert_allclose(traces(page, "y"), [decastar["PC4"]], rtol=1e-4)
        page.select_option("#filter", label="Points")
        page.fill("#low", "8000")
        page.keyboard.press("Tab")
        assert sorted(*traces(page, "marker.color")) == sorted(
            TABLE.loc[decastar.index].query("Points >= 8000")["Points"]
        )
        page.click("nav >> text=Tables")
        page.evaluate("history.go(-5)")
        sync_api.expect(page.locator("#y")).to_have_value("1")
        assert (page.input_value("#colour"), page.input_value("#only")) == ("0", "0")
        np.testing.assert_allclose(traces(page, "y"), [decastar["PC2"]], rtol=1e-4)
        page.select_option("#x", index=2)
        page.evaluate("location.href = 'about:blank'")
        page.wait_for_url("about:blank")
        page.evaluate("history.back()")
        sync_api.expect(page.locator("#x")).to_have_value("2", timeout=60_000)
        np.testing.assert_allclose(traces(page, "x"), [decastar["PC3"]], rtol=1e-4)
        page.get_by_role("button", name="Show all").click()
        assert traces(page, "name") == ["OlympicG", "Decastar"]


def test_a_double_click_in_the_legend_isolates_a_group(browser, report):
    with opened(browser, report) as page:
        page.select_option("#colour", label="Unusual rows")
        page.locator("#view .legendtoggle").last.dblclick()
        page.wait_for_selector("text=rows: Unusual rows is unusual")
        page.select_option("#x", index=2)
        assert traces(page, "name") == ["unusual"]


def test_tables_and_figures_can_be_taken_out(browser, report):
    with opened(browser, report) as page:
        files = {
            name: io.BytesIO(downloaded(page, f"[data-table={name}]", "Download CSV"))
            for name in ("scores", "loadings", "variance", "associations", "unusual")
        }
        read = {name: pd.read_csv(file, index_col=0) for name, file in files.items()}
        pd.testing.assert_frame_equal(read["scores"][SCORES.columns], SCORES, rtol=1e-4)
        assert read["scores"]["Points"].equals(TABLE["Points"])
        np.testing.assert_allclose(read["loadings"].iloc[:, :8], MODEL.loadings, rtol=1e-4)
        np.testing.assert_allclose(read["variance"]["eigenvalue"], MODEL.eigenvalues)
        expected = TABLE["Rank"].corr(SCORES["PC8"])
        assert read["associations"].loc["Rank", "PC8"] == pytest.approx(expected)
        assert read["unusual"].index[0] == "Nool"
        page.click("[data-table=variance] >> text=Copy")
        page.focus("#search")
        page.keyboard.press("ControlOrMeta+v")
        assert page.input_value("#search").split()[:2] == ["component", "eigenvalue"]
        page.fill("#search", "")
        for name in "view", "figure-scree":
            picture = downloaded(page, f"[data-figure={name}]", "SVG")
            assert "variance" in "".join(ElementTree.fromstring(picture).itertext())
            image = Image.open(io.BytesIO(downloaded(page, f"[data-figure={name}]", "PNG")))
            assert (image.width > 2_000, round(image.info["dpi"][0])) == (True, 300)
            assert 200 < np.mean(image.convert("L")) < 254


def test_at_390_pixels_the_plot_has_the_full_width(browser, report):
    with opened(browser, report, viewport={"width": 390, "height": 800}) as page:
        assert page.evaluate(f"{VIEW}._fullLayout.xaxis._length") > 320
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_finger_chooses_a_row_and_scrolls_past_the_plot(browser, report):
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
    with opened(browser, report, **phone) as page:
        page.touchscreen.tap(*(place := place_of(page, "Nool")))
        chosen(page, "Nool")
        before, fingers = page.evaluate("scrollY"), page.context.new_cdp_session(page)
        for step, kind in enumerate(["touchStart", *["touchMove"] * 8, "touchEnd"]):
            points = [{"x": 200, "y": place[1] + 100 - 20 * step}] * (kind != "touchEnd")
            fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.wait_for_function(f"scrollY > {before} + 100")


def test_printing_cuts_off_no_column(browser, report):
    with opened(browser, report, viewport={"width": 680, "height": 900}) as page:  # A4 less margins
        page.emulate_media(media="print")
        edges = (
            "[...document.querySelectorAll('table')].map((x) => x.getBoundingClientRect().right)"
        )
        assert 500 < max(page.evaluate(edges)) <= 680
        assert not page.locator("button:visible").count()


def test_the_rows_turn_in_three_dimensions(browser, report):
    with opened(browser, report) as page:
        page.select_option("#colour", label="Nothing")
        page.select_option("#z", index=3)
        np.testing.assert_allclose(traces(page, "z")[0], SCORES["PC3"], rtol=1e-4)
        page.locator("#view").scroll_into_view_if_needed()
        box = page.wait_for_selector("#view .gl-container canvas").bounding_box()
        eye = f"{VIEW}.layout.scene.camera.eye.x"
        before, x, y = page.evaluate(eye), box["x"] + 300, box["y"] + 300
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 150, y, steps=5)
        page.mouse.up()
        page.wait_for_function(f"Math.abs({eye} - {before}) > 0.01")


def test_hostile_names_show_as_they_are_written(browser, hostile, tmp_path):
    hostile = hostile.rename(index={hostile.index[1]: "=1+1"})
    path = prinax.report(prinax.fit(hostile, 3), hostile, tmp_path / "report.html")
    with opened(browser, path) as page:
        groups = sorted(printable(name) for name in set(hostile["<i>$a$"]) if len(name) < 28)
        assert set(page.locator("#view .legendtext").all_text_contents()) > set(groups)
        assert page.locator("#view .legendtitletext").text_content() == "<i>$a$"
        find(page, hostile.index[0])
        assert hostile.columns[0] in chosen(page, hostile.index[0])
        page.check("#arrows")
        assert hostile.columns[0] in page.locator("#view .annotation").all_text_contents()
        scores = pd.read_csv(io.BytesIO(downloaded(page, "[data-table=scores]", "Download CSV")))
        names = [printable(name).replace("=1+1", "'=1+1") for name in hostile.index]
        assert list(scores.iloc[:, 0]) == names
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
        page.select_option("#filter", index=1)
        page.fill("#high", "2020-01-10")
        assert traces(page, "y") == [list(range(10))]


def test_a_spectrums_component_is_a_curve(browser, tmp_path):
    table = pd.DataFrame(signal(20, 40), columns=[str(900 + 2 * at) for at in range(40)])
    path = prinax.report(model := prinax.fit(table, 2), table, tmp_path / "report.html")
    with opened(browser, path) as page:
        curve = page.evaluate("document.getElementById('makeup').data[0]")
        assert (curve["mode"], curve["x"]) == ("lines", list(range(900, 980, 2)))
        np.testing.assert_allclose(curve["y"], model.loadings[:, 0], rtol=1e-4)
