"""A kernel between any rows and the held ones, a tile at a time, so that it stays in cache."""

from itertools import pairwise
from operator import iadd
from typing import NamedTuple

import numpy as np

from prinax.core import FLOAT64, Array, Block, DType, Needs, Rows, Source
from prinax.core.threads import fold, own_threads
from prinax.errors import PrinaxError

KERNELS = "rbf", "poly", "sigmoid", "cosine", "linear"
TILE, LONG_TILE = 152, 768  # rows a side; the second for sparse or wide rows
WIDE = 128  # columns, from which the product outweighs the traffic to the cache
# Under this γ‖x‖², an RBF kernel is so near 1 that centring would cancel its digits. Over the
# second, ‖x‖² + ‖y‖² − 2xy would cancel those of the distance.
NEAR_ONE, FAR_OUT = 0.02, 1e4


class KernelFormula(NamedTuple):
    name: str
    gamma: float
    degree: float
    coef0: float


def spans(count: int, size: int) -> list[slice]:
    parts = -(-count // size)
    return [slice(*ends) for ends in pairwise(count * at // parts for at in range(parts + 1))]


def is_dense(rows: Rows) -> bool:
    return isinstance(rows, np.ndarray)


def _dense(rows: Rows) -> Array:
    return np.asarray(rows if is_dense(rows) else rows.toarray())


def _squares(rows: Rows) -> Array:
    return np.asarray((rows * rows).sum(axis=1))


def _beside(rows: Rows, first: Array, second: Array) -> Rows:
    if is_dense(rows):
        return np.column_stack([rows, first, second])
    from scipy.sparse import csr_array, hstack

    return hstack([rows, csr_array(np.column_stack([first, second]))], "csr")


class Tiles:
    """With `centred`, all tiles may lack one constant, which the caller's centring removes."""

    def __init__(self, formula: KernelFormula, rows: Rows, centred: bool = True) -> None:
        self.formula, self.count = formula, rows.shape[0]
        self.size = TILE if is_dense(rows) and rows.shape[1] < WIDE else LONG_TILE
        self.spans = spans(self.count, self.size)
        reach = formula.gamma * _squares(rows).max() if formula.name == "rbf" else 1
        self._less_one, self._by_differences = centred and reach < NEAR_ONE, reach > FAR_OUT
        turned = (self._operand(rows[span], held=True).T for span in self.spans)
        self._held = [np.ascontiguousarray(x) if is_dense(x) else x.tocsr() for x in turned]

    def operand(self, rows: Rows) -> Rows:
        """Rows as `tile` takes them."""
        return self._operand(rows, held=False)

    def _operand(self, rows: Rows, held: bool) -> Rows:
        name, gamma = self.formula[:2]
        if name == "cosine":
            lengths = np.sqrt(_squares(rows))
            unit = rows * (1 / np.where(lengths > 0, lengths, 1))[:, None]
            return unit if is_dense(unit) else unit.tocsr()
        if name != "rbf" or self._by_differences:
            return rows * gamma if held and name in ("poly", "sigmoid") else rows
        # With two more columns, the product is the exponent itself. exp2 is quicker than exp.
        squares, ones = _squares(rows), np.ones(rows.shape[0])
        if not held:
            return _beside(rows, squares, ones)
        rate = gamma if self._less_one else gamma / np.log(2)
        return _beside(rows * (2 * rate), -rate * ones, -rate * squares)

    def tile(self, operand: Rows, index: int, out: Array | None = None) -> Array:
        """The kernel between some rows and the held ones of `spans[index]`."""
        (name, gamma, degree, coef0), held = self.formula, self._held[index]
        if self._by_differences:
            from scipy.spatial.distance import cdist

            tile: Array = cdist(_dense(operand), _dense(held).T, "sqeuclidean", out=out)
            return np.exp(np.multiply(tile, -gamma, out=tile), out=tile)
        if is_dense(operand) and is_dense(held):
            tile = np.matmul(operand, held, out=out)
        else:
            tile = _dense(operand @ held)
        if name == "rbf":
            return (np.expm1 if self._less_one else np.exp2)(tile, out=tile)
        if name in ("poly", "sigmoid"):
            tile += coef0
            return np.tanh(tile, out=tile) if name == "sigmoid" else _power(tile, degree)
        return tile

    def times(self, rows: Rows, matrix: Array) -> Array:
        """The kernel between these rows and all held ones, times a matrix."""
        parts = [np.ascontiguousarray(matrix[span]) for span in self.spans]
        result = np.zeros((rows.shape[0], matrix.shape[1]))

        def fill(span: slice) -> int:
            operand, total = self.operand(rows[span]), result[span]
            for index, part in enumerate(parts):
                total += self.tile(operand, index) @ part
            return 0

        if len(result):
            with own_threads() as workers:
                fold(spans(len(result), self.size), fill, iadd, workers)
        return finite(result)

    def whole(self, rows: Rows) -> Array:
        operand = self.operand(rows)
        return finite(np.hstack([self.tile(operand, at) for at in range(len(self.spans))]))


def _power(tile: Array, degree: float) -> Array:
    if degree not in (2, 3, 4):
        return np.power(tile, degree, out=tile)
    # NumPy's general power takes ten times as long.
    square: Array = tile * tile
    return square if degree == 2 else np.multiply(square, tile if degree == 3 else square, out=tile)


def finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise PrinaxError(
            "The kernel is not finite on these rows: it overflows, or takes a fractional power of "
            "a negative number. Scale the columns, or change gamma, degree or coef0."
        )
    return values


def diagonal(formula: KernelFormula, rows: Rows) -> Array:
    """The kernel between each row and itself."""
    name, gamma, degree, coef0 = formula
    squares = _squares(rows)
    if name in ("rbf", "cosine"):
        return np.ones(len(squares)) if name == "rbf" else np.sign(squares)
    inner = gamma * squares + coef0
    return squares if name == "linear" else np.tanh(inner) if name == "sigmoid" else inner**degree


def as_seen(values: Rows, origin: Array, scale: Array) -> Rows:
    """Rows as the kernel takes them. Sparse ones stay so, unless the origin moves."""
    if is_dense(values) or origin.any():
        return (_dense(values) - origin) / scale
    return (values.astype(FLOAT64) * (1 / scale)).tocsr()


def on_host(block: Block) -> Rows:
    if not block.all_finite(block.cells):
        block.require_finite()
    return block.values if block.xp is np else block.fetch(block.values)


class KernelScorer(NamedTuple):
    """Scores as the kernel with the held rows, times a matrix, less an offset."""

    tiles: Tiles
    origin: Array
    scale: Array
    matrix: Array
    offset: Array
    dtype: DType

    def over(self, source: Source) -> Rows:
        return source.map(self.scores, Needs(dense=bool(self.origin.any())))

    def scores(self, block: Block) -> Rows:
        rows = as_seen(on_host(block), self.origin, self.scale)
        return block.load(self.tiles.times(rows, self.matrix) - self.offset, self.dtype)
