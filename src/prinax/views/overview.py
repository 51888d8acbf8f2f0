"""The standard figures of a fit, drawn from one sample of its rows."""

import io
import threading
import warnings
from functools import cached_property
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from prinax.analysis.outliers import textbook_limits
from prinax.analysis.residuals import live_components
from prinax.errors import PrinaxError
from prinax.model import Model
from prinax.sources import as_source
from prinax.views import style
from prinax.views.arrows import correlation_circle
from prinax.views.charts import Screened, draw_control_chart, draw_outliers
from prinax.views.colouring import Colouring, colouring, label_colourings, most_natural
from prinax.views.matrix import as_fitted
from prinax.views.sampling import Sample, Screen, sample_rows
from prinax.views.scores import draw_scores, draw_scores_3d
from prinax.views.scree import scree
from prinax.views.weights import heatmap, loadings
from prinax.views.words import USUAL_SHARE, fewest_passing

FIGURES = {
    "scree": (6.8, 4.4),
    "scores": style.SIZE,
    "scores_3d": style.SIZE,
    "biplot": style.SIZE,
    "correlation_circle": (5.8, 5.4),
    "loadings": style.SIZE,
    "heatmap": (6.8, 5.8),
    "outliers": style.SIZE,
    "control_chart": style.WIDE,
}
ALPHA = 0.01
MOST_COLOURINGS = 50
MOST_COMPONENTS = 10  # whose scores are sampled

# Matplotlib's settings belong to the whole process.
_settings = threading.Lock()


class Overview:
    """A model with the data that it was fitted to, and the weights of that fit."""

    def __init__(self, model: Model, data: Any, color: Any = None, weights: Any = None) -> None:
        self.model, self.source, self.weights = model, as_source(data, model.columns), weights
        self.components = style.chosen(model, None, MOST_COMPONENTS)
        self.screen, self.why_unscreened = self._screen()
        self.sample: Sample = sample_rows(self.model, self.source, self.components, self.screen)
        self._color = color

    def _screen(self) -> tuple[Screen | None, str]:
        model = self.model
        if model.residual_variance <= 1e-12 * model.total_variance:
            # With every component kept, no row could be seen to break the pattern.
            count = fewest_passing(model.explained_variance_ratio, USUAL_SHARE)
            model = model.truncate(min(count, model.n_components))
        try:
            live_components(model)
        except PrinaxError as refusal:
            return None, str(refusal)
        if not np.count_nonzero(~model.null):
            return None, "All rows are the same."
        given, options = as_fitted(model, self.source, self.weights)
        return Screen(model, textbook_limits(model, given, options, ALPHA, new_rows=False)), ""

    @cached_property
    def _of_labels(self) -> list[Colouring]:
        return label_colourings(self.sample.rows)

    @cached_property
    def colours(self) -> Colouring | None:
        """What colours the figures."""
        return colouring(self.sample.rows, self._color) or most_natural(self._of_labels)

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
        figure = Figure(FIGURES[name], layout="constrained")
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
                heatmap(model, self.source, weights=self.weights, ax=ax)
            case _:
                assert self.screen is not None
                draw = draw_outliers if name == "outliers" else draw_control_chart
                draw(Screened.of_sample(sample, self.screen.limits), ax)
        return figure

    def picture(self, name: str, format: str) -> bytes:
        """A "png", "svg" or "pdf" file. It has no date, so the same fit gives the same bytes."""
        file = io.BytesIO()
        # Text stays text: a viewer's fonts cover every script, and journals ask for TrueType.
        settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "", "pdf.fonttype": 42}
        metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        with _settings, matplotlib.rc_context(settings), warnings.catch_warnings():
            if format == "svg":
                warnings.filterwarnings("ignore", "Glyph .* missing from")
            dpi = 200 if format != "svg" else 130
            self.figure(name).savefig(file, format=format, dpi=dpi, metadata=metadata)
        return file.getvalue()
