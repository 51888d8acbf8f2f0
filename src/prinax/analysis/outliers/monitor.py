"""Learning what normal rows look like, and checking new rows against that."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, Literal, Self, Unpack

import numpy as np

from prinax.analysis.outliers.distances import Gauge, Verdicts
from prinax.analysis.outliers.held_out import cross_validated, on_separate_rows
from prinax.analysis.outliers.limits import Distances, Limits, checked_alpha, from_new_rows
from prinax.analysis.outliers.one_table import textbook_limits
from prinax.analysis.outliers.residuals import live_components, rounding_in_q
from prinax.analysis.outliers.screening import Screening, limits_in_words
from prinax.core import DType
from prinax.errors import PrinaxError, option
from prinax.fitting import Request, fit_source
from prinax.model import Model
from prinax.model.file import save
from prinax.model.summary import headline
from prinax.options import Components, FitOptions, require_choice
from prinax.progress import ProgressBar
from prinax.results.labelled import Result, Table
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

    def check(
        self, data: Any, *, device: str | None = None, progress: bool | None = None
    ) -> Screening:
        """Return what `outliers` does, for new `data`. `device` and `progress` are as for `fit`.

        >>> prinax.monitor(cloud, 2).check(np.zeros((1, 5))).flagged.tolist()
        [False]
        """
        with ProgressBar("Checking", progress):
            rows = Prepared(self.model.pipeline, data, None, device)
            return Screening(self.model, self.limits, rows)

    def stream(self, data: Any, device: str | None = None) -> Iterator[Verdicts]:
        """Yield the results of `check(data, device=device)` a batch at a time, as they come.

        >>> [len(batch.q) for batch in prinax.monitor(cloud, 2).stream(iter([cloud, cloud[:1]]))]
        [200, 1]
        """
        pipeline = self.model.pipeline
        if isinstance(data, Iterator):  # As such it would be kept on disk, and it may never end.
            data = Feed(data, pipeline.column_names() if pipeline.columns else None)
        source = Prepared(pipeline, data, None, device).filled()
        for table in source.stream(partial(Gauge.of(self.model).judge, limits=self.limits)):
            yield Verdicts.of(source.fetch(table), self.limits)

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
    with ProgressBar("Learning", request.options["progress"]):
        model, rows, _ = fit_source(normal, request)
        live_components(model)
        if limits == "theory":
            return Monitor(model, textbook_limits(model, rows, alpha, True), limits)
        if calibration is None:
            method, sample = "cross-validated", cross_validated(model, rows, request)
        else:
            others = Prepared(model.pipeline, calibration, None, request.device)
            method, sample = "calibration", on_separate_rows(model, others.stepped())
    return Monitor(model, _limits_from(sample, model, rows.given.dtype, alpha), method)


def _limits_from(sample: Distances, model: Model, dtype: DType, alpha: float) -> Limits:
    if len(sample.q) < FEWEST_ROWS:
        raise PrinaxError(
            f"Only {len(sample.q)} of the rows can set the limits, and it takes {FEWEST_ROWS}. "
            f"A row with many gaps cannot. Give more rows, or pass {option('limits', 'theory')}."
        )
    t2, q = (from_new_rows(values, sample.weights, alpha) for values in sample[:2])
    floor = rounding_in_q(model, dtype)
    if not math.isfinite(t2 + q):
        raise PrinaxError("Some rows lie too far out to square in float64. They are not normal.")
    return Limits(t2, max(q, floor) if floor else 0.0, alpha)
