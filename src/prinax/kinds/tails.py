"""Limits for T² and Q that follow the tail of the rows, be it light or heavy, but not outliers.

The bulk of the rows is grown from a core until it meets a gap or a clump. A limit is then a short
step beyond the bulk's own upper quantiles, taking the logarithm of a distance for normal there.
"""

from statistics import NormalDist
from typing import Any

import numpy as np

from prinax.core import Array

CORE = 0.75  # of the rows are taken to be clean
FEWEST_CLEAN = 0.69  # a larger group than the rest is part of the table, and no outliers
REACH = 2.6  # normal deviations of the logarithm, up to which a row joins the bulk at once
UNSURE = 6  # as with Student's t, a limit from n rows is 1 + UNSURE / n times as far out
TAIL_ROWS = 20  # beyond the highest quantile that is measured, if that is from 95% to 97.5%
ROUNDS = 50
SMALLEST = 1e-300
_normal = NormalDist().inv_cdf


class _Tail:
    """The logarithms of one statistic, in ascending order."""

    def __init__(self, values: Array, weights: Array) -> None:
        self.logs = np.log(np.nan_to_num(values, nan=np.inf).clip(SMALLEST, 1 / SMALLEST))
        self._order = self.logs.argsort()
        self._sorted, self._weights = self.logs[self._order], weights[self._order]

    def quantiles(self, among: Array, *shares: float) -> Any:
        """Between rows, as a new row is as likely to fall in any gap between them."""
        rows = among[self._order]
        weights = self._weights[rows]
        running, step = weights.cumsum(), weights.mean()
        places = (running - (weights - step) / 2) / (running[-1] + step)
        return np.interp(shares, places, self._sorted[rows])

    def beyond(self, among: Array, low: float, high: float, deviations: float) -> float:
        """So many normal deviations out, on the line through two quantiles."""
        a, b = self.quantiles(among, low, high)
        return float(b + (b - a) * (deviations - _normal(high)) / (_normal(high) - _normal(low)))

    def end(self, among: Array) -> float:
        """Where the bulk ends: a heavy tail goes on thinning out, while outliers start anew."""
        step = float(np.diff(self.quantiles(among, 0.5, 0.9))[0]) / 2
        edges = (
            self.beyond(among, 0.5, 0.9, REACH * (1 + 3 / among.sum()))
            + 1e-9
            + step * np.arange(-1, ROUNDS)
        )
        counts = np.diff(self._sorted.searchsorted(edges, "right"))
        thinning = (counts[1:] > 0) & (counts[1:] <= counts[:-1] + np.sqrt(counts[:-1]))
        return float(edges[1 + np.append(thinning, False).argmin()])


def lowest(values: Array, weights: Array, share: float = CORE) -> Array:
    """A mask of the rows with the lowest values that hold this share of the weight."""
    order = values.argsort()
    running = weights[order].cumsum()
    last = max(int(running.searchsorted(share * running[-1] * (1 + 1e-12), "right")) - 1, 0)
    return np.asarray(values <= values[order[last]])


def least_limits(components: Array, residual: float, alpha: float) -> Array:
    """Of normal rows with an even residual. Lower limits would cut between whole numbers."""
    count, width = components.shape
    freedom = np.maximum([count, width - count], 1)
    # The cube root of a χ² is nearly normal (Wilson and Hilferty).
    cubes = (1 - 2 / (9 * freedom) - _normal(alpha) * np.sqrt(2 / (9 * freedom))) ** 3
    return np.asarray(cubes * [count, residual])


def robust_limits(
    distances: Array, weights: Array, alpha: float, clean: Array | bool = False
) -> Array:
    """For each row of `distances` (T² and Q), what a share `alpha` of the clean rows passes.

    `clean` marks any that are known to be.
    """
    tails, everyone = [_Tail(values, weights) for values in distances], np.ones(len(weights), bool)
    middles = [tail.quantiles(everyone, 0.25, 0.5, 0.65) for tail in tails]
    outlying = [
        (x.logs - b) / max(c - a, 1e-6) for x, (a, b, c) in zip(tails, middles, strict=True)
    ]
    for bulk in lowest(np.max(outlying, axis=0), weights), everyone:
        for _ in range(ROUNDS):
            before, bulk = bulk, np.all([tail.logs <= tail.end(bulk) for tail in tails], axis=0)
            bulk |= clean
            if (bulk == before).all() or weights @ bulk < weights.sum() / 2:
                break
        if weights @ bulk >= FEWEST_CLEAN * weights.sum():
            break
    else:
        bulk = everyone
    beyond = max(float(np.clip(TAIL_ROWS / len(weights), 0.025, 0.05)), alpha)
    low, high = max(1 - 5 * beyond, 0.25), 1 - beyond
    reach = -_normal(alpha) * (1 + UNSURE / np.count_nonzero(bulk))
    logs = [tail.beyond(bulk, low, high, reach) for tail in tails]
    # The margin keeps rounding from deciding, where many rows share the value at the limit.
    over = np.max([tail.logs - log for tail, log in zip(tails, logs, strict=True)], axis=0)
    lift = max(over[lowest(over, weights, FEWEST_CLEAN)].max(), 0) if alpha < 0.1 else 0
    limits: Array = np.exp(np.minimum(np.add(logs, lift), 700)) * (1 + 1e-6)
    return limits
