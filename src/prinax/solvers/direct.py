"""The direct route: form the matrix in one pass, decompose it, and repair what squaring lost."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np

from prinax.core.arrays import EPSILON, FLOAT64, Array, DType, largest
from prinax.core.threads import own_threads
from prinax.solvers.accuracy import MARGIN, ZERO, relative_error, svd_error
from prinax.solvers.correction import CORRECTABLE, SPARE_VECTORS, Estimate, Uncertainty
from prinax.solvers.eigen import LARGE, Eigen, eigen, graded_eigen, iterates, leading_eigen
from prinax.solvers.goal import Goal, Solution
from prinax.solvers.sides import Side

HARMLESS_ANGLE = 1e-9  # a hundred-thousandth of the sign rule's tolerance
NARROW_ANGLE = 1e-6  # where the input is float32, an iteration on the matrix stops at this one
SHORT = 16  # times the matrix's size, the other side of the table is short
RESOLVED = 1e-11  # eigenvalues this exact are left out of the second pass


def solve_directly(side: Side, goal: Goal, likely_count: int = 0) -> Solution:
    """Try each precision in turn, and where even float64 falls short, make a second pass."""
    precisions, source = side.table.precisions(), side.table.source
    length = source.width if side.wide else source.estimated_rows or 0
    # With so many components, float32 saves less on the matrix than their repair costs.
    if 4 * likely_count > side.size and length < SHORT * side.size:
        precisions = (FLOAT64,)
    for dtype in precisions:
        matrix, magnitudes = side.matrix(dtype)
        dtype = side.rounding.dtype or dtype
        found = _iterated(side, goal, matrix, likely_count) or eigen(matrix, likely_count)
        solution, values_hold = _checked(side, goal, found, magnitudes, dtype)
        if solution is not None:
            return solution
        if dtype is FLOAT64 and side.rounding.variances is None:
            break
    if found.masses is not None:
        found = eigen(matrix, side.size)
    return _refine(side, goal, found.values, found.leading, magnitudes, for_signs=values_hold)


def _iterated(side: Side, goal: Goal, matrix: Array, likely_count: int) -> Eigen | None:
    if not iterates(side.size, likely_count) or goal.needs_all_values:
        return None
    angle = HARMLESS_ANGLE if goal.tolerance < NARROW_ANGLE else NARROW_ANGLE
    return leading_eigen(matrix, lambda values: goal.how_many(values, side.table.columns), angle)


def _checked(
    side: Side, goal: Goal, found: Eigen, magnitudes: Array, dtype: DType
) -> tuple[Solution | None, bool]:
    """The solution if it keeps the promises, or can be made to; and whether its values do."""
    columns, values, complete = side.table.columns, found.values, found.masses is None
    if columns.rank < len(values):
        values[columns.rank :] = 0
    count = goal.how_many(values, columns)
    if (live := min(count, columns.rank)) == 0:
        return Solution(columns, count, values, complete, np.empty((0, len(columns.mean))), 0), True
    _, variances, length = side.rounding
    rounded = dtype is not FLOAT64 or variances is not None
    vectors = found.leading(min(live + SPARE_VECTORS * rounded, len(values)))
    basis = found.leading(side.size) if found.at_hand and not side.wide else None
    working = side.table.precisions()[0] if rounded else FLOAT64

    def solution(values: Array, components: Array, error: float) -> Solution:
        values = values if complete else values[: count + 1]
        return Solution(columns, count, values, complete, components, error, basis)

    unit, floor = 2 * EPSILON[dtype], 2 * EPSILON[FLOAT64] * values.item(0)
    # Errors add up across a cluster of eigenvalues, like the norm of a random matrix.
    margin = MARGIN + side.size**0.5
    worst, least = unit * largest(magnitudes) + floor, values.item(live - 1)
    drift = 0.0 if found.leaks is None else found.leaks[:live]
    if (
        variances is None
        and margin * worst < goal.tolerance * least
        and worst < HARMLESS_ANGLE * _gap(values, live)
        and (found.leaks is None or np.max(drift) <= HARMLESS_ANGLE)
    ):
        components = side.components(values[:live], vectors[:live], working)
        return solution(values, components, margin * worst / least), True

    squares = vectors**2
    noise = unit * (squares @ magnitudes + values[: len(vectors)]) + floor
    steps = np.zeros(len(vectors)) if variances is None else squares @ variances
    uncertainty = Uncertainty(noise, margin, steps, length * steps)
    allowed = goal.tolerance * (CORRECTABLE if rounded else 1) * values[:live]
    if not (uncertainty.of_values(values)[:live] < allowed).all():
        return None, False
    components = side.components(values[:live], vectors[:live], working)
    estimate = Estimate(side, goal, found, vectors, components, uncertainty)
    with own_threads() if rounded and side.table.source.local else nullcontext():
        if not estimate.settle(drift, may_correct=rounded):
            return None, True
    error = relative_error(estimate.value_errors, estimate.values[:live])
    return solution(estimate.values, estimate.components, error), True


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
    values[first:], rotation = graded_eigen(side.matrix_in(vectors[first:]), values[0])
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
    basis = vectors if not side.wide and side.size < LARGE else None
    return Solution(columns, count, values, True, components, error, basis)
