"""Names for the kinds of array that the code passes around."""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
"""A NumPy array on the host."""

Rows: TypeAlias = Any
"""Rows where the data lives: a NumPy, sparse, Dask, PyTorch or CuPy array."""

DType: TypeAlias = np.dtype[Any]

FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)

EPSILON = {FLOAT32: 2.0**-23, FLOAT64: 2.0**-52}


def precision_of(dtype: DType) -> DType:
    """The dtype of the results for input of this dtype."""
    return FLOAT32 if dtype.kind == "f" and dtype.itemsize <= 4 else FLOAT64


# A reduction such as `max` takes a microsecond to set up, which tells on a fit of a few rows.


def largest(vector: Array) -> float:
    """The maximum, or NaN where there is one."""
    return float(vector.item(vector.argmax()))


def smallest(vector: Array) -> float:
    return float(vector.item(vector.argmin()))


@lru_cache(maxsize=8)
def ones(length: int) -> Array:
    """A shared, read-only vector."""
    vector = np.ones(length)
    vector.setflags(write=False)
    return vector
