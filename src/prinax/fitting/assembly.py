"""From what a solver found to a model's parts: null components, signs and notices."""

import numpy as np

from prinax.core import EPSILON, Array, DType
from prinax.errors import listing
from prinax.fitting.request import Request
from prinax.kinds.kind import Decomposition, Kind, Solved
from prinax.solvers import Columns
from prinax.solvers.goal import TIE
from prinax.steps.pipeline import Pipeline
from prinax.steps.scaler import Scaler

CANCELLED = 1e-4  # of its variables' variance, a component has so little only by cancellation


def assemble(
    pipeline: Pipeline, kind: Kind, solved: Solved, request: Request, dtype: DType
) -> tuple[Pipeline, Decomposition]:
    (solution, report), (scale, bounds, center, _, weights, marks) = solved, request.scaling
    low, high = bounds if scale == "minmax" else (0, 1)
    columns, count, components = solution.columns, solution.n_components, solution.components
    width, values, notices = len(columns.mean), solution.values, pipeline.notices
    if columns.rank < width and not columns.variances.all():
        components = components * (columns.variances > 0)
        if (scale and not columns.std.all()) or not columns.rank:
            named = pipeline.columns or pipeline.steps
            names = pipeline.variable_names() if named else pipeline.used.tolist()
            constant = [names[i] for i in np.flatnonzero(columns.variances + columns.std == 0)]
            which = f"column{'s' * (len(constant) > 1)} {listing(constant)}"
            notices += (f"Constant, so without weight in any component: {which}.",)
    if len(components) < count:
        components = _completed(components, count, columns)
    if len(values) < (most := min(columns.n_rows, width)) and solution.complete:
        values = np.pad(values, (0, most - len(values)))
    measures = columns.mean, columns.std, columns.offset, columns.scale, columns.n_rows
    scaler = Scaler(*measures, columns.effective_rows, scale, (float(low), float(high)), center)
    scaler = (
        scaler._replace(column_weights=weights, indicators=marks)
        if marks or weights is not None
        else scaler
    )
    ordinary = kind.linear and kind.eigen
    return pipeline._replace(scaler=scaler, notices=notices), Decomposition(
        kind=kind,
        components=np.multiply(components, kind.signs(components)[:, None], order="C"),
        eigenvalues=values[:count],
        null=_null(values[:count], components, columns, dtype) if ordinary else values[:count] == 0,
        total_variance=columns.total_variance,
        next_eigenvalue=values.item(count) if count < len(values) else 0.0,
        discarded=values[count:most] if solution.complete else None,
        tie=TIE[dtype],
        whiten=bool(request.options["whiten"]),
        solver=report,
    )


def _completed(components: Array, count: int, columns: Columns) -> Array:
    """Add orthonormal directions without variance, chosen alike whatever the solver.

    The axes of constant columns come first.
    """
    varying = columns.variances > 0
    axes = np.flatnonzero(~varying)[: count - len(components)]
    constant = np.zeros((len(axes), len(varying)))
    constant[np.arange(len(axes)), axes] = 1
    shape = count - len(components) - len(axes), len(varying)
    others = np.random.default_rng(0).standard_normal(shape) * varying
    for _ in range(2):
        others -= (others @ components.T) @ components
        others = np.linalg.qr(others.T)[0].T * varying
    return np.concat([components, constant, others])


def _null(values: Array, components: Array, columns: Columns, dtype: DType) -> Array:
    """Which components have only the variance that the input's or the solver's rounding gives."""
    if not len(values) or values.item(-1) > CANCELLED * values.item(0):
        return np.zeros(len(values), bool)
    shares = components**2
    spread = shares @ columns.variances
    size = np.hypot(columns.mean, columns.std) * columns.multipliers * EPSILON[dtype]
    rounding = np.minimum(shares @ size**2, CANCELLED * spread)
    return np.asarray(values <= np.maximum(1e-24 * values[0], rounding))
