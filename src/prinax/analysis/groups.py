"""A column of labels, as groups of rows."""

import numpy as np

from prinax.core import Array
from prinax.storage.levels import NO_GROUP as NO_GROUP
from prinax.storage.levels import level_name, level_order


def group_rows(labels: Array) -> tuple[list[str], Array]:
    """The groups' names in order, numbers by their value, and each row's place among them."""
    cells = (labels.astype(str) if labels.dtype.kind == "M" else labels).tolist()
    names = {cell: level_name(cell) for cell in dict.fromkeys(cells)}
    groups = sorted(set(names.values()), key=level_order)
    places = {name: place for place, name in enumerate(groups)}
    codes = {cell: places[name] for cell, name in names.items()}
    return groups, np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))
