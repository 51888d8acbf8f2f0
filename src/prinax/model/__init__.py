"""The result of a fit, its summary and its file."""

from prinax.model.model import Model, agreement, altered, fitted, projection

__all__ = ["Model", "agreement", "altered", "fitted", "projection"]
