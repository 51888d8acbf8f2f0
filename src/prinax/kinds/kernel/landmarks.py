"""The Nyström approximation: PCA of the rows' images in the span of a few landmarks."""

from functools import partial
from typing import NamedTuple

import numpy as np

from prinax.core import FLOAT64, Array, Block, Needs, Rows, Source, weights_of
from prinax.core.arrays import EPSILON
from prinax.errors import PrinaxError
from prinax.kinds.kernel.matrix import ROUNDING, Eigenpairs
from prinax.kinds.kernel.tiles import KernelFormula, Tiles, as_seen, diagonal, is_dense, on_host
from prinax.solvers import Goal, ScaledTable, Scaling, require_memory
from prinax.solvers.columns import require_rows, scaled_matrix, summarize
from prinax.solvers.eigen import eigen
from prinax.solvers.moments import Moments, merge_moments
from prinax.solvers.signs import rule_signs

SPANNED = 1e-11  # of the first eigenvalue of the landmarks' own kernel


def _mixed(bits: Array) -> Array:
    """SplitMix64's mixer, which leaves 0 as it is."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(bits ^ bits >> np.uint64(31))


@np.errstate(all="ignore")
def row_keys(rows: Rows) -> Array:
    """A number for each row that looks random, and depends on neither its place nor its storage."""
    cells = rows if is_dense(rows) else rows.data
    bits = _mixed((cells.astype(np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64))
    factors = _mixed(np.arange(1, rows.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    if is_dense(rows):
        return _mixed(bits @ factors)
    sums = np.append(np.uint64(0), np.cumsum(bits * factors[rows.indices]))
    return _mixed(np.diff(sums[rows.indptr]))


class _Landmarks(NamedTuple):
    keys: Array
    rows: Rows

    def first(self, count: int) -> "_Landmarks":
        keys, places = np.unique(self.keys, return_index=True)
        return _Landmarks(keys[:count], self.rows[places[:count]])


def draw_landmarks(source: Source, count: int) -> Rows:
    """The distinct rows with the smallest keys."""

    def of_block(block: Block) -> _Landmarks:
        rows = on_host(block)
        return _Landmarks(row_keys(rows), rows).first(count)

    def merge(one: _Landmarks, other: _Landmarks) -> _Landmarks:
        if is_dense(one.rows) and is_dense(other.rows):
            rows = np.concat([one.rows, other.rows])
        else:
            from scipy.sparse import csr_array, vstack

            rows = vstack([csr_array(one.rows), csr_array(other.rows)], "csr")
        return _Landmarks(np.concat([one.keys, other.keys]), rows).first(count)

    return source.reduce(of_block, merge).rows


class _Images(NamedTuple):
    moments: Moments | None
    cross: Array  # Σ w · image · (row − mean)ᵀ
    squares: float  # Σ w · k(row, row)

    def plus(self, more: "_Images") -> "_Images":
        moments = merge_moments(self.moments, more.moments)
        return _Images(moments, self.cross + more.cross, self.squares + more.squares)


def _images(
    tiles: Tiles, basis: Array, origin: Array, mean: Array, scale: Array, block: Block
) -> _Images:
    rows, weights = as_seen(on_host(block), origin, scale), weights_of(block)
    images = tiles.whole(rows) @ basis
    weighted = images.T * weights
    cross = weighted @ rows - np.outer(weighted.sum(axis=1), (mean - origin) / scale)
    moments = Moments.of(Block(images, block.start, block.weights), True, FLOAT64, False)
    return _Images(moments, cross, float(weights @ diagonal(tiles.formula, rows)))


def approximate(
    table: ScaledTable, goal: Goal, formula: KernelFormula, landmarks: Rows, origin: Array
) -> tuple[Eigenpairs, Array]:
    """The eigenpairs, and the variables' covariances with each component's scores."""
    count, columns = landmarks.shape[0], table.columns
    require_memory(f"A kernel of {count:,} landmarks", 64 * count**2)
    tiles = Tiles(formula, landmarks, centred=False)
    own = tiles.whole(landmarks)
    found = eigen(own.copy(), count)
    if not (rank := int(np.count_nonzero(found.values > SPANNED * found.values[0]))):
        raise PrinaxError("The kernel is nowhere positive on the landmarks. Change gamma or coef0.")
    basis = found.leading(rank).T / np.sqrt(found.values[:rank])
    of_block = partial(_images, tiles, basis, origin, columns.mean, columns.scale)
    needs = Needs(square=True, growth=-(-count // table.source.width))
    needs = needs if is_dense(landmarks) else Needs(growth=needs.growth)
    moments, cross, squares = table.source.reduce(of_block, _Images.plus, needs)
    scaling = Scaling(relative_weights=table.scaling.relative_weights)
    images, products = summarize(require_rows(moments), scaling)
    # The shares are of the true kernel's variance, so that they show what the landmarks miss.
    total = (squares - images.weight * float(images.mean @ images.mean)) / images.divisor
    total = max(total, images.total_variance)
    most = max(count, goal.keep if isinstance(goal.keep, int) else 0)  # Rows may repeat.
    found = eigen(scaled_matrix(images, products, scaling), rank)
    floor = max(ROUNDING * found.values[0], 8 * EPSILON[FLOAT64] * abs(squares) / images.divisor)
    values = np.pad(found.values * (found.values > floor), (0, most + 1 - rank))
    kept = live = int(np.count_nonzero(values))
    if isinstance(goal.keep, int | float):
        like = images._replace(total_variance=total, mean=np.zeros(most), rank=live)
        kept = goal.how_many(values, like)
    vectors = np.pad(found.leading(min(kept, live)), ((0, max(kept - live, 0)), (0, 0)))
    vectors *= rule_signs(vectors @ (own @ basis - images.mean).T)[:, None]
    means = own @ (basis @ images.mean)
    error = 16 * EPSILON[FLOAT64] * values[0] / (values[max(min(kept, live), 1) - 1] or 1)
    pairs = Eigenpairs(values[: kept + 1], vectors @ basis.T, means, total, error, "nyström", 1)
    return pairs, vectors @ cross / images.divisor
