"""How many components to keep: the four rules side by side."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prinax.analysis.describe.measures import column_variances
from prinax.core import Source
from prinax.core.arrays import Array
from prinax.errors import MissingValueError, PrinaxError, listing
from prinax.fitting import Options, fit_source
from prinax.fitting.missing import solve_with_gaps
from prinax.fitting.preparing import prepare
from prinax.fitting.rules import BARS, Spectrum, count_by
from prinax.model import Model
from prinax.results.labelled import Labelled, Names, Result, Table, labelled
from prinax.storage.opening import as_source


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


def how_many(data: Any, **options: Any) -> Counts:
    """Kaiser's rule, the broken stick, parallel analysis and Gavish-Donoho, in one table.

    `data` is anything that `fit` takes, with `fit`'s options, or a fitted Model. Gaps are imputed
    from as many components as parallel analysis keeps. A count of 0 means nothing but noise.
    """
    if "n_components" in options:
        raise PrinaxError("how_many finds n_components, so it does not take it.")
    if isinstance(data, Model) and options:
        raise PrinaxError(f"A Model is fitted already, so {listing(options)} cannot apply.")
    model = (
        data if isinstance(data, Model) else _fit(as_source(data), Options("parallel", **options))
    )
    if model.discarded is None:
        raise PrinaxError(
            "The rules need every eigenvalue, and this model has only the first ones. "
            "Pass the data instead."
        )
    spectrum = Spectrum.of(
        np.concat([model.eigenvalues, model.discarded]),
        column_variances(model),
        model.n_samples,
        model.effective_samples,
        model.center,
    )
    names = [f"PC{number}" for number in range(1, len(spectrum.values) + 1)]
    bars = {
        rule: labelled(spectrum.bars(rule), names, corner="component", title=rule) for rule in BARS
    }
    imputed = model.missing == "impute" and model.gaps is not None and model.gaps.any()
    return Counts(
        {rule: spectrum.count_over(bars[rule]) for rule in BARS},
        labelled(spectrum.values, names, corner="component", title="eigenvalue"),
        bars,
        len(model.filler.factors) if model.filler and imputed else 0,
        model.notices,
    )


def _fit(source: Source, options: Options) -> Model:
    """Imputing from a component of noise makes it look real, so one must stand out before."""
    if options.missing == "impute":
        with suppress(MissingValueError):
            return fit_source(source, replace(options, missing="error"))[0]
        by_means, source = replace(options, missing="mean"), source.for_many_passes()
        found = solve_with_gaps(prepare(source, by_means), by_means, by_means.goal(source.dtype))[0]
        if not count_by("parallel", found.values, found.columns):
            options = by_means
    return fit_source(source, options)[0]
