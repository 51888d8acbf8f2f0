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
from prinax.views.spectra import wavelengths
from prinax.views.words import in_prose, number, percent

NAMED_TICKS = 40
MOST_DRAWN = 8  # components of a loadings plot
NUMBERED_CELLS = 12  # variables


def loadings(
    model: Any,
    components: Sequence[Component] | None = None,
    *,
    kind: Literal["auto", "bars", "curves"] = "auto",
    most: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Return axes (`ax`) with the loadings of some `components`, by default the first three.

    `kind` is "bars", for the `most` heaviest variables, or "curves", over all of them in order.
    "auto" draws curves for a spectrum. `model` may also be the result of `prinax.rotate`.

    >>> ax = prinax.plot.loadings(model)
    """
    require_choice("kind", kind, ("auto", "bars", "curves"))
    if isinstance(model, Rotation):
        matrix, variances = np.asarray(model.loadings), np.asarray(model.variance)
        model, naming = model.model, model.scorer
    else:
        model = naming = style.as_model(model)
        matrix, variances = model.loadings, model.eigenvalues
    indices = style.chosen(naming, components, 3 if components is None else MOST_DRAWN)
    ax, places = style.axes(ax), None if kind == "bars" else wavelengths(model)
    if kind == "curves" or places is not None:
        marks = _curves(ax, model.feature_names, matrix[:, indices], places)
    else:
        marks = _bars(ax, model.feature_names, matrix[:, indices], most)
    shares = variances / (model.total_variance or 1)
    names = (f"{naming.component_names[index]} ({percent(shares[index])})" for index in indices)
    style.legend(ax, list(zip(marks, names, strict=True)))
    return ax


def _bars(ax: Axes, names: Sequence[str], matrix: Array, most: int) -> list[Any]:
    shown = heaviest_variables(matrix.T, most)
    height, places = 0.8 / matrix.shape[1], np.arange(len(shown))
    marks = [
        ax.barh(places - 0.4 + (at + 0.5) * height, values, height, color=PALETTE[at])
        for at, values in enumerate(matrix[shown].T)
    ]
    ax.set_yticks(places, [style.plain(names[index]) for index in shown])
    ax.hlines(places[1:] - 0.5, 0, 1, "#E4E4E4", lw=0.5, transform=ax.get_yaxis_transform())
    ax.set(xlabel="Loading", ylim=(len(shown) - 0.5, -0.5))
    ax.tick_params(axis="y", length=0, labelsize="medium" if len(shown) <= 20 else "x-small")
    ax.axvline(0, color=style.INK, linewidth=0.7)
    if len(shown) < len(names):
        style.note(ax, f"The {len(shown)} heaviest of {len(names):,} variables")
    return marks


def _curves(ax: Axes, names: Sequence[str], matrix: Array, places: Array | None) -> list[Any]:
    ax.set(xlabel="Variable" if places is None else "Place in the spectrum", ylabel="Loading")
    if places is None:
        places = np.arange(1.0, len(names) + 1)
        _name_ticks(ax, "x", names, places)
    elif len(strays := np.flatnonzero(np.isnan(places))):
        listed = in_prose([style.plain(names[index]) for index in strays.tolist()], 2)
        style.note(ax, f"Not part of the spectrum, so not drawn: {listed}")
    known = ~np.isnan(places)
    ax.axhline(0, color=PALE, linewidth=0.6)
    ax.margins(x=0.01)
    width, marker = 1.3 if len(places) < 2000 else 0.6, "o" * (len(places) < 30)
    lines = ax.plot(places[known], matrix[known], lw=width, marker=marker, ms=3)
    for at, line in enumerate(lines):
        line.set(color=PALETTE[at], zorder=3 - at / 100)  # the first component on top
    return lines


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
    ax: Axes | None = None,
) -> Axes:
    """Return axes (`ax`) with the `kind` of matrix of `data`, after `model`'s steps and gaps.

    Of more than `most` variables it shows the 40 heaviest, or 300 spread along a spectrum.
    `weights` are those of the fit, if they were not a column of the data.

    >>> ax = prinax.plot.heatmap(model, rows)
    """
    require_choice("kind", kind, ("correlation", "covariance"))
    return draw_heatmap(Fitted(style.as_model(model), data, weights, reread=False), kind, most, ax)


def draw_heatmap(
    fitted: Fitted, kind: str = "correlation", most: int | None = None, ax: Axes | None = None
) -> Axes:
    model = fitted.model
    shown, cut = _variables_to_cross(model, most)
    scale = "zscore" if kind == "correlation" else None
    matrix = fitted.covariance(shown, Scaling(scale))
    ax, reach = style.axes(ax, (6.8, 5.8)), 1 if scale else np.abs(matrix).max() or 1
    # Square cells would defeat the layout, which then cuts the names off.
    look: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest"}
    image = ax.imshow(matrix, "RdBu_r", vmin=-reach, vmax=reach, **look)
    ax.figure.colorbar(image, ax=ax, label=kind.capitalize(), shrink=0.8, pad=0.02)
    for axis in "xy":
        _name_ticks(ax, axis, [model.feature_names[i] for i in shown], np.arange(len(shown)))
    ax.spines[:].set_visible(False)
    if len(shown) <= NUMBERED_CELLS:
        for (row, column), value in np.ndenumerate(matrix):
            text = (f"{value:z.2f}" if scale else _compact(value)).replace("-", "−")
            color = "white" if abs(value) > 0.6 * reach else style.INK
            size = 9 if len(shown) < 8 else 7 if scale else 6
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
    step = 1 if len(names) <= NAMED_TICKS else -(-len(names) // 26)
    texts = [style.plain(name, 20) for name in names[::step]]
    look: dict[str, Any] = {"fontsize": "medium" if len(texts) < 15 else "x-small"}
    if axis == "x" and sum(map(len, texts)) > 40:
        look.update(rotation=45 if len(texts) < 15 else 90, rotation_mode="anchor", ha="right")
        look["va"] = "top" if len(texts) < 15 else "center"
    getattr(ax, f"set_{axis}ticks")(places[::step], texts, **look)
