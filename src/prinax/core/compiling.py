"""Compiling a kernel: once, for this processor, and with a word on why the job waits."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core import codegen, config, event

from prinax.core.arrays import Array, DType

_FEATURES = config.CPU_FEATURES
_FEATURES = (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES).split(",")
VECTOR_BYTES = 64 if "+avx512bw" in _FEATURES else 32 if "+avx2" in _FEATURES else 16
CONVERTS_HALVES = "+f16c" in _FEATURES or "+neon" in _FEATURES
CACHE_LINE = 64  # bytes


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, into code that releases the interpreter lock."""
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # no folder to cache it in
        return numba.njit(function, nogil=True, error_model="numpy")


def aligned_zeros(n_rows: int, width: int, dtype: DType) -> Array:
    """A matrix that begins on a cache line."""
    spare = np.zeros(n_rows * width + CACHE_LINE, dtype)
    skip = -spare.ctypes.data % CACHE_LINE // dtype.itemsize
    return spare[skip : skip + n_rows * width].reshape(n_rows, width)


def rounded_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


@cache
def _explain_the_wait() -> None:
    logging.getLogger("prinax").warning(
        "prinax is compiling its kernels for this processor and this kind of data. "
        "That takes some seconds, and later runs reuse them."
    )


class _CompileListener(event.Listener):  # type: ignore[misc]
    """Numba reports a compilation only where its cache has nothing to load."""

    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("prinax."):
            _explain_the_wait()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())
