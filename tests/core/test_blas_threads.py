"""One BLAS thread in each of ours, with stand-ins for the libraries that behave otherwise."""

import threading
from types import SimpleNamespace

import dask.array as da
import pytest
from support import signal
from threadpoolctl import ThreadpoolController

from prinax.core import threads
from prinax.storage import as_source

ROWS = signal(20_000, 30)


class Library:
    """Four threads by default. `state` is shared by the process, or is each thread's own."""

    user_api, prefix, filepath = "blas", "stand-in", "stand-in"

    def __init__(self, state):
        self._state = state

    @property
    def num_threads(self):
        return getattr(self._state, "limit", 4)

    def set_num_threads(self, count):
        self._state.limit = count

    def info(self, **_):
        return {"user_api": self.user_api, "num_threads": self.num_threads}


def only(monkeypatch, *libraries):
    controller = ThreadpoolController()
    controller.lib_controllers = list(libraries)
    monkeypatch.setattr(threads, "_blas", lambda _: controller)


@pytest.mark.parametrize("state", [threading.local, SimpleNamespace], ids=["MKL", "OpenBLAS"])
@pytest.mark.parametrize("data", [ROWS, da.from_array(ROWS, (500, -1))], ids=["array", "dask"])
def test_each_worker_has_one_blas_thread_and_gives_the_rest_back(monkeypatch, state, data):
    only(monkeypatch, library := Library(state()))
    seen = as_source(data).reduce(lambda _: {library.num_threads}, set.union)
    assert (seen, library.num_threads) == ({1}, 4)


def test_a_limit_that_the_caller_set_for_its_thread_bounds_the_workers(monkeypatch):
    only(monkeypatch, library := Library(threading.local()))
    library.set_num_threads(3)
    assert len(as_source(ROWS).reduce(lambda _: {threading.current_thread()}, set.union)) == 3
    assert library.num_threads == 3


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 8),
        ({"OMP_NUM_THREADS": "1"}, 1),
        ({"OMP_NUM_THREADS": "3,2"}, 3),
        ({"OMP_NUM_THREADS": "64"}, 8),
        ({"OMP_NUM_THREADS": "0"}, 8),
        ({"OMP_NUM_THREADS": "4", "VECLIB_MAXIMUM_THREADS": "2"}, 2),
    ],
    ids=str,
)
def test_on_accelerate_the_environment_sets_the_number_of_threads(monkeypatch, variables, expected):
    only(monkeypatch)
    monkeypatch.setattr(threads, "os", SimpleNamespace(cpu_count=lambda: 8, environ=variables))
    with threads.own_threads() as workers:
        assert workers == expected
