"""PCA of the rows that fit together.

A search on a sample ends in a test that any row can be put to. The usual fit then runs on the rows
that pass it, wherever they are stored.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from prinax.core import Array, Block
from prinax.kinds.classical import Classical
from prinax.kinds.robust_search import RobustSearch, Trial, Units, centre_and_spread
from prinax.solvers import Goal, Scaling
from prinax.steps.census import observed_columns
from prinax.steps.drawing import Drawn, dense_values, study
from prinax.steps.gaps import Filler, mean_filler
from prinax.steps.prepared import Prepared, Sieve, checked_block

FEWEST_ROWS = 12  # under this, no majority can be told from a minority
SAMPLE_ROWS = 2000
SCALE_CELLS, SCALE_ROWS = 1_000_000, 25  # that give the scales of a wide table; its least rows
WIDEST = 256  # more columns are folded onto so many, which keeps squared distances to about a tenth

Folding = Callable[[Block], Block]


@dataclass(frozen=True)
class Robust(Classical):
    """PCA without the outliers, which may be a quarter of the rows."""

    refuses = "bootstrap", "explain", "monitor"
    because = "it needs every row. First leave out those that outliers flags"

    def words(self) -> str:
        return "Robust PCA"

    def sieve(self, rows: Prepared, goal: Goal, scaling: Scaling) -> Sieve | None:
        gappy, wide = rows.pipeline.missing != "error", rows.pipeline.widths()[-1] > WIDEST
        source, folding = rows.checked() if wide else rows.stepped(), None
        take: Callable[[Block], Array] = dense_values
        weights = 1.0 if scaling.column_weights is None else scaling.column_weights.clip(1e-200)
        units = Units({None: 0, "pareto": 0.5}.get(scaling.kind, 1), np.sqrt(weights))
        if wide:
            count = min(max(SCALE_CELLS // source.width, SCALE_ROWS), SAMPLE_ROWS)
            if not (found := study(source, count, _centre_and_spread)):
                return None
            centre, spread = found
            if units.power and not spread.all():  # A rare value is not in so few rows.
                spread = np.where(spread > 0, spread, np.sqrt(observed_columns(source)[1]))
            folding, units = _folding(centre, units.of(spread)), Units()
            take = partial(_folded_values, folding)
        trial, n_rows = study(source, SAMPLE_ROWS, partial(_searched, gappy, units, goal), take)
        # Without a trial, the fit takes every row, and names any bad value with its place.
        return trial and Sieve(partial(_passes, trial, folding, gappy), n_rows)


def _centre_and_spread(drawn: Drawn) -> tuple[Array, Array] | None:
    return centre_and_spread(drawn.values) if drawn.n_rows >= FEWEST_ROWS else None


def _searched(gappy: bool, units: Units, goal: Goal, drawn: Drawn) -> tuple[Trial | None, int]:
    bad = np.isinf(drawn.values) if gappy else ~np.isfinite(drawn.values)
    if drawn.n_rows < FEWEST_ROWS or bad.any():
        return None, drawn.n_rows
    with np.errstate(all="ignore"):
        return RobustSearch(drawn.values, drawn.weights, units, goal).run(), drawn.n_rows


def _folded_values(folding: Folding, block: Block) -> Array:
    return dense_values(folding(block))


def _passes(trial: Trial, folding: Folding | None, gappy: bool, block: Block) -> Array:
    if folding is not None:
        block = folding(checked_block(gappy, block))
    t2, q = trial.ruler.distances(trial.filler.fill(block) if gappy else block)
    passing: Array = (t2 <= trial.limits[0]) & (q <= trial.limits[1])
    return passing


def _folding(centre: Array, scale: Array) -> Folding:
    """Each column is added to one of WIDEST sums with a random sign (a count sketch)."""
    from scipy.sparse import csr_array

    width = len(centre)
    signed = np.random.default_rng(0).choice([-1.0, 1.0], width) / scale
    matrix = csr_array((signed, np.arange(width) % WIDEST, np.arange(width + 1)), (width, WIDEST))
    return partial(_folded, mean_filler(centre), matrix)


def _folded(medians: Filler, matrix: Array, block: Block) -> Block:
    block = medians.fill(block)
    sums = (block.values if block.xp is np else block.fetch(block.values)) @ matrix
    return Block(sums if isinstance(sums, np.ndarray) else sums.toarray(), block.start)
