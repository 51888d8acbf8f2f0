import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import EXAMPLES, from_r, signal, signed_like

import prinax

DECATHLON, IRIS = EXAMPLES / "decathlon.csv", EXAMPLES / "iris.csv"
EXTRA = "--supplementary", "rank,Points", "--supplementary", "Competition"


def test_describe_matches_factominer(run):
    reference = from_r("decathlon")[1]["factominer"]
    found = run("describe", DECATHLON, "-k", "all", *EXTRA, "--json").json
    assert_allclose(found["variables"]["cos2"], reference["var"]["cos2"], atol=1e-10)
    assert_allclose(found["rows"]["contribution"], reference["ind"]["contrib_percent"], atol=1e-9)
    assert found["rows"]["names"][0] == "SEBRLE"
    extra, expected = found["supplementary"], reference["quanti_sup"]["cor"]
    assert_allclose(signed_like(extra["variables"]["correlation"], expected), expected, atol=1e-10)
    assert_allclose(extra["eta2"]["Competition"], reference["quali_sup"]["eta2"], atol=1e-10)


def test_describe_writes_what_the_library_gives(run):
    files = ("variables", "rows", "placed", "rotated", "rotated-scores", "intervals")
    ran = run(
        "describe", DECATHLON, "-k", 3, *EXTRA, "--rotate", "promax", "--bootstrap",
        *(word for name in files for word in (f"--{name}", f"{name}.csv")),
    )  # fmt: skip
    for words in ("Competition=Decastar", "after promax", "1,000 resamples", "SEBRLE"):
        assert words in ran.out
    table = pd.read_csv(DECATHLON)
    intervals = prinax.bootstrap(table.iloc[:, :11], 3, scale="zscore")
    described = prinax.describe(intervals.model, table, ["Rank", "Points", "Competition"])
    rotation = prinax.rotate(intervals.model, "promax")
    results = described.variables, described.rows, described.supplementary, rotation
    frames = *(r.to_frame() for r in results), rotation.transform(table), intervals.to_frame()
    for name, frame in zip(files, frames, strict=True):
        assert_allclose(pd.read_csv(f"{name}.csv")[frame.columns], frame, atol=1e-5)


@pytest.mark.parametrize("step", [1, -1])
def test_rows_are_written_as_scores_are(run, step):
    dates = pd.date_range("2020-01-01", periods=30)
    table = pd.DataFrame(signal(30, 4)).add_prefix("v").assign(day=dates, kind=list("abc") * 10)
    table[::step].to_csv("days.csv", index=False)
    assert run("fit", "days.csv", "--lags", 2, "--scores", "scores.csv").code == 0
    assert run("describe", "days.csv", "--lags", 2, "--rows", "rows.csv").code == 0
    scores = pd.read_csv("scores.csv")
    rows = pd.read_csv("rows.csv").rename(columns=lambda name: name.removesuffix(" coordinates"))
    pd.testing.assert_frame_equal(rows[scores.columns], scores)


def test_a_numeric_label_is_a_category(run):
    arguments = "--labels", "Month,Day", "--supplementary", "Month", "--json"
    found = run("describe", EXAMPLES / "airquality.csv", *arguments).json
    assert found["supplementary"]["categories"]["names"] == [f"Month={m}" for m in range(5, 10)]


def test_how_many_gives_the_rules_and_the_adequacy(run):
    found = run("how-many", IRIS, "--json", "-o", "rules.csv").json
    assert found["counts"]["kaiser"] == found["counts"]["parallel"] == 1
    assert found["kmo"] == pytest.approx(from_r("iris")[1]["kmo"]["overall"])
    assert_allclose(pd.read_csv("rules.csv")["parallel"], found["thresholds"]["parallel"])
    assert "Bartlett" in run("how-many", IRIS).out


def test_how_many_says_why_a_wide_table_has_no_kmo(run):
    np.save("wide.npy", signal(10, 15))
    ran = run("how-many", "wide.npy", "--json")
    assert ran.json["kmo"] is None
    assert "more rows than variables" in ran.err


@pytest.mark.parametrize("method", ["forward", "pfa"])
def test_select_writes_the_chosen_columns_with_their_labels(run, method):
    arguments = "-n", "80%", "--method", method, "-o", "few.csv", "--ranking", "order.csv", "--json"
    found, table = run("select", IRIS, *arguments).json, pd.read_csv(IRIS)
    expected = prinax.select_features(table, 0.8, method, scale="zscore")
    assert found["names"] == expected.names == pd.read_csv("order.csv")["variable"].tolist()
    assert found["variance_explained"] == pytest.approx(expected.variance_explained)
    written = pd.read_csv("few.csv")
    assert set(written) == {"Species", *expected.names}
    pd.testing.assert_frame_equal(written, table[written.columns])


@pytest.mark.parametrize("weights", [None, "w"])
def test_series_come_from_files_or_from_a_column(run, weights):
    series = [
        pd.DataFrame(signal(n, 6, n)).add_prefix("ch").assign(w=1 + np.arange(n) % 3)
        for n in (30, 45, 60)
    ]
    series[1].iloc[3, 2] = np.nan
    for number, part in enumerate(series):
        part.to_csv(f"{number}.csv", index=False)
    pd.concat(series, keys=[4, 9, 2], names=["trial"]).droplevel(1).to_csv("long.csv")
    options = {"scale": "zscore", "missing": "impute", "weights": weights}
    expected = prinax.select_features(series, 3, "clever", **options)
    more = ["--weights", weights] if weights else []
    for arguments in (
        ["0.csv", "1.csv", "2.csv", "--method", "clever"],
        ["long.csv", "--series", "Trial"],
    ):
        found = run("select", *arguments, *more, "-n", 3, "--json").json
        assert found["names"] == expected.names
        assert found["variance_explained"] == pytest.approx(expected.variance_explained)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["select", "-n", "0"], "-n takes"),
        (["select", "-n", "9"], "more than the 4"),
        (["select", "--lags", "1"], "lags"),
        (["select", "--method", "clever"], "--series COLUMN"),
        (["select", "--series", "Specis"], "Did you mean 'Species'"),
        (["describe", "--supplementary", "Nope"], "no column 'Nope'"),
        (["describe", "--supplementary", ":"], "none is left"),
        (["describe", "--rotated", "out.csv"], "need --rotate"),
        (["describe", "--block-length", "5"], "need --bootstrap"),
        (["describe", "--bootstrap", "--level", "95"], "between 0 and 1"),
    ],
)
def test_mistakes_are_named(run, arguments, message):
    ran = run(*arguments, IRIS)
    assert ran.code == 1
    assert message in ran.err
