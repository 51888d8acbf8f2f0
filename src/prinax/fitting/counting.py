"""The goal of a fit, where its rule must see the rows and not only their eigenvalues."""

from prinax.core import DType
from prinax.fitting.request import Request
from prinax.solvers import Goal
from prinax.steps.prepared import Prepared


def sift_and_count(request: Request, rows: Prepared, dtype: DType) -> Goal:
    """Give the rows their kind's sieve, which a rule then sees them through."""
    goal = request.goal(dtype)
    rows.sieve = request.kind.sieve(rows, goal, request.scaling)
    if request.keep == "cross-validation":
        from prinax.fitting.cross_validation import CELLS_TO_COUNT, best_rank

        count = best_rank(rows.weighed(), request.scaling, CELLS_TO_COUNT).rank
        return goal._replace(keep=max(count, 1))
    if request.keep == "parallel":
        from prinax.fitting.rules import rule_named

        return goal._replace(keep=rule_named("parallel", rows.weighed()))
    return goal
