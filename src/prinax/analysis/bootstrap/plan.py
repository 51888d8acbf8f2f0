"""How sure the eigenvalues and loadings are: intervals from resampling the rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np

from prinax.analysis.bootstrap import resampling
from prinax.analysis.bootstrap.intervals import Draws, aligned, interval_ends
from prinax.analysis.bootstrap.resampling import SPARE, Population
from prinax.core import FLOAT32, Array, Source
from prinax.core.threads import fold, own_threads
from prinax.errors import PrinaxError, option
from prinax.fitting import Request, fit, fit_source
from prinax.fitting.weighting import require_known_weights
from prinax.model import Model, altered
from prinax.options import Components, FitOptions, refusal
from prinax.progress import ProgressBar
from prinax.results.labelled import Labelled, Result, Table, labelled
from prinax.solvers import require_memory
from prinax.steps.prepared import Prepared
from prinax.storage import as_source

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
            Table(model.feature_names, first, "variable", model.pipeline.scaler.style),
        ]


def bootstrap(
    data: Any,
    n_components: Components = None,
    *,
    n_resamples: int = 1000,
    level: float = 0.95,
    block_length: int | None = None,
    seed: int = 0,
    **options: Unpack[FitOptions],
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
        options: Any of `fit`'s.

    Returns:
        The `eigenvalue_interval` and `loading_interval`, with the `model` that they belong to.

    >>> prinax.bootstrap(cloud, 2, n_resamples=50).loading_interval.shape
    (5, 2, 2)
    """
    plan = Plan(n_resamples, level, block_length, seed)
    request, source = Request(n_components, options).suited("bootstrap"), as_source(data)
    return plan.of(fit_source(source, request).model, source, request)


@dataclass(frozen=True)
class Plan:
    """The arguments of `bootstrap` that are its own, checked."""

    n_resamples: int
    level: float
    block_length: int | None
    seed: int

    def __post_init__(self) -> None:
        if not (isinstance(self.level, Real) and 0 < self.level < 1):
            raise refusal("level", self.level, "must be between 0 and 1, such as 0.95")
        for name, least in ("n_resamples", 20), ("block_length", 1), ("seed", 0):
            value = getattr(self, name)
            whole = isinstance(value, Integral) and int(value) >= least
            if not whole and (name, value) != ("block_length", None):
                raise refusal(name, value, f"must be a whole number, {least} or more")

    def of(self, model: Model, source: Source, request: Request) -> Intervals:
        """The intervals for a model of these rows, whatever its signs."""
        request.suited("bootstrap")
        require_known_weights(model, "An interval")
        width, count = model.n_features, int(model.decomposition.live.sum())
        if count == 0:
            raise PrinaxError("The fit has no component with any variance, so nothing to resample.")
        size = 8 * self.n_resamples * count * width
        require_memory(f"Keeping {count:,} components of each resample", size)
        rows = Prepared(model.pipeline, source, request.options["weights"], request.device)
        sample = _sample(rows, model, self.block_length)
        with ProgressBar("Resampling", request.options["progress"]):
            draws = _resample(sample, model.truncate(count), self)
        value_ends, loading_ends = interval_ends(draws, model, self.level)
        names = model.component_names
        values = labelled(value_ends, names, ENDS, corner="component")
        loadings = labelled(loading_ends, model.feature_names, names, ENDS, corner="variable")
        return Intervals(model, values, loadings, self.level, self.n_resamples, sample.block)


def _sample(given: Prepared, model: Model, block: int | None) -> Population:
    source = given.counted()
    require_memory("Resampling", 16 * model.n_samples * model.n_features * (source.density or 1))
    rows, weights = source.gathered()
    n_rows, history = rows.shape[0], model.pipeline.history
    if block is None:
        block = round(n_rows ** (1 / 3)) + history if history else 1
    if n_rows < FEWEST_BLOCKS * block:
        raise PrinaxError(
            f"{n_rows:,} rows make too few blocks to resample with "
            f"{option('block_length', block)}: it takes at least {FEWEST_BLOCKS}."
        )
    repeated = weights is not None and model.pipeline.weight_kind != "relative" and block == 1
    return Population(rows, weights, repeated, int(block))


def _resample(sample: Population, model: Model, plan: Plan) -> Draws:
    (n_rows, width), count, pipeline = sample.rows.shape, plan.n_resamples, model.pipeline
    plain = not (pipeline.filled_cells or pipeline.scaler.scales)
    if width > 2 * n_rows and sample.dense and plain:
        return _resample_scores(sample, model, plan)
    method, batch = _method(sample, model)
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


def _method(sample: Population, model: Model) -> tuple[Method, int]:
    """The quickest way to the components of resamples, and how many it takes at a time."""
    (n_rows, width), vectors = sample.rows.shape, model.n_components + SPARE
    scaler = model.pipeline.scaler
    by_deviation = scaler.scaling not in ("minmax", "binomial") and scaler.column_weights is None
    if not model.pipeline.filled_cells and by_deviation:
        if width <= FEW_COLUMNS:
            return resampling.by_moments, BATCH
        if sample.dense and 12 * vectors <= min(n_rows, width):
            return resampling.by_iterating, max(BATCH // vectors, 2)
    return resampling.by_refitting, 1


def _resample_scores(sample: Population, model: Model, plan: Plan) -> Draws:
    """Unscaled resamples stay in the span of the rows, which has n dimensions and not d."""
    span = fit(sample.rows, center=model.pipeline.scaler.center)
    scores = span.transform(sample.rows).astype(float)
    components = model.components @ span.components.T
    small = altered(model, components=components, mean=scores.mean(axis=0), std=scores.std(axis=0))
    draws = _resample(sample._replace(rows=scores), small, plan)
    expanded = np.tensordot(span.components.T.astype(FLOAT32), draws.loadings, 1)
    return draws._replace(loadings=expanded)
