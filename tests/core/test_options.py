"""What each option computes, against its formula."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import WORKED, assert_exact, scaled_table, signal

import prinax

ROWS = np.exp(signal(60, 5) / 4)


@pytest.mark.parametrize("scale", [None, "zscore", "minmax", "pareto"])
@pytest.mark.parametrize("log", [None, "log", "log1p"])
@pytest.mark.parametrize("whiten", [False, True])
def test_the_whole_flow_and_the_way_back(scale, log, whiten):
    model = prinax.fit(ROWS, scale=scale, log=log, whiten=whiten)
    logged = getattr(np, log)(ROWS) if log else ROWS
    assert_exact(model, logged, scale)
    scaled = scaled_table(logged, scale)
    np.testing.assert_allclose(model.preprocess(ROWS), scaled, atol=1e-12)
    np.testing.assert_allclose(
        prinax.covariance(ROWS, scale=scale, log=log), np.cov(scaled.T), atol=1e-12
    )
    scores = model.transform(ROWS)
    np.testing.assert_allclose(scores.var(axis=0, ddof=1), 1 if whiten else model.eigenvalues)
    np.testing.assert_allclose(model.inverse_transform(scores), ROWS)


def test_z_scores_give_the_eigenvalues_of_the_correlation_matrix():
    np.testing.assert_allclose(prinax.correlation(ROWS), np.corrcoef(ROWS.T))
    expected = np.linalg.eigvalsh(np.corrcoef(ROWS.T))[::-1]
    np.testing.assert_allclose(prinax.fit(ROWS, scale="zscore").eigenvalues, expected)


@pytest.mark.parametrize("rows", [ROWS, ROWS.T], ids=["tall", "wide"])
def test_min_max_to_any_range_without_centring(solver, rows):
    model = prinax.fit(rows, scale="minmax", feature_range=(2, 5), center=False, solver=solver)
    scaled = 2 + 3 * (rows - rows.min(axis=0)) / np.ptp(rows, axis=0)
    np.testing.assert_allclose(model.preprocess(rows), scaled)
    np.testing.assert_allclose(model.eigenvalues, np.linalg.svd(scaled)[1] ** 2 / (len(rows) - 1))
    np.testing.assert_allclose(model.inverse_transform(model.transform(rows)), rows)


def test_weights_count_as_repeated_rows(solver):
    model = prinax.fit(WORKED[:3], 2, weights=[1, 2, 1], solver=solver)
    assert_exact(model, WORKED[[0, 1, 1, 2]])


def test_a_row_without_weight_sets_no_range():
    rows = np.concatenate([[[1e9] * 5], ROWS])
    assert_exact(prinax.fit(rows, scale="minmax", weights=[0] + [1] * 60), ROWS, "minmax")


def test_row_normalisation():
    centred = ROWS - ROWS.mean(axis=1, keepdims=True)
    assert_exact(prinax.fit(ROWS, normalize="snv"), centred / ROWS.std(axis=1, ddof=1)[:, None])
    assert_exact(prinax.fit(ROWS, normalize="l2"), ROWS / np.linalg.norm(ROWS, axis=1)[:, None])


def test_changes_and_lags(any_size):
    changes = np.diff(ROWS, axis=0)
    model = prinax.fit(pd.DataFrame(ROWS, columns=list("abcde")), diff=True, lags=2)
    assert_exact(model, np.hstack([changes[2:], changes[1:-1], changes[:-2]]))
    assert model.feature_names[4:7] == ("e", "a (t-1)", "b (t-1)")


@pytest.mark.parametrize("dated", ["index", "column", "text", "polars"])
def test_a_table_dated_newest_first_is_read_forwards_in_time(dated):
    dates = pd.date_range("2020-01-01", periods=60)
    table = pd.DataFrame(ROWS, dates, list("abcde"))
    expected = prinax.fit(table, 3, diff=True, lags=1)
    if dated != "index":
        table = table.assign(day=dates.astype(str) if dated == "text" else dates).reset_index(
            drop=True
        )
    backwards = pl.from_pandas(table[::-1]) if dated == "polars" else table[::-1]
    model = prinax.fit(backwards, 3, diff=True, lags=1)
    np.testing.assert_allclose(model.components, expected.components, atol=1e-10)
    scores = model.transform(backwards)
    np.testing.assert_allclose(np.asarray(scores)[::-1], expected.transform(ROWS), atol=1e-10)
    if dated == "index":
        assert scores.index.equals(dates[:1:-1])


CHOICES = {
    "n_components": [2, 0.8, "kaiser", "mle"],
    "scale": ["zscore", "minmax", "pareto"],
    "log": ["log", "log1p"],
    "normalize": ["snv", "l2"],
    "center": [False],
    "whiten": [True],
    "weights": [np.arange(60) % 3],
    "weight_kind": ["relative"],
    "missing": ["drop", "mean", "impute"],
    "diff": [True],
    "lags": [1],
    "solver": ["covariance", "gram", "lanczos", "qr"],
}


@pytest.mark.parametrize(("first", "second"), list(itertools.combinations(CHOICES, 2)))
def test_every_pair_of_options_works_or_is_refused_by_name(first, second, tmp_path):
    for values in itertools.product(CHOICES[first], CHOICES[second]):
        options, rows = dict(zip((first, second), values, strict=True)), ROWS.copy()
        if "missing" in options:
            rows[::9, 1] = np.nan
        try:
            model = prinax.fit(rows, **options)
        except prinax.PrinaxError as error:
            refusal = str(error)
        else:
            refusal = None
        assert bool(refusal) == (
            options.get("solver") == "lanczos" and isinstance(options.get("n_components"), str)
        ), refusal
        if refusal:
            assert first in refusal
            assert second in refusal
            continue
        model.save(tmp_path / "model")
        scores = prinax.load(tmp_path / "model").transform(rows)
        scaled = model.preprocess(rows)
        factors = model.decomposition.inverse_deviations if "whiten" in options else 1
        np.testing.assert_allclose(scores, scaled @ model.components.T * factors, atol=1e-9)
        if "weights" not in options and options.get("missing") != "drop":
            variances = ((scaled @ model.components.T) ** 2).sum(axis=0) / (len(scaled) - 1)
            np.testing.assert_allclose(variances, model.eigenvalues, rtol=1e-6, atol=1e-20)


def changed(row, column, value):
    rows = ROWS.copy()
    rows[row, column] = value
    return rows


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (changed(7, 2, np.nan), {}, "missing value.*row 7, column 2.*missing=.impute"),
        (changed(7, 2, np.nan), {"lags": 2}, "missing value.*row 7, column 2"),
        (np.ma.masked_greater(changed(7, 2, 1e9), 1e8), {}, "missing value.*row 7, column 2"),
        (changed(7, 2, -np.inf), {"missing": "impute"}, "infinite.*row 7, column 2"),
        (changed(7, 2, 1e200), {}, "too large to square.*column 2"),
        (ROWS * [1, 1e-200, 1, 1, 1], {"scale": "zscore"}, "too small to square.*column 1"),
        (changed(slice(None), 3, np.nan), {}, "missing value.*row 0, column 3"),
        (ROWS * np.nan, {"missing": "mean"}, "Every cell .* is empty"),
        (changed(7, 2, 0), {"log": "log"}, "log of 0 at row 7, column 2.*log1p"),
        (ROWS[:1], {}, "one row"),
        (ROWS[:0], {}, "no rows"),
        (ROWS[:, :0], {}, "no columns"),
        (ROWS[0], {}, r"2-D.*\(5,\)"),
        (ROWS + 1j, {}, "complex"),
        ([[1, 2], [3]], {}, "Row 1 has 1 values"),
        ([[1, 2], [3, "x"]], {}, "'x' at row 1, column 1"),
        ({"a": [1, 2]}, {}, "cannot read a dict"),
        (ROWS, {"weights": [1] * 59 + [-1]}, "negative weight.*row 59"),
        (ROWS, {"weights": [1] * 59}, "each of the 60 rows"),
        (lambda: iter([ROWS]), {"weights": [1] * 61}, "each of the 60 rows"),
        (
            ROWS,
            {"weights": np.full(60, 1 / 60), "weight_kind": "frequency"},
            "weight_kind='relative'",
        ),
        (ROWS, {"weights": np.zeros(60)}, "No rows are left"),
        (ROWS, {"n_components": 6}, "5 variables and 60 rows give at most 5"),
        (ROWS, {"n_components": 1.0}, "a fraction between 0 and 1"),
        (ROWS, {"n_components": True}, "must be a count"),
        (ROWS, {"scale": "z"}, "scale='z' is not one of.*'zscore'"),
        (ROWS, {"scale": "minmax", "feature_range": (1, 0)}, "feature_range"),
        (ROWS[:3], {"lags": 3}, "3 rows, and diff and lags use up 3"),
        (np.zeros((2, 3_000_000), "u1"), {"solver": "covariance"}, "would need 288,000.0 GB"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_place(data, options, message):
    with pytest.raises(prinax.PrinaxError, match=message):
        prinax.fit(data, **options)
