"""Opening a saved file."""

import os

from prinax.model import Model
from prinax.model.file import read


def load(path: str | os.PathLike[str]) -> Model:
    """Read what `save` wrote. The file holds only data: loading runs no code from it."""
    model, _ = read(path)
    return model
