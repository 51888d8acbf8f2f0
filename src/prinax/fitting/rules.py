"""Rules for how many components to keep."""

import numpy as np

from prinax.arrays import Array
from prinax.errors import PrinaxError
from prinax.solvers.columns import Columns
from prinax.solvers.goal import Rule


def minka(values: Array, columns: Columns) -> int:
    """The rank with the most evidence under probabilistic PCA (Minka, 2000, equation 30)."""
    from scipy.special import gammaln

    n, d = columns.effective_rows, len(columns.mean)
    if columns.n_rows < d:
        raise PrinaxError("n_components='mle' is only supported if n_samples >= n_features.")
    # Beyond the last real eigenvalue the evidence is unbounded, so the search ends there.
    floor = 1e-15 * values[0]
    best, most = -np.inf, 1
    frames = separations = 0.0
    for k in range(1, min(d - 1, int((values > floor).sum())) + 1):
        kept, last, noise = values[:k], values[k - 1], max(values[k:].mean(), floor)
        frames += gammaln((d - k + 1) / 2) - np.log(np.pi) * (d - k + 1) / 2 - np.log(2)
        parameters = d * k - k * (k + 1) / 2
        with np.errstate(divide="ignore", invalid="ignore"):
            separations += np.log(last - values[k:]).sum() + np.log(1 / last - 1 / kept[:-1]).sum()
            curvature = separations + (d - k) * np.log(1 / noise - 1 / kept).sum()
        likelihood = -n / 2 * (np.log(kept).sum() + (d - k) * np.log(noise))
        volume = (parameters + k) / 2 * (np.log(2 * np.pi) - np.log(n)) - curvature / 2
        if np.inf > (evidence := frames + likelihood + volume) > best:
            best, most = evidence, k
    return most


def rule_named(name: str) -> Rule:
    return {"mle": minka}[name]
