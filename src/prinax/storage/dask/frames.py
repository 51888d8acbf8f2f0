"""Dask data frames. Each partition is read as the pandas table that it is."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import dask
import dask.dataframe
import numpy as np
import pandas

from prinax.core.arrays import Array, Rows
from prinax.core.memory import MemorySource
from prinax.core.source import Source
from prinax.errors import PrinaxError
from prinax.storage.dask.source import ClusterSource, Graph, Pieces, add_tasks
from prinax.storage.frames import PandasSource

DATES_SEEN = 32  # in each partition, to tell which way time runs


class DaskFrameSource(ClusterSource):
    names: tuple[str, ...]

    def __init__(self, frame: Any, wanted: Sequence[str] | None) -> None:
        self._frame, self._likeness = frame, PandasSource(frame._meta_nonempty, wanted)
        for name in ("names", "width", "dtype", "narrow", "notices"):
            setattr(self, name, getattr(self._likeness, name))
        self.read_cost = 3e-9
        self._titles = {str(title): title for title in frame.columns}
        variables = _partitions(frame[[self._titles[name] for name in self.names]])
        super().__init__(variables, partial(_read_partition, self.names), [])

    def select(self, names: Sequence[str]) -> Source:
        selected = DaskFrameSource(self._frame, names)
        selected.lengths, selected.notices = self.lengths, self.notices
        return selected

    @property
    def labels(self) -> tuple[str, ...]:
        return self._likeness.labels

    def column(self, name: str) -> Array:
        if name not in self._titles:
            raise PrinaxError(f"The table has no column {name!r}.")
        column = self._frame[[self._titles[name]]].compute()
        return PandasSource(column, []).column(name)

    def row_names(self) -> Array | None:
        # Unless it has a name, an index of numbers may well start again in each partition.
        index = self._frame._meta.index
        if index.name is None and index.dtype.kind == "i":
            return None
        return np.asarray(self._frame.index.compute())

    @cached_property
    def _runs_backwards(self) -> bool:
        frame = self._frame[[self._titles[name] for name in self.labels]]
        if not self.labels and (frame.known_divisions or frame._meta.index.dtype.kind in "iuf"):
            return False
        samples = dask.compute(*map(dask.delayed(_thinned), frame.to_delayed()))
        return PandasSource(pandas.concat(samples), []).newest_first

    @property
    def newest_first(self) -> bool:
        return self._runs_backwards

    def like(self, values: Rows, names: Callable[[], Sequence[str]], rows: slice) -> Any:
        graph, lost = {**self.pieces.graph, **values.dask}, rows.start or -(rows.stop or 0)
        indexes = add_tasks(graph, "index", [(_index_of, key) for key in self.pieces.keys])
        before = self.before_each(graph, indexes, lost, lambda index: index[-lost:])
        meta = pandas.DataFrame(
            values._meta.reshape(0, values.shape[1]), self._frame._meta.index, list(names())
        )
        label = partial(_labelled, meta.columns, rows)
        tasks = [
            (label, (values.name, part, 0), *own)
            for part, own in enumerate(zip(indexes, before, strict=True))
        ]
        return self._as_frame(graph, tasks, meta, moved=rows.stop is not None)

    def with_variables(self, table: Any) -> Any:
        # Whether a column is replaced must not depend on the partition, so its dtype decides.
        meta, whole, filled = self._frame._meta, _partitions(self._frame), _partitions(table)
        dtypes = {name: meta[self._titles[name]].dtype for name in self.names}
        gappable = {
            name: self._titles[name]
            for name, dtype in dtypes.items()
            if not isinstance(dtype, np.dtype) or dtype.kind not in "biu"
        }
        replace = partial(_with_columns, gappable)
        tasks = [(replace, *keys) for keys in zip(whole.keys, filled.keys, strict=True)]
        return self._as_frame(whole.graph | filled.graph, tasks, replace(meta, table._meta))

    def _as_frame(self, graph: Graph, tasks: list[Any], meta: Any, moved: bool = False) -> Any:
        """`moved` says that some rows have gone to the partition after their own."""
        keys = add_tasks(graph, "frame", tasks)
        divisions = (None,) * (len(keys) + 1) if moved else self._frame.divisions
        return dask.dataframe.from_graph(graph, meta, divisions, keys, "prinax")


def _partitions(frame: Any) -> Pieces:
    # Simplifying reads only the columns in use. Optimising would also join some partitions.
    frame = frame.simplify()
    return Pieces(dict(frame.__dask_graph__()), frame.__dask_keys__())


def _read_partition(names: Sequence[str], frame: Any, notes: list[Any]) -> Iterator[MemorySource]:
    if len(frame):
        yield PandasSource(frame, names)


def _thinned(frame: Any) -> Any:
    return frame.iloc[np.linspace(0, len(frame) - 1, min(len(frame), DATES_SEEN)).astype(int)]


def _index_of(frame: Any) -> Any:
    return frame.index


def _labelled(columns: Any, rows: slice, values: Array, index: Any, before: Any) -> Any:
    index = index if before is None else before.append(index)
    return pandas.DataFrame(values, index[rows], columns, copy=False)


def _with_columns(titles: dict[str, Any], frame: Any, filled: Any) -> Any:
    frame = frame.copy()
    for name, title in titles.items():
        frame[title] = filled[name].to_numpy()
    return frame
