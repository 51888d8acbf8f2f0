"""The options of `fit`, checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from prinax.core.arrays import DType
from prinax.errors import PrinaxError, listing
from prinax.solvers.columns import SCALINGS, Scaling
from prinax.solvers.goal import TIE, TOLERANCE, Goal
from prinax.steps.gaps import MISSING
from prinax.steps.recipe import AS_IT_IS, LOGS, NORMALIZATIONS, Recipe

SOLVERS = ("auto", "covariance", "gram", "lanczos", "qr")
RULES = ("kaiser", "broken-stick", "parallel", "gavish-donoho", "mle")
WEIGHT_KINDS = ("frequency", "relative")


class AtLeast(NamedTuple):
    """A value for `n_components`: what `keep` asks for, but `count` where so many exist."""

    keep: float | str
    minimum: int


Components = int | float | str | AtLeast | None


@dataclass(slots=True)
class Options:
    """The arguments of `fit` after the data. `prinax.fit` documents them."""

    n_components: Components = None
    scale: str | None = None
    feature_range: Sequence[float] = (0, 1)
    log: str | None = None
    normalize: str | None = None
    center: bool = True
    whiten: bool = False
    weights: Any = None
    weight_kind: str = "frequency"
    missing: str = "error"
    diff: bool = False
    lags: int = 0
    solver: str = "auto"
    device: str | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES:
            if (value := getattr(self, name)) not in choices:
                raise PrinaxError(f"{name}={value!r} is not one of {listing(choices)}.")
        if not isinstance(self.lags, (int, np.integer)) or self.lags < 0:
            raise PrinaxError(f"lags={self.lags!r} must be a whole number, 0 or more.")
        if self.scale == "minmax" and not _is_range(self.feature_range):
            raise PrinaxError(f"feature_range={self.feature_range!r} must be two numbers, rising.")
        if not isinstance(self.n_components, AtLeast):
            self.n_components = _checked_components(self.n_components)

    @property
    def recipe(self) -> Recipe:
        if not (self.log or self.normalize or self.diff or self.lags):
            return AS_IT_IS
        return Recipe(self.log, self.normalize, bool(self.diff), int(self.lags))

    @property
    def scaling(self) -> Scaling:
        relative = self.weight_kind == "relative" and self.weights is not None
        return Scaling(self.scale, self.feature_range, bool(self.center), relative)

    def goal(self, dtype: DType) -> Goal:
        keep, at_least = self.n_components, 0
        if isinstance(keep, AtLeast):
            at_least, keep = keep.minimum, _checked_components(keep.keep)
        if isinstance(keep, str):
            from prinax.fitting.rules import rule_named

            return Goal(rule_named(keep), TOLERANCE[dtype], TIE[dtype], at_least)
        return Goal(keep, TOLERANCE[dtype], TIE[dtype], at_least)


_CHOICES = (
    ("scale", SCALINGS),
    ("log", LOGS),
    ("normalize", NORMALIZATIONS),
    ("center", (True, False)),
    ("whiten", (False, True)),
    ("weight_kind", WEIGHT_KINDS),
    ("missing", MISSING),
    ("diff", (False, True)),
    ("solver", SOLVERS),
)


def _is_range(bounds: Any) -> bool:
    try:
        low, high = bounds
        return bool(-math.inf < low < high < math.inf)
    except (TypeError, ValueError):
        return False


def _checked_components(keep: Any) -> int | float | str | None:
    if keep is None or (isinstance(keep, str) and keep in RULES):
        return keep
    if type(keep) is int or (isinstance(keep, Integral) and not isinstance(keep, bool)):
        if int(keep) >= 0:
            return int(keep)
    elif isinstance(keep, Real) and 0 < float(keep) < 1:
        return float(keep)
    raise PrinaxError(
        f"n_components={keep!r} must be a count, a fraction between 0 and 1, None for all, "
        f"or one of {listing(RULES)}."
    )
