"""Labels against components, as a heatmap."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from prinax.analysis import association
from prinax.analysis.association import Associations
from prinax.errors import PrinaxError, option
from prinax.model import Model
from prinax.views.fitted import Fitted
from prinax.views.plots import style
from prinax.views.rotated import as_shown
from prinax.views.sampling import Sample, largest, sample_rows
from prinax.views.words import distinct

MOST_LABELS = 20
SIGNIFICANT = 0.05


def associations(
    model: Any,
    data: Any,
    *,
    most: int = 8,
    weights: Any = None,
    size: style.Size = None,
    ax: Axes | None = None,
) -> Axes:
    """Return axes (`ax`) with how strongly each label of `data` goes with `model`'s components.

    It draws the first `most` components. `weights` and `size` are as for `heatmap`.

    >>> table = pd.DataFrame(cloud).assign(side=np.where(cloud[:, 0] > 0, "left", "right"))
    >>> ax = prinax.plot.associations(prinax.fit(table, 2), table)
    """
    model = as_shown(model)
    components = style.chosen(model, None, style.checked_most(most))
    sample = sample_rows(model, Fitted(model, data, weights, reread=False), components)
    if (found := of_sample(model, sample, len(components))) is None:
        raise PrinaxError(
            "The data has no label that forms groups or holds numbers or dates. Name some with "
            f"{option('labels')}, or add them with {option('metadata')}."
        )
    return draw_associations(found, sample, style.axes(ax, size, usual_size(found)))


def usual_size(found: Associations) -> tuple[float, float]:
    width, height = style.SIZE
    return width, min(1.8 + 0.45 * len(found.measures), height)


def of_sample(model: Model, sample: Sample, count: int) -> Associations | None:
    labels = {name: cells[sample.random] for name, cells in sample.rows.labels.items()}
    scores = sample.scores[sample.random, :count]
    return association.associations(model, labels, scores, sample.weights[sample.random])


def draw_associations(found: Associations, sample: Sample, ax: Axes) -> Axes:
    shown = np.flatnonzero(largest(np.abs(found.strength).max(axis=1), MOST_LABELS))
    strength, p_value = found.strength[shown], found.p_value[shown]
    image = ax.imshow(strength, "RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    style.colour_bar(ax, image, "r or η")
    names = distinct([found.strength.rows[at] for at in shown.tolist()], style.name_length(ax))
    ticks = [f"{name} ({found.measures[at]})" for name, at in zip(names, shown, strict=True)]
    crowded = style.room(ax) < (0.4 if style.is_narrow(ax) else 0.55) * (strength.shape[1] + 3)
    ax.set_yticks(np.arange(len(shown)), [style.plain(tick, 200) for tick in ticks])
    ax.set_xticks(np.arange(strength.shape[1]), found.strength.columns, rotation=90 * crowded)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    for (row, column), value in np.ndenumerate(strength):
        text = f"{value:z.2f}".replace("-", "−") + "*" * bool(p_value[row, column] < SIGNIFICANT)
        look: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": style.font(ax, 8.5)}
        color = "white" if abs(value) > 0.6 else style.INK
        ax.text(column, row, text, color=color, rotation=90 * (crowded and len(shown) < 7), **look)
    style.note(
        ax,
        f"r: correlation; η: correlation ratio of groups; *: p<{SIGNIFICANT}",
        f"The {len(shown)} strongest of {len(found.measures):,} labels"
        * (len(shown) < len(found.measures)),
        f"From a random {sample.random.sum():,} of {sample.n_rows:,} rows" * (not sample.is_whole),
    )
    return ax
