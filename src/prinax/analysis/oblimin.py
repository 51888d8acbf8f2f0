"""Direct oblimin with δ = 0 (quartimin), by gradient projection (Jennrich, 2002)."""

import numpy as np

from prinax.core import Array
from prinax.errors import ConvergenceError, option

MOST_STEPS = 50_000
SETTLED = 1e-13  # the slope, relative to the sum of the loadings' fourth powers
SAME = 1e-9  # minima that differ by less, relatively, are one


def oblimin(loadings: Array, starts: list[Array]) -> Array:
    """The matrix that turns the loadings into their pattern, from the best of some orthogonal ones.

    The criterion sums the products of each variable's squared loadings on different components.
    """
    unit = loadings / (np.sum(np.sum(loadings**2, axis=1) ** 2) ** 0.25)
    found = [_descend(unit, start) for start in starts]
    least = min(value for value, _ in found)
    axes = next(axes for value, axes in found if value <= least + SAME * max(least, SAME))
    return np.linalg.inv(axes).T


def _measure(loadings: Array, axes: Array) -> tuple[float, Array]:
    """The criterion, and its slope along the axes that keep their unit length."""
    inverse = np.linalg.inv(axes)
    pattern = loadings @ inverse.T
    squares = pattern**2
    others = squares.sum(axis=1, keepdims=True) - squares
    slope = -(pattern.T @ (pattern * others) @ inverse).T
    return float((squares * others).sum()) / 4, slope - axes * (axes * slope).sum(axis=0)


def _descend(loadings: Array, axes: Array) -> tuple[float, Array]:
    """Barzilai and Borwein's step lengths, which need only beat the worst of the last ten."""
    (value, slope), length = _measure(loadings, axes), 1.0
    recent = [value]
    for _ in range(MOST_STEPS):
        if (size := float(np.linalg.norm(slope))) < SETTLED:
            return value, axes
        length = min(length, 0.5 / size)
        while True:
            moved = axes - length * slope
            moved /= np.linalg.norm(moved, axis=0)
            value, steeper = _measure(loadings, moved)
            # Near the minimum the gain is under rounding, and only the slope still tells.
            if value <= max(recent) - 1e-4 * length * size**2 + 1e-15:
                break
            length /= 2
        step, change = moved - axes, steeper - slope
        curvature = float((step * change).sum())
        length = float((step * step).sum()) / curvature if curvature > 0 else 2 * length
        axes, slope, recent = moved, steeper, [*recent[-9:], value]
    raise ConvergenceError(
        f"Oblimin did not settle in {MOST_STEPS:,} steps. Fit with {option('scale', 'zscore')} or "
        "fewer components."
    )
