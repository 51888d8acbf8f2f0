"""A random sample of the rows that keeps the outliers, in one pass and in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from prinax.analysis.outliers import Gauge, Limits, Verdicts
from prinax.core import FLOAT64, Array, Block, Needs, weights_of
from prinax.errors import PrinaxError
from prinax.model import Model, projection
from prinax.steps.prepared import Prepared
from prinax.views.rows import Picked

SIZE = 30_000  # rows drawn at random; more would only darken a picture
EXTREMES = 500  # rows that are sure to be kept, for each way of being extreme
TAIL = 16_000  # rows that have a better chance than the others, for each way


def random_keys(places: Array) -> Array:
    """A number in [0, 1) for each row that looks random but depends on its place alone.

    So the sample is the same however the rows come in blocks. This is the SplitMix64 mixer.
    """
    mixed = (places.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    drawn: Array = (mixed >> np.uint64(11)) / 2.0**53
    return drawn


def largest(values: Array, count: int) -> Array:
    """A mask of the `count` largest values."""
    mask = np.ones(len(values), bool)
    if len(values) > count:
        mask[np.argpartition(values, len(values) - count - 1)[: len(values) - count]] = False
    return mask


def in_tail(values: Array, drawn: Array) -> Array:
    """A mask of the largest values, and of the next ones with a chance that fades with their rank.

    A sharp end to the extra rows would show as a ring or a band, and be taken for a cluster.
    """
    tail = np.flatnonzero(largest(values, TAIL) & (values > 0))
    tail = tail[np.argsort(-values[tail], kind="stable")]
    mask = np.zeros(len(values), bool)
    mask[tail] = drawn[tail] * np.arange(1, len(tail) + 1) < EXTREMES
    return mask


@dataclass(frozen=True)
class Sample:
    """All rows, or a random sample of them together with the most extreme ones."""

    rows: Picked
    components: tuple[int, ...]
    scores: Array
    random: Array  # for each row, whether the draw took it, so that it stands for the others
    weights: Array
    verdicts: Verdicts | None
    n_rows: int  # of the rows that could have been drawn
    n_left_out: int  # for their gaps or a weight of 0, as in the fit
    n_flagged: int

    @property
    def is_whole(self) -> bool:
        return bool(self.random.sum() == self.n_rows)

    def of(self, components: Sequence[int]) -> Array:
        return self.scores[:, [self.components.index(index) for index in components]]


class Screen(NamedTuple):
    """What judges the rows."""

    model: Model
    limits: Limits


class _Candidates(NamedTuple):
    places: Array
    values: Array  # scores, then the verdicts, then the weight
    counts: Array  # of rows, of rows left out and of flagged rows

    def pruned(self, deviations: Array, last: bool = False) -> Self:
        scores, drawn = self.values[:, : len(deviations)] / deviations, random_keys(self.places)
        ways = [(scores[:, :count] ** 2).sum(axis=1) for count in {2, min(3, len(deviations))}]
        keep = largest(-drawn, SIZE)
        for extremeness in (*ways, *self.values[:, len(deviations) : -1][:, :2].T):
            keep |= in_tail(extremeness, drawn) if last else largest(extremeness, TAIL)
        return self._replace(places=self.places[keep], values=self.values[keep])


def sample_rows(
    model: Model, data: Any, components: Sequence[int], screen: Screen | None = None
) -> Sample:
    """The scores on these components and, with a screen, the verdicts."""
    rows = data if isinstance(data, Prepared) else Prepared(model.pipeline, data)
    indices = list(components)
    few = Model(model.pipeline, model.decomposition.picked(np.array(indices)))
    scorer, deviations = projection(few, rows.filled()).scores, spreads(model, indices)
    pipeline = rows.pipeline
    gauge, limits = (Gauge.of(screen.model), screen.limits) if screen else (None, None)

    def candidates(gappy: Block) -> _Candidates:
        block = pipeline.settle(gappy)[0]
        usable = weights_of(block) > 0
        values, flagged = block.fetch(scorer(block)).astype(FLOAT64, copy=False)[usable], 0
        if gauge and limits:
            verdicts = block.fetch(gauge.judge(gappy, limits))[usable]
            values = np.hstack([values, verdicts])
            flagged = Verdicts.of(verdicts, limits).flagged.sum()
        values = np.column_stack([values, weights_of(block)[usable]])
        counts = np.array([usable.sum(), (~usable).sum(), flagged])
        return _Candidates(block.start + np.flatnonzero(usable), values, counts)

    def merge(total: _Candidates, more: _Candidates) -> _Candidates:
        places, values = (np.concat(pair) for pair in zip(total[:2], more[:2], strict=True))
        both = _Candidates(places, values, total.counts + more.counts)
        return both.pruned(deviations) if len(places) > SIZE + 8 * TAIL else both

    whole = rows.stepped().reduce(candidates, merge, Needs(dense=pipeline.filler is not None))
    places, values, counts = whole.pruned(deviations, last=True)
    if not len(places):
        raise PrinaxError("Every row has a missing value, and the model leaves such rows out.")
    scores, random = values[:, : len(indices)], largest(-random_keys(places), SIZE)
    verdicts = limits and Verdicts.of(values[:, len(indices) : -1], limits)
    picked = Picked(rows.given, places)
    return Sample(picked, tuple(indices), scores, random, values[:, -1], verdicts, *counts.tolist())


def spreads(model: Model, components: Sequence[int]) -> Array:
    """The standard deviations of the scores; infinite where they are only rounding."""
    deviations = 1.0 if model.decomposition.whiten else np.sqrt(model.eigenvalues)
    return np.where(model.decomposition.null, np.inf, deviations)[list(components)]
