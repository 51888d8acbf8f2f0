"""What rounding does to eigenvalues and to signs."""

import numpy as np

from prinax.core.arrays import EPSILON, FLOAT64, Array

# From the typical rounding error of an eigenvalue to a bound on it.
MARGIN = 16
# Under this share of the first eigenvalue, an eigenvalue is rounding.
ZERO = 1e-27
DISTINCT, DISTINCT_ANGLE = 0.0095, 1e-3  # a component 1% from its neighbours is so exact
PROMISED = 1e-12  # under this share of the first eigenvalue, an SVD's own accuracy is the bound


def svd_error(values: Array) -> Array:
    """The error that a float64 SVD of the rows leaves in each eigenvalue."""
    errors: Array = 8 * EPSILON[FLOAT64] * np.sqrt(values[:1]) * np.sqrt(values)
    return errors


def relative_error(errors: Array, values: Array) -> float:
    promised = values > PROMISED * values[:1]
    return float((errors[promised] / values[promised]).max(initial=EPSILON[FLOAT64]))


def tied(values: Array, tie: float) -> Array:
    """For each value but the last, whether the next one is too close to tell apart."""
    close: Array = values[:-1] - values[1:] <= tie * values[:-1]
    return close


def turns_per_noise(values: Array, places: Array | slice, tie: float) -> Array:
    """The squared angle by which each component in these places turns towards each other.

    It is for an error between the two as large as the first eigenvalue: that over their gap.
    """
    kept, others = values[places, None] / values[0], values / values[0]
    gaps = np.abs(kept - others)
    gaps[gaps <= tie * kept] = np.inf
    # From the wide side, a turn towards a larger component is magnified by their ratio.
    turns: Array = np.maximum(others / kept, 1) / gaps**2
    return turns


def peak_squares(components: Array, size: int) -> Array:
    """Each one's largest squared weight. Unknown ones, up to `size`, count as the most peaked."""
    peaks = np.maximum(components.max(axis=1), -components.min(axis=1))
    squares: Array = np.append(peaks, np.full(size - len(peaks), peaks.max())) ** 2
    return squares


def weight_errors(values: Array, noise: Array, components: Array, tie: float) -> Array:
    """How far rounding may have moved any one weight of each component.

    Noise of size √(eⱼeₖ) turns component k towards j, and so moves its weights by at most that
    angle times j's largest weight. Unknown components count as the noisiest of the known.
    """
    count, unknown = len(components), len(values) - len(components)
    noise = np.append(noise[:count], np.full(unknown, noise[:count].max())) / values[0]
    turns, peaks = turns_per_noise(values, slice(count), tie), peak_squares(components, len(values))
    errors: Array = np.sqrt(noise[:count] * (turns @ (noise * peaks)))
    return errors


def has_own_sign(values: Array, count: int, tie: float) -> Array:
    """For each of the first `count` components, whether it is tied with neither neighbour."""
    close = np.concat([[False], tied(values, tie), [False]])
    alone: Array = ~(close[:-1] | close[1:])[:count]
    return alone
