"""The standard figures of a fit, drawn from one sample of its rows."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from prinax.analysis.outliers.one_table import textbook_limits
from prinax.analysis.outliers.residuals import live_components
from prinax.errors import PrinaxError, announce, option
from prinax.model import Model
from prinax.views.fitted import Fitted
from prinax.views.plots import style
from prinax.views.plots.arrows import correlation_circle
from prinax.views.plots.charts import Screened, draw_control_chart, draw_outliers
from prinax.views.plots.colouring import Colouring, colouring, label_colourings, most_natural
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

SETTINGS: Any = {
    "svg.fonttype": "none",  # Text stays text: a viewer's fonts cover every script.
    "svg.hashsalt": "",
    "pdf.fonttype": 42,  # TrueType, as journals ask
    "text.usetex": False,  # TeX would run a name as code.
    "text.parse_math": True,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}

# Matplotlib's settings belong to the whole process.
_settings = threading.Lock()


class Overview:
    """A model with the data that it was fitted to, and the weights of that fit."""

    def __init__(self, model: Model, data: Any, color: Any = None, weights: Any = None) -> None:
        self.model, self.fitted, self.color = model, Fitted(model, data, weights), color
        self.components = style.chosen(model, None, MOST_COMPONENTS)
        self.screen, self.why_unscreened = self._screen()
        self.sample = sample_rows(model, self.fitted, self.components, self.screen)

    def _screen(self) -> tuple[Screen | None, str]:
        model = self.model
        if model.decomposition.residual_variance <= 1e-12 * model.total_variance:
            # With every component kept, no row could be seen to break the pattern.
            count = fewest_passing(model.explained_variance_ratio, USUAL_SHARE)
            model = model.truncate(min(count, model.n_components))
        try:
            live_components(model)
        except PrinaxError as refusal:
            return None, str(refusal)
        if not np.count_nonzero(~model.decomposition.null):
            return None, "All rows are the same."
        return Screen(model, textbook_limits(model, self.fitted, ALPHA, new_rows=False)), ""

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
        """A "png", "svg" or "pdf" file. It has no date, so the same fit gives the same bytes."""
        file = io.BytesIO()
        metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        with _settings, matplotlib.rc_context(SETTINGS), _missing_glyphs(format):
            figure = self.figure(name)
            # Laid out here, because `savefig` would do so by drawing everything once more.
            ConstrainedLayoutEngine().execute(figure)
            figure.set_layout_engine(None)
            dpi = 130 if format == "svg" else 200
            figure.savefig(file, format=format, dpi=dpi, metadata=metadata)
        return file.getvalue()


@contextmanager
def _missing_glyphs(format: str) -> Iterator[None]:
    """One notice in place of a warning for each character, and none where a viewer draws them."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing from")
        yield
    for warning in caught:
        if not str(warning.message).startswith("Glyph"):
            warnings.warn(warning.message, stacklevel=2)
        elif format != "svg":
            announce(f"The font lacks some characters. {option('plot_format', 'svg')} shows all.")
