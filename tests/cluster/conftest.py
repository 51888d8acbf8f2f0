import os
from unittest.mock import patch

import dask
import pytest
from distributed import Client

from prinax.storage.dask.files import local_cluster


@pytest.fixture(scope="module")
def scheduler():
    """Two worker processes on loopback, shared by a file's tests. Dask's variables are undone."""
    with (
        patch.dict(os.environ),
        local_cluster(2) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(scheduler):
    """The cluster, as what Dask computes on during one test."""
    scheduler.wait_for_workers(2, timeout=30)
    with scheduler.as_current(), dask.config.set(scheduler="distributed"):
        yield scheduler
