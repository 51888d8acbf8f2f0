"""Which source reads which kind of data. No optional library is imported to find out."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from prinax.core.memory import ArraySource
from prinax.core.source import Source
from prinax.errors import PrinaxError
from prinax.storage.array import as_array


def as_source(data: Any, wanted: Sequence[str] | None = None) -> Source:
    """Open any data that `fit` takes. Where it has names, `wanted` picks and orders its columns."""
    if isinstance(data, np.ndarray):
        return ArraySource(as_array(data))
    if isinstance(data, Source):
        if wanted is None or data.names is None or data.names == tuple(wanted):
            return data
        return data.select(wanted)
    if _is_path(data) or (isinstance(data, list | tuple) and data and all(map(_is_path, data))):
        from prinax.storage.files.source import open_files

        return open_files([data] if _is_path(data) else data, wanted=wanted)
    packages = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    if "scipy" in packages and hasattr(data, "tocsr"):
        from prinax.storage.sparse import SparseSource

        return SparseSource(data)
    if "dask" in packages:
        from prinax.storage.dask.arrays import open_dask

        return open_dask(data, wanted)
    if packages & {"pandas", "polars", "pyarrow"} and hasattr(data, "columns"):
        return _open_frame(data, packages, wanted)
    if packages & {"torch", "cupy", "array_api_strict"}:
        from prinax.storage.device import DeviceSource

        return DeviceSource(data)
    if callable(data) or isinstance(data, Iterator):
        from prinax.storage.stream import BatchSource, Spooled

        if callable(data):
            return BatchSource(data, as_source, wanted)
        return Spooled(BatchSource(lambda: data, as_source, wanted))
    return ArraySource(as_array(data))


def on_device(source: Source, device: str | None) -> Source:
    """The source, with its blocks streamed through a GPU where one is named."""
    if device is None or device == "cpu":
        return source
    from prinax.storage.device import through_device

    return through_device(source, device)


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _open_frame(frame: Any, packages: set[str], wanted: Sequence[str] | None) -> Source:
    from prinax.storage.frames import ArrowSource, PandasSource, PolarsSource

    if "pandas" in packages:
        return PandasSource(frame, wanted)
    if "pyarrow" in packages:
        return ArrowSource(frame, wanted)
    if hasattr(frame, "collect"):
        raise PrinaxError("A LazyFrame has no rows yet. Pass frame.collect(), or the file's path.")
    return PolarsSource(frame, wanted)
