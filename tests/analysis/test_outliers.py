"""T², Q and the blame for the rows of one classical fit, against R and against the formulas."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from support import DATA_SETS, from_r, scaled_table, signal, svd

import prinax

outliers = partial(prinax.outliers, kind="classical")
DATA = signal(120, 7)
STORAGE = {
    "sparse": scipy.sparse.csr_array,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "function": lambda rows: lambda: iter(np.array_split(rows, 9)),
    "iterator": lambda rows: iter(np.array_split(rows, 50)),
}


def by_formula(data, count, scale=None):
    values, components = svd(data, scale)
    rows = scaled_table(data, scale)
    scores = rows @ components[:count].T
    residuals = rows - scores @ components[:count]
    return (scores**2 / values[:count]).sum(axis=1), (residuals**2).sum(axis=1)


@pytest.mark.parametrize("name", DATA_SETS)
@pytest.mark.parametrize("scale", [None, "zscore"])
@pytest.mark.parametrize("solver", ["covariance", "gram", "lanczos", "qr"])
def test_values_and_limits_are_those_from_r(name, scale, solver):
    data, values = from_r(name)
    expected = values["t2_q_scaled" if scale else "t2_q_unscaled"]
    t2_limits, q_limit = expected["t2_limit"], expected["q_limit"]["jackson_mudholkar"]
    found = outliers(data, 2, 0.05, scale=scale, solver=solver)
    assert_allclose(found.t2, expected["t2"], rtol=1e-8)
    assert_allclose(found.q, expected["q"], rtol=1e-8)
    assert_allclose(found.limits, (t2_limits["beta_training_rows"], q_limit, 0.05), rtol=1e-8)
    assert (found.flagged == (found.t2 > found.t2_limit) | (found.q > found.q_limit)).all()
    monitor = prinax.monitor(data, 2, 0.05, "theory", scale=scale, solver=solver)
    assert_allclose(monitor.limits, (t2_limits["f_new_rows"], q_limit, 0.05), rtol=1e-8)


@pytest.mark.parametrize("storage", STORAGE)
def test_storage_changes_nothing(storage):
    found = outliers(STORAGE[storage](DATA), 3, scale="zscore")
    assert_allclose((found.t2, found.q), by_formula(DATA, 3, "zscore"), rtol=1e-8)
    assert_allclose(found.limits, outliers(DATA, 3, scale="zscore").limits)
    assert_allclose(found.t2_contribution.sum(axis=1), found.t2)
    assert_allclose(found.q_contribution.sum(axis=1), found.q)


@pytest.mark.parametrize(
    "data",
    [
        DATA + 1e7,
        DATA * 1e120,
        (DATA * 10).astype(np.int16),
        signal(4000, 60).astype(np.float32),
        (signal(4000, 60) + 1e4).astype(np.float32),
        signal(20, 300),
        DATA[:, :3] @ DATA[:3] + 1e-5 * signal(120, 7, seed=1),
    ],
    ids=["offset", "huge", "integers", "float32", "float32 offset", "wide", "nearly in the plane"],
)
def test_distances_keep_their_digits(data):
    found = outliers(data, 3)
    allowed = 1e-4 if data.dtype == np.float32 else 1e-7
    assert_allclose((found.t2, found.q), by_formula(data, 3), rtol=allowed)


def test_under_a_huge_offset_the_only_error_is_that_of_the_mean_in_float64():
    found, (t2, q) = outliers(DATA + 1e9, 3), by_formula(DATA + 1e9, 3)
    moved = np.sqrt(7) * np.spacing(1e9) / 2
    assert_allclose(np.sqrt([found.t2, found.q]), np.sqrt([t2, q]), rtol=0, atol=moved)


def test_planted_rows_are_flagged_and_their_variables_blamed():
    random = np.random.default_rng(0)
    rows = np.repeat(random.standard_normal((300, 2)), 5, axis=1)
    rows += 0.1 * random.standard_normal(rows.shape)
    table = pd.DataFrame(rows, [f"r{row}" for row in range(300)], list("abcdefghij"))
    table.loc["r7", "c"] += 3
    table.loc["r9", "f":"j"] += 12
    found = outliers(table, 2, 0.001)
    blame = found.blame(2).to_frame()
    assert blame["over"].to_dict() == {"r7": "Q", "r9": "T2"}
    assert blame.loc["r7", "blame"].startswith("c 8")
    assert set(blame.loc["r9", "blame"][0::7]) <= set("fghij")
    assert found.q_contribution.to_frame().loc["r7"].idxmax() == "c"
    assert found.expected == pytest.approx(300 * (1 - 0.999**2))
    assert "of 300 rows are flagged; chance alone would flag about 0.6" in repr(found)
    assert found.to_frame("polars")["row"].to_list() == list(table.index)


def test_a_gross_row_of_a_wide_table_does_not_hide_a_lesser_one():
    random = np.random.default_rng(0)
    rows = 5 * random.standard_normal((60, 2)) @ random.standard_normal((2, 500))
    rows += random.standard_normal(rows.shape) * np.r_[4, 2, np.ones(58)][:, None]
    found = outliers(rows, 2)
    assert np.flatnonzero(found.q > found.q_limit).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("count", [3, 5, None])
def test_rounding_is_never_flagged(dtype, count):
    found = outliers((DATA[:, :3] @ DATA[:3]).astype(dtype), count)
    assert (found.q <= found.q_limit).all()
    assert_allclose(found.t2, by_formula(DATA[:, :3], 3)[0], rtol=1e-3)


def test_with_every_component_only_t2_counts():
    found = outliers(DATA, None, 0.05)
    centred = DATA - DATA.mean(axis=0)
    assert_allclose(found.t2, np.vecdot(centred @ np.linalg.inv(np.cov(DATA.T)), centred))
    assert not found.q.any()
    assert found.expected == pytest.approx(6)


def test_frequency_weights_give_the_limits_of_repeated_rows():
    weights = np.arange(120) % 4
    repeated = outliers(np.repeat(DATA, weights, axis=0), 3)
    found = outliers(DATA, 3, weights=weights)
    assert_allclose(found.limits, repeated.limits)
    assert_allclose(np.repeat(found.q, weights), repeated.q)


@pytest.mark.parametrize("step", [1, -1])
def test_with_lags_each_verdict_keeps_its_date(step):
    dated = pd.DataFrame(DATA, pd.date_range("2020-01-01", periods=120))
    found = outliers(dated[::step], 3, lags=1).to_frame().sort_index()
    assert (found.index == dated.index[1:]).all()
    assert_allclose(found["Q"], by_formula(np.hstack([DATA[1:], DATA[:-1]]), 3)[1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"alpha": 5}, "alpha=5"),
        ({"alpha": 0}, "alpha=0"),
        ({"alpha": float("nan")}, "alpha=nan"),
        ({"center": False}, "center=False"),
        ({"n_components": None}, "smaller n_components"),
    ],
)
@pytest.mark.parametrize("learn", [prinax.outliers, prinax.monitor])
def test_what_has_no_limit_is_refused(learn, options, cause):
    with pytest.raises(prinax.PrinaxError, match=cause):
        learn(signal(10, 30), **{"n_components": 2} | options)


@pytest.mark.parametrize("lags", [0, 2])
def test_a_long_table_keeps_its_blame_apart_and_whole(monkeypatch, lags):
    expected = outliers(DATA, 2, 0.1, lags=lags).to_frame()
    monkeypatch.setattr("prinax.analysis.outliers.screening.MANY_ROWS", 10)
    assert outliers(DATA, 2, 0.1, lags=lags).to_frame().equals(expected)
