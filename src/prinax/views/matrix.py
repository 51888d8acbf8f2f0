"""Part of the covariance matrix of a model's rows, however many variables there are."""

from typing import Any

from prinax.analysis.residuals import fitted_rows
from prinax.arrays import FLOAT64, Array
from prinax.errors import PrinaxError
from prinax.fitting.options import Options
from prinax.fitting.preparing import prepare
from prinax.model import Model
from prinax.solvers.sides import Table, Tall
from prinax.sources import Source, as_source


def as_fitted(model: Model, data: Any, weights: Any, **options: Any) -> tuple[Source, Options]:
    """The model's columns and any column of weights, and `options` with the model's recipe."""
    if weights is None and model.weights is True:
        raise PrinaxError("The model was fitted with weights. Pass them again, as weights=.")
    checked = Options(
        weights=model.weights or None if weights is None else weights,
        weight_kind=getattr(model, "weight_kind", "frequency"),
        missing=model.missing,
        **model.recipe._asdict(),
        **options,
    )
    wanted = model.columns
    if wanted and isinstance(checked.weights, str):
        wanted = (*wanted, checked.weights)
    given = as_source(data, wanted)
    model.open(given)  # refuses data of another width
    return given, checked


def covariance_among(
    model: Model, data: Any, variables: Array, weights: Any, **scaling: Any
) -> Array:
    """The matrix of these variables, under `fit`'s options for scaling and centring."""
    given, checked = as_fitted(model, data, weights, **scaling)
    source = fitted_rows(model, prepare(given, checked).source)
    if len(variables) < source.width:
        source = source.then(lambda block: block.holding(block.values[:, variables]).dense())
        source.width, source.density = len(variables), None
    matrix, _ = Tall(Table(source, checked.scaling)).matrix(FLOAT64)
    symmetric: Array = (matrix + matrix.T) / 2
    return symmetric
