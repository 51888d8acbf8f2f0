"""The limits on input."""

from prinax.errors import PrinaxError

MAX_COLUMNS = 1_000_000
MAX_LINE_BYTES = 64 * 2**20
MAX_WORKBOOK_BYTES = 2**30
MAX_CELLS_IN_MEMORY = 100_000_000
MAX_BLANK_LINES = 2**21  # twice a spreadsheet's rows, all of which it may write out

# Beyond these sizes, what a file declares must be in proportion to what it holds.
FREE_SPARSE_SIDE = 2**20
FREE_SHEET_CELLS = 2**21
FREE_UNPACKED_BYTES = 2**27
MAX_PACKING = 100


def check_width(width: int, place: str) -> None:
    if width > MAX_COLUMNS:
        raise PrinaxError(
            f"{place} has {width:,} columns, and the limit for a table is {MAX_COLUMNS:,}. "
            "Save the numbers as a .npy file, which has no such limit."
        )


def check_packing(unpacked: int, packed: int, place: str) -> None:
    if unpacked > max(FREE_UNPACKED_BYTES, MAX_PACKING * packed):
        raise PrinaxError(
            f"{place} unpacks to {unpacked / 2**20:,.0f} MB, over {MAX_PACKING} times its size, "
            "and would be held in memory. Save it as .npy, CSV or a sparse matrix."
        )


def check_cells(cells: int, place: str) -> None:
    if cells > MAX_CELLS_IN_MEMORY:
        raise PrinaxError(
            f"{place} spans over {MAX_CELLS_IN_MEMORY:,} cells, the limit for a workbook or a "
            "transposed table. Save it as CSV or Parquet, with one observation to a row."
        )
