"""Several multivariate series, and the components that they have in common (CLeVer)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from prinax.analysis.groups import NO_GROUP, group_rows
from prinax.core import Array
from prinax.core.memory import gather
from prinax.errors import PrinaxError, option
from prinax.fitting import fit
from prinax.model import Model
from prinax.options import FitOptions, refusal
from prinax.storage import as_source

CLEVER = option("method", "clever")


def split_series(data: Any, column: str | None, weights: Any) -> dict[Any, Any]:
    """Each series by its name, from a list, a mapping, a 3-D array, or one table and a column."""
    if not isinstance(weights, str | None):
        raise PrinaxError(f"With {CLEVER}, {option('weights')} must be the name of a column.")
    if column is not None:
        return _by_column(data, column, weights)
    if isinstance(data, Mapping):
        return dict(data)
    if isinstance(data, list | tuple) or getattr(data, "ndim", 0) == 3:
        return dict(enumerate(data))
    raise PrinaxError(
        f"{CLEVER} needs several series: a list of tables, or one table with {option('series')} "
        "naming the column that tells them apart. For a single table, use 'pfa'."
    )


def _by_column(data: Any, column: str, weights: str | None) -> dict[Any, Any]:
    import polars as pl

    source = as_source(data)
    (column,) = source.schema.spelled([column])
    keys, codes = group_rows(source.column(column))
    if NO_GROUP in keys:
        place = source.locate(int((codes == keys.index(NO_GROUP)).argmax()))
        raise PrinaxError(f"The column {column!r} names no series at {place}.")
    variables = [name for name in source.names or () if name not in (column, weights)]
    names = [*variables, weights] if weights else variables
    rows = gather(source.select(names))[0]
    parts = np.split(rows[np.argsort(codes, kind="stable")], np.bincount(codes).cumsum()[:-1])
    frames = (pl.from_numpy(part, names, orient="row") for part in parts)
    return {key: as_source(frame, variables) for key, frame in zip(keys, frames, strict=True)}


class CommonComponents:
    """Each series is fitted alone, so it is centred and scaled by its own statistics."""

    def __init__(self, series: Mapping[Any, Any], options: FitOptions) -> None:
        if len(series) < 2:
            raise refusal("method", "clever", "needs at least two series. For one, use 'pfa'")
        models: list[Model] = []
        notices: dict[str, list[Any]] = {}
        names = None
        for key, table in series.items():
            try:
                source = as_source(table, names)
                models.append(fit(source, None, **options))
            except PrinaxError as error:
                raise error.after(f"In series {key!r}: ") from None
            if models[-1].n_features != models[0].n_features:
                raise PrinaxError(
                    f"Series {key!r} has {models[-1].n_features} columns, but the first has "
                    f"{models[0].n_features}. Rows are times, and columns are channels."
                )
            if models[-1].feature_names != models[0].feature_names:
                raise PrinaxError(
                    f"In series {key!r}, the steps or {option('max_missing')} keep other "
                    "columns than in the first. Leave out the columns beforehand."
                )
            names = models[0].columns
            for notice in models[-1].notices:
                notices.setdefault(notice, []).append(key)
        self.first = models[0]
        self.notices = tuple(
            notice if len(keys) > 1 else f"In series {keys[0]!r}: {notice}"
            for notice, keys in notices.items()
        )
        self._components = [model.components[~model.decomposition.null] for model in models]
        # The variance within the series, each by its length.
        roots = [model.loadings.T * np.sqrt(model.effective_samples - 1) for model in models]
        self.pooled = fit(np.concat(roots), center=False, matrix=False)

    def axes(self, count: int) -> Array:
        """The directions nearest to the first `count` components of every series (Krzanowski)."""
        stacked = np.concat([components[:count] for components in self._components])
        return fit(np.pad(stacked, ((0, 1), (0, 0))), count, center=False, matrix=False).components
