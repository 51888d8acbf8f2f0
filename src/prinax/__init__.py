"""Exact, fast principal component analysis with the same signs everywhere."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prinax import plot as plot
    from prinax.analysis.adequacy import adequacy as adequacy
    from prinax.analysis.bootstrap import bootstrap as bootstrap
    from prinax.analysis.counting import how_many as how_many
    from prinax.analysis.describe import describe as describe
    from prinax.analysis.monitor import Monitor as Monitor
    from prinax.analysis.monitor import monitor as monitor
    from prinax.analysis.outliers import outliers as outliers
    from prinax.analysis.rotate import rotate as rotate
    from prinax.analysis.select import select_features as select_features
    from prinax.errors import ConvergenceError as ConvergenceError
    from prinax.errors import Notice as Notice
    from prinax.errors import PrinaxError as PrinaxError
    from prinax.estimators.pca import PCA as PCA
    from prinax.estimators.selector import FeatureSelector as FeatureSelector
    from prinax.fitting import fit as fit
    from prinax.fitting.steps import correlation as correlation
    from prinax.fitting.steps import covariance as covariance
    from prinax.fitting.steps import impute as impute
    from prinax.loading import load as load
    from prinax.model import Model as Model
    from prinax.sources.files import read as read
    from prinax.views.explain import explain as explain
    from prinax.views.report import report as report

__version__ = "0.1.0"

# Each name is imported on first use, so that `import prinax` costs nothing.
_HOMES = {
    "analysis.adequacy": ("adequacy",),
    "analysis.bootstrap": ("bootstrap",),
    "analysis.counting": ("how_many",),
    "analysis.describe": ("describe",),
    "analysis.monitor": ("Monitor", "monitor"),
    "analysis.outliers": ("outliers",),
    "analysis.rotate": ("rotate",),
    "analysis.select": ("select_features",),
    "estimators.selector": ("FeatureSelector",),
    "views.explain": ("explain",),
    "views.report": ("report",),
    "errors": ("ConvergenceError", "Notice", "PrinaxError"),
    "estimators.pca": ("PCA",),
    "fitting": ("fit",),
    "fitting.steps": ("correlation", "covariance", "impute"),
    "loading": ("load",),
    "model": ("Model",),
    "sources.files": ("read",),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted([*_HOME_OF, "plot"])


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("prinax.plot")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'prinax' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"prinax.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
