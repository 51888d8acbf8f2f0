"""Single stages of a fit, for their own sake: the covariance matrix, and the filled table."""

from typing import Any, Unpack

import numpy as np

from prinax.core import FLOAT64, Array, Block, Needs, Rows
from prinax.errors import PrinaxError, listing, option
from prinax.fitting.fitter import entered, fit_source
from prinax.fitting.request import Request
from prinax.options import Components, FitOptions
from prinax.progress import ProgressBar
from prinax.solvers import Columns, ScaledTable, Tall, require_memory
from prinax.steps.prepared import Prepared
from prinax.steps.step import columns_at, run


def _matrix(data: Any, options: FitOptions) -> tuple[Array, Columns]:
    request = Request(0 if options.get("kind") in (None, "classical") else 0.9, options)
    request.suited("A covariance or correlation matrix")
    if request.missing == "error" and not request.keep:
        rows = request.learned(entered(data, request))
    else:
        rows = fit_source(data, request).rows
    table = ScaledTable(rows.decomposed(), request.scaling)
    require_memory("The covariance matrix", 24 * table.source.width**2)
    with ProgressBar("Measuring", request.options["progress"]):
        matrix, _ = Tall(table).matrix(FLOAT64)
    rows.check_weights()
    return (matrix + matrix.T) / 2, table.columns


def covariance(data: Any, **options: Unpack[FitOptions]) -> Array:
    """Return the d × d covariance matrix (divisor n − 1) of `data`, after `fit`'s `options`.

    >>> prinax.covariance(rows).round(2).tolist()[0]
    [2.0, 0.33, 1.67]
    """
    return _matrix(data, options)[0]


def correlation(data: Any, **options: Unpack[FitOptions]) -> Array:
    """Return the correlation matrix of `data`, after `fit`'s `options`. Constant columns get 0.

    >>> prinax.correlation(rows).round(2).tolist()[0]
    [1.0, 0.17, 0.83]
    """
    plain: FitOptions = {"scale": "zscore", "center": True, "column_weights": None}
    matrix, columns = _matrix(data, options | plain)
    np.fill_diagonal(matrix, columns.std > 0)
    return np.clip(matrix, -1, 1, out=matrix)


def impute(data: Any, n_components: Components = None, **options: Unpack[FitOptions]) -> Any:
    """Return `data` with its gaps filled, and all else as it was.

    A count as `n_components` fills from so many. Otherwise it takes those that predict best.
    `options` are `fit`'s. Here `max_missing` is 1, so only a column without any value stays empty.

    >>> prinax.impute([[1, 2], [2, 4], [3, 6], [4, np.nan]], 1).round(1).tolist()[3]
    [4.0, 8.0]
    """
    usual: FitOptions = {"missing": "impute", "max_missing": 1}
    request = Request(n_components, usual | options).suited("impute")
    if isinstance(request.keep, int):
        request = request.but(impute_rank=options.get("impute_rank", request.keep))
    elif request.keep != "cross-validation":
        request = request.but(n_components=1)  # Only the filling is wanted.
    probe = Block(np.empty((0, 1)))
    lasting = (s for s in request.steps if s.history() or not (s.by_column and s.undo(probe)))
    if step := next(lasting, None):
        asked = [x for x in ("preset", "normalize", "steps", "diff", "lags") if options.get(x)]
        raise PrinaxError(f"impute cannot take {listing(asked)}: {step.name()} cannot be undone.")
    if request.missing not in ("impute", "mean"):
        raise PrinaxError(f"impute takes {option('missing', 'impute')} or 'mean'.")
    _, fitted, _ = fit_source(data, request)
    pipeline, used = fitted.pipeline, fitted.pipeline.used
    source = Prepared(pipeline._replace(aside=()), fitted.given).given
    dtype = source.dtype

    def fill(block: Block) -> Rows:
        block = rows = block.dense().shifted(None)
        rows = columns_at(used, rows) if pipeline.aside else rows
        for step in pipeline.steps:
            rows = run(step, True, False, rows)
        filled = pipeline.undo(pipeline.settle(rows)[0]).values
        return block.cast(block.xp.where(block.xp.isnan(block.values), filled, block.values), dtype)

    filled = source.map(fill, Needs(dense=True))
    return source.with_variables(source.like(filled, pipeline.restored_names, slice(None)))
