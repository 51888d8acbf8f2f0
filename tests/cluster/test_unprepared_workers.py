"""A worker without the client's prinax is an error at once, where Dask would wait for ever."""

import sys
from types import SimpleNamespace

import dask.array as da
import dask.dataframe as dd
import pytest
from support import assert_exact, signal

import prinax
from prinax.storage.dask import workers

ROWS = signal(60, 4)


@pytest.fixture(params=[None, SimpleNamespace(__version__="0.0.1")], ids=["absent", "older"])
def unprepared(client, request):
    """The address of a worker, one of two, on which prinax is absent or of another version."""
    module, address = request.param, min(client.nthreads())
    workers._checked.clear()
    client.run(lambda: sys.modules.update(prinax=module), workers=[address])
    yield f"{address} has {'0.0.1' if module else 'none'}"
    client.run(lambda: sys.modules.pop("prinax"), workers=[address])


def test_the_error_names_the_worker(unprepared):
    lazy, model = da.from_array(ROWS, (20, -1)), prinax.fit(ROWS, 2)
    for call in prinax.fit, model.transform, prinax.PCA(2).fit:
        for data in lazy, dd.from_dask_array(lazy):
            with pytest.raises(prinax.PrinaxError, match=f"every Dask worker, but {unprepared}"):
                call(data)


def test_a_fit_works_once_it_is_installed(client):
    assert_exact(prinax.fit(da.from_array(ROWS, (20, -1))), ROWS)
