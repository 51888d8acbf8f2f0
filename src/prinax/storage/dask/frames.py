"""Dask data frames. Each partition is read as the pandas table that it is."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import dask
import dask.dataframe
import numpy as np
import pandas

from prinax.core import Array, MemorySource, Rows
from prinax.errors import PrinaxError, option
from prinax.options import READING, ReadOptions, Wanted
from prinax.schema.roles import judged_rows
from prinax.storage.dask.source import ClusterSource, Graph, Pieces, add_tasks
from prinax.storage.dask.workers import require_prinax
from prinax.storage.frames import Likened, PandasSource, needs_reader

DATES_SEEN = 32  # in each partition, to tell which way time runs


class DaskFrameSource(Likened, ClusterSource):
    names: tuple[str, ...]

    def __init__(self, frame: Any, options: ReadOptions, wanted: Wanted) -> None:
        if unusable := needs_reader(options):
            raise PrinaxError(f"{option(unusable[0])} does not apply to a Dask frame.")
        self._frame, self.read_cost, self.lengths = frame, 3e-9, []
        self._gaps = READING.defaults | {"missing_values": options["missing_values"]}
        # Unless it has a name, an index of numbers may well start again in each partition.
        self._counted = frame._meta.index.name is None and frame._meta.index.dtype.kind == "i"
        self._resemble(PandasSource(self._tidy(frame._meta_nonempty), options, wanted, self._head))

    def _tidy(self, part: Any) -> Any:
        return part.reset_index(drop=True) if self._counted else part

    def _resemble(self, likeness: Any) -> None:
        super()._resemble(likeness)
        self._titles, self.narrow = {str(x): x for x in self._frame.columns}, likeness.narrow
        own = [likeness.titles[position] for position in likeness.positions]
        read = partial(_read_partition, own, self._gaps)
        super().__init__(_partitions(self._some(own)), read, self.lengths)

    def _some(self, names: Sequence[str]) -> Any:
        return self._frame[[self._titles[name] for name in names if name in self._titles]]

    def _head(self) -> list[PandasSource]:
        """Enough of the first rows to judge the columns by."""
        count, parts = judged_rows(len(self._frame.columns)), list[Any]()
        for part in self._frame.partitions:
            parts.append(part.map_partitions(pandas.DataFrame.head, count, meta=part).compute())
            if sum(map(len, parts)) >= count:
                break
        return [_opened(self._tidy(pandas.concat(parts)))]

    def column(self, name: str) -> Array:
        (name,) = self.schema.spelled([name])
        part = _opened(self._some([name]).compute())
        return part.cells(part.titles.index(name))

    def row_index(self) -> Any:
        index = self._frame.index.compute()
        return index if index.is_unique or not self._counted else None

    def _dates(self, name: str) -> Any:
        require_prinax(wait=True)
        samples = dask.compute(*map(dask.delayed(_thinned), self._some([name]).to_delayed()))
        return _opened(pandas.concat(samples))._dates(name)

    def like(self, values: Rows, names: Callable[[], Sequence[str]], rows: slice) -> Any:
        graph, lost = {**self.pieces.graph, **values.dask}, rows.start or -(rows.stop or 0)
        indexes = add_tasks(graph, "index", [(_index_of, key) for key in self.pieces.keys])
        before = self.before_each(graph, indexes, lost, lambda index: index[-lost:])
        no_rows = values._meta.reshape(0, values.shape[1])
        meta = pandas.DataFrame(no_rows, self._frame._meta.index, list(names()))
        label = partial(_labelled, meta.columns, rows)
        parts = enumerate(zip(indexes, before, strict=True))
        tasks = [(label, (values.name, part, 0), *own) for part, own in parts]
        return self._as_frame(graph, tasks, meta, moved=rows.stop is not None)

    def with_variables(self, table: Any) -> Any:
        # Whether a column is replaced must not depend on the partition, so its dtype decides.
        meta, whole, filled = self._frame._meta, _partitions(self._frame), _partitions(table)
        dtypes = {name: meta[self._titles[name]].dtype for name in self.names}
        complete = {n for n, x in dtypes.items() if isinstance(x, np.dtype) and x.kind in "biu"}
        coded = self._gaps["missing_values"]
        gappable = {name: self._titles[name] for name in dtypes if coded or name not in complete}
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


def _read_partition(
    names: Sequence[str], options: ReadOptions, frame: Any, notes: list[Any]
) -> Iterator[MemorySource]:
    if len(frame):
        yield PandasSource(frame, options, names)


def _opened(frame: Any, names: Sequence[str] = ()) -> PandasSource:
    return PandasSource(frame, READING.defaults, names)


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
