"""PCA as Pearson and Hotelling have it."""

from dataclasses import dataclass
from typing import Self

from prinax.kinds.kind import Kind, Problem, Solved


@dataclass(frozen=True)
class Classical(Kind):
    """The eigenvectors of the covariance matrix."""

    def decompose(self, problem: Problem) -> tuple[Self, Solved]:
        return self, problem.solve()
