"""Differences, which take the level out of a time series."""

from dataclasses import dataclass

from prinax.core import Block
from prinax.steps.step import Step


@dataclass(frozen=True)
class Diff(Step):
    """Take the change from each row to the next in time."""

    by_column = True

    def apply(self, block: Block) -> Block:
        return block.holding(block.values[1:, :] - block.values[:-1, :])

    def words(self) -> str:
        return "changes from row to row"

    def history(self) -> int:
        return 1
