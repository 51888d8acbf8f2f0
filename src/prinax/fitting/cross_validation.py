"""The number of components that best predicts cells which were hidden from the fit."""

from functools import partial
from typing import NamedTuple

import numpy as np

from prinax.core import Array, Block, Source
from prinax.solvers import Goal, Scaling
from prinax.steps.drawing import Drawn, dense_values, solve_sample, study
from prinax.steps.gaps import Filler, filler_from, mean_filler
from prinax.steps.step import columns_at

# The cells of the sample: a component too weak to show in so many adds little to a filled value.
CELLS_TO_FILL, CELLS_TO_COUNT = 60_000, 2_000_000
FEWEST_ROWS, FEWEST_COLUMNS = 250, 400  # that a sample has, where the table has as many
ROWS_BEFORE_COLUMNS = 500  # a sample takes more columns only once it has so many rows
FOLDS, ENOUGH_HIDDEN = 10, 3000  # each fold hides a tenth, and folds are added up to so many cells
MOST_ROUNDS, SETTLED = (
    20,
    0.02,
)  # for each rank; and the relative change of the error that ends them
PATIENCE = 2  # ranks without a gain, after which the search ends


class Prediction(NamedTuple):
    rank: int
    errors: dict[int, float]  # by rank: the hidden cells' squared error, over that of the means


def best_rank(source: Source, scaling: Scaling, cells: int) -> Prediction:
    """The lowest rank within a standard error of the best. No row may have been dropped."""
    width = min(source.width, max(FEWEST_COLUMNS, cells // ROWS_BEFORE_COLUMNS))
    columns = np.sort(np.random.default_rng(0).permutation(source.width)[:width])
    kind = scaling.kind and ("pareto" if scaling.kind == "pareto" else "zscore")
    marks = int(np.count_nonzero(columns >= source.width - scaling.indicators))
    count, finish = (
        max(FEWEST_ROWS, cells // width),
        partial(_of_sample, Scaling(kind, indicators=marks)),
    )
    return study(source, count, finish, lambda block: dense_values(columns_at(columns, block)))


@np.errstate(all="ignore")
def _of_sample(scaling: Scaling, drawn: Drawn) -> Prediction:
    values = np.where(np.isfinite(drawn.values), drawn.values, np.nan)
    values = values[:, np.count_nonzero(~np.isnan(values), axis=0) > 1]
    rows = ~np.isnan(values).all(axis=1)
    values, weights = np.ascontiguousarray(values[rows]), drawn.weights[rows]
    measured = values.shape[1] - scaling.indicators  # An indicator's siblings would give it away.
    if (most := min(values.shape[1] - 1, len(values) - 2)) < 1 or measured < 1:
        return Prediction(0, {0: 1.0})
    deviations = np.sqrt(np.nanvar(values, axis=0))
    power = {None: 0, "pareto": 0.5, "zscore": 1}[scaling.kind]
    units = np.where(deviations > 0, deviations, 1) ** power
    observed = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(values)))
    observed = observed[observed % values.shape[1] < measured]
    hidden = np.array_split(observed, min(FOLDS, len(observed)))
    hidden = hidden[: -(-ENOUGH_HIDDEN // len(hidden[0]))]
    folds = [_Fold(values, weights / weights.max(), units, cells) for cells in hidden]
    rank, best, losses = 0, 0, {0: np.concat([fold.losses for fold in folds])}
    while rank < most and sum(other > best for other in losses) < PATIENCE:
        rank = min(rank + 1 + rank // 8, most)
        losses[rank] = np.concat([fold.advance(rank, scaling) for fold in folds])
        best = rank if losses[rank].sum() < losses[best].sum() else best
    baseline = float(losses[0].sum())

    def is_as_good(rank: int) -> bool:
        """To do worse than the means is the greater harm, so they get two standard errors."""
        more = (losses[rank] - losses[best]) / (baseline or 1)
        return bool(more.sum() <= (1 if rank else 2) * more.std() * np.sqrt(len(more)) + 1e-12)

    errors = {rank: float(losses[rank].sum()) / baseline if baseline else 1.0 for rank in losses}
    return Prediction(next(filter(is_as_good, losses)), errors)


class _Fold:
    """The sample with some cells hidden, imputed at one rank after another."""

    def __init__(self, values: Array, weights: Array, units: Array, hidden: Array) -> None:
        self._hidden, self._truth, self._weights = hidden, values.take(hidden), weights
        rows, columns = np.divmod(hidden, len(units))
        self._factors = np.sqrt(weights[rows]) / units[columns]
        self._gappy = values.copy()
        self._gappy.put(hidden, np.nan)
        counts = weights @ ~np.isnan(self._gappy)
        means = weights @ np.nan_to_num(self._gappy) / np.maximum(counts, 1e-300)
        self._fill(mean_filler(np.where(counts > 0, means, np.nanmean(values, axis=0))))

    def _fill(self, filler: Filler) -> None:
        self._filled = filler.fill(Block(self._gappy), 1e-4).values
        self.losses: Array = ((self._filled.take(self._hidden) - self._truth) * self._factors) ** 2

    def advance(self, rank: int, scaling: Scaling) -> Array:
        for _ in range(MOST_ROUNDS):
            before = self.losses.sum()
            solution = solve_sample(self._filled, self._weights, scaling, Goal(rank, 1e-4, 1e-6))
            self._fill(filler_from(solution, min(rank, max(solution.columns.rank - 1, 0))))
            if abs(self.losses.sum() - before) <= SETTLED * before:
                break
        return self.losses
