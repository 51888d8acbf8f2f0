"""Each category at the mean of its rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from prinax.errors import PrinaxError, option
from prinax.model import Model
from prinax.steps.categories import categories_of
from prinax.views.plots import style
from prinax.views.plots.labels import Labels
from prinax.views.plots.style import INK, PALETTE, Component
from prinax.views.rotated import as_shown
from prinax.views.words import brief_names


def categories(
    model: Any,
    components: Sequence[Component] | None = None,
    *,
    most: int = 40,
    size: style.Size = None,
    ax: Axes | None = None,
) -> Axes:
    """Return axes (`ax`) with the categories of `model`, each at the mean score of its rows.

    A column's categories share a colour, and the `most` that weigh most get their names.
    `components` and `size` are as for `scores`.

    >>> table = pd.DataFrame({"a": list("xxyyzz"), "b": list("uuuvvv")})
    >>> ax = prinax.plot.categories(prinax.fit(table, 2, categorical=True))
    """
    model = as_shown(model)
    if not model.pipeline.scaler.indicators:
        raise PrinaxError(f"The model has no categories. Fit it with {option('categorical')}.")
    ax, plane = style.axes(ax, size), style.chosen(model, components, 2)
    ax.set_xlabel(style.component_label(model, plane[0]))
    if len(plane) == 2:
        ax.set_ylabel(style.component_label(model, plane[1]))
        ax.set_aspect("equal", adjustable="datalim")
    else:
        ax.set_yticks([])
    style.cross(ax, horizontal=len(plane) == 2)
    ax.margins(0.15)
    style.note(ax, *draw_categories(ax, Labels(ax), model, plane, most, coloured=True))
    return ax


def draw_categories(
    ax: Axes, labels: Labels, model: Model, plane: list[int], most: int, coloured: bool = False
) -> list[str]:
    """Draws nothing for a model without categories. Returns the small print."""
    if (step := categories_of(model.steps)) is None:
        return []
    found, scaler, marks = (
        model.decomposition,
        model.pipeline.scaler,
        slice(-len(step.shares), None),
    )
    # An indicator's covariance with the scores is its share times its rows' mean score.
    covariances = model.kind.covariances(found)[plane, marks].T * scaler.scale[marks, None]
    points = covariances / step.shares[:, None] * (1 - 1 / scaler.effective_samples)
    if found.whiten:
        deviations = np.sqrt(model.kind.variances(found)[plane])
        points /= np.where(deviations > 0, deviations, np.inf)
    order = np.argsort(-step.shares * (points**2).sum(axis=1), kind="stable")
    if len(plane) == 1:  # On one component they would hide each other, so they are stacked.
        low, high = (0, 1) if coloured else ax.dataLim.intervaly
        points = np.column_stack([points, np.linspace(high, low, len(points) + 2)[1:-1]])
    columns = np.repeat(range(len(step.levels)), list(map(len, step.levels)))
    colours = [PALETTE[at % len(PALETTE)] if coloured else INK for at in columns]
    look: dict[str, Any] = {"marker": "D", "edgecolors": "white", "linewidths": 0.6, "zorder": 3.5}
    ax.scatter(points[:, 0], points[:, 1], 34, colours, **look)
    named, names = order[: style.checked_most(most)], brief_names(model.feature_names)[marks]
    labels.avoid(points)
    labels.add(points[named], [names[at] for at in named], INK, size=8)
    cut = f"; the {len(named)} heaviest of {len(order):,} are named" * (len(named) < len(order))
    return [f"{'D' if coloured else 'Black d'}iamonds: the mean of each category's rows{cut}"]
