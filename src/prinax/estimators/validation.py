"""Input as scikit-learn takes it: columns by position, and its own messages for what it refuses."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, validate_data

from prinax.core import Source
from prinax.core.memory import ArraySource
from prinax.core.source import IN_PLACE
from prinax.errors import PrinaxError
from prinax.storage.frames import FrameSource
from prinax.storage.opening import as_source


def open_input(estimator: Any, data: Any, reset: bool) -> Source:
    """Record (`reset`) or check the width and the names, without scanning or copying the values."""
    fitted = vars(estimator)
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "biuf" and data.size:
        if reset:
            fitted.pop("feature_names_in_", None)
            fitted["n_features_in_"] = data.shape[1]
        elif "feature_names_in_" in fitted or data.shape[1] != fitted["n_features_in_"]:
            validate_data(estimator, data, reset=False, skip_check_array=True)
        return ArraySource(data)
    source = _open_other(data)
    if hasattr(data, "columns"):
        validate_data(estimator, data, reset=reset, skip_check_array=True)
    else:
        validate_data(estimator, np.empty((0, source.width)), reset=reset, skip_check_array=True)
    return source


def _open_other(data: Any) -> Source:
    package = type(data).__module__.partition(".")[0]
    if package in ("dask", "torch", "cupy", "array_api_strict") or (
        issparse(data) and data.ndim == 2
    ):
        return as_source(data)
    if isinstance(data, np.ma.MaskedArray):
        return as_source(data)
    if hasattr(data, "columns"):
        try:
            source = as_source(data)
        except PrinaxError:
            pass
        else:
            if isinstance(source, FrameSource) and not source.labels and source.n_rows:
                return source
    array = check_array(data, dtype=[np.float64, np.float32], ensure_all_finite=False)
    return ArraySource(array)


def by_position(source: Source) -> Source:
    """The source without its names, so that a model takes its columns in order."""
    if source.names is None:
        return source
    unnamed = source.then(lambda block: block, IN_PLACE)
    unnamed.names, unnamed.narrow = None, source.narrow
    unnamed.transpose = lambda variables: variables
    return unnamed
