"""Which rows of a table do not fit the rest: Hotelling's T² and the residual Q."""

from typing import Any

from prinax.analysis.outliers.limits import (
    Limits,
    checked_alpha,
    q_from_eigenvalues,
    q_from_fitted_rows,
    t2_of_fitted_rows,
    t2_of_new_rows,
)
from prinax.analysis.outliers.residuals import (
    filled_share,
    fitted_rows,
    is_resolved,
    live_components,
    power_sums,
    rounding_in_q,
    sample_of,
)
from prinax.analysis.outliers.screening import Screening
from prinax.core import Source
from prinax.fitting.fitter import fit_source
from prinax.fitting.options import Components, Options
from prinax.fitting.preparing import prepare
from prinax.model import Model
from prinax.progress import ProgressBar
from prinax.storage.opening import as_source

# Sampling alone spreads the eigenvalues, and so adds θ₁²/n to θ₂. Over this share of θ₂, as when
# the rows are not many more than the columns, a limit from the eigenvalues flags far too little.
SAMPLING_SHARE = 0.2
# Filled cells change their rows' Q. Over this share of them, the eigenvalues mislead too.
FILLED_SHARE = 0.002


def outliers(
    data: Any, n_components: Components = 0.9, alpha: float = 0.01, **options: Any
) -> Screening:
    """Fit a table, and flag its rows that are extreme within the components or far off them.

    Args:
        data: Anything that `fit` takes.
        n_components: As for `fit`. What they leave over is what Q measures.
        alpha: The share of clean rows that each of the two limits flags by chance.
        options: Any of `fit`'s, except `center=False`.
    """
    checked, given = Options(n_components, **options), as_source(data)
    alpha = checked_alpha(alpha)
    with ProgressBar("Screening", checked.progress):
        model, _ = fit_source(given, checked)
        return screen(model, given, alpha, weights=checked.weights, device=checked.device)


def screen(
    model: Model, data: Any, alpha: float = 0.01, *, weights: Any = None, device: str | None = None
) -> Screening:
    """`outliers` with a model that is already fitted to this data, with these weights."""
    names = model.columns and [*model.columns, *[weights] * isinstance(weights, str)]
    given = as_source(data)
    options = Options(
        **model.recipe._asdict(), weights=weights, missing=model.missing, device=device
    )
    limits = textbook_limits(model, as_source(given, names), options, checked_alpha(alpha), False)
    return Screening(model, limits, given, device)


def textbook_limits(
    model: Model, given: Source, options: Options, alpha: float, new_rows: bool
) -> Limits:
    """For the rows that the model was fitted to, or for new ones."""
    count, n = live_components(model), model.effective_samples
    t2_limit = (t2_of_new_rows if new_rows else t2_of_fitted_rows)(n, count, alpha)
    if count == model.n_features:
        return Limits(t2_limit, 0.0, alpha)
    rows = fitted_rows(model, prepare(given, options).source)
    sums = power_sums(model, rows) if is_resolved(model, given.dtype) else None
    filled = filled_share(model)
    if sums and new_rows:
        # An imputed cell adds nothing to the eigenvalues, and in a new row it may be there.
        shown = max(1 - filled, 0.5) if model.missing == "impute" else 1
        q_limit = q_from_eigenvalues(sums, alpha) / shown
    elif sums and filled < FILLED_SHARE and sums.squares * (n - count - 1) * SAMPLING_SHARE > 1:
        q_limit = q_from_eigenvalues(sums, alpha)
    else:
        q_limit = q_from_fitted_rows(sample_of(model, rows), sums, n, count, alpha)
    return Limits(t2_limit, max(q_limit, rounding_in_q(model, given.dtype)), alpha)
