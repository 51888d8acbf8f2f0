"""`fit`: a table in, a Model out."""

from typing import Any, NamedTuple, Unpack

import numpy as np

from prinax.core import DType
from prinax.errors import MissingValueError, PrinaxError, announce, option
from prinax.fitting.assembly import assemble
from prinax.fitting.categorical import choose_categories, require_variables
from prinax.fitting.counting import sift_and_count
from prinax.fitting.given_matrix import of_matrix, refuse_if_matrix
from prinax.fitting.imputation import filler_for_new_rows
from prinax.fitting.missing import Decomposed, decompose_gappy
from prinax.fitting.request import Request
from prinax.fitting.weighting import require_known_weights, with_weight_kind
from prinax.kinds.kind import Kind, Problem
from prinax.model import Model
from prinax.options import FITTING, Components, FitOptions
from prinax.paths import without_folders
from prinax.progress import ProgressBar
from prinax.solvers import ScaledTable
from prinax.solvers.goal import Solution, check_count
from prinax.steps.pipeline import Pipeline
from prinax.steps.prepared import BACKWARDS, Prepared
from prinax.steps.step import without_labels
from prinax.storage import as_source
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
    request = Request(n_components, options)
    return (
        of_matrix(data, request, None) if options.get("matrix") else fit_source(data, request).model
    )


class Fit(NamedTuple):
    model: Model
    rows: Prepared  # the data in the model's pipeline
    solution: Solution


def fit_source(data: Any, request: Request) -> Fit:
    rows = entered(data, request)
    given = rows.given
    with ProgressBar("Fitting", request.options["progress"]):
        rows, kind, solved, notices = decompose(rows, request, given.dtype)
    if given.n_rows == given.width and request.options["matrix"] is None:
        refuse_if_matrix(given)
    rows.check_weights()
    rows.pipeline, decomposition = assemble(rows.pipeline, kind, solved, request, given.dtype)
    notices = *given.notices, *[BACKWARDS] * rows.backwards, *notices, *rows.pipeline.notices
    if notices:
        announce(*notices)
        notices = without_folders(notices, given.origin.paths)  # A model travels, and into reports.
    model = Model(rows.pipeline, decomposition, notices)
    if request.keep in ("parallel", "gavish-donoho", "mle"):
        require_known_weights(model, "The number of components")
    return Fit(model, rows, solved[0])


def entered(data: Any, request: Request) -> Prepared:
    """The data with its weights, in an empty pipeline."""
    if request.options["matrix"]:
        raise PrinaxError(f"This needs rows, so only fit takes {option('matrix', True)}.")
    codes = None
    if request.steps:
        data, codes = choose_categories(as_source(data), request)
        data = without_labels(data, request.steps)
        if any(step.spectral for step in request.steps):
            data = as_spectra(data, request.options["weights"])
    rows = Prepared(None, data, request.options["weights"], request.device)
    rows.labels.codes = codes
    require_variables(rows, request)
    return with_weight_kind(rows, request) if rows.weighted else rows


def decompose(rows: Prepared, request: Request, dtype: DType) -> Decomposed:
    """Learn the pipeline, and decompose its rows."""
    try:
        # Complete data takes no more passes for being allowed gaps.
        learned = request.learned(rows)
        goal, source = sift_and_count(request, learned, dtype), learned.counted()
        if isinstance(goal.keep, int) and request.kind.linear:
            check_count(goal.keep, None if source.n_rows == 1 else source.n_rows, source.width)
        table = ScaledTable(source, request.scaling, learned.vector)
        problem = Problem(table, goal, request.options["solver"])
        kind, solved = request.kind.decompose(problem)
    except MissingValueError:
        if request.missing == "error":
            raise
        return decompose_gappy(rows, request, dtype)
    if learned.sieve:
        learned = learned.but(outliers=learned.sieve.n_rows - solved[0].columns.n_rows)
    if request.missing != "error":
        found = problem.for_gaps(kind, solved)
        filler = filler_for_new_rows(found, request.missing, request.options["impute_rank"])
        gaps = np.zeros(source.width, int)
        learned = learned.but(missing=request.missing, filler=filler, gaps=gaps)
    return learned, kind, solved, ()


def refitted(model: Model, rows: Prepared, kind: Kind) -> tuple[Model, Prepared]:
    """Another kind of PCA of a model's rows, with its steps and options, and without notices."""
    pipeline, scaler = model.pipeline, model.pipeline.scaler
    options: Any = {
        "scale": scaler.scaling,
        "feature_range": scaler.feature_range,
        "kind": kind,
    }
    options |= {
        "steps": model.steps,
        "missing": pipeline.missing,
        "max_missing": pipeline.max_missing,
    }
    request = Request(model.n_components, options | {"column_weights": scaler.column_weights})
    request.scaling = request.scaling._replace(relative_weights=pipeline.weight_kind == "relative")
    blank = Pipeline(
        pipeline.columns, pipeline.n_columns, pipeline.weights, weight_kind=pipeline.weight_kind
    )
    # Named data was opened without the columns that the model has set aside.
    if pipeline.aside and rows.numbers.width < pipeline.n_columns:
        blank = blank._replace(columns=tuple(pipeline.column_names()), n_columns=rows.numbers.width)
    rows, kind, solved, _ = decompose(rows.but(**blank._asdict()), request, rows.given.dtype)
    rows.pipeline, found = assemble(rows.pipeline, kind, solved, request, rows.given.dtype)
    return Model(rows.pipeline, found), rows
