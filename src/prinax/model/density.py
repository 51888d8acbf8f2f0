"""A model read as probabilistic PCA (Tipping and Bishop, 1999): a Gaussian over the scaled rows.

Its variance is the eigenvalue along each component, and the noise variance across them.
"""

from collections.abc import Callable

import numpy as np

from prinax.core import FLOAT64, Array, Block, DType, Rows
from prinax.model.model import Model, fitted


def noise_variance(model: Model) -> float:
    """The mean of the discarded eigenvalues, of min(n, d) in all."""
    discarded = min(model.n_samples, model.n_features) - model.n_components
    return model.decomposition.residual_variance / discarded if discarded > 0 else 0.0


def _variances(model: Model) -> tuple[Array, float]:
    noise = noise_variance(fitted(model, "A likelihood or a model covariance"))
    null = model.decomposition.null
    return np.where(null, 0, np.maximum(model.eigenvalues, noise)), noise * (not null.any())


def _with_spectrum(model: Model, along: Array, across: float) -> Array:
    matrix: Array = (model.components.T * (along - across)) @ model.components
    matrix[np.diag_indices_from(matrix)] += across
    return matrix


def _inverse(variances: Array | float) -> Array:
    inverse: Array = np.greater(variances, 0) / np.where(np.greater(variances, 0), variances, 1)
    return inverse


def covariance(model: Model) -> Array:
    return _with_spectrum(model, *_variances(model))


def precision(model: Model) -> Array:
    along, across = _variances(model)
    return _with_spectrum(model, _inverse(along), float(_inverse(across)))


def log_likelihood(model: Model, dtype: DType) -> Callable[[Block], Rows]:
    """From a block to a column of log-densities, within the directions that have any variance."""
    along, across = _variances(model)
    variances = np.append(along, np.full(model.n_features - len(along), across))
    constant = float(np.log(2 * np.pi * variances[variances > 0]).sum())
    standardize, components = model.pipeline.scaler.apply, model.components

    def of_block(block: Block) -> Rows:
        rows = standardize(block)
        axes = block.load(components, FLOAT64)
        scores = rows @ axes.T
        distances = (scores * scores) @ block.load(_inverse(along)[:, None], FLOAT64)
        if across:
            rows -= scores @ axes
            distances += block.xp.sum(rows * rows, axis=1, keepdims=True) / across
        return block.cast(-(distances + constant) / 2, dtype)

    return of_block
