"""Components of a few variables each."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from prinax.core import Array, Source
from prinax.core.plugin import PLOTS, learned
from prinax.errors import PrinaxError, option
from prinax.kinds.kind import Decomposition, Kind, Problem, Scorer, Solved
from prinax.kinds.supports import Remainder, best_component
from prinax.solvers import Solution, SolverReport
from prinax.solvers.goal import check_count
from prinax.solvers.signs import rule_signs
from prinax.steps.scaler import Scaler

USED_UP = 1e-11  # of the total variance; a component that adds less adds only rounding


@dataclass(frozen=True)
class Sparse(Kind):
    """At most so many variables in each component: one count, or one for each (5+3+3)."""

    nonzero: Any
    products: Array = learned()  # components · the covariance matrix

    eigen = False
    usual_count = 5
    serves = PLOTS, "describe", "inverse_transform", "residuals"
    because = "its components are not the eigenvectors of the covariance matrix"

    def __post_init__(self) -> None:
        counts = self.nonzero
        if isinstance(counts, str):
            counts = [int(x) if x.strip().isdecimal() else 0 for x in counts.split("+")]
        several = isinstance(counts, list | tuple) or np.ndim(counts) == 1
        counts = list(counts) if several else [counts]
        whole = all(isinstance(count, Integral) and int(count) > 0 for count in counts)
        self.require(whole and counts, "a count of 1 or more as nonzero, or one for each component")
        object.__setattr__(self, "nonzero", tuple(map(int, counts)) if several else int(counts[0]))

    def decompose(self, problem: Problem) -> tuple[Self, Solved]:
        if problem.solver != "auto":
            raise PrinaxError(
                f"{option('kind', 'sparse')} has its own solver: drop {option('solver')}."
            )
        rest, goal = Remainder(problem.table), problem.goal
        columns, several = problem.table.columns, isinstance(self.nonzero, tuple)
        most = len(self.nonzero) if several else columns.rank
        if isinstance(goal.keep, int):
            check_count(goal.keep, columns.n_rows, rest.width)
            if several and goal.keep > most:
                raise PrinaxError(f"{self!r} has counts for {most} components, not {goal.keep}.")
            most = goal.keep
        values, vectors, products = np.empty(0), np.empty((0, rest.width)), list[Array]()
        while len(values) < min(most, columns.rank):
            count = self.nonzero[len(values)] if several else self.nonzero
            value, vector = best_component(rest, count)
            if value <= USED_UP * columns.total_variance:
                break
            vector *= rule_signs(vector[None])
            products.append(rest.take_out(vector))
            values, vectors = np.append(values, value), np.vstack([vectors, vector])
            if isinstance(goal.keep, float) and goal.how_many(values, columns) <= len(values):
                break
        # A count that the data cannot fill ends in components without variables.
        count = goal.keep if isinstance(goal.keep, int) else len(values)
        padding = (0, count - len(values)), (0, 0)
        kind = replace(self, products=np.pad(np.reshape(products, vectors.shape), padding))
        values, vectors = np.pad(values, padding[0]), np.pad(vectors, padding)
        error = 1e-14 * columns.total_variance / values[values > 0].min(initial=np.inf)
        report = SolverReport("truncated power", rest.route, problem.table.passes, error)
        return kind, (Solution(columns, count, values, False, vectors, error), report)

    def covariances(self, found: Decomposition) -> Array:
        return self.products

    def variances(self, found: Decomposition) -> Array:
        return np.asarray(np.einsum("ij,ij->i", self.products, found.components))

    def projection(self, found: Decomposition, scaler: Scaler, source: Source) -> Scorer:
        own = found._replace(eigenvalues=self.variances(found))
        return super().projection(own, scaler, source)

    def reconstruction(self, found: Decomposition) -> Array:
        """The scores overlap, so the rows are regressed on all of them together."""
        sizes = np.sqrt(self.variances(found))[:, None]
        units = np.where(sizes > 0, sizes, 1)
        correlations = self.products @ found.components.T / units / units.T
        matrix: Array = np.linalg.pinv(correlations, hermitian=True) @ (self.products / units)
        return matrix if found.whiten else matrix / units

    def picked(self, indices: Array, signs: Array) -> Self:
        return replace(self, products=self.products[indices] * signs[:, None])

    def matches(self, count: int, width: int) -> bool:
        return bool(self.products.shape == (count, width))

    def words(self) -> str:
        counts = ", ".join(map(str, np.atleast_1d(self.nonzero)))
        return f"Sparse PCA (at most {counts} in a component)"

    def remarks(self, found: Decomposition, scaler: Scaler) -> list[str]:
        overlap = "Sparse components overlap, so each counts only the variance that it adds to "
        return [overlap + "those before it."] * (len(found.components) > 1)
