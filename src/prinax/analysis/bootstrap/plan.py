"""How sure the eigenvalues and loadings are: intervals from resampling the rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from operator import iadd
from typing import Any

import numpy as np

from prinax.analysis.bootstrap.intervals import Draws, aligned, interval_ends
from prinax.analysis.bootstrap.resampling import (
    SPARE,
    Population,
    by_iterating,
    by_moments,
    by_refitting,
)
from prinax.core import Block, Source
from prinax.core.arrays import FLOAT32, Array, Rows
from prinax.core.memory import ArraySource, gather
from prinax.core.threads import fold, own_threads
from prinax.errors import PrinaxError
from prinax.fitting import Options, fit, fit_source
from prinax.fitting.options import Components
from prinax.fitting.preparing import prepare
from prinax.model import Model
from prinax.progress import ProgressBar
from prinax.results.labelled import Labelled, Result, Table, labelled
from prinax.solvers.choose import require_memory
from prinax.steps.gaps import without_gappy_rows
from prinax.storage.opening import as_source

FEW_COLUMNS = 128  # up to here, one product for many resamples beats a fit for each
BATCH = 250  # resamples, or vectors, that share a product
FEWEST_BLOCKS = 5
ENDS = ("low", "high")

Method = Callable[[Population, Model, int, np.random.Generator], Iterator[tuple[Array, Array]]]


@dataclass(frozen=True, eq=False, repr=False)
class Intervals(Result):
    model: Model
    eigenvalue_interval: Labelled  # components × 2
    loading_interval: Labelled  # variables × components × 2
    level: float
    n_resamples: int
    block_length: int

    def table(self) -> Table:
        """Each loading with its interval."""
        loadings, columns = self.model.loadings, dict[str, Array]()
        for index, name in enumerate(self.model.component_names):
            low, high = self.loading_interval[:, index].T
            columns |= {name: loadings[:, index], f"{name} low": low, f"{name} high": high}
        return Table(self.model.feature_names, columns, "variable")

    def parts(self) -> Sequence[str | Table]:
        model, (low, high) = self.model, np.asarray(self.eigenvalue_interval).T
        values = {"eigenvalue": model.eigenvalues, "low": low, "high": high}
        drawn = f"blocks of {self.block_length:,} rows" if self.block_length > 1 else "the rows"
        first = dict(list(self.table().columns.items())[:9])
        which = f" of the first 3 of {model.n_components:,} components" * (model.n_components > 3)
        return [
            f"{100 * self.level:g}% intervals from {self.n_resamples:,} resamples of {drawn}",
            Table(model.component_names, values, "component"),
            "",
            f"Loadings{which}",
            Table(
                model.feature_names,
                first,
                "variable",
                ".3f" if model.scaling == "zscore" else ".4g",
            ),
        ]


def bootstrap(
    data: Any,
    n_components: Components = None,
    *,
    n_resamples: int = 1000,
    level: float = 0.95,
    block_length: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Intervals:
    """Intervals for the eigenvalues and loadings of `fit(data, n_components, ...)`.

    Each resample is centred, scaled and imputed anew, and its components are matched to the fit's
    in order and sign. The intervals are percentiles, corrected for the bias of the eigenvalues.

    Args:
        n_resamples: How many resamples to draw.
        level: The share of samples whose interval should hold the true value.
        block_length: For a time series, how many consecutive rows to draw together. By default 1,
            or with `diff` or `lags`, ∛n and the rows that those reach back.
        seed: The same seed gives the same intervals.
    """
    plan = Plan(n_resamples, level, block_length, seed)
    checked, source = Options(n_components, **options), as_source(data)
    return plan.run(fit_source(source, checked)[0], source, checked)


@dataclass(frozen=True)
class Plan:
    """The arguments of `bootstrap` that are its own, checked."""

    n_resamples: int
    level: float
    block_length: int | None
    seed: int

    def __post_init__(self) -> None:
        if not (isinstance(self.level, Real) and 0 < self.level < 1):
            raise PrinaxError(f"level={self.level!r} must be between 0 and 1, such as 0.95.")
        for name, least in ("n_resamples", 20), ("block_length", 1), ("seed", 0):
            value = getattr(self, name)
            whole = isinstance(value, Integral) and int(value) >= least
            if not whole and (name, value) != ("block_length", None):
                raise PrinaxError(f"{name}={value!r} must be a whole number, {least} or more.")

    def run(self, model: Model, source: Source, options: Options) -> Intervals:
        """The intervals for a model of this source under these options, whatever its signs."""
        width, count = model.n_features, int((~model.null & (model.eigenvalues > 0)).sum())
        if count == 0:
            raise PrinaxError("The fit has no component with any variance, so nothing to resample.")
        size = 8 * self.n_resamples * count * width
        require_memory(f"Keeping {count:,} components of each resample", size)
        sample = _sample(source, options, model, self.block_length)
        with ProgressBar("Resampling", options.progress):
            draws = _resample(sample, model.truncate(count), options, self)
        value_ends, loading_ends = interval_ends(draws, model, self.level)
        names = model.component_names
        return Intervals(
            model,
            labelled(value_ends, names, ENDS, corner="component"),
            labelled(loading_ends, model.feature_names, names, ENDS, corner="variable"),
            self.level,
            self.n_resamples,
            sample.block,
        )


def _sample(source: Source, options: Options, model: Model, block: int | None) -> Population:
    counted = prepare(source, options).source
    if model.gaps is not None and (model.gaps.any() or counted.n_rows != model.n_samples):
        counted = without_gappy_rows(counted, only_empty=options.missing != "drop")
    rows, weights = _in_memory(counted, model)
    n_rows, history = rows.shape[0], model.recipe.history
    if block is None:
        block = round(n_rows ** (1 / 3)) + history if history else 1
    if n_rows < FEWEST_BLOCKS * block:
        raise PrinaxError(
            f"{n_rows:,} rows make too few blocks to resample with block_length={block}: "
            f"it takes at least {FEWEST_BLOCKS}."
        )
    repeated = weights is not None and options.weight_kind == "frequency" and block == 1
    return Population(rows, weights, repeated, int(block))


def _in_memory(source: Source, model: Model) -> tuple[Rows, Array | None]:
    if isinstance(source, ArraySource) and type(source.array) is np.ndarray:
        return source.array, None
    require_memory("Resampling", 16 * model.n_samples * model.n_features * (source.density or 1))
    if source.density is None:
        return gather(source)
    from scipy.sparse import csr_array, vstack

    def copy(block: Block) -> list[tuple[Rows, Array | None]]:
        return [(csr_array(block.values, copy=True), block.weights)]

    rows, weights = zip(*source.reduce(copy, iadd), strict=True)
    return vstack(rows, "csr"), None if weights[0] is None else np.concat(weights)


def _resample(sample: Population, model: Model, options: Options, plan: Plan) -> Draws:
    filling = options.missing != "drop" and model.gaps is not None and model.gaps.any()
    options = Options(
        scale=options.scale,
        feature_range=options.feature_range,
        center=options.center,
        missing=options.missing if filling else "error",
    )
    (n_rows, width), count = sample.rows.shape, plan.n_resamples
    if (
        width > 2 * n_rows
        and not (filling or options.scale)
        and isinstance(sample.rows, np.ndarray)
    ):
        return _resample_scores(sample, model, options, plan)
    method, batch = _method(sample, model, options)
    batch = min(batch, -(-count // 2))
    shape = model.n_components, count
    draws = Draws(np.empty(shape), np.empty(shape, bool), np.empty((width, *shape), FLOAT32))

    def run(start: int) -> None:
        random = np.random.default_rng([plan.seed, start])
        for values, components in method(sample, model, min(batch, count - start), random):
            places = slice(start, start := start + len(values))
            for whole, part in zip(draws, aligned(values, components, model), strict=True):
                whole[..., places] = part

    with own_threads() as workers:
        # Imputing a small table is mostly Python, and threads would only get in each other's way.
        alone = batch == 1 and n_rows * width < 20_000
        fold(range(0, count, batch), run, lambda *_: None, 1 if alone else workers)
    return draws


def _method(sample: Population, model: Model, options: Options) -> tuple[Method, int]:
    """The quickest way to the components of resamples, and how many it takes at a time."""
    (n_rows, width), vectors = sample.rows.shape, model.n_components + SPARE
    if options.missing == "error" and options.scale != "minmax":
        if width <= FEW_COLUMNS:
            return by_moments, BATCH
        if isinstance(sample.rows, np.ndarray) and 12 * vectors <= min(n_rows, width):
            return by_iterating, max(BATCH // vectors, 2)
    return partial(by_refitting, options=options), 1


def _resample_scores(sample: Population, model: Model, options: Options, plan: Plan) -> Draws:
    """Unscaled resamples stay in the span of the rows, which has n dimensions and not d."""
    span = fit(sample.rows, center=model.center)
    scores = span.transform(sample.rows).astype(float)
    small = replace(
        model,
        components=model.components @ span.components.T,
        mean=scores.mean(axis=0),
        std=scores.std(axis=0),
    )
    draws = _resample(sample._replace(rows=scores), small, options, plan)
    expanded = np.tensordot(span.components.T.astype(FLOAT32), draws.loadings, 1)
    return draws._replace(loadings=expanded)
