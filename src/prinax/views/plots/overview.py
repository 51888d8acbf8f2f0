"""The standard figures of a fit, drawn from one sample of its rows."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from prinax.analysis.association import Associations
from prinax.analysis.how_many import Counts, counts_of
from prinax.analysis.outliers.one_table import limits_of_own_rows
from prinax.analysis.outliers.residuals import live_components
from prinax.analysis.rotate import Rotation
from prinax.errors import PrinaxError
from prinax.fitting.fitter import refitted
from prinax.kinds import Classical, Robust
from prinax.steps.prepared import Prepared
from prinax.views.fitted import Fitted
from prinax.views.plots import style
from prinax.views.plots.arrows import correlation_circle
from prinax.views.plots.charts import Screened, draw_control_chart, draw_outliers
from prinax.views.plots.colouring import Colouring, label_colourings, most_natural
from prinax.views.plots.links import draw_associations, of_sample, usual_size
from prinax.views.plots.look import Look
from prinax.views.plots.pictures import picture
from prinax.views.plots.scores import draw_scores, draw_scores_3d
from prinax.views.plots.scree import scree
from prinax.views.plots.weights import draw_heatmap, loadings
from prinax.views.rotated import as_shown, unrotated
from prinax.views.sampling import Screen, sample_rows
from prinax.views.words import USUAL_SHARE, fewest_passing

FIGURES = (
    "scree", "scores", "scores_3d", "biplot", "correlation_circle", "loadings", "heatmap",
    "associations", "outliers", "control_chart",
)  # fmt: skip
ALPHA = 0.01
MOST_COMPONENTS, SCORES = 10, 50_000  # Of more components, the sample holds only so many scores.


class Overview:
    """A model with the data that it was fitted to, and the weights of that fit.

    `shown` has the components that the reader sees: those of `model`, or their rotation.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        look: Look,
        weights: Any = None,
        robust: bool = True,
        size: style.Size = None,
    ) -> None:
        self.rotation = model if isinstance(model, Rotation) else None
        self.model, self.shown = unrotated(model), as_shown(model)
        self.fitted, self.robust = Fitted(self.model, data, weights), robust
        self.look, self.size = look.checked(), size
        most = int(np.clip(SCORES // max(self.model.n_samples, 1), MOST_COMPONENTS, 100))
        self.components = style.chosen(self.shown, None, most)
        self.screen, self.why_unscreened = self._screen()
        self.sample = sample_rows(self.shown, self.fitted, self.components, self.screen)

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
            if model.kind.serves is not None or model.pipeline.scaler.indicators:
                return None, "That needs classical or robust PCA of numbers alone."
            if not model.pipeline.scaler.center:
                return None, "That needs each column's average to be taken off."
            return None, refusal.message

    @cached_property
    def counts(self) -> Counts | None:
        """How many components to keep, where the rules apply to this fit."""
        if self.model.n_features == 1 or not self.model.pipeline.scaler.center:
            return None
        try:
            return counts_of(self.model, self.fitted.weighed())
        except PrinaxError:
            return None

    @cached_property
    def associations(self) -> Associations | None:
        return of_sample(self.shown, self.sample, 8)

    @cached_property
    def colours(self) -> Colouring | None:
        """What colours the figures."""
        rows = self.sample.rows
        natural = most_natural(label_colourings(rows)) if self.look.color is None else None
        return self.look.colours(rows, natural)

    def figure_names(self) -> list[str]:
        absent = {"scores_3d"} if len(self.components) < 3 else set()
        if self.associations is None:
            absent.add("associations")
        if self.screen is None:
            absent |= {"outliers", "control_chart"}
        return [name for name in FIGURES if name not in absent]

    def figure(self, name: str) -> Figure:
        found = self.associations if name == "associations" else None
        usual = usual_size(found) if found else style.SIZE
        figure = Figure(style.checked_size(self.size, usual), layout="constrained")
        ax = style.axes(figure.add_subplot(projection="3d" if name == "scores_3d" else None))
        model, sample, plane, look = self.shown, self.sample, self.components[:2], self.look
        match name:
            case "scree":
                count = self.counts.recommended if self.counts else None
                scree(self.model, recommended=count, ax=ax)
            case "scores":
                draw_scores(model, sample, plane, self.colours, look, ax)
            case "scores_3d":
                draw_scores_3d(model, sample, self.components[:3], self.colours, look, ax)
            case "biplot":
                look = look._replace(ellipses=look.ellipses is not True and look.ellipses)
                draw_scores(model, sample, plane, self.colours, look, ax, arrows=15)
            case "correlation_circle":
                correlation_circle(model, ax=ax)
            case "loadings":
                loadings(self.rotation or model, ax=ax)
            case "heatmap":
                draw_heatmap(self.fitted, ax)
            case "associations":
                assert found is not None
                draw_associations(found, sample, ax)
            case _:
                assert self.screen is not None
                draw = draw_outliers if name == "outliers" else draw_control_chart
                draw(Screened.of_sample(sample, self.screen.limits), ax)
        return figure

    def picture(self, name: str, format: str) -> bytes:
        return picture(partial(self.figure, name), format)
