"""Keeping a few of the original columns, chosen to explain the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from numbers import Integral, Real
from typing import Any, Literal, Unpack, get_args

import numpy as np

from prinax.analysis.select.series import CommonComponents, split_series
from prinax.analysis.select.subsets import Regression, forward, principal_features
from prinax.core import Array
from prinax.errors import PrinaxError, option
from prinax.fitting import Request, fit
from prinax.model import Model
from prinax.options import FitOptions, refusal, require_choice
from prinax.results.labelled import Labelled, Result, Table, labelled
from prinax.steps import Lags

Method = Literal["forward", "pfa", "clever"]
ROUNDING = 1e-10  # by which a fraction must be passed


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Result):
    """The chosen columns, the most useful first."""

    indices: Array  # among the data's numeric columns; a column of weights does not count
    names: list[str]
    variance_explained: float  # the share of the total variance, by regression on the columns
    cumulative: Labelled  # that share after each column
    best_possible: float  # what as many principal components keep
    method: str
    feature_names: tuple[str, ...]  # of all the variables
    notices: tuple[str, ...]

    def table(self) -> Table:
        adds = np.diff(self.cumulative, prepend=0)
        columns = {"index": self.indices, "adds": adds, "cumulative": self.cumulative}
        return Table(self.names, columns, "variable", ".1%")

    def parts(self) -> Sequence[str | Table]:
        return [
            f"{len(self.names):,} of {len(self.feature_names):,} columns ({self.method}) explain "
            f"{self.variance_explained:.1%} of the variance; as many components keep "
            f"{self.best_possible:.1%}",
            self.table(),
        ]


def select_features(
    data: Any,
    n_features: int | float = 0.9,
    method: Method = "forward",
    *,
    series: str | None = None,
    **options: Unpack[FitOptions],
) -> Selection:
    """Keep the columns that best stand for the whole table, after any of `fit`'s options.

    Args:
        data: Anything that `fit` takes. For "clever", a list of such tables, one for each series.
        n_features: A count, or a fraction of the total variance to explain.
        method: "forward" adds the column that explains most of what is left. "pfa" (Principal
            Feature Analysis) clusters the columns by their weights in the components, and keeps
            one of each cluster. "clever" does so with the components that several series share.
        series: For "clever" on one long table, the column that says which series a row is from.

    Returns:
        The `names` and `indices` of the columns, the most useful first, and what they explain.

    >>> prinax.select_features(rows, 2).names
    ['x1', 'x2']
    """
    _check(n_features, method, series, options)
    if method == "clever":
        common = CommonComponents(split_series(data, series, options.get("weights")), options)
        model, first, notices = common.pooled, common.first, common.notices
    else:
        model = first = fit(data, None, **options)
        notices = model.notices
    names = first.feature_names
    if model.total_variance == 0:
        raise PrinaxError("Every column is constant, so there is no variance to explain.")
    if n_features > len(names):
        raise refusal("n_features", n_features, f"is more than the {len(names):,} feature(s)")
    live = model.decomposition.live
    values = model.eigenvalues[live] / model.eigenvalues[live].sum()
    root = model.components[live]
    root *= np.sqrt(values)[:, None]
    count = int(n_features) if isinstance(n_features, Integral) else len(names)
    fraction = 2.0 if isinstance(n_features, Integral) else _passed(float(n_features))
    if method == "forward":
        chosen = forward(root, values, count, fraction)
    else:
        axes = common.axes if method == "clever" else partial(_first_components, model)
        chosen = _by_clusters(root, values, axes, count, fraction)
    indices, cumulative = _completed(chosen, count if fraction > 1 else 0, root)
    kept = [names[index] for index in indices]
    places = first.pipeline.traced(indices.tolist())
    best = min(float(values[: len(kept)].sum()), 1.0)
    running = labelled(cumulative, kept, corner="variable", title="cumulative")
    return Selection(places, kept, float(cumulative[-1]), running, best, method, names, notices)


def _check(n_features: Any, method: str, series: str | None, options: FitOptions) -> None:
    require_choice("method", method, get_args(Method))
    most = np.inf if isinstance(n_features, Integral) else 1
    is_number = isinstance(n_features, Real) and not isinstance(n_features, bool)
    if not (is_number and 0 < n_features < most):
        raise refusal("n_features", n_features, "must be a count from 1, or a fraction under 1")
    if series is not None and method != "clever":
        raise PrinaxError(f"{option('series')} is only for {option('method', 'clever')}.")
    if "n_components" in options:
        raise PrinaxError("select_features does not take n_components. Pass n_features.")
    if any(
        isinstance(step, Lags) for step in Request(None, options).suited("select_features").steps
    ):
        raise PrinaxError("select_features cannot take lags: a lagged value is not a column.")


def _passed(fraction: float) -> float:
    return fraction + min(ROUNDING, (1 - fraction) / 2)


def _first_components(model: Model, count: int) -> Array:
    return model.components[:count]


def _by_clusters(
    root: Array, values: Array, axes: Callable[[int], Array], count: int, fraction: float
) -> Regression:
    @cache
    def attempt(size: int) -> Regression:
        return forward(root, values, size, among=principal_features(axes(size)))

    if fraction > 1:
        return attempt(min(count, len(values)))
    # No columns explain more than as many components, so the search starts there.
    failing, step = min(int(np.searchsorted(values.cumsum(), fraction)), len(values) - 1), 1
    while (passing := min(failing + step, len(values))) < len(values):
        if attempt(passing).explained >= fraction:
            break
        failing, step = passing, 2 * step
    while passing - failing > 1:
        middle = (failing + passing) // 2
        if attempt(middle).explained >= fraction:
            passing = middle
        else:
            failing = middle
    return attempt(passing)


def _completed(chosen: Regression, count: int, root: Array) -> tuple[Array, Array]:
    """Once all is explained, make up the count with the other columns, the constant ones last."""
    others = np.argsort(~root.any(axis=0), kind="stable")
    others = others[~np.isin(others, chosen.indices)][: max(count - len(chosen.indices), 0)]
    for index in others:
        chosen.add(int(index), root[:, index])
    return np.array(chosen.indices), np.minimum(np.cumsum(chosen.gains), 1)
