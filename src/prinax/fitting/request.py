"""What a fit is asked for: its options checked, and put into the terms of those who use them."""

import math
from numbers import Integral, Real
from typing import Any

from prinax.core import DType
from prinax.core.plugin import as_plugin
from prinax.errors import listing, option
from prinax.kinds import KINDS, Classical, Kind
from prinax.options import FITTING, RULES, AtLeast, Components, FitOptions, refusal
from prinax.solvers import Scaling
from prinax.solvers.goal import TIE, TOLERANCE, Goal
from prinax.steps import STEPS, Diff, Lags, Log, Step
from prinax.steps.categories import categories_of, with_categories
from prinax.steps.column_weights import variable_weights
from prinax.steps.prepared import Prepared
from prinax.steps.presets import preset_options, with_preset

_CLASSICAL = Classical()


class Request:
    def __init__(self, n_components: Components, given: FitOptions) -> None:
        if preset := preset_options(given.get("preset")):
            given = FitOptions(**{**preset, **given})  # type: ignore[typeddict-item]
        options: FitOptions = FITTING.completed(given)
        self.options, self.at_least = options, 0
        if isinstance(n_components, AtLeast):
            n_components, self.at_least = n_components
        self.keep = _checked_components(n_components)
        self.missing, self.device = options["missing"], options["device"]
        if options["scale"] == "minmax" and not _is_range(options["feature_range"]):
            raise refusal("feature_range", options["feature_range"], "must be two numbers, rising")
        if not (isinstance(share := options["max_missing"], float | int) and 0 <= share <= 1):
            raise refusal("max_missing", share, "must be a share from 0 to 1")
        if (rank := options["impute_rank"]) is not None and not (
            isinstance(rank, Integral) and rank >= 0
        ):
            raise refusal("impute_rank", rank, "must be a number of components, 0 or more")
        relative = options["weight_kind"] == "relative" and options["weights"] is not None
        center = bool(options["center"])
        self.scaling = Scaling(options["scale"], options["feature_range"], center, relative)
        self.steps, kind = _steps(options), options["kind"]
        self.kind = (
            _CLASSICAL if kind in (None, "classical") else as_plugin(kind, Kind, KINDS, "kind")
        )
        if self.steps and (categories := categories_of(self.steps)):
            categories.check_options(self.kind.spelled(), options)
        if isinstance(self.keep, str):
            self.suited(f"The rule {option('n_components', self.keep)}")

    def suited(self, analysis: str) -> "Request":
        """The request, unless its kind or a step refuses this analysis."""
        for part in self.kind, *self.steps:
            part.check(analysis)
        return self

    def but(self, **changes: Any) -> "Request":
        asked = AtLeast(self.keep, self.at_least) if self.at_least else self.keep
        options: Any = {**self.options, **changes}
        return Request(options.pop("n_components", asked), options)

    def learned(self, rows: Prepared) -> Prepared:
        """The rows after the steps. Only then is it known which variables there are to weigh."""
        if self.steps:
            rows = rows.learning(self.steps)
            if categories := categories_of(rows.pipeline.steps):
                self.scaling = self.scaling._replace(indicators=len(categories.shares))
        if (weights := self.options["column_weights"]) is not None:
            self.scaling = self.scaling._replace(column_weights=variable_weights(weights, rows))
        return rows

    def goal(self, dtype: DType) -> Goal:
        keep = self.keep
        if isinstance(keep, str):
            from prinax.fitting.rules import rule_named

            keep = rule_named(keep)
        elif keep is None and (categories := categories_of(self.steps)):
            keep = categories.dimensions
        return Goal(keep, TOLERANCE[dtype], TIE[dtype], self.at_least)


def _steps(options: FitOptions) -> list[Step]:
    """Those given, between the ones that keywords are shorthand for."""
    given, lags, steps = options["steps"], options["lags"], list[Step]()
    if not hasattr(lags, "__index__") or lags < 0:
        raise refusal("lags", lags, "must be a whole number, 0 or more")
    if options["log"]:
        steps.append(Log(offset=float(options["log"] == "log1p")))
    if options["normalize"]:
        steps.append(STEPS[options["normalize"]]())
    for step in given if isinstance(given, list | tuple) else filter(None, [given]):
        steps.append(as_plugin(step, Step, STEPS, "steps"))
    steps = with_preset(options["preset"], steps)
    if options["diff"]:
        steps.append(Diff())
    return with_categories([*steps, Lags(lags)] if lags else steps, options["categorical"])


def _is_range(bounds: Any) -> bool:
    try:
        low, high = bounds
        return bool(-math.inf < low < high < math.inf)
    except (TypeError, ValueError):
        return False


def _checked_components(keep: Any) -> Any:
    if keep is None or (isinstance(keep, str) and keep in RULES):
        return keep
    if type(keep) is int or (isinstance(keep, Integral) and not isinstance(keep, bool)):
        if int(keep) >= 0:
            return int(keep)
    elif isinstance(keep, Real) and 0 < float(keep) < 1:
        return float(keep)
    kinds = f"a count, a fraction between 0 and 1, None for all, or one of {listing(RULES)}"
    raise refusal("n_components", keep, f"must be {kinds}")
