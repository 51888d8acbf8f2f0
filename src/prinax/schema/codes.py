"""Numbers that stand for a gap, such as -999: which look so, and where they must be."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np

from prinax.errors import PrinaxError, counted, listing, option
from prinax.schema.names import as_number


def _forms(number: float) -> set[float]:
    """The number, and what is left of it after a spell in float32."""
    rounded = (not number.is_integer() or abs(number) > 1e15) and abs(number) < 3.40283e38
    return {number, float(np.float32(number))} if rounded else {number}


def numbers_among(texts: Sequence[str]) -> tuple[float, ...]:
    numbers = (number for number in map(as_number, texts) if number is not None)
    return tuple(form for number in numbers for form in _forms(number))


def with_gaps(values: np.ndarray, codes: Sequence[float]) -> np.ndarray:
    """The values, with NaN for each of the codes."""
    if not codes:
        return values
    with np.errstate(over="ignore"):
        typed = np.array(codes, values.dtype if values.dtype.kind == "f" else float)
    return np.where(np.isin(values, typed), np.nan, values)


_NINES = [float(f"{'9' * a}.{'9' * b}") for a in range(2, 11) for b in range(max(1, 8 - a))]
_BESIDE = [10.0**a - b for a in range(2, 8) for b in (2, 3)]  # as a survey's 97 and 98
_REPEATS = [float(digit * count) for digit in "78" for count in range(2, 7)]
_LIMITS = [2.0**15 - 1, 2.0**31 - 1, 9.96921e36, 3.4e38, 3.4028235e38, 9.9e37, 9.999e20]
_ROUND = [digit * 10.0**a for digit in range(1, 10) for a in range(2, 7)][1:]
_HUGE = [float(f"1e{a}") for a in range(20, 39)]
_EITHER_SIGN = *_NINES, *_BESIDE, *_REPEATS, *_LIMITS, *_HUGE
_NEGATIVE = *_EITHER_SIGN, *_ROUND, 9.0, 9.99, 999.25, 9.99e8, 2.0**15, 2.0**31
_SPELLED = *_EITHER_SIGN, 2.0**16 - 1, 2.0**32 - 1, *(-number for number in _NEGATIVE)
# No measurement is told from a code by its distance alone, so a code must also look like one.
CODES = {form: code for code in _SPELLED for form in _forms(code)}
_SORTED = np.sort(list(CODES))


class CodeTally(NamedTuple):
    """What some rows tell about codes. The same, however the table is cut up."""

    low: np.ndarray  # of each column, without the numbers that look like codes
    high: np.ndarray
    counts: Counter[tuple[int, float]]  # of those, by column; exact beyond `low` and `high`

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        if values.dtype.kind != "f":
            values = values.astype(float)
        low, high = _ends(values)
        counts: Counter[tuple[int, float]] = Counter()
        if len(low) < 100 and CODES.keys().isdisjoint(low.tolist() + high.tolist()):
            return cls(low, high, counts)
        if len(columns := np.flatnonzero(_are_codes(low) | _are_codes(high))):
            some = values[:, columns]
            # Only a number at or near an end can matter, but a second code may hide behind it.
            coded = _are_codes(some)
            low[columns], high[columns] = _ends(np.where(coded, np.nan, some))
            outside = coded & ~((some >= low[columns]) & (some <= high[columns]))
            for form in np.unique(some[outside]).tolist():
                found = (outside & (some == form)).sum(axis=0)
                for j in np.flatnonzero(found):
                    counts[int(columns[j]), CODES[form]] += int(found[j])
        return cls(low, high, counts)

    def below(self, other: "CodeTally") -> "CodeTally":
        """With more rows."""
        self.counts.update(other.counts)
        return CodeTally(np.fmin(self.low, other.low), np.fmax(self.high, other.high), self.counts)

    def beside(self, other: "CodeTally") -> "CodeTally":
        """With more columns."""
        self.counts.update({(j + len(self.low), x): n for (j, x), n in other.counts.items()})
        ends = np.concat([self.low, other.low]), np.concat([self.high, other.high])
        return CodeTally(*ends, self.counts)

    def refuse(self, real: Collection[float], names: Sequence[str], place: str) -> None:
        """Raise if a code, other than the `real` ones, is repeated and far from its columns."""
        far: dict[float, dict[str, int]] = {}
        for (j, code), count in sorted(self.counts.items()):
            if code not in real and _is_far(code, float(self.low[j]), float(self.high[j])):
                far.setdefault(code, {})[names[j]] = count
        for code, counts in sorted(far.items(), key=lambda item: -sum(item[1].values())):
            # Among thousands of columns, some end in 99 by chance.
            widespread = sum(counts.values()) > 1 and 20 * len(counts) >= len(names)
            if widespread or (_is_plain(code) and max(counts.values()) > 1):
                value = int(code) if code.is_integer() and abs(code) < 1e15 else code
                raise PrinaxError(
                    f"{place} has {value} in {counted(sum(counts.values()), 'cell')} of "
                    f"{listing(counts, 4)}, far from the other values. If it marks a gap, pass "
                    f"{option('missing_values', value)}. If it was measured, pass "
                    f"{option('real_values', value)}."
                )


def _ends(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(values) < 100 < values.shape[1]:  # NumPy would start anew for each short column.
        values = np.ascontiguousarray(values)
    elif values.strides[0] > values.strides[1] and values.flags.c_contiguous:
        # NumPy is slow down short rows, so many of them are laid end to end first.
        width, fold = values.shape[1], 1024 // values.shape[1]
        if 1 < fold < len(values) // 4:
            whole = len(values) - len(values) % fold
            ends = _ends(values[:whole].reshape(-1, fold * width))
            values = np.concat([*(end.reshape(-1, width) for end in ends), values[whole:]])
    return np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)


def _are_codes(values: np.ndarray) -> np.ndarray:
    found: np.ndarray = np.abs(values) >= 9  # which spares most values the search
    large = values[found]
    found[found] = _SORTED.take(_SORTED.searchsorted(large), mode="clip") == large
    return found


def _is_plain(code: float) -> bool:
    """Whether chance hardly ever gives this number, as it may 99 or -200."""
    return (abs(code) > 900 or code < -99) and -code not in _ROUND


def _is_far(code: float, low: float, high: float) -> bool:
    distance, spread = max(low - code, code - high), high - low
    if not spread > 0:  # A column of two values, such as 0 and 99, may be an indicator.
        return spread == 0 and _is_plain(code) and code < 0
    if code <= -99 and low >= 0:
        return True
    return distance > spread * (0.5 if code < 0 and _is_plain(code) else 2)
