"""The decisions about a file that a user can override, and the limits on input."""

import codecs
import os
from collections.abc import Sequence
from dataclasses import dataclass

from prinax.errors import PrinaxError

MAX_COLUMNS = 1_000_000
MAX_LINE_BYTES = 64 * 2**20
MAX_WORKBOOK_BYTES = 2**30
MAX_CELLS_IN_MEMORY = 100_000_000

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. `None` leaves a decision to prinax.

    `columns`, `exclude` and `labels` take names, and ranges such as "950:1650".
    """

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    missing_values: Sequence[str] = ()
    sheet: str | int | None = None
    transpose: bool = False
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    labels: Sequence[str] = ()
    metadata: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        for field in ("missing_values", "columns", "exclude", "labels"):
            given = getattr(self, field)
            items = [given] if isinstance(given, str | int | float) else given
            object.__setattr__(self, field, () if items is None else tuple(map(str, items)))
        if self.separator is not None:
            separator = {**SEPARATORS, "\\t": "\t"}.get(self.separator, self.separator)
            if len(separator.encode()) != 1 or separator in '"\r\n':
                raise PrinaxError(
                    f"--separator takes one ASCII character or one of {', '.join(SEPARATORS)}, "
                    f"not {self.separator!r}."
                )
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise PrinaxError(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        for option, count in (("--skip-rows", self.skip_rows), ("--skip-footer", self.skip_footer)):
            if count is not None and count < 0:
                raise PrinaxError(f"{option} takes a number of lines, not {count}.")
        if self.encoding is not None:
            try:
                "x".encode(self.encoding)
            except LookupError:
                raise PrinaxError(
                    f"--encoding {self.encoding!r} is unknown. Try utf-8, utf-16 or cp1252."
                ) from None
            object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)


def check_width(width: int, place: str) -> None:
    if width > MAX_COLUMNS:
        raise PrinaxError(
            f"{place} has {width:,} columns, and the limit for a table is {MAX_COLUMNS:,}. "
            "Save the numbers as a .npy file, which has no such limit."
        )


def check_cells(cells: int, place: str) -> None:
    if cells > MAX_CELLS_IN_MEMORY:
        raise PrinaxError(
            f"{place} spans over {MAX_CELLS_IN_MEMORY:,} cells, the limit for a workbook or a "
            "transposed table. Save it as CSV or Parquet, with one observation to a row."
        )
