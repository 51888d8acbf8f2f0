"""The result of `outliers` and of a monitor's `check`."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import add
from typing import Any

import numpy as np

from prinax.analysis.outliers.alarms import (
    Alarms,
    Episode,
    alarms_in_words,
    episode_table,
)
from prinax.analysis.outliers.distances import (
    CHANGE,
    GAP,
    SHARES,
    SOUND,
    VARIABLES,
    WIDTH,
    Gauge,
    Verdicts,
)
from prinax.analysis.outliers.limits import Limits
from prinax.analysis.outliers.residuals import row_numbers
from prinax.core import FLOAT64, Array, Block, Needs, Rows
from prinax.errors import counted
from prinax.model import Model
from prinax.options import ALARM_AFTER
from prinax.results.labelled import Names, Result, Table, labelled
from prinax.steps.prepared import Prepared

MANY_ROWS = 100_000  # from which a table of blame for every row takes longer than the verdicts
PRINTED = 10  # flagged rows
PERCENTS = np.array([f" {percent}%" for percent in range(101)], object)


class Screening(Result):
    """T² and Q for each row, their limits, and the variables to blame for each flagged row.

    For Dask data, whatever has a value for each row is a lazy array.
    """

    def __init__(self, model: Model, limits: Limits, rows: Prepared, gauge: Gauge) -> None:
        self.model, self.limits = model, limits
        self.t2_limit, self.q_limit, self.alpha = limits
        self._rows, self._source, self._gauge = rows, rows.stepped(), gauge
        self._blamed: list[tuple[Array, Array]] = []
        self._table = self._judged(briefly=(self._source.n_rows or 0) > MANY_ROWS)
        self._lazy = not isinstance(self._table, np.ndarray)
        verdicts = Verdicts.of(self._table, limits)
        self.t2, self.q, self.flagged = verdicts.t2, verdicts.q, verdicts.flagged

    def _judged(self, briefly: bool) -> Rows:
        judge: Callable[[Block], Rows] = partial(self._gauge.judge, limits=self.limits)
        judge = partial(_briefly, judge, self._blamed) if briefly else judge
        return self._source.kept(self._source.map(judge, self._gauge.needs(self._source)))

    @cached_property
    def verdicts(self) -> Verdicts:
        """The results for each row as NumPy arrays. For Dask data, this computes them."""
        table = np.asarray(self._judged(briefly=False) if self._lazy else self._table)
        if table.shape[1] < WIDTH:
            table = np.pad(table, ((0, 0), (0, WIDTH - VARIABLES)))
            for numbers, blame in self._blamed:
                table[numbers - (self._rows.kept.start or 0), VARIABLES:] = blame
        return Verdicts.of(table, self.limits)

    @cached_property
    def rows(self) -> Names:
        """The rows' names, or their numbers from 0. With diff or lags, the earliest are absent."""
        return self._rows.names(len(self.verdicts.t2))

    @property
    def expected(self) -> float:
        """How many rows chance alone would flag."""
        return expected_flags(len(self.verdicts.t2), self.limits)

    @cached_property
    def t2_contribution(self) -> Rows:
        """Rows × variables, adding up to T² along each row. The data is read again for it."""
        return self._contributions("t2")

    @cached_property
    def q_contribution(self) -> Rows:
        """Rows × variables, adding up to Q along each row. The data is read again for it."""
        return self._contributions("q")

    def _contributions(self, statistic: str) -> Rows:
        parts = self._source.map(partial(_parts, self._gauge, statistic), Needs(dense=True))
        if self._lazy:
            return parts
        names = self.model.feature_names
        return labelled(self._source.fetch(parts), self.rows, names, corner="row")

    def shares(self, places: Array) -> Array:
        """The mean share of each variable in these rows, in whichever statistic is further over."""
        first, limits, gauge = self._rows.kept.start or 0, self.limits, self._gauge

        def total(block: Block) -> Array:
            block = block.where(np.isin(row_numbers(block) - first, places))
            return np.asarray(gauge.shares(block, limits).sum(axis=0))

        return np.asarray(self._source.reduce(total, add, Needs(dense=True)) / max(len(places), 1))

    def blame(self, most: int | None = None) -> Table:
        """The flagged rows, or the `most` worst of them, with the worst first."""
        verdicts = self.verdicts
        places = worst_first(verdicts, self.limits)[:most]
        chosen = Verdicts._make(column[places] for column in verdicts)
        columns = verdict_columns(chosen, self.model.feature_names)
        del columns["flagged"]
        return Table([self.rows[place] for place in places], columns, "row")

    def table(self) -> Table:
        return Table(self.rows, verdict_columns(self.verdicts, self.model.feature_names), "row")

    def parts(self) -> Sequence[str | Table]:
        limits = limits_in_words(self.limits, self.model)
        if self._lazy:
            return ["T² and Q as lazy Dask arrays: compute .t2, .q or .flagged.", limits]
        count = int(self.flagged.sum())
        parts: list[str | Table] = [count_in_words(count, len(self.t2), self.limits), limits]
        if count:
            parts.append(self.blame(PRINTED))
        if count > PRINTED:
            parts.append(f"… and {count - PRINTED:,} more, which .blame() lists.")
        return parts


class Checking(Screening):
    """A screening of rows in time, with the alarms that runs of flagged rows raise."""

    alarm_after = ALARM_AFTER

    @cached_property
    def episodes(self) -> list[Episode]:
        """When each alarm began and ended, and the variables to blame."""
        alarms = Alarms(self.model.feature_names, self.alarm_after)
        alarms.add(self.verdicts, self.rows.__getitem__)
        return alarms.finished(self._rows.given)

    @property
    def alarm(self) -> bool:
        return bool(self.episodes)

    def parts(self) -> Sequence[str | Table]:
        if self._lazy:
            return super().parts()
        table = [episode_table(self.episodes, PRINTED)] * self.alarm
        return [*super().parts(), alarms_in_words(len(self.episodes), self.alarm_after), *table]


def _briefly(
    judge: Callable[[Block], Rows], blamed: list[tuple[Array, Array]], block: Block
) -> Rows:
    """The verdicts without their blame, which only the few flagged rows have."""
    table = block.fetch(judge(block))
    rows = np.flatnonzero(table[:, SHARES])
    blamed.append((block.start + rows, table[rows, VARIABLES:]))
    return block.load(table[:, :VARIABLES], FLOAT64)


def _parts(gauge: Gauge, statistic: str, block: Block) -> Rows:
    return block.load(gauge.ruler.contributions(gauge.filled(block), statistic), FLOAT64)


def expected_flags(n_rows: int, limits: Limits) -> float:
    """Each limit flags alpha of the clean rows. A limit of 0 is on a statistic that is always 0."""
    return n_rows * (1 - (1 - limits.alpha) ** ((limits.t2 > 0) + (limits.q > 0)))


def worst_first(verdicts: Verdicts, limits: Limits) -> Array:
    """The places of the flagged rows, by how many times over a limit they are.

    Those with a gap or a change come first, as their distances understate them.
    """
    places = np.flatnonzero(verdicts.flagged)
    with np.errstate(all="ignore"):
        times = np.fmax(verdicts.t2[places] / limits.t2, verdicts.q[places] / limits.q)
    ordered: Array = places[np.lexsort([-times, verdicts.cause[places] <= SOUND])]
    return ordered


def verdict_columns(verdicts: Verdicts, names: tuple[str, ...]) -> dict[str, Any]:
    flagged = verdicts.flagged
    blame = np.full(len(flagged), "", object)
    percents = np.rint(100 * np.nan_to_num(verdicts.shares[flagged], nan=1)).astype(int)
    causes = verdicts.cause[flagged, None]
    percents[(causes > SOUND) & (verdicts.shares[flagged] > 0)] = 100
    words = np.array(names, object)[verdicts.variables[flagged].astype(int)]
    words += np.select(
        [causes == GAP, causes == CHANGE], [" empty", " changed"], PERCENTS[percents]
    )
    words[:, 1:] = np.where(percents[:, 1:] > 0, ", " + words[:, 1:], "")
    blame[flagged] = words.sum(axis=1)
    over = np.array(["", "T2", "Q", "both"], object)[verdicts.over_t2 + 2 * verdicts.over_q]
    over[verdicts.cause == GAP], over[verdicts.cause == CHANGE] = "gap", "change"
    return {"T2": verdicts.t2, "Q": verdicts.q, "flagged": flagged, "over": over, "blame": blame}


def count_in_words(flagged: int, n_rows: int, limits: Limits) -> str:
    found = f"{flagged:,} of {n_rows:,} rows {'is' if flagged == 1 else 'are'} flagged"
    return f"{found}; chance alone would flag about {expected_flags(n_rows, limits):,.1f}."


def limits_in_words(limits: Limits, model: Model) -> str:
    count = counted(model.n_components, "component")
    q = f"Q {limits.q:.6g}" if limits.q else "none for Q, as the components leave nothing over"
    return f"Limits at alpha = {limits.alpha:g} with {count}: T² {limits.t2:.6g}, {q}."
