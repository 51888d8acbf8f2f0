"""Which rows of a table do not fit the rest: Hotelling's T² and the residual Q."""

from typing import Any, Unpack

import numpy as np

from prinax.analysis.outliers import limits, residuals
from prinax.analysis.outliers.distances import Gauge, ruler_of
from prinax.analysis.outliers.limits import Limits, checked_alpha
from prinax.analysis.outliers.screening import Screening
from prinax.core import Array, Block, weights_of
from prinax.fitting import Request, fit_source
from prinax.kinds.robust import FEWEST_ROWS, Robust
from prinax.kinds.tails import least_limits, robust_limits
from prinax.model import Model
from prinax.options import Components, FitOptions
from prinax.progress import ProgressBar
from prinax.steps.drawing import Drawn, study
from prinax.steps.prepared import Prepared

# Sampling alone spreads the eigenvalues, and so adds θ₁²/n to θ₂. Over this share of θ₂, as when
# the rows are not many more than the columns, a limit from the eigenvalues flags far too little.
SAMPLING_SHARE = 0.2
# Filled cells change their rows' Q. Over this share of them, the eigenvalues mislead too.
FILLED_SHARE = 0.002
LIMIT_ROWS = 10_000  # that set the limits after a robust fit


def outliers(
    data: Any, n_components: Components = 0.9, alpha: float = 0.01, **options: Unpack[FitOptions]
) -> Screening:
    """Fit a table, and flag its rows that are extreme within the components or far off them.

    Args:
        data: Anything that `fit` takes.
        n_components: As for `fit`. What they leave over is what Q measures.
        alpha: The share of clean rows that each of the two limits flags by chance.
        options: Any of `fit`'s, except `center=False`. Here `kind` is "robust" by default, and
            "classical" gives the textbook's fit and limits.

    Returns:
        `t2`, `q` and `flagged` for each row, their limits, and the variables to `blame`.

    >>> prinax.outliers(np.vstack([cloud, [[0, 0, 0, 0, 9]]]), 2).blame().rows[0]
    200
    """
    request, alpha = robust_by_default(Request(n_components, options)), checked_alpha(alpha)
    with ProgressBar("Screening", request.options["progress"]):
        model, rows, _ = fit_source(data, request)
        return Screening(model, limits_of_own_rows(model, rows, alpha), rows, Gauge.of(model))


def robust_by_default(request: Request) -> Request:
    request.suited("The search for outliers")
    return request.but(kind="robust") if request.options["kind"] is None else request


def limits_of_own_rows(model: Model, fitted: Prepared, alpha: float) -> Limits:
    """After a robust fit they follow the rows' own tails, and otherwise the textbook."""
    residuals.live_components(model)
    if (
        not isinstance(model.kind, Robust)
        or model.n_samples + model.pipeline.outliers < FEWEST_ROWS
    ):
        return textbook_limits(model, fitted, alpha, new_rows=False)
    pipeline, ruler, sieve = model.pipeline, ruler_of(model), fitted.sieve

    def measure(block: Block) -> Array:
        kept = sieve.passes(block) if sieve else np.zeros(block.n_rows)
        block = pipeline.settle(block)[0]
        return np.column_stack([*ruler.distances(block), weights_of(block) > 0, kept])

    def of_sample(drawn: Drawn) -> Array:
        counts = drawn.values[:, 2] > 0
        values = drawn.values[counts]
        return robust_limits(values[:, :2].T, drawn.weights[counts], alpha, values[:, 3] > 0)

    found = study(fitted.stepped(), LIMIT_ROWS, of_sample, measure)
    left = model.decomposition.residual_variance
    t2, q = np.maximum(found, least_limits(ruler.components, left, min(2.5 * alpha, 0.9))).tolist()
    floor = residuals.rounding_in_q(model, fitted.given.dtype)
    return Limits(t2 if len(ruler.components) else 0.0, max(q, floor) if floor else 0.0, alpha)


def textbook_limits(model: Model, fitted: Prepared, alpha: float, new_rows: bool) -> Limits:
    """For the rows that the model was fitted to, or for new ones."""
    count, n = residuals.live_components(model), model.effective_samples
    t2_limit = (limits.t2_of_new_rows if new_rows else limits.t2_of_fitted_rows)(n, count, alpha)
    if count == model.n_features:
        return Limits(t2_limit, 0.0, alpha)
    rows = fitted.decomposed()
    sums = residuals.power_sums(model, rows) if residuals.is_resolved(model, rows.dtype) else None
    filled = residuals.filled_share(model)
    if sums and new_rows:
        # An imputed cell adds nothing to the eigenvalues, and in a new row it may be there.
        shown = max(1 - filled, 0.5) if model.pipeline.missing == "impute" else 1
        q_limit = limits.q_from_eigenvalues(sums, alpha) / shown
    elif sums and filled < FILLED_SHARE and sums.squares * (n - count - 1) * SAMPLING_SHARE > 1:
        q_limit = limits.q_from_eigenvalues(sums, alpha)
    else:
        q_limit = limits.q_from_fitted_rows(residuals.sample_of(model, rows), sums, n, count, alpha)
    return Limits(t2_limit, max(q_limit, residuals.rounding_in_q(model, rows.dtype)), alpha)
