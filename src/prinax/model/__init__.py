"""The immutable result of a fit, its summary and its file."""

from prinax.model.model import Model

__all__ = ["Model"]
