"""What a fit leaves over, as far as the limit of Q needs to know it."""

from collections.abc import Callable
from functools import partial
from operator import iadd

import numpy as np

from prinax.analysis.outliers.distances import ruler_of
from prinax.analysis.outliers.limits import Distances, PowerSums
from prinax.core import NO_NEEDS, Array, Block, Needs, Source, T, weights_of
from prinax.core.arrays import EPSILON, FLOAT32, FLOAT64, DType
from prinax.errors import PrinaxError, option
from prinax.fitting.weighting import require_known_weights
from prinax.kinds.ruler import Ruler
from prinax.model import Model, fitted
from prinax.solvers import ScaledTable, Scaling, Tall

PROBES = 16
MOST_SAMPLED = 1_000_000  # rows whose T² and Q are kept to set a limit
GOLDEN = (5**0.5 - 1) / 2
# Discarded eigenvalues under this share of the variance may be mostly the solver's rounding.
RESOLVED = {FLOAT32: 1e-4, FLOAT64: 1e-10}
# The share of the variance that rounding in the components can leave in Q.
LEAKED = {FLOAT32: 1e-10, FLOAT64: 1e-22}


def live_components(model: Model) -> int:
    """How many components T² sums over. Refuses a model on which it has no distribution."""
    fitted(model, "The search for outliers")
    count, n = int(np.count_nonzero(~model.decomposition.null)), model.effective_samples
    require_known_weights(model, "A limit")
    if not model.pipeline.scaler.center:
        raise PrinaxError(f"T² and Q are distances from the mean: drop {option('center', False)}.")
    if n <= count + 1 + 1e-9:
        raise PrinaxError(
            f"{count:,} components fit {n:,.6g} rows exactly, so that no row can stand out. "
            f"Ask for a smaller {option('n_components')}."
        )
    return count


def filled_share(model: Model) -> float:
    """Each cell that the fit filled takes a degree of freedom from Q: what share of them all?"""
    free = model.n_features - live_components(model)
    return model.pipeline.filled_cells / model.n_samples / free


def rounding_in_q(model: Model, dtype: DType) -> float:
    """The most that rounding gives a row that lies within the components: no limit is under it."""
    if np.count_nonzero(~model.decomposition.null) == model.n_features:
        return 0.0
    units = np.where(model.std > 0, EPSILON[dtype], 4 * EPSILON[FLOAT64])
    steps = units * (np.abs(model.offset) + 5 * model.std) / model.scale
    outside = np.maximum(1 - (model.components[~model.decomposition.null] ** 2).sum(axis=0), 0)
    return max(float(steps**2 @ outside) + LEAKED[dtype] * model.total_variance, 1e-300)


def is_resolved(model: Model, dtype: DType) -> bool:
    return model.decomposition.residual_variance > RESOLVED[dtype] * model.total_variance


def power_sums(model: Model, rows: Source) -> PowerSums:
    """Of the discarded eigenvalues: exact where the solver computed them, else estimated."""
    total = model.decomposition.residual_variance
    if model.decomposition.discarded is not None:
        shares = model.decomposition.discarded / total
        return PowerSums(total, float(shares @ shares), float(shares**2 @ shares))
    table = ScaledTable(rows.for_many_passes(), Scaling())
    columns, side = table.columns, Tall(table)
    table.known_columns = columns._replace(scale=model.scale)
    # Whatever the kind of weights, the divisor is the one that gives the model's variance.
    unit = total * float(columns.variances @ model.scale**-2) / model.total_variance

    def times(vectors: Array) -> Array:
        product = side.times(_without(vectors, model.components), table.precisions()[0]) / unit
        return _without(product, model.components)

    return PowerSums(total, *_estimated_powers(times, model.n_features))


def _without(vectors: Array, basis: Array) -> Array:
    rest: Array = vectors - (vectors @ basis.T) @ basis
    return rest


def _estimated_powers(times: Callable[[Array], Array], size: int) -> tuple[float, float]:
    """tr A² and tr A³ in three passes, where tr A = 1 (Hutch++: Meyer, Musco, Musco, Woodruff).

    They are measured along the directions where A is largest, and by random probes elsewhere.
    """
    random = np.random.default_rng(0)
    leading = np.linalg.qr(times(random.standard_normal((PROBES, size))).T)[0].T
    vectors = np.concat([leading, _without(random.standard_normal((PROBES, size)), leading)])
    once = times(vectors)
    powers = np.array([np.vecdot(*x) for x in ((vectors, once), (once, once), (once, times(once)))])
    measured, probed = powers[:, : len(leading)].sum(axis=1), powers[:, len(leading) :].sum(axis=1)
    # The probes' error in the first power is known, and is much the same in the others.
    if measured[0] < 1 and probed[0] > 1e-9:
        measured += probed * (1 - measured[0]) / probed[0]
    return float(measured[1]), float(measured[2])


def sampled(
    source: Source, measure: Callable[[Block], list[T]], n_rows: int | None, needs: Needs = NO_NEEDS
) -> list[T]:
    """What `measure` gives for each block. Of very many rows, only an even share has weight."""
    share = MOST_SAMPLED / max(n_rows or 1, 1)

    def thinned(block: Block) -> list[T]:
        # Unlike a stride, the golden ratio cannot fall in step with a cycle in the data.
        chosen = row_numbers(block) * GOLDEN % 1 < share
        return measure(block.weighted(chosen * weights_of(block)))

    return source.reduce(measure, iadd, needs) if share >= 1 else source.reduce(thinned, iadd)


def sample_of(model: Model, rows: Source) -> Distances:
    ruler = ruler_of(model)
    needs = ruler.needs(rows) if model.pipeline.weights is False else NO_NEEDS
    return Distances.joined(sampled(rows, partial(measured, ruler), model.n_samples, needs))


def measured(ruler: Ruler, block: Block) -> list[Distances]:
    """T² and Q of the rows that have weight."""
    block = block.where(weights_of(block) > 0)
    return [Distances(*ruler.distances(block), weights_of(block))]


def row_numbers(block: Block) -> Array:
    return np.arange(block.start, block.start + block.n_rows)
