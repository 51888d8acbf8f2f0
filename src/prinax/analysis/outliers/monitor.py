"""Learning what normal rows look like, and checking new rows against that."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from prinax.analysis.outliers.distances import Gauge, Verdicts
from prinax.analysis.outliers.held_out import cross_validated, on_separate_rows
from prinax.analysis.outliers.limits import Distances, Limits, checked_alpha, from_new_rows
from prinax.analysis.outliers.one_table import textbook_limits
from prinax.analysis.outliers.residuals import live_components, rounding_in_q
from prinax.analysis.outliers.screening import Screening, limits_in_words
from prinax.core import Source
from prinax.core.arrays import DType
from prinax.errors import PrinaxError, listing
from prinax.fitting.fitter import fit_source
from prinax.fitting.options import Components, Options
from prinax.model import Model
from prinax.model.file import save
from prinax.model.summary import headline
from prinax.progress import ProgressBar
from prinax.results.labelled import Result, Table
from prinax.storage.opening import as_source, on_device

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

    @property
    def t2_limit(self) -> float:
        return self.limits.t2

    @property
    def q_limit(self) -> float:
        return self.limits.q

    @property
    def alpha(self) -> float:
        return self.limits.alpha

    def check(
        self, data: Any, *, device: str | None = None, progress: bool | None = None
    ) -> Screening:
        """T² and Q of new rows, against the limits. Columns go by name."""
        with ProgressBar("Checking", progress):
            return Screening(self.model, self.limits, as_source(data, self.model.columns), device)

    def stream(self, data: Any, device: str | None = None) -> Iterator[Verdicts]:
        """The results of `check` a batch at a time, for more rows than memory holds."""
        # An iterator as such would be kept on disk for a second pass, and a feed may never end.
        source = self.model.open((lambda: data) if isinstance(data, Iterator) else data, device)
        for table in source.stream(partial(Gauge.of(self.model).judge, limits=self.limits)):
            yield Verdicts.of(source.fetch(table), self.limits)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the monitor, whole or not at all, for `prinax.load`."""
        save(self.model, path, {"monitor": {**self.limits._asdict(), "method": self.method}})

    @classmethod
    def restored(cls, model: Model, saved: Mapping[str, Any]) -> Self:
        """The reverse of `save`. What it cannot have written raises a ValueError or a TypeError."""
        limits = Limits._make(saved[name] for name in Limits._fields)
        sound = all(type(value) in (int, float) and 0 <= value < math.inf for value in limits)
        if not (sound and 0 < limits.alpha < 1 and saved["method"] in METHODS and model.center):
            raise ValueError("impossible limits")
        return cls(model, Limits._make(map(float, limits)), saved["method"])

    def table(self) -> Table:
        columns = {"limit": np.array(self.limits[:2]), "alpha": np.full(2, self.alpha)}
        return Table(("T2", "Q"), columns, "statistic")

    def parts(self) -> Sequence[str | Table]:
        return [
            headline(self.model),
            limits_in_words(self.limits, self.model),
            METHODS[self.method],
        ]


def monitor(
    normal: Any,
    n_components: Components = 0.9,
    alpha: float = 0.01,
    limits: str = "cross-validated",
    *,
    calibration: Any = None,
    **options: Any,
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
    """
    checked, alpha = Options(n_components, **options), checked_alpha(alpha)
    if limits not in (choices := ("cross-validated", "theory")):
        raise PrinaxError(f"limits={limits!r} is not one of {listing(choices)}.")
    if limits == "theory" and calibration is not None:
        raise PrinaxError('calibration rows set the limits, so limits="theory" cannot.')
    given = as_source(normal)
    with ProgressBar("Learning", checked.progress):
        if limits == "cross-validated" and calibration is None:
            given = given.for_many_passes()
        model, _ = fit_source(given, checked)
        live_components(model)
        if limits == "theory":
            return Monitor(model, textbook_limits(model, given, checked, alpha, True), limits)
        if calibration is None:
            sample = cross_validated(model, given, checked)
        else:
            limits = "calibration"
            sample = on_separate_rows(model, _opened(model, calibration, checked.device))
    return Monitor(model, _limits_from(sample, model, given.dtype, alpha), limits)


def _opened(model: Model, calibration: Any, device: str | None) -> Source:
    source = as_source(calibration, model.columns)
    model.open(source)  # refuses other columns than the model's
    return model.recipe.apply(on_device(source, device), model.filler is not None)


def _limits_from(sample: Distances, model: Model, dtype: DType, alpha: float) -> Limits:
    if len(sample.q) < FEWEST_ROWS:
        raise PrinaxError(
            f"Only {len(sample.q)} of the rows can set the limits, and it takes {FEWEST_ROWS}. "
            'A row with many gaps cannot. Give more rows, or pass limits="theory".'
        )
    t2, q = (from_new_rows(values, sample.weights, alpha) for values in sample[:2])
    floor = rounding_in_q(model, dtype)
    if not math.isfinite(t2 + q):
        raise PrinaxError("Some rows lie too far out to square in float64. They are not normal.")
    return Limits(t2, max(q, floor) if floor else 0.0, alpha)
