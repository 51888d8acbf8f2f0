"""Dask arrays and frames give the in-memory result, lazily where it has a row for each row."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from support import assert_exact, signal
from threadpoolctl import threadpool_info

import prinax
from prinax.core.threads import own_threads
from prinax.storage import as_source

DATA = signal(240, 6) + 20
RAGGED = (0, 100, 1, 0, 1, 2, 136, 0)
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(DATA)).astype(float)
GAPPY = np.where(np.random.default_rng(1).random(DATA.shape) < 0.05, np.nan, DATA)


def unknown(array):
    """The same chunks, without their numbers of rows."""
    heights = (np.nan,) * array.numblocks[0]
    return array.map_blocks(lambda chunk: chunk, chunks=(heights, *array.chunks[1:]))


def table(values):
    index = pd.Index([f"r{row:03}" for row in range(len(values))], name="id")
    frame = pd.DataFrame(values, index, list("abcdef"))
    return frame.assign(kind="text")


def frame(values):
    whole = dd.from_pandas(table(values), npartitions=5)
    return whole.repartition(divisions=["r000", "r100", "r1000", "r101", "r102", "r239"])


KINDS = {
    "rows": lambda values: da.from_array(values, chunks=(23, -1)),
    "columns": lambda values: da.from_array(values, chunks=(100, 4)),
    "empty chunks": lambda values: da.from_array(values, chunks=(RAGGED, 6)),
    "unknown sizes": lambda values: unknown(da.from_array(values, chunks=(RAGGED, 4))),
    "sparse": lambda values: da.from_array(values, (50, 4)).map_blocks(scipy.sparse.csr_array),
    "frame": frame,
}
OPTIONS = [
    {"scale": "minmax", "whiten": True},
    {"log": "log", "normalize": "snv"},
    {"diff": True, "lags": 3},
    {"weights": WEIGHTS, "scale": "zscore"},
    {"weights": WEIGHTS, "weight_kind": "relative", "lags": 1},
    {"solver": "lanczos"},
    {"solver": "qr"},
    {"missing": "drop"},
    {"missing": "impute", "scale": "zscore"},
]


def assert_same(model, expected):
    assert model.n_samples == expected.n_samples
    assert_allclose(model.eigenvalues, expected.eigenvalues, rtol=1e-7)
    assert_allclose(model.components, expected.components, atol=1e-6)


def refuse_to_compute():
    def scheduler(*_, **__):
        raise AssertionError("computed")

    return dask.config.set(scheduler=scheduler)


@pytest.mark.parametrize("kind", KINDS)
def test_tall_data_takes_one_exact_pass_on_a_cluster(client, kind):
    data = DATA + 1e9
    model = prinax.fit(KINDS[kind](data), 3)
    assert_exact(model, data)
    assert model.solver.passes == 1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options))
def test_options_work_as_in_memory(kind, options):
    values = GAPPY if "missing" in options else DATA
    with dask.config.set(scheduler="sync"):
        model, expected = (prinax.fit(data, 2, **options) for data in (KINDS[kind](values), values))
        assert_same(model, expected)
        scores = model.transform(KINDS[kind](values)).compute()
    assert_allclose(scores, expected.transform(values), atol=1e-5)


@pytest.mark.parametrize("kind", ["rows", "unknown sizes", "frame"])
@pytest.mark.parametrize("lags", [0, 2])
def test_lazy_weights_go_by_position_however_they_are_chunked(client, kind, lags):
    expected = prinax.fit(DATA, 2, weights=WEIGHTS, lags=lags)
    for weights in unknown(da.from_array(WEIGHTS, 70)), dd.from_pandas(pd.Series(WEIGHTS), 3):
        assert_same(prinax.fit(KINDS[kind](DATA), 2, weights=weights, lags=lags), expected)


def test_a_column_of_a_frame_weighs_its_rows(client):
    lazy = dd.from_pandas(table(DATA).assign(w=WEIGHTS), npartitions=4)
    assert_same(prinax.fit(lazy, 2, weights="w"), prinax.fit(DATA, 2, weights=WEIGHTS))


@pytest.mark.parametrize("kind", ["rows", "unknown sizes", "frame"])
def test_bad_weights_are_refused(kind):
    data, bad = KINDS[kind](DATA), np.where(np.arange(240) == 150, -1.0, 1)
    with pytest.raises(prinax.PrinaxError, match=r"negative weight \(-1\) at row 150"):
        prinax.fit(data, weights=da.from_array(bad, 60))
    for wrong in np.ones(239), np.ones(241), da.ones(239):
        with pytest.raises(prinax.PrinaxError, match="one for each"):
            prinax.fit(data, weights=wrong)


@pytest.mark.parametrize("kind", KINDS)
def test_an_error_names_the_first_bad_cell(client, kind):
    values = DATA.copy()
    values[130, 4] = values[230, 1] = np.nan
    with pytest.raises(prinax.PrinaxError, match=r"NaN\) at row 130, column (4|'e')"):
        prinax.fit(KINDS[kind](values), lags=1)
    values[230, 1] = 0
    scores = prinax.fit(DATA).transform(KINDS[kind](values))
    with pytest.raises(prinax.PrinaxError, match=r"row (130|\d+ of partition \d), column (4|'e')"):
        scores.compute()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (da.ones(5), "2-D"),
        (da.ones((5, 2), dtype=complex), "complex"),
        (da.ones((0, 2)), "no rows"),
        (unknown(da.ones((0, 2))), "no rows"),
        (dd.from_pandas(pd.Series([1.0, 2.0])), "not a table"),
        (dd.from_pandas(pd.DataFrame({"a": ["x", "y"]})), "no numeric column"),
        (da.ones((6, 2), chunks=3).map_blocks(lambda chunk: chunk[1:]), "not the sizes"),
    ],
)
def test_what_is_no_table_is_refused(data, cause):
    with pytest.raises(prinax.PrinaxError, match=cause):
        prinax.fit(data)


@pytest.mark.parametrize("kind", ["columns", "unknown sizes", "frame"])
def test_transform_its_inverse_and_check_stay_lazy(client, kind):
    data, local = KINDS[kind](DATA), table(DATA) if kind == "frame" else DATA
    monitor = prinax.monitor(local, 2, 0.1)
    with refuse_to_compute():
        scores = monitor.model.transform(data)
        back, checked = monitor.model.inverse_transform(scores), monitor.check(data)
        contributions = checked.q_contribution
        assert "lazy" in repr(checked)
    expected = monitor.check(local)
    assert_allclose(back.compute(), monitor.model.inverse_transform(monitor.model.transform(local)))
    assert_allclose(checked.t2.compute(), expected.t2)
    assert_allclose(contributions.compute(), expected.q_contribution, atol=1e-12)
    assert (checked.flagged.compute() == expected.flagged).all()
    pd.testing.assert_frame_equal(checked.to_frame(), expected.to_frame(), check_index_type=False)


@pytest.mark.parametrize("kind", ["sparse", "unknown sizes", "frame"])
def test_limits_are_those_of_the_same_rows_in_memory(kind):
    for learn in prinax.outliers, prinax.monitor:
        lazy, local = (learn(data, 2, lags=1) for data in (KINDS[kind](DATA), DATA))
        assert_allclose(lazy.limits, local.limits, rtol=1e-8)


@pytest.mark.parametrize("step", [1, -1])
def test_scores_of_a_dated_frame_keep_their_dates_whichever_way_time_runs(client, step):
    dated = pd.DataFrame(DATA, pd.date_range("2020-01-01", periods=240))[::step]
    lazy = dd.from_map(lambda rows: dated.iloc[rows], [slice(1), slice(1, 99), slice(99, None)])
    model, expected = (prinax.fit(data, 2, lags=2) for data in (lazy, dated))
    assert_same(model, expected)
    scores = model.transform(lazy).compute()
    pd.testing.assert_frame_equal(scores, expected.transform(dated), check_freq=False)


def test_scores_line_up_with_the_partitions_of_parquet_files(client, tmp_path):
    wide = table(DATA).assign(**{f"note{number}": "text" for number in range(30)})
    dd.from_pandas(wide.reset_index(), npartitions=8).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    scores = prinax.fit(lazy, 2).transform(lazy)
    assert scores.npartitions == lazy.npartitions
    joined = lazy[["id"]].assign(first=scores["PC1"]).compute().sort_values("id")
    assert_allclose(joined["first"], prinax.fit(DATA, 2).transform(DATA)[:, 0], atol=1e-9)


def test_impute_returns_the_lazy_table_with_its_gaps_filled(client):
    filled = prinax.impute(frame(GAPPY), 2, missing="mean")
    assert dask.is_dask_collection(filled)
    expected = prinax.impute(table(GAPPY), 2, missing="mean")
    pd.testing.assert_frame_equal(
        filled.compute(), expected, check_dtype=False, check_index_type=False
    )


def test_float32_stays_float32():
    data = KINDS["rows"](DATA.astype(np.float32))
    scores = prinax.fit(data, 2).transform(data)
    assert scores.dtype == scores.compute().dtype == np.float32


def test_a_fit_can_take_lazy_scores_even_while_this_thread_holds_the_blas_limit():
    scores = prinax.fit(DATA, 4).transform(KINDS["rows"](DATA))
    with own_threads():
        model = prinax.fit(scores, 2)
    assert_allclose(model.eigenvalues, prinax.fit(DATA, 2).eigenvalues)


def test_tasks_get_one_thread_and_leave_the_blas_setting_as_it_was():
    def threads(_=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def in_task(block):
        with own_threads() as own:
            return {own, *threads()}

    before = threads()
    assert as_source(KINDS["rows"](DATA)).reduce(in_task, set.union) == {1}
    assert threads() == before
