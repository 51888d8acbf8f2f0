"""Fitting a table with gaps: dropping their rows, or filling them with means or by imputation."""

from typing import NamedTuple

import numpy as np

from prinax.core import Block, Needs, Source
from prinax.core.arrays import FLOAT64, Array
from prinax.errors import MissingValueError, PrinaxError, listing
from prinax.fitting.assembly import Gaps
from prinax.fitting.imputation import Imputation, filler_from, imputation_rank, mean_filler
from prinax.fitting.options import Options
from prinax.fitting.preparing import Prepared
from prinax.solvers.choose import solve
from prinax.solvers.columns import require_rows
from prinax.solvers.goal import Goal, Solution, SolverReport
from prinax.solvers.sides import ScaledTable
from prinax.steps.gaps import Filler, find_gaps, without_gappy_rows


class Census(NamedTuple):
    """The gaps of a table, and sums over its observed cells."""

    n_rows: int
    gappy_rows: int
    empty_rows: int
    gaps: Array
    weights: Array
    sums: Array
    low: Array
    high: Array

    @property
    def means(self) -> Array:
        # Clipped, so that a constant column stays exactly constant when it is filled.
        means: Array = np.clip(self.sums / self.weights, self.low, self.high)
        return means


def _census_of(block: Block) -> Census | None:
    if block.n_rows == 0:
        return None
    block = find_gaps(block)[0].dense()
    xp, values, width = block.xp, block.values, block.values.shape[1]
    gaps = block.holding(block.cast(xp.isnan(values), FLOAT64))
    in_row = block.fetch(gaps.values @ block.load(np.ones(width)))
    zeroed, high, low = (block.filled(block.load(np.full(width, x))) for x in (0, -np.inf, np.inf))
    return Census(
        block.n_rows,
        int(np.count_nonzero(in_row)),
        int((in_row == width).sum()),
        gaps.weighted(None).sums().astype(np.int64),
        block.holding(1 - gaps.values).sums(),
        block.holding(zeroed).sums(),
        block.fetch(xp.min(low, axis=0)),
        block.fetch(xp.max(high, axis=0)),
    )


def _merge(total: Census | None, more: Census | None) -> Census | None:
    if total is None or more is None:
        return total or more
    sums = (a + b for a, b in zip(total[:-2], more[:-2], strict=True))  # type: ignore[operator]
    return Census._make([*sums, np.minimum(total.low, more.low), np.maximum(total.high, more.high)])


def take_census(source: Source) -> Census:
    return require_rows(source.reduce(_census_of, _merge, Needs(dense=True)))


def solve_with_gaps(
    prepared: Prepared, options: Options, goal: Goal
) -> tuple[Solution, SolverReport, Gaps]:
    try:
        # Complete data takes no more passes than it does without the option.
        solution, report = solve(prepared.table(options), goal, options.solver)
    except MissingValueError:
        return _solve_gappy(prepared.source.for_many_passes(), options, goal)
    counts = np.zeros(prepared.source.width, np.int64)
    return solution, report, Gaps(filler_for_new_rows(solution, options), counts, ())


def filler_for_new_rows(solution: Solution, options: Options) -> Filler:
    if options.missing == "mean":
        return mean_filler(solution.columns.mean)
    return filler_from(solution, imputation_rank(solution))


def _solve_gappy(
    source: Source, options: Options, goal: Goal
) -> tuple[Solution, SolverReport, Gaps]:
    census = take_census(source)
    names = source.names or range(source.width)
    if empty := [names[i] for i in np.flatnonzero(census.gaps == census.n_rows)]:
        raise PrinaxError(
            f"The column {listing(empty)} is empty: every value is missing. Leave it out."
        )
    dropped = census.gappy_rows if options.missing == "drop" else census.empty_rows
    notices = []
    if dropped:
        source = without_gappy_rows(source, only_empty=options.missing != "drop")
        what = "have a missing value" if options.missing == "drop" else "are empty"
        notices.append(f"Left out {dropped:,} of {census.n_rows:,} rows, which {what}.")
    counts = census.gaps if options.missing == "drop" else census.gaps - dropped
    if options.missing == "impute":
        imputation = Imputation(source, options)
        filler, solution, report = imputation.run(mean_filler(census.means), goal)
    elif options.missing == "mean":
        filler = mean_filler(census.means)
        solution, report = solve(
            ScaledTable(filler.apply(source), options.scaling), goal, options.solver
        )
    else:
        solution, report = solve(ScaledTable(source, options.scaling), goal, options.solver)
        filler = filler_for_new_rows(solution, options)
    if options.missing != "drop" and counts.any():
        notices.append(_filled_notice(counts, names, options.missing))
    return solution, report._replace(passes=report.passes + 1), Gaps(filler, counts, tuple(notices))


def _filled_notice(counts: Array, names: tuple[str, ...] | range, missing: str) -> str:
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    parts = [f"{names[column]!r} {counts[column]:,}" for column in order[:20]]
    rest = f" and {len(order) - 20:,} more" if len(order) > 20 else ""
    verb = "Imputed" if missing == "impute" else "Filled with the column mean"
    return f"{verb} {counts.sum():,} missing cells, by column: {', '.join(parts)}{rest}."
