"""What a kind of PCA is given and what it offers, and the decomposition that comes of it."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from prinax.core import Array, Source
from prinax.core.plugin import Plugin
from prinax.kinds.projection import Projection
from prinax.solvers import Goal, ScaledTable, Scaling, Solution, SolverReport, solve
from prinax.steps.prepared import Prepared, Sieve
from prinax.steps.scaler import Scaler

Solved = tuple[Solution, SolverReport]


class Problem(NamedTuple):
    """The rows that count, without gaps, and how many components of them are wanted."""

    table: ScaledTable
    goal: Goal
    solver: str
    solved: Solved | None = None  # where filling the gaps has done that already

    def solve(self) -> Solved:
        """The classical decomposition."""
        return self.solved or solve(self.table, self.goal, self.solver)


@dataclass(frozen=True)
class Kind(Plugin):
    prefix: ClassVar[str] = "PC"  # of the components' names

    def decompose(self, problem: Problem) -> tuple[Self, Solved]:
        """The kind with its `learned` fields filled in, and what it found."""
        raise NotImplementedError

    def sieve(self, rows: Prepared, goal: Goal, scaling: Scaling) -> Sieve | None:
        """Which rows count, where not all do. The others have no say in gaps or scales either."""
        return None

    def words(self) -> str:
        """What the summary calls the analysis."""
        return "PCA"

    def projection(self, found: "Decomposition", scaler: Scaler, source: Source) -> Projection:
        """What scores the blocks of a source."""
        matrix = found.components.T
        if scaler.scales:
            matrix = matrix / scaler.scale[:, None]
        if found.whiten:
            matrix = matrix * found.inverse_deviations
        values = found.eigenvalues[~found.null] if source.narrow else found.eigenvalues
        return Projection.of(matrix, values, scaler.offset, scaler.std, source)


class Decomposition(NamedTuple):
    """The scores of a scaled row z are z · componentsᵀ, unless the kind says otherwise."""

    kind: Kind
    components: Array
    eigenvalues: Array
    null: Array  # for each component, whether its variance is only rounding
    total_variance: float
    next_eigenvalue: float
    discarded: Array | None  # the other eigenvalues, where the solver computed them
    tie: float  # eigenvalues closer than this, relatively, are tied
    whiten: bool
    solver: SolverReport

    @property
    def residual_variance(self) -> float:
        """The sum of the discarded eigenvalues."""
        if self.discarded is not None:
            return float(self.discarded.sum())
        return max(self.total_variance - float(self.eigenvalues.sum()), 0.0)

    @property
    def inverse_deviations(self) -> Array:
        """1 / √eigenvalue, or 0 for a null component: what whitening multiplies the scores by."""
        inverse: Array = ~self.null / np.sqrt(np.where(self.null, 1, self.eigenvalues))
        return inverse

    @property
    def live(self) -> Array:
        """For each component, whether it has any variance."""
        return np.logical_and(~self.null, self.eigenvalues > 0)

    @property
    def spectrum(self) -> Array:
        """All eigenvalues that are known, kept or not."""
        rest = self.discarded
        return self.eigenvalues if rest is None else np.concat([self.eigenvalues, rest])

    def truncated(self, count: int) -> Self:
        dropped = self.eigenvalues[count:]
        return self._replace(
            components=self.components[:count].copy(),
            eigenvalues=self.eigenvalues[:count],
            null=self.null[:count],
            next_eigenvalue=float(dropped[0]) if len(dropped) else self.next_eigenvalue,
            discarded=None if self.discarded is None else self.spectrum[count:],
        )
