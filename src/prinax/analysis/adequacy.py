"""Whether the variables are correlated enough for components to mean anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

import numpy as np

from prinax.core import Array
from prinax.errors import PrinaxError, listing, option
from prinax.fitting import fit
from prinax.fitting.request import Request
from prinax.fitting.weighting import require_known_weights
from prinax.model import Model
from prinax.options import FitOptions
from prinax.results.labelled import Labelled, Result, Table, labelled
from prinax.storage import as_source

# Kaiser's (1974) words, each from its tenth up.
GRADES = ("unacceptable", "miserable", "mediocre", "middling", "meritorious", "marvellous")
SINGULAR = 1e-20  # of the first eigenvalue


class Bartlett(NamedTuple):
    """The test that all correlations are 0."""

    chi_square: float
    df: int
    p_value: float


@dataclass(frozen=True, eq=False, repr=False)
class Adequacy(Result):
    kmo: float
    kmo_by_variable: Labelled  # NaN for a constant column, which is left out
    bartlett: Bartlett
    filled: int  # gaps that were filled with their column's mean

    def table(self) -> Table:
        return self.kmo_by_variable.table()

    def parts(self) -> Sequence[str | Table]:
        chi_square, df, p_value = self.bartlett
        grade = GRADES[min(max(int(self.kmo * 10) - 4, 0), 5)]
        chance = f"p = {p_value:.2g}" if p_value > 1e-300 else "p < 1e-300"
        return [
            f"KMO {self.kmo:.3f} ({grade}, in Kaiser's words)",
            f"Bartlett's test: χ² = {chi_square:,.1f} on {df:,} degrees of freedom, {chance}",
            *[f"For both, {self.filled:,} gaps took their column's mean."] * (self.filled > 0),
            self.table(),
        ]


def adequacy(data: Any, **options: Unpack[FitOptions]) -> Adequacy:
    """Return the Kaiser-Meyer-Olkin measure and Bartlett's test of `data`, after `fit`'s `options`.

    Both come from the correlation matrix, so `scale` changes nothing. Imputed values would confirm
    the correlations that made them, so missing="impute" fills gaps with the column means here.

    >>> round(prinax.adequacy(cloud).kmo, 1)
    0.7
    """
    from scipy.special import chdtrc

    if not options.get("center", True):
        raise PrinaxError(f"adequacy works on correlations, not with {option('center', False)}.")
    if options.get("normalize") == "snv":
        snv = option("normalize", "snv")
        raise PrinaxError(f"KMO and Bartlett's test are not defined after {snv}: rows sum to 0.")
    Request(None, options).suited("adequacy")
    source = as_source(data)
    as_it_is = options.get("weights") is None and not options.get("steps")
    if as_it_is and source.n_rows and source.width > 2 * source.n_rows:
        raise _too_few_rows(source.n_rows, source.width)
    if options.get("missing") == "impute":
        options["missing"] = "mean"
    model = fit(source, None, **(options | {"scale": "zscore", "column_weights": None}))
    require_known_weights(model, "Bartlett's test")
    varying = model.std > 0
    width = int(varying.sum())
    _require_invertible(model, width)
    values, vectors = model.eigenvalues[:width], model.components[:width, varying]
    plain = _off_diagonal_squares((vectors.T * values) @ vectors)
    partial = _off_diagonal_squares((vectors.T / values) @ vectors)
    by_variable = np.full(model.n_features, np.nan)
    by_variable[varying] = _share(plain, partial)
    chi_square = -(model.effective_samples - 1 - (2 * width + 5) / 6) * np.log(values).sum()
    chi_square, df = max(float(chi_square), 0.0), width * (width - 1) // 2
    overall = float(_share(plain.sum(), partial.sum()))
    each = labelled(by_variable, model.feature_names, corner="variable", title="KMO")
    test = Bartlett(chi_square, df, float(chdtrc(df, chi_square)))
    return Adequacy(overall, each, test, model.pipeline.filled_cells)


def _off_diagonal_squares(matrix: Array) -> Array:
    """Each row's sum of squares off the diagonal, once the matrix is scaled to a unit diagonal."""
    sizes = np.sqrt(matrix.diagonal())
    matrix /= sizes
    matrix /= sizes[:, None]
    np.fill_diagonal(matrix, 0)
    squares: Array = np.einsum("ij,ij->i", matrix, matrix)
    return squares


def _share(plain: Array, partial: Array) -> Array:
    """As the correlations vanish, the partial ones equal them, and the share tends to a half."""
    share: Array = (plain + 1e-24) / (plain + partial + 2e-24)
    return share


def _too_few_rows(n_rows: int, width: int) -> PrinaxError:
    shape = f"{n_rows:,} rows and {width:,} variables"
    return PrinaxError(f"KMO and Bartlett's test need more rows than variables, not {shape}.")


def _require_invertible(model: Model, width: int) -> None:
    if width < 2:
        raise PrinaxError("KMO and Bartlett's test need at least two columns that vary.")
    if model.n_samples <= width:
        raise _too_few_rows(model.n_samples, width)
    tiny = model.eigenvalues <= SINGULAR * model.eigenvalues[0]
    null = (model.decomposition.null | tiny)[:width]
    if null.any():
        # What the real components do not span is the dependence.
        outside = 1 - (model.components[:width][~null] ** 2).sum(axis=0)
        involved = np.flatnonzero((outside > 1e-9) & (model.std > 0))
        raise PrinaxError(
            "KMO and Bartlett's test need columns that no others determine exactly, but "
            f"{listing(model.feature_names[i] for i in involved)} are linearly dependent. "
            f"Leave out {null.sum()} of them."
        )
