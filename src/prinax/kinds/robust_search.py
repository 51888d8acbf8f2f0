"""Finding the rows of a sample that fit together.

The search starts from the rows that are least outlying along many directions (Stahel and Donoho, as
in Hubert, Rousseeuw and Vanden Branden's ROBPCA), and refits a few times on the rows within the
limits of T² and Q.
"""

from typing import NamedTuple

import numpy as np

from prinax.core import FLOAT64, Array, Block
from prinax.kinds.ruler import Ruler
from prinax.kinds.tails import least_limits, lowest, robust_limits
from prinax.solvers import Goal, Scaling, Solution
from prinax.steps.drawing import solve_sample
from prinax.steps.gaps import Filler, filler_from, mean_filler
from prinax.steps.scaler import Scaler

DIRECTIONS, DIRECTION_ROWS = 250, 500
FOLDS, ROUNDS = 4, 4
MOST_COMPONENTS, FILLING_COMPONENTS = 30, 10
ALPHA = 0.005  # of clean rows, that each of the two limits sets aside
RESOLVED = 1e-14  # of the variance: a smaller eigenvalue or Q is rounding


class Units(NamedTuple):
    """How the fit scales a column: by this power of its spread, over its emphasis."""

    power: float = 0
    emphasis: Array | float = 1

    def of(self, spread: Array) -> Array:
        scale: Array = np.where(spread > 0, spread, 1) ** self.power / self.emphasis
        return scale


class Trial(NamedTuple):
    """A fit of some rows, with what fills their gaps and the limits of T² and Q."""

    ruler: Ruler
    filler: Filler
    limits: Array


class RobustSearch:
    def __init__(self, values: Array, weights: Array, units: Units, goal: Goal) -> None:
        self._centre, self._spread = centre_and_spread(values)
        self._units, self._goal, self._steps = units, goal, _grid_steps(values)
        scaled = np.nan_to_num((values - self._centre) / units.of(self._spread)).clip(-1e100, 1e100)
        # Ordered by their contents, so that the order of the rows changes nothing.
        order = np.argsort(np.vecdot(scaled, scaled) + scaled.sum(axis=1) / np.pi, kind="stable")
        self._gappy, self._weights = Block(values[order]), weights[order] / weights.mean()
        self._start = lowest(_outlyingness(scaled[order]), self._weights)

    def run(self) -> Trial:
        kept, filler = self._start, mean_filler(self._centre)
        folds = np.arange(len(kept)) % FOLDS
        for round in range(ROUNDS):
            rows = filler.fill(self._gappy).values
            ruler, filler, least = self._trial(rows, kept)
            # Each row is measured by a fit without it, or those left out would stay out.
            distances, count = np.empty((2, len(rows))), len(ruler.components)
            for fold in range(FOLDS):
                others = self._trial(rows, kept & (folds != fold), count).ruler
                distances[:, fold::FOLDS] = others.distances(Block(rows[fold::FOLDS]))
            limits = np.maximum(robust_limits(distances, self._weights, ALPHA), least)
            before, kept = kept, np.asarray((distances <= limits[:, None]).all(axis=0))
            if round and np.mean(kept != before) < 0.005:
                break
        rows = filler.fill(self._gappy).values
        ruler = self._trial(rows, kept, count).ruler
        # The rows that were kept must also pass this last fit, which they took part in.
        farthest = np.max(ruler.distances(Block(rows[kept])), axis=1)
        return Trial(ruler, filler, np.maximum(limits, farthest * (1 + 1e-6)))

    def _trial(self, rows: Array, kept: Array, count: int | None = None) -> Trial:
        """With so many components, or else those asked for, and with the least sensible limits."""
        own = rows[kept] - self._centre
        # Never under the first spread, or a scale could shrink along with the rows kept.
        spread = np.maximum(own.std(axis=0), self._spread) if self._units.power else self._spread
        scale = self._units.of(spread)
        solution = self._solve(own / scale, self._weights[kept], count)
        columns, values = solution.columns, solution.values[: len(solution.components)]
        live = int(np.count_nonzero(values > max(RESOLVED, self._goal.tie**2) * values[:1]))
        live = min(live, solution.n_components, MOST_COMPONENTS, max(columns.n_rows // 4, 1))
        components, values = solution.components[:live], values[:live]
        mean, std = self._centre + columns.mean * scale, columns.std * scale
        grain = (self._steps / scale) ** 2 / 2
        along = components**2 @ grain
        ruler = Ruler.of(Scaler(mean, std, mean, scale), components, np.maximum(values, along))
        sizes, total = (np.abs(mean) + 5 * std) / scale, columns.total_variance
        rounding = max(self._goal.tie**2 / 10 * float(sizes @ sizes), RESOLVED * total)
        left = max(total - values.sum(), grain.sum() - along.sum(), 0) + rounding
        rank = max(min(live, columns.rank - 1, columns.n_rows - 2, FILLING_COMPONENTS), 0)
        filler = Filler(mean, scale, filler_from(solution, rank).factors)
        return Trial(ruler, filler, least_limits(components, left, 2 * ALPHA))

    def _solve(self, scaled: Array, weights: Array, count: int | None) -> Solution:
        keep = self._goal.keep if count is None else count
        if not isinstance(keep, float):
            asked = keep if isinstance(keep, int) else MOST_COMPONENTS
            keep = min(asked, MOST_COMPONENTS, *scaled.shape)
        goal = Goal(keep, 1e-4, 1e-6, self._goal.at_least * (count is None))
        return solve_sample(scaled, weights, Scaling(), goal)


def centre_and_spread(values: Array) -> tuple[Array, Array]:
    """Medians, and deviations from them. A column that is mostly one value gets its usual one."""

    def quantile(table: Array, share: float) -> Array:
        counts = np.count_nonzero(~np.isnan(table), axis=1)
        places = np.maximum(counts - 1, 0) * share
        table, columns = np.sort(table), np.arange(len(table))
        low, high = (table[columns, step(places).astype(int)] for step in (np.floor, np.ceil))
        return np.asarray(np.nan_to_num(low + (high - low) / 2))

    columns = np.ascontiguousarray(values.T)
    centre = quantile(columns, 0.5)
    deviations = np.abs(columns - centre[:, None])
    spread = quantile(deviations, 0.7) / 1.036
    if (flat := spread <= 1e-14 * np.abs(centre)).any():
        spread[flat] = np.nan_to_num(deviations[flat]).std(axis=1)
    return centre, np.where(spread > 1e-14 * np.abs(centre), spread, 0)


def _grid_steps(values: Array) -> Array:
    """For a column of few values, such as 0 and 1, the least step between them; otherwise 0.

    One such step does not make an outlier, even where all other rows agree.
    """
    steps = np.nan_to_num(np.diff(np.sort(values.T), axis=1))
    few = np.count_nonzero(steps, axis=1) <= min(len(values) // 8, 20)
    least = np.where(steps > 0, steps, np.inf).min(axis=1)
    return np.where(few & (least < np.inf), least, 0)


def _outlyingness(rows: Array) -> Array:
    """The most that each row stands out, along lines through two rows and along components."""
    random, (n_rows, width) = np.random.default_rng(0), rows.shape
    pairs = random.integers(n_rows, size=(2, DIRECTIONS))
    some = slice(None, None, -(-n_rows // DIRECTION_ROWS))
    # A clump lies along a leading component, however little it stands out in any pair of rows.
    lengths = np.sqrt(np.vecdot(rows[some], rows[some]))[:, None]
    tamed, goal = (
        rows[some] / lengths.clip(np.median(lengths) or 1),
        Goal(min(10, width, n_rows), 1e-4, 1e-6),
    )
    leading = solve_sample(tamed, np.ones(len(tamed)), Scaling(), goal).components
    along = np.concat([rows[pairs[0]] - rows[pairs[1]], leading]) @ rows.T
    # The shortest stretch that holds most of the rows, which a clump on one side cannot move.
    ordered = np.sort(along[:, some])
    half = int(0.7 * ordered.shape[1])
    lines = np.arange(len(along))
    first = (ordered[:, half:] - ordered[:, :-half]).argmin(axis=1)
    low, high = ordered[lines, first], ordered[lines, first + half]
    along -= ((low + high) / 2)[:, None]
    along /= np.where(high - low > 1e-9 * np.abs(high), high - low, np.inf)[:, None]
    along[lines[:DIRECTIONS], pairs] = 0  # In many dimensions, a row stands out along its own line.
    most: Array = np.abs(along, out=along).max(axis=0).astype(FLOAT64)
    return most
