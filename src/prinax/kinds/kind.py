"""What a kind of PCA is given and what it offers, and the decomposition that comes of it."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from prinax.core import Array, Block, Rows, Source
from prinax.core.plugin import Plugin
from prinax.errors import option
from prinax.kinds.projection import Projection
from prinax.solvers import Goal, ScaledTable, Scaling, Solution, SolverReport, solve
from prinax.solvers.signs import rule_signs
from prinax.steps.prepared import Prepared, Sieve
from prinax.steps.scaler import Scaler

Solved = tuple[Solution, SolverReport]


class Scorer(Protocol):
    def over(self, source: Source) -> Rows: ...

    def scores(self, block: Block) -> Rows: ...


class Problem(NamedTuple):
    """The rows that count, without gaps, and how many components of them are wanted."""

    table: ScaledTable
    goal: Goal
    solver: str
    solved: Solved | None = None  # where filling the gaps has done that already

    def solve(self) -> Solved:
        """The classical decomposition."""
        return self.solved or solve(self.table, self.goal, self.solver)

    def for_gaps(self, kind: "Kind", solved: Solved) -> Solution:
        """The classical components that fill the gaps of new rows, given what a kind found."""
        goal = kind.linear_goal(self.goal, self.table.source.width)
        return (solved if kind.linear and kind.eigen else self._replace(goal=goal).solve())[0]


@dataclass(frozen=True)
class Kind(Plugin):
    prefix: ClassVar[str] = "PC"  # of the components' names
    linear: ClassVar[bool] = True  # its scores are z · componentsᵀ
    eigen: ClassVar[bool] = True  # its variances are a matrix's eigenvalues
    usual_count: ClassVar[int] = 0  # what the command keeps, where a share is no good default

    def decompose(self, problem: Problem) -> tuple[Self, Solved]:
        """The kind with its `learned` fields filled in, and what it found."""
        raise NotImplementedError

    def sieve(self, rows: Prepared, goal: Goal, scaling: Scaling) -> Sieve | None:
        """Which rows count, where not all do. The others have no say in gaps or scales either."""
        return None

    def words(self) -> str:
        """What the summary calls the analysis."""
        return "PCA"

    def projection(self, found: "Decomposition", scaler: Scaler, source: Source) -> Scorer:
        """What scores the blocks of a source."""
        matrix = found.components.T
        if scaler.scales:
            matrix = matrix / scaler.scale[:, None]
        if found.whiten:
            matrix = matrix * found.inverse_deviations
        values = found.eigenvalues[~found.null] if source.narrow else found.eigenvalues
        return Projection.of(matrix, values, scaler.offset, scaler.std, source)

    # The rest is for a kind whose components are not the covariance matrix's eigenvectors.

    def spelled(self) -> str:
        return option("kind", self.name())

    def signs(self, components: Array) -> Array:
        """The ±1 that would give each component the sign of the rule."""
        return rule_signs(components)

    def picked(self, indices: Array, signs: Array) -> Self:
        """With what it has learned of each component kept only for these, times their signs."""
        return self

    def covariances(self, found: "Decomposition") -> Array:
        """k × d: of the unwhitened scores with the scaled variables."""
        return np.asarray(found.components * found.eigenvalues[:, None])

    def variances(self, found: "Decomposition") -> Array:
        """Of the unwhitened scores."""
        return found.eigenvalues

    def reconstruction(self, found: "Decomposition") -> Array:
        """k × d: scores times this are the scaled rows."""
        stretch = np.sqrt(found.eigenvalues)[:, None] if found.whiten else 1
        return np.asarray(found.components * stretch)

    def linear_goal(self, goal: Goal, width: int) -> Goal:
        """How many classical components fill the gaps."""
        return goal

    def matches(self, count: int, width: int) -> bool:
        """Whether the arrays that it got from a file suit so many components and variables."""
        return True

    def remarks(self, found: "Decomposition", scaler: Scaler) -> list[str]:
        """What the summary must say about the result."""
        return []

    def disclosures(self) -> tuple[str, ...]:
        """What a user must know before sharing the model's file."""
        return ()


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

    def picked(self, indices: Array, signs: Array | None = None) -> Self:
        """Only these components, perhaps reversed."""
        signs = np.ones(len(indices)) if signs is None else signs
        return self._replace(
            kind=self.kind.picked(indices, signs),
            components=self.components[indices] * signs[:, None],
            eigenvalues=self.eigenvalues[indices],
            null=self.null[indices],
        )

    def truncated(self, count: int) -> Self:
        dropped = self.eigenvalues[count:]
        return self.picked(np.arange(count))._replace(
            next_eigenvalue=float(dropped[0]) if len(dropped) else self.next_eigenvalue,
            discarded=None if self.discarded is None else self.spectrum[count:],
        )
