"""Values that come beside the data, one for each row: weights, colours and extra columns."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from prinax.core import Array, Source
from prinax.errors import PrinaxError, listing, option
from prinax.storage import made_by, on_host

_is_pandas = made_by("pandas", having="iloc")


def in_row_order(values: Any, given: Source, name: str) -> Array:
    """The values of the option `name`, matched by label where both they and the rows have any."""
    if made_by("xarray", having="to_series")(values) and values.ndim == 1 and values.indexes:
        values = values.to_series()
    if not _is_pandas(values):
        return np.asarray(on_host(values))
    values = values.iloc[:, 0] if values.shape[1:] == (1,) else values
    places = _places(values.index, given, name)
    return np.asarray(values if places is None else values.iloc[places])


def extra_columns(table: Any, given: Source, name: str) -> dict[str, Array] | None:
    """The columns of a mapping, a frame or an array: numbers, or else objects. None for others."""
    import narwhals.stable.v2 as nw

    frame = nw.from_native(table, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(frame, nw.Series):
        table = {frame.name or name: table}
    elif isinstance(frame, nw.DataFrame):
        table = {column.name: column.to_native() for column in frame.iter_columns()}
    elif isinstance(array := on_host(table), np.ndarray) and array.dtype.kind in "biuf":
        several = array.ndim == 2
        table = {f"{name} {j}": x for j, x in enumerate(array.T, 1)} if several else {name: array}
    elif not isinstance(table, Mapping):
        return None
    return {str(key): _typed(x, in_row_order(x, given, name)) for key, x in table.items()}


def _typed(values: Any, column: Array) -> Array:
    if str(getattr(values, "dtype", "")) == "category":
        return column.astype(object)
    if column.dtype == object and not any(isinstance(value, str) for value in column.flat):
        with suppress(TypeError, ValueError):
            return column.astype(float)  # numbers with None for a gap
    return column


def _places(index: Any, given: Source, name: str) -> Array | None:
    import pandas as pd

    plain, keys = index.name is None and index.equals(pd.RangeIndex(len(index))), given.row_index()
    if keys is None or (keys.equals(pd.RangeIndex(len(keys))) and index.dtype.kind not in "iu"):
        if plain or (names := given.row_names()) is None:
            return None
        keys = pd.Index(names)
    if keys.dtype != index.dtype:
        keys, index = (side.to_flat_index().astype(str) for side in (keys, index))
    # An index that only counts its own rows labels nothing, unless the rows use those numbers.
    if keys.equals(index) or (plain and len(keys) == len(index) and not keys.isin(index).all()):
        return None
    if not index.is_unique:
        problem = f"repeats the labels {listing(index[index.duplicated()].unique().tolist())}"
    elif len(absent := keys[~keys.isin(index)]):
        problem = f"lacks the rows {listing(absent.tolist())}"
    else:
        return np.asarray(index.get_indexer(keys))
    raise PrinaxError(f"The index of {option(name)} {problem}. Its .to_numpy() goes by position.")
