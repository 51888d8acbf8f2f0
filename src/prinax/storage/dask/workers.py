"""The workers that Dask is set to use: how many threads they have, and whether they have prinax."""

from importlib import import_module
from typing import Any
from weakref import WeakKeyDictionary

import dask
from dask.system import CPU_COUNT

import prinax
from prinax.errors import PrinaxError, series

_checked: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()  # each client's sound workers


def _client() -> Any:
    """None where Dask runs its tasks without a cluster."""
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    return client if hasattr(client, "nthreads") else None


def thread_count() -> int:
    client = _client()
    return int((CPU_COUNT if client is None else sum(client.nthreads().values())) or 1)


def require_prinax(wait: bool) -> None:
    """A worker that cannot unpickle a task never answers, so ask each one first.

    With `wait`, a cluster without workers is given a task, which makes an adaptive one start some.
    """

    # A nested function travels as code, so it runs on a worker without prinax too.
    def version() -> str | None:
        try:
            return str(import_module("prinax").__version__)
        except ImportError:
            return None

    if (client := _client()) is None:
        return
    if wait and not client.nthreads():
        client.submit(int, pure=False).result()
    sound = _checked.setdefault(client, set())
    if not (new := [worker for worker in client.nthreads() if worker not in sound]):
        return
    # A worker that has just left gives no answer, which is no fault.
    found = client.run(version, workers=new, on_error="ignore")
    if wrong := {worker: own for worker, own in found.items() if own != prinax.__version__}:
        lacks = series(
            [f"{worker} has {own or 'none'}" for worker, own in sorted(wrong.items())], 3
        )
        raise PrinaxError(
            f"prinax {prinax.__version__} must be installed on every Dask worker, but {lacks}. "
            'In prinax\'s folder there, run: pip install ".[dask]"'
        )
    sound.update(found)
