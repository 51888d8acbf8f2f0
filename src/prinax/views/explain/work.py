"""The calculation step by step, on the user's own numbers."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from prinax.core import Array, Source
from prinax.errors import Message, Option, as_keyword, counted
from prinax.fitting import Request, fit_source
from prinax.model import Model
from prinax.model.summary import remarks
from prinax.options import AtLeast, Components, FitOptions
from prinax.results.render import Formula, Passage, Title, as_html, as_text
from prinax.solvers import Scaling
from prinax.solvers.signs import WITHIN, deciding_variables, rule_signs
from prinax.storage import as_source
from prinax.views.explain.excerpts import corner, figures
from prinax.views.explain.setting import opening, scaling_formula
from prinax.views.explain.stages import extremes, table_after
from prinax.views.fitted import Fitted
from prinax.views.rows import Picked, first_rows
from prinax.views.words import USUAL_SHARE, fewest_passing, in_prose, number, percent, short

MOST = 6  # rows, variables or components in a table
WHOLE = 10  # up to so many are shown without a cut
LARGE = 4000  # rows and columns, from which all components take gigabytes and minutes


@dataclass(frozen=True, repr=False)
class Explanation:
    """The worked steps. They print as text, or as HTML in a notebook."""

    model: Model
    parts: tuple[Passage, ...]

    def as_text(self, spell: Callable[[Option], str] = as_keyword) -> str:
        parts = [part.spelled(spell) if isinstance(part, Message) else part for part in self.parts]
        return as_text(parts, min(shutil.get_terminal_size().columns, 100))

    def __repr__(self) -> str:
        return self.as_text()

    def _repr_html_(self) -> str:
        return as_html(self.parts)


def explain(
    data: Any, n_components: Components = None, **options: Unpack[FitOptions]
) -> Explanation:
    """Return the worked steps of `prinax.fit(data, n_components, **options)`.

    >>> print(prinax.explain(rows, 2))  # doctest: +ELLIPSIS
    1. The table...
    """
    request, source = Request(n_components, options).suited("explain"), as_source(data)
    unasked = n_components is None or isinstance(n_components, AtLeast)
    if unasked and min(source.estimated_rows or source.width, source.width) > LARGE:
        request = request.but(n_components=AtLeast(1, MOST))
    model, rows, solution = fit_source(source, request)
    work = _Work(rows.given, request, model, solution.basis)
    steps = [
        ("The table", [*opening(model, request), *work.stages(), *work.given()]),
        ("The mean of each variable", work.means()),
        ("Centre and scale", work.scaled()),
        ("The covariance matrix", work.covariance()),
        ("The characteristic equation", work.equation()),
        ("Eigenvalues and eigenvectors", work.eigenvectors()),
        ("How many components to keep", work.running_share()),
        ("The sign of each component", work.signs()),
        ("Project the rows", work.projection()),
        ("What reconstruction loses", work.reconstruction()),
    ]
    filled = [(title, parts) for title, some in steps if (parts := list(some))]
    titled = ([Title(f"{at}. {title}"), *parts] for at, (title, parts) in enumerate(filled, 1))
    return Explanation(model, tuple(part for step in titled for part in step))


def _shown(count: int) -> int:
    return count if count <= WHOLE else MOST


class _Work:
    """One method for each step, over the first few rows and variables."""

    def __init__(self, source: Source, request: Request, model: Model, basis: Array | None) -> None:
        self.request, self.model, self.scaler = request, model, model.pipeline.scaler
        self.is_ranged = self.scaler.scaling == "minmax" and self.scaler.column_weights is None
        self.width = _shown(model.n_features)
        self.names = model.feature_names[: self.width]
        fitted = Fitted(model, source, request.options["weights"])
        self.fitted = fitted
        head = first_rows(fitted, _shown(model.n_samples))
        self.rows, picked = head.values, Picked(source, head.places)
        self.weights = head.weights / fitted.weight_factor
        self.row_names = [picked.name(index) for index in range(len(self.rows))]
        self.z = (self.rows - model.offset) / model.scale
        # Under a large offset, the decimals must suit the spread and not the size.
        spreads = np.where(model.std > 0, model.std, np.abs(model.mean))[: self.width]
        self.sizes = np.minimum(np.abs(model.mean[: self.width]) + spreads, 10 * spreads)
        weights = model.pipeline.scaler.column_weights
        shown = None if weights is None else weights[: self.width]
        scaling = Scaling(*request.scaling[:3], False, shown)
        self.matrix = fitted.covariance(np.arange(self.width), scaling)
        self.values = model.decomposition.spectrum
        self.shares = self.values / (model.total_variance or 1)
        self.vectors = model.components[:WHOLE]
        if basis is not None:
            dropped = basis[model.n_components : min(WHOLE, len(self.values))]
            self.vectors = np.concat([self.vectors, dropped * rule_signs(dropped)[:, None]])
        self.vectors = self.vectors[: _shown(len(self.values))]

    @cached_property
    def pcs(self) -> list[str]:
        return [f"PC{index + 1}" for index in range(len(self.values))]

    def table(self, rows: Array, sizes: Array | None = None) -> Passage:
        shape = self.model.n_samples, self.model.n_features
        return corner(figures(rows[:, : self.width], sizes), self.row_names, self.names, shape)

    def stages(self) -> Iterator[Passage]:
        """The table as it came and after each step, up to the one that `given` shows."""
        model, pipeline = self.model, self.model.pipeline
        done = [step.words() for step in model.steps] + ["gaps filled"] * bool(
            pipeline.filled_cells
        )
        for count in range(len(done)):
            yield (
                "The table as it was read:"
                if not count
                else f"After the next step ({done[count - 1]}):"
            )
            yield table_after(
                self.fitted, count, _shown(model.n_samples + pipeline.history), _shown
            )
        if done:
            yield f"After the last step ({done[-1]}), it is ready:"

    def given(self) -> Iterator[Passage]:
        yield self.table(self.rows, self.sizes)
        if self.model.pipeline.weights:
            more = ", …" * (len(self.rows) < self.model.n_samples)
            yield Formula(f"w = {', '.join(map(number, self.weights))}{more}")

    def means(self) -> Iterator[Passage]:
        model, weighted = self.model, bool(self.model.pipeline.weights)
        yield (
            f"Add up each column{', each row times its weight,' * weighted} and divide by "
            f"{'the sum of the weights' if weighted else f'n = {model.n_samples:,}'}. "
            "The standard deviation says how far the values lie from that mean."
        )
        lines = {"mean": model.mean, "standard deviation": model.std}
        if self.scaler.scales and not self.scaler.zscored and not self.is_ranged:
            lines["divisor"] = model.scale
        values = np.array(list(lines.values()))[:, : self.width]
        yield corner(figures(values, self.sizes), list(lines), self.names, (0, model.n_features))

    def scaled(self) -> Iterator[Passage]:
        model = self.model
        if self.is_ranged:
            yield from self._ranged()
            return
        if self.scaler.scales and self.scaler.center:
            yield "First the deviations: each value less the mean of its column."
            yield self.table(self.rows - model.mean, self.sizes)
        sentence, formula = scaling_formula(model)
        yield sentence
        x, offset = (number(value, 6) for value in (self.rows[0, 0], model.offset[0]))
        if abs(model.offset[0]) > 100 * self.sizes[0]:
            x, offset = figures(np.array([[self.rows[0, 0], model.offset[0]]]), self.sizes[0])[0]
        worked = f"{x} − {_factor(offset)}"
        if self.scaler.scales:
            worked = f"({worked}) / {number(model.scale[0], 6)}"
        yield Formula(f"{formula}, such as {worked} = {number(self.z[0, 0], 5)}")
        yield self.table(self.z)

    def _ranged(self) -> Iterator[Passage]:
        """Min-max scaling as a book does it: to the range first, and then about the mean."""
        model, (low, high) = self.model, self.scaler.feature_range
        least, greatest = extremes(self.fitted, self.width)
        spans = np.where(greatest > least, greatest - least, 1)
        ranged = low + (self.rows[:, : self.width] - least) / spans * (high - low)
        yield f"Bring each column to the range {low:g} to {high:g}, by its minimum and its maximum."
        ends = figures(np.array([least, greatest]), self.sizes)
        yield corner(ends, ["minimum", "maximum"], self.names, (0, model.n_features))
        x, first, last = (_factor(number(v, 6)) for v in (self.rows[0, 0], least[0], greatest[0]))
        stretch = f" × {high - low:g} + {_factor(f'{low:g}')}" * ((low, high) != (0, 1))
        worked = (
            f", such as ({x} − {first}) / ({last} − {first}){stretch} = {number(ranged[0, 0], 5)}"
        )
        formula = f"u = (x − minimum) / (maximum − minimum){stretch}"
        yield Formula(formula + worked * bool(greatest[0] > least[0]))
        sizes = np.full(self.width, max(abs(low), abs(high)))
        yield self.table(ranged, sizes)
        if not self.scaler.center:
            yield "Without centring, this table is Z."
            return
        means = low + (model.mean[: self.width] - least) / spans * (high - low)
        yield "Then subtract each column's new mean. Call the result Z."
        yield corner(figures(means[None], sizes), ["mean of u"], self.names, (0, model.n_features))
        yield self.table(self.z, sizes)

    def covariance(self) -> Iterator[Passage]:
        model, weighted = self.model, bool(self.model.pipeline.weights)
        divisor = f"(n − 1), with n − 1 = {model.n_samples - 1:,}"
        if weighted:
            relative = self.request.scaling.relative_weights
            divisor = "(Σw − Σw²/Σw)" if relative else "(Σw − 1)"
        yield (
            "For each pair of variables, multiply their columns of Z row by row, add up and "
            "divide. A positive entry means that the two rise and fall together."
        )
        yield Formula(f"C = Zᵀ{'W' * weighted}Z / {divisor}")
        cells = figures(self.matrix, self.matrix.diagonal().max() if self.scaler.scaling else None)
        yield corner(cells, self.names, self.names, (model.n_features, model.n_features))
        if not self.scaler.center:
            yield "Without centring, these are mean products and not covariances."
        elif self.scaler.zscored:
            yield "After z-scoring, this is the correlation matrix of the table."
        yield f"The diagonal adds up to the total variance, {number(model.total_variance, 6)}."

    def equation(self) -> Iterator[Passage]:
        degree = self.model.n_features
        if degree > 3:
            return
        roots = np.pad(self.values, (0, degree - len(self.values)))
        if self.model.decomposition.discarded is None:
            roots = np.linalg.eigvalsh(self.matrix)[::-1]
        roots = np.where(roots > 1e-14 * roots[0], roots, 0)
        powers = ["λ³", "λ²", "λ", ""][3 - degree :]
        terms = [
            f" {'−' if factor < 0 else '+'} {number(abs(factor), 6)}{power}"
            for factor, power in zip(np.poly(roots)[1:], powers[1:], strict=True)
            if factor
        ]
        yield "The eigenvalues are the numbers λ for which det(C − λI) = 0. Multiplied out:"
        yield Formula(f"{powers[0]}{''.join(terms)} = 0")
        listed = in_prose([number(root, 6) for root in roots])
        yield f"Its root is {listed}." if degree == 1 else f"Its roots are {listed}."

    def eigenvectors(self) -> Iterator[Passage]:
        if not len(self.vectors):
            return
        yield (
            "Each eigenvalue λ has a direction v of length 1 with Cv = λv. These directions are "
            "the principal components. They stand at right angles to each other, and λ is the "
            "variance of the rows along each. In order, the largest first:"
        )
        values = [number(value, 5) for value in self.values[: len(self.vectors)]]
        cells = [values, *figures(self.vectors.T[: self.width], 1.0)]
        shape = self.model.n_features + 1, len(self.values)
        yield corner(cells, ["eigenvalue λ", *self.names], self.pcs, shape)
        yield from remarks(self.model)

    def running_share(self) -> Iterator[Passage]:
        model, kept, running = self.model, self.model.n_components, self.shares.cumsum()
        keep = self.request.keep
        threshold = keep if isinstance(keep, float) else USUAL_SHARE
        passes = fewest_passing(self.shares, threshold)
        yield "Each eigenvalue over the total variance is that component's share."
        goal = f"{threshold * 100:g}%"
        marks = {passes: [f"passes {goal}"]}
        marks.setdefault(kept, []).append("last kept")
        listed = sorted({*range(_shown(len(running)) + 1), *marks} & {*range(1, len(running) + 1)})
        cells, names = [], []
        for before, count in zip([0, *listed], listed, strict=False):
            if count > before + 1:
                cells.append(["…", "…", "…", ""])
                names.append("…")
            shares = map(percent, (self.shares[count - 1], running[count - 1]))
            remark = ", ".join(marks.get(count, []))
            cells.append([number(self.values[count - 1], 5), *shares, remark])
            names.append(f"PC{count}")
        if cells:
            yield corner(cells, names, ["eigenvalue", "share", "running share", ""], (0, 0))
        if isinstance(keep, float):
            why = f"the fewest that pass {goal}"
            if kept > passes:
                why = f"the default minimum, though {passes} would pass {goal}"
        elif self.request.at_least:
            why = "only those shown here, since the table is large"
        else:
            why = {str: f"by the rule {keep!r}", int: "as asked"}.get(type(keep), "all there are")
        share = percent(model.explained_variance_ratio.sum())
        yield f"Kept: {counted(kept, 'component')} ({why}), with {share} of the variance."

    def signs(self) -> Iterator[Passage]:
        if not len(vectors := self.vectors):
            return
        yield (
            "If v is an eigenvector, so is −v: the same axis, pointing the other way. The "
            "mathematics does not choose, so prinax does: the variable with the largest weight "
            "is made positive, or the first of them where several are within 0.01%."
        )
        cells = []
        for vector, first in zip(vectors, deciding_variables(vectors), strict=True):
            tied = np.count_nonzero(np.abs(vector) >= WITHIN * np.abs(vector).max())
            why = "the largest" if tied == 1 else f"the first of {tied:,} tied"
            cells.append([short(self.model.feature_names[first]), f"{vector[first]:+.4f}", why])
        yield corner(cells, self.pcs, ["variable", "weight", "why"], (len(self.values), 0))
        yield (
            "Another tool or a hand calculation may show a component with every sign reversed, "
            "because it keeps whichever sign its arithmetic happened to give. Its scores are "
            "then reversed too and its plot is a mirror image. Both answers are right: the "
            "eigenvalues, the distances between rows and the reconstruction are the same."
        )

    def projection(self) -> Iterator[Passage]:
        model = self.model
        if not model.n_components:
            return
        count = _shown(model.n_components)
        scores = self.z @ model.components[:count].T
        yield "A row's score on a component is the sum of its values in Z times the weights."
        pairs = zip(self.z[0, :3], model.components[0, :3], strict=True)
        terms = [f"{_factor(number(z))} × {_factor(f'{v:z.4f}')}" for z, v in pairs]
        more = " + …" * (model.n_features > 3)
        total = number(scores[0, 0], 5)
        yield Formula(f"PC1 of the first row = {' + '.join(terms)}{more} = {total}")
        if model.decomposition.whiten:
            yield "Whitening then divides each score by √λ, which gives each column variance 1:"
            scores = scores * model.decomposition.inverse_deviations[:count]
        shape = model.n_samples, model.n_components
        cells = figures(scores, np.abs(scores).max() if model.decomposition.null.any() else None)
        yield corner(cells, self.row_names, self.pcs, shape)

    def reconstruction(self) -> Iterator[Passage]:
        model = self.model
        if not model.n_components:
            return
        if model.decomposition.residual_variance <= 1e-12 * model.total_variance:
            yield "The kept components hold all of the variance, so they rebuild every row exactly."
            most = int(model.decomposition.live.sum()) - 1
            count = min(fewest_passing(self.shares, USUAL_SHARE), most)
            if count < 1:
                return
            model = model.truncate(count)
        yield (
            f"To go back from {counted(model.n_components, 'component')}, multiply the scores by "
            "the weights, and undo the scaling and centring. The table of step 1 becomes:"
        )
        rebuilt = (self.z @ model.components.T) @ model.components * model.scale + model.offset
        yield self.table(rebuilt, self.sizes)
        yield "The original minus this is what is lost:"
        yield self.table(self.rows - rebuilt, self.sizes)
        lost = model.decomposition.residual_variance
        yield (
            f"Over all rows, the lost part of Z has the variance {number(lost, 5)}. That is the "
            f"sum of the eigenvalues left out, {percent(lost / model.total_variance)} of the "
            "total. No other choice of as many directions loses less."
        )


def _factor(text: str) -> str:
    return f"({text})" if text.startswith("-") else text
