"""Every source against every solver, and against every option."""

import numpy as np
import polars as pl
import pytest
from storage import SPARSE, STORAGE, frame, on_host
from support import assert_exact, scaled_table, signal

import prinax

pytestmark = pytest.mark.usefixtures("as_if_large")


def half_empty(n, d, dtype=np.float64):
    """Mirror-symmetric, so that every sign rests on an exact tie."""
    rows = np.maximum(signal(n // 2, d), 0)
    return np.concatenate([rows, rows[:, ::-1]]).astype(dtype)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((300, 48), "f8"), ((300, 48), "f4"), ((48, 140), "f8")]
)
@pytest.mark.parametrize("storage", STORAGE)
def test_values_signs_and_scores_do_not_depend_on_source_or_solver(
    storage, solver, shape, dtype, tmp_path
):
    rows = half_empty(*shape, dtype)
    data = STORAGE[storage](rows, tmp_path)
    if storage.startswith("dask") and solver == "gram":
        with pytest.raises(prinax.PrinaxError, match="would fetch every row"):
            prinax.fit(data, 5, solver=solver)
        return
    model = prinax.fit(data, 5, scale="zscore", solver=solver)
    assert solver in ("auto", model.solver.name)
    assert_exact(model, rows, "zscore")
    scores = on_host(model.transform(data))
    expected = scaled_table(rows, "zscore") @ model.components.T
    np.testing.assert_allclose(scores, expected, atol=1e-4 if dtype == "f4" else 1e-10)
    assert scores.dtype == ("f8" if storage in ("lists", "csv", "spss", "stata") else dtype)


WEIGHTS = np.arange(120) % 4
OPTIONS = {
    "log1p, pareto": {"log": "log1p", "scale": "pareto"},
    "minmax, uncentred": {"scale": "minmax", "feature_range": (-1, 1), "center": False},
    "l2, whitened": {"normalize": "l2", "whiten": True},
    "snv": {"normalize": "snv"},
    "cells": {"preset": "single-cell", "steps": ["top-variance:4"], "column_weights": range(9)},
    "counts, spectra": {
        "steps": ["log:offset=2", "library-size:median-ratio", "savitzky-golay:5,2"]
    },
    "weights": {"weights": WEIGHTS, "scale": "minmax"},
    "relative weights, lags": {"weights": WEIGHTS + 1, "weight_kind": "relative", "lags": 2},
    "diff": {"diff": True, "lags": 1},
    "drop": {"missing": "drop"},
    "mean": {"missing": "mean", "log": "log1p"},
    "impute": {"missing": "impute", "scale": "zscore"},
}


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("storage", STORAGE)
def test_every_option_gives_the_result_of_the_plain_array(storage, options, tmp_path):
    rows, options = half_empty(120, 9), OPTIONS[options]
    if "missing" in options:
        rows[::7, 2] = rows[3::11, 5] = np.nan
    data = STORAGE[storage](rows, tmp_path)
    model, expected = prinax.fit(data, 2, **options), prinax.fit(rows, 2, **options)
    np.testing.assert_allclose(model.eigenvalues, expected.eigenvalues, rtol=1e-7)
    np.testing.assert_allclose(model.components, expected.components, atol=1e-7)
    for method in "transform", "preprocess":
        found = on_host(getattr(model, method)(data))
        np.testing.assert_allclose(found, getattr(expected, method)(rows), atol=1e-6)


@pytest.mark.parametrize("storage", STORAGE)
def test_a_bad_value_is_placed_in_every_source(storage, tmp_path):
    rows = half_empty(300, 9)
    rows[211, 4] = rows[290, 1] = np.nan
    place = r"(row 211|line 213|part2.parquet, row 12|rows\.\w+, row 212)\b.* column (4|'v\[?4]?')"
    with pytest.raises(prinax.PrinaxError, match=f"missing value.*{place}"):
        prinax.fit(STORAGE[storage](rows, tmp_path), 2)


@pytest.mark.parametrize("storage", SPARSE)
def test_sparse_with_a_fraction_is_its_dense_twin(storage, solver):
    rows = half_empty(50, 10)
    model = prinax.fit(SPARSE[storage](rows, None), 0.9, scale="zscore", solver=solver)
    shares = np.cumsum(np.linalg.eigvalsh(np.corrcoef(rows.T))[::-1]) / 10
    assert model.n_components == np.argmax(shares > 0.9) + 1
    assert_exact(model, rows, "zscore")


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("shape", [(400, 60), (60, 400)])
def test_sparse_with_one_dense_column_far_from_zero(solver, dtype, shape):
    random = np.random.default_rng(0)
    rows = signal(*shape) * (random.random(shape) < 0.02)
    rows[:, 7] = 1e6 + 3 * random.standard_normal(len(rows))
    rows = rows.astype(dtype)
    data = SPARSE["csr"](rows, None)
    model = prinax.fit(data, 4, solver=solver)
    assert_exact(model, rows)
    expected = scaled_table(rows) @ model.components.T
    np.testing.assert_allclose(
        model.transform(data), expected, atol=1e-4 if dtype == "f4" else 1e-9
    )


def test_sparse_integer_counts(solver):
    rows = np.random.default_rng(0).poisson(np.linspace(0.1, 90, 30), (200, 30)).astype(np.uint8)
    assert_exact(prinax.fit(SPARSE["csr"](rows, None), 3, solver=solver), rows)
    logged = prinax.fit(SPARSE["coo"](rows, None), 3, log="log1p", solver=solver)
    assert_exact(logged, np.log1p(rows.astype(float)))


def test_sparse_input_is_left_as_it_was():
    data = SPARSE["unsorted duplicates"](half_empty(100, 20), None)
    before = data.data.copy(), data.indices.copy()
    prinax.fit(data, 2, log="log1p").transform(data)
    np.testing.assert_array_equal(data.data, before[0])
    np.testing.assert_array_equal(data.indices, before[1])


@pytest.mark.parametrize("size", [1, 10])
def test_any_batch_size_gives_the_result_in_memory(size, solver):
    rows = signal(101, 6) + 1e9
    parts = [rows[i : i + size] for i in range(0, 101, size)]
    assert_exact(prinax.fit(lambda: iter(parts), solver=solver), rows)
    assert_exact(prinax.fit(iter(parts), solver=solver), rows)


def test_a_function_that_yields_other_rows_on_a_second_pass_is_refused():
    parts = iter(np.split(signal(100, 30), 4))
    with pytest.raises(prinax.PrinaxError, match="100 rows on one pass and 0 on the next"):
        prinax.fit(lambda: (np.c_[part, part] for part in parts))


WIDE_FRAMES = {
    "pandas": lambda rows: frame(rows).astype({"v3": "Int64"}).copy().assign(label="text"),
    "polars": lambda rows: pl.from_pandas(frame(rows)).cast({"v4": pl.Decimal(12, 2)}),
    "polars, plain": lambda rows: pl.from_pandas(frame(rows)).cast({"v3": pl.Int16}),
}


@pytest.mark.parametrize("kind", WIDE_FRAMES)
@pytest.mark.parametrize(
    "options", [{}, {"scale": "minmax"}, {"log": "log"}, {"weights": np.arange(1, 21)}]
)
def test_a_wide_frame_that_is_read_by_columns(kind, options, solver, as_if_large):
    rows = (10 * signal(20, 150)).round() + 10_000
    data = WIDE_FRAMES[kind](rows)
    model, expected = prinax.fit(data, 3, solver=solver, **options), prinax.fit(rows, 3, **options)
    np.testing.assert_allclose(model.eigenvalues, expected.eigenvalues, rtol=1e-9)
    np.testing.assert_allclose(model.transform(data), expected.transform(rows), atol=1e-6)
    rows[11, 140] = np.nan
    for step in prinax.fit, model.transform:
        with pytest.raises(prinax.PrinaxError, match=r"missing value.*row 11, column 'v140'"):
            step(WIDE_FRAMES[kind](rows))


@pytest.mark.parametrize("analyse", [prinax.explain, prinax.outliers, prinax.monitor])
def test_an_iterator_with_a_column_of_weights_is_read_only_once(analyse):
    table = frame(signal(60, 4))
    table.insert(1, "w", np.arange(60) % 3 + 1)
    model = analyse(iter([table[:25], table[25:]]), 2, weights="w").model
    assert_exact(model, np.repeat(table.drop(columns="w").to_numpy(), table["w"], axis=0))
