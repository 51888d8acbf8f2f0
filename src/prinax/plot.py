"""Figures on Matplotlib. Each function takes `ax=` and returns the axes that it drew on."""

from prinax.views.arrows import compare, correlation_circle
from prinax.views.charts import control_chart, outliers
from prinax.views.scores import biplot, scores, scores_3d
from prinax.views.scree import scree
from prinax.views.weights import heatmap, loadings

__all__ = [
    "biplot",
    "compare",
    "control_chart",
    "correlation_circle",
    "heatmap",
    "loadings",
    "outliers",
    "scores",
    "scores_3d",
    "scree",
]
