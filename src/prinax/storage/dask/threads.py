"""Dask runs a task on each core already, so neither prinax nor BLAS may add threads."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from prinax.core import threads


class _SharedLimit:
    """Where the BLAS limit is process-wide, the first task sets it, and the last lifts it.

    threadpoolctl lets only the thread that set a limit lift it, so a thread of its own does both.
    """

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._lock, self._tasks, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._tasks:
                keeper, held = self._undo.enter_context(ThreadPoolExecutor(1)), ExitStack()
                self._undo.callback(lambda: keeper.submit(held.close).result())
                keeper.submit(_hold_limit, held).result()
            self._tasks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._tasks -= 1
            if not self._tasks:
                self._undo.close()


def _hold_limit(held: ExitStack) -> None:
    # Whoever has the lock has set the limit, and may be waiting for this very task.
    if threads._limit_lock.acquire(blocking=False):
        held.callback(threads._limit_lock.release)
        held.enter_context(threads.own_threads())


_limit = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.clear)


@contextmanager
def one_thread() -> Iterator[None]:
    with _limit, threads.sequential_blas(), threads.using_threads(1):
        yield
