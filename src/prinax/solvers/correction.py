"""Which eigenvectors a rounded matrix leaves in doubt, and their repair by one thin product."""

from typing import NamedTuple

import numpy as np

from prinax.core.arrays import EPSILON, FLOAT32, FLOAT64, Array, DType
from prinax.solvers.accuracy import (
    DISTINCT,
    DISTINCT_ANGLE,
    MARGIN,
    has_own_sign,
    peak_squares,
    turns_per_noise,
)
from prinax.solvers.eigen import Eigen
from prinax.solvers.goal import Goal
from prinax.solvers.sides import Side
from prinax.solvers.signs import sign_slack, signs_hold

DEVIATIONS = 4.5  # of random rounding, at the most variance that it can have, make a bound
MOST_ANGLE = 0.1  # that rounding to integers may turn a component which is not tied
ENTANGLED = 8  # neighbours closer than so many times their error are corrected together
CORRECTABLE = 100  # times the tolerance, an eigenvalue's error is more than a correction removes
MOST_SHARE, MOST_ROUNDS = 0.3, 3  # beyond this share of all vectors, float64 costs less
NARROW_VECTORS = 9  # from here on, a first correction is faster in float32, and shows its rounding
SPARE_VECTORS = 2  # beyond the kept ones, which may be entangled with the last of those


class Uncertainty(NamedTuple):
    """Bounds on the errors of a matrix, along each of its known eigenvectors.

    Floating point moves entry (j, k) by about √(noiseⱼ · noiseₖ). Rounding the rows to integers
    moves it by a random amount of variance λⱼ · stepsₖ + λₖ · stepsⱼ, and by √(biasⱼ · biasₖ).
    """

    noise: Array
    margin: float  # from the noise to a bound on an eigenvalue
    steps: Array
    bias: Array

    def of_values(self, values: Array) -> Array:
        random = 2 * DEVIATIONS * np.sqrt(values[: len(self.steps)]) * np.sqrt(self.steps)
        errors: Array = self.margin * self.noise + random + self.bias
        return errors

    def of_entries(self, values: Array) -> Array:
        """Between each eigenvector and its neighbours."""
        random = DEVIATIONS * np.sqrt(2 * values[: len(self.steps)]) * np.sqrt(self.steps)
        errors: Array = 4 * self.noise + random
        return errors


class Estimate:
    """Leading eigenpairs with their components, and how far each may be off."""

    def __init__(
        self, side: Side, goal: Goal, eigen: Eigen, vectors: Array, components: Array,
        uncertainty: Uncertainty,
    ) -> None:  # fmt: skip
        self._side, self._goal, self._eigen, self._uncertainty = side, goal, eigen, uncertainty
        self._basis, self._vectors = vectors, vectors.copy()
        self.values, self.components = eigen.values.copy(), components
        self._value_errors = uncertainty.of_values(eigen.values)
        self._entry_errors = uncertainty.of_entries(eigen.values)
        self._narrow = bool(uncertainty.steps.any())  # some sums were made in float32
        self._left = np.ones(len(vectors))  # the share of each one's error that is still there

    @property
    def value_errors(self) -> Array:
        floor = MARGIN * 2 * EPSILON[FLOAT64] * self.values[0]
        count = len(self.components)
        errors: Array = np.maximum(self._left * self._value_errors, floor)[:count]
        errors += self._narrow * 2 * MARGIN * EPSILON[FLOAT32] * self.values[:count]
        return errors

    def settle(self, drift: Array | float = 0.0, may_correct: bool = True) -> bool:
        """Correct what is in doubt. `drift` is each weight's error from other causes."""
        side, count = self._side, len(self.components)
        drift = np.broadcast_to(drift, count)
        doubtful = self._doubtful(np.arange(count), drift)
        for rounds in range(MOST_ROUNDS * may_correct):
            if not len(doubtful) or (chosen := self._with_neighbours(doubtful)) is None:
                break
            if len(chosen) > max(MOST_SHARE * side.size, 8):
                break
            narrow = not rounds and len(chosen) >= NARROW_VECTORS and self._eigen.masses is None
            if not self._correct(chosen, side.table.precisions()[0] if narrow else FLOAT64):
                break
            # The others only lose a part of their error, so what was sure of them stays sure.
            doubtful = self._doubtful(chosen[chosen < count], drift)
        return not len(doubtful)

    def _entangled(self) -> Array:
        """For each known eigenvalue, whether its error may reach to the next."""
        errors = self._entry_errors
        values = np.append(self._eigen.values, -np.inf)[: len(errors) + 1]
        close: Array = -np.diff(values) < ENTANGLED * np.maximum(errors, np.append(errors[1:], 0))
        return close

    def _with_neighbours(self, doubtful: Array) -> Array | None:
        """The places of these vectors and all entangled with them. None where some are unknown."""
        close = self._entangled()
        groups = np.cumsum(np.append(0, ~close[:-1]))
        chosen = np.isin(groups, groups[doubtful])
        return None if chosen[-1] and close[-1] else np.flatnonzero(chosen)

    def _doubtful(self, among: Array, drift: Array) -> Array:
        """The places, among these, of the components that may break a promise."""
        goal, values, count = self._goal, self.values, len(self.components)
        components, left = self.components[among], self._left[among, None]
        signed = has_own_sign(values, count, goal.tie)[among]
        doubtful: Array = self.value_errors[among] >= goal.tolerance * values[among]

        # What a correction leaves is second order, or lies where the eigenvectors are unknown.
        turns, eigen = turns_per_noise(values, among, goal.tie), self._eigen
        if eigen.masses is not None:
            turns *= eigen.masses
        if (left < 1).any():
            turns *= left**2 if eigen.leaks is None else np.maximum(left, eigen.leaks) ** 2
        noise, _, steps, bias = self._uncertainty
        noise, steps, bias = (_for_all(known, values) for known in (noise, steps, bias))
        peaks = peak_squares(self.components, len(values))
        moved = np.sqrt(noise[among] * (turns @ (noise * peaks))) + drift[among]
        angles = 9 * noise[among] * (turns @ noise)
        if not steps.any():
            angles = np.sqrt(angles)
            unsure = signed & (moved >= sign_slack(components))
        else:
            shares = values / values[0]
            # The variance of the angle that each turns towards each other.
            turns *= np.stack([shares, steps, bias / DEVIATIONS**2])[:, among].T @ np.stack(
                [steps, shares, bias]
            )
            # The length of a random vector strays from its mean no more than its largest entry.
            angles = np.sqrt(angles + turns.sum(axis=1))
            angles += (DEVIATIONS - 1) * np.sqrt(turns.max(axis=1))
            doubtful |= signed & (angles > MOST_ANGLE)
            # These errors can pass for a tie, or hide one.
            doubtful |= self._entangled()[among] & (left[:, 0] == 1) & ~signed
            # First with each weight's error at the worst weight's, which clears most components.
            worst = moved + DEVIATIONS * np.sqrt(turns @ peaks)
            unsure = signed & (worst >= sign_slack(components))
            turns, moved = turns[unsure], moved[unsure, None]
            squares = turns[:, :count] @ self.components**2 + turns[:, count:] @ peaks[count:, None]
            unsure[unsure] = ~signs_hold(components[unsure], moved + DEVIATIONS * np.sqrt(squares))
        doubtful |= (angles > DISTINCT_ANGLE) & has_own_sign(values, count, DISTINCT)[among]
        places: Array = among[doubtful | unsure]
        return places

    def _correct(self, chosen: Array, dtype: DType) -> bool:
        """Rayleigh-Ritz among the chosen, and a first-order step towards all other eigenvectors."""
        unit, vectors, basis = self.values[0], self._vectors[chosen], self._basis[chosen]
        images = self._side.times(vectors, dtype) / unit
        projected = images @ vectors.T
        # Exact products would leave it symmetric, so its asymmetry measures their rounding.
        rounding = np.sqrt(((projected - projected.T) ** 2).mean(axis=1)) * unit
        values, rotation = np.linalg.eigh((projected + projected.T) / 2)
        values, rotation = values[::-1], rotation.T[::-1]
        vectors = rotation @ vectors
        residuals = rotation @ images - values[:, None] * vectors
        residuals -= (residuals @ basis.T) @ basis
        steps = self._eigen.solve(residuals * unit, values * unit)
        steps -= (steps @ basis.T) @ basis
        sizes = np.linalg.norm(steps, axis=1)
        if not (sizes.max() < 0.3 and values[-1] > 0):
            return False
        self.values[chosen] = (values + (steps * residuals).sum(axis=1)) * unit
        self.values[: len(self._basis)] = np.sort(self.values[: len(self._basis)])[::-1]
        # The next term of the series is smaller by about the angle that this one turned.
        left = 2 * sizes + 1e-6
        if dtype is FLOAT32:
            self._narrow = True
            left += DEVIATIONS * rounding / self._entry_errors[chosen]
        if left.max() >= 1:
            return False
        self._left[chosen] = np.minimum(self._left[chosen], left)
        self._vectors[chosen] = vectors = _orthonormal(vectors + steps)
        kept = chosen[chosen < len(self.components)]
        if self._side.wide or len(kept) < len(chosen):
            _make_room(self._vectors, chosen, vectors)
        found = self._side.components(self.values[kept], vectors[: len(kept)], FLOAT64)
        self.components = _make_room(self.components.copy(), kept, _orthonormal(found))
        if not self._side.wide:
            self._vectors[: len(self.components)] = self.components
        return True


def _for_all(known: Array, values: Array) -> Array:
    """As shares of the first eigenvalue. Unknown components count as the noisiest of the known."""
    shares: Array = np.append(known, np.full(len(values) - len(known), known.max())) / values[0]
    return shares


def _orthonormal(rows: Array) -> Array:
    """The nearest orthonormal rows."""
    values, vectors = np.linalg.eigh(rows @ rows.T)
    nearest: Array = (vectors / np.sqrt(values)) @ vectors.T @ rows
    return nearest


def _make_room(rows: Array, places: Array, new: Array) -> Array:
    """Put new orthonormal rows in these places, and turn the rest clear of them. In place."""
    overlaps = rows @ new.T
    overlaps[places] = 0
    # Without their overlaps O, the rest have the products I − OOᵀ. This undoes that too.
    values, vectors = np.linalg.eigh(overlaps.T @ overlaps)
    roots = np.sqrt(1 - values)
    mix = (vectors / (roots * (1 + roots))) @ vectors.T
    rows += overlaps @ (mix @ (overlaps.T @ rows) - (vectors / roots) @ vectors.T @ new)
    rows[places] = new
    return rows
