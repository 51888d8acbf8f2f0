"""The cells of a field as named variables, so that they are matched by their coordinates."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from prinax.errors import PrinaxError, listing

# What a model file may ask NumPy to make.
DTYPES = {"str", "float32", "float64", "int64", "datetime64[ns]", "timedelta64[ns]"}


class GridAxis(NamedTuple):
    """A dimension and its coordinates, as text from which they come back exactly."""

    name: str
    dtype: str
    labels: Sequence[str]

    @classmethod
    def of(cls, name: str, values: Any) -> "GridAxis":
        kind = values.dtype.kind
        if kind in "Mm":
            values = values.astype(f"{kind}8[ns]")
            return cls(name, str(values.dtype), tuple(map(str, values.view(np.int64).tolist())))
        dtype = str(values.dtype) if str(values.dtype) in DTYPES else "str"
        return cls(name, "int64" if kind in "iu" else dtype, tuple(map(str, values.tolist())))

    def values(self) -> Any:
        text = np.array(self.labels, str)
        return (text.astype(np.int64) if "[" in self.dtype else text).astype(self.dtype)

    def spelled(self) -> list[str]:
        """Short enough that a coordinate is the same in float32 and float64, or as an integer."""
        names = list(self.labels)
        if self.dtype.startswith("float"):
            short = [f"{float(label) + 0.0:.7g}" for label in names]
            names = short if len(set(short)) == len(short) else names
        elif self.dtype.startswith("datetime"):
            names = np.datetime_as_string(self.values(), "auto").tolist()
        if len(set(names)) < len(names):
            found, counts = np.unique(names, return_counts=True)
            repeated = listing(found[counts > 1].tolist())
            raise PrinaxError(f"The dimension {self.name!r} repeats the coordinates {repeated}.")
        return names


Grid = tuple[GridAxis, ...]


def cell_names(grid: Grid) -> tuple[str, ...]:
    """Such as "lat=10, lon=20", whatever the order of the dimensions. One alone goes unnamed."""
    return _cell_names(tuple(axis._replace(labels=tuple(axis.labels)) for axis in grid))


@lru_cache(maxsize=1)  # A fit, its weights and its scores each ask for the same names.
def _cell_names(grid: Grid) -> tuple[str, ...]:
    if len(grid) == 1:
        return tuple(grid[0].spelled())
    parts = [[f"{axis.name}={label}" for label in axis.spelled()] for axis in grid]
    order = sorted(range(len(grid)), key=lambda at: grid[at].name)
    names = np.array(list(map(", ".join, product(*(parts[at] for at in order)))), object)
    shape = [len(parts[at]) for at in order]
    return tuple(names.reshape(shape).transpose(np.argsort(order)).ravel())


def is_grid(value: Any) -> bool:
    """Of what a model file holds."""
    if type(value) is not list or np.prod([float(len(x[2])) for x in value]) > 50_000_000:
        return False
    for name, dtype, labels in value:
        if dtype not in DTYPES or {*map(type, [name, *labels])} != {str}:
            return False
        GridAxis(name, dtype, labels).values()
    return True
