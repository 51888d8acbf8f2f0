"""Files that the workers of a cluster read themselves, and the connection to that cluster."""

import logging
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster
from distributed.comm import CommClosedError

from prinax.core import MemorySource
from prinax.errors import PrinaxError, announce, option
from prinax.storage.dask.source import ClusterSource, Graph, Pieces, add_tasks
from prinax.storage.files.source import FileSource
from prinax.storage.screening import Watched
from prinax.storage.stream import in_memory

PATIENCE = 4  # seconds, for a scheduler to answer
LOOPBACK = "127.0.0.1"


class ClusterFiles(Watched, ClusterSource):
    """A task for each file, which streams it. The paths must be the same on every worker."""

    def __init__(self, files: FileSource, labels: bool = False) -> None:
        self._files, self.read_cost = files, 1e-8
        for name in ("names", "width", "dtype", "narrow", "notices", "schema", "origin", "real"):
            setattr(self, name, getattr(files, name))
        self.gap_codes = files.gap_codes
        # What is not arithmetic is left to this process.
        for name in ("column", "labels_at", "locate", "_dates"):
            setattr(self, name, getattr(files, name))
        graph: Graph = {}
        keys = add_tasks(graph, "file", files.by_file())
        lengths = [] if files.n_rows is None else [file.count() for file in files.files]
        super().__init__(Pieces(graph, keys), partial(_read_file, labels), lengths)

    def select(self, names: Sequence[str]) -> "ClusterFiles":
        selected = ClusterFiles(self._files.select(names))
        selected.lengths = self.lengths
        return selected

    def tapped(self, sink: Callable[[Any], None], width: int = 0) -> "ClusterFiles":
        tapped = ClusterFiles(self._files, labels=True)
        tapped.take_note = sink
        return tapped

    @property
    def estimated_rows(self) -> int:
        return self.n_rows or self._files.estimated_rows


def _read_file(labels: bool, file: FileSource, notes: list[Any]) -> Iterator[MemorySource]:
    try:
        for batch in file.batches(labels):
            notes += [batch.labels] * labels
            yield in_memory(batch.values)
    except FileNotFoundError:
        place = file.files[0].place
        raise PrinaxError(f"A worker cannot find {place}. Each needs the same path.") from None


@contextmanager
def local_cluster(n_workers: int = CPU_COUNT) -> Iterator[Any]:
    """Worker processes of one thread each, which listen on this machine's loopback alone."""
    with LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host=LOOPBACK,
        # Dask serves HTTP even without a dashboard, by default to the whole network.
        dashboard_address=f"{LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
        env={"POLARS_MAX_THREADS": "1"},  # also for a worker that replaces a dead one
    ) as cluster:
        yield cluster


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Make a cluster run all Dask work: the scheduler at this address, or for "local" a new one."""
    with ExitStack() as stack:
        # Dask logs a traceback for each failure that is put into words below.
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.ERROR)
        if address == "local":
            client = stack.enter_context(Client(stack.enter_context(local_cluster())))
            # Ctrl-C reaches the workers too. It is for this process to close them.
            client.run(_ignore_interrupts)
        else:
            client = stack.enter_context(_client_of(address))
        _prepare_workers(client, address)
        try:
            # By itself, Dask would go on in this process once the client has closed.
            with dask.config.set(scheduler=client.get):
                yield client
        except KilledWorker:
            raise PrinaxError(
                "Workers died again and again on the same task, most likely for want of memory."
            ) from None
        except Exception as error:
            lost = isinstance(error, CancelledError | CommClosedError)
            if client.status == "running" and not lost:
                raise
            raise PrinaxError(f"Lost the scheduler at {address} during the work.") from None


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _client_of(address: str) -> Any:
    try:
        return Client(address, timeout=PATIENCE)
    except (OSError, TimeoutError):
        raise PrinaxError(
            f"No Dask scheduler answered at {address} within {PATIENCE} seconds. "
            f"Check the address, or start a cluster here with {option('cluster', 'local')}."
        ) from None
    except (ValueError, OverflowError, RuntimeError, TypeError) as error:
        raise PrinaxError(
            f"{option('cluster')} takes local or an address such as tcp://host:8786, not "
            f"{address!r}: {error}"
        ) from None


def _prepare_workers(client: Any, address: str) -> None:
    # A nested function travels as code, so it runs on a worker without prinax too.
    def prepare(dask_worker: Any) -> None:
        # Unless told before its import, polars starts a thread for each core in every worker.
        os.environ.setdefault("POLARS_MAX_THREADS", str(dask_worker.state.nthreads))

    if not client.nthreads():
        announce(f"The cluster at {address} has no workers yet. Waiting for one.")
        client.wait_for_workers(1)
    client.run(prepare)
