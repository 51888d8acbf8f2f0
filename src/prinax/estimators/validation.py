"""Input as scikit-learn takes it: columns by position, and its own messages for what it refuses."""

from contextlib import suppress
from copy import copy
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, validate_data

from prinax.core import ArraySource, Source
from prinax.errors import PrinaxError
from prinax.fitting.categorical import beside_categories
from prinax.options import FITTING
from prinax.storage import as_source, is_tensor, made_by, require_known, storage_of


def set_options(estimator: Any, given: Any, *without: str) -> None:
    """Store `fit`'s options unchecked, as scikit-learn asks of a constructor."""
    own = {name: default for name, default in FITTING.defaults.items() if name not in without}
    if unknown := given.keys() - own.keys():
        raise TypeError(f"{type(estimator).__name__} has no argument {min(unknown)!r}.")
    vars(estimator).update(own | given)


def open_input(estimator: Any, data: Any, reset: bool) -> Source:
    """Record (`reset`) or check the width and the names, without scanning or copying the values."""
    fitted = vars(estimator)  # Attributes that were set by hand may lack the width.
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "biuf" and data.size:
        if reset:
            fitted.pop("feature_names_in_", None)
            fitted["n_features_in_"] = data.shape[1]
        elif "feature_names_in_" in fitted or data.shape[1] != fitted.get("n_features_in_"):
            validate_data(estimator, data, reset=False, skip_check_array=True)
        return ArraySource(data)
    categorical = fitted.get("categorical") if hasattr(data, "columns") else None
    plain = categorical is None or categorical is False
    source = every_column(data) if plain else beside_categories(data, categorical)
    stand_in = data if hasattr(data, "columns") else np.empty((0, source.width))
    validate_data(estimator, stand_in, reset=reset, skip_check_array=True)
    return source


def every_column(data: Any) -> Source:
    if is_tensor(data):  # NumPy could not take it from a card, so the refusals are prinax's.
        return as_source(data)
    if (storage := storage_of(data)) and storage.estimators:
        titles = getattr(data, "column_names", getattr(data, "columns", None))
        with suppress(PrinaxError):
            source = as_source(data, None if titles is None else list(map(str, titles)))
            if source.n_rows != 0 and source.width:
                return source
    if storage is None:
        require_known(data)
    return ArraySource(check_array(data, dtype=[np.float64, np.float32], ensure_all_finite=False))


def by_position(source: Source) -> Source:
    """The source without its names, so that a model takes its columns in order."""
    if source.names is not None:
        source = copy(source)
        source.names = None
    return source


def in_order(weights: Any) -> Any:
    """Weights without the index that they would be matched by."""
    return np.asarray(weights) if made_by("pandas")(weights) else weights
