"""Which rows are unusual."""

from prinax.analysis.outliers.distances import Gauge, Verdicts
from prinax.analysis.outliers.limits import Limits

__all__ = ["Gauge", "Limits", "Verdicts"]
