"""Where the rows live. Every source runs a function on each block of its rows."""

from prinax.sources.base import Needs, Source
from prinax.sources.block import Block
from prinax.sources.opening import as_source
from prinax.sources.recipe import Recipe

__all__ = ["Block", "Needs", "Recipe", "Source", "as_source"]
