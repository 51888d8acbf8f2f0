"""Which route each kind of job takes."""

import pytest

from prinax.solvers.choose import choose
from prinax.solvers.costs import COVARIANCE, GRAM, LANCZOS, WIDE_LANCZOS, Workload

MEMORY = 16e9
STREAM = {"by_column": False, "local": False, "read_cost": 2e-8}
CLUSTER = {"by_column": False, "local": False, "remote": True, "latency": 0.05}
SPARSE = {"compiled": True, "columns_compiled": True, "density": 0.002}

JOBS = {
    "tall": (Workload(1_000_000, 200, 10, compiled=True), COVARIANCE),
    "many components": (Workload(100_000, 768, 256, 1e-4, narrow=True, compiled=True), COVARIANCE),
    "wide": (Workload(500, 100_000, 10, compiled=True), GRAM),
    "square, few components": (Workload(10_000, 5_000, 20, compiled=True), LANCZOS),
    "square, every eigenvalue": (Workload(10_000, 5_000, 20, all_values=True), COVARIANCE),
    "sparse and tall": (Workload(500_000, 20_000, 50, **SPARSE), LANCZOS),
    "sparse and wide": (Workload(20_000, 500_000, 50, **SPARSE), WIDE_LANCZOS),
    "text that is dear to read": (Workload(1_000_000, 2_000, 2, **STREAM), COVARIANCE),
    "wide text that can be gathered": (Workload(500, 20_000, 5, **STREAM), GRAM),
    "wide text that cannot": (Workload(5_000, 200_000, 5, **STREAM), LANCZOS),
    "wide, on a cluster": (Workload(100, 20_000, 5, **CLUSTER), LANCZOS),
}


@pytest.mark.parametrize(("work", "route"), JOBS.values(), ids=JOBS)
def test_the_route_of_each_job(work, route):
    assert choose(work, MEMORY).route == route


@pytest.mark.parametrize(
    ("memory", "route", "fallback", "reason"),
    [
        (MEMORY, LANCZOS, COVARIANCE, "as fast as covariance"),
        (1e8, LANCZOS, None, "the only route that fits"),
        (0, LANCZOS, None, "the only route that fits"),
    ],
)
def test_a_fallback_must_fit_in_memory(memory, route, fallback, reason):
    choice = choose(Workload(10_000, 5_000, 20, compiled=True), memory)
    assert (choice.route, choice.fallback) == (route, fallback)
    assert choice.reason.endswith(reason)


@pytest.mark.parametrize(
    ("solver", "by_column", "route"),
    [
        ("covariance", True, COVARIANCE),
        ("gram", False, GRAM),
        ("lanczos", True, WIDE_LANCZOS),
        ("lanczos", False, LANCZOS),
    ],
)
def test_a_named_solver_takes_its_faster_side_and_never_hands_over(solver, by_column, route):
    work = Workload(500, 100_000, 10, by_column=by_column)
    assert choose(work, MEMORY, solver) == (route, None, "as asked")
