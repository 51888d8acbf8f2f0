"""Columns that are placed on the components without having shaped them."""

from dataclasses import dataclass, replace
from operator import iadd
from typing import Any

import numpy as np

from prinax.analysis.describe.placing import Placement, Points, share, split_offset
from prinax.analysis.groups import group_rows
from prinax.core import FLOAT64, Array, ArraySource, Block, Source
from prinax.core.weights import with_weights
from prinax.errors import PrinaxError, announce
from prinax.options import refusal
from prinax.results.labelled import Labelled, Result, Table, labelled
from prinax.solvers.columns import Scaling, measure, summarize
from prinax.storage.beside import extra_columns

MOST_CATEGORIES = 1000


@dataclass(frozen=True, eq=False, repr=False)
class ExtraVariables(Points):
    correlation: Labelled
    cos2: Labelled

    measures = ("coordinates", "correlation", "cos2")


@dataclass(frozen=True, eq=False, repr=False)
class Categories(Points):
    """Each category, named "column=value", lies at the mean of its rows."""

    cos2: Labelled
    v_test: Labelled  # how far that is from the overall mean, in standard errors
    distance: Labelled

    measures = ("coordinates", "cos2", "v_test")


@dataclass(frozen=True, eq=False, repr=False)
class Supplementary(Result):
    """Each part is None where no column was of its kind."""

    variables: ExtraVariables | None
    categories: Categories | None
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
    weights, model = placement.row_weights(), placement.model
    if not weights.any():
        raise PrinaxError("No row counts: each has a gap or a weight of 0.")
    if model.pipeline.weights:
        # Both kinds of weight then count as so many repeated rows.
        weights = weights * (model.effective_samples / weights.sum())
    filled = placement.rows.filled()
    numeric: dict[str, Array] = {}
    categories: dict[str, Array] = {}
    eta2: dict[str, Array] = {}
    for name, values in columns.items():
        if values.dtype.kind in "biuf":
            numeric[name] = _variable(name, values.astype(FLOAT64), placement, weights)
        else:
            levels, measures, eta2[name] = _categories(name, values, placement, weights, filled)
            categories.update(zip((f"{name}={level}" for level in levels), measures, strict=True))

    def split(rows: dict[str, Array], corner: str) -> list[Labelled]:
        stacked = np.stack(list(rows.values()), axis=1)
        return [labelled(x, list(rows), model.component_names, corner=corner) for x in stacked]

    variables = ExtraVariables(*split(numeric, "variable")) if numeric else None
    if not categories:
        return Supplementary(variables, None, None)
    coordinates, cos2, v_test, distance = split(categories, "category")
    lengths = distance.max(1, initial=0)
    distance = labelled(lengths, distance.rows, corner="category", title="distance")
    placed = Categories(coordinates, cos2, v_test, distance)
    return Supplementary(variables, placed, split(eta2, "column")[0])


def _columns(wanted: Any, placement: Placement) -> dict[str, Array]:
    """Each supplementary column by name: numbers, or objects where it holds categories."""
    given, n_given = placement.rows.given, len(placement.scores) + placement.model.pipeline.history
    if (columns := extra_columns(wanted, given, "supplementary")) is None:
        names = [wanted] if isinstance(wanted, str) else wanted
        if not np.iterable(names) or not all(isinstance(name, str) for name in names):
            raise refusal("supplementary", wanted, "must be names of columns, a table or a mapping")
        columns = {name: given.column(name) for name in names}
        columns |= {n: columns[n].astype(object) for n in given.schema.labels if n in columns}
        for name in set(columns) & set(placement.model.pipeline.column_names()):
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


def _categories(
    name: str, values: Array, placement: Placement, weights: Array, source: Source
) -> tuple[list[str], Array, Array]:
    """The categories; for each its coordinates, cos², v-tests and distance; and η²."""
    from scipy.sparse import csc_array, issparse

    model, scores, live = placement.model, placement.scores, ~placement.model.decomposition.null
    levels, codes = group_rows(values[placement.rows.kept])
    if len(levels) > MOST_CATEGORIES:
        raise PrinaxError(
            f"The supplementary column {name!r} has {len(levels):,} different values, and at most "
            f"{MOST_CATEGORIES:,} categories can be placed. Group them, or leave it out."
        )
    shift, rest = split_offset(model, source)
    first, count = placement.rows.kept.start or 0, len(levels)

    def sums(block: Block) -> Array:
        rows = slice(block.start - first, block.start - first + block.n_rows)
        members = (weights[rows], codes[rows], np.arange(block.n_rows + 1))
        cells = block.shifted(shift).values
        cells = cells if issparse(cells) else block.fetch(cells)
        total = csc_array(members, (count, block.n_rows)) @ cells
        return np.asarray(total.toarray() if issparse(total) else total)

    sizes = np.bincount(codes, weights, count)
    present = np.flatnonzero(sizes)
    sizes, total = sizes[present, None], sizes.sum()
    centres = (source.reduce(sums, iadd)[present] / sizes - rest) / model.scale
    coordinates = centres @ model.components.T * live
    squares = (centres**2).sum(axis=1, keepdims=True)
    squares[squares < 1e-24 * model.total_variance] = 0

    mean = weights @ scores / total
    centred = scores - mean
    variance = np.einsum("i,ij,ij->j", weights, centred, centred) / total * live
    errors = np.sqrt(variance * (total - sizes) / (sizes * max(total - 1, 1)))
    distance = np.broadcast_to(np.sqrt(squares), coordinates.shape)
    cos2, v_test = share(coordinates**2, squares), share(coordinates - mean, errors)
    measures = coordinates, cos2, v_test, distance
    eta2 = share(sizes.T @ (coordinates - mean) ** 2 / total, variance)
    return [levels[i] for i in present], np.stack(measures, axis=1), eta2
