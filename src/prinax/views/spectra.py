"""Telling variables that lie along an axis, as in a spectrum, from unrelated ones."""

import re
from functools import lru_cache

import numpy as np

from prinax.core import Array
from prinax.model import Model

FEWEST = 30  # variables of a spectrum
PLACE = re.compile(r"([^\d.]*?)(\d+(?:[.,]\d+)?)(\D*(?:-1)?)")  # 950, X950, 950.5 nm, 4000 cm-1


@lru_cache(maxsize=1)  # A report asks many times, and there may be 100,000 names to match.
def _places(names: tuple[str, ...]) -> tuple[Array, bool]:
    """The number in each name, and whether no name has anything in front of it."""
    matches = [PLACE.fullmatch(name) for name in names]
    places = np.array([float(match[2].replace(",", ".")) if match else np.nan for match in matches])
    return places, not any(match[1] for match in matches if match)


def wavelengths(model: Model) -> Array | None:
    """Each variable's place in its spectrum, NaN for a stray column; None if it is no spectrum.

    The names must be numbers that rise or fall throughout. Numbers within text (x1, x2, …) could
    be anything, so then the first component must also run smoothly.
    """
    if model.n_features < FEWEST or not model.n_components:
        return None
    places, bare = _places(model.feature_names)
    known = ~np.isnan(places)
    steps = np.diff(places[known])
    if known.mean() < 0.9 or not ((steps > 0).all() or (steps < 0).all()):
        return None
    counting = places[0] in (0, 1) and (steps == 1).all()
    weights = model.components[0, known]
    smooth = np.square(np.diff(weights)).sum() < 0.2 * np.square(weights - weights.mean()).sum()
    return places if (bare and not counting) or smooth else None
