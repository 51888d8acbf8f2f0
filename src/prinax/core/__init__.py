"""Every source runs a function on each block of its rows, so the mathematics is written once."""

from prinax.core.block import Block
from prinax.core.source import Needs, Source

__all__ = ["Block", "Needs", "Source"]
