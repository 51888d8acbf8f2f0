"""A rotation in the shape of a model, so that every view can show it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from prinax.analysis.rotate import Rotation
from prinax.core import Array, Source
from prinax.core.plugin import PLOTS, learned
from prinax.kinds.kind import Decomposition, Kind, Scorer
from prinax.model import Model, fitted
from prinax.steps.scaler import Scaler


@dataclass(frozen=True)
class RotatedView(Kind):
    """Rotated components, whose scores have unit variance."""

    method: str
    weights: Array = learned()  # that give the scores
    structure: Array = learned()  # components × variables

    prefix, eigen = "RC", False

    def projection(self, found: Decomposition, scaler: Scaler, source: Source) -> Scorer:
        return super().projection(
            found._replace(components=self.weights, whiten=False), scaler, source
        )

    def covariances(self, found: Decomposition) -> Array:
        return self.structure

    def variances(self, found: Decomposition) -> Array:
        return np.ones(len(self.weights))

    def picked(self, indices: Array, signs: Array) -> Self:
        weights, structure = (x[indices] * signs[:, None] for x in (self.weights, self.structure))
        return replace(self, weights=weights, structure=structure)


class _Pattern(Model):
    """Its components are the loadings, as an oblique one's part of the variance can be negative."""

    @property
    def loadings(self) -> Array:
        return self.components.T


def as_shown(model: Any) -> Model:
    """A Model, the one inside a fitted estimator or a monitor, or a rotation as one."""
    if not isinstance(model, Rotation):
        return unrotated(model)
    variance, structure = np.asarray(model.variance), np.asarray(model.structure).T
    kind = RotatedView(model.method, weights=model.scorer.components, structure=structure)
    pattern = np.asarray(model.loadings).T
    found = model.model.decomposition._replace(kind=kind, components=pattern, whiten=True)
    return _Pattern(model.model.pipeline, found._replace(eigenvalues=variance), model.model.notices)


def is_oblique(model: Model) -> bool:
    return isinstance(model.kind, RotatedView) and model.kind.method != "varimax"


def unrotated(model: Any) -> Model:
    return fitted(getattr(model, "model", model), PLOTS)
