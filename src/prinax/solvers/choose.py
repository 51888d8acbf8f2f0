"""Which route to take: a small model of what each one costs, in seconds on two cores."""

from contextlib import nullcontext
from typing import NamedTuple

from prinax.errors import PrinaxError
from prinax.solvers.direct import solve_directly
from prinax.solvers.forecast import Forecast
from prinax.solvers.goal import Goal, Solution, SolverReport
from prinax.solvers.lanczos import basis_limit, solve_iteratively
from prinax.solvers.qr import factorize, solve_factor
from prinax.solvers.sides import Side, Table, Tall, Wide
from prinax.sources import Source
from prinax.sources.memory import ArraySource, available_memory, gather
from prinax.sources.threads import own_threads
from prinax.sources.weights import with_weights

SOLVERS = ("auto", "covariance", "gram", "lanczos", "qr")
FEW_COLUMNS = 128
COLLECTABLE = 4_000_000  # values that may be gathered in memory, for want of column access;
# eight times as many where each pass must parse text or fill gaps
BLOCK_WIDTH = 8


class Route(NamedTuple):
    name: str
    wide: bool  # it works on the n × n side
    seconds: float
    memory: float  # bytes
    step: float = 0.0  # seconds, for each step of Lanczos


def routes(source: Source, n_rows: int, count: int, variables: Source | None) -> list[Route]:
    """Every way to `count` components. `variables` is the source transposed, where it can be."""
    width = source.width
    stored = n_rows * width * (source.density or 1)
    unit = (0.55 if source.narrow else 1) / source.speedup
    read = stored * source.read_cost
    statistics = read + stored * (6e-10 if source.compiled else 1.2e-9) / source.speedup
    found = []
    for wide, size, length, side in (
        (False, width, n_rows, source),
        (True, n_rows, width, variables),
    ):
        sparse_square = stored**2 / length * 4e-9 + size**2 * 2e-8
        square = length * size * (size * 5.5e-12 + 5e-10) * unit
        square = (
            square if source.density is None else min(square + length * size * 1e-9, sparse_square)
        )
        eigen = size**2 * (size * 1.8e-11 + count * 3e-11 + 3e-8)
        # On the wide side the columns are measured first and the components made last.
        extra = wide * (statistics + 2 * read + stored * (3e-10 + count * 1.2e-11) * unit)
        if wide and source.density is not None:
            extra += stored * 8e-9
        direct = Route(
            "gram" if wide else "covariance", wide, read + square + eigen + extra, 32 * size**2
        )
        if side is None:
            found.append(direct._replace(memory=direct.memory + 8 * n_rows * width))
            continue
        if source.density is None:
            product = stored * (3e-10 if side.compiled else 7e-10) * unit
        else:
            product = stored * (1.2e-9 * unit if side.compiled else 5e-9)
        vectors = min(size, basis_limit(count, BLOCK_WIDTH))
        step = read + product + size * (vectors * 2e-10 + 2e-7) + vectors**2 * 1e-8 + 6e-4
        seconds = max(extra, statistics) + step * expected_steps(count)
        found += [direct, Route("lanczos", wide, seconds, 8 * size * (2 * vectors + 64), step)]
    return found


def expected_steps(count: int) -> float:
    """For a spectrum that decays, as real ones do. A flat one shows early, and is handed over."""
    return 6 + 0.35 * count


def solve(table: Table, goal: Goal, solver: str) -> tuple[Solution, SolverReport]:
    source = table.source
    if solver == "auto" and source.width <= min(FEW_COLUMNS, 4 * (source.n_rows or FEW_COLUMNS)):
        solution, name, reason = solve_directly(Tall(table), goal), "covariance", "few columns"
    else:
        solution, name, reason = _solve_by_cost(table, goal, solver)
    return solution, SolverReport(name, reason, table.passes, solution.error)


def _solve_by_cost(table: Table, goal: Goal, solver: str) -> tuple[Solution, str, str]:
    source = table.source
    n_rows = source.estimated_rows
    if n_rows is None and source.width > 1000 and solver in ("auto", "gram", "lanczos"):
        table.source = source = source.for_many_passes()
        n_rows = table.columns.n_rows
    n_rows = max(n_rows or 100 * source.width, 1)
    if solver == "qr":
        require_memory("The qr solver", 64 * source.width * min(n_rows, source.width))
        table.passes += 1
        return solve_factor(factorize(source, table.scaling), table.scaling, goal), "qr", "as asked"

    most = min(n_rows, source.width)
    count = goal.keep if isinstance(goal.keep, int) else most if goal.needs_all_values else 8
    variables = source.transposed()
    options = routes(source, n_rows, min(count, most), variables)
    if solver != "auto":
        route = min((route for route in options if route.name == solver), key=_seconds)
        require_memory(f"The {solver} solver", route.memory)
        if solver == "lanczos" and callable(goal.keep):
            raise PrinaxError(
                'A rule for n_components needs every eigenvalue, which solver="lanczos" does not '
                "compute. Pass a count or a fraction, or another solver."
            )
        return _run(route, table, variables, goal, None)[0], solver, "as asked"

    collectable = COLLECTABLE * (8 if source.read_cost >= 1e-8 else 1)
    too_large = n_rows * source.width > collectable and 4 * count < n_rows
    if variables is None and (too_large or source.remote):
        options = [route for route in options if not route.wide]
    if goal.needs_all_values:
        options = [route for route in options if route.name != "lanczos"]
    require_memory("Even the leanest solver", min(route.memory for route in options))
    options = sorted((route for route in options if _fits(route.memory)), key=_seconds)
    best = options[0]
    fallback = next((route for route in options if route.name != "lanczos"), None)
    solution, route = _run(best, table, variables, goal, fallback)
    if route is not best:
        return solution, route.name, "Lanczos was converging too slowly"
    rival = next((other for other in options if other.name != best.name), None)
    if rival is None:
        return solution, best.name, "the only route that fits"
    ratio = rival.seconds / best.seconds
    return solution, best.name, f"expected to be {ratio:,.1f}× as fast as {rival.name}"


def _run(
    route: Route, table: Table, variables: Source | None, goal: Goal, fallback: Route | None
) -> tuple[Solution, Route]:
    if route.name == "lanczos":
        table.source = table.source.for_many_passes()
        give_up = (
            None
            if fallback is None
            else Forecast(table, goal, fallback.seconds / route.step).is_hopeless
        )
        # Idle BLAS threads spin for a while, which would take a core from the next pass.
        with own_threads() if table.source.local else nullcontext():
            width = BLOCK_WIDTH if table.source.local else 2 * BLOCK_WIDTH
            solution = solve_iteratively(_side(route, table, variables), goal, width, give_up)
        if solution is not None:
            return solution, route
        assert fallback is not None
        route = fallback
    return solve_directly(_side(route, table, variables), goal), route


def _side(route: Route, table: Table, variables: Source | None) -> Side:
    if not route.wide:
        return Tall(table)
    if variables is None:
        if table.source.remote:
            raise PrinaxError(
                'solver="gram" cannot take data on a cluster: it would fetch every row. '
                'Leave solver="auto".'
            )
        table.passes += 1
        rows, table.weights = gather(table.source)
        table.source, variables = ArraySource(rows), ArraySource(rows.T)
        if table.weights is not None:
            table.source = with_weights(table.source, table.weights)
    return Wide(table, variables)


def _seconds(route: Route) -> float:
    return route.seconds


def _fits(size: float) -> bool:
    return size < 1e8 or size <= available_memory()


def require_memory(what: str, size: float) -> None:
    if not _fits(size):
        raise PrinaxError(
            f"{what} would need {size / 1e9:,.1f} GB of memory, and this machine has "
            f"{available_memory() / 1e9:,.1f} GB. A fit with a small n_components and "
            'solver="auto" needs far less.'
        )
