"""Figures as the bytes of a file."""

import io
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from prinax.analysis.outliers.screening import Screening
from prinax.errors import announce, option
from prinax.views.plots import charts, style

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


def picture(draw: Callable[[], Figure], format: str) -> bytes:
    """A "png", "svg" or "pdf" file. It has no date, so the same fit gives the same bytes."""
    file = io.BytesIO()
    metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    with _settings, matplotlib.rc_context(SETTINGS), _missing_glyphs(format):
        figure = draw()
        # Laid out here, because `savefig` would do so by drawing everything once more.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(file, format=format, dpi=150 if format == "svg" else 300, metadata=metadata)
    return file.getvalue()


def screening_pictures(screening: Screening, format: str) -> dict[str, bytes]:
    def figure(chart: Callable[..., Any]) -> Figure:
        made = Figure(style.SIZE, layout="constrained")
        chart(screening, ax=made.add_subplot())
        return made

    each = charts.control_chart, charts.outliers, charts.contributions
    return {chart.__name__: picture(partial(figure, chart), format) for chart in each}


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
