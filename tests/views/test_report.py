"""What the report says, against facts planted in the data."""

import re

import numpy as np
import pandas as pd
import pytest
from pages import reported
from support import EXAMPLES, scaled_table, signal, svd

import prinax
from prinax import PrinaxError


@pytest.fixture
def planted():
    """Up and rise against down and fall; a separate pair; and one wrong cell, in plant 17."""
    random = np.random.default_rng(1)
    first, second = random.standard_normal((2, 300))
    columns = {"up": first, "rise": first, "down": -0.9 * first, "fall": -0.9 * first}
    table = pd.DataFrame(columns | {"left": second, "right": second}) * 10 + 100
    table += 0.5 * random.standard_normal(table.shape)
    table.iloc[17] = [100, 130, 100, 100, 100, 100]
    table.index = [f"plant {number}" for number in range(300)]
    return table.assign(side=np.where(first > 0, "sunny", "shady"))


def test_the_findings_come_first_and_name_what_was_planted(planted, tmp_path):
    text = reported(prinax.fit(planted, 2), planted, tmp_path).text
    values, _ = svd(planted.iloc[:, :6])
    assert f"first component holds {values[0] / values.sum():.1%}" in text
    assert f"Keep 2 components, with {values[:2].sum() / values.sum():.1%}" in text
    assert prinax.how_many(planted).reason in text
    assert re.search(r"side goes with PC1 \(η = 0\.[78]\d\)\.", text)
    assert re.search(r"where (up|rise) and \w+ are high, and (down|fall) and \w+ are low", text)
    assert "groups of “side” apart, from shady (low) to sunny (high)" in text
    assert re.search(r"PC2 \S+ is high where (left and right|right and left) are high", text)
    reason = re.search(r"plant 17 breaks .*? rise is 130, where .*? suggests about (\d+)", text)
    assert float(reason[1]) == pytest.approx(100, abs=0.5)
    assert re.search(r"Together with (left|right), that is 99.\d% from 2 of the 6 columns", text)
    headings = ["Findings", "Explore the rows", "Figures", "Tables", "was read", "reproduce"]
    assert sorted(headings, key=text.rindex) == headings


def test_a_flipped_component_is_described_the_way_it_now_points(planted, tmp_path):
    text = reported(prinax.fit(planted, 2).flip(1), planted, tmp_path).text
    assert re.search(r"PC2 \S+ is high where \w+ and \w+ are low", text)


def test_an_estimate_is_never_quoted_as_data(planted, tmp_path):
    planted.iloc[17, :6] = [np.nan, 190, 19, 19, 100, 100]
    text = reported(prinax.fit(planted, 2, missing="impute"), planted, tmp_path).text
    reason = re.search(r"plant 17 (.*?)\.(?!\d)", text)[1]
    assert "rise is 190, against an average of" in reason
    assert " up " not in reason
    assert "Filled with estimates: 1 empty cell" in text


def test_a_reason_quotes_a_change_as_a_change_and_a_log_in_its_own_units(planted, tmp_path):
    levels = (planted.iloc[:, :6] - 100).cumsum()
    text = reported(prinax.fit(levels, 2, diff=True), levels, tmp_path).text
    assert re.search(r"plant 17 breaks [^:]*: rise changed by \+30, where", text)
    assert "The changes from each row to the next in time were analysed" in text
    assert re.search(r"PC2 \S+ is high where \w+ and \w+ rise", text)
    text = reported(prinax.fit(planted, 2, log="log"), planted, tmp_path).text
    assert re.search(r"rise is 130, where the rest of the row suggests about (99|100|101)\.", text)


def test_one_wild_value_does_not_put_the_blame_on_its_neighbours(tmp_path):
    table = prinax.read(EXAMPLES / "airquality.csv")
    text = reported(prinax.fit(table, 5, scale="zscore", missing="impute"), table, tmp_path).text
    reason = re.search(r"Row 117 breaks [^:]*: Ozone is 168, where [^;.]* about (\d+)\.", text)
    rows = pd.read_csv(EXAMPLES / "airquality.csv").dropna()
    others = rows.drop(columns="Ozone").assign(one=1)
    slopes = np.linalg.lstsq(others.drop(116), rows["Ozone"].drop(116))[0]
    assert int(reason[1]) == pytest.approx(others.loc[116] @ slopes, abs=10)


def test_the_page_says_what_was_set_aside_and_names_no_option(planted, tmp_path):
    planted["scarce"] = np.where(np.arange(300) < 20, planted["up"], np.nan)
    planted["id"] = np.arange(300)
    text = reported(prinax.fit(planted, 2, missing="mean"), planted, tmp_path).text
    assert "Set aside, for too many empty cells: scarce." in text
    assert not re.search(r"\w=[^0]|prinax\.read", text.partition("How to reproduce")[0])


def test_long_names_keep_what_tells_them_apart(planted, tmp_path):
    question = "How satisfied are you with the {} of our product, all things considered?"
    planted.columns = [*map(question.format, planted.columns[:6]), "side"]
    text = reported(model := prinax.fit(planted, 2), planted, tmp_path).text
    assert re.search(
        r"PC2 \S+ is high where How [^.]* (left|right)… and How [^.]* (left|right)… are", text
    )
    ticks = [tick.get_text() for tick in prinax.plot.loadings(model).get_yticklabels()]
    assert [tick.split()[-1] for tick in ticks[:3]] == ["up…", "rise…", "down…"]
    assert max(map(len, ticks)) <= 28


def test_rows_that_the_fit_left_out_are_neither_drawn_nor_blamed(planted, tmp_path):
    planted["weight"] = (planted.index != "plant 17") * 1.0
    planted.iloc[3, 0] = np.nan
    page = reported(prinax.fit(planted, 2, weights="weight", missing="drop"), planted, tmp_path)
    assert set(planted.index) - set(page.data["names"]) == {"plant 3", "plant 17"}
    assert "plant 17" not in page.text
    assert "a weight of 0: 2 rows" in page.text


def test_other_rows_than_those_of_the_fit_are_declared(planted, tmp_path):
    text = reported(prinax.fit(planted[:200], 2), planted, tmp_path).text
    assert "fitted to 200 rows, but 300 are shown" in text


def test_weights_count_as_repeated_rows_in_the_choice_of_columns(tmp_path):
    rows, weights = signal(12, 300), np.arange(1, 13) ** 2
    repeated = np.repeat(rows, weights, axis=0)
    best = prinax.select_features(repeated, 1)
    text = reported(prinax.fit(rows, 2, weights=weights), rows, tmp_path, weights=weights).text
    assert f"On its own, {best.names[0]} accounts for {best.variance_explained:.1%}" in text


def test_a_file_is_described_and_its_rows_keep_their_scores_names_and_labels(tmp_path):
    path = EXAMPLES / "decathlon.csv"
    table = pd.read_csv(path)
    page = reported(prinax.fit(path, 3, scale="zscore"), path, tmp_path, color="Points")
    assert "decathlon.csv (comma-separated text" in page.text
    rows = table.select_dtypes("number")
    expected = svd(rows, "zscore")[1][:3] @ scaled_table(rows, "zscore").T
    np.testing.assert_allclose(page.data["scores"], expected, rtol=1e-4)
    assert page.data["names"] == list(table["Athlete"])
    points, competition = page.data["labels"]
    assert points["values"] == list(table["Points"])
    groups = [competition["levels"][code] for code in competition["values"]]
    assert groups == list(table["Competition"])


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "minmax", "feature_range": (-1, 1), "center": False, "whiten": True},
        {"log": "log1p", "diff": True, "lags": 1, "missing": "mean"},
        {"weights": np.arange(1, 41) / 820, "weight_kind": "relative"},
        {"weights": np.arange(1, 41), "normalize": "snv"},
    ],
    ids=lambda options: ", ".join(options),
)
def test_the_printed_code_gives_the_same_report_again(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, weights = signal(40, 4) + 20, options.get("weights")
    model = prinax.fit(data, 2, **options).flip(1)
    first = reported(model, data, tmp_path, weights=weights).text
    written = (tmp_path / "report.html").read_bytes()
    (tmp_path / "report.html").unlink()
    code = first.partition("How to reproduce this ")[2].partition(" Made by")[0]
    names = {"prinax": prinax, "data": data, "weights": weights}
    exec(code.replace(" prinax.report", "\nprinax.report"), names)
    np.testing.assert_array_equal(names["model"].eigenvalues, model.eigenvalues)
    assert (tmp_path / "report.html").read_bytes() == written


def test_large_data_gives_a_stated_sample_with_its_outliers_under_10_mb(crowd, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(crowd, columns=[*"abcdef"])
    table.index = [f"{'試料' * 20} {number}" for number in range(len(table))]
    for number in range(12):
        table[f"label {number}"] = pd.Categorical.from_codes(random.choice(3, len(table)), [*"xyz"])
    page = reported(prinax.fit(table, 2), table, tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    assert f"{len(page.data['names']):,} of the 200,000 rows" in page.text
    assert {"7", "123456"} <= {name.split()[-1] for name in page.data["names"]}
    flagged = int(prinax.outliers(crowd, 2).flagged.sum())
    assert f"Of the 200,000 rows, {flagged:,} are over a limit" in page.text


def test_hostile_names_add_no_element(hostile, planted, tmp_path):
    page = reported(prinax.fit(hostile, 3), hostile, tmp_path, title="</title><u>")
    harmless = reported(prinax.fit(planted, 3), planted, tmp_path)
    assert set(page.tags) == set(harmless.tags)
    assert [page.tags.count(tag) for tag in ("script", "img")] == [3, 9]
    assert "<" not in page.scripts[0]
    assert page.text.isprintable()
    assert "<script>alert(1)</script>" in page.text


def test_the_data_is_never_overwritten_and_a_failure_leaves_the_old_report(iris, tmp_path):
    path, old = tmp_path / "iris.csv", tmp_path / "old.html"
    iris.to_csv(path, index=False)
    old.write_text("old")
    model = prinax.fit(path)
    with pytest.raises(PrinaxError, match=r"iris\.csv"):
        prinax.report(model, path, path)
    with pytest.raises(PrinaxError, match="Kind"):
        prinax.report(model, path, old, color="Kind")
    assert pd.read_csv(path).equals(iris)
    assert old.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [path, old]
