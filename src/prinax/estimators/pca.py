"""A drop-in for `sklearn.decomposition.PCA`."""

from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from prinax.core import FLOAT32, FLOAT64, Array, Block, DType, Needs, Rows, Source
from prinax.core.arrays import precision_of
from prinax.errors import PrinaxError
from prinax.estimators import attributes, validation
from prinax.estimators.exporting import Exportable
from prinax.estimators.validation import by_position, open_input, set_options
from prinax.fitting import Request, fit_source
from prinax.model import Model, density
from prinax.model.model import open_scores, projection, reconstructed
from prinax.options import FITTING, Components, FitOptions, require_choice
from prinax.steps.categories import categories_of
from prinax.steps.prepared import Prepared
from prinax.storage import on_host

_OPTIONS = [
    (name, default)
    for name, default in FITTING.defaults.items()
    if name not in ("weights", "matrix")
]
_NEED_NO_FIT = "weight_kind", "center", "whiten", "solver", "device", "progress"
SVD_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")


def _from_model(name: str) -> "cached_property[Array]":
    return cached_property(lambda self: getattr(self.model_, name).astype(self._dtype))


class PCA(Exportable, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Principal component analysis with scikit-learn's interface and `prinax.fit`'s options.

    `copy`, `svd_solver`, `tol`, `iterated_power`, `n_oversamples`, `power_iteration_normalizer`
    and `random_state` are accepted and do not steer the solver: the result is always exact, and
    the input is never changed. The fitted `prinax.Model` is `model_`.

    >>> prinax.PCA(2).fit_transform(rows).round(2).tolist()[0]
    [-1.88, -1.57]
    """

    # With metadata routing on, the weights of a pipeline's other steps pass this one by, unless
    # set_fit_request asks for them. scikit-learn's PCA takes none.
    __metadata_request__fit = __metadata_request__partial_fit = {"sample_weight": False}  # noqa: RUF012

    @FITTING.spelled_out("weights", "matrix")
    def __init__(
        self,
        n_components: Components = None,
        *,
        copy: bool = True,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        **options: Unpack[FitOptions],
    ) -> None:
        self.n_components, self.copy, self.tol = n_components, copy, tol
        self.svd_solver, self.random_state = svd_solver, random_state
        self.iterated_power, self.n_oversamples = iterated_power, n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        set_options(self, options, "weights", "matrix")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._fit(X, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Rows:
        source = self._fit(X, sample_weight).filled()
        return projection(self.model_, source).over(source)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows, any number at a time. The result is that of `fit` on all rows so far."""
        from prinax.fitting.incremental import RunningFit

        options, running = self._request(sample_weight), vars(self).get("_running")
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
        source = self._filled(model, X)
        return projection(model, source).over(source)

    def inverse_transform(self, X: Any) -> Rows:
        model = self._edited_model()
        scores = open_scores(model, by_position(validation.every_column(X)))
        return reconstructed(model, self._widened(scores))

    def get_covariance(self) -> Array:
        """The covariance matrix under the probabilistic PCA model."""
        return density.covariance(self._gaussian()).astype(self._precision())

    def get_precision(self) -> Array:
        """The inverse of `get_covariance`, or its pseudo-inverse where there is none."""
        return density.precision(self._gaussian()).astype(self._precision())

    def score_samples(self, X: Any) -> Rows:
        """The log-likelihood of each row under the probabilistic PCA model."""
        model = self._gaussian()
        source = self._filled(model, X)
        return source.map(density.log_likelihood(model, source.dtype), Needs(dense=True))[:, 0]

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(on_host(self.score_samples(X)).mean())

    # The attributes are made on first use, which keeps a small fit and each partial_fit quick.

    @cached_property
    def model_(self) -> Model:
        if "_running" not in vars(self):
            raise NotFittedError("This PCA instance is not fitted yet. Call 'fit' first.")
        names = vars(self).get("feature_names_in_")
        try:
            names = None if names is None else tuple(names)
            return self._running.model(self._request(None), names, self.n_features_in_)
        except PrinaxError as error:
            raise NotFittedError(f"partial_fit has had too few rows so far. {error}") from None

    components_ = _from_model("components")
    mean_ = _from_model("mean")
    explained_variance_ = _from_model("eigenvalues")
    explained_variance_ratio_ = _from_model("explained_variance_ratio")
    n_components_ = cached_property(lambda self: self.model_.n_components)
    n_samples_ = cached_property(lambda self: self.model_.n_samples)
    noise_variance_ = cached_property(lambda self: density.noise_variance(self.model_))

    @cached_property
    def singular_values_(self) -> Array:
        model = self.model_
        values: Array = np.sqrt(model.eigenvalues * (model.effective_samples - 1))
        return values.astype(self._dtype)

    @property
    def n_samples_seen_(self) -> int:
        """As in `IncrementalPCA`."""
        return self._running.n_rows if "_running" in vars(self) else self.n_samples_

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _request(self, weights: Any) -> Request:
        require_choice("svd_solver", self.svd_solver, SVD_SOLVERS)
        own = vars(self)
        options: Any = {name: own[name] for name, default in _OPTIONS if own[name] is not default}
        if weights is not None:
            options["weights"] = validation.in_order(weights)
        return Request(self.n_components, options | {"matrix": False})

    def _fit(self, data: Any, weights: Any) -> Prepared:
        request = self._request(weights)
        categories = categories_of(request.steps)
        if step := next((x for x in request.steps if x.labels() and x is not categories), None):
            raise PrinaxError(
                f"An estimator has no label columns for {step.name()}. Use prinax.fit."
            )
        self._forget()
        source = open_input(self, data, reset=True)
        if self.svd_solver == "arpack" and self.n_components is None and source.n_rows:
            request.keep = min(source.n_rows, source.width) - 1  # as scikit-learn has it
        self.model_, rows, solution = fit_source(source, request)
        self._dtype = source.dtype
        plain = self.center and self.missing == "error" and not rows.pipeline.history
        if solution.basis is not None and plain:
            self._solution = solution  # for partial_fit to go on from
        return rows

    def _forget(self) -> None:
        if self.__sklearn_is_fitted__():
            for name in *_LEARNED, "_dtype", "_running", "_solution":
                self.__dict__.pop(name, None)

    def _filled(self, model: Model, data: Any) -> Source:
        source = by_position(open_input(self, data, reset=False))
        return self._widened(Prepared(model.pipeline, source, None, self.device).filled())

    def _widened(self, source: Source) -> Source:
        """As in scikit-learn, a result is float32 only if both the fit and its input are."""
        if source.dtype == FLOAT64 or self._precision() is FLOAT32:
            return source
        wide = source.then(_as_it_is)
        wide.dtype = FLOAT64
        return wide

    def _precision(self) -> DType:
        """That of the fitted rows, or else of the components that were set by hand."""
        own = self._dtype if self._has_run() else np.asarray(on_host(self.components_)).dtype
        return precision_of(own)

    def _has_run(self) -> bool:
        return "model_" in vars(self) or "_running" in vars(self)

    def _edited_model(self) -> Model:
        """Programs written for scikit-learn set `components_`, or change it after the fit."""
        if self._has_run() or "components_" not in vars(self):
            return attributes.edited(self.model_, vars(self), self._dtype)
        given = ((name, vars(self)[name], default) for name, default in _OPTIONS)
        if any(name not in _NEED_NO_FIT and not _same(*values) for name, *values in given):
            raise NotFittedError(
                "components_ and mean_ do not say how this PCA scales or prepares its rows. "
                "Call 'fit', or keep its model_ with save and prinax.load."
            )
        return attributes.from_attributes(vars(self))

    def _gaussian(self) -> Model:
        model = self._edited_model()
        return attributes.gaussian(model, self.model_ if self._has_run() else None, vars(self))

    def __sklearn_is_fitted__(self) -> bool:
        return self._has_run() or "components_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "error"
        return tags


def _same(value: Any, default: Any) -> bool:
    return type(value) is type(default) and bool(value == default)


def _as_it_is(block: Block) -> Block:
    return block


_LEARNED = [name for name, value in vars(PCA).items() if isinstance(value, cached_property)]
