"""A drop-in for `sklearn.decomposition.PCA`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from prinax.core import Needs, Source
from prinax.core.arrays import Array, Rows
from prinax.errors import PrinaxError, listing
from prinax.estimators.validation import by_position, open_input
from prinax.fitting import Options, fit_source
from prinax.fitting.options import Components
from prinax.model import Model, density
from prinax.storage.opening import as_source

SVD_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Principal component analysis with scikit-learn's interface and `prinax.fit`'s options.

    `copy`, `svd_solver`, `tol`, `iterated_power`, `n_oversamples`, `power_iteration_normalizer`
    and `random_state` are accepted and do not steer the solver: the result is always exact, and
    the input is never changed. The fitted `prinax.Model` is `model_`.
    """

    def __init__(
        self,
        n_components: Components = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        scale: str | None = None,
        feature_range: Sequence[float] = (0, 1),
        log: str | None = None,
        normalize: str | None = None,
        center: bool = True,
        weight_kind: str = "frequency",
        missing: str = "error",
        diff: bool = False,
        lags: int = 0,
        solver: str = "auto",
        device: str | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.scale = scale
        self.feature_range = feature_range
        self.log = log
        self.normalize = normalize
        self.center = center
        self.weight_kind = weight_kind
        self.missing = missing
        self.diff = diff
        self.lags = lags
        self.solver = solver
        self.device = device
        self.progress = progress

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._fit(X, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Rows:
        source = self._fit(X, sample_weight)
        return self._scores(self.model_, source)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows, any number at a time. The result is that of `fit` on all rows so far."""
        from prinax.fitting.incremental import RunningFit

        options, running = self._options(sample_weight), vars(self).get("_running")
        source = open_input(self, X, reset=not self.__sklearn_is_fitted__())
        if running is None:
            earlier = vars(self).get("_solution")
            if earlier is None and self.__sklearn_is_fitted__():
                raise PrinaxError(
                    "partial_fit cannot add to this fit, which kept too little of its rows. "
                    "Pass every batch to partial_fit, the first one too."
                )
            running = RunningFit(vars(self).get("_dtype", source.dtype), earlier)
        running.add(source, options)
        self._forget()
        self._running, self._dtype = running, running.dtype
        return self

    def transform(self, X: Any) -> Rows:
        model = self._edited_model()
        return self._scores(model, open_input(self, X, reset=False))

    def inverse_transform(self, X: Any) -> Rows:
        model = self._edited_model()
        source = model.open_scores(by_position(as_source(X)))
        return source.map(model.reconstructor(source), model.reconstruction_needs)

    def get_covariance(self) -> Array:
        """The covariance matrix under the probabilistic PCA model."""
        return density.covariance(self._gaussian()).astype(self._dtype)

    def get_precision(self) -> Array:
        """The inverse of `get_covariance`, or its pseudo-inverse where there is none."""
        return density.precision(self._gaussian()).astype(self._dtype)

    def score_samples(self, X: Any) -> Rows:
        """The log-likelihood of each row under the probabilistic PCA model."""
        model = self._gaussian()
        source = model.open(by_position(open_input(self, X, reset=False)), self.device)
        return source.map(density.log_likelihood(model, source.dtype), Needs(dense=True))[:, 0]

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())

    # The attributes are made on first use, which keeps a small fit and each partial_fit quick.

    @cached_property
    def model_(self) -> Model:
        if "_running" not in vars(self):
            raise NotFittedError("This PCA instance is not fitted yet. Call 'fit' first.")
        names = vars(self).get("feature_names_in_")
        try:
            return self._running.model(self._options(None), None if names is None else tuple(names))
        except PrinaxError as error:
            raise NotFittedError(
                f"The rows given to partial_fit are too few so far. {error}"
            ) from None

    @cached_property
    def components_(self) -> Array:
        return self.model_.components.astype(self._dtype)

    @cached_property
    def mean_(self) -> Array:
        return self.model_.mean.astype(self._dtype)

    @cached_property
    def explained_variance_(self) -> Array:
        return self.model_.eigenvalues.astype(self._dtype)

    @cached_property
    def explained_variance_ratio_(self) -> Array:
        return self.model_.explained_variance_ratio.astype(self._dtype)

    @cached_property
    def singular_values_(self) -> Array:
        model = self.model_
        values: Array = np.sqrt(model.eigenvalues * (model.effective_samples - 1))
        return values.astype(self._dtype)

    @cached_property
    def noise_variance_(self) -> float:
        return density.noise_variance(self.model_)

    @cached_property
    def n_components_(self) -> int:
        return self.model_.n_components

    @cached_property
    def n_samples_(self) -> int:
        return self.model_.n_samples

    @property
    def n_samples_seen_(self) -> int:
        """As in `IncrementalPCA`."""
        return self._running.n_rows if "_running" in vars(self) else self.n_samples_

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _options(self, weights: Any) -> Options:
        if self.svd_solver not in SVD_SOLVERS:
            raise PrinaxError(
                f"svd_solver={self.svd_solver!r} is not one of {listing(SVD_SOLVERS)}."
            )
        return Options(
            self.n_components, self.scale, self.feature_range, self.log, self.normalize,
            self.center, self.whiten, weights, self.weight_kind, self.missing, self.diff,
            self.lags, self.solver, self.device, self.progress,
        )  # fmt: skip

    def _fit(self, data: Any, weights: Any) -> Source:
        options = self._options(weights)
        self._forget()
        source = open_input(self, data, reset=True)
        if self.svd_solver == "arpack" and self.n_components is None and source.n_rows:
            options.n_components = min(source.n_rows, source.width) - 1  # as scikit-learn has it
        self.model_, solution = fit_source(source, options)
        self._dtype = source.dtype
        if (
            solution.basis is not None
            and self.center
            and self.missing == "error"
            and not options.recipe.history
        ):
            self._solution = solution  # for partial_fit to go on from
        return source

    def _forget(self) -> None:
        if self.__sklearn_is_fitted__():
            for name in _LEARNED:
                self.__dict__.pop(name, None)

    def _scores(self, model: Model, source: Source) -> Rows:
        return model.score(model.open(by_position(source), self.device))

    def _gaussian(self) -> Model:
        """With `whiten`, scikit-learn's likelihood stretches each component by its deviation."""
        model = self._edited_model()
        if not model.whiten:
            return model
        noise, values = density.noise_variance(model), model.eigenvalues
        stretched = noise + values * np.maximum(values - noise, 0)
        total = model.residual_variance + float(stretched.sum())
        return replace(model, eigenvalues=stretched, total_variance=total)

    def _edited_model(self) -> Model:
        """Programs written for scikit-learn change `components_` or `whiten` after the fit."""
        model, known = self.model_, vars(self)
        edits: dict[str, Any] = {} if model.whiten == self.whiten else {"whiten": self.whiten}
        for name, field in _EDITABLE:
            if name in known and not np.array_equal(
                known[name], getattr(model, field).astype(self._dtype)
            ):
                edits[field] = np.array(known[name], float)
        if not edits:
            return model
        if "mean" in edits:
            edits["offset"] = edits["mean"]
        count = len(edits.get("components", model.components))
        model = model.truncate(min(count, model.n_components))
        if "eigenvalues" in edits:
            edits["eigenvalues"] = edits["eigenvalues"][:count]
        return replace(model, **edits)

    def __sklearn_is_fitted__(self) -> bool:
        return "_dtype" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "error"
        return tags


_EDITABLE = ("components_", "components"), ("mean_", "mean"), ("explained_variance_", "eigenvalues")
_LEARNED = (
    *(name for name, value in vars(PCA).items() if isinstance(value, cached_property)),
    *("_dtype", "_running", "_solution"),
)
