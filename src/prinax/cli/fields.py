"""What the command says about a field's data before it analyses it."""

from collections.abc import Sequence

import numpy as np

from prinax.errors import announce, option
from prinax.steps import Step
from prinax.storage.files.source import FileSource, positions

FEWEST_COLUMNS = 50
UNEVEN = 1.2  # the largest total of a row over the smallest
RATINGS = 10  # a full table of whole numbers up to this holds answers or genotypes


def warn_of_depth(table: FileSource, steps: Sequence[Step]) -> None:
    """Rows of raw counts differ most in their totals, with or without logs and z-scores."""
    if table.width < FEWEST_COLUMNS or any(step.evens_rows for step in steps):
        return
    rows = table.files[0].first_rows(positions(table.files[0], table.schema.variables))
    dense = isinstance(rows, np.ndarray)
    cells = rows[(rows != 0) & ~np.isnan(rows)] if dense else rows.data
    # Estimated counts have some fractions among them.
    if not len(cells) or cells.min() < 0 or np.mean(cells == np.floor(cells)) < 0.5:
        return
    if cells.max() <= RATINGS and len(cells) > 0.25 * np.prod(rows.shape):
        return
    totals = np.nansum(rows, axis=1) if dense else np.asarray(rows.sum(axis=1))
    if (low := totals[totals > 0].min()) * UNEVEN < (high := totals.max()):
        announce(
            f"These look like raw counts, and the totals of the first rows run from {low:,.0f} to "
            f"{high:,.0f}. For sequencing data, that depth will dominate the first component. "
            f"{option('preset', 'counts')} takes it out, or {option('preset', 'single-cell')} "
            "for cells."
        )
