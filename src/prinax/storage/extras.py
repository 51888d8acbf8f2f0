"""The libraries that only some formats need."""

from importlib import import_module
from typing import Any

from prinax.errors import PrinaxError


def library(name: str, extra: str, job: str) -> Any:
    """Import it, or say how to install it."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        install = f'In prinax\'s folder, run: pip install ".[{extra}]"'
        raise PrinaxError(f"{job} needs {error.name or name}. {install}") from None
