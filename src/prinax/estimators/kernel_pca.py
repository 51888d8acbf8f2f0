"""A drop-in for `sklearn.decomposition.KernelPCA`."""

from collections.abc import Callable
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.linalg import eigvalsh, solve
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from prinax.core import FLOAT64, Array, ArraySource, Rows
from prinax.errors import PrinaxError
from prinax.fitting import Request, fit
from prinax.kinds import Kernel
from prinax.kinds.kernel.landmarks import row_keys
from prinax.kinds.kernel.matrix import KernelMatrix
from prinax.kinds.kernel.tiles import KERNELS, LONG_TILE, Tiles, is_dense, spans
from prinax.model import Model
from prinax.options import refusal, require_choice
from prinax.solvers import ScaledTable, Scaling

EIGEN_SOLVERS = "auto", "dense", "arpack", "randomized"
FLOATS = [np.float64, np.float32]
NEGATIVE = 1e-5  # of the first eigenvalue; scikit-learn takes a smaller negative one for rounding


class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Kernel PCA with scikit-learn's interface, for kernels that need not fit in memory.

    `eigen_solver`, `tol`, `max_iter`, `iterated_power`, `random_state` and `n_jobs` are accepted
    and do not steer the solver: the result is always exact, unless `landmarks` asks for the Nyström
    approximation from so many rows. With a named kernel, the fitted `prinax.Model` is `model_`.

    >>> prinax.KernelPCA(2, kernel="rbf").fit_transform(rows).round(2).tolist()[0]
    [0.48, 0.75]
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str | Callable[..., float] = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: Any = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
        landmarks: int | None = None,
    ) -> None:
        self.n_components, self.kernel, self.kernel_params = n_components, kernel, kernel_params
        self.gamma, self.degree, self.coef0, self.landmarks = gamma, degree, coef0, landmarks
        self.alpha, self.fit_inverse_transform = alpha, fit_inverse_transform
        self.eigen_solver, self.tol, self.max_iter = eigen_solver, tol, max_iter
        self.iterated_power, self.remove_zero_eig = iterated_power, remove_zero_eig
        self.random_state, self.copy_X, self.n_jobs = random_state, copy_X, n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_settings()
        for name in "model_", "eigenvectors_", "dual_coef_", "X_transformed_fit_":
            self.__dict__.pop(name, None)
        X = validate_data(self, X, accept_sparse="csr", dtype=FLOATS, copy=self.copy_X)
        size, self.gamma_ = X.shape[0], 1 / X.shape[1] if self.gamma is None else self.gamma
        count = self.n_components and min(self.n_components, size, self.landmarks or size)
        values = (self._fit_rows if self.kernel in KERNELS else self._fit_matrix)(X, count)
        self.X_fit_, self.eigenvalues_ = X, (values * (size - 1)).astype(X.dtype)
        if self.fit_inverse_transform:
            self._learn_inverse(X)
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._scores(validate_data(self, X, accept_sparse="csr", dtype=FLOATS, reset=False))

    def inverse_transform(self, X: Any) -> Array:
        """Rows that have about these scores, by kernel ridge regression on the fitted ones."""
        if not self.fit_inverse_transform or "dual_coef_" not in vars(self):
            raise NotFittedError(
                "inverse_transform needs a KernelPCA that was fitted with "
                "fit_inverse_transform=True."
            )
        scores, held = check_array(X, dtype=FLOATS), self.X_transformed_fit_
        if scores.shape[1] != held.shape[1]:
            raise PrinaxError(f"X has {scores.shape[1]} columns, not {held.shape[1]} scores.")
        if callable(self.kernel):
            return np.asarray(self._called(scores, held) @ self.dual_coef_)
        rows = self._tiles(held).times(scores.astype(FLOAT64), self.dual_coef_)
        return rows.astype(np.result_type(scores, self.dual_coef_))

    @cached_property
    def eigenvectors_(self) -> Array:
        """Of the centred kernel matrix, as columns. One without variance is 0."""
        check_is_fitted(self)
        rows, roots = self.X_fit_, np.sqrt(self.eigenvalues_)
        if "model_" not in vars(self):
            duals = self._duals.T
        elif self._kind.landmarks is None:  # The model holds the rows in an order of its own.
            duals = self._kind.duals.T[np.argsort(np.argsort(row_keys(rows), kind="stable"))]
        else:
            return np.asarray(self._scores(rows) / np.where(roots > 0, roots, 1))
        return np.asarray(duals * roots, rows.dtype)

    @property
    def _kind(self) -> Kernel:
        assert isinstance(self.model_.kind, Kernel)
        return self.model_.kind

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def _check_settings(self) -> None:
        require_choice("eigen_solver", self.eigen_solver, EIGEN_SOLVERS)
        if not callable(self.kernel):
            require_choice("kernel", self.kernel, (*KERNELS, "precomputed"))
        count = self.n_components
        if count is not None and not (isinstance(count, Integral) and count > 0):
            raise refusal("n_components", count, "must be a count from 1, or None for all")
        if self.fit_inverse_transform and self.kernel == "precomputed":
            raise PrinaxError("Cannot fit_inverse_transform with a precomputed kernel.")
        if self.landmarks is not None and self.kernel not in KERNELS:
            raise refusal("landmarks", self.landmarks, "needs a kernel that is given by name")

    def _unfitted(self) -> Kernel:
        return Kernel(str(self.kernel), self.gamma_, self.degree, self.coef0, self.landmarks)

    def _kept(self, values: Array) -> int:
        return int(np.count_nonzero(values)) if self.remove_zero_eig else len(values)

    def _fit_rows(self, rows: Rows, count: int | None) -> Array:
        model = fit(rows, count, kind=self._unfitted())
        self.model_: Model = model.truncate(self._kept(model.eigenvalues))
        return self.model_.eigenvalues

    def _fit_matrix(self, rows: Rows, count: int | None) -> Array:
        kernel = self._called(rows, None)
        if (size := len(kernel)) != kernel.shape[1]:
            raise PrinaxError(f"A precomputed kernel must be square, not {size} × {rows.shape[1]}.")
        strips, ones = spans(size, LONG_TILE), np.ones(size)

        def tile(index: int, other: int) -> Array:
            down, across = strips[index], strips[other]
            return np.asarray((kernel[down, across] + kernel[across, down].T) / 2)

        columns = ScaledTable(ArraySource(ones[:, None]), Scaling()).columns
        matrix = KernelMatrix(lambda at: lambda other, _: tile(at, other), strips, ones, columns)
        found = matrix.solved(Request(count, {}).goal(FLOAT64))
        values = found.values[: self._kept(found.values[:-1])]
        if count is None or not values.all():
            _require_positive(matrix.matrix(FLOAT64)[0], count or size, rows.dtype)
        self._duals, self._means = found.duals[: len(values)], found.means
        return values

    def _called(self, rows: Rows, others: Rows | None) -> Array:
        """A kernel that the caller computed, or gave as a function."""
        if self.kernel != "precomputed":
            rows = pairwise_kernels(rows, others, self.kernel, **self.kernel_params or {})
        return np.asarray(rows if is_dense(rows) else rows.toarray(), FLOAT64)

    def _scores(self, rows: Rows) -> Array:
        if "model_" in vars(self):
            scores = self.model_.transform(rows)
        else:
            scores = self._called(rows, self.X_fit_) @ self._duals.T - self._duals @ self._means
        return np.asarray(scores, np.result_type(rows.dtype, self.eigenvalues_))

    def _tiles(self, scores: Array) -> Tiles:
        formula = self._unfitted().formula(scores.shape[1])
        return Tiles(formula, scores.astype(FLOAT64), centred=False)

    def _learn_inverse(self, rows: Rows) -> None:
        if not is_dense(rows):
            raise NotImplementedError("fit_inverse_transform does not take sparse matrices.")
        scores = self.X_transformed_fit_ = self.eigenvectors_ * np.sqrt(self.eigenvalues_)
        if callable(self.kernel):
            kernel = self._called(scores, None)
        else:
            kernel = self._tiles(scores).whole(scores.astype(FLOAT64))
        kernel[np.diag_indices_from(kernel)] += self.alpha
        self.dual_coef_ = solve(kernel, rows, assume_a="sym", overwrite_a=True).astype(rows.dtype)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _require_positive(matrix: Array, count: int, dtype: Any) -> None:
    """Distances in place of a kernel are the usual cause, and would give nothing but zeros."""
    values = eigvalsh(matrix, overwrite_a=True)[::-1][:count]
    if values[-1] < -max(NEGATIVE * (500 if dtype == np.float32 else 1) * values[0], 1e-12):
        raise PrinaxError(
            "There are significant negative eigenvalues among those asked for, so the kernel is "
            "not positive semi-definite. Ask for fewer components, or check the kernel."
        )
