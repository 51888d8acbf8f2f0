"""Files that the workers of a cluster read themselves, and the connection to that cluster."""

import logging
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster
from distributed.comm import CommClosedError

from prinax.core.arrays import FLOAT32, precision_of
from prinax.core.memory import MemorySource
from prinax.errors import PrinaxError
from prinax.storage.dask.source import ClusterSource, Graph, Pieces, add_tasks
from prinax.storage.files import Batch, FileTable
from prinax.storage.files.part import announce
from prinax.storage.stream import in_memory

PATIENCE = 4  # seconds, for a scheduler to answer
LOOPBACK = "127.0.0.1"

Note = Callable[[Batch], Any] | None


class ClusterFiles(ClusterSource):
    """A task for each file, which streams it. The paths must be the same on every worker."""

    def __init__(self, table: FileTable, note: Note = None, labels: bool = False) -> None:
        """Workers call `note` on each batch, and `take_notes` hands over what it returned."""
        self.table, self._note = table, note
        self.names, self.width, self.notices = table.variables, len(table.variables), table.notices
        self.dtype, self.read_cost = precision_of(table.dtype), 1e-8
        self.narrow = self.dtype is FLOAT32
        graph: Graph = {}
        keys = add_tasks(graph, "file", [_Opaque(part) for part in table.parts()])
        lengths = [] if table.n_rows is None else [file.count() for file in table.files]
        super().__init__(Pieces(graph, keys), partial(_read_file, note, labels), lengths)

    def select(self, names: Sequence[str]) -> "ClusterFiles":
        selected = ClusterFiles(self.table.select(names), self._note)
        selected.lengths = self.lengths
        return selected

    @property
    def estimated_rows(self) -> int:
        return self.n_rows or self.table.estimated_rows

    @property
    def newest_first(self) -> bool:
        return self.table.newest_first

    def locate(self, row: int) -> str:
        return self.table.locate(row)


class _Opaque:
    """Dask would take a dataclass apart."""

    def __init__(self, table: FileTable) -> None:
        self.table = table


def _read_file(note: Note, labels: bool, file: _Opaque, notes: list[Any]) -> Iterator[MemorySource]:
    try:
        for batch in file.table.batches(labels):
            if note is not None:
                notes.append(note(batch))
            yield in_memory(batch.values)
    except FileNotFoundError:
        place = file.table.files[0].place
        raise PrinaxError(
            f"A worker cannot find {place}. Each needs it at the same path."
        ) from None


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
            if client.status == "running" and not isinstance(
                error, CancelledError | CommClosedError
            ):
                raise
            raise PrinaxError(
                f"Lost the scheduler at {address} in the middle of the work."
            ) from None


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _client_of(address: str) -> Any:
    try:
        return Client(address, timeout=PATIENCE)
    except (OSError, TimeoutError):
        raise PrinaxError(
            f"No Dask scheduler answered at {address} within {PATIENCE} seconds. "
            "Check the address, or start a cluster on this machine with --cluster local."
        ) from None
    except (ValueError, OverflowError, RuntimeError, TypeError) as error:
        raise PrinaxError(
            f"--cluster takes local or an address such as tcp://host:8786, not {address!r}: {error}"
        ) from None


def _prepare_workers(client: Any, address: str) -> None:
    # A nested function travels as code, so it runs on a worker without prinax too.
    def prepare(dask_worker: Any) -> bool:
        # Unless told before its import, polars starts a thread for each core in every worker.
        os.environ.setdefault("POLARS_MAX_THREADS", str(dask_worker.state.nthreads))
        return find_spec("prinax") is not None

    if not client.nthreads():
        announce([f"The cluster at {address} has no workers yet. Waiting for one."])
        client.wait_for_workers(1)
    if not all(client.run(prepare).values()):
        raise PrinaxError(f"prinax must be installed on every worker of {address}, and is not.")
