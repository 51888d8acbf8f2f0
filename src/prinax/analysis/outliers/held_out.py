"""T² and Q of normal rows that a model never saw: separate rows, or each block left out in turn."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial, reduce
from itertools import pairwise

import numpy as np

from prinax.analysis.outliers.distances import ruler_of
from prinax.analysis.outliers.limits import Distances
from prinax.analysis.outliers.residuals import live_components, measured, row_numbers, sampled
from prinax.core import FLOAT64, Array, Block, DType, Needs, Source, weights_of
from prinax.errors import PrinaxError, option
from prinax.fitting import Request
from prinax.fitting.assembly import assemble
from prinax.kinds.ruler import Ruler
from prinax.model import Model, altered
from prinax.solvers import ScaledTable, Tall, solve
from prinax.solvers.columns import require_rows, scaled_matrix, summarize
from prinax.solvers.direct import solve_directly
from prinax.solvers.moments import Moments, merge_moments
from prinax.steps.pipeline import Pipeline
from prinax.steps.prepared import Prepared
from prinax.steps.step import only_rows

FOLDS, MOST_FOLDS = 10, 50
MOST_SHARED_COLUMNS = 1500  # up to here, a d × d matrix is kept for each fold

Settle = Callable[[Block], tuple[Block, Array | float]]
Shown = list[tuple[Distances, Array]]  # with the share of its Q that each row shows
ByFold = dict[int, Moments | None]


def on_separate_rows(model: Model, rows: Source) -> Distances:
    """`rows` have been through the model's steps, and still have their gaps."""
    measure = partial(_measured, [ruler_of(model)], np.empty(0), _settler(model, False))
    return _as_if_complete(sampled(rows, measure, rows.estimated_rows))


def cross_validated(model: Model, fitted: Prepared, request: Request, margin: int) -> Distances:
    """Each contiguous block of the rows against a fit of the others.

    Neighbours in time are alike, so rows left out one by one would still look familiar. The fit
    also leaves out a `margin` of rows on each side of the block.
    """
    rows, settle = fitted.stepped().for_many_passes(), _settler(model, fitted.is_complete())
    counted = rows if settle is _as_it_is else rows.then(lambda block: settle(block)[0])
    whole = counted is rows and not fitted.weighted
    edges = _edges(model, counted, (fitted.kept.start or 0) if whole else None)
    rulers = []
    for fold in _fits(model, counted, fitted.vector, edges, margin, request):
        # A column that moves in one block alone has no scale in the others.
        scale = np.where(fold.std > 0, fold.scale, model.scale)
        rulers.append(ruler_of(altered(fold, scale=scale)))
    measure = partial(_measured, rulers, edges, settle)
    return _as_if_complete(sampled(rows, measure, model.n_samples))


def _settler(model: Model, complete: bool) -> Settle:
    if model.pipeline.filler is None or complete:
        return _as_it_is
    free = model.n_features - live_components(model)
    return partial(_settled, model.pipeline, free)


def _as_it_is(block: Block) -> tuple[Block, float]:
    return block, 1.0


def _settled(pipeline: Pipeline, free: int, block: Block) -> tuple[Block, Array | float]:
    """An imputed cell adds nothing to Q, so the second result is the share of its Q a row shows."""
    block, gaps = pipeline.settle(block)
    block = block.weighted(weights_of(block))
    if gaps is None or pipeline.missing != "impute" or not free:
        return block, 1.0
    return block, 1 - block.fetch(block.xp.count_nonzero(gaps, axis=1)) / free


def _measured(rulers: list[Ruler], edges: Array, settle: Settle, block: Block) -> Shown:
    block, shown = settle(block)
    shown = np.broadcast_to(shown, block.n_rows)
    samples = []
    for fold, keep in _by_fold(block, edges):
        keep &= shown >= 0.5
        (sample,) = measured(rulers[fold], block.where(keep))
        samples.append((sample, shown[keep]))
    return samples


def _as_if_complete(pieces: Shown) -> Distances:
    """With a share s of its degrees of freedom, Q has s times the mean and s times the variance."""
    sample = Distances.joined([sample for sample, _ in pieces])
    shown = np.concat([shares for _, shares in pieces])
    if (shown == 1).all():
        return sample
    roots = np.cbrt(sample.q / shown)
    middle = np.median(roots)
    return sample._replace(q=(middle + (roots - middle) * np.sqrt(shown)) ** 3)


def _by_fold(block: Block, edges: Array) -> Iterator[tuple[int, Array]]:
    """The folds that a block reaches into, each with a mask of its rows that have weight."""
    folds = np.searchsorted(edges, row_numbers(block), side="right")
    for fold in range(folds[0], folds[-1] + 1):
        yield fold, (folds == fold) & (weights_of(block) > 0)


def _edges(model: Model, rows: Source, first: int | None) -> Array:
    """The row numbers at which a new fold begins, so that all hold as many rows that count.

    Where every row counts, `first` is the number of the first.
    """
    n, spare = model.n_samples, model.n_samples - live_components(model) - 1
    folds = min(n, max(FOLDS, -(-n // max(spare, 1))))
    if spare < 1 or n < 3 or folds > MOST_FOLDS:
        raise PrinaxError(
            f"{n:,} rows are too few to fit {model.n_components:,} components with some rows left "
            f"out. Ask for a smaller {option('n_components')}, or give {option('calibration')}."
        )
    if first is not None:
        return first + n * np.arange(1, folds) // folds
    numbers = np.concat(sampled(rows, lambda block: [row_numbers(block)[weights_of(block) > 0]], n))
    edges: Array = numbers[len(numbers) * np.arange(1, folds) // folds]
    return edges


def _fits(
    model: Model, rows: Source, weights: Array | None, edges: Array, margin: int, request: Request
) -> Iterator[Model]:
    goal = request.goal(rows.dtype)._replace(keep=live_components(model), at_least=0)
    shared = model.solver.name == "covariance" and rows.width <= MOST_SHARED_COLUMNS
    cuts = np.unique([edges - margin, edges + margin])
    moments = _moments_by_fold(rows, cuts, request.scaling.kind == "minmax") if shared else {}
    for start, stop in pairwise([-np.inf, *edges.tolist(), np.inf]):
        start, stop = start - margin, stop + margin
        table = _table_without(rows, weights, start, stop, request)
        if shared:
            inside = range(cuts.searchsorted(start, "right"), cuts.searchsorted(stop) + 1)
            others = (deepcopy(each) for piece, each in moments.items() if piece not in inside)
            side = _Measured(table, require_rows(reduce(merge_moments, others)))
            solution = solve_directly(side, goal)
        else:
            solution, _ = solve(table, goal, request.options["solver"])
        blank, solved = Pipeline(None, rows.width), (solution, model.solver)
        yield Model(*assemble(blank, model.kind, solved, request, rows.dtype))


def _moments_by_fold(rows: Source, edges: Array, extremes: bool) -> ByFold:
    def of_block(block: Block) -> ByFold:
        parts = _by_fold(block, edges)
        return {at: Moments.of(block.where(keep), True, FLOAT64, extremes) for at, keep in parts}

    def merge(total: ByFold, more: ByFold) -> ByFold:
        return total | {fold: merge_moments(total.get(fold), more[fold]) for fold in more}

    return rows.reduce(of_block, merge, Needs(square=True))


class _Measured(Tall):
    """A table whose moments are known, so that its matrix costs no pass."""

    def __init__(self, table: ScaledTable, moments: Moments) -> None:
        super().__init__(table)
        self._moments = moments

    def matrix(self, dtype: DType) -> tuple[Array, Array]:
        scaling = self.table.scaling
        columns, products = summarize(self._moments, scaling)
        self.table.known_columns = columns
        magnitudes = self._moments.magnitudes() / columns.divisor * columns.multipliers**2
        return scaled_matrix(columns, products, scaling), magnitudes


def _table_without(
    rows: Source, weights: Array | None, start: float, stop: float, request: Request
) -> ScaledTable:
    def is_kept(numbers: Array, weights: Array | None) -> Array:
        outside = (numbers < start) | (numbers >= stop)
        return outside if weights is None else outside & (weights > 0)

    if rows.n_rows is None or rows.density is not None or rows.transposed() is None:
        rest = rows.then(lambda block: block.where(is_kept(row_numbers(block), block.weights)))
        rest.read_cost = rows.read_cost
        return ScaledTable(rest, request.scaling)
    kept = np.flatnonzero(is_kept(np.arange(rows.n_rows), weights))
    own = None if weights is None else weights[kept]
    return ScaledTable(only_rows(rows, kept), request.scaling, own)
