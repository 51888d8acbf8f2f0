"""Opening a saved file."""

import os
from typing import Any

from prinax.errors import PrinaxError
from prinax.model.file import read


def load(path: str | os.PathLike[str]) -> Any:
    """Return the Model or Monitor that was saved at `path`. No code runs from the file.

    >>> model.save("small.prinax")
    >>> prinax.load("small.prinax").n_components
    2
    """
    model, extras = read(path)
    if "monitor" not in extras:
        return model
    from prinax.analysis.outliers.monitor import Monitor

    try:
        return Monitor.restored(model, extras["monitor"])
    except (KeyError, OverflowError, TypeError, ValueError):
        raise PrinaxError(f"{os.fspath(path)} is damaged: its limits are impossible.") from None
