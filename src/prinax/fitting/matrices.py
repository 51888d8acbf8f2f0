"""Single steps of a fit, for their own sake: the covariance matrix, and the filled table."""

from typing import Any

import numpy as np

from prinax.core import Block, Needs
from prinax.core.arrays import FLOAT64, Array, Rows
from prinax.errors import PrinaxError, listing
from prinax.fitting.fitter import fit
from prinax.fitting.options import Components, Options
from prinax.fitting.preparing import prepare
from prinax.model.model import EVERY_ROW
from prinax.progress import ProgressBar
from prinax.solvers.choose import require_memory
from prinax.solvers.columns import Columns
from prinax.solvers.sides import ScaledTable, Tall
from prinax.steps.gaps import without_gappy_rows
from prinax.storage.opening import as_source


def matrix_and_columns(data: Any, **options: Any) -> tuple[Array, Columns]:
    """The d × d matrix that `fit` decomposes under these options, and its columns' statistics."""
    checked = Options(**options)
    prepared = prepare(data, checked)
    source = prepared.source
    require_memory("The covariance matrix", 24 * source.width**2)
    if checked.missing == "drop":
        source = without_gappy_rows(source)
    elif checked.missing != "error":
        filler = fit(prepared.given, **options).filler
        assert filler is not None
        source = filler.apply(without_gappy_rows(source, only_empty=True))
    table = ScaledTable(source, checked.scaling)
    with ProgressBar("Measuring", checked.progress):
        matrix, _ = Tall(table).matrix(FLOAT64)
    prepared.check_weights()
    return (matrix + matrix.T) / 2, table.columns


def covariance(data: Any, **options: Any) -> Array:
    """The d × d covariance matrix (divisor n − 1) of the table, after any of `fit`'s options."""
    return matrix_and_columns(data, **options)[0]


def correlation(data: Any, **options: Any) -> Array:
    """The d × d correlation matrix. The entries of a constant column are 0."""
    matrix, columns = matrix_and_columns(data, **{**options, "scale": "zscore", "center": True})
    np.fill_diagonal(matrix, columns.std > 0)
    return np.clip(matrix, -1, 1, out=matrix)


def impute(data: Any, n_components: Components = None, **options: Any) -> Any:
    """The data with its gaps filled by regularised iterative PCA, and all else as it was."""
    options = {"missing": "impute", **options}
    if unusable := [name for name in ("normalize", "diff", "lags") if options.get(name)]:
        raise PrinaxError(f"impute cannot take {listing(unusable)}: it could not be undone.")
    if options["missing"] not in ("impute", "mean"):
        raise PrinaxError(f'impute takes missing="impute" or "mean", not {options["missing"]!r}.')
    source = as_source(data)
    model = fit(source, n_components, **options)
    source, filler, recipe = as_source(source, model.columns), model.filler, model.recipe
    assert filler is not None
    dtype = source.dtype

    def fill(block: Block) -> Rows:
        block = block.dense().shifted(None)
        filled = recipe.undo(filler.fill(recipe.on_block(block, gaps_allowed=True)))
        return block.cast(block.xp.where(block.xp.isnan(block.values), filled, block.values), dtype)

    filled = source.map(fill, Needs(dense=True))
    return source.with_variables(source.like(filled, lambda: model.feature_names, EVERY_ROW))
