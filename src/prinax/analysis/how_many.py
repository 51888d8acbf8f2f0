"""How many components to keep: the rules side by side, and one recommendation."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from prinax.core import Array, Source
from prinax.errors import Notice, PrinaxError, announce, counted, listing, option
from prinax.fitting import Request, fit_source
from prinax.fitting.cross_validation import CELLS_TO_COUNT, Prediction, best_rank
from prinax.fitting.rules import BARS, Spectrum, count_by
from prinax.fitting.weighting import require_known_weights
from prinax.model import Model, fitted
from prinax.options import FitOptions
from prinax.results.labelled import Labelled, Names, Result, Table, labelled
from prinax.solvers import Scaling
from prinax.storage import as_source

SOUND = {
    "parallel": "parallel analysis",
    "cross-validation": "cross-validation",
    "gavish-donoho": "Gavish-Donoho",
}


@dataclass(frozen=True, eq=False, repr=False)
class Counts(Result):
    """What each rule keeps, and the bar that it sets for each eigenvalue."""

    counts: dict[str, int]
    eigenvalues: Labelled
    thresholds: dict[str, Labelled]
    imputed_from: int  # how many components filled the gaps, or 0
    notices: tuple[str, ...]
    held_out_errors: dict[int, float]  # by count, over that of the column means; none for a Model

    @property
    def recommended(self) -> int:
        """The middle one of the counts that allow for noise, as each has its own blind spot."""
        counts = sorted(self.counts[rule] for rule in SOUND if rule in self.counts)
        return counts[1] if len(counts) == len(SOUND) else self.counts["parallel"]

    @property
    def reason(self) -> str:
        count, counts = self.recommended, self.counts
        if "cross-validation" not in counts:
            return "That is the count of parallel analysis, for columns that are about normal."
        agreeing = " and ".join(words for rule, words in SOUND.items() if counts[rule] == count)
        others = [
            f"{words} {counts[rule]}" for rule, words in SOUND.items() if counts[rule] != count
        ]
        if others:
            middle = "the middle one of the three rules that allow for noise"
            return f"That is the count of {agreeing}, and {middle} ({', '.join(others)})."
        if not count:
            return "None stands out from chance, or helps to predict hidden cells."
        if count == 1:
            return "It stands out from chance, and more would predict hidden cells no better."
        return "They stand out from chance, and more would predict hidden cells no better."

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
            f"Keep {counted(self.recommended, 'component')}. {self.reason}",
            Table(list(self.counts), verdicts, "rule", ".1%"),
            *[imputed] * (self.imputed_from > 0),
            "",
            "A rule keeps components until an eigenvalue falls under its threshold:",
            self.table(max(max(counts) + 2, 10)),
        ]


def how_many(data: Any, **options: Unpack[FitOptions]) -> Counts:
    """Return the `counts` of five rules, the `recommended` one, and the `reason` for it.

    `data` is anything that `fit` takes, with `fit`'s `options`, or a fitted Model, which has no
    rows to cross-validate. A count of 0 means nothing but noise.

    >>> prinax.how_many(cloud).recommended
    2
    """
    if "n_components" in options:
        raise PrinaxError("how_many finds n_components, so it does not take it.")
    if isinstance(data, Model) and options:
        raise PrinaxError(f"A Model is fitted already, so {listing(options)} cannot apply.")
    model, source, prediction = (
        (fitted(data, "how_many"), None, None) if isinstance(data, Model) else _fit(data, options)
    )
    return _counts(model, source, prediction)


def counts_of(model: Model, rows: Source) -> Counts:
    """`how_many` without another fit, from the model's rows after its steps and with their gaps."""
    _require_spectrum(fitted(model, "how_many"))
    scaling = Scaling(model.pipeline.scaler.scaling)
    return _counts(model, rows, best_rank(rows, scaling, CELLS_TO_COUNT))


def _require_spectrum(model: Model) -> None:
    require_known_weights(model, "The number of components")
    if not model.n_samples:
        raise PrinaxError(f"The rules need the {option('n_samples')} of the matrix.")
    if model.decomposition.discarded is None:
        raise PrinaxError("The rules need every eigenvalue, which this model lacks. Pass the data.")


def _counts(model: Model, source: Source | None, prediction: Prediction | None) -> Counts:
    _require_spectrum(model)
    spectrum = _spectrum(model, source)
    names = [f"PC{number}" for number in range(1, len(spectrum.values) + 1)]
    bars = {r: labelled(spectrum.bars(r), names, corner="component", title=r) for r in BARS}
    counts = {rule: spectrum.count_over(bars[rule]) for rule in BARS}
    values = labelled(spectrum.values, names, corner="component", title="eigenvalue")
    counts |= {"cross-validation": prediction.rank} if prediction else {}
    errors = prediction.errors if prediction else {}
    return Counts(counts, values, bars, model.pipeline.impute_rank or 0, model.notices, errors)


def _spectrum(model: Model, rows: Source | None) -> Spectrum:
    scaler = model.pipeline.scaler
    counts = scaler.n_samples, scaler.effective_samples, scaler.center
    return Spectrum.of(model.decomposition.spectrum, scaler.variances, *counts)._replace(rows=rows)


def _fit(data: Any, options: FitOptions) -> tuple[Model, Source, Prediction]:
    table, request = (
        as_source(data),
        Request(None, options).suited("how_many").but(n_components="kaiser"),
    )
    with warnings.catch_warnings(record=True, action="always", category=Notice):
        plain = request.but(missing="mean") if request.missing == "impute" else request
        model, rows, solution = fit_source(table, plain)
    source = rows.weighed()
    prediction = best_rank(source, plain.scaling, CELLS_TO_COUNT)
    # Imputing from a component of noise makes it look real, so one must stand out before.
    if (
        plain is not request
        and model.pipeline.filled_cells
        and count_by("parallel", solution.values, solution.columns, source)
    ):
        return fit_source(table, request).model, source, prediction
    announce(*model.notices)
    return model, source, prediction
