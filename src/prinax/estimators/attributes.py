"""The Model behind a PCA whose attributes were set or edited, as scikit-learn's programs do."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from prinax.core import FLOAT64, Array, DType
from prinax.errors import PrinaxError
from prinax.kinds import Classical
from prinax.kinds.kind import Decomposition
from prinax.model import Model, density
from prinax.model.model import altered
from prinax.solvers import SolverReport
from prinax.steps.pipeline import Pipeline
from prinax.steps.scaler import Scaler
from prinax.storage import on_host

Attributes = Mapping[str, Any]
FIELDS = {"components_": "components", "mean_": "mean", "explained_variance_": "eigenvalues"}


def _floats(values: Any) -> Array:
    return np.array(on_host(values), FLOAT64)


def from_attributes(known: Attributes) -> Model:
    """For an estimator that was never fitted. Only whitening and likelihoods need the variances."""
    needed = list(FIELDS)[: 3 if known["whiten"] else 2]
    if absent := [name for name in needed if name not in known]:
        raise NotFittedError(f"This PCA has components_ but no {absent[0]}. Set it, or call 'fit'.")
    components = np.atleast_2d(_floats(known["components_"]))
    (count, width), mean = components.shape, _floats(known["mean_"]).ravel()
    values = _floats(known.get("explained_variance_", np.ones(count)))[:count]
    # The spreads only decide which means are large enough to be subtracted first.
    spread = np.sqrt(np.abs(values) @ components[: len(values)] ** 2)
    scaler = Scaler(mean, spread, mean, np.ones(width), width + 1, width + 1)
    report, total = SolverReport("none", "the attributes were set by hand", 0, 0.0), values.sum()
    found = Decomposition(
        Classical(), components, values, values <= 0, total, 0.0, None, 0.0, known["whiten"], report
    )
    return _checked(Model(Pipeline(None, width, scaler=scaler), found), width)


def edited(model: Model, known: Attributes, dtype: DType) -> Model:
    """The fitted model, with whichever attributes no longer equal its own."""
    edits = {
        field: _floats(known[name])
        for name, field in FIELDS.items()
        if name in known
        and not np.array_equal(on_host(known[name]), getattr(model, field).astype(dtype))
    }
    if not edits and model.decomposition.whiten == known["whiten"]:
        return model
    width, count = model.n_features, len(edits.get("components", model.components))
    model = model.truncate(min(count, model.n_components))
    if "mean" in edits:
        edits["offset"] = edits["mean"] = edits["mean"].ravel()
    if "eigenvalues" in edits:
        edits["eigenvalues"] = edits["eigenvalues"][:count]
        edits["null"] = edits["eigenvalues"] <= 0
    return _checked(altered(model, whiten=known["whiten"], **edits), width)


def _checked(model: Model, width: int) -> Model:
    shapes = model.components.shape, model.mean.shape, model.eigenvalues.shape
    if shapes != ((model.n_components, width), (width,), (model.n_components,)):
        raise PrinaxError(
            "components_, mean_ and explained_variance_ must be k × d, d and k long, with "
            f"d = {width:,}, but their shapes are {', '.join(map(str, shapes))}."
        )
    return model


def gaussian(model: Model, fitted: Model | None, known: Attributes) -> Model:
    """The model whose density is scikit-learn's, given the one that `fit` found, if it ran.

    There the noise stays as it was when other attributes change, and `whiten` stretches each
    component by its deviation.
    """
    absent = {"explained_variance_", "noise_variance_"} - known.keys()
    if fitted is None and absent:
        raise NotFittedError(f"This PCA has no {min(absent)}. Set it, or call 'fit'.")
    own = None if fitted is None else density.noise_variance(fitted)
    noise, values = float(known.get("noise_variance_", own)), model.eigenvalues
    if model is fitted and noise == own and not model.decomposition.whiten:
        return model
    overlaps = model.components @ model.components.T - np.eye(len(values))
    if np.abs(overlaps).max(initial=0) > 1e-4:
        raise PrinaxError("A likelihood or a covariance needs components_ that are orthonormal.")
    along = noise + np.maximum(values - noise, 0) * (values if model.decomposition.whiten else 1)
    width, null = model.n_features, model.decomposition.null & (noise == own or not noise)
    across = np.full(width - len(values), noise)
    return altered(model, eigenvalues=along, discarded=across, null=null, n_samples=width)
