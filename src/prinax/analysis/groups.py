"""A column of labels, as groups of rows."""

import numpy as np

from prinax.core import Array
from prinax.schema.names import is_absent

NO_GROUP = "(missing)"


def group_rows(labels: Array) -> tuple[list[str], Array]:
    """The groups' names in order, numbers by their value, and each row's place among them."""
    cells = (labels.astype(str) if labels.dtype.kind == "M" else labels).tolist()
    names = {cell: _name(cell) for cell in dict.fromkeys(cells)}
    groups = sorted(set(names.values()), key=_order)
    places = {name: place for place, name in enumerate(groups)}
    codes = {cell: places[name] for cell, name in names.items()}
    return groups, np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))


def _name(cell: object) -> str:
    name = cell if isinstance(cell, str) else str(cell).removesuffix(".0")
    return NO_GROUP if name in ("", "NaT") or is_absent(cell) else name


def _order(name: str) -> tuple[float, str]:
    is_number = name.removeprefix("-").replace(".", "", 1).isdecimal()
    return float(name) if is_number else np.inf, name
