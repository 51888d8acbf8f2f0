"""How the variance falls off from one component to the next."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from prinax.errors import counted
from prinax.options import refusal
from prinax.views.plots.style import (
    BLUE,
    INK,
    PALE,
    PALETTE,
    RED,
    Size,
    axes,
    checked_most,
    font,
    note,
    room,
)
from prinax.views.rotated import unrotated
from prinax.views.words import percent

MOST_BARS = 60


def scree(
    model: Any,
    *,
    most: int | None = None,
    recommended: int | None = None,
    size: Size = None,
    ax: Axes | None = None,
) -> Axes:
    """Return axes (`ax`) with each component's share, the running total, and `model`'s cut.

    `most` components are drawn; by default those kept and some more, where the fit found them.
    `recommended` marks a count, such as that of `how_many`. `size` is the figure's, in inches.

    >>> ax = prinax.plot.scree(model)
    """
    model, ax = unrotated(model), axes(ax, size, (6.8, 4.4))
    kept, values = model.n_components, model.decomposition.spectrum
    if recommended is not None and recommended not in range(len(values) + 1):
        raise refusal("recommended", recommended, f"must be a count from 0 to {len(values):,}")
    most = max(20, 3 * max(kept, recommended or 0) // 2) if most is None else checked_most(most)
    shares = values[:most] / (model.total_variance or 1)
    numbers, running = np.arange(1, len(shares) + 1), shares.cumsum()
    few = len(shares) <= MOST_BARS
    for part, color, label in (slice(kept), BLUE, "Kept"), (slice(kept, None), PALE, "Not kept"):
        if not len(places := numbers[part]):
            continue
        if few:
            bars = ax.bar(places, shares[part], 0.75, color=color, label=label)
            if len(shares) <= 1.8 * room(ax):
                points = font(ax, 8 if len(shares) < 9 else 7)
                # The running total starts on top of the first bar, so that label goes inside.
                texts = ax.bar_label(
                    bars, [*map(percent, shares[part])], padding=2, fontsize=points
                )
                if places[0] == 1:
                    texts[0].set(color="white", verticalalignment="top", y=-6)
        else:
            edges = np.append(places - 0.5, places[-1] + 0.5)
            ax.stairs(shares[part], edges, fill=True, color=color, label=label)
    ax.plot(numbers, running, "o-" if few else "-", color=INK, ms=3.5, lw=1, label="Running total")
    if 0 < kept <= len(shares) and running[kept - 1] < 1 - 1e-9:
        label = f"Cut: {counted(kept, 'component')}, {percent(running[kept - 1])}"
        ax.axvline(kept + 0.5, color=RED, linestyle="--", linewidth=1, label=label)
    if recommended is not None:
        label = f"Recommended: {counted(recommended, 'component')}"
        ax.axvspan(
            0.4, recommended + 0.5, color=PALETTE[2], alpha=0.14, lw=0, zorder=0, label=label
        )
    # A flat spectrum would be a line along the floor of the full range.
    top = 1.04 if running.max(initial=0) > 0.4 else 1.25 * running.max(initial=1e-9)
    ax.set(xlabel="Component", ylabel="Share of the variance")
    ax.set(xlim=(0.4, len(shares) + 0.9), ylim=(0, top))
    if len(shares) <= 3 * room(ax):
        ax.set_xticks(numbers)
    elif few:
        ax.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    else:  # On an even scale, the first components would be a hairline.
        ax.set(xscale="log", xlabel="Component (logarithmic scale)", xlim=(0.7, 1.1 * len(shares)))
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
        ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="best" if few else "upper left", fontsize=font(ax, 8.33), edgecolor="none")
    possible = min(model.n_samples, model.n_features) if model.kind.linear else model.n_samples
    if len(shares) < possible:
        note(ax, f"The first {len(shares):,} of {possible:,} components")
    return ax
