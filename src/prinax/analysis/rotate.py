"""Turning the components so that each variable loads on few of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from prinax.analysis.oblimin import oblimin
from prinax.core import Array
from prinax.errors import ConvergenceError, PrinaxError, option
from prinax.kinds import Classical
from prinax.model import Model, altered, fitted
from prinax.options import require_choice
from prinax.results.labelled import Labelled, Result, Table, labelled
from prinax.solvers.signs import rule_signs

Method = Literal["varimax", "promax", "oblimin"]
PROMAX_POWER = 4
SETTLED = 1e-13  # the slope of the criterion in every plane, for each variable
MOST_SWEEPS = 2000
STEPS_A_SWEEP = 20  # steps of all columns at once, which together cost about what a sweep does


class _Rotated(Classical):
    prefix = "RC"


@dataclass(frozen=True, eq=False, repr=False)
class Rotation(Result):
    """Rotated components RC1, RC2, …, by falling variance and signed by the usual rule."""

    method: str
    loadings: Labelled  # variables × components; for promax and oblimin, the pattern
    variance: Labelled  # each one's part of what the components kept
    matrix: Labelled  # loadings = model.loadings · matrix
    correlations: Labelled  # between the rotated components
    model: Model
    normalized: bool = True  # as Kaiser has it

    @property
    def communalities(self) -> Labelled:
        """The share of each variable's variance that the components hold, rotated or not."""
        variances = self.model.pipeline.scaler.variances
        held = np.square(self.model.loadings).sum(axis=1) / np.where(variances > 0, variances, 1)
        names = self.loadings.rows
        return labelled(np.minimum(held, 1), names, corner="variable", title="communality")

    @property
    def structure(self) -> Labelled:
        """The covariances of the scaled variables with the rotated scores."""
        return labelled(self.loadings @ self.correlations, *self.loadings.axes, corner="variable")

    def transform(self, data: Any, **how: Any) -> Any:
        """Like `Model.transform`, for rotated scores of unit variance."""
        return self.scorer.transform(data, **how)

    @property
    def scorer(self) -> Model:
        """A model that serves only to compute the rotated scores."""
        whitened = self.model.components * self.model.decomposition.inverse_deviations[:, None]
        weights = np.linalg.solve(np.asarray(self.matrix), whitened)
        return altered(self.model, kind=_Rotated(), components=weights, whiten=False)

    def table(self) -> Table:
        return self.loadings.table()

    def parts(self) -> Sequence[str | Table]:
        shares = {"variance": self.variance, "share": self.variance / self.model.total_variance}
        table = self.table()
        style = dict.fromkeys(table.columns, self.model.pipeline.scaler.style)
        columns = {**table.columns, "communality": self.communalities}
        parts: list[str | Table] = [
            f"Loadings after {self.method} rotation, "
            f"with{'out' * (not self.normalized)} Kaiser normalisation",
            replace(table, columns=columns, style=style | {"communality": ".3f"}),
            "",
            Table(self.variance.rows, shares, "component", {"share": ".1%"}),
        ]
        if self.method != "varimax":
            parts += ["", "Correlations", replace(self.correlations.table(), style=".3f")]
        return parts


def rotate(model: Any, method: Method = "varimax", *, normalize: bool = True) -> Rotation:
    """Turn a model's components so that each variable loads on few of them.

    Args:
        model: A Model, or a fitted `prinax.PCA`.
        method: "varimax" keeps them uncorrelated. "promax" and "oblimin" let them correlate.
        normalize: Whether each variable has an equal say in the turn (Kaiser normalisation), as in
            SPSS. False gives the oblimin of R's psych.

    Returns:
        The `loadings`, `communalities` and `correlations`, and a `transform` to rotated scores.

    >>> prinax.rotate(model).loadings.columns
    ('RC1', 'RC2')
    """
    model = fitted(model, "rotate")
    require_choice("method", method, get_args(Method))
    require_choice("normalize", normalize, (True, False))
    # A component without variance has no loadings to turn.
    real = model.decomposition.live
    model = model.truncate(int(np.append(real, False).argmin()))
    if model.n_components == 0:
        raise PrinaxError("The model has no component with any variance, so nothing to rotate.")
    loadings = model.loadings
    lengths = np.linalg.norm(loadings, axis=1)
    # Normalising would blow up the rounding in a variable that the components miss.
    present = lengths > 1e-9 * np.sqrt(model.pipeline.scaler.variances)
    turned = loadings[present] / (lengths[present, None] if normalize else lengths.max())
    matrix = varimax(turned)
    if method == "oblimin":  # Other programs start from the loadings as they are.
        matrix = oblimin(turned, [np.eye(len(matrix)), matrix])
    if method == "promax":
        matrix = matrix @ _promax(loadings @ matrix)
    inverse = np.linalg.inv(matrix)
    rotated, correlations = loadings @ matrix, inverse @ inverse.T
    variance = (correlations * (rotated.T @ rotated)).sum(axis=1)
    # Equal variances go by the variable that each one weighs most.
    leading = np.abs(rotated / np.abs(rotated).max(axis=0)).round(9).argmax(axis=0)
    order = np.lexsort([leading, -(variance / variance.sum()).round(11)])
    arrange = np.eye(len(order))[:, order] * rule_signs(rotated.T)[order]
    names = tuple(f"{_Rotated.prefix}{number + 1}" for number in range(len(order)))
    return Rotation(
        method,
        labelled(rotated @ arrange, model.feature_names, names, corner="variable"),
        labelled(variance[order], names, corner="component", title="variance"),
        labelled(matrix @ arrange, model.component_names, names, corner="component"),
        labelled(arrange.T @ correlations @ arrange, names, names, corner="component"),
        model,
        bool(normalize),
    )


def varimax(loadings: Array) -> Array:
    """The rotation that maximises the variance of the squared loadings, summed over the columns.

    Steps of all columns at once are cheap, but they crawl near the top and stop at saddles, which
    symmetric data starts on. Kaiser's exact turns of each pair of columns do neither.
    """
    width, count = loadings.shape
    matrix = np.eye(count)
    for _ in range(MOST_SWEEPS):
        for _ in range(STEPS_A_SWEEP if count > 2 else 0):
            turned = loadings @ matrix
            squares = turned * turned
            turned *= squares - squares.sum(axis=0) / width
            left, sizes, right = np.linalg.svd(loadings.T @ turned)
            if sizes[-1] <= 1e-9 * width:
                break  # The step is not defined.
            matrix = left @ right
        columns = np.hstack([(loadings @ matrix).T, matrix.T])
        if not _sweep(columns, width):
            return matrix
        matrix = columns[:, width:].T
    raise ConvergenceError(f"Varimax did not settle in {MOST_SWEEPS:,} sweeps. Rotate fewer.")


def _sweep(columns: Array, width: int) -> bool:
    """Turn every pair of rows by its best angle, in place, and say whether any needed it."""
    count, moved = len(columns), False
    seats = np.arange(count + count % 2)
    # As in a round-robin tournament, each round's pairs are disjoint and turn together.
    for _ in range(len(seats) - 1):
        first, second = seats[: len(seats) // 2], seats[::-1][: len(seats) // 2]
        playing = (first < count) & (second < count)
        first, second = first[playing], second[playing]
        points = columns[first] + 1j * columns[second]
        squares = points[:, :width] ** 2
        pull = np.einsum("ij,ij->i", squares, squares) / width - squares.mean(axis=1) ** 2
        unsettled = (np.abs(pull.imag) > SETTLED) | (pull.real < -SETTLED)
        if unsettled.any():
            moved = True
            points *= np.exp(-0.25j * np.angle(pull) * unsettled)[:, None]
            columns[first], columns[second] = points.real, points.imag
        seats[1:] = np.roll(seats[1:], 1)
    return moved


def _promax(loadings: Array) -> Array:
    """The oblique step to the least-squares fit of the loadings' powers (Hendrickson and White)."""
    # Each column's size cancels in the end, so it is taken out before it can overflow.
    sizes = np.abs(loadings).max(axis=0)
    unit = loadings / sizes
    step = np.linalg.lstsq(unit, unit * np.abs(unit) ** (PROMAX_POWER - 1))[0]
    if np.linalg.cond(step) > 1e10:
        raise PrinaxError(
            "Promax collapses these components into each other, as one variable dominates several. "
            f"Fit with {option('scale', 'zscore')} or fewer components, or use varimax."
        )
    step /= sizes[:, None]
    scaled: Array = step * np.linalg.norm(np.linalg.inv(step), axis=1)
    return scaled
