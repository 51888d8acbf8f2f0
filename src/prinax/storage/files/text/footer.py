"""Where a table ends: notes and totals below it are not observations."""

import re
from collections.abc import Sequence

import numpy as np

from prinax.errors import PrinaxError, option
from prinax.options import ReadOptions
from prinax.schema.cells import Cell, classify, flatten
from prinax.schema.roles import Role
from prinax.storage.files.text.layout import Layout, Rows, is_blank, quote

_SUMMARY = re.compile(
    r"(?i)((grand |overall )?totals?|totale|totaal|sum|summe|gesamt|somme|mean|average|avg|median"
    r"|mittelwert|moyenne|min|max|minimum|maximum|sd|std|st(d|andard)?\.? ?dev(iation)?)[.:]?"
)
_MOST_LINES = 200


def second_table(
    rows: Rows, lines: Sequence[int], at: int, layout: Layout, place: str
) -> PrinaxError | None:
    """The error for row `at`, if it is the title or the header of another table."""
    first = max(0, at - 5)
    near = rows[first : at + 6]
    width = max(map(len, near))
    kinds = classify(flatten(near, width))[0].reshape(-1, width)
    numbers, words = (kinds == Cell.NUMBER).sum(axis=1), (kinds == Cell.WORD).sum(axis=1)
    start = at = at - first
    while start and not numbers[start - 1]:
        start -= 1
    header = next((i - 1 for i in range(at + 1, len(near)) if numbers[i] > 1), None)
    if header is None or lines[first + start] <= layout.first_line:
        return None
    names = [cell.strip() for cell in near[header] if cell.strip()]
    same = names[1:] == [name for name in layout.header or () if name][1:]
    if not (same or (words[header] == len(set(names)) == len(names) > 1)):
        return None
    line, top = int(lines[first + start]), int(lines[first + header])
    return PrinaxError(
        f"{place} {line}: another table starts here ({quote(near[start])}). Read the one above "
        f"with {option('skip_footer', layout.last_line() - line + 1)}, or this one with "
        f"{option('skip_rows', top - 1)}."
    )


def find_end(
    rows: Rows, kinds: Sequence[Role], options: ReadOptions, place: str
) -> tuple[int, list[str]]:
    """Return how many of `rows`, the last of a file, belong to the table, and a notice."""
    filled = [i for i, row in enumerate(rows) if not is_blank(row)]
    if options["skip_footer"] is not None:
        return max(0, (filled[-1] + 1 if filled else 0) - options["skip_footer"]), []
    numeric = np.array([kind is Role.NUMBER for kind in kinds])
    filled = filled[-_MOST_LINES:]
    if not numeric.any() or not filled:
        return len(rows), []
    flat = flatten([rows[i] for i in filled], len(kinds))
    cells, values = (a.reshape(-1, len(kinds)) for a in classify(flat, options["missing_values"]))
    texts = [j for j, kind in enumerate(kinds) if kind in (Role.TEXT, Role.DATE)]
    leads = [next(cell.strip() for cell in rows[i] if cell.strip()) for i in filled]

    def is_summary(k: int) -> bool:
        # A category called "Average" recurs, and its row has its other labels.
        words = (cells[k] == Cell.WORD).sum()
        if not _SUMMARY.fullmatch(leads[k]) or words != 1 or leads.count(leads[k]) > 1:
            return False
        if sum(bool(_SUMMARY.fullmatch(lead)) for lead in leads[k - 1 : k + 2]) > 1:
            return True
        # Alone, SD is a state, and Max a person unless the numbers bear the word out.
        word, above, own = leads[k].lower(), values[:k, numeric], values[k, numeric]
        if word in ("min", "max"):
            return not (above < own if word == "min" else above > own).any()
        return word != "sd"

    def is_note(k: int, apart: bool) -> bool:
        row, found = rows[filled[k]], cells[k][numeric]
        numbers = int(((found == Cell.NUMBER) | (found == Cell.FAILED)).sum())
        worded = cells[k][np.argmax(cells[k] != Cell.EMPTY)] in (Cell.WORD, Cell.GAP)
        if not worded or 2 * numbers > numeric.sum():
            return False
        short = len(row) < len(kinds)
        if re.fullmatch(r"#( .*)?|[*†]+|```|.*:", leads[k]) and numbers < 2:
            return True
        if numbers or (not short and (found == Cell.GAP).any()):
            return apart and short and numbers < 2
        if apart or (short and len(row) == 1):
            return True
        # What is left is a sentence, or else an observation with a label and no numbers.
        prose = re.search(r"[^\W\d].*[ :=]|^[*†]", leads[k]) is not None
        labelled = len(texts) > 1 and (cells[k][texts] != Cell.EMPTY).all() and not short
        return prose and not labelled and (short or 2 * (found == Cell.WORD).sum() <= numeric.sum())

    end = len(filled)
    while end > 1:
        # Everything from the last blank line on stands apart from the table.
        block = next((k for k in range(end - 1, 0, -1) if filled[k] > filled[k - 1] + 1), end)
        if block < end and all(is_summary(k) or is_note(k, True) for k in range(block, end)):
            end = block
        elif is_summary(end - 1) or is_note(end - 1, False):
            end -= 1
        else:
            break
    if end == len(filled):
        return len(rows), []
    count = len(filled) - end
    return filled[end], [
        f"{place}: skipped {count} line{'s' * (count > 1)} of notes or totals below the table "
        f"({quote(rows[filled[end]])}). To keep them, pass {option('skip_footer', 0)}."
    ]
