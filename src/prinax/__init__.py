"""Exact, fast principal component analysis with the same signs everywhere."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prinax import kinds as kinds
    from prinax import plot as plot
    from prinax import steps as steps
    from prinax.analysis.adequacy import adequacy as adequacy
    from prinax.analysis.bootstrap.plan import bootstrap as bootstrap
    from prinax.analysis.describe.measures import describe as describe
    from prinax.analysis.how_many import how_many as how_many
    from prinax.analysis.outliers.monitor import Monitor as Monitor
    from prinax.analysis.outliers.monitor import monitor as monitor
    from prinax.analysis.outliers.one_table import outliers as outliers
    from prinax.analysis.rotate import rotate as rotate
    from prinax.analysis.select.selection import select_features as select_features
    from prinax.errors import ConvergenceError as ConvergenceError
    from prinax.errors import Notice as Notice
    from prinax.errors import PrinaxError as PrinaxError
    from prinax.estimators.kernel_pca import KernelPCA as KernelPCA
    from prinax.estimators.pca import PCA as PCA
    from prinax.estimators.selector import FeatureSelector as FeatureSelector
    from prinax.fitting.fitter import fit as fit
    from prinax.fitting.given_matrix import fit_matrix as fit_matrix
    from prinax.fitting.matrices import correlation as correlation
    from prinax.fitting.matrices import covariance as covariance
    from prinax.fitting.matrices import impute as impute
    from prinax.loading import load as load
    from prinax.model import Model as Model
    from prinax.storage.reading import read as read
    from prinax.views.explain.work import explain as explain
    from prinax.views.loadings import loadings_table as loadings_table
    from prinax.views.report.writing import report as report

__version__ = "0.1.0"

# Each name is imported on first use, so that `import prinax` costs nothing.
_HOMES = {
    "analysis.adequacy": "adequacy",
    "analysis.bootstrap.plan": "bootstrap",
    "analysis.describe.measures": "describe",
    "analysis.how_many": "how_many",
    "analysis.outliers.monitor": "Monitor monitor",
    "analysis.outliers.one_table": "outliers",
    "analysis.rotate": "rotate",
    "analysis.select.selection": "select_features",
    "errors": "ConvergenceError Notice PrinaxError",
    "estimators.kernel_pca": "KernelPCA",
    "estimators.pca": "PCA",
    "estimators.selector": "FeatureSelector",
    "fitting.fitter": "fit",
    "fitting.given_matrix": "fit_matrix",
    "fitting.matrices": "correlation covariance impute",
    "loading": "load",
    "model": "Model",
    "storage.reading": "read",
    "views.explain.work": "explain",
    "views.loadings": "loadings_table",
    "views.report.writing": "report",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted([*_HOME_OF, "kinds", "plot", "steps"])


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'prinax' has no attribute {name!r}")
    module = import_module(f"prinax.{_HOME_OF.get(name, name)}")
    value = globals()[name] = getattr(module, name) if name in _HOME_OF else module
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
