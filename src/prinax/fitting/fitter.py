"""`fit`: a table in, a Model out."""

import warnings
from collections.abc import Sequence
from typing import Any

from prinax.errors import Notice
from prinax.fitting.assembly import assemble
from prinax.fitting.options import Components, Options
from prinax.fitting.preparing import prepare
from prinax.model import Model
from prinax.progress import ProgressBar
from prinax.solvers.choose import solve
from prinax.solvers.goal import Solution, check_count


def fit(
    data: Any,
    n_components: Components = None,
    *,
    scale: str | None = None,
    feature_range: Sequence[float] = (0, 1),
    log: str | None = None,
    normalize: str | None = None,
    center: bool = True,
    whiten: bool = False,
    weights: Any = None,
    weight_kind: str = "frequency",
    missing: str = "error",
    diff: bool = False,
    lags: int = 0,
    solver: str = "auto",
    device: str | None = None,
    progress: bool | None = None,
) -> Model:
    """Find the principal components of a table whose rows are observations.

    Args:
        data: An array, nested lists, a pandas, polars or Arrow table, a SciPy sparse matrix, one
            or several paths, a function that returns an iterator of batches, a Dask array or
            frame, or a PyTorch or CuPy array.
        n_components: A count, a fraction of the variance to pass, None for all, or a rule:
            "kaiser", "broken-stick", "parallel", "gavish-donoho" or "mle".
        scale: For each column, "zscore" (divisor n − 1), "minmax" or "pareto".
        feature_range: The range that "minmax" scales to.
        log: "log" or "log1p", taken first.
        normalize: For each row, after the log, "snv" (spectra) or "l2" (embeddings).
        center: Whether to subtract the column means.
        whiten: Whether the scores get unit variance.
        weights: One for each row, or the name of a column.
        weight_kind: "frequency" counts repeated rows; for "relative" only the ratios matter.
        missing: "error", "drop" (the row), "mean", or "impute" by regularised iterative PCA.
        diff: Whether to analyse the changes from row to row.
        lags: How many previous values of each variable to add as variables.
        solver: "auto", "covariance", "gram", "lanczos" or "qr". All give the same result.
        device: A GPU, such as "cuda", to stream the rows through.
        progress: Whether to show a bar. By default a long fit shows one on a terminal.
    """
    options = Options(
        n_components, scale, feature_range, log, normalize, center, whiten, weights, weight_kind,
        missing, diff, lags, solver, device, progress,
    )  # fmt: skip
    return fit_source(data, options)[0]


def fit_source(data: Any, options: Options) -> tuple[Model, Solution]:
    """`fit` from checked options, with what the solver found besides."""
    prepared = prepare(data, options)
    source = prepared.source
    goal = options.goal(source.dtype)
    if isinstance(goal.keep, int):
        check_count(goal.keep, source.n_rows if (source.n_rows or 0) > 1 else None, source.width)
    with ProgressBar("Fitting", options.progress):
        if options.missing == "error":
            (solution, report), gaps = solve(prepared.table(options), goal, options.solver), None
        else:
            from prinax.fitting.missing import solve_with_gaps

            solution, report, gaps = solve_with_gaps(prepared, options, goal)
    prepared.check_weights()
    model = assemble(
        solution, report, options, source.dtype, prepared.columns, source.notices, gaps
    )
    announce(model)
    return model, solution


def announce(model: Model) -> None:
    for notice in model.notices:
        warnings.warn(notice, Notice, stacklevel=4)
