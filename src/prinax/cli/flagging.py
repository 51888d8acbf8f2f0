"""What `outliers` and `check` share: judge the rows as they stream by, and keep only the worst."""

from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from prinax.analysis.outliers import Limits, screening
from prinax.analysis.outliers.distances import BLAMED, Gauge, Verdicts
from prinax.analysis.outliers.screening import expected_flags, verdict_columns, worst_first
from prinax.core import Array, Source
from prinax.model import Model
from prinax.progress import ProgressBar
from prinax.results.labelled import Table
from prinax.steps.prepared import Prepared
from prinax.steps.streaming import pieces
from prinax.storage.files.writing import open_frames


class Tally:
    """The counts so far, and the `top` worst rows with their numbers (from 1) and labels."""

    def __init__(self, model: Model, limits: Limits, top: int) -> None:
        self.model, self.limits, self._top = model, limits, top
        self.counts = dict.fromkeys(["n_rows", "n_flagged", "n_over_t2", "n_over_q"], 0)
        self._worst, self._rows = np.empty((0, 2 + 2 * BLAMED)), list[tuple[int, str | None]]()

    def judge(
        self, table: Source, path: str | None, device: str | None, progress: bool | None
    ) -> None:
        """One pass, which also writes a line for each row where there is a `path`."""
        model, limits, label = self.model, self.limits, table.schema.row_label
        rows = Prepared(model.pipeline, table, None, device)
        output = open_frames(path) if path else nullcontext()
        judge = partial(Gauge.of(model).judge, limits=limits)
        with ProgressBar("Checking", progress), output as write:
            for judged, labels, places, empty in pieces(rows, judge):
                names = labels[label].filter(~empty) if label else None
                self._add(judged[~empty], places[~empty] + 1, names)
                if write:
                    verdicts = Verdicts.of(np.where(empty[:, None], 0, judged), limits)
                    write(_frame(verdicts, model, places + 1, labels, empty))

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
        return "\n".join(lines)

    def fields(self) -> dict[str, Any]:
        worst, variables = Verdicts.of(self._worst, self.limits), self.model.feature_names
        rows = [
            {
                "row": number,
                "label": label,
                "t2": _finite(worst.t2[place]),
                "q": _finite(worst.q[place]),
                "blame": {name: _finite(share) for name, share in worst.blame(place, variables)},
            }
            for place, (number, label) in enumerate(self._rows)
        ]
        totals = self.counts | {"expected": expected_flags(self.counts["n_rows"], self.limits)}
        return limit_fields(self.model, self.limits) | totals | {"worst": rows}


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
