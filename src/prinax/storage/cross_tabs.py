"""The products of sparse rows' columns. For indicators, that is their cross-tabulation."""

import numpy as np

from prinax.core import Array, Rows
from prinax.core.compiling import kernel


@kernel
def _tabulate(data: Array, indices: Array, indptr: Array, weights: Array, out: Array) -> None:
    for row in range(len(weights)):
        cells, places = data[indptr[row] : indptr[row + 1]], indices[indptr[row] : indptr[row + 1]]
        for first in range(len(cells)):
            line, weighted = out[np.uint32(places[first])], weights[row] * cells[first]
            for second in range(first):
                line[np.uint32(places[second])] += weighted * cells[second]
            line[np.uint32(places[first])] += weighted * cells[first] / 2


def cross_tabulated(rows: Rows, weights: Array) -> Array:
    """XᵀWX of a CSR matrix in float64."""
    half = np.zeros((rows.shape[1], rows.shape[1]))
    _tabulate(rows.data, rows.indices, rows.indptr, weights, half)
    return np.asarray(half + half.T)
