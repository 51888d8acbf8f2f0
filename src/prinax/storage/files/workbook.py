"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from prinax.errors import PrinaxError, listing, option
from prinax.options import ReadOptions, Wanted
from prinax.schema.cells import decimal_mark, end_to_end
from prinax.schema.names import match
from prinax.storage.files import limits
from prinax.storage.files.part import Part
from prinax.storage.files.text.decoding import File
from prinax.storage.files.text.footer import find_end
from prinax.storage.files.text.grid import Cells, Grid, top_kinds
from prinax.storage.files.text.layout import find_layout, no_rows
from prinax.storage.files.turning import turned


def open_workbook(file: File, options: ReadOptions, wanted: Wanted) -> Part:
    import fastexcel

    try:
        book = fastexcel.read_excel(content := _content(file))
        sheet, notices = _choose_sheet(book, options["sheet"], file.place)
        place = file.place if len(book.sheet_names) == 1 else f"{file.place}, sheet {sheet!r}"
        cells = _read_sheet(book, sheet, options, place, len(content))
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        cause = str(error).splitlines()[0]
        raise PrinaxError(
            f"{file.place} is not a workbook that can be read ({cause}). It may be damaged or "
            "protected by a password."
        ) from None
    top = cells.rows(0, len(cells.top()) + (options["skip_rows"] or 0))
    rows = top.lists()
    named = None if options["transpose"] else wanted
    layout = find_layout(rows, top.lines.tolist(), options, named, place)
    body = cells.rows(layout.start, len(cells))
    filled = body.without_blanks()
    above = max(0, int(filled.lines[-1] - body.lines[0]) - 200 - (options["skip_footer"] or 0))
    tail = body.rows(above, int(filled.lines[-1] - body.lines[0]) + 1).lists()
    kinds, layout.last_line = top_kinds(rows, layout, options), partial(int, filled.lines[-1])
    end, footer = find_end(tail, kinds, options, place)
    body = filled.rows(0, int(np.searchsorted(filled.lines, body.lines[0] + above + end)))
    layout.notices = notices + layout.notices + footer
    description = f"workbook, sheet {sheet!r}"
    row = (layout.header_row or 0) + 1
    description += ", no header" if layout.header is None else f", header in row {row}"
    grid = Grid(body, layout, options, place, description, "row")
    grid.takes = ("decimal", "header", "skip_rows", "skip_footer", "sheet")
    return turned(grid, options, wanted, kinds)


def _content(file: File) -> bytes:
    """The workbook for fastexcel, once its size is checked and its errors are made text."""
    if not zipfile.is_zipfile(file.path):
        return file.path.read_bytes()  # An .xls sheet is small by its format.
    unpacked = io.BytesIO()
    with zipfile.ZipFile(file.path) as archive, zipfile.ZipFile(unpacked, "w") as copy:
        size = sum(member.file_size for member in archive.infolist())
        if size > limits.MAX_WORKBOOK_BYTES:
            raise PrinaxError(
                f"{file.place} unpacks to {size / 2**20:,.0f} MB, and the limit for a workbook is "
                f"{limits.MAX_WORKBOOK_BYTES // 2**20:,} MB. Save the sheet as CSV."
            )
        for name in archive.namelist():
            member = archive.read(name)
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                # One stray cell in a far corner makes fastexcel allocate all the cells up to it.
                _check_extent(member, f"A sheet of {file.place}")
                # fastexcel would read #DIV/0! as an empty cell.
                member = re.sub(rb' t="e"(?=[^<>]*>)', b' t="str"', member)
            elif name == "content.xml":
                _check_repeats(member, f"A sheet of {file.place}")
            copy.writestr(name, member)
    return unpacked.getvalue()


def _check_extent(xml: bytes, place: str) -> None:
    """Go by the cells that have a value. The range that a sheet declares may be anything."""
    cells = re.finditer(rb' r="([A-Z]+)(\d+)"[^<>/]*><(?!/)', xml)
    last_rows = {cell[1]: cell[2] for cell in cells}
    if not last_rows:
        return
    letters, height = max(last_rows, key=lambda x: (len(x), x)), max(last_rows.values(), key=int)
    width = sum((code - 64) * 26**at for at, code in enumerate(letters[::-1]))
    _check_area(int(height), width, len(xml), place)


def _check_repeats(xml: bytes, place: str) -> None:
    """The same for OpenDocument, which says how often each row and each cell is repeated."""
    row = column = height = width = 0
    for name, attributes in (tag.groups() for tag in re.finditer(rb"<table:([\w-]+)([^>]*)>", xml)):
        repeats = int(found[1]) if (found := re.search(rb'repeated="(\d+)', attributes)) else 1
        if name == b"table":
            row = 0
        elif name == b"table-row":
            row, column = row + repeats, 0
        elif name.endswith(b"table-cell"):
            column += repeats
            if b"value-type" in attributes:
                height, width = max(height, row), max(width, column)
    _check_area(height, width, len(xml), place)


def _check_area(height: int, width: int, size: int, place: str) -> None:
    if height * width > max(limits.FREE_SHEET_CELLS, size):
        raise PrinaxError(
            f"{place} spans over {height:,} rows and {width:,} columns, nearly all empty. "
            "Delete the stray cells far below the table or to its right."
        )
    limits.check_cells(height * width, place)


def _choose_sheet(book: Any, asked: str | int | None, place: str) -> tuple[str, list[str]]:
    """The sheet asked for, by name or by number from 1, or else the first with a table in it."""
    names: list[str] = book.sheet_names
    if asked is not None:
        numbered = {str(at + 1): at for at in range(len(names))} | match([str(asked)], names)
        if str(asked) not in numbered:
            raise PrinaxError(
                f"{place} has no sheet {asked!r}. {option('sheet')} takes {listing(names, 20)}."
            )
        return names[numbered[str(asked)]], []
    if len(names) == 1:
        return names[0], []

    def holds_table(name: str) -> bool:
        sheet = book.load_sheet(name, header_row=None, n_rows=500, dtypes="float")
        if sheet.visible != "visible" or sheet.width < 2:
            return False
        return bool((np.isfinite(sheet.to_polars().to_numpy()).sum(axis=1) > 1).sum() > 1)

    chosen = next(filter(holds_table, names), names[0])
    others = [name for name in names if name != chosen]
    advice = f"{option('sheet')} picks another: {listing(others)}."
    return chosen, [f"{place}: read the sheet {chosen!r}. {advice}"]


def _read_sheet(book: Any, name: str, options: ReadOptions, place: str, size: int) -> Cells:
    """The sheet as text, with every number at full precision."""

    def load(dtype: str) -> Any:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
        _check_area(sheet.height, sheet.width, size, place)  # for .xls and .xlsb
        return sheet.to_polars()

    if (frame := load("string")).is_empty():
        raise no_rows(place)
    # Any type that fastexcel inferred would turn a late typo into a gap, and its text has only
    # nine decimals. So the text says what a cell is, and the float what it is worth.
    text, floats = end_to_end(frame), end_to_end(load("float"))
    shown = text.cast(pl.Float64, strict=False)
    text = floats.cast(pl.String).zip_with((shown != floats).fill_null(False), text)
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$|^1899-12-31 ", "${1}")  # dates, times
    typed = text.filter(shown.is_null())
    if (options["decimal"] or decimal_mark(typed, ".", place)[0]) == ",":
        stored = end_to_end(load("boolean")).is_not_null()  # null for text, even for the text 1.234
        text = text.str.replace(".", ",", literal=True).zip_with(stored, text)
    return Cells(text, frame.width, np.arange(1, frame.height + 1))
