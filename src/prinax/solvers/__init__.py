"""From a source to eigenvalues and components. No solver knows where the rows live."""

from prinax.solvers.choose import require_memory, solve
from prinax.solvers.columns import Columns, Scaling
from prinax.solvers.goal import Goal, Solution, SolverReport
from prinax.solvers.sides import ScaledTable, Tall

__all__ = ["Columns", "Goal", "ScaledTable", "Scaling", "Solution", "SolverReport", "Tall"]
__all__ += ["require_memory", "solve"]
