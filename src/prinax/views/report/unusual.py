"""Which rows are unusual and why, in sentences."""

import numpy as np

from prinax.analysis.outliers.screening import expected_flags, worst_first
from prinax.views.plots.overview import Overview
from prinax.views.report.analysed import without_options
from prinax.views.report.cells import row_cells
from prinax.views.words import Point, distinct

NAMED_ROWS = 5


def unusual_rows(overview: Overview) -> tuple[str, tuple[Point, ...]]:
    """A paragraph on how many there are, and one for each of the worst."""
    sample, screen = overview.sample, overview.screen
    if screen is None or sample.verdicts is None:
        return f"The rows could not be checked. {without_options(overview.why_unscreened)}", ()
    count, chance = sample.n_flagged, expected_flags(sample.n_rows, screen.limits)
    if not count:
        return f"None of the {sample.n_rows:,} rows stands out more than chance allows.", ()
    by_chance = f"about {chance:,.0f}" if chance >= 0.95 else "none or one"
    text = (
        f"Of the {sample.n_rows:,} rows, {count:,} {'is' if count == 1 else 'are'} over a limit "
        f"for unusual rows, where chance alone would put {by_chance}. A row just over the limit "
        "may well be ordinary, and one far over it is worth a look."
    )
    worst = worst_first(sample.verdicts, screen.limits)[:NAMED_ROWS]
    rows = np.sort(worst)
    reasons = row_cells(overview, rows, np.arange(0), rows).reasons[rows.searchsorted(worst)]
    names = distinct([*map(sample.rows.name, worst)], 40)
    names = [f"R{name[1:]}" if name.startswith("row ") else name for name in names]
    text += " These are furthest over:" * (count > NAMED_ROWS)
    return text, tuple(map(Point, names, reasons))
