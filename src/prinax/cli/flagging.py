"""What `outliers` and `check` share: judge the rows as they stream by, and keep only the worst."""

from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from prinax.analysis.outliers.distances import BLAMED, Gauge, Verdicts
from prinax.analysis.outliers.limits import Limits
from prinax.analysis.outliers.screening import (
    count_in_words,
    expected_flags,
    limits_in_words,
    verdict_columns,
    worst_first,
)
from prinax.cli.data import LabelledRows
from prinax.core.arrays import Array
from prinax.model import Model
from prinax.progress import ProgressBar
from prinax.results import labelled
from prinax.storage.files import FileTable
from prinax.storage.files.part import announce
from prinax.storage.files.writing import open_frames


class Tally:
    """The counts so far, and the `top` worst rows with their numbers (from 1) and labels."""

    def __init__(self, model: Model, limits: Limits, top: int) -> None:
        self.model, self.limits, self._top = model, limits, top
        self.counts = dict.fromkeys(["n_rows", "n_flagged", "n_over_t2", "n_over_q"], 0)
        self._worst, self._rows = np.empty((0, 2 + 2 * BLAMED)), list[tuple[int, str | None]]()

    def add(self, judged: Array, numbers: Array, labels: pl.Series | None) -> None:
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
        lines = [limits_in_words(limits, self.model), count_in_words(flagged, n_rows, limits)]
        if flagged:
            lines.append(
                f"Over the T² limit: {over_t2:,} ({over_t2 / n_rows:.2%}). "
                f"Over the Q limit: {over_q:,} ({over_q / n_rows:.2%})."
            )
        if self._rows:
            numbers, labels = zip(*self._rows, strict=True)
            columns = verdict_columns(Verdicts.of(self._worst, limits), self.model.feature_names)
            del columns["flagged"]
            lines.append(_in_full(numbers, {"label": labels} | columns if any(labels) else columns))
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


def _in_full(names: tuple[int, ...], columns: dict[str, Any]) -> str:
    """A table prints only so many rows, so a long one comes in pages."""
    pages = [slice(at, at + labelled.MOST_ROWS) for at in range(0, len(names), labelled.MOST_ROWS)]
    tables = [
        labelled.Table(names[page], {title: cells[page] for title, cells in columns.items()}, "row")
        for page in pages
    ]
    return "\n".join(table.as_text() for table in tables)


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def limit_fields(model: Model, limits: Limits) -> dict[str, Any]:
    return {
        "n_components": model.n_components,
        "alpha": limits.alpha,
        "t2_limit": limits.t2,
        "q_limit": limits.q,
    }


def flag_rows(
    tally: Tally, table: FileTable, path: str | None, device: str | None, show: bool | None
) -> None:
    """One pass, which fills the tally and writes a line for each row where there is a `path`."""
    model, limits, history = tally.model, tally.limits, tally.model.recipe.history
    rows = LabelledRows(table.select(model.feature_names[: model.n_columns]), history)
    source = model.open(rows, device)
    announce(source.notices)
    number = 1 + (0 if history and table.newest_first else history)
    with ProgressBar("Checking", show), open_frames(path) if path else nullcontext() as write:
        for judged in source.stream(partial(Gauge.of(model).judge, limits=limits)):
            labels, empty = rows.take(len(judged))
            numbers, number = np.arange(number, number + len(judged)), number + len(judged)
            names = labels[table.row_label].filter(~empty) if table.row_label else None
            tally.add(judged[~empty], numbers[~empty], names)
            if write:
                write(_frame(Verdicts.of(judged, limits), model, numbers, labels, empty))
    if rows.empty_rows.count:
        announce([f"Not judged, for want of any value: {rows.empty_rows}."])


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
