"""What the components mean: where variables and rows lie on them, and which ones shape them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from prinax.analysis.describe.placing import Placement, Points, place, share
from prinax.analysis.describe.supplementary import Supplementary, place_supplementary
from prinax.core.arrays import Array
from prinax.errors import PrinaxError
from prinax.model import Model
from prinax.progress import ProgressBar
from prinax.results.labelled import Labelled, Result, Table, labelled
from prinax.storage.opening import as_source


@dataclass(frozen=True, eq=False, repr=False)
class Variables(Points):
    """Each measure is variables × components. The coordinates are the loadings."""

    correlation: Labelled  # with the scores
    cos2: Labelled  # the share of the variable's variance that the component holds
    contribution: Labelled  # the percent of the component's variance that the variable gives

    measures = ("coordinates", "correlation", "cos2", "contribution")


@dataclass(frozen=True, eq=False, repr=False)
class Observations(Points):
    """Each measure is rows × components. The coordinates are the scores, never whitened."""

    _placement: Placement

    @property
    def measures(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("coordinates", "cos2", *["contribution"] * self._placement.has_weights)

    @cached_property
    def distance(self) -> Labelled:
        """From the centre, in the scaled table."""
        lengths = np.sqrt(self._placement.squares)
        return labelled(lengths, self.names, corner="row", title="distance")

    @cached_property
    def cos2(self) -> Labelled:
        """The share of the row's squared distance that the component holds."""
        squares = np.square(self.coordinates)
        squares *= share(1.0, self._placement.squares)[:, None]
        return self._labelled(squares)

    @cached_property
    def contribution(self) -> Labelled:
        """The percent of the component's variance that the row gives."""
        weights, squares = self._placement.row_weights(), np.square(self.coordinates)
        squares *= share(100.0 * ~self._placement.model.null, weights @ squares)
        if not (weights == 1).all():
            squares *= weights[:, None]
        return self._labelled(squares)

    def _labelled(self, values: Array) -> Labelled:
        return labelled(values, *self.coordinates.axes, corner="row")


@dataclass(frozen=True, eq=False, repr=False)
class Description(Result):
    variables: Variables
    rows: Observations
    supplementary: Supplementary | None

    def table(self) -> Table:
        return self.variables.table()

    def parts(self) -> Sequence[str | Table]:
        more = ["", *self.supplementary.parts()] if self.supplementary else []
        return ["Variables", *self.variables.parts(), "", "Rows", *self.rows.parts(), *more]


def describe(
    model: Any,
    data: Any,
    supplementary: Any = None,
    *,
    weights: Any = None,
    device: str | None = None,
    progress: bool | None = None,
) -> Description:
    """Coordinates, correlations, cos² and contributions of the variables and the rows.

    Args:
        model: A Model, or a fitted `prinax.PCA`.
        data: The rows to describe, usually those that were fitted.
        supplementary: Columns to place on the components without shaping them: names of columns
            of `data`, or a table or a mapping with a value for each row. Numeric columns are
            scaled as the variables were. Any other column is split into its categories.
        weights: The weights of the fit. The model remembers a column's name, but not a vector.
        device: A GPU, such as "cuda", to stream the rows through.
        progress: Whether to show a bar.
    """
    model = fitted(model, "describe")
    with ProgressBar("Describing", progress):
        given = as_source(data, model.columns)
        placement = place(model, given, weights, device)
        extra = place_supplementary(placement, given, supplementary, device)
    scores = labelled(placement.scores, placement.names(), model.component_names, corner="row")
    return Description(describe_variables(model), Observations(scores, placement), extra)


def fitted(model: Any, function: str) -> Model:
    model = getattr(model, "model_", model)
    if not isinstance(model, Model):
        raise PrinaxError(
            f"{function} takes a fitted model first, not a {type(model).__name__}. "
            "Make one with prinax.fit."
        )
    return model


def describe_variables(model: Model) -> Variables:
    """The variables need no data."""
    loadings = model.loadings * ~model.null
    cosines = share(loadings, np.sqrt(column_variances(model))[:, None]).clip(-1, 1)
    correlation = cosines if model.center else _centred_correlation(model)
    measures = loadings, correlation, cosines**2, 100 * model.components.T**2 * ~model.null
    axes = model.feature_names, model.component_names
    return Variables(*(labelled(values, *axes, corner="variable") for values in measures))


def column_variances(model: Model) -> Array:
    """The diagonal of the matrix that was decomposed."""
    variances: Array = (model.std / model.scale) ** 2 + _lift(model) ** 2
    return variances


def _lift(model: Model) -> Array:
    """What an uncentred fit left of the means: it adds lift · liftᵀ to the covariance matrix."""
    rows = model.effective_samples
    lift: Array = (model.mean - model.offset) / model.scale * np.sqrt(rows / (rows - 1))
    return lift


def _centred_correlation(model: Model) -> Array:
    lift = _lift(model)
    along = model.components @ lift
    covariances = model.components.T * model.eigenvalues - lift[:, None] * along
    spreads = np.sqrt(np.maximum(model.eigenvalues - along**2, 0)) * ~model.null
    return share(covariances, (model.std / model.scale)[:, None] * spreads).clip(-1, 1)
