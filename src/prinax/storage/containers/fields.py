"""xarray fields of any rank, in memory, in NetCDF or in Dask. Each cell is a variable."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from prinax.core import FLOAT64, Array, Rows, Source
from prinax.errors import PrinaxError, listing, option
from prinax.options import ReadOptions, Wanted
from prinax.schema.grid import Grid, GridAxis, cell_names
from prinax.schema.names import match
from prinax.schema.roles import Role
from prinax.schema.text import as_series
from prinax.storage import made_by
from prinax.storage.containers.container import Container, RowLabel, as_table
from prinax.storage.containers.picked import in_place
from prinax.storage.extras import library

PLACE = "The field"
is_labelled = made_by("xarray", having="coords")


def open_source(data: Any, options: ReadOptions, wanted: Wanted) -> Source:
    return as_table(Field(data, options, wanted, PLACE), options, wanted)


def open_netcdf(
    path: Any, place: str, engine: str, options: ReadOptions, wanted: Wanted
) -> "Field":
    xr = library("xarray", "geo", "Reading NetCDF")
    if engine == "h5netcdf":
        library(engine, "geo", "Reading NetCDF")
    try:
        data = xr.open_dataset(path, engine=engine, cache=False, decode_coords="all")
    except ValueError:  # Such times as "months since 1960" stay numbers.
        data = xr.open_dataset(path, engine=engine, cache=False, decode_times=False)
    return Field(data, options, wanted, place)


class Field(Container):
    masks, takes = True, ("layer", "dimension")

    def __init__(self, data: Any, options: ReadOptions, wanted: Wanted, place: str) -> None:
        field = _one_variable(data, options["layer"], place)
        along = options["dimension"] or _row_dimension(field, wanted)
        if along is None:  # a single map
            field = field.expand_dims(along := "time" if "time" not in field.dims else "row")
        if along not in field.dims or field.ndim < 2:
            needs = f"its rows' dimension {along!r}" if field.ndim > 1 else "two dimensions or more"
            raise PrinaxError(f"{place} needs {needs}, but has {listing(field.dims) or 'none'}.")
        self.field, self.along = field, along
        others = [name for name in field.dims if name != along]
        self.grid = tuple(GridAxis.of(str(name), field[name].to_numpy()) for name in others)
        labels, timed = {}, along == _time_dimension(field)
        for name, cells in field.coords.items():
            if cells.dims == (along,):
                role = Role.LABEL if name != along else Role.DATE if timed else Role.INDEX
                labels[str(name)] = RowLabel(partial(as_series, "", cells.to_numpy()), role)
        labels = dict(sorted(labels.items(), key=lambda item: item[0] != along))
        values: Any = _Unrolled(field.variable, along)
        if field.chunks is not None:
            values = field.transpose(along, ...).data.reshape(values.shape)
        nameless = len(others) == 1 and others[0] not in field.coords
        what = "a field" if field.name is None else f"the field {field.name!r}"
        description = f"{what} on {listing(others)}, with rows along {along!r}"
        header = None if nameless else cell_names(self.grid)
        super().__init__(values, header, labels, place, description)

    def numbers(self) -> Source:
        # xarray has no public way to ask this without loading the values.
        if self.field.chunks is None and getattr(self.field.variable, "_in_memory", False):
            return in_place(self.field.transpose(self.along, ...).to_numpy())
        return super().numbers()

    def like(self, values: Rows, names: Callable[[], Sequence[str]], rows: slice) -> Any:
        if self.in_file:
            return values
        coords = {x: c[rows] for x, c in self.field.coords.items() if c.dims == (self.along,)}
        result = self.laid_out(values, titles := names(), self.along, coords)
        if result.ndim == 2 and result.shape[1] > len(titles):  # A table has only its own columns.
            return result[:, list(match(titles, self.names).values())]
        return result

    def row_index(self) -> Any:
        return self.field.indexes.get(self.along)

    def laid_out(self, values: Rows, names: Sequence[str], along: Any, coords: Any) -> Any:
        """On this field's grid where the names are its cells, and otherwise side by side."""
        import xarray as xr

        places = {name: at for at, name in enumerate(self.names[: self.width])}
        if not all(name in places for name in names):
            across = "component" if "component" not in self.field.dims else "variable"
            return xr.DataArray(values, {**coords, across: list(names)}, (along, across))
        own = {x: c for x, c in self.field.coords.items() if self.along not in c.dims and c.dims}
        return _scattered(values, [places[name] for name in names], self.grid, along, own | coords)

    def on_grid(self, result: Any, grid: Grid) -> Any:
        if not grid or self.in_file:
            return result
        names, cells = result[result.dims[1]].to_numpy().tolist(), cell_names(grid)
        found = {name: at for at, name in enumerate(cells)}
        if not all(name in found for name in names):
            return result
        coords = {x.name: x.values() for x in grid} | dict(result.drop_vars(result.dims[1]).coords)
        return _scattered(result.data, [found[name] for name in names], grid, self.along, coords)


def _scattered(
    values: Rows, places: Sequence[int], grid: Grid, along: Any, coords: Mapping[Any, Any]
) -> Any:
    import xarray as xr

    shape = [len(axis.labels) for axis in grid]
    order = np.full(math.prod(shape), len(places))
    order[places] = np.arange(len(places))
    if not np.array_equal(order, np.arange(len(places))):
        values = np.concatenate([values, values[:, :1] * np.nan], axis=1)[:, order]
    dims = along, *(axis.name for axis in grid)
    return xr.DataArray(values.reshape(values.shape[0], *shape), coords, dims)


def cell_weights(weights: Any, grid: Grid) -> dict[str, float]:
    """A labelled array, a plain one or "cos-latitude", spread over the cells of a grid."""
    import xarray as xr

    name, axes = option("column_weights"), {axis.name: axis for axis in grid}
    if isinstance(weights, str):
        axis = next((axes[x] for x in axes if x.lower() in ("lat", "latitude", "lats")), None)
        if axis is None or axis.dtype not in ("float32", "float64", "int64"):
            raise PrinaxError(f"{name} found no latitude among the dimensions {listing(axes)}.")
        weights = xr.DataArray(np.cos(np.radians(axis.values().astype(FLOAT64))), dims=axis.name)
    if is_labelled(weights):
        for dim in weights.dims:
            weights = weights.isel({dim: _places(weights, dim, axes)})
        weights = weights.expand_dims([x for x in axes if x not in weights.dims]).transpose(*axes)
    try:
        shape = [len(axis.labels) for axis in grid]
        cells: Array = np.broadcast_to(np.asarray(weights, FLOAT64), shape)
    except ValueError:
        raise PrinaxError(f"{name} is {np.shape(weights)}, but the grid is {(*shape,)}.") from None
    return dict(zip(cell_names(grid), cells.ravel().tolist(), strict=True))


def _places(weights: Any, dim: Any, axes: Mapping[str, GridAxis]) -> list[int]:
    name = option("column_weights")
    if dim not in axes:
        raise PrinaxError(f"{name} has the dimension {dim!r}, and the cells only {listing(axes)}.")
    if dim not in weights.coords:
        return list(range(weights.sizes[dim]))
    wanted = axes[dim].spelled()
    found = match(wanted, GridAxis.of(dim, weights[dim].to_numpy()).spelled())
    if absent := [label for label in wanted if label not in found]:
        raise PrinaxError(f"{name} lacks the coordinates {listing(absent)} of {dim!r}.")
    return [found[label] for label in wanted]


def _one_variable(data: Any, layer: str | None, place: str) -> Any:
    if not hasattr(data, "data_vars"):
        if layer not in (None, data.name):
            raise PrinaxError(f"{option('layer')} does not apply to a single field.")
        return data
    ranks = {name: x.ndim for name, x in data.data_vars.items() if x.dtype.kind in "biuf"}
    found = [name for name in ranks if ranks[name] == max(ranks.values())]
    if layer in ranks or (layer is None and len(found) == 1):
        return data[layer or found[0]]
    if not layer and max(ranks.values(), default=0) < 2:
        raise PrinaxError(f"{place} has no variable with two dimensions. Save it as a table.")
    problem = "has several variables" if layer is None else f"has no variable {layer!r}"
    raise PrinaxError(f"{place} {problem}. Choose among {listing(ranks)} with {option('layer')}.")


def _time_dimension(field: Any) -> Any:
    def is_time(name: Any) -> bool:
        marked = field[name].dtype.kind == "M" or field[name].attrs.get("axis") == "T"
        return marked or str(name).lower() in ("time", "valid_time")

    return next(filter(is_time, field.dims), None)


def _row_dimension(field: Any, wanted: Wanted) -> Any:
    """For a model's new rows, it is the dimension that its variables are not named after."""
    usual = _time_dimension(field) or next(iter(field.dims), "time")
    if not wanted:
        return usual

    def names_cells(name: Any) -> bool:
        if "=" in wanted[0] and field.ndim > 1:
            return f", {name}=" in f", {wanted[0]}"
        if name not in field.coords:
            return False
        return {*wanted} <= {*GridAxis.of(name, np.unique(field[name].to_numpy())).spelled()}

    others = [name for name in field.dims if name != usual]
    if (
        others
        and all(map(names_cells, others))
        and ("=" not in wanted[0] or not names_cells(usual))
    ):
        return usual
    free = [name for name in field.dims if not names_cells(name)]
    return usual if usual in free else next(iter(free), None)


class _Unrolled:
    """A variable as `SlicedSource` takes it. Only the rows asked for are read and reordered."""

    def __init__(self, variable: Any, along: Any) -> None:
        self._variable, self._along, self.dtype = variable, along, variable.dtype
        cells = math.prod(size for name, size in variable.sizes.items() if name != along)
        self.shape = variable.sizes[along], cells
        self.chunks = (variable.encoding.get("preferred_chunks", {}).get(along, 1),)

    def __getitem__(self, rows: slice) -> Array:
        part = self._variable.isel({self._along: rows}).compute().transpose(self._along, ...)
        return np.asarray(part).reshape(-1, self.shape[1])
