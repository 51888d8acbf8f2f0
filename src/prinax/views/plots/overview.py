"""The standard figures of a fit, drawn from one sample of its rows."""

from functools import cached_property, partial
from typing import Any

from matplotlib.figure import Figure

from prinax.analysis.outliers.one_table import limits_of_own_rows
from prinax.analysis.outliers.residuals import live_components
from prinax.errors import PrinaxError
from prinax.fitting.fitter import refitted
from prinax.kinds import Classical, Robust
from prinax.model import Model
from prinax.steps.prepared import Prepared
from prinax.views.fitted import Fitted
from prinax.views.plots import style
from prinax.views.plots.arrows import correlation_circle
from prinax.views.plots.charts import Screened, draw_control_chart, draw_outliers
from prinax.views.plots.colouring import Colouring, colouring, label_colourings, most_natural
from prinax.views.plots.pictures import picture
from prinax.views.plots.scores import draw_scores, draw_scores_3d
from prinax.views.plots.scree import scree
from prinax.views.plots.weights import draw_heatmap, loadings
from prinax.views.sampling import Screen, sample_rows
from prinax.views.words import USUAL_SHARE, fewest_passing

FIGURES = (
    "scree", "scores", "scores_3d", "biplot", "correlation_circle", "loadings", "heatmap",
    "outliers", "control_chart",
)  # fmt: skip
ALPHA = 0.01
MOST_COLOURINGS = 50
MOST_COMPONENTS = 10  # whose scores are sampled


class Overview:
    """A model with the data that it was fitted to, and the weights of that fit."""

    def __init__(
        self, model: Model, data: Any, color: Any = None, weights: Any = None, robust: bool = True
    ) -> None:
        self.model, self.fitted, self.color = model, Fitted(model, data, weights), color
        self.components, self.robust = style.chosen(model, None, MOST_COMPONENTS), robust
        self.screen, self.why_unscreened = self._screen()
        self.sample = sample_rows(model, self.fitted, self.components, self.screen)

    def _screen(self) -> tuple[Screen | None, str]:
        model = self.model
        rows: Prepared = self.fitted
        if model.decomposition.residual_variance <= 1e-12 * model.total_variance:
            # With every component kept, no row could be seen to break the pattern.
            count = fewest_passing(model.explained_variance_ratio, USUAL_SHARE)
            model = model.truncate(min(count, model.n_components))
        try:
            if not live_components(model):
                return None, "All rows are the same."
            if self.robust and type(model.kind) in (Classical, Robust):
                model, rows = refitted(model, rows, Robust())
            return Screen(model, limits_of_own_rows(model, rows, ALPHA)), ""
        except PrinaxError as refusal:
            return None, str(refusal)

    @cached_property
    def _of_labels(self) -> list[Colouring]:
        return label_colourings(self.sample.rows)

    @cached_property
    def colours(self) -> Colouring | None:
        """What colours the figures."""
        return colouring(self.sample.rows, self.color) or most_natural(self._of_labels)

    @property
    def colourings(self) -> list[Colouring]:
        """Every way to colour the rows, with that of the figures first."""
        first = [self.colours] if self.colours else []
        others = [c for c in self._of_labels if not first or c.title != first[0].title]
        return [*first, *others][:MOST_COLOURINGS]

    def figure_names(self) -> list[str]:
        absent = {"scores_3d"} if len(self.components) < 3 else set()
        if self.screen is None:
            absent |= {"outliers", "control_chart"}
        return [name for name in FIGURES if name not in absent]

    def figure(self, name: str) -> Figure:
        figure = Figure(style.SIZE, layout="constrained")
        ax = figure.add_subplot(projection="3d" if name == "scores_3d" else None)
        model, sample, plane = self.model, self.sample, self.components[:2]
        match name:
            case "scree":
                scree(model, ax=ax)
            case "scores":
                draw_scores(model, sample, plane, self.colours, ax)
            case "scores_3d":
                draw_scores_3d(model, sample, self.components[:3], self.colours, ax)
            case "biplot":
                draw_scores(model, sample, plane, self.colours, ax, ellipses=False, arrows=15)
            case "correlation_circle":
                correlation_circle(model, ax=ax)
            case "loadings":
                loadings(model, ax=ax)
            case "heatmap":
                draw_heatmap(self.fitted, ax=ax)
            case _:
                assert self.screen is not None
                draw = draw_outliers if name == "outliers" else draw_control_chart
                draw(Screened.of_sample(sample, self.screen.limits), ax)
        return figure

    def picture(self, name: str, format: str) -> bytes:
        return picture(partial(self.figure, name), format)
