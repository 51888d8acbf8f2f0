"""The direct route: form the matrix in one pass, decompose it, and repair what squaring lost."""

from collections.abc import Callable

import numpy as np

from prinax.core.arrays import EPSILON, FLOAT64, Array, largest
from prinax.solvers.accuracy import (
    MARGIN,
    ZERO,
    has_own_sign,
    relative_error,
    svd_error,
    weight_errors,
)
from prinax.solvers.eigen import LARGE, eigen, graded_eigen
from prinax.solvers.goal import Goal, Solution
from prinax.solvers.sides import Side, Tall
from prinax.solvers.signs import sign_slack

HARMLESS_ANGLE = 1e-9  # a hundred-thousandth of the sign rule's tolerance
RESOLVED = 1e-11  # eigenvalues this exact are left out of the second pass


def solve_directly(side: Side, goal: Goal, likely_count: int = 0) -> Solution:
    """Try each precision in turn, and where even float64 falls short, make a second pass."""
    for dtype in side.table.precisions():
        matrix, magnitudes = side.matrix(dtype)
        columns = side.table.columns
        values, leading, at_hand = eigen(matrix, likely_count)
        if columns.rank < len(values):
            values[columns.rank :] = 0
        count = goal.how_many(values, columns)
        live = min(count, columns.rank)
        vectors = leading(live)
        basis = leading(side.size) if at_hand and isinstance(side, Tall) else None
        if live == 0:
            return Solution(columns, count, values, True, np.empty((0, len(columns.mean))), 0.0)

        unit, floor = 2 * EPSILON[dtype], 2 * EPSILON[FLOAT64] * values.item(0)
        # Errors add up across a cluster of eigenvalues, like the norm of a random matrix.
        margin = MARGIN + side.size**0.5
        worst, least = unit * largest(magnitudes) + floor, values.item(live - 1)
        if margin * worst < goal.tolerance * least and worst < HARMLESS_ANGLE * _gap(values, live):
            components = side.components(values[:live], vectors, dtype)
            return Solution(columns, count, values, True, components, margin * worst / least, basis)

        noise = unit * (vectors**2 @ magnitudes + values[:live]) + floor
        values_hold = bool((margin * noise < goal.tolerance * values[:live]).all())
        if values_hold:
            components = side.components(values[:live], vectors, dtype)
            moved = weight_errors(values, noise, components, goal.tie)
            if (moved < sign_slack(components))[has_own_sign(values, live, goal.tie)].all():
                error = relative_error(margin * noise, values[:live])
                return Solution(columns, count, values, True, components, error, basis)
    return _refine(side, goal, values, leading, magnitudes, for_signs=values_hold)


def _gap(values: Array, count: int) -> float:
    """The least distance from one of the first `count` values to the next."""
    top = values[: count + 1].tolist()
    return float(min(map(float.__sub__, top, top[1:]), default=top[0]))


def _refine(
    side: Side,
    goal: Goal,
    values: Array,
    leading: Callable[[int], Array],
    magnitudes: Array,
    for_signs: bool,
) -> Solution:
    """Measure the rows again along the small eigenvectors, clear of the large ones."""
    columns, vectors = side.table.columns, np.array(leading(side.size))
    noise = 2 * EPSILON[FLOAT64] * (vectors**2 @ magnitudes + values[0])
    unresolved = noise >= RESOLVED * values
    first = int(unresolved.argmax()) if unresolved.any() and not for_signs else 0
    values[first:], rotation = graded_eigen(side.matrix_in(vectors[first:]))
    vectors[first:] = rotation @ vectors[first:]
    order = np.argsort(-values, kind="stable")
    values, vectors = values[order], vectors[order]
    values[columns.rank :] = 0
    values[values <= ZERO * values[0]] = 0
    errors = MARGIN * np.where(order < first, noise[order], svd_error(values) / 8)
    count = goal.how_many(values, columns)
    live = min(count, int(np.count_nonzero(values)))
    components = side.components(values[:live], vectors[:live], FLOAT64)
    error = relative_error(errors[:live], values[:live])
    basis = vectors if isinstance(side, Tall) and side.size < LARGE else None
    return Solution(columns, count, values, True, components, error, basis)
