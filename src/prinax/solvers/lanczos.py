"""Block Lanczos: a few components of a large table from products alone."""

from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from prinax.core.arrays import EPSILON, FLOAT32, FLOAT64, Array, largest
from prinax.errors import ConvergenceError, option
from prinax.solvers.accuracy import (
    DISTINCT,
    DISTINCT_ANGLE,
    MARGIN,
    ZERO,
    has_own_sign,
    relative_error,
    weight_errors,
)
from prinax.solvers.correction import SPARE_VECTORS, Estimate, Uncertainty
from prinax.solvers.eigen import from_ritz
from prinax.solvers.goal import Goal, Solution
from prinax.solvers.krylov import Krylov, Ritz
from prinax.solvers.sides import Side
from prinax.solvers.signs import sign_slack

MOST_PASSES = 20_000
PATIENCE = {FLOAT32: 6, FLOAT64: 100}  # steps, for residuals that are already under the rounding
LOCKED_RANGE = 1e-4  # eigenvalues within this of the largest unlocked one are locked together


def basis_limit(count: int, width: int) -> int:
    """The number of vectors at which the space restarts."""
    return max(3 * count, count + 16 * width)


class _Next(Enum):
    ITERATE = auto()
    START_OVER = auto()
    STOP = auto()


GiveUp = Callable[[Ritz, int, int], bool]
"""From the state, the number of components wanted and the steps made: is another route cheaper?"""


def solve_iteratively(
    side: Side, goal: Goal, width: int, give_up: GiveUp | None = None
) -> Solution | None:
    """Iterate until values and signs are secure. None means that `give_up` called it off."""
    search = _Search(side, goal, width)
    while search.columns.rank and goal.keep != 0:
        krylov = Krylov(search.product, search.width, search.locked)
        steps, action = 0, _Next.ITERATE
        while action is _Next.ITERATE:
            # A large projected problem costs more than a pass, so it is solved less often.
            blocks = len(krylov) // search.width
            for _ in range(1 + blocks // 20 + (blocks >= 5 and search.far_from_done)):
                if not krylov.exhausted:
                    krylov.step()
                    steps += 1
            ritz = krylov.ritz()
            action = search.judge(krylov, ritz)
            if action is _Next.ITERATE:
                if give_up and give_up(ritz, search.wanted, steps):
                    return None
                limit = basis_limit(search.wanted, search.width)
                if len(krylov) >= limit:
                    krylov.restart(ritz, (search.wanted + limit) // 2 - search.width)
            if side.table.passes > MOST_PASSES:
                raise ConvergenceError(
                    f"Lanczos did not converge in {MOST_PASSES:,} passes. "
                    f"Ask for fewer components, or pass {option('solver', 'covariance')} or 'gram'."
                )
        if action is _Next.STOP:
            break
    return search.solution()


class _Search:
    """Decides, after each step, whether the wanted eigenpairs keep the promises yet."""

    def __init__(self, side: Side, goal: Goal, width: int) -> None:
        self.side, self.goal, self.columns = side, goal, side.table.columns
        self.width, self.dtype = min(width, side.size), side.table.precisions()[0]
        # Products are divided by this, so that their squares cannot overflow.
        self.unit = self.columns.total_variance
        self.locked = np.empty((0, side.size))
        self.locked_values = self.values = np.empty(0)
        self.components = np.empty((0, len(self.columns.mean)))
        self.wanted, self.error, self.waited = 0, 0.0, 0
        self.slack: Array | None = None
        self.shortfall, self.far_from_done = np.inf, False

    def product(self, vectors: Array) -> Array:
        product = self.side.times(vectors, self.dtype)
        product /= self.unit
        return product

    def judge(self, krylov: Krylov, ritz: Ritz) -> _Next:
        values = np.concat([self.locked_values, ritz.values])
        self.values = values * self.unit
        count = min(self.goal.how_many(self.values, self.columns), self.columns.rank)
        self.wanted = wanted = count - len(self.locked)
        self.far_from_done = False
        if wanted >= len(krylov) and not krylov.exhausted:
            return _Next.ITERATE
        if ritz.values[0] + ritz.residuals[0] <= 10 * ZERO * values[0]:
            return self._finish(krylov, ritz, 0)
        top, residuals = ritz.values[:wanted], ritz.residuals[:wanted]
        noise = self._noise(ritz)[:wanted]
        # An eigenvalue lies within the residual of each Ritz value.
        allowed = np.maximum(self.goal.tolerance * top, 1e-14 * np.sqrt(values[0] * top))
        if (MARGIN * noise > allowed + self.goal.tolerance * residuals).any():
            return self._escape_noise(krylov, ritz, noise, allowed)
        errors = residuals + MARGIN * noise
        enough = np.maximum(allowed - MARGIN * noise, noise)
        if (residuals > enough).any():
            before, self.shortfall = self.shortfall, largest(residuals / np.maximum(enough, 1e-300))
            # As much progress again, twice over, would not be enough.
            self.far_from_done = self.shortfall**0.5 > max(before / self.shortfall, 5)
            return _Next.ITERATE
        if self._may_hide_copies(ritz, errors) and not krylov.exhausted:
            return self._widen()
        self.error = max(self.error if len(self.locked) else 0, self._relative(errors, top, values))
        return self._secure_signs(krylov, ritz, noise)

    def _relative(self, errors: Array, top: Array, values: Array) -> float:
        return relative_error(np.append(0, errors), np.append(values[0], top))

    def _escape_noise(self, krylov: Krylov, ritz: Ritz, noise: Array, allowed: Array) -> _Next:
        """Rounding in proportion to the first eigenvalue swamps a wanted one."""
        if self.dtype is FLOAT32:
            self.dtype = FLOAT64
            return _Next.START_OVER
        # Lock the large components. Clear of them, the products round in proportion to the rest.
        near_top = ritz.values[: self.wanted] >= LOCKED_RANGE * ritz.values[0]
        large = max(1, int(np.cumprod(near_top & (2 * MARGIN * noise <= allowed)).sum()))
        if (ritz.residuals[:large] > noise[:large]).any():
            return _Next.ITERATE
        if self._may_hide_copies(ritz, MARGIN * noise[:large]) and not krylov.exhausted:
            return self._widen()
        errors = (MARGIN + 1) * noise[:large]
        self.error = max(
            self.error, self._relative(errors, ritz.values[:large], self.values / self.unit)
        )
        if large == self.wanted:
            return self._finish(krylov, ritz, large)
        self.locked = np.concat([self.locked, krylov.vectors(ritz, large)])
        self.locked_values = np.append(self.locked_values, ritz.values[:large])
        return _Next.START_OVER

    def _widen(self) -> _Next:
        self.width = min(2 * self.width, self.side.size)
        return _Next.START_OVER

    def _may_hide_copies(self, ritz: Ritz, errors: Array) -> bool:
        """A block finds only as many copies of an eigenvalue as it is wide. Did it find so many?"""
        for first in range(min(len(errors) + 1, self.wanted) - self.width):
            run = slice(first, first + self.width)
            spread = ritz.values[first] - ritz.values[run.stop - 1]
            drop = ritz.values[first] - ritz.values[self.wanted - 1]
            if (
                spread <= 30 * errors[run].max()
                and drop > self.goal.tolerance * ritz.values[first] / 2
            ):
                return True
        return False

    def _secure_signs(self, krylov: Krylov, ritz: Ritz, noise: Array) -> _Next:
        """Go on until no component's error, residual ÷ gap, threatens its sign or its weights."""
        wanted, locked, tie = self.wanted, len(self.locked), self.goal.tie
        residuals = ritz.residuals[:wanted]
        angles = residuals / np.maximum(ritz.gaps[:wanted], 1e-300)
        signed = has_own_sign(ritz.values, wanted, tie)
        open_ended = signed & (residuals > noise)
        distinct = has_own_sign(ritz.values, wanted, DISTINCT)
        if (angles > DISTINCT_ANGLE)[open_ended & distinct].any():
            return _Next.ITERATE
        # The components cost a pass on the wide side, so first use the slack last seen.
        if (
            self.slack is not None
            and len(self.slack) == wanted
            and (angles > self.slack / 2)[open_ended].any()
        ):
            return _Next.ITERATE
        self._finish(krylov, ritz, wanted)
        components = self.components[locked:]
        if len(components) < wanted:
            return _Next.STOP
        self.slack = sign_slack(components)
        rounding = weight_errors(ritz.values, noise, components, tie)
        doubtful = signed & (angles + rounding > self.slack)
        if (doubtful & open_ended & (angles > rounding / 2)).any():
            return _Next.ITERATE
        # Under the noise, the residuals still say how far the iteration is from its own limit.
        unfinished = doubtful & (residuals > noise / 100)
        rounded = self.dtype is FLOAT32 and (doubtful & (rounding > self.slack / 2)).any()
        waiting = (unfinished & (angles > (self.slack / 4 if rounded else rounding))).any()
        # But restarts can hold them there for ever.
        self.waited += 1
        if waiting and self.waited <= PATIENCE[self.dtype]:
            return _Next.ITERATE
        if self.dtype is FLOAT64 or not (rounded or waiting):
            return _Next.STOP
        if self._corrected(krylov, ritz, angles):
            return _Next.STOP
        self.dtype = FLOAT64
        return _Next.START_OVER

    def _corrected(self, krylov: Krylov, ritz: Ritz, angles: Array) -> bool:
        """Secure the few signs that float32 leaves in doubt, without starting over."""
        found, known = from_ritz(krylov, ritz, self.unit), self.wanted + SPARE_VECTORS
        noise = (self._noise(ritz) * self.unit)[:known]
        uncertainty = Uncertainty(noise, MARGIN, 0 * noise, 0 * noise)
        estimate = Estimate(
            self.side, self.goal, found, found.leading(known), self.components, uncertainty
        )
        if not estimate.settle(drift=angles):
            return False
        self.values, self.components = estimate.values, estimate.components
        return True

    def _noise(self, ritz: Ritz) -> Array:
        values = ritz.values
        noise: Array = ritz.noise + EPSILON[self.dtype] * values + 2 * EPSILON[FLOAT64] * values[0]
        return noise

    def _finish(self, krylov: Krylov, ritz: Ritz, count: int) -> _Next:
        self.values[self.values <= 10 * ZERO * self.values[0]] = 0
        vectors = np.concat([self.locked, krylov.vectors(ritz, count)])
        vectors = vectors[: np.count_nonzero(self.values)]
        self.components = self.side.components(self.values[: len(vectors)], vectors, self.dtype)
        return _Next.STOP

    def solution(self) -> Solution:
        count = self.goal.how_many(self.values, self.columns)
        values, found = np.zeros(count + 1), min(len(self.values), count + 1, self.columns.rank)
        values[:found] = self.values[:found]
        if len(self.components) < count:
            values[len(self.components) :] = 0
        return Solution(self.columns, count, values, False, self.components, self.error)
