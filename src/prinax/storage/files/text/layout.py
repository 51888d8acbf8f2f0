"""Where a table starts among the rows of a file, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress, dropwhile

import numpy as np

from prinax.errors import PrinaxError, option
from prinax.options import ReadOptions, Wanted
from prinax.schema.cells import UNIT, Cell, classify, flatten
from prinax.schema.names import match, shorten
from prinax.schema.roles import AXIS, DATE
from prinax.storage.files.limits import check_width

Rows = Sequence[Sequence[str]]

_UNIT = re.compile(rf"|[(\[].*[)\]]|[-–%$€£#]|{UNIT}|[uU]nits?|counts?|n|USD|EUR|GBP|CHF")
_LABEL_HEADING = re.compile(
    r"(?i)(.*[\W_])?(id|name|sample|label|class|group|gene|probe|country|region|state|city|date|time"
    r"|year|wavelength|wavenumber)s?"
)


@dataclass
class Layout:
    width: int
    start: int  # the first row of data
    header: list[str] | None = None
    header_row: int | None = None
    notices: list[str] = field(default_factory=list)
    first_line: int = 0  # of the data
    last_line: Callable[[], int] = int  # of the file, without the blank ones at its end


class NoRowsError(PrinaxError):
    """A file without rows, which is no fault in one of several."""


def is_blank(row: Sequence[str]) -> bool:
    return not any(cell.strip() for cell in row)


def quote(row: Sequence[str]) -> str:
    return repr(shorten(" ".join(cell.strip() for cell in row[:40] if cell.strip())))


def no_rows(place: str) -> PrinaxError:
    return NoRowsError(f"{place} has no rows of data.")


class _Top:
    """The first rows of a file, none of them blank, with each cell classified."""

    def __init__(self, rows: Rows, missing: Sequence[str], place: str) -> None:
        lengths = Counter(len(row) for row in rows)
        # Most cells are the table's, even where titles and notes take more lines.
        self.width = max(lengths, key=lambda n: (n * lengths[n] * min(lengths[n], 2), n))
        check_width(self.width, place)
        self.rows = rows[: max(40, 200_000 // self.width)]
        kinds, values = classify(flatten(self.rows, self.width), missing)
        self.kinds, self.values = kinds.reshape(-1, self.width), values.reshape(-1, self.width)
        numbers = np.isfinite(self.values) | (self.kinds == Cell.FAILED)
        words = self.kinds == Cell.WORD
        counts = numbers.sum(axis=1)
        usual = np.percentile(counts[counts > 0], 50, method="higher") if counts.any() else 0
        self.solid = counts > usual / 2
        body = np.flatnonzero(self.solid)
        body = body[1:] if len(body) > 1 else body  # The first may be a header of numbers.
        self.numeric = numbers[body].sum(axis=0) > words[body].sum(axis=0)
        self.used = (self.kinds[body] != Cell.EMPTY).any(axis=0)
        self.numbers = numbers[:, self.numeric].sum(axis=1)
        self.words = words[:, self.numeric].sum(axis=1)

    def as_header(self, i: int) -> list[str] | None:
        """Row `i` as one name a column, or None if its length rules that out."""
        row = [cell.strip() for cell in self.rows[i]]
        if row[0].startswith("# ") or (row[0] == "#" and len(row) > self.width):
            row = [row[0][2:], *row[1:]] if row[0] != "#" else row[1:]  # as NumPy writes it
        if len(row) >= self.width:
            return None if any(row[self.width :]) else row[: self.width]
        if not self.used[len(row) :].any():
            return row + [""] * (self.width - len(row))
        below = self.values[i + 1 :, 0][self.solid[i + 1 :]]
        labelled = not self.numeric[0] or len(set(below[below == np.floor(below)])) == len(below)
        return ["", *row] if len(row) == self.width - 1 and labelled else None  # as R writes it

    def names_in(self, i: int) -> int:
        """How many different names row `i` offers, if it names half of the numeric columns."""
        header = self.as_header(i)
        if header is None:
            return 0
        kinds, values = classify(flatten([header], self.width))
        naming = (kinds == Cell.WORD) & self.numeric
        given = [name for name in header if name]
        if not np.isfinite(values).any() and len(set(given)) == len(given):
            # Among names, Na is sodium, inf is inflation and Nd is neodymium.
            naming |= self.numeric & np.array([name.isalpha() for name in header])
        enough = 2 * naming.sum() >= self.numeric.sum() and len(given) >= min(2, self.numeric.sum())
        return len(set(header) - {""}) if enough else 0

    def is_units(self, i: int) -> bool:
        cells = [] if self.numbers[i] else [cell.strip() for cell in self.rows[i]]
        if not cells or not (self.words[i] or "-" in cells):
            return False
        if not self.numeric[0] and not _UNIT.fullmatch(cells[0]):
            return False
        known = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
        return 2 * known > len(cells) and not any(re.match(r"[-+]?\.?\d", cell) for cell in cells)

    def is_wording(self, i: int) -> bool:
        """Whether row `i` words each column differently, as a survey's questions do."""
        if self.numbers[i] or self.words[i] <= max(1, self.numeric.sum() / 2):
            return False
        words = list(compress(self.rows[i], self.kinds[i] == Cell.WORD))
        # Repeated words may be classes, unless they stand without a title under two such rows.
        deep = (
            i > 1 and not self.rows[i][0].strip() and self.words[i - 2 : i].all() and self.used[0]
        )
        return bool(deep) or len(set(words)) > 0.7 * len(words)

    def is_axis(self, i: int, other: int) -> bool:
        """Whether row `i` is what spectra run along, by its title or as row `other` inverted."""
        if not (min(i, other) >= 0 and max(i, other) < len(self.rows) - 1):
            return False
        at = self.numeric & np.isfinite(self.values[i])
        steps, products = np.diff(self.values[i, at]), (self.values[i] * self.values[other])[at]
        if len(steps) < 2 or not ((steps > 0).all() or (steps < 0).all()):
            return False
        titles = (cell for cell in self.rows[i][:3] if not re.search(r"\d{3}", cell))
        inverse = np.ptp(products) < 0.002 * abs(products[0]) * min(1, len(steps) / 3)
        return any(map(AXIS.fullmatch, titles)) or bool(inverse and _spans(self.values[i, at]))

    def heads_numbers(self, i: int) -> bool | None:
        """Whether row `i`, mostly numbers, is a header, as years are. None if in doubt."""
        header = self.as_header(i)
        below = i + 1 + np.flatnonzero(self.solid[i + 1 :])
        below = below[[self.rows[k] != self.rows[i] for k in below.tolist()]]
        if header is None or not below.size:
            return False
        kinds, values = classify(flatten([header], self.width))
        at = self.numeric & np.isfinite(values)
        own, body = values[at], self.values[below][:, at]
        steps, body_steps = np.diff(own), np.diff(np.where(np.isfinite(body), body, np.nan))
        if len(set(own)) < 0.7 * len(own) or (kinds[self.numeric] == Cell.FAILED).any():
            return False
        whole = bool((own == np.floor(own)).all())
        ordered = len(own) > 1 and bool((steps >= 0).all() or (steps <= 0).all())
        names = [header[j] for j in np.flatnonzero(self.numeric & (kinds == Cell.WORD))]
        names = [name for name in names if re.match(r"[^\W\d]", name)]
        if len(names) > 1 or (names and (whole or (ordered and len(own) > 3))):
            return True
        if names and _LABEL_HEADING.fullmatch(names[0]):
            return True
        labels = np.flatnonzero(self.used & ~self.numeric).tolist()
        if any(self._heads_labels(header[j], j, below) for j in labels):
            return True
        if not ordered:
            return False
        corner = self.values[below, 0]
        if not header[0] and (corner[1:] > corner[:-1]).all() and len(own) > 1 and self.used[0]:
            return True
        peers = ((body_steps >= 0).all(axis=1) | (body_steps <= 0).all(axis=1)).mean()
        even_peers = (body_steps == body_steps[:, :1]).all(axis=1).mean()
        low, high = np.fmin.reduce(body), np.fmax.reduce(body)
        with np.errstate(invalid="ignore"):
            far = ((own > 2 * high - low) | (own < 2 * low - high)).mean() > 0.7
        fractions = (np.isfinite(body) & (body != np.floor(body))).mean(axis=0).min() > 0.7
        years = whole and own.min() >= 1800 and own.max() <= 2200
        evenly = len(own) > 2 and len(set(steps)) == 1 and even_peers < 0.5
        if years and (far or fractions or evenly):
            return True
        if len(own) > 2 and body.size >= 15 and (far or (whole and fractions)):
            return True
        if len(own) >= 8 and len(below) > 1 and peers == 0:
            return True
        return None if len(own) > 2 and whole and peers < 0.5 else False

    def _heads_labels(self, name: str, j: int, below: np.ndarray) -> bool:
        labels = [self.rows[i][j].strip() for i in below[:50] if j < len(self.rows[i])]
        if name in labels or "" in labels:
            return False
        if labels and all(DATE.match(label) for label in labels):
            return bool(name) and not DATE.match(name)
        return bool(_LABEL_HEADING.fullmatch(name)) or (j == 0 and not name)


def _spans(values: np.ndarray) -> bool:
    return bool(np.ptp(values) > 0.05 * abs(values[0]))


def find_layout(
    rows: Rows, lines: Sequence[int], options: ReadOptions, wanted: Wanted, place: str
) -> Layout:
    """Find the table in `rows`, the top of a file. `lines` numbers them as the user sees them."""
    skip = options["skip_rows"] or 0
    kept = [i for i, row in enumerate(rows) if lines[i] > skip and not is_blank(row)]
    # The preambles of GEO and GCT files have lines that look like the table's.
    if len(kept) > 1 and rows[kept[1]][0].startswith("!"):
        kept = list(dropwhile(lambda i: rows[i][0].startswith("!"), kept))
    elif kept and rows[kept[0]][0] in ("#1.2", "#1.3"):
        kept = kept[2:]
    if not kept:
        raise no_rows(place)
    _refuse_single_fields([rows[i] for i in kept[:50]], place)
    top = _Top([rows[i] for i in kept], options["missing_values"], place)
    numbered = [lines[i] for i in kept]
    head, start, notices = _find_header(top, numbered, options, wanted, place)
    header = None
    if head is not None and (header := top.as_header(head)) is None:
        raise PrinaxError(
            f"{place}, line {numbered[head]}: the header has {len(top.rows[head])} fields, but "
            f"the rows below have {top.width}. Check {option('separator')}, or if the line is a "
            f"title, pass {option('skip_rows', numbered[head])}."
        )
    for _ in range(0 if head is None else 4):
        if start >= len(top.rows) - 1 or not (what := _second_header(top, start, options)):
            break
        notices.append(
            f"{place}: skipped line {numbered[start]}, {what} ({quote(top.rows[start])})."
        )
        start += 1
    if start >= len(kept):
        raise no_rows(place)
    above = start if head is None else head
    first = next(i for i, row in enumerate(rows) if lines[i] > skip and not is_blank(row))
    if kept[above] > first and not (above == 1 and rows[first][0].lower().startswith("sep=")):
        skipped = f"skipped what stands above line {numbered[above]} ({quote(rows[first])})"
        notices.insert(0, f"{place}: {skipped}. {option('skip_rows')} sets where the table starts.")
    header_row = None if head is None else kept[head]
    return Layout(top.width, kept[start], header, header_row, notices, lines[kept[start]])


def _refuse_single_fields(rows: Rows, place: str) -> None:
    joined = (row[0] for row in rows if is_blank(row[1:]))
    found = [x for x in joined if re.search(r"[,;\t][-+]?[\d.]+[,;\t][-+.]?\d", x)]
    if 2 * len(found) > len(rows):
        raise PrinaxError(
            f"{place} has each row in one field ({shorten(found[-1], 40)!r}), as a spreadsheet "
            "saves text that it did not split. Split the column there, remove the quotation marks "
            f"around the lines, or check {option('separator')}."
        )


def _second_header(top: _Top, i: int, options: ReadOptions) -> str:
    """What row `i`, just under the header, says about the columns, if it is no observation."""
    if top.is_units(i):
        return "the units"
    if options["transpose"]:  # There such a row labels the samples, or is a variable.
        return ""
    if top.is_wording(i):
        return "more of the header"
    return "another axis" if top.is_axis(i, i - 1) else ""


def _find_header(
    top: _Top, lines: Sequence[int], options: ReadOptions, wanted: Wanted, place: str
) -> tuple[int | None, int, list[str]]:
    """Return the row of the header, the first row of data and any notices."""
    fixed = options["skip_rows"] is not None
    if not top.solid.any():  # All text, as a sample sheet is.
        full = (i for i, row in enumerate(top.rows) if top.as_header(i) and all(row[1:2]))
        head = 0 if fixed else next(full, 0)
        return (None, head, []) if options["header"] is False else (head, head + 1, [])
    first = int(np.argmax(top.solid))
    candidates = range(1) if fixed else range(max(0, first - 200), first + 1)
    if options["header"] is not False:
        for i in reversed(candidates if wanted else ()):
            if wanted and len(match(wanted, top.as_header(i) or ())) == len(wanted):
                return i, i + 1, []
        if (named := _named_row(top, lines, candidates)) is not None:
            return named, named + 1, []
    row = candidates[-1]
    if options["header"]:
        return row, row + 1, []
    axis = not options["transpose"] and top.is_axis(row, row + 1)
    numbers = False if options["header"] is False else axis or top.heads_numbers(row)
    if numbers:
        line = f"{place}: line {lines[row]} ({quote(top.rows[row])})"
        notice = f"{line} was read as the header. If it is data, pass {option('header', False)}."
        return row, row + 1, [notice]
    while (
        row and top.numbers[row - 1] and not top.words[row - 1] and "#" not in top.rows[row - 1][0]
    ):
        row -= 1  # A first row with gaps, or a ragged one, is data too.
    if row and options["header"] is None and _is_misfit_header(top, lines, row, options):
        return row - 1, row, []
    line = f"{place}: line {lines[row]} ({quote(top.rows[row])})"
    notice = f"{line} was read as data. If it is the header, pass {option('header', True)}."
    return None, row, [notice] if numbers is None else []


def _named_row(top: _Top, lines: Sequence[int], candidates: range) -> int | None:
    """The row that offers most names. Of two in a row, the second holds units or bad data."""
    best, most = None, 0
    for i in candidates:
        names = top.names_in(i) if not top.solid[i] or top.words[i] else 0
        comment = best is not None and re.match(r"#( |$)|`", top.rows[best][0])
        if not names or (best is not None and not comment and top.is_units(i)):
            continue
        if names > most or (names == most and (comment or lines[i] > lines[i - 1] + 1)):
            best, most = i, names
    return best


def _is_misfit_header(top: _Top, lines: Sequence[int], row: int, options: ReadOptions) -> bool:
    """Whether the line above the data is a header of the wrong length rather than a title."""
    above = [cell for cell in top.rows[row - 1] if cell.strip()]
    if options["separator"] == " " or above[0].startswith("#") or lines[row] > lines[row - 1] + 1:
        return False
    return len(above) > max(1, top.used.sum() / 2) and bool(top.words[row - 1])
