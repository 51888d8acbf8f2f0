"""Threads that each take their own rows, with BLAS held to one thread meanwhile."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np

from prinax import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThreadState(threading.local):
    workers: int | None = None


_state = _ThreadState()
# The BLAS limit is process-wide, so one thread at a time sets and restores it. A fork waits for
# the lock too, so that no child inherits the limit.
_limit_lock = threading.RLock()
if hasattr(os, "register_at_fork"):

    def _renew_lock() -> None:
        global _limit_lock
        _limit_lock = threading.RLock()

    os.register_at_fork(
        before=lambda: _limit_lock.acquire(),
        after_in_parent=lambda: _limit_lock.release(),
        after_in_child=_renew_lock,
    )


@cache
def _blas(with_scipy: bool) -> Any:
    """Finding the libraries takes milliseconds, so it is done again only when SciPy brings one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def using_threads(workers: int) -> Iterator[int]:
    """Let passes made from this thread use so many threads, and leave BLAS alone."""
    before, _state.workers = _state.workers, workers
    try:
        yield workers
    finally:
        _state.workers = before


@contextmanager
def own_threads() -> Iterator[int]:
    """Take over the threads that BLAS is allowed, and yield their number."""
    if _state.workers is not None:
        yield _state.workers
        return
    with _limit_lock:
        blas = _blas("scipy.linalg" in sys.modules)
        libraries = blas.lib_controllers
        allowed = min((library.num_threads for library in libraries), default=os.cpu_count() or 1)
        with blas.limit(limits=1), using_threads(allowed):
            yield allowed


def fold(
    items: Sequence[Item],
    fn: Callable[[Item], Result],
    merge: Callable[[Result, Result], Result],
    workers: int,
) -> Result:
    """Merge `fn` of every item, in order. Fixed shares make the rounding repeatable."""
    workers = min(workers, len(items))
    results: dict[int, Result] = {}
    failures: dict[int, BaseException] = {}
    errors = np.geterr()

    def work(worker: int) -> None:
        share = items[len(items) * worker // workers : len(items) * (worker + 1) // workers]
        try:
            with using_threads(1), np.errstate(**errors):
                for done, item in enumerate(share, 1):
                    # Earlier shares go on, so that the error reported is the first in the data.
                    if failures and min(failures) < worker:
                        return
                    result = fn(item)
                    results[worker] = merge(results[worker], result) if done > 1 else result
                    del result
                    progress.report(done / len(share))
        except BaseException as failure:
            failures[worker] = failure

    threads = [threading.Thread(target=work, args=(worker,)) for worker in range(1, workers)]
    try:
        for thread in threads:
            thread.start()
        work(0)
        for thread in threads:
            thread.join()
    except BaseException as interruption:
        failures[-1] = interruption
        raise
    if failures:
        raise failures[min(failures)]
    total = results[0]
    for worker in range(1, workers):
        total = merge(total, results.pop(worker))
    return total
