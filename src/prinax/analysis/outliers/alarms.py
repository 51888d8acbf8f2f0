"""From flagged rows to alarms: chance flags a row now and then, and a fault many in a row."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from prinax.analysis.outliers.distances import BLAMED, CHANGE, GAP, SOUND, Verdicts
from prinax.core import Source
from prinax.errors import PrinaxError
from prinax.options import ALARM_AFTER, refusal
from prinax.results.labelled import Table

CAUSES = {SOUND: "limits", GAP: "gap", CHANGE: "change"}


class Episode(NamedTuple):
    """A stretch of rows under an alarm."""

    began: Any  # the name or number of its first flagged row
    ended: Any  # and of its last
    n_rows: int
    n_flagged: int
    ongoing: bool  # the rows ran out before the alarm ended
    cause: str  # of most of its flags: "limits", "gap" or "change"
    blame: dict[str, float]  # the variables that contribute most, with their mean shares


def checked_run(after: Any) -> int:
    if not isinstance(after, int | np.integer) or after < 1:
        raise refusal("alarm_after", after, "must be a number of rows, 1 or more")
    return int(after)


class _Stretch:
    def __init__(self, first: int, began: Any, n_variables: int) -> None:
        self.first, self.stop, self.began, self.ended = first, first, began, began
        self.streak, self.alarmed = 0, False
        self.shares, self.causes = np.zeros(n_variables), np.zeros(len(CAUSES), int)


class Alarms:
    """An alarm begins with `after` flagged rows in a row, and ends with as many that are not."""

    def __init__(self, variables: Sequence[str], after: int = ALARM_AFTER) -> None:
        self._variables, self.after, self.n_rows = variables, checked_run(after), 0
        self._past: list[Episode] = []
        self._open: _Stretch | None = None

    @property
    def on(self) -> bool:
        return self._open is not None and self._open.alarmed

    @property
    def episodes(self) -> list[Episode]:
        return self._past + ([self._episode(self._open, True)] if self._open and self.on else [])

    def add(self, verdicts: Verdicts, name: Callable[[int], Any]) -> None:
        """Take the next rows. `name` gives that of a row from its place among them."""
        first, count = self.n_rows, len(verdicts.t2)
        edges = np.flatnonzero(np.diff(verdicts.flagged, prepend=False, append=False)).tolist()
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            self._close_before(first + start)
            if self._open is None:
                if stop - start < self.after and stop < count:
                    continue
                self._open = _Stretch(first + start, name(start), len(self._variables))
            now, rows = self._open, slice(start, stop)
            now.streak = now.streak * (now.stop == first + start) + stop - start
            now.stop, now.ended = first + stop, name(stop - 1)
            now.alarmed |= now.streak >= self.after
            shares = np.nan_to_num(verdicts.shares[rows], nan=1)
            np.add.at(now.shares, verdicts.variables[rows].astype(int), shares)
            np.add.at(now.causes, verdicts.cause[rows].clip(SOUND).astype(int), 1)
        self.n_rows += count
        self._close_before(self.n_rows)

    def finished(self, rows: Source) -> list[Episode]:
        """Once no more rows come. Too few rows for an alarm still raise one, if all are flagged."""
        if self._open and self._open.streak == self.n_rows:
            self._open.alarmed = True
        if not (self.episodes and _runs_backwards(rows)):
            return self.episodes
        turned = [x._replace(began=x.ended, ended=x.began, ongoing=False) for x in self.episodes]
        turned[0] = turned[0]._replace(ongoing=self._first_alarm < self.after)
        return turned[::-1]

    def _close_before(self, row: int) -> None:
        if (now := self._open) and row - now.stop >= (self.after if now.alarmed else 1):
            self._open = None
            self._past += [self._episode(now, False)] if now.alarmed else []

    def _episode(self, stretch: _Stretch, ongoing: bool) -> Episode:
        if not self._past:
            self._first_alarm = stretch.first
        count, names = int(stretch.causes.sum()), self._variables
        worst = np.argsort(-stretch.shares, kind="stable")[:BLAMED]
        blame = {names[at]: float(stretch.shares[at] / count) for at in worst if stretch.shares[at]}
        cause, length = CAUSES[int(stretch.causes.argmax())], stretch.stop - stretch.first
        return Episode(stretch.began, stretch.ended, length, count, ongoing, cause, blame)


def _runs_backwards(rows: Source) -> bool:
    try:
        return rows.newest_first
    except PrinaxError:  # Dates in no order keep the order of their rows.
        return False


def episode_table(episodes: Sequence[Episode], most: int) -> Table:
    def blame(episode: Episode) -> str:
        words = (f"{name} {share:.0%}" for name, share in episode.blame.items() if share >= 0.005)
        return ", ".join(words if episode.cause == "limits" else episode.blame)

    columns = {
        "began": [episode.began for episode in episodes],
        "ended": [f"{episode.ended}{' (ongoing)' * episode.ongoing}" for episode in episodes],
        "flagged": [episode.n_flagged for episode in episodes],
        "cause": [episode.cause for episode in episodes],
        "blame": [blame(episode) for episode in episodes],
    }
    return Table(range(1, len(episodes) + 1), columns, "alarm", prose=True, most=max(most, 4))


def alarms_in_words(count: int, after: int) -> str:
    found = {0: "No alarm", 1: "1 alarm"}.get(count, f"{count:,} alarms")
    return f"{found}: it takes {after:,} flagged row{'s in a row' * (after > 1)} to raise one."
