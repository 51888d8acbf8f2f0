"""Figures on Matplotlib. Each function takes `ax=` and returns the axes that it drew on."""

from prinax.views.plots.arrows import compare, correlation_circle
from prinax.views.plots.categories import categories
from prinax.views.plots.charts import contributions, control_chart, outliers
from prinax.views.plots.links import associations
from prinax.views.plots.scores import biplot, scores, scores_3d
from prinax.views.plots.scree import scree
from prinax.views.plots.weights import heatmap, loadings

__all__ = ["biplot", "compare", "control_chart", "correlation_circle", "heatmap", "loadings"]
__all__ += ["associations", "categories", "contributions", "outliers", "scores", "scores_3d"]
__all__ += ["scree"]
