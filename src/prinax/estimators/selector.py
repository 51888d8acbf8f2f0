"""`select_features` as a scikit-learn selector."""

from typing import Any, Self, Unpack

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from prinax.analysis.select.selection import select_features
from prinax.core import Array
from prinax.errors import PrinaxError
from prinax.estimators.validation import in_order, open_input, set_options
from prinax.options import FITTING, FitOptions
from prinax.steps.step import columns_at
from prinax.storage import is_tensor

NOT_TAKEN = "weights", "matrix", "lags", "whiten"


class FeatureSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the original columns that best explain the others, without looking at a target.

    The options only shape the choice: `transform` returns the chosen columns as they were, in their
    own order. The result of `prinax.select_features` is `selection_`.

    >>> prinax.FeatureSelector(2).fit_transform(rows).tolist()[0]
    [2, 1]
    """

    __metadata_request__fit = {"sample_weight": False}  # noqa: RUF012  # as for PCA

    @FITTING.spelled_out(*NOT_TAKEN)
    def __init__(
        self,
        n_features: int | float = 0.9,
        *,
        method: str = "forward",
        **options: Unpack[FitOptions],
    ) -> None:
        self.n_features, self.method = n_features, method
        set_options(self, options, *NOT_TAKEN)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """With method="clever", X is a list of series, and `transform` takes one at a time."""
        self.__dict__.pop("selection_", None)
        if isinstance(sample_weight, str):
            raise PrinaxError("sample_weight must be a number for each row.")
        if self.method == "clever" and (isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 3):
            X = [open_input(self, series, reset=index == 0) for index, series in enumerate(X)]
        else:
            X = open_input(self, X, reset=True)
        self.selection_ = select_features(
            X, weights=in_order(sample_weight), matrix=False, **self.get_params()
        )
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns. Those of a tensor stay on its device."""
        if not is_tensor(X):
            return super().transform(X)
        columns = np.flatnonzero(self._get_support_mask())
        return open_input(self, X, reset=False).map(lambda block: columns_at(columns, block).values)

    @property
    def indices_(self) -> Array:
        """The chosen columns, the most useful first."""
        return self.selection_.indices

    @property
    def variance_explained_(self) -> float:
        return self.selection_.variance_explained

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.indices_)

    def __sklearn_is_fitted__(self) -> bool:
        return "selection_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "error"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
