"""The limits on input."""

from prinax.errors import PrinaxError

MAX_COLUMNS = 1_000_000
MAX_LINE_BYTES = 64 * 2**20
MAX_WORKBOOK_BYTES = 2**30
MAX_CELLS_IN_MEMORY = 100_000_000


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
