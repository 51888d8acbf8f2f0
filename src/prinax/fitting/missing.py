"""Fitting a table with gaps: setting empty columns aside, and dropping rows or filling them."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from prinax.core import DType
from prinax.errors import Message, PrinaxError, option, series
from prinax.fitting.counting import sift_and_count
from prinax.fitting.cross_validation import CELLS_TO_FILL, best_rank
from prinax.fitting.imputation import Imputation, filler_for_new_rows
from prinax.fitting.request import Request
from prinax.kinds.kind import Kind, Problem, Solved
from prinax.solvers import ScaledTable
from prinax.steps.census import Census, take_census
from prinax.steps.gaps import gaps_in_words, mean_filler
from prinax.steps.prepared import Prepared

Decomposed = tuple[Prepared, Kind, Solved, tuple[str, ...]]  # the last: notices that name rows


def decompose_gappy(rows: Prepared, request: Request, dtype: DType) -> Decomposed:
    missing, rows = request.missing, rows.but(missing=request.missing, aside=())
    rows.numbers = rows.numbers.for_many_passes()
    raw = take_census(rows.numbers)
    aside, notices = _too_empty(raw, rows.pipeline.column_names(), request)
    rows = request.learned(rows.but(aside=aside, max_missing=request.options["max_missing"]))
    census = take_census(rows.stepped()) if aside or request.steps else raw
    names = rows.pipeline.variable_names()
    if empty := [repr(names[i]) for i in np.flatnonzero(census.gaps == census.n_rows)]:
        raise PrinaxError(f"The steps leave no value in the column {series(empty)}. Leave it out.")
    dropped = census.gappy_rows if missing == "drop" else census.empty_rows
    if dropped:
        what = "have a missing value" if missing == "drop" else "are empty"
        notices.append(f"Left out {dropped:,} of {census.n_rows:,} rows, which {what}.")
    goal, rank = sift_and_count(request, rows, dtype), request.options["impute_rank"]
    source = rows.counted() if dropped else rows.weighty()
    filler, solved = mean_filler((take_census(source) if rows.sieve else census).means), None
    if missing == "impute":
        if (found := rank) is None and request.keep == "cross-validation":
            found = cast(int, goal.keep)
        elif found is None:
            found = best_rank(rows.weighed(), request.scaling, CELLS_TO_FILL).rank
        imputation = Imputation(source, request.scaling, request.options["solver"])
        linear = request.kind.linear_goal(goal, source.width)
        filler, solved = imputation.run(filler, found, linear, insist=rank is not None)
    table = ScaledTable(source if missing == "drop" else filler.apply(source), request.scaling)
    problem = Problem(table, goal, request.options["solver"], solved)
    kind, (solution, report) = request.kind.decompose(problem)
    gaps = census.gaps if missing == "drop" else census.gaps - dropped
    if missing == "drop":
        filler = filler_for_new_rows(problem.for_gaps(kind, (solution, report)), missing, rank)
    elif gaps.any():
        notices.append(gaps_in_words(gaps, names, filler))
    named = census.empty_rows and rows.listing(census.first_empty, census.empty_rows)
    outliers = census.n_rows - dropped - solution.columns.n_rows if rows.sieve else 0
    rows = rows.but(filler=filler, gaps=gaps, notices=tuple(notices), outliers=outliers)
    report = report._replace(passes=report.passes + 1 + (census is not raw))
    return rows, kind, (solution, report), (f"Set aside as empty: {named}.",) if named else ()


def _too_empty(
    census: Census, names: Sequence[str], request: Request
) -> tuple[tuple[int, ...], list[str]]:
    """The places of the columns to set aside, and a notice. Empty rows do not count."""
    gaps, n_rows = census.gaps - census.empty_rows, census.n_rows - census.empty_rows
    if not n_rows:
        raise PrinaxError(f"Every cell of {series(list(map(repr, names)))} is empty.")
    # Dropping rows invents no values, so there only a column without any is in the way.
    most = 1 if request.missing == "drop" else request.options["max_missing"]
    aside = np.flatnonzero((gaps == n_rows) | (gaps > most * n_rows)).tolist()
    shares = series([f"{names[j]!r} ({gaps[j] / n_rows:.0%})" for j in aside], 20)
    if len(aside) == len(names):
        raise PrinaxError(f"Every column is too empty: {shares}. Raise {option('max_missing')}.")
    notice = f"Set aside columns that are too empty: {shares}. {option('max_missing')} sets that."
    return tuple(aside), [Message(notice)] if aside else []
