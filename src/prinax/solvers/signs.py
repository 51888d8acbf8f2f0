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
    slack = np.empty(len(components))
    for index, first in enumerate(deciding_variables(components)):
        weights = components[index] * np.sign(components[index, first])
        threshold = WITHIN * np.abs(weights).max()
        # Either no opposite weight can reach the threshold,
        # or the deciding one stays over it and no earlier opposite one reaches it.
        ahead = min(weights[first] - threshold, threshold + weights[:first].min(initial=0))
        slack[index] = max(threshold + weights.min(initial=0), ahead) / 2
    return slack
