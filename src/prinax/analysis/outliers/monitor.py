"""Learning what normal rows look like, and checking new rows against that."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from operator import attrgetter
from typing import Any, Literal, Self, Unpack

import numpy as np

from prinax.analysis.outliers.alarms import Alarms, Episode, checked_run
from prinax.analysis.outliers.distances import WIDTH, Gauge, Verdicts
from prinax.analysis.outliers.held_out import cross_validated, on_separate_rows
from prinax.analysis.outliers.limits import (
    Distances,
    Limits,
    checked_alpha,
    from_new_rows,
    t2_of_new_rows,
)
from prinax.analysis.outliers.one_table import textbook_limits
from prinax.analysis.outliers.persistence import Persistence
from prinax.analysis.outliers.residuals import live_components, rounding_in_q
from prinax.analysis.outliers.screening import Checking, Screening, limits_in_words
from prinax.core import Array, DType
from prinax.core.memory import gather
from prinax.errors import PrinaxError, option
from prinax.fitting import Request, fit_source
from prinax.model import Model
from prinax.model.file import save
from prinax.model.summary import headline
from prinax.options import ALARM_AFTER, Components, FitOptions, require_choice
from prinax.progress import ProgressBar
from prinax.results.labelled import Result, Table
from prinax.steps.pipeline import Pipeline
from prinax.steps.prepared import Prepared
from prinax.storage.batches import Feed

METHODS = {
    "cross-validated": "They were cross-validated over contiguous blocks of the normal rows.",
    "theory": "They are the textbook's (F, Jackson-Mudholkar), for many independent Gaussian rows.",
    "calibration": "They were set on separate calibration rows.",
}
FEWEST_ROWS = 5  # to set a limit on


@dataclass(frozen=True, eq=False, repr=False)
class Monitor(Result):
    """A model of normal rows, with limits for the T² and Q of new ones. It never changes."""

    model: Model
    limits: Limits
    method: str  # how the limits were set: one of METHODS

    t2_limit, q_limit, alpha = (property(attrgetter(f"limits.{x}")) for x in Limits._fields)

    @cached_property
    def _gauge(self) -> Gauge:
        return Gauge.of(self.model, monitoring=True)

    def _prepared(self, data: Any, device: str | None = None) -> Prepared:
        return Prepared(self._pipeline, as_rows(data), None, device)

    @cached_property
    def _pipeline(self) -> Pipeline:
        return self._gauge.pipeline_of(self.model)

    def check(
        self,
        data: Any,
        *,
        alarm_after: int = ALARM_AFTER,
        device: str | None = None,
        progress: bool | None = None,
    ) -> Checking:
        """Judge the rows of `data`. `device` and `progress` are as for `fit`.

        Returns what `outliers` does, and the `episodes` of `alarm_after` flagged rows in a row.

        >>> prinax.monitor(cloud, 2).check(cloud[:10] + [0, 0, 0, 0, 9]).episodes[0].n_flagged
        10
        """
        with ProgressBar("Checking", progress):
            checked = Checking(self.model, self.limits, self._prepared(data, device), self._gauge)
        checked.alarm_after = checked_run(alarm_after)
        return checked

    def stream(self, data: Any, device: str | None = None) -> Iterator[Verdicts]:
        """Yield the results of `check(data, device=device)` a batch at a time, as they come.

        >>> [len(batch.q) for batch in prinax.monitor(cloud, 2).stream(iter([cloud, cloud[0]]))]
        [200, 1]
        """
        pipeline = self._pipeline
        if isinstance(data, Iterator):  # As such it would be kept on disk, and it may never end.
            data = Feed(map(as_rows, data), pipeline.column_names() if pipeline.columns else None)
        source = self._prepared(data, device).stepped()
        judge = partial(self._gauge.judge, limits=self.limits)
        for table in source.stream(judge, self._gauge.needs(source)):
            yield Verdicts.of(source.fetch(table), self.limits)

    def watch(self, alarm_after: int = ALARM_AFTER) -> "Watch":
        """Return a Watch, to feed rows as they come. `alarm_after` is as for `check`.

        >>> watch = prinax.monitor(cloud, 2, lags=1).watch(alarm_after=1)
        >>> [len(watch.feed(row).flagged) for row in cloud[:3]], watch.alarm
        ([0, 1, 1], False)
        """
        return Watch(self, alarm_after)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the monitor to `path`, whole or not at all, for `prinax.load`. Returns nothing.

        >>> prinax.monitor(cloud, 2).save("watch.prinax")
        """
        save(self.model, path, {"monitor": {**self.limits._asdict(), "method": self.method}})

    @classmethod
    def restored(cls, model: Model, saved: Mapping[str, Any]) -> Self:
        """The reverse of `save`. What it cannot have written raises a ValueError or a TypeError."""
        limits = Limits._make(saved[name] for name in Limits._fields)
        sound = all(type(value) in (int, float) and 0 <= value < math.inf for value in limits)
        sound &= saved["method"] in METHODS and model.pipeline.scaler.center
        if not (sound and 0 < limits.alpha < 1):
            raise ValueError("impossible limits")
        return cls(model, Limits._make(map(float, limits)), saved["method"])

    def table(self) -> Table:
        columns = {"limit": np.array(self.limits[:2]), "alpha": np.full(2, self.alpha)}
        return Table(("T2", "Q"), columns, "statistic")

    def parts(self) -> Sequence[str | Table]:
        limits = limits_in_words(self.limits, self.model)
        return [headline(self.model), limits, METHODS[self.method]]


class Watch:
    """A monitor at work. It remembers the rows that lags look back on, and the alarms so far."""

    def __init__(self, monitor: Monitor, alarm_after: int) -> None:
        self.monitor, self._alarms = monitor, Alarms(monitor.model.feature_names, alarm_after)
        self._earlier: Array | None = None
        self.n_rows = 0

    @property
    def alarm(self) -> bool:
        """Whether one is on now."""
        return self._alarms.on

    @property
    def episodes(self) -> list[Episode]:
        """The alarms so far, with the rows numbered from 0 as they were fed."""
        return self._alarms.episodes

    def feed(self, data: Any) -> Verdicts:
        """Judge the next row or rows. The first ones have no verdict where the monitor has lags."""
        monitor, history = self.monitor, self.monitor.model.pipeline.history
        rows, verdicts = monitor._prepared(data), Verdicts.of(np.empty((0, WIDTH)), monitor.limits)
        if history:
            new = gather(rows.but(steps=()).stepped())[0][:: -1 if rows.backwards else 1]
            both = new if self._earlier is None else np.concat([self._earlier, new])
            plain = rows.pipeline._replace(columns=None, aside=(), n_columns=both.shape[1])
            rows = Prepared(plain, both)
        if not history or len(both) > history:
            verdicts = Screening(monitor.model, monitor.limits, rows, monitor._gauge).verdicts
        self._earlier = both[-history:] if history else None
        self.n_rows += len(new) if history else len(verdicts.q)
        first = self.n_rows - len(verdicts.q)
        self._alarms.add(verdicts, lambda place: first + place)
        return verdicts


def as_rows(data: Any) -> Any:
    """One row, as numbers, a mapping or a pandas Series, becomes a table of one row."""
    if isinstance(data, Mapping):
        import polars as pl

        return pl.DataFrame([data])
    if getattr(data, "ndim", None) == 1:
        return data.to_frame().T.infer_objects() if hasattr(data, "iloc") else data[None]
    return [data] if isinstance(data, list | tuple) and data and isinstance(data[0], Real) else data


def monitor(
    normal: Any,
    n_components: Components = 0.9,
    alpha: float = 0.01,
    limits: Literal["cross-validated", "theory"] = "cross-validated",
    *,
    calibration: Any = None,
    **options: Unpack[FitOptions],
) -> Monitor:
    """Learn from rows of normal operation, in their order in time, to check new rows later.

    Args:
        normal: Anything that `fit` takes.
        n_components: As for `fit`. What they leave over is what Q measures.
        alpha: The share of new, normal rows that each of the two limits flags by chance.
        limits: "cross-validated" over contiguous blocks, or "theory" for the textbook's F and
            Jackson-Mudholkar limits, which are too tight for rows that follow each other in time.
        calibration: Other normal rows, on which to set the limits instead.
        options: Any of `fit`'s, except `center=False`.

    Returns:
        A Monitor, which can `check` rows and `save` itself.

    >>> prinax.monitor(cloud, 2).check([[0, 0, 0, 0, 9]]).flagged.tolist()
    [True]
    """
    request, alpha = Request(n_components, options), checked_alpha(alpha)
    require_choice("limits", limits, ("cross-validated", "theory"))
    if limits == "theory" and calibration is not None:
        raise PrinaxError(f"calibration sets the limits, so {option('limits', 'theory')} cannot.")
    request.suited("monitor")
    with ProgressBar("Learning", request.options["progress"]):
        model, rows, _ = fit_source(normal, request)
        count, dtype = live_components(model), rows.given.dtype
        if limits == "theory":
            return Monitor(model, textbook_limits(model, rows, alpha, True), limits)
        if calibration is not None:
            others = Prepared(model.pipeline, calibration, None, request.device).stepped()
            found = _limits_from(on_separate_rows(model, others), model, dtype, alpha)
            return Monitor(model, found, "calibration")
        rows.numbers = rows.numbers.for_many_passes()
        (persistence := Persistence.of(model, rows.stepped())).require_enough_rows()
        sample = cross_validated(model, rows, request, persistence.margin)
    found = _limits_from(sample, model, dtype, alpha, persistence.span)
    if persistence.correlation:
        # One run shows less of the slow components than the next ones will.
        found = found._replace(
            t2=max(found.t2, t2_of_new_rows(model.effective_samples, count, alpha))
        )
    return Monitor(model, found, limits)


def _limits_from(
    sample: Distances, model: Model, dtype: DType, alpha: float, span: float = 1
) -> Limits:
    if len(sample.q) < FEWEST_ROWS:
        raise PrinaxError(
            f"Only {len(sample.q)} of the rows can set the limits, and it takes {FEWEST_ROWS}. "
            f"A row with many gaps cannot. Give more rows, or pass {option('limits', 'theory')}."
        )
    t2, q = (from_new_rows(values, sample.weights, alpha, span) for values in sample[:2])
    floor = rounding_in_q(model, dtype)
    if not math.isfinite(t2 + q):
        raise PrinaxError("Some rows lie too far out to square in float64. They are not normal.")
    return Limits(t2, max(q, floor) if floor else 0.0, alpha)
