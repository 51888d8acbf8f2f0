"""The components of a covariance or correlation matrix, as papers print one, without its rows."""

from typing import Any, Literal

import numpy as np

from prinax.core import FLOAT64, Array, ArraySource, Source
from prinax.core.memory import gather
from prinax.core.weights import with_weights
from prinax.errors import PrinaxError, announce, option
from prinax.fitting.assembly import assemble
from prinax.fitting.request import Request
from prinax.model import Model
from prinax.options import FITTING, AtLeast, Components, refusal, require_choice
from prinax.schema.names import made_up
from prinax.solvers import ScaledTable, solve
from prinax.steps.pipeline import Pipeline
from prinax.storage import as_source

UNKNOWN_ROWS = 1e15  # stands for their number in formulas, where that was not given
ROUNDED = 1e-6  # of their deviations: the most that two mirrored entries may differ by
INDEFINITE = 0.05  # of the variance: more in negative eigenvalues is no slip of rounding or of gaps
MOST_CHECKED = 3000  # columns of a square table that is looked at for symmetry


def fit_matrix(
    matrix: Any,
    n_components: Components = None,
    n_samples: int | None = None,
    *,
    scale: Literal["zscore"] | None = None,
    whiten: bool = False,
) -> Model:
    """Find the principal components of a given covariance or correlation matrix.

    Args:
        matrix: Square and symmetric, as anything that `fit` takes. One triangle may be empty.
        n_components: As for `fit`.
        n_samples: The number of rows behind the matrix, which most rules need.
        scale: "zscore" turns covariances into correlations.
        whiten: As for `fit`.

    Returns:
        The Model. It knows no means, so `transform` takes rows that are centred already.

    >>> prinax.fit_matrix([[1, 0.6], [0.6, 1]]).eigenvalues.round(3).tolist()
    [1.6, 0.4]
    """
    require_choice("scale", scale, (None, "zscore"))
    request, source = Request(n_components, {"scale": scale, "whiten": whiten}), as_source(matrix)
    if request.keep == "cross-validation":
        raise refusal("n_components", request.keep, "needs rows, and a matrix has none")
    if n_samples is None and request.keep in ("parallel", "gavish-donoho", "mle"):
        raise refusal("n_components", request.keep, f"needs {option('n_samples')}")
    if n_samples is not None and not (isinstance(n_samples, int | np.integer) and n_samples > 1):
        raise refusal("n_samples", n_samples, "must be a whole number, 2 or more")
    root, notices = _root(_symmetric(source))
    n, width = float(n_samples or UNKNOWN_ROWS), len(root)
    # These rows, counted n times in all, have the mean 0 and the given matrix.
    rows = np.concat([root, -root]) * np.sqrt((n - 1) / n * width)
    weights = np.full(2 * width, n / (2 * width))
    table = ScaledTable(with_weights(ArraySource(rows), weights), request.scaling, weights)
    solution, report = solve(table, request.goal(FLOAT64), "covariance")
    report = report._replace(reason="the matrix was given")
    pipeline = Pipeline(source.names, width, notices=notices, of_matrix=True)
    pipeline, found = assemble(pipeline, request.kind, (solution, report), request, FLOAT64)
    pipeline = pipeline._replace(scaler=pipeline.scaler._replace(n_samples=int(n_samples or 0)))
    announce(*notices)
    return Model(pipeline, found, (*source.notices, *pipeline.notices))


def of_matrix(matrix: Any, request: Request, n_samples: int | None) -> Model:
    """`fit_matrix` with the options of `fit`, of which most need rows."""
    options: Any = request.options
    harmless = "matrix", "scale", "whiten", "missing", "progress"
    for name in options.keys() - harmless:
        if options[name] is not FITTING.defaults[name] and np.any(
            options[name] != FITTING.defaults[name]
        ):
            raise PrinaxError(
                f"{option('matrix', True)} cannot take {option(name)}, which needs rows."
            )
    keep = AtLeast(request.keep, request.at_least) if request.at_least else request.keep
    return fit_matrix(matrix, keep, n_samples, scale=options["scale"], whiten=options["whiten"])


def _mirrored(values: Array) -> Array:
    return np.where(np.isnan(values), values.T, values)


def _unlike(values: Array) -> Array:
    """The cells that no covariance matrix could have."""
    with np.errstate(all="ignore"):
        bounds = np.sqrt(np.outer(values.diagonal(), values.diagonal()))
        sound = (np.abs(values - values.T) <= ROUNDED * bounds) & (np.abs(values) <= 1.01 * bounds)
    return np.asarray(~sound | np.isinf(values) | np.diag(values.diagonal() < 0))


def _symmetric(source: Source) -> Array:
    if (
        source.n_rows not in (None, source.width)
        or len(values := gather(source)[0]) != source.width
    ):
        shape = f"{source.n_rows:,} rows and {source.width:,} columns"
        raise PrinaxError(f"A covariance matrix is square, and this has {shape}.")
    values, names = _mirrored(values.astype(FLOAT64)), source.names or made_up(source.width)
    if (wrong := np.argwhere(_unlike(values))).size:
        row, column = wrong[0]
        raise PrinaxError(
            f"This is no covariance matrix: {names[row]!r} with {names[column]!r} is "
            f"{values[row, column]:g} one way and {values[column, row]:g} the other, where their "
            f"variances are {values[row, row]:g} and {values[column, column]:g}."
        )
    return np.asarray((values + values.T) / 2)


def _root(values: Array) -> tuple[Array, tuple[str, ...]]:
    """R with RᵀR = values. Rounding, or pairs from other rows, can leave eigenvalues under 0."""
    sizes = np.sqrt(values.diagonal())
    units = np.where(sizes > 0, sizes, 1)  # Correlations keep the digits of small variances.
    spectrum, vectors = np.linalg.eigh(values / units / units[:, None])
    if -spectrum.clip(max=0).sum() > INDEFINITE * spectrum.sum():
        raise PrinaxError(
            f"No rows could have this matrix: its correlations have the eigenvalue "
            f"{spectrum[0]:.3g}. Check its signs and its entries."
        )
    rounding = len(values) * 1e-15 * spectrum[-1]
    root = (vectors * np.sqrt(np.where(spectrum > rounding, spectrum, 0))).T * sizes
    notice = (
        f"The correlations have eigenvalues under 0, down to {spectrum[0]:.2g}, which count as 0."
    )
    return root, (notice,) * bool(spectrum[0] < -1000 * rounding)


def refuse_if_matrix(source: Source) -> None:
    """Of a table with as many rows as columns. One without names must have 1 on its diagonal."""
    if source.density is not None or not 3 <= source.width <= MOST_CHECKED:
        return
    values = _mirrored(gather(source)[0].astype(FLOAT64))
    plausible = source.names is not None or (np.abs(values.diagonal() - 1) < ROUNDED).all()
    if plausible and not _unlike(values).any() and np.count_nonzero(values) > len(values):
        raise PrinaxError(
            "This table is square and symmetric, like a covariance or correlation matrix. To "
            f"decompose it as one, pass {option('matrix', True)}. If its rows are observations, "
            f"pass {option('matrix', False)}."
        )
