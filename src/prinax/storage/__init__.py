"""Where the rows live, and which module opens which. No optional library is imported to tell."""

import os
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from prinax.core import ArraySource, Source
from prinax.errors import PrinaxError
from prinax.options import READING, ReadOptions, Wanted
from prinax.storage.array import as_array


class Storage(NamedTuple):
    """`module.open_source(data, options, wanted)` opens the data that `takes` accepts."""

    module: str
    takes: Callable[[Any], bool]
    estimators: bool = True  # whether the scikit-learn classes take it too


def made_by(*packages: str, having: str = "__class__") -> Callable[[Any], bool]:
    def takes(data: Any) -> bool:
        homes = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
        return any(home in packages for home in homes) and hasattr(data, having)

    return takes


def _are_paths(data: Any) -> bool:
    paths = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(path, str | os.PathLike) for path in paths)


_ARRAY_PROTOCOLS = "__array__", "__array_interface__", "__array_struct__"
is_tensor = made_by("torch", "cupy", "array_api_strict")
STORAGES = [
    Storage("prinax.storage.frames", made_by("pandas", "polars", "pyarrow", having="columns")),
    Storage("prinax.storage.array", made_by("numpy", having="mask")),
    Storage("prinax.storage.sparse", made_by("scipy", having="tocsr")),
    Storage("prinax.storage.files.opening", _are_paths, estimators=False),
    Storage("prinax.storage.dask.arrays", made_by("dask")),
    Storage(
        "prinax.storage.sliced", made_by("h5py", "zarr", "h5netcdf", "netCDF4", having="dtype")
    ),
    Storage("prinax.storage.containers.cells", made_by("anndata", having="obs")),
    Storage("prinax.storage.containers.fields", made_by("xarray", having="coords"), False),
    Storage("prinax.storage.device", is_tensor),
    Storage("prinax.storage.batches", lambda x: callable(x) or isinstance(x, Iterator), False),
]


def storage_of(data: Any) -> Storage | None:
    return next((storage for storage in STORAGES if storage.takes(data)), None)


def as_source(data: Any, wanted: Wanted = None, options: ReadOptions = READING.defaults) -> Source:
    """Open any data that `fit` takes. Where it has names, `wanted` picks and orders its columns."""
    if type(data) is not np.ndarray:
        if isinstance(data, Source):
            same = wanted is None or data.names is None or data.names == tuple(wanted)
            return data if same else data.select(wanted or ())
        if storage := storage_of(data):
            source: Source = import_module(storage.module).open_source(data, options, wanted)
            return source
        require_known(data)
    return ArraySource(as_array(data))


def require_known(data: Any) -> None:
    """NumPy would take any object with a length apart item by item, which can last for hours."""
    item = data
    for depth in range(3):
        if np.isscalar(item) or any(hasattr(item, name) for name in _ARRAY_PROTOCOLS):
            return
        if not isinstance(item, Sequence):
            if depth and not hasattr(item, "__getitem__"):
                return  # a cell, such as None or a Decimal
            what = f"{type(data).__name__} of " * (depth > 0) + type(item).__name__
            raise PrinaxError(
                f"prinax cannot read a {what} as a table of numbers. Pass an array, a data frame, "
                "a sparse matrix, a path, or a function that yields batches of rows."
            )
        item = next(iter(item), 0)


def on_host(values: Any) -> Any:
    """A tensor as a NumPy array, and anything else as it is."""
    if not is_tensor(values):
        return values
    from prinax.storage.device import to_host

    return to_host(values)


def on_device(source: Source, device: str | None) -> Source:
    """The source, with its blocks streamed through a GPU where one is named."""
    source = source.direct()
    if device is None or device == "cpu":
        return source
    from prinax.storage.device import through_device

    return through_device(source, device)
