"""How the variables enter the components, and how they go together."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from prinax.analysis.rotate import Rotation
from prinax.core import Array
from prinax.model import Model
from prinax.options import require_choice
from prinax.solvers import Scaling
from prinax.views.fitted import Fitted
from prinax.views.plots import style
from prinax.views.plots.style import PALE, PALETTE, Component
from prinax.views.rotated import as_shown, unrotated
from prinax.views.spectra import wavelengths
from prinax.views.words import in_prose, number

NAMED_TICKS = 40
MOST_DRAWN = 8  # components of a loadings plot
NUMBERED_CELLS = 1.8  # variables for each inch


def loadings(
    model: Any,
    components: Sequence[Component] | None = None,
    *,
    kind: Literal["auto", "bars", "curves"] = "auto",
    most: int = 20,
    size: style.Size = None,
    ax: Axes | None = None,
) -> Axes:
    """Return axes (`ax`) with the loadings of some `components`, by default the first three.

    `kind` is "bars", for the `most` heaviest variables, or "curves", over all of them in order.
    "auto" draws curves for a spectrum. `model` may also be the result of `prinax.rotate`, of which
    up to eight are drawn by default. `size` is the figure's, in inches.

    >>> ax = prinax.plot.loadings(model)
    """
    require_choice("kind", kind, ("auto", "bars", "curves"))
    # Rotated components are of about equal weight, so the later ones are no mere detail.
    usual = MOST_DRAWN if components is not None or isinstance(model, Rotation) else 3
    model = as_shown(model)
    indices = style.chosen(model, components, usual)
    ax, places = style.axes(ax, size), None if kind == "bars" else wavelengths(model)
    names, matrix = style.names_of(model, range(model.n_features), ax), model.loadings[:, indices]
    if kind == "curves" or places is not None:
        marks, cut = _curves(ax, names, matrix, places)
    else:
        marks, cut = _bars(ax, names, matrix, most)
    titles = (style.component_label(model, at).replace(" of the variance", "") for at in indices)
    style.legend(ax, list(zip(marks, titles, strict=True)), inches=style.room(ax) - 1.2)
    count = np.count_nonzero(~model.decomposition.null) * (components is None)
    style.note(
        ax, f"The first {len(indices)} of {count:,} components" * bool(len(indices) < count), cut
    )
    return ax


def _bars(ax: Axes, names: Sequence[str], matrix: Array, most: int) -> tuple[list[Any], str]:
    shown = heaviest_variables(matrix.T, most)
    height, places = 0.8 / matrix.shape[1], np.arange(len(shown))
    marks = [
        ax.barh(places - 0.4 + (at + 0.5) * height, values, height, color=PALETTE[at])
        for at, values in enumerate(matrix[shown].T)
    ]
    ax.set_yticks(places, [style.plain(names[index], 200) for index in shown])
    ax.hlines(places[1:] - 0.5, 0, 1, "#E4E4E4", lw=0.5, transform=ax.get_yaxis_transform())
    ax.set(xlabel="Loading", ylim=(len(shown) - 0.5, -0.5))
    ax.tick_params(axis="y", length=0, labelsize=_tick_size(ax, len(shown), 10))
    ax.axvline(0, color=style.INK, linewidth=0.7)
    return marks, f"The {len(shown)} heaviest of {len(names):,} variables" * (
        len(shown) < len(names)
    )


def _tick_size(ax: Axes, count: int, usual: float) -> float:
    """Small enough for so many names, one under the other."""
    height = 72 * ax.get_position().height * ax.figure.bbox.height / ax.figure.dpi
    return float(np.clip(0.7 * height / count, 5, style.font(ax, usual)))


def _curves(
    ax: Axes, names: Sequence[str], matrix: Array, places: Array | None
) -> tuple[list[Any], str]:
    cut = ""
    ax.set(xlabel="Variable" if places is None else "Place in the spectrum", ylabel="Loading")
    if places is None:
        places = np.arange(1.0, len(names) + 1)
        _name_ticks(ax, "x", names, places)
    elif len(strays := np.flatnonzero(np.isnan(places))):
        listed = in_prose([style.plain(names[index]) for index in strays.tolist()], 2)
        cut = f"Not part of the spectrum, so not drawn: {listed}"
    known = ~np.isnan(places)
    ax.axhline(0, color=PALE, linewidth=0.6)
    ax.margins(x=0.01)
    width, marker = 1.3 if len(places) < 2000 else 0.6, "o" * (len(places) < 30)
    lines = ax.plot(places[known], matrix[known], lw=width, marker=marker, ms=3)
    for at, line in enumerate(lines):
        line.set(color=PALETTE[at], zorder=3 - at / 100)  # the first component on top
    return lines, cut


def heaviest_variables(components: Array, most: int) -> Array:
    """In the order of the table, with each component taking its turn to name its next heaviest."""
    turns = np.argsort(-np.abs(components), kind="stable")[:, : style.checked_most(most)]
    return np.sort(list(dict.fromkeys(turns.T.ravel().tolist()))[:most])


def heatmap(
    model: Any,
    data: Any,
    kind: Literal["correlation", "covariance"] = "correlation",
    *,
    most: int | None = None,
    weights: Any = None,
    size: style.Size = None,
    ax: Axes | None = None,
) -> Axes:
    """Return axes (`ax`) with the `kind` of matrix of `data`, after `model`'s steps and gaps.

    Of more than `most` variables it shows the 40 heaviest, or 300 spread along a spectrum.
    `weights` are those of the fit, if they were not a column of the data. `size` is the figure's,
    in inches.

    >>> ax = prinax.plot.heatmap(model, rows)
    """
    require_choice("kind", kind, ("correlation", "covariance"))
    fitted = Fitted(unrotated(model), data, weights, reread=False)
    return draw_heatmap(fitted, style.axes(ax, size, (6.8, 5.8)), kind, most)


def draw_heatmap(
    fitted: Fitted, ax: Axes, kind: str = "correlation", most: int | None = None
) -> Axes:
    model = fitted.model
    shown, cut = _variables_to_cross(model, most)
    scale = "zscore" if kind == "correlation" else None
    matrix = fitted.covariance(shown, Scaling(scale))
    reach = 1 if scale else np.abs(matrix).max() or 1
    # Square cells would defeat the layout, which then cuts the names off.
    look: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest"}
    image = ax.imshow(matrix, "RdBu_r", vmin=-reach, vmax=reach, **look)
    style.colour_bar(ax, image, kind.capitalize())
    for axis in "xy":
        _name_ticks(ax, axis, style.names_of(model, shown, ax), np.arange(len(shown)))
    ax.spines[:].set_visible(False)
    if len(shown) <= NUMBERED_CELLS * style.room(ax) - 0.5 * style.is_narrow(ax):
        for (row, column), value in np.ndenumerate(matrix):
            text = (f"{value:z.2f}" if scale else _compact(value)).replace("-", "−")
            color = "white" if abs(value) > 0.6 * reach else style.INK
            size = style.font(ax, 9 if len(shown) < 8 else 7 if scale else 6)
            ax.text(column, row, text, color=color, fontsize=size, ha="center", va="center")
    style.note(ax, cut)
    return ax


def _compact(value: float) -> str:
    return number(value, 2) if abs(value) < 1e4 else f"{value:.0e}"


def _variables_to_cross(model: Model, most: int | None) -> tuple[Array, str]:
    count, spectrum = model.n_features, wavelengths(model) is not None
    most = (300 if spectrum else NAMED_TICKS if count > 100 else 100) if most is None else most
    if count <= style.checked_most(most):
        return np.arange(count), ""
    if spectrum:
        shown = np.linspace(0, count - 1, most).round().astype(int)
        return shown, f"{most:,} of {count:,} variables, evenly spread"
    shown = heaviest_variables(model.components[style.chosen(model, None, 3)], most)
    # By their strongest component and its sign, which puts those that go together side by side.
    weights = model.components[:3, shown]
    strongest = np.abs(weights).argmax(axis=0)
    order = np.lexsort((-weights[strongest, np.arange(len(shown))], strongest))
    return shown[order], f"The {most:,} heaviest of {count:,} variables, grouped by component"


def _name_ticks(ax: Axes, axis: str, names: Sequence[str], places: Array) -> None:
    most = NAMED_TICKS * min(style.room(ax) / style.SIZE[0], 1)
    step = 1 if len(names) <= most else int(np.ceil(len(names) / (0.65 * most)))
    texts = [style.plain(name, 200) for name in names[::step]]
    look: dict[str, Any] = {"fontsize": style.font(ax, 10 if len(texts) < 15 else 7)}
    if axis == "x" and sum(map(len, texts)) > most:
        look.update(rotation=45 if len(texts) < 15 else 90, rotation_mode="anchor", ha="right")
        look["va"] = "top" if len(texts) < 15 else "center"
    getattr(ax, f"set_{axis}ticks")(places[::step], texts, **look)
