"""The sign rule, and how much error it can bear."""

import numpy as np

from prinax.core.arrays import Array

WITHIN = 1 - 1e-4  # of the largest weight, a weight counts as tied with it


def deciding_variables(components: Array) -> Array:
    """For each component, the first variable whose weight is within 0.01% of the largest."""
    sizes = np.abs(components)
    first: Array = (sizes >= WITHIN * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return first


def rule_signs(components: Array) -> Array:
    """The ±1 for each component that makes its deciding variable positive."""
    deciding = map(components.item, range(len(components)), deciding_variables(components).tolist())
    return np.array([-1.0 if weight < 0 else 1.0 for weight in deciding])


def sign_slack(components: Array) -> Array:
    """For each component, how far every weight may be off without changing its sign."""
    highest, lowest = components.max(axis=1), -components.min(axis=1)
    peaks = np.maximum(highest, lowest)
    # Either no opposite weight can reach the threshold,
    slack: Array = WITHIN * peaks - np.minimum(highest, lowest)
    # or the deciding one stays over it and no earlier opposite one reaches it.
    close = np.flatnonzero(slack < (1 - WITHIN) * peaks)
    for index, first in zip(close, deciding_variables(components[close]), strict=True):
        weights = components[index] * np.sign(components[index, first])
        threshold = WITHIN * peaks[index]
        ahead = min(weights[first] - threshold, threshold + weights[:first].min(initial=0))
        slack[index] = max(slack[index], ahead)
    return slack / 2


def signs_hold(components: Array, errors: Array) -> Array:
    """For each component, whether its sign is the same with each weight off by up to its error."""
    least, most = np.abs(components) - errors, np.abs(components) + errors
    may_decide = most >= WITHIN * least.max(axis=1, keepdims=True)
    must_decide = least >= WITHIN * most.max(axis=1, keepdims=True)
    opposite = components * rule_signs(components)[:, None] < errors
    hold: Array = ~(may_decide & opposite & (must_decide.cumsum(axis=1) == 0)).any(axis=1)
    return hold
