"""How many components to keep: the four rules side by side."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from prinax.core import Array, Source
from prinax.errors import MissingValueError, PrinaxError, listing
from prinax.fitting import Request, decompose, entered, fit_source
from prinax.fitting.rules import BARS, Spectrum, count_by
from prinax.model import Model
from prinax.options import FitOptions
from prinax.results.labelled import Labelled, Names, Result, Table, labelled
from prinax.storage import as_source


@dataclass(frozen=True, eq=False, repr=False)
class Counts(Result):
    """What each rule keeps, and the bar that it sets for each eigenvalue."""

    counts: dict[str, int]
    eigenvalues: Labelled
    thresholds: dict[str, Labelled]
    imputed_from: int  # how many components filled the gaps, or 0
    notices: tuple[str, ...]

    def __getitem__(self, rule: str) -> int:
        return self.counts[rule]

    def table(self, most: int | None = None) -> Table:
        values = self.eigenvalues
        running = values.cumsum() / (values.sum() or 1)
        columns: dict[str, Array] = {"eigenvalue": values, "cumulative": running, **self.thresholds}
        cut = {title: column[:most] for title, column in columns.items()}
        return Table(values.rows[:most], cut, "component", {"cumulative": ".1%"})

    def parts(self) -> Sequence[str | Table]:
        running = np.append(0, self.eigenvalues.cumsum() / (self.eigenvalues.sum() or 1))
        counts = list(self.counts.values())
        verdicts: dict[str, Names] = {"components": counts, "variance kept": running[counts]}
        imputed = f"Gaps were imputed from {self.imputed_from} of the components."
        return [
            Table(list(self.counts), verdicts, "rule", ".1%"),
            *[imputed] * (self.imputed_from > 0),
            "",
            "A rule keeps components until an eigenvalue falls under its threshold:",
            self.table(max(max(counts) + 2, 10)),
        ]


def how_many(data: Any, **options: Unpack[FitOptions]) -> Counts:
    """Return the counts of Kaiser's rule, the broken stick, parallel analysis and Gavish-Donoho.

    `data` is anything that `fit` takes, with `fit`'s `options`, or a fitted Model. Gaps are imputed
    from as many components as parallel analysis keeps. A count of 0 means nothing but noise.

    >>> prinax.how_many(cloud)["parallel"]
    2
    """
    if "n_components" in options:
        raise PrinaxError("how_many finds n_components, so it does not take it.")
    if isinstance(data, Model) and options:
        raise PrinaxError(f"A Model is fitted already, so {listing(options)} cannot apply.")
    model = data if isinstance(data, Model) else _fit(as_source(data), Request("parallel", options))
    pipeline, scaler = model.pipeline, model.pipeline.scaler
    if model.decomposition.discarded is None:
        raise PrinaxError("The rules need every eigenvalue, which this model lacks. Pass the data.")
    rows = scaler.n_samples, scaler.effective_samples
    spectrum = Spectrum.of(model.decomposition.spectrum, scaler.variances, *rows, scaler.center)
    names = [f"PC{number}" for number in range(1, len(spectrum.values) + 1)]
    bars = {r: labelled(spectrum.bars(r), names, corner="component", title=r) for r in BARS}
    counts = {rule: spectrum.count_over(bars[rule]) for rule in BARS}
    values = labelled(spectrum.values, names, corner="component", title="eigenvalue")
    rank = len(pipeline.filler.factors) if pipeline.filler and pipeline.filled_cells else 0
    return Counts(counts, values, bars, rank, model.notices)


def _fit(source: Source, request: Request) -> Model:
    """Imputing from a component of noise makes it look real, so one must stand out before."""
    if request.missing == "impute":
        with suppress(MissingValueError):
            return fit_source(source, request.but(missing="error")).model
        by_means = request.but(missing="mean")
        _, _, (found, _), _ = decompose(entered(source, by_means), by_means, source.dtype)
        if not count_by("parallel", found.values, found.columns):
            request = by_means
    return fit_source(source, request).model
