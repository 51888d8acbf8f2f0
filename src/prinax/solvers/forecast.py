"""Whether Lanczos will finish before a direct route would."""

from prinax.solvers.goal import Goal
from prinax.solvers.krylov import Ritz
from prinax.solvers.sides import Table


class Forecast:
    def __init__(self, table: Table, goal: Goal, budget: float) -> None:
        self.table, self.goal, self.budget = table, goal, budget

    def is_hopeless(self, ritz: Ritz, wanted: int, steps: int) -> bool:
        return steps > self.budget
