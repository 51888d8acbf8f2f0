"""Columns that are placed on the components without having shaped them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prinax.analysis.describe.categories import CategoryPoints, Grouping, place_categories
from prinax.analysis.describe.placing import Placement, Points, share
from prinax.analysis.groups import group_rows
from prinax.core import FLOAT64, Array, ArraySource
from prinax.core.weights import with_weights
from prinax.errors import PrinaxError, announce
from prinax.options import refusal
from prinax.results.labelled import Labelled, Result, Table, labelled
from prinax.solvers.columns import Scaling, measure, summarize
from prinax.steps.categories import MOST_LEVELS, categories_of
from prinax.storage.beside import extra_columns


@dataclass(frozen=True, eq=False, repr=False)
class ExtraVariables(Points):
    correlation: Labelled
    cos2: Labelled

    measures = ("coordinates", "correlation", "cos2")


@dataclass(frozen=True, eq=False, repr=False)
class Supplementary(Result):
    """Each part is None where no column was of its kind."""

    variables: ExtraVariables | None
    categories: CategoryPoints | None
    eta2: Labelled | None  # the share of each component's variance between a column's categories

    def table(self) -> Table:
        """Numeric columns above categories, with NaN where a measure is for the other kind."""
        tables = [points.table() for points in (self.variables, self.categories) if points]
        columns = {
            title: np.concat([t.columns.get(title, np.full(len(t.rows), np.nan)) for t in tables])
            for table in tables
            for title in table.columns
        }
        return Table([name for table in tables for name in table.rows], columns, "supplementary")

    def parts(self) -> list[str | Table]:
        parts: list[str | Table] = []
        if self.variables:
            parts += ["", "Supplementary variables", *self.variables.parts()]
        if self.categories and self.eta2 is not None:
            parts += ["", "Supplementary categories", *self.categories.parts()]
            eta2 = replace(self.eta2.table(), style=".3f")
            parts += ["", "Share of each component between the categories (η²)", eta2]
        return parts[1:]


def place_supplementary(placement: Placement, wanted: Any) -> Supplementary | None:
    columns = {} if wanted is None else _columns(wanted, placement)
    if not columns:
        return None
    weights, model = placement.counts(), placement.model
    numeric: dict[str, Array] = {}
    groupings, variables = [], None
    for name, values in columns.items():
        if values.dtype.kind in "biuf":
            numeric[name] = _variable(name, values.astype(FLOAT64), placement, weights)
        else:
            groupings.append(_grouping(name, values[placement.rows.kept]))
    if numeric:
        measures, axes = np.stack([*numeric.values()], axis=1), ([*numeric], model.component_names)
        variables = ExtraVariables(*(labelled(x, *axes, corner="variable") for x in measures))
    categories, eta2 = place_categories(placement, groupings) if groupings else (None, None)
    return Supplementary(variables, categories, eta2)


def _columns(wanted: Any, placement: Placement) -> dict[str, Array]:
    """Each supplementary column by name: numbers, or objects where it holds categories."""
    given, n_given = placement.rows.given, len(placement.scores) + placement.model.pipeline.history
    if (columns := extra_columns(wanted, given, "supplementary")) is None:
        names = [wanted] if isinstance(wanted, str) else wanted
        if not np.iterable(names) or not all(isinstance(name, str) for name in names):
            raise refusal("supplementary", wanted, "must be names of columns, a table or a mapping")
        columns = {name: given.column(name) for name in names}
        columns |= {n: columns[n].astype(object) for n in given.schema.labels if n in columns}
        active = categories_of(placement.model.steps)
        for name in set(columns) & {
            *placement.model.pipeline.column_names(),
            *(active.columns if active else ()),
        }:
            announce(f"The supplementary column {name!r} is also a variable, so it shaped the fit.")
    for name, values in columns.items():
        if values.shape != (n_given,):
            raise PrinaxError(
                f"The supplementary column {name!r} has the shape {values.shape}: give one value "
                f"for each of the {n_given:,} rows."
            )
    return columns


def _variable(name: str, values: Array, placement: Placement, weights: Array) -> Array:
    """Coordinates, correlations and cos², over the rows where the column has a value."""
    model, scaler = placement.model, placement.model.pipeline.scaler
    if np.isinf(values).any():
        raise PrinaxError(f"The column {name!r} is infinite at row {np.isinf(values).argmax()}.")
    values = placement.rows.alongside(name, values)[:, None]
    scores, known = placement.scores, ~np.isnan(values[:, 0]) & (weights > 0)
    if not known.all():
        values, scores, weights = values[known], scores[known], weights[known]
    if len(values) < 2 or weights.sum() <= 1.001:
        raise PrinaxError(f"The supplementary column {name!r} has fewer than two values.")
    kind = "zscore" if scaler.scaling == "binomial" else scaler.scaling  # It is no genotype.
    scaling = Scaling(kind, scaler.feature_range, scaler.center)
    moments = measure(with_weights(ArraySource(values), weights), scaling, square=False)
    column = summarize(moments, scaling)[0]

    def cosines(vector: Array, scores: Array) -> Array:
        lengths = np.einsum("i,ij,ij->j", weights, scores, scores) * (weights @ vector**2)
        products = (weights * vector) @ scores * ~model.decomposition.null
        return share(products, np.sqrt(lengths)).clip(-1, 1)

    centred = (values[:, 0] - column.mean) * (column.std > 0)
    correlation = cosines(centred, scores - weights @ scores / weights.sum())
    cosine = correlation if scaler.center else cosines(values[:, 0] - column.offset, scores)
    return np.array([cosine * np.sqrt(column.variances), correlation, cosine**2])


def _grouping(name: str, values: Array) -> Grouping:
    levels, codes = group_rows(values)
    if len(levels) > MOST_LEVELS:
        raise PrinaxError(
            f"The supplementary column {name!r} has {len(levels):,} different values, and at most "
            f"{MOST_LEVELS:,} categories can be placed. Group them, or leave it out."
        )
    return Grouping(name, levels, codes)
