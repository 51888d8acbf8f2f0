"""Dask arrays with dense or sparse chunks, however they are chunked, and the way in for frames."""

import math
from collections.abc import Iterator
from typing import Any

import dask.array
import numpy as np
from dask.task_spec import TaskRef

from prinax.core import Source
from prinax.core.arrays import FLOAT32, FLOAT64, precision_of
from prinax.core.memory import KERNEL_WORTHY, MemorySource, check_table
from prinax.core.weights import NOT_WEIGHTS
from prinax.errors import PrinaxError
from prinax.options import ReadOptions, Wanted
from prinax.storage import as_source
from prinax.storage.dask.source import ClusterSource, Pieces

LARGEST_STRIP = 128 << 20  # bytes of column chunks that a task joins into whole rows
ASSUMED_DENSITY = 0.02  # of sparse chunks, which the choice of a solver cannot wait to see


def open_source(data: Any, options: ReadOptions, wanted: Wanted) -> Source:
    if isinstance(data, dask.array.Array):
        return DaskArraySource(data)
    if hasattr(data, "columns") and getattr(data, "ndim", None) == 2:
        from prinax.storage.dask.frames import DaskFrameSource

        return DaskFrameSource(data, options, wanted)
    raise PrinaxError(f"A Dask {type(data).__name__} is not a table. Pass a 2-D array or a frame.")


class DaskArraySource(ClusterSource):
    def __init__(self, array: Any) -> None:
        check_table(array.shape, array.dtype.kind)
        if array.dtype.kind not in "biufO":
            raise PrinaxError(f"The data must be numbers, but its dtype is {array.dtype}.")
        if math.isnan(array.shape[1]):
            array = array.copy().compute_chunk_sizes()
        self.width, self.dtype = int(array.shape[1]), precision_of(array.dtype)
        self.narrow, known = self.dtype is FLOAT32, not math.isnan(array.shape[0])
        if hasattr(array._meta, "nnz"):
            self.density = ASSUMED_DENSITY
        elif known:
            self.compiled = array.size >= KERNEL_WORTHY
            rows = max(1, LARGEST_STRIP // (self.width * array.itemsize))
            if array.numblocks[1] > 1 and max(array.chunks[0]) > rows:
                array = array.rechunk({0: rows})
        self.read_cost = 1e-9
        super().__init__(_pieces(array), _read_strip, list(map(int, array.chunks[0] * known)))


def _pieces(array: Any) -> Pieces:
    graph, keys = array.__dask_graph__(), array.__dask_keys__()
    # Optimising drops the futures of persisted chunks, which keep those in the workers' memory.
    layers = (layer for layer in graph.layers.values() if layer.is_materialized())
    futures = {key: x for layer in layers for key, x in layer.items() if isinstance(x, TaskRef)}
    return Pieces({**futures, **array.__dask_optimize__(graph, keys)}, keys)


def _read_strip(chunks: list[Any], notes: list[Any]) -> Iterator[MemorySource]:
    """The chunks that lie side by side, as whole rows."""
    chunks = [_in_scipy(chunk) if hasattr(chunk, "fill_value") else chunk for chunk in chunks]
    if len(chunks) == 1:
        joined = chunks[0]
    elif any(hasattr(chunk, "tocsr") for chunk in chunks):
        import scipy.sparse

        joined = scipy.sparse.hstack([scipy.sparse.csr_array(chunk) for chunk in chunks], "csr")
    else:
        joined = (np.ma if any(map(np.ma.isMA, chunks)) else np).concatenate(chunks, axis=1)
    rows = as_source(joined)
    assert isinstance(rows, MemorySource)
    yield rows


def _in_scipy(chunk: Any) -> Any:
    """An array of the `sparse` package as SciPy's. A masked array has a fill value too."""
    if np.ma.isMA(chunk):
        return chunk
    return chunk.todense() if chunk.fill_value != 0 else chunk.asformat("coo").tocsr()


def with_lazy_weights(source: Source, weights: Any) -> Source:
    """Weigh the rows by a Dask array or series, position by position, where they are."""
    if not isinstance(source, ClusterSource):
        raise PrinaxError("Dask weights need the Dask array or frame itself as the data.")
    if getattr(weights, "ndim", None) != 1 or weights.dtype.kind not in "biuf":
        raise PrinaxError(NOT_WEIGHTS)
    if hasattr(weights, "to_dask_array"):
        weights = weights.astype(FLOAT64).to_dask_array()
    if math.isnan(weights.size):
        weights = weights.copy().compute_chunk_sizes()
    lengths = source.count()
    if weights.size != sum(lengths):
        raise PrinaxError(
            f"There are {weights.size:,} weights: give one for each of the {sum(lengths):,} rows."
        )
    return source.weighted(_pieces(weights.rechunk((tuple(lengths),))))
