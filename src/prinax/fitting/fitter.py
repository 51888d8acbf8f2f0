"""`fit`: a table in, a Model out."""

from typing import Any, NamedTuple, Unpack

import numpy as np

from prinax.core import DType
from prinax.core.weights import with_weights
from prinax.errors import MissingValueError, announce
from prinax.fitting.assembly import assemble
from prinax.fitting.imputation import filler_for_new_rows
from prinax.fitting.missing import Decomposed, decompose_gappy
from prinax.fitting.request import Request
from prinax.kinds.kind import Problem
from prinax.model import Model
from prinax.options import FITTING, Components, FitOptions
from prinax.paths import without_folders
from prinax.progress import ProgressBar
from prinax.solvers import ScaledTable
from prinax.solvers.goal import Solution, check_count
from prinax.steps.prepared import BACKWARDS, Prepared
from prinax.steps.step import without_labels
from prinax.storage import as_source, on_device
from prinax.storage.reading import as_spectra


@FITTING.spelled_out()
def fit(data: Any, n_components: Components = None, **options: Unpack[FitOptions]) -> Model:
    """Find the principal components of a table whose rows are observations.

    Args:
        data: An array, a pandas, polars or Arrow table, a sparse matrix, paths, a function that
            returns an iterator of batches, a Dask array or frame, or a PyTorch or CuPy array.
        n_components: A count, a fraction of the variance to pass, None for all, or a rule.

    Returns:
        The Model, which prints as a summary.

    >>> prinax.fit(rows, 0.9).eigenvalues.round(3).tolist()
    [3.791, 1.876]
    """
    return fit_source(data, Request(n_components, options)).model


class Fit(NamedTuple):
    model: Model
    rows: Prepared  # the data in the model's pipeline
    solution: Solution


def fit_source(data: Any, request: Request) -> Fit:
    rows = entered(data, request)
    given = rows.given
    with ProgressBar("Fitting", request.options["progress"]):
        rows, kind, solved, notices = decompose(rows, request, given.dtype)
    rows.check_weights()
    rows.pipeline, decomposition = assemble(rows.pipeline, kind, solved, request, given.dtype)
    notices = *given.notices, *[BACKWARDS] * rows.backwards, *notices, *rows.pipeline.notices
    announce(*notices)
    notices = without_folders(notices, given.origin.paths)  # A model travels, and into reports.
    return Fit(Model(rows.pipeline, decomposition, notices), rows, solved[0])


def entered(data: Any, request: Request) -> Prepared:
    """The data with its weights, in an empty pipeline."""
    data = without_labels(as_source(data), request.steps)
    if any(step.spectral for step in request.steps):
        data = as_spectra(data, request.options["weights"])
    rows = Prepared(None, data, request.options["weights"], request.device)
    if request.scaling.relative_weights and rows.vector is not None and rows.vector.any():
        rows.vector = rows.vector / rows.vector.max()  # so that their squares stay in range
        rows.numbers = with_weights(on_device(rows.given, request.device), rows.vector)
    return rows


def decompose(rows: Prepared, request: Request, dtype: DType) -> Decomposed:
    """Learn the pipeline, and decompose its rows."""
    goal = request.goal(dtype)
    try:
        # Complete data takes no more passes for being allowed gaps.
        learned = request.learned(rows)
        source = learned.counted()
        if isinstance(goal.keep, int):
            check_count(goal.keep, None if source.n_rows == 1 else source.n_rows, source.width)
        table = ScaledTable(source, request.scaling, learned.vector)
        kind, solved = request.kind.decompose(Problem(table, goal, request.options["solver"]))
    except MissingValueError:
        if request.missing == "error":
            raise
        return decompose_gappy(rows, request, goal)
    if request.missing != "error":
        filler, gaps = filler_for_new_rows(solved[0], request.missing), np.zeros(source.width, int)
        learned = learned.but(missing=request.missing, filler=filler, gaps=gaps)
    return learned, kind, solved, ()
