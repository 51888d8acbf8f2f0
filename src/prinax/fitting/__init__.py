"""From data and options to a Model."""

from prinax.fitting.fitter import decompose, entered, fit, fit_source
from prinax.fitting.request import Request

__all__ = ["Request", "decompose", "entered", "fit", "fit_source"]
