"""`prinax outliers`, `prinax monitor` and `prinax check`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import EXAMPLES, from_r, signal

import prinax

ARRESTS = EXAMPLES / "usarrests.csv"
ROWS = pd.DataFrame(signal(600, 6), [f"r{row}" for row in range(600)], list("abcdef"))
NORMAL, NEW = ROWS[:400], ROWS[400:]


@pytest.fixture
def plant(run):
    """A monitor of normal.csv, beside new.csv."""
    NORMAL.to_csv("normal.csv", index_label="id")
    NEW.to_csv("new.csv", index_label="id")
    return run("monitor", "normal.csv", "-k", 2, "--alpha", 0.05, "-o", "plant", "--json").json


def test_outliers_writes_the_values_from_r_beside_each_label(run):
    expected = from_r("usarrests")[1]["t2_q_scaled"]
    found = run(
        "outliers",
        ARRESTS,
        "--kind",
        "classical",
        "-k",
        2,
        "--alpha",
        0.05,
        "-o",
        "rows.csv",
        "--json",
    ).json
    rows = pd.read_csv("rows.csv")
    assert list(rows) == ["row", "State", "T2", "Q", "flagged", "over", "blame"]
    assert_allclose(rows[["T2", "Q"]].T, (expected["t2"], expected["q"]), rtol=1e-8)
    assert found["t2_limit"] == pytest.approx(expected["t2_limit"]["beta_training_rows"])
    assert found["q_limit"] == pytest.approx(expected["q_limit"]["jackson_mudholkar"])
    flagged = (rows["T2"] > found["t2_limit"]) | (rows["Q"] > found["q_limit"])
    assert (rows["flagged"] == flagged).all()
    assert (rows["blame"].notna() == flagged).all()
    assert {row["label"] for row in found["worst"]} == set(rows["State"][flagged])
    assert (found["worst"][0]["row"], next(iter(found["worst"][0]["blame"]))) == (2, "Rape")
    assert found["expected"] == pytest.approx(50 * (1 - 0.95**2))


def test_outliers_says_its_defaults_and_what_chance_would_flag(run):
    printed = run("outliers", ARRESTS, "--kind", "classical").out
    for words in "z-scored", "90%", "1 of 50 rows is flagged", "about 1.0", "Alaska", "Rape 75%":
        assert words in printed


def test_check_gives_the_verdicts_of_the_library(run, plant):
    expected = prinax.monitor(NORMAL, 2, 0.05, scale="zscore").check(NEW)
    assert (plant["q_limit"], plant["limits"]) == (
        pytest.approx(expected.q_limit),
        "cross-validated",
    )
    NEW.iloc[:, ::-1].assign(extra=1).to_csv("turned.csv", index_label="id")
    found = run("check", "plant", "turned.csv", "-o", "rows.parquet", "--top", 3, "--json").json
    rows, table = pd.read_parquet("rows.parquet"), expected.to_frame()
    assert_allclose(rows[["T2", "Q"]], table[["T2", "Q"]])
    assert rows["blame"].fillna("").tolist() == table["blame"].tolist()
    assert [row["label"] for row in found["worst"]] == list(expected.blame(3).rows)
    assert found["n_flagged"] == expected.flagged.sum()


def test_check_keeps_its_count_and_its_history_across_files(run, plant):
    run("monitor", "normal.csv", "-k", 2, "--lags", 2, "-o", "lagged")
    for number, part in enumerate([NEW[:1], NEW[1:90], NEW[90:]]):
        part.to_csv(f"{number}.csv", index_label="id")
    parts = run("check", "lagged", "0.csv", "1.csv", "2.csv", "-o", "rows.csv", "--json").json
    whole = run("check", "lagged", "new.csv", "--json").json
    rows = pd.read_csv("rows.csv")
    assert (rows["row"].tolist(), rows["id"].tolist()) == ([*range(3, 201)], [*NEW.index[2:]])
    assert_allclose(rows["Q"], prinax.load("lagged").check(NEW).q)
    assert [row["row"] for row in parts["worst"]] == [row["row"] for row in whole["worst"]]


def test_check_reads_a_pipe_and_keeps_standard_output_for_the_table(run, plant):
    ran = run("check", "plant", "-", "-o", "-", stdin=Path("new.csv").read_text())
    assert len(ran.out.splitlines()) == 201
    assert "of 200 rows" in ran.err


def test_gaps_are_imputed_and_an_empty_row_is_not_judged(run, plant):
    gappy = NEW[:4].copy()
    gappy.iloc[1, 2] = gappy.iloc[2] = np.nan
    gappy.to_csv("gappy.csv", index_label="id")
    NORMAL.mask(np.eye(*NORMAL.shape, dtype=bool)).to_csv("normal.csv", index_label="id")
    run("monitor", "normal.csv", "-k", 2, "-o", "plant")
    ran = run("check", "plant", "gappy.csv", "-o", "rows.csv", "--json")
    assert ran.json["n_rows"] == 3
    assert "Left blank, for want of any value: the row 'r402'" in ran.err
    assert pd.read_csv("rows.csv")["flagged"].isna().tolist() == [False, False, True, False]


def test_theory_limits_calibration_rows_and_weights_reach_the_library(run, plant):
    weights = np.arange(400) % 3
    NORMAL.assign(w=weights).to_csv("weighted.csv", index=False)
    for words, options in [
        (["normal.csv", "--limits", "theory"], {"limits": "theory"}),
        (["normal.csv", "--calibration", "new.csv"], {"calibration": NEW}),
        (["weighted.csv", "--weights", "w"], {"weights": weights}),
        (
            ["weighted.csv", "--weights", "w", "--calibration", "new.csv"],
            {"weights": weights, "calibration": NEW},
        ),
    ]:
        assert run("monitor", *words, "-k", 2, "-o", "other").code == 0
        expected = prinax.monitor(NORMAL, 2, scale="zscore", **options)
        assert_allclose(prinax.load("other").limits, expected.limits)


def test_labels_stay_text_and_do_not_clash_with_the_results(run):
    table = NORMAL.assign(Q="=1+1\x1b[31m")
    table.iloc[5, 0] = 1e3
    table.to_csv("odd.csv", index=False)
    ran = run("outliers", "odd.csv", "-o", "rows.parquet")
    assert "=1+1" in ran.out
    assert "\x1b" not in ran.out
    assert pd.read_parquet("rows.parquet")["Q (label)"][5] == "=1+1\x1b[31m"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["check", "model", "new.csv"], "model without limits"),
        (["check", "short", "new.csv"], "cut short or damaged"),
        (["check", "new.csv", "new.csv"], "not a prinax model file"),
        (["check", "plant", ARRESTS], "'a'"),
        (["outliers", "new.csv", "--alpha", 5], "--alpha 5"),
        (
            ["monitor", "new.csv", "--limits", "theory", "--calibration", "new.csv"],
            "--limits theory",
        ),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(run, plant, words, cause):
    prinax.fit(NORMAL).save("model")
    Path("short").write_bytes(Path("plant").read_bytes()[:-50])
    ran = run(*words, "-o", "out.csv")
    assert (ran.code, Path("out.csv").exists()) == (1, False)
    assert cause in ran.err


def test_a_saved_monitor_checks_an_array_with_little_beyond_numpy(plant):
    script = (
        "import sys, prinax; prinax.load('plant').check([[1.0] * 6]);"
        "print(*{'scipy', 'polars', 'pandas', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""
