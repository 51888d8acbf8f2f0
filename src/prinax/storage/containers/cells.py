"""AnnData, in memory or backed, and its file .h5ad."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from prinax.core import Rows, Source
from prinax.errors import PrinaxError, announce, listing, option
from prinax.options import ReadOptions, Wanted
from prinax.schema.roles import Role
from prinax.schema.text import as_series
from prinax.storage.containers.container import Container, RowLabel, as_table
from prinax.storage.extras import library
from prinax.storage.sliced import MOST_SLICE_VALUES, SLICE_VALUES

MAIN = "X"


class Layer(NamedTuple):
    """Each is read only once it is chosen."""

    values: Callable[[], Any]
    genes: Callable[[], Any]


def open_source(adata: Any, options: ReadOptions, wanted: Wanted) -> Source:
    names = [name for name in adata.layers if name is not None]
    layers = {MAIN: Layer(lambda: adata.X, lambda: adata.var_names)}
    layers |= {x: layers[MAIN]._replace(values=partial(adata.layers.get, x)) for x in names}
    if adata.raw is not None:
        layers.setdefault("raw", Layer(lambda: adata.raw.X, lambda: adata.raw.var_names))
    return as_table(Layered(layers, adata.obs, options["layer"], "The AnnData"), options, wanted)


def open_h5ad(file: Any, place: str, options: ReadOptions) -> Container:
    """`read_h5ad` would load every layer, even where it leaves X on disk."""
    io = library("anndata.io", "bio", "Reading .h5ad")

    def layer(path: str, genes: str = "var") -> Layer:
        def values() -> Any:
            return io.sparse_dataset(file[path]) if hasattr(file[path], "keys") else file[path]

        return Layer(values, lambda: io.read_elem(file[genes]).index)

    layers = {MAIN: layer("X")} if "X" in file else {}
    layers |= {name: layer(f"layers/{name}") for name in file.get("layers", ())}
    if "raw/X" in file:
        layers.setdefault("raw", layer("raw/X", "raw/var"))
    return Layered(layers, io.read_elem(file["obs"]), options["layer"], place)


class Layered(Container):
    takes = ("layer",)

    def __init__(
        self, layers: Mapping[str, Layer], obs: Any, layer: str | None, place: str
    ) -> None:
        self._layers, self._obs, self._chosen, name = layers, obs, layer, layer or MAIN
        if name not in layers or (values := layers[name].values()) is None:
            others = listing(other for other in layers if other != name) or "none"
            raise PrinaxError(
                f"{place} has no layer {name!r}. For {option('layer')}, it has {others}."
            )
        if hasattr(values, "to_memory"):
            values = _Backed(values)
        labels = {str(obs.index.name or "cell"): RowLabel(partial(_cells, obs.index), Role.INDEX)}
        for title, column in obs.items():
            labels.setdefault(str(title), RowLabel(partial(_cells, column)))
        genes = list(map(str, layers[name].genes().tolist()))
        if values.shape != (len(obs), len(genes)):
            shape = f"{values.shape[0]:,} × {values.shape[-1]:,}"
            names = f"{len(obs):,} cells and {len(genes):,} genes"
            raise PrinaxError(f"{place} is damaged: it names {names}, but {name!r} is {shape}.")
        super().__init__(values, genes, labels, place, f"AnnData, layer {name!r}")
        self.layer = name

    def in_layer(self, layer: str) -> Self:
        if self._chosen or layer == self.layer:
            return self
        if layer not in self._layers:
            announce(
                f"The model was fitted on the layer {layer!r}. {self.place} has none, so X is used."
            )
            return self
        other = type(self)(self._layers, self._obs, layer, self.place)
        other.path, other.in_file = self.path, self.in_file
        if self.in_file:
            other.reopen = partial(_reopened, self.reopen, layer)
        return other


def _reopened(reopen: Callable[[], Container], layer: str) -> Container:
    return reopen().in_layer(layer)


def _cells(column: Any) -> pl.Series:
    if str(column.dtype) == "category":
        groups = [*map(str, column.array.categories), None]  # The code of a gap is −1.
        return pl.Series(groups, dtype=pl.String).gather(np.asarray(column.array.codes, np.int64))
    numeric = column.dtype.kind in "iuf" and column.isna().any()
    return as_series("", column.to_numpy(float, na_value=np.nan) if numeric else np.asarray(column))


class _Backed:
    """A sparse matrix on disk, as `SlicedSource` takes it.

    It reads the three arrays itself, as some releases of anndata cannot slice with a recent SciPy.
    """

    def __init__(self, matrix: Any) -> None:
        self._group, self.shape, self._by_row = matrix.group, matrix.shape, matrix.format == "csr"
        stored = self._group["data"]
        self.nnz, self.dtype = stored.shape[0], stored.dtype
        self.compression = getattr(stored, "compression", True)
        if not self._by_row:  # Any slice of rows costs a whole reading, so they are long.
            self.chunks = (max(1, MOST_SLICE_VALUES * self.shape[0] // max(self.nnz, 1) // 2),)
            self.compression = True

    def _lines(self, start: int, stop: int) -> Rows:
        """Rows, or else columns as rows."""
        from scipy.sparse import csr_array

        ends = self._group["indptr"][start : stop + 1]
        data, indices = (self._group[name][ends[0] : ends[-1]] for name in ("data", "indices"))
        ends = (ends - ends[0]).astype(np.int64 if len(data) >= 2**31 else np.int32)
        return csr_array((data, indices, ends), (stop - start, self.shape[self._by_row]))

    def __getitem__(self, rows: slice) -> Rows:
        if self._by_row:
            return self._lines(*rows.indices(self.shape[0])[:2])
        from scipy.sparse import vstack

        width, parts = self.shape[1], []
        step = max(1, SLICE_VALUES * width // max(self.nnz, 1))
        for first in range(0, width, step):
            (columns := self._lines(first, min(first + step, width))).check_format(full_check=True)
            parts.append(columns[:, rows])
        return vstack(parts, "csr").T.tocsr()
