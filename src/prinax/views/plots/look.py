"""What a caller chooses about the marks of a plot: colours, shapes, size and outlines."""

from collections.abc import Mapping
from itertools import cycle
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap, is_color_like, to_hex

from prinax.errors import PrinaxError, listing, option
from prinax.options import refusal
from prinax.views.plots.colouring import UNGROUPED, Colouring, colouring
from prinax.views.rows import Picked

SHAPES = ("o", "^", "s", "D", "v", "P", "X", "*", "<", ">", "p", "h")
FEW_COLOURS = 20  # A colour map of no more is a list of colours for groups.


class Look(NamedTuple):
    color: Any = None
    shape: Any = None
    palette: Any = None
    point_size: float | None = None
    ellipses: bool | float = True
    hulls: bool = False

    def checked(self) -> Self:
        size, level = self.point_size, self.ellipses
        if size is not None and not (isinstance(size, Real) and 0 < size <= 100):
            raise refusal("point_size", size, "must be a width in points, over 0 and up to 100")
        if not isinstance(level, bool | np.bool_) and not (
            isinstance(level, Real) and 0 <= level < 1
        ):
            raise refusal("ellipses", level, "must be a share under 1, such as 0.68")
        if self.palette is not None:
            _colours_of(self.palette)
        return self

    @property
    def level(self) -> float:
        """Of the ellipses, or 0 for none. Hulls take the place of those that nobody asked for."""
        if isinstance(self.ellipses, bool | np.bool_):
            return 0.95 * bool(self.ellipses and not self.hulls)
        return self.ellipses

    def colours(self, rows: Picked, otherwise: Colouring | None = None) -> Colouring | None:
        colours = colouring(rows, self.color) or otherwise
        return colours and (colours if self.palette is None else _painted(colours, self.palette))

    def shapes(self, rows: Picked) -> Colouring | None:
        if (found := colouring(rows, self.shape, "shape")) is None:
            return None
        if not 0 < len(found.groups) <= len(SHAPES):
            raise PrinaxError(
                f"{option('shape')} takes a label of up to {len(SHAPES)} groups, and "
                f"{found.title or 'this one'!r} has more values. Use {option('color')} for it."
            )
        marked = zip(found.groups, SHAPES, strict=False)
        return found._replace(groups=tuple(group._replace(marker=x) for group, x in marked))


def _colours_of(palette: Any) -> Colormap | list[Any]:
    if isinstance(palette, Colormap) or (isinstance(palette, str) and palette in colormaps):
        return colormaps.get_cmap(palette)
    listed = palette.values() if isinstance(palette, Mapping) else palette
    listed = [x.strip() for x in listed.split(",")] if isinstance(listed, str) else listed
    if not np.iterable(listed) or not (found := list(listed)) or not all(map(is_color_like, found)):
        raise refusal("palette", palette, "must be colours, or a Matplotlib map such as 'Set2'")
    return found


def _painted(colours: Colouring, palette: Any) -> Colouring:
    paints = _colours_of(palette)
    if not colours.groups:
        if isinstance(paints, list):
            paints = LinearSegmentedColormap.from_list("", paints * (1 + (len(paints) == 1)))
        return colours._replace(colormap=paints)
    names = [group.name for group in colours.groups if group.color not in UNGROUPED]
    if isinstance(palette, Mapping):
        by_name = {str(name): paint for name, paint in palette.items()}
        if absent := [name for name in names if name not in by_name]:
            raise PrinaxError(f"{option('palette')} has no colour for {listing(absent)}.")
        paints = [by_name[name] for name in names]
    elif isinstance(paints, Colormap):
        listed = paints.N <= FEW_COLOURS
        paints = list(paints(np.arange(paints.N) if listed else np.linspace(0, 0.9, len(names))))
    if len(paints) < len(names):
        raise PrinaxError(
            f"{option('palette')} has colours for {len(paints)} of {len(names)} groups."
        )
    chosen = dict(zip(names, cycle(map(to_hex, paints))))
    groups = (group._replace(color=chosen.get(group.name, group.color)) for group in colours.groups)
    return colours._replace(groups=tuple(groups))
