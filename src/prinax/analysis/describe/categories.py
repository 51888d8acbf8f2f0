"""Categories on the components, whether they shaped them or not."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import iadd
from typing import NamedTuple

import numpy as np

from prinax.analysis.describe.placing import Placement, Points, share, split_offset
from prinax.core import Array, Block
from prinax.results.labelled import Labelled, labelled
from prinax.steps.categories import categories_of


@dataclass(frozen=True, eq=False, repr=False)
class CategoryPoints(Points):
    """Each category, named "column=value", lies at the mean of its rows."""

    cos2: Labelled
    v_test: Labelled  # how far that is from the overall mean, in standard errors
    distance: Labelled

    measures = ("coordinates", "cos2", "v_test")


@dataclass(frozen=True, eq=False, repr=False)
class ActiveCategories(CategoryPoints):
    contribution: Labelled  # the percent of the component's variance that the category gives

    measures = ("coordinates", "cos2", "contribution", "v_test")  # type: ignore[assignment]


@dataclass(frozen=True, eq=False, repr=False)
class ColumnShares(Points):
    """The coordinates are r² for a column of numbers and η² for one of categories."""

    contribution: Labelled

    measures = ("coordinates", "contribution")


class Grouping(NamedTuple):
    name: str
    levels: Sequence[str]
    codes: Array  # each row's place among the levels, or −1 for none


def place_categories(
    placement: Placement, groupings: Sequence[Grouping]
) -> tuple[CategoryPoints, Labelled]:
    """The categories that have rows, and each column's η²."""
    model, scores, weights = placement.model, placement.scores, placement.counts()
    counts = [np.bincount(x.codes + 1, weights, len(x.levels) + 1)[1:] for x in groupings]
    present = np.flatnonzero(sizes := np.concat(counts))
    sizes, total, live = sizes[present, None], weights.sum(), ~model.decomposition.null
    source = placement.rows.filled()
    shift, rest = split_offset(model, source)
    first = placement.rows.kept.start or 0

    def sums(block: Block) -> Array:
        rows = slice(block.start - first, block.start - first + block.n_rows)
        parts = [(len(x.levels), x.codes[rows]) for x in groupings]
        return _sums_by_category(block.shifted(shift), weights[rows], parts)

    centres = (source.reduce(sums, iadd)[present] / sizes - rest) / model.scale
    coordinates = centres @ model.components.T * live
    squares = (centres**2).sum(axis=1, keepdims=True)
    squares[squares < 1e-24 * model.total_variance] = 0

    mean = weights @ scores / total
    centred = scores - mean
    variance = np.einsum("i,ij,ij->j", weights, centred, centred) / total * live
    errors = np.sqrt(variance * np.maximum(total - sizes, 0) / (sizes * max(total - 1, 1)))
    columns = np.repeat(range(len(groupings)), list(map(len, counts)))[present]
    between = np.zeros((len(groupings), len(mean)))
    np.add.at(between, columns, sizes * (coordinates - mean) ** 2 / total)

    every = [f"{x.name}={level}" for x in groupings for level in x.levels]
    names, components = [every[at] for at in present], model.component_names
    measures = coordinates, share(coordinates**2, squares), share(coordinates - mean, errors)
    placed = [labelled(x, names, components, corner="category") for x in measures]
    placed.append(labelled(np.sqrt(squares[:, 0]), names, corner="category", title="distance"))
    titles = [x.name for x in groupings]
    eta2 = labelled(share(between, variance), titles, components, corner="column")
    return CategoryPoints(*placed), eta2


def _sums_by_category(block: Block, weights: Array, parts: list[tuple[int, Array]]) -> Array:
    from scipy.sparse import csc_array, issparse, vstack

    starts = np.arange(block.n_rows + 1)
    members = [
        csc_array((weights * (codes >= 0), np.maximum(codes, 0), starts), (count, block.n_rows))
        for count, codes in parts
    ]
    total = vstack(members) @ (
        block.values if issparse(block.values) else block.fetch(block.values)
    )
    return np.asarray(total.toarray() if issparse(total) else total)


def describe_active(
    placement: Placement, correlation: Array, contribution: Array
) -> tuple[ActiveCategories | None, ColumnShares | None]:
    """Of a fit with `categorical`, given the measures of its variables."""
    model, rows = placement.model, placement.rows
    if (step := categories_of(model.steps)) is None or not placement.has_weights:
        return None, None
    indicators = step.beside(rows.labels)
    places = indicators.places(rows.kept.start or 0, len(placement.scores))
    codes = np.maximum(places - np.append(0, indicators.ends[:-1]), -1).T
    points, eta2 = place_categories(placement, [*map(Grouping, step.columns, step.levels, codes)])
    width, components = model.n_features - len(step.shares), model.component_names
    variables = {name: at for at, name in enumerate(model.feature_names)}
    own = contribution[[variables[name] for name in points.names]]
    parts = points.coordinates, points.cos2, points.v_test, points.distance
    active = ActiveCategories(*parts, labelled(own, *points.coordinates.axes, corner="category"))
    names = (*model.feature_names[:width], *step.columns)
    summed = np.add.reduceat(contribution[width:], np.append(0, indicators.ends[:-1]))
    measures = (
        np.vstack([correlation[:width] ** 2, eta2]),
        np.vstack([contribution[:width], summed]),
    )
    return active, ColumnShares(
        *(labelled(x, names, components, corner="column") for x in measures)
    )
