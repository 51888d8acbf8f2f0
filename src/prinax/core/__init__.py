"""Every source runs a function on each block of its rows, so the mathematics is written once."""

from prinax.core.arrays import EPSILON, FLOAT32, FLOAT64, Array, DType, Rows
from prinax.core.block import Block, CellError
from prinax.core.memory import ArraySource, MemorySource
from prinax.core.source import NO_NEEDS, Merge, Needs, Source, T
from prinax.core.weights import weights_of

__all__ = [
    "EPSILON", "FLOAT32", "FLOAT64", "NO_NEEDS", "Array", "ArraySource", "Block", "CellError",
    "DType", "MemorySource", "Merge", "Needs", "Rows", "Source", "T", "weights_of",
]  # fmt: skip
