"""Which columns hold measurements, and which only label the rows."""

import re
from collections.abc import Callable, Sequence
from enum import Enum

import numpy as np


class Role(Enum):
    NUMBER = "number"
    TEXT = "text"
    DATE = "date"
    INDEX = "index"
    IDENTIFIER = "identifier"
    SUMMARY = "summary"  # what a read counter could not assign to any gene
    LABEL = "label"  # the format itself says so
    BLANK = "blank"  # no name and no values, as a separator at the end of each line leaves


DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b|\d{4}-\d\d(-\d\dT|$)|\d{4}[- ]?[QM]\d\d?$|\d\d?/\d{4}$"
    r"|\d\d?:\d\d|(\d\d?[- ])?(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*[- ]\d"
)
_INDEX_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__|__null_dask_index__|rownames|\.\.\.1")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*|zip|zip.?code|post.?code)|.*[a-z](Id|ID)")
_ROW_NAME = re.compile(
    r"(?i)#|index|idx|key|row|obs|observation|sample|subject|patient|participant|case|run|record"
    r"|specimen"
)
_NUMBER_NAME = re.compile(r"(?i)(.*[\W_])?(no|nr|num|number|code)\.?")
_DATE_NAME = re.compile(r"(?i)(.*[\W_])?(date|datum|fecha|datetime|timestamp)")
_TIME_NAME = re.compile(r"(?i)(time|year|month|week|day|epoch)( ?[(\[].*)?")
_UNIT_NAME = re.compile(r"(?i)plot|site|station|stand|transect|well|animal|student|person|item")
_SUMMARY_NAME = re.compile(  # of STAR, HTSeq, featureCounts and HUMAnN
    r"N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_\w+|UNMAPPED|UNINTEGRATED"
    r"|(__)?(no_feature|too_low_aQual|not_aligned|alignment_not_unique)|_{0,2}ambiguous"
)
_NAMES = _INDEX_NAME, _ID_NAME, _ROW_NAME, _NUMBER_NAME, _DATE_NAME, _TIME_NAME, _SUMMARY_NAME
_TELLING = re.compile("|".join(re.sub(r"^\(\?i\)(.*)", r"(?i:\1)", x.pattern) for x in _NAMES))
AXIS = re.compile(  # what a spectrum runs along
    r"(?i)\D*(\baxis|wave.?(length|number)s?|raman.?shift|lambda|2.?theta|m/z"
    r"|(\b|_)(nm|[µμu]m|k?eV|[kMGT]?Hz|cm.?-1|1/cm|pixels?)\b).*"
)
LONGEST_NUMBER = 1e16  # a whole number with more digits than a float keeps is a code


def judged_rows(width: int) -> int:
    """How many of the first rows decide a numeric column's role, however the table is stored."""
    return max(20, min(1000, 50_000 // max(width, 1)))


def is_telling(name: str) -> bool:
    """Whether numbers under this name may be something else than measurements."""
    # Most names of a wide table end in a digit, and the patterns would take longer than its fit.
    if name[-1:].isdigit() and name[:2] not in {"Un", "..", "id", "Id", "ID"}:
        return False
    return bool(_TELLING.fullmatch(name.strip()))


def number_role(name: str | None, values: np.ndarray, leads: bool, index: bool = False) -> Role:
    """The role of a column of numbers, from its name, its first values and its place."""
    title = (name or "").strip()
    top = values[:5].tolist()
    if not (index or is_telling(title) or top == sorted(set(top))):
        return Role.NUMBER
    if _SUMMARY_NAME.fullmatch(title):
        return Role.SUMMARY
    known = values[~np.isnan(values)]
    whole = len(known) > 0 and bool((known == np.floor(known)).all())
    if _DATE_NAME.fullmatch(title) or (_TIME_NAME.fullmatch(title) and _ordered(values)):
        return Role.DATE
    if index or (name is not None and (title or leads) and _INDEX_NAME.fullmatch(title)):
        years = whole and known.min() >= 1800 and known.max() <= 2200 and _ordered(values)
        return Role.DATE if years else Role.INDEX
    return Role.IDENTIFIER if whole and _identifies(title, values, leads) else Role.NUMBER


def _ordered(values: np.ndarray) -> bool:
    if len(values) < 4 or not np.isfinite(values).all():
        return False
    return bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


def _identifies(name: str, values: np.ndarray, leads: bool) -> bool:
    if _ID_NAME.fullmatch(name):
        return True
    if (of_rows := _ROW_NAME.fullmatch(name)) or _NUMBER_NAME.fullmatch(name):
        counts = values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values)))
        unique = bool(leads or of_rows) and len(set(values)) == len(values) >= 10
        return counts or unique or _ordered(values)
    if not (leads and len(values) >= 5 and values[-1] > values[0] >= 0 and _ordered(values)):
        return False
    # Codes are handed out one after another. Sorted measurements that close would have ties.
    close = (np.diff(values) <= 2).mean()
    serial = (close > 0.5 and len(values) >= 20) or (close >= 0.25 and values[0] >= 1000)
    prefixed = values[0] >= 1e5 and values[-1] < 1.1 * values[0]
    return bool(serial or prefixed or _UNIT_NAME.fullmatch(name))


def typed_roles(
    names: Sequence[str],
    types: Sequence[str],
    head: Callable[[int], np.ndarray],
    first_row: Callable[[], Sequence[object]],
    index: Sequence[int] = (),
    missing: Sequence[str] = (),
) -> list[Role]:
    """The roles in a frame or a Parquet file, by the rules for the same table as text.

    A type is "f" or "d" for floats, "i", "b", "M" for times, "U" for text, or "O". `head` gives
    a column's first cells, and `index` has the places of the columns of a pandas index.
    """
    roles = [Role.NUMBER] * len(names)
    row = first_row() if "i" in types else ()
    first = index[0] if index else 0
    for j, (name, kind) in enumerate(zip(names, types, strict=True)):
        if kind == "d" and j != first and not (index or is_telling(name)):
            continue
        if kind in "MUO":
            other = Role.DATE if kind == "M" else Role.TEXT
            roles[j] = _text_role(name, head(j), missing) if kind == "U" else other
        elif j in index or (kind != "b" and (j == first or is_telling(name))):
            roles[j] = number_role(name, head(j).astype(float), j == first, j in index)
        if kind == "i" and roles[j] is Role.NUMBER and _is_code(row[j]):
            roles[j] = Role.IDENTIFIER
        if j in index and roles[j] is not Role.DATE:
            roles[j] = Role.INDEX
    return roles


def _is_code(value: object) -> bool:
    return isinstance(value, int | float | np.number) and bool(value >= LONGEST_NUMBER)


def _text_role(name: str, cells: np.ndarray, missing: Sequence[str]) -> Role:
    texts = [cell.strip() for cell in cells.tolist() if isinstance(cell, str) and cell.strip()]
    if texts and all(map(DATE.match, texts[:20])):
        return Role.DATE
    # Whole numbers are stored as text on purpose, as codes, and fractions only by accident.
    if not re.search(r"(?m)^\W{0,2}\d*\.\d|^[<≤] ?[A-Z]", "\n".join(texts)):
        return Role.TEXT
    from prinax.schema.text import as_series, text_roles

    return text_roles(as_series(name, np.array(texts)), [name], 1, missing)[0]
