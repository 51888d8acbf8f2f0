"""Labels that do not collide.

They are placed each time the figure is drawn, so they stay apart at any size, zoom or layout.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, IdentityTransform

from prinax.core import Array
from prinax.views.plots.style import GREY, font, plain

ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
DISTANCES = (4, 10, 17, 26, 38, 52)  # points, from a mark to the edge of its label
REACH = np.repeat(DISTANCES, len(ANGLES))
HEADINGS = np.tile(np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]), (len(DISTANCES), 1))
MOST_OBSTACLES = 1_500


class Labels(Artist):
    """Gives each label in turn the nearest free place, and hides one that finds none."""

    zorder = 4.0  # under the labels, so that it runs just before they are drawn

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self._ax = ax
        self._labels: list[tuple[Text, Affine2D, Array | None]] = []
        self._obstacles = np.empty((0, 2))
        self.set_in_layout(False)
        ax.add_artist(self)

    def avoid(self, points: Array) -> None:
        """Marks that a label should not cover if it has a choice."""
        step = 1 + len(points) // MOST_OBSTACLES
        self._obstacles = np.concat([self._obstacles, points[::step]])

    def add(
        self,
        points: Array,
        names: Sequence[object],
        color: str,
        headings: Array | None = None,
        size: float = 8,
    ) -> None:
        """Label these points, the most important first, if possible on the side of `headings`."""
        for index, ((x, y), name) in enumerate(zip(points, names, strict=True)):
            shift = Affine2D()
            text = self._ax.text(
                x, y, plain(name, 28), transform=self._ax.transData + shift, color=color,
                fontsize=font(self._ax, size), ha="center", va="center", zorder=5, in_layout=False,
                bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.3},
            )  # fmt: skip
            self._labels.append((text, shift, None if headings is None else headings[index]))

    def draw(self, renderer: RendererBase) -> None:
        point = float(np.asarray(renderer.points_to_pixels(1.0)))
        to_pixels, (low, high) = self._ax.transData.transform, self._ax.bbox.get_points()
        obstacles = to_pixels(self._obstacles)
        marks = to_pixels(np.reshape([text.get_position() for text, *_ in self._labels], (-1, 2)))
        taken, taken_halves, leaders = np.empty((0, 2)), np.empty((0, 2)), []
        for (text, shift, heading), mark in zip(self._labels, marks, strict=True):
            text.set_visible(True)
            half = np.array(text.get_window_extent(renderer).size) / 2 + 0.8 * point
            edges = mark + HEADINGS * (REACH * point)[:, None]
            centres = edges + np.clip(2 * HEADINGS, -1, 1) * half
            near = (np.abs(obstacles - mark) < 2 * half + (DISTANCES[-1] + 2) * point).all(axis=1)
            covered = _hits(centres, half + 2 * point, obstacles[near], 0).sum(axis=1) ** 0.7
            if heading is None:
                cost = REACH + 14 * covered
            else:  # Away from its arrow's tip, a name would be taken for another arrow's.
                askew = 1 - HEADINGS @ heading / (np.hypot(*heading) or 1)
                cost = REACH + 5 * covered + 8 * askew
            cost += 30 * _hits(centres, half + 2 * point, marks, 0).any(axis=1)
            cost[((centres - half < low) | (centres + half > high)).any(axis=1)] = np.inf
            cost[_hits(centres, half, taken, taken_halves).any(axis=1)] = np.inf
            # A leader line through another label would seem to end there.
            for part in (0.4, 0.7):
                on_the_way = mark + part * (edges - mark)
                cost += 25 * _hits(on_the_way, 0, taken, taken_halves).any(axis=1)
            best = int(cost.argmin())
            if np.isinf(cost[best]) or not self._ax.bbox.contains(*mark):
                text.set_visible(False)
                continue
            shift.clear().translate(*(centres[best] - mark))
            taken = np.vstack([taken, centres[best]])
            taken_halves = np.vstack([taken_halves, half])
            if REACH[best] > DISTANCES[0]:
                leaders.append([mark + 2.5 * point * HEADINGS[best], edges[best]])
        lines = LineCollection(leaders, colors=GREY, linewidths=0.5, transform=IdentityTransform())
        lines.set_figure(self._ax.figure)
        lines.draw(renderer)


def _hits(centres: Array, half: Array | float, others: Array, halves: Array | float) -> Array:
    """For each box and each other box, whether they overlap."""
    overlap: Array = (np.abs(centres[:, None] - others) < half + halves).all(axis=2)
    return overlap
