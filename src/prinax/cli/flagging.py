"""What `outliers` and `check` share: judge the rows as they stream by, and keep only the worst."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from prinax.analysis.outliers import Limits, screening
from prinax.analysis.outliers.alarms import CAUSES, Alarms, Episode, alarms_in_words, episode_table
from prinax.analysis.outliers.distances import CAUSE, EMPTY, WIDTH, Gauge, Verdicts
from prinax.analysis.outliers.screening import expected_flags, verdict_columns, worst_first
from prinax.core import Array, Block, Rows
from prinax.model import Model
from prinax.results.labelled import Table
from prinax.steps.prepared import Prepared
from prinax.steps.streaming import Piece, pieces

ANSWERED = 100  # rows of one arrival; more are a backlog, of which only the alarms are told


class Tally:
    """The counts and alarms so far, and the `top` worst rows with their numbers and labels."""

    def __init__(
        self, model: Model, limits: Limits, top: int, alarm_after: int | None = None
    ) -> None:
        """With `alarm_after` it is a monitor's."""
        self.model, self.limits, self._top = model, limits, top
        self.gauge = Gauge.of(model, monitoring=alarm_after is not None)
        self.alarms = None if alarm_after is None else Alarms(model.feature_names, alarm_after)
        self.episodes: list[Episode] = []
        self.counts = dict.fromkeys(["n_rows", "n_flagged", "n_over_t2", "n_over_q"], 0)
        self._worst, self._rows = np.empty((0, WIDTH)), list[tuple[int, str | None]]()
        self._read = 0

    def judge(
        self,
        rows: Prepared,
        write: Callable[[pl.DataFrame], None] | None,
        repeated: int = 0,
        answer: Callable[[str], None] | None = None,
    ) -> None:
        """One pass. The first `repeated` rows were judged before; the others get an `answer`."""
        limits, label, history = self.limits, rows.given.schema.row_label, rows.pipeline.history
        skip, first = max(repeated - history, 0), self._read - repeated + 1

        def judge(block: Block) -> Rows:
            table = self.gauge.judge(block, limits)
            return block.xp.where(table[:, CAUSE : CAUSE + 1] == EMPTY, np.nan, table)

        for piece in pieces(rows, judge):
            judged, labels, places, empty = Piece._make(part[skip:] for part in piece)
            skip = max(skip - len(piece.places), 0)
            if not len(places):
                continue
            numbers, names = places + first, labels[label] if label else None
            self._add(
                judged[~empty], numbers[~empty], None if names is None else names.filter(~empty)
            )
            verdicts = Verdicts.of(np.where(empty[:, None], 0, judged), limits)
            if write:
                write(_frame(verdicts, self.model, numbers, labels, empty))
            if self.alarms:
                self._raise_alarms(self.alarms, verdicts, numbers, names, answer)
            self._read = int(numbers[-1]) + history * rows.backwards

    def _raise_alarms(
        self,
        alarms: Alarms,
        verdicts: Verdicts,
        numbers: Array,
        names: pl.Series | None,
        answer: Callable[[str], None] | None,
    ) -> None:
        def name(place: int) -> int | str:
            return (
                int(numbers[place]) if names is None or names[place] is None else str(names[place])
            )

        begun, ended = len(alarms.episodes), len(alarms.episodes) - alarms.on
        alarms.add(verdicts, name)
        if answer is None:
            return
        if len(numbers) <= ANSWERED:
            found = verdict_columns(verdicts, self.model.feature_names)
            for place, (over, blame) in enumerate(zip(found["over"], found["blame"], strict=True)):
                answer(
                    f"Row {name(place)}: " + (f"flagged ({over}): {blame}" if over else "normal")
                )
        for number, episode in enumerate(alarms.episodes[ended:], ended):
            if number >= begun:
                answer(f"Alarm since row {episode.began}: {', '.join(episode.blame)}.")
            if not episode.ongoing:
                answer(f"The alarm ended with row {episode.ended}.")

    def _add(self, judged: Array, numbers: Array, labels: pl.Series | None) -> None:
        verdicts = Verdicts.of(judged, self.limits)
        found = len(judged), verdicts.flagged.sum(), verdicts.over_t2.sum(), verdicts.over_q.sum()
        for name, count in zip(self.counts, found, strict=True):
            self.counts[name] += int(count)
        new = worst_first(verdicts, self.limits)[: self._top]
        names = [None] * len(new) if labels is None else labels[new].to_list()
        texts = [None if name is None else str(name) for name in names]
        rows = [*self._rows, *zip(numbers[new].tolist(), texts, strict=True)]
        both = np.concat([self._worst, judged[new]])
        kept = worst_first(Verdicts.of(both, self.limits), self.limits)[: self._top]
        self._worst, self._rows = both[kept], [rows[place] for place in kept]

    def __str__(self) -> str:
        (n_rows, flagged, over_t2, over_q), limits = self.counts.values(), self.limits
        lines = [screening.limits_in_words(limits, self.model)]
        lines.append(screening.count_in_words(flagged, n_rows, limits))
        if flagged:
            over = (f"{count:,} ({count / n_rows:.2%})" for count in (over_t2, over_q))
            lines.append("Over the T² limit: {}. Over the Q limit: {}.".format(*over))
        if self._rows:
            numbers, labels = zip(*self._rows, strict=True)
            columns = verdict_columns(Verdicts.of(self._worst, limits), self.model.feature_names)
            del columns["flagged"]
            columns = {"label": labels} | columns if any(labels) else columns
            lines.append(str(Table(numbers, columns, "row", most=self._top)))
        if more := flagged - len(self._rows):
            lines.append(f"… and {more:,} more. --top shows more, and -o writes every row.")
        if self.alarms:
            lines.append(alarms_in_words(len(self.episodes), self.alarms.after))
            lines += [str(episode_table(self.episodes, self._top))] * bool(self.episodes)
        return "\n".join(lines)

    def fields(self) -> dict[str, Any]:
        worst, variables = Verdicts.of(self._worst, self.limits), self.model.feature_names
        rows = [
            {
                "row": number,
                "label": label,
                "t2": _finite(worst.t2[place]),
                "q": _finite(worst.q[place]),
                "cause": CAUSES[int(worst.cause[place])],
                "blame": {name: _finite(share) for name, share in worst.blame(place, variables)},
            }
            for place, (number, label) in enumerate(self._rows)
        ]
        totals = self.counts | {"expected": expected_flags(self.counts["n_rows"], self.limits)}
        episodes = [episode._asdict() for episode in self.episodes]
        alarms = {"alarm": bool(episodes), "episodes": episodes} if self.alarms else {}
        return limit_fields(self.model, self.limits) | totals | {"worst": rows} | alarms


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def limit_fields(model: Model, limits: Limits) -> dict[str, Any]:
    names = "t2_limit", "q_limit", "alpha"
    return {"n_components": model.n_components, **dict(zip(names, limits, strict=True))}


def _frame(
    verdicts: Verdicts, model: Model, numbers: Array, labels: pl.DataFrame, empty: Array
) -> pl.DataFrame:
    columns, flagged = verdict_columns(verdicts, model.feature_names), verdicts.flagged
    places = pl.Series(flagged.cumsum() - 1).set(pl.Series(~flagged), None)
    for title in ("over", "blame"):
        columns[title] = pl.Series(columns[title][flagged].tolist(), dtype=pl.String).gather(places)
    results = pl.DataFrame(columns).select(pl.when(pl.Series(~empty)).then(pl.all()).name.keep())
    taken = {"row", *columns}
    kept = [label.alias(label.name + " (label)" * (label.name in taken)) for label in labels]
    return pl.DataFrame([pl.Series("row", numbers), *kept, *results])
