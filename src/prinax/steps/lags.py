"""Earlier values as further variables, for dynamic PCA."""

from collections.abc import Sequence
from dataclasses import dataclass

from prinax.core import Block
from prinax.errors import counted
from prinax.steps.step import Step


@dataclass(frozen=True)
class Lags(Step):
    """Add the n previous values of each variable, named "x (t-1)" and so on."""

    n: int

    by_column, alters = True, False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.n > 0, "at least one lag")

    def apply(self, block: Block) -> Block:
        earlier = [block.values[self.n - lag : block.n_rows - lag, :] for lag in range(self.n + 1)]
        return block.holding(block.xp.concat(earlier, axis=1))

    def words(self) -> str:
        return counted(self.n, "lag")

    def history(self) -> int:
        return self.n

    def width(self, width: int) -> int:
        return width * (self.n + 1)

    def traced(self, width: int, column: int) -> int:
        return column % width

    def names(self, names: Sequence[str]) -> tuple[str, ...]:
        return (*names, *(f"{name} (t-{lag})" for lag in range(1, self.n + 1) for name in names))
