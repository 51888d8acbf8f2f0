"""An ellipse or a hull around each group of rows."""

from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse, Polygon

from prinax.core import Array
from prinax.views.plots.colouring import UNGROUPED, Colouring
from prinax.views.plots.look import Look


def draw_outlines(
    ax: Axes, points: Array, random: Array, colours: Colouring, look: Look
) -> list[str]:
    """Return a note on each kind of outline that was drawn."""
    from scipy.spatial import ConvexHull, QhullError

    notes = {}
    for code, group in enumerate(colours.groups):
        if group.color in UNGROUPED:
            continue
        members = colours.values == code
        if look.level and np.count_nonzero(members & random) >= 4:
            ax.add_patch(_ellipse(points[members & random], look.level, group.color))
            notes["ellipses"] = (
                f"Ellipses: where {100 * look.level:g}% of each group would lie, "
                "if it were bell-shaped"
            )
        if look.hulls and members.sum() >= 3:
            with suppress(QhullError):  # Rows on one line have no hull.
                corners = points[members][ConvexHull(points[members]).vertices]
                paint = {"edgecolor": group.color, "facecolor": (group.color, 0.1)}
                ax.add_patch(Polygon(corners, linewidth=1, zorder=0.5, **paint))  # type: ignore[arg-type]
                notes["hulls"] = "Outlines: the convex hull of each group"
    return list(notes.values())


def _ellipse(members: Array, level: float, color: str) -> Ellipse:
    variances, axes = np.linalg.eigh(np.cov(members.T))
    height, width = 2 * np.sqrt(-2 * np.log1p(-level) * np.maximum(variances, 0))
    angle = np.degrees(np.arctan2(axes[1, 1], axes[0, 1]))
    centre = members.mean(axis=0)
    return Ellipse(centre, width, height, angle=angle, edgecolor=color, fill=False, linewidth=1)
