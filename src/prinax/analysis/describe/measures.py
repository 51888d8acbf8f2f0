"""What the components mean: where variables and rows lie on them, and which ones shape them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from prinax.analysis.association import Associations, associations
from prinax.analysis.describe.categories import ActiveCategories, ColumnShares, describe_active
from prinax.analysis.describe.placing import Placement, Points, place, share
from prinax.analysis.describe.supplementary import Supplementary, place_supplementary
from prinax.core import Array
from prinax.model import Model, fitted
from prinax.progress import ProgressBar
from prinax.results.labelled import Labelled, Result, Table, labelled
from prinax.steps.prepared import Prepared

TITLES = {
    "variables": "Variables",
    "columns": "Columns: the share of each component that they explain (r² or η²)",
    "categories": "Categories, at the mean of their rows",
    "rows": "Rows",
}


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
        squares *= share(100.0 * ~self._placement.model.decomposition.null, weights @ squares)
        if not (weights == 1).all():
            squares *= weights[:, None]
        return self._labelled(squares)

    def write(self, path: str) -> None:
        """Write every measure to a file, with all of the rows' labels."""
        from prinax.schema.text import as_frame
        from prinax.storage.files.writing import open_writer

        rows, columns = self._placement.rows, self.table().columns
        with open_writer(path, list(columns)) as write:
            write(np.column_stack([*columns.values()]), as_frame(rows.given.labels_at(rows.kept)))

    def _labelled(self, values: Array) -> Labelled:
        return labelled(values, *self.coordinates.axes, corner="row")


@dataclass(frozen=True, eq=False, repr=False)
class Description(Result):
    variables: Variables
    rows: Observations
    supplementary: Supplementary | None
    categories: ActiveCategories | None = None  # these two are for a fit with `categorical`
    columns: ColumnShares | None = None

    @cached_property
    def labels(self) -> Associations | None:
        """How strongly each label column goes with each component, if the rows have any."""
        placement = self.rows._placement
        model, rows, weights = placement.model, placement.rows, placement.weights
        if not (placement.has_weights and weights.any()):
            return None
        if model.pipeline.weights:
            weights = weights * (model.effective_samples / weights.sum())
        return associations(model, rows.given.labels_at(rows.kept), placement.scores, weights)

    def table(self) -> Table:
        return self.variables.table()

    def parts(self) -> Sequence[str | Table]:
        more = ["", *self.supplementary.parts()] if self.supplementary else []
        more += ["", *self.labels.parts()] if self.labels else []
        parts: list[str | Table] = []
        for name, title in TITLES.items():
            if (points := getattr(self, name)) is not None:
                parts += ["", title, *points.parts()]
        return [*parts[1:], *more]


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
        device, progress: As for `fit`.

    Returns:
        The `variables`, the `rows`, the `supplementary` columns and the `labels`. Each prints.
        A fit with `categorical` adds its `categories`, and the shares of its whole `columns`.

    >>> prinax.describe(model, rows).variables.contribution[:, 0].round(1).tolist()
    [46.8, 6.5, 46.8]
    """
    model = fitted(model, "describe")
    with ProgressBar("Describing", progress):
        named = model.pipeline.weights if isinstance(model.pipeline.weights, str) else None
        rows = Prepared(model.pipeline, data, named if weights is None else weights, device)
        placement = place(model, rows)
        extra = place_supplementary(placement, supplementary)
        variables = describe_variables(model)
        active = describe_active(placement, variables.correlation, variables.contribution)
    names = rows.names(len(placement.scores))
    scores = labelled(placement.scores, names, model.component_names, corner="row")
    return Description(variables, Observations(scores, placement), extra, *active)


def describe_variables(model: Model) -> Variables:
    """The variables need no data."""
    found, loadings = model.decomposition, model.loadings * ~model.decomposition.null
    deviations = np.sqrt(model.kind.variances(found)) * ~found.null
    along = share(model.kind.covariances(found).T, deviations)
    cosines = share(along, np.sqrt(model.pipeline.scaler.variances)[:, None]).clip(-1, 1)
    correlation = cosines if model.pipeline.scaler.center else _centred_correlation(model)
    contribution = 100 * model.components.T**2 * ~model.decomposition.null
    measures = loadings, correlation, cosines**2, contribution
    axes = model.feature_names, model.component_names
    return Variables(*(labelled(values, *axes, corner="variable") for values in measures))


def _centred_correlation(model: Model) -> Array:
    lift, found = model.pipeline.scaler.lift, model.decomposition
    along = model.components @ lift
    covariances = model.kind.covariances(found).T - lift[:, None] * along
    spreads = np.sqrt(np.maximum(model.kind.variances(found) - along**2, 0)) * ~found.null
    return share(covariances, (model.std / model.scale)[:, None] * spreads).clip(-1, 1)
