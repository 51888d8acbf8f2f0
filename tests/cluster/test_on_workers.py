"""What only real worker processes can show: traffic, passes, and surviving a death."""

import gc
import os
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import assert_exact, signal

import prinax
from prinax.core import Block, Needs
from prinax.solvers.moments import Moments, merge_moments
from prinax.storage import as_source
from prinax.storage.dask.tasks import Job, Outcome, merge_outcomes


@pytest.fixture
def received(client):
    """The size in bytes of each result that reaches this process."""
    sizes = []

    def get(*arguments, **keywords):
        result = client.get(*arguments, **keywords)
        sizes.append(len(pickle.dumps(result)))
        return result

    with dask.config.set(scheduler=get):
        yield sizes


def test_a_worker_that_dies_in_the_middle_of_a_fit_changes_nothing(client, tmp_path):
    data, mark = signal(3000, 8), tmp_path / "died"

    def die_once(chunk, block_id=None):
        if block_id == (17, 0) and not mark.exists():
            mark.write_text(str(os.getpid()))
            os._exit(1)
        return chunk

    calm, workers = da.from_array(data, chunks=(100, -1)), client.run(os.getpid).values()
    model = prinax.fit(calm.map_blocks(die_once, meta=calm._meta), 3)
    assert int(mark.read_text()) in workers
    assert_exact(model, data)
    assert (model.components == prinax.fit(calm, 3).components).all()


def test_a_merge_that_runs_twice_gives_the_same_result():
    halves = np.split(signal(100, 4), 2)
    moments = [None, *(Moments.of(Block(half), True, np.dtype(float), False) for half in halves)]
    outcomes = [Outcome([50], [each], None, []) for each in moments]
    job = Job(None, None, merge_moments, Needs(), False)
    assert [merge_outcomes(job, outcomes).results[0].n_rows for _ in range(2)] == [100, 100]


def test_tall_data_of_unknown_size_is_computed_once_and_only_its_matrix_comes_back(
    received, tmp_path
):
    def logged(chunk):
        with open(tmp_path / "log", "a") as log:
            log.write("x")
        return chunk

    data = da.from_array(signal(20_000, 50), chunks=(2000, -1))
    prinax.fit(data.map_blocks(logged, chunks=((np.nan,) * 10, (50,)), meta=data._meta), 5)
    assert (tmp_path / "log").read_text() == "x" * 10
    assert len(received) == 1
    assert received[0] < 2 * 8 * 50**2


def test_many_columns_iterate_and_no_rows_come_back(client, received):
    data = signal(200, 4000)
    model = prinax.fit(client.persist(da.from_array(data, chunks=(100, -1))), 2)
    assert_exact(model, data)
    assert model.solver.name == "lanczos"
    assert max(received) < 20 * 8 * 4000


def test_chunks_stay_on_the_worker_that_made_them(client):
    def sent():
        totals = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        return sum(totals.values())

    lazy, before = da.random.default_rng(0).random((120_000, 30), chunks=(10_000, -1)), sent()
    model = prinax.fit(lazy, 2)
    assert sent() - before < 2 * 12 * 8 * 30**2
    assert_exact(model, lazy.compute())


@pytest.mark.parametrize("kind", ["array", "frame"])
def test_lazy_scores_keep_persisted_rows_alive(client, kind):
    data = signal(300, 6)
    lazy = da.from_array(data, chunks=(100, 4))
    lazy = client.persist(lazy if kind == "array" else dd.from_dask_array(lazy.rechunk({1: -1})))
    model = prinax.fit(lazy, 2)
    assert_exact(model, data)
    scores = model.transform(lazy)
    del lazy
    gc.collect()
    client.submit(int, pure=False).result()  # By now the scheduler has heard of any release.
    assert_allclose(scores.compute(), model.transform(data), atol=1e-10)


@pytest.mark.parametrize("missing", ["drop", "mean", "impute"])
def test_gaps_are_handled_where_the_rows_are(received, missing):
    data = signal(4000, 6)
    data[np.random.default_rng(0).random(data.shape) < 0.03] = np.nan
    lazy = da.from_array(data, chunks=(2000, -1))
    model, expected = (prinax.fit(rows, 2, missing=missing) for rows in (lazy, data))
    assert_allclose(model.components, expected.components, atol=1e-7)
    assert max(received) < data.nbytes / 50


def test_a_worker_runs_no_more_threads_than_it_was_given(client):
    def pools(block):
        import polars
        from threadpoolctl import threadpool_info

        return {polars.thread_pool_size(), *(pool["num_threads"] for pool in threadpool_info())}

    assert as_source(da.ones((40, 3), chunks=10)).reduce(pools, set.union) == {1}


def test_the_gram_solver_is_refused_as_it_would_fetch_the_rows():
    with pytest.raises(prinax.PrinaxError, match="cluster"):
        prinax.fit(da.from_array(signal(20, 300), chunks=(10, -1)), 2, solver="gram")


def test_a_local_cluster_listens_on_loopback_alone(client):
    import psutil

    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
