"""A second table about the rows, such as a sample sheet, joined on the row label."""

from contextlib import suppress

import numpy as np
import polars as pl

from prinax.errors import PrinaxError, listing, option
from prinax.schema.roles import Role
from prinax.storage.files.part import Part


def _keys(labels: pl.Series) -> pl.Series:
    return labels.cast(pl.String).str.strip_chars().str.normalize("NFC")


class Metadata:
    def __init__(self, sheet: Part, rows: pl.Series, taken: set[str]) -> None:
        """Join on the column of `sheet` that holds most of `rows`, the data's row labels."""
        used = [j for j, kind in enumerate(sheet.kinds) if kind is not Role.BLANK]
        frame = pl.concat(batch.labels for batch in sheet.read([], used))
        labels = _keys(rows).drop_nulls().unique(maintain_order=True)
        flat = [column for column in frame if not column.dtype.is_nested()]
        key = max(flat, key=lambda x: (labels.is_in(_keys(x).implode()).sum(), x.name == rows.name))
        keys = _keys(key)
        absent = labels.filter(~labels.is_in(keys.implode()))
        if len(absent) == len(labels):
            raise PrinaxError(
                f"No column of {sheet.place} holds the row labels {listing(labels[:3])} of the "
                f"column {rows.name!r}. To join on another, name it first in {option('labels')}."
            )
        repeated = keys.filter(keys.is_duplicated()).drop_nulls().unique(maintain_order=True)
        if len(repeated):
            raise PrinaxError(
                f"{sheet.place} has more than one row for {listing(repeated)} in the column "
                f"{key.name!r}. Keep one row for each label."
            )
        unused = keys.filter(~keys.is_in(labels.implode())).drop_nulls()
        self.notices = list(sheet.notices)
        if len(absent):
            self.notices.append(f"{sheet.place} has no row for {listing(absent)}.")
        if len(unused):
            self.notices.append(f"{sheet.place} has rows that the data lacks: {listing(unused)}.")
        self.sheet, self.keys = sheet, keys.alias("key")
        others = {sheet.names[j]: j for j in used if sheet.names[j] != key.name}
        self.positions = {name + " (metadata)" * (name in taken): j for name, j in others.items()}
        self.frame = pl.DataFrame({x: frame[sheet.names[j]] for x, j in self.positions.items()})

    def _rows(self, labels: pl.Series) -> pl.Series:
        index = self.keys.to_frame().with_row_index()
        keys = _keys(labels).alias("key").to_frame()
        return keys.join(index, on="key", how="left", maintain_order="left")["index"]

    def lookup(self, labels: pl.Series) -> list[pl.Series]:
        rows = self._rows(labels)
        return [column.gather(rows) for column in self.frame]

    def column(self, name: str, labels: pl.Series) -> np.ndarray:
        column, j = self.frame[name], self.positions[name]
        if self.sheet.kinds[j] is Role.NUMBER:
            with suppress(PrinaxError):  # Stages 1, 2 and 3a are categories.
                column = pl.Series(np.concat([b.values[:, 0] for b in self.sheet.read([j], [])]))
        return column.gather(self._rows(labels)).to_numpy()
