"""Results that know the names of their rows and columns, print well and become data frames."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from prinax.core import Array
from prinax.errors import PrinaxError, printable
from prinax.results.render import Passage, as_html, as_text

Names: TypeAlias = Sequence[Any] | Array
MOST_ROWS, MOST_COLUMNS = 30, 10  # printed; a data frame has them all


class Result(ABC):
    """Prints its `parts`, as text or as HTML, and converts its `table` to a data frame.

    A dataclass that inherits this needs `repr=False`.
    """

    @abstractmethod
    def table(self) -> "Table": ...

    def parts(self) -> Sequence[Passage]:
        """The sentences and tables to print, in order."""
        return [self.table()]

    def to_frame(self, library: str | None = None) -> Any:
        """A "pandas" or "polars" data frame: by default pandas, where that is installed."""
        table = self.table()
        if library == "pandas" or (library is None and find_spec("pandas")):
            import pandas as pd

            index = pd.Index(table.rows, name=table.corner or None, tupleize_cols=False)
            return pd.DataFrame(dict(table.columns), index)
        if library not in (None, "polars"):
            raise PrinaxError(f"library={library!r} is not one of 'pandas', 'polars'.")
        import polars as pl

        # polars has no index, so the names come first, under a title that no column has.
        corner = table.corner or "name"
        while corner in table.columns:
            corner += "_"
        columns = {corner: table.rows, **table.columns}
        return pl.DataFrame([pl.Series(x, _for_polars(columns[x]), strict=False) for x in columns])

    def __repr__(self) -> str:
        return as_text(self.parts())

    def __str__(self) -> str:
        return repr(self)

    def _repr_html_(self) -> str | None:
        return as_html(self.parts())


@dataclass(frozen=True, eq=False, repr=False)
class Table(Result):
    """Columns of any type under their titles, with a name for each row."""

    rows: Names
    columns: Mapping[str, Names]
    corner: str = ""  # what the rows are, such as "variable"
    style: str | Mapping[str, str] = ".4g"  # the format of floats, for all columns or by title
    prose: bool = False  # the last column is words, which are set to the left
    most: int = MOST_ROWS

    def table(self) -> "Table":
        return self

    def cells(self) -> list[list[str]]:
        """The header and the rows as safe text, with the middle of a large table left out."""
        titles, shown = list(self.columns), _shown(len(self.rows), self.most)
        columns = [[self.corner, *("…" if i is None else str(self.rows[i]) for i in shown)]]
        for place in _shown(len(titles), MOST_COLUMNS):
            if place is None:
                columns.append(["…"] * (len(shown) + 1))
                continue
            title, cells = titles[place], self.columns[titles[place]]
            style = self.style if isinstance(self.style, str) else self.style.get(title, ".4g")
            columns.append([title, *("" if i is None else _cell(cells[i], style) for i in shown)])
        return [list(map(printable, line)) for line in zip(*columns, strict=True)]


class Labelled(Result, np.ndarray[Any, np.dtype[Any]]):
    """A NumPy array that has names along each axis. What is computed from it is a plain array."""

    axes: tuple[Names, ...] = ()
    corner = ""
    title = ""

    @property
    def rows(self) -> Names:
        return self.axes[0] if self.axes else range(len(self))

    @property
    def columns(self) -> tuple[str, ...]:
        """The titles of `table`'s columns. Those of a third axis follow those of the second."""
        if self.ndim == 1:
            return (self.title or "value",)
        axes = self.axes[1:] or [range(size) for size in self.shape[1:]]
        return tuple(" ".join(map(str, names)) for names in product(*axes))

    def table(self) -> Table:
        titles = self.columns
        cells = np.asarray(self).reshape(len(self), len(titles))
        return Table(self.rows, dict(zip(titles, cells.T, strict=True)), self.corner)

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else np.asarray(array)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return labelled, (np.asarray(self), *self.axes), dict(vars(self))

    def __deepcopy__(self, memo: Any) -> Any:
        return labelled(np.array(self), *self.axes, corner=self.corner, title=self.title)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state)

    # A transpose or a reshape keeps the class but not the names, and prints as any array.
    def __repr__(self) -> str:
        return Result.__repr__(self) if self.axes else repr(np.asarray(self))

    def _repr_html_(self) -> str | None:
        return super()._repr_html_() if self.axes else None


def labelled(values: Array, *axes: Names, corner: str = "", title: str = "") -> Labelled:
    """Name each axis of an array. `corner` says what its rows are, `title` what a vector holds."""
    named = np.asarray(values).view(Labelled)
    named.axes, named.corner, named.title = axes, corner, title
    return named


def _shown(count: int, most: int) -> list[int | None]:
    if count <= most:
        return list(range(count))
    last = most // 4
    return [*range(most - last - 1), None, *range(count - last, count)]


def _cell(value: Any, style: str) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else format(value, "z" + style)
    return "" if value is None else str(value)


def _for_polars(cells: Names) -> Names:
    if not isinstance(cells, np.ndarray):
        return list(cells)
    return cells.tolist() if cells.dtype == object else np.asarray(cells)
