"""From data and options to a Model."""

from prinax.fitting.fitter import fit, fit_source
from prinax.fitting.options import AtLeast, Options

__all__ = ["AtLeast", "Options", "fit", "fit_source"]
