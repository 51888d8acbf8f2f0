"""A table whose variables are in rows: which of its columns are samples, and turning them."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from prinax.errors import PrinaxError, listing, option
from prinax.options import ReadOptions, Wanted
from prinax.schema.cells import Cell, NotANumberError, as_labels, classify
from prinax.schema.names import distinct, items_of, match, present
from prinax.schema.roles import AXIS, DATE, Role, typed_roles
from prinax.storage.files.limits import check_cells, check_width
from prinax.storage.files.matrices import Matrix
from prinax.storage.files.part import Part
from prinax.storage.files.text.grid import Cells, Grid
from prinax.storage.files.text.layout import Layout, find_layout

# Numbers that describe a gene or a peak, and that stand beside the samples in many exports.
_ANNOTATION = re.compile(
    r"(?i)((gene|transcript|exon|eff|effective|chrom|row|average|avg)[ _.]?)?"
    r"(length|width|start|end|stop|pos|position|chr|chrom|chromosome|strand|gc|entrez.*"
    r"|(m.?z|rt)(med|min|max)?|npeaks|retention.time|(neutral.|exact.)?mass|charge|total|sum)"
    r"( ?[(\[].*)?"
)


def turned(
    part: Part, options: ReadOptions, wanted: Wanted, kinds: Sequence[Role] | None = None
) -> Part:
    """The part, turned if the options say so. `kinds` go by the rows that hold numbers."""
    if not options["transpose"]:
        return part
    check_width(part.n_rows or 0, f"{part.place}, transposed,")
    kinds = part.kinds = list(kinds or _stored_kinds(part))
    used = [j for j, kind in enumerate(kinds) if kind is not Role.BLANK]
    aside = _annotations(part, used)
    naming = _naming(part, used, aside, options, wanted)
    asked, left_out = (_own(part, options[name], naming) for name in ("columns", "exclude"))
    chosen, excluded = (present(items, part.names) for items in (asked, left_out))
    used = [j for j in used if part.names[j] not in excluded]
    if naming and naming[0] not in used:
        naming = _naming(part, used, aside, options, wanted)
    usable = [j for j in used if j not in naming]
    samples = [j for j in usable if j not in aside]
    if chosen:
        among = [j for j in usable if part.names[j] in chosen]
        samples = [j for j in among if chosen[part.names[j]] or j not in aside]
    if not samples:
        raise PrinaxError(f"{part.place} has no column of samples among {listing(part.names)}.")
    result = _as_numbers(part, naming, samples) or _as_text(part, naming, samples, options)
    renamings = distinct(part.header or (), part.place)[1]  # Samples may share a name.
    result.notices[:0] = [notice for notice in part.notices if notice not in renamings]
    if not chosen and (others := [part.names[j] for j in usable if j in aside]):
        result.notices.append(
            f"{part.place}: set aside {listing(others)}, as describing the variables. To make a "
            f"column a sample, name the samples in {option('columns')}."
        )
    result.description = part.description + ", transposed"
    result.takes, result.spent = part.takes, {*asked, *left_out}
    return result


def _stored_kinds(part: Part) -> list[Role]:
    """In a frame, one row of classes makes text of every sample's column."""
    kinds = list(part.kinds)
    if texts := [
        j for j, kind in enumerate(kinds) if kind is Role.TEXT and part.label_type(j) == pl.String
    ]:
        cells = classify(part.text(texts, top=True))[0].reshape(len(texts), -1)
        numbers, words = ((cells == kind).sum(axis=1) for kind in (Cell.NUMBER, Cell.WORD))
        for j in np.compress((numbers >= words) & (words > 0), texts):
            kinds[j] = Role.NUMBER
    return kinds


def _annotations(part: Part, used: Sequence[int]) -> set[int]:
    """The columns that describe the variables."""
    text = {j for j in used if part.kinds[j] in (Role.TEXT, Role.DATE)}
    coded = {j for j in used if part.kinds[j] is not Role.NUMBER} - text
    known = {j for j in used if _ANNOTATION.fullmatch(part.names[j])}
    axes = {
        j for j in used if AXIS.fullmatch(part.names[j]) and not re.search(r"\d{3}", part.names[j])
    }
    # Samples may all be called ID_1, ID_2 and so on, or have a unit in their names.
    rare = [found for found in (coded, axes) if len(found) <= max(2, len(used) / 2)]
    aside = text.union(known, *rare) | coded & {used[0]}
    return aside if len(aside) < len(used) else {used[0]}


def _naming(
    part: Part, used: Sequence[int], aside: set[int], options: ReadOptions, wanted: Wanted
) -> list[int]:
    """The column that names the variables, if one does."""

    def merit(j: int) -> tuple[int, bool]:
        names = as_labels(part.text([j], top=True)).drop_nulls().to_list()
        return len(match(names, wanted or ())), len(set(names)) > 0.9 * len(names) > 0

    first = used[0]
    if notes := [
        j for j in used if j in aside and (j == first or part.kinds[j] is not Role.NUMBER)
    ]:
        return [max(notes, key=merit) if len(notes) > 1 else notes[0]]
    # Wavelengths down the first column are told from a sample as a header is from a row.
    columns = [j for j in used if j not in aside][:12]
    text = part.text(columns, top=True).fill_null("").to_numpy().reshape(len(columns), -1)
    rows = [[part.header[j]] if part.header else [] for j in columns]
    rows = [[*own, *cells[:200]] for own, cells in zip(rows, text.tolist(), strict=True)]
    inner = options | {"header": None, "skip_rows": 0}
    headed = find_layout(rows, range(1, len(rows) + 1), inner, None, part.place).header
    return [first] if headed or 2 * merit(first)[0] > text.shape[1] else []


def _own(part: Part, requests: Sequence[str], naming: Sequence[int]) -> list[str]:
    """The names and ranges that mean columns of the file, and none of the variables."""
    items = [x for x in items_of(requests, part.names) if part.named and present([x], part.names)]
    names = as_labels(part.text(naming)).drop_nulls().to_list() if items and naming else []
    return [item for item in items if not present([item], names)]


class Turned(Matrix):
    """Rows that hold nothing but numbers."""

    def __init__(self, part: Part, naming: Sequence[int], samples: Sequence[int]) -> None:
        batches, rows = [], 0
        for batch in part.read(samples, naming):
            batches.append(batch)
            check_cells((rows := rows + len(batch.values)) * len(samples), part.place)
        check_width(rows, f"{part.place}, transposed,")
        columns = (column.cast(pl.String) for batch in batches for column in batch.labels)
        header = [name for column in columns for name in column.fill_null("").to_list()]
        data = np.concatenate([batch.values for batch in batches]).T
        labels = [part.header[j].strip() for j in samples] if part.header else []
        super().__init__(data, part.place, "", header or None, labels)
        self.kinds[:rows] = typed_roles(self.names[:rows], "d" * rows, lambda j: data[:, j], tuple)
        if labels and naming and part.names[naming[0]] not in self.names:
            self.names[-1] = part.names[naming[0]]
        if labels and all(map(DATE.match, labels[:20])):
            self.kinds[-1] = Role.DATE
        self.marks = part.marks  # type: ignore[method-assign]


def _as_numbers(part: Part, naming: Sequence[int], samples: Sequence[int]) -> Part | None:
    """The quick way, where no row labels the samples and the text is not at hand anyway."""
    if not isinstance(part, Grid):
        with suppress(NotANumberError):
            return Turned(part, naming, samples)
    return None


class TurnedText(Grid):
    """Rows of any kind. Each becomes a column, and is judged as one."""

    stored: Part

    def _where(self, line: int, j: int) -> str:
        return f"{self.stored.locate(max(0, j - self.stored.named))}, field {line}"

    def locate(self, row: int) -> str:
        return f"{self.place}, field {self.cells.lines[row]}"


def _as_text(
    part: Part, naming: Sequence[int], samples: Sequence[int], options: ReadOptions
) -> Part:
    text = part.text([*naming, *samples])
    width = len(text) // (len(naming) + len(samples))
    if part.header:  # The header becomes the first column.
        titles = pl.Series([part.header[j] for j in (*naming, *samples)], dtype=pl.String)
        places = np.arange(len(text) + len(titles), dtype=np.uint32)
        order = np.column_stack([places[len(text) :], places[: len(text)].reshape(-1, width)])
        text, width = pl.concat([text.alias(""), titles]).gather(order.ravel()), width + 1
    check_width(width, f"{part.place}, transposed,")
    header = text[:width].fill_null("").to_list() if naming else None
    cells = Cells(text[width * len(naming) :], width, np.array(samples) + 1).without_blanks()
    grid = TurnedText(cells, Layout(width, 0, header), options, part.place, "")
    grid.stored = part
    if part.header and grid.kinds[0] is Role.NUMBER:
        grid.kinds[0] = Role.INDEX
    return grid
