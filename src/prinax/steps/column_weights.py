"""The option `column_weights`, as a weight for each variable that comes out of the steps."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from prinax.core import FLOAT64, Array
from prinax.errors import PrinaxError, listing, option
from prinax.schema.names import as_number, made_up, match, no_such_column
from prinax.steps.prepared import Prepared
from prinax.storage import made_by, on_host

NAME = option("column_weights")
BY_AREA = "cos-latitude"
_is_field = made_by("xarray", having="coords")
ROUNDED_ZERO = 1e-6  # of the largest weight; in float32, the cosine of 90° is negative


def variable_weights(given: Any, rows: Prepared) -> Array | None:
    """A variable that a step made of a column, such as a lag, has that column's weight."""
    if given is None:
        return None
    pipeline = rows.pipeline
    columns, width = pipeline.columns or made_up(pipeline.n_columns), pipeline.widths()[-1]
    spatial = given == BY_AREA if isinstance(given, str) else getattr(given, "ndim", 0) > 1
    if pipeline.grid and (spatial or _is_field(given)):
        from prinax.storage.containers.fields import cell_weights

        cells = cell_weights(given, pipeline.grid)
        given = (
            [cells.get(name, 1.0) for name in columns] if pipeline.columns else [*cells.values()]
        )
    elif _is_field(given) and given.ndim == 1:
        given = given.to_series()
    elif isinstance(given, str) and spatial:
        raise PrinaxError(f"{option('column_weights', BY_AREA)} needs a field with a latitude.")
    elif isinstance(given, str) and "=" in given:
        given = _parsed(given)
    if isinstance(given, Mapping) or made_by("pandas", having="iloc")(given):
        weights = _by_name(given, columns, pipeline.columns is not None)
    else:
        weights = _as_vector(given)
    if len(weights) == len(columns):
        weights = weights[pipeline.traced(range(width)) if pipeline.steps else pipeline.used]
    elif len(weights) != width:
        raise PrinaxError(f"{NAME} has {len(weights):,} numbers for {len(columns):,} columns.")
    if (bad := ~np.isfinite(weights)).any() or (
        bad := weights < -ROUNDED_ZERO * weights.max()
    ).any():
        name, value = pipeline.variable_names()[bad.argmax()], weights[bad.argmax()]
        raise PrinaxError(
            f"{NAME} gives {name!r} {value:g}. Weights must be finite, and 0 or more."
        )
    if not weights.max() > 0:
        raise PrinaxError(f"{NAME} gives no variable any weight.")
    return np.maximum(weights, 0)


def _parsed(text: str) -> dict[str, float]:
    weights = {}
    for item in text.split(","):
        name, _, number = item.rpartition("=")
        if not name or (weight := as_number(number)) is None:
            raise PrinaxError(f"{NAME} takes text such as 'a=2,b=0.5', and cannot read {item!r}.")
        weights[name.strip()] = weight
    return weights


def _as_vector(given: Any) -> Array:
    try:
        vector = np.asarray(on_host(given), FLOAT64)
    except (TypeError, ValueError):
        vector = np.empty(())
    if vector.ndim != 1:
        raise PrinaxError(f"{NAME} takes a number for each column, or a mapping from their names.")
    return vector


def _by_name(given: Any, columns: Any, named: bool) -> Array:
    """A mapping may leave columns at 1. A pandas Series, like any labelled vector, may not."""
    whole = not isinstance(given, Mapping)
    keys = list(given.keys())
    values = _as_vector(given if whole else list(given.values()))
    names = list(map(str, keys))
    if whole and (not named or (keys == list(range(len(keys))) and names[0] not in columns)):
        return values
    if len(set(names)) < len(names):
        raise PrinaxError(f"{NAME} names a column more than once.")
    found, weights = match(names, columns), np.full(len(columns), np.nan if whole else 1.0)
    if not whole and (absent := [name for name in names if name not in found]):
        raise no_such_column(absent, columns, "The table").after(f"For {NAME}: ")
    weights[list(found.values())] = values[list(match(found, names).values())]
    if whole and len(found) < len(columns):
        lacking = [columns[j] for j in np.setdiff1d(range(len(columns)), list(found.values()))]
        raise PrinaxError(f"The index of {NAME} lacks the columns {listing(lacking)}.")
    return weights
