"""From the components of the resamples to intervals.

Plain percentiles fall short of their level in two ways, as a sample spreads its eigenvalues apart:
the first ones come out too large, and near neighbours seem better separated than they are.
"""

from typing import NamedTuple

import numpy as np

from prinax.core import Array
from prinax.errors import announce, listing
from prinax.model import Model

LEAST_TAIL = 0.2  # of the tail that the level asks for
ABSENT = 1e-5  # of its eigenvalue in the fit, a component with so little is not in the resample


class Draws(NamedTuple):
    """The components of each resample, which runs along the last axis."""

    values: Array  # k × resamples
    swapped: Array  # k × resamples: whether the component had another rank there
    loadings: Array  # d × k × resamples, over the fit's √eigenvalue


def aligned(values: Array, components: Array, model: Model) -> Draws:
    """For each resample, the components that match the model's best, pointing their way."""
    cosines = model.components @ components.mT
    order = np.abs(cosines).argmax(axis=2)
    for resample in np.flatnonzero((np.diff(np.sort(order)) == 0).any(axis=1)):
        from scipy.optimize import linear_sum_assignment

        order[resample] = linear_sum_assignment(cosines[resample] ** 2, maximize=True)[1]
    signs = np.copysign(1, np.take_along_axis(cosines, order[:, :, None], axis=2))
    places = np.arange(len(order))[:, None], order
    loadings = components[places] * signs * np.sqrt(values[places] / model.eigenvalues)[:, :, None]
    return Draws(values[places].T, (order != np.arange(model.n_components)).T, loadings.T)


def interval_ends(draws: Draws, model: Model, level: float) -> tuple[Array, Array]:
    """For the eigenvalues (k × 2) and the loadings (d × k × 2). The draws are sorted in place."""
    value_ends = np.zeros((model.n_components, 2))
    loading_ends = np.zeros((model.n_features, model.n_components, 2))
    tail, unknown = (1 - level) / 2, []
    for index, (values, swapped) in enumerate(zip(draws.values, draws.swapped, strict=True)):
        value = model.eigenvalues[index]
        if np.median(values) < ABSENT * value:
            unknown.append(model.component_names[index])
            value_ends[index] = 0, model.total_variance
            loading_ends[:, index] = np.outer(np.sqrt(model.pipeline.scaler.variances), [-1, 1])
            continue
        # The resamples are biased against the fit, as the fit is against the truth: so twice.
        value_ends[index] = _quantiles(values, tail) * (value / values.mean()) ** 2
        # Matching hides the largest turns, those past a neighbour, so they count as misses.
        narrower = max(tail - swapped.mean() / 2, LEAST_TAIL * tail)
        loading_ends[:, index] = _quantiles(draws.loadings[:, index], narrower) * np.sqrt(value)
    if unknown:
        announce(
            f"Most resamples have too few distinct rows for {listing(unknown)}, "
            "so those intervals span all that is possible."
        )
    if model.pipeline.scaler.zscored and model.pipeline.scaler.center:
        value_ends = value_ends.clip(max=model.total_variance)
    return value_ends, loading_ends


def _quantiles(draws: Array, tail: float) -> Array:
    """The two values that cut off `tail` on each side. Sorting beats np.quantile severalfold."""
    draws.sort()
    count = draws.shape[-1]
    places = np.clip(np.array([tail, 1 - tail]) * (count + 1) - 1, 0, count - 1)
    below, above = draws[..., np.floor(places).astype(int)], draws[..., np.ceil(places).astype(int)]
    between: Array = below + (above - below) * (places % 1)
    return between
