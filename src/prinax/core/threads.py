"""Threads that each take their own rows, with BLAS held to one thread meanwhile."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

import numpy as np

from prinax import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThreadState(threading.local):
    workers: int | None = None


_state = _ThreadState()
# The BLAS limit may be process-wide, so one thread at a time sets and restores it. A fork waits
# for the lock too, so that no child inherits the limit.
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


def _blas_threads() -> tuple[Any, dict[str, int]]:
    """The libraries, and how many threads each would start for this thread."""
    blas = _blas("scipy.linalg" in sys.modules)
    return blas, {
        each.filepath: count for each in blas.lib_controllers if (count := each.num_threads)
    }


def sequential_blas() -> AbstractContextManager[object]:
    """Hold BLAS to one thread for this thread.

    The limit of MKL, and of OpenBLAS built with OpenMP, is each thread's own. A library that is
    at one already is left alone: its limit may be process-wide, and another thread's to lift.
    """
    blas, counts = _blas_threads()
    threaded = [path for path, count in counts.items() if count > 1]
    return blas.select(filepath=threaded).limit(limits=1) if threaded else nullcontext()


def _threads_of_unseen_blas() -> int:
    """threadpoolctl knows neither Apple's Accelerate nor the reference BLAS."""
    known = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if known else os.cpu_count() or 1
    for name in "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS":
        outermost = os.environ.get(name, "").partition(",")[0].strip()
        if outermost.isdecimal() and int(outermost):
            return min(int(outermost), cores)
    return cores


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
        allowed = min(_blas_threads()[1].values(), default=0) or _threads_of_unseen_blas()
        with sequential_blas(), using_threads(allowed):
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
            # The first share runs in the caller's thread, under the caller's limit.
            limit = sequential_blas() if worker else nullcontext()
            with limit, using_threads(1), np.errstate(**errors):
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
