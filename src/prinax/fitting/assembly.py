"""From what a solver found to a Model: null components, signs and notices."""

from typing import NamedTuple

import numpy as np

from prinax.core.arrays import EPSILON, Array, DType
from prinax.errors import listing
from prinax.fitting.options import Options
from prinax.model import Model
from prinax.solvers.columns import Columns
from prinax.solvers.goal import TIE, Solution, SolverReport
from prinax.solvers.signs import rule_signs
from prinax.steps.gaps import Filler

CANCELLED = 1e-4  # of its variables' variance, a component has so little only by cancellation


class Gaps(NamedTuple):
    """What a fit did about missing values."""

    filler: Filler
    counts: Array | None
    notices: tuple[str, ...]


def assemble(
    solution: Solution,
    report: SolverReport,
    options: Options,
    dtype: DType,
    names: tuple[str, ...] | None,
    notices: tuple[str, ...],
    gaps: Gaps | None,
) -> Model:
    columns, count, components = solution.columns, solution.n_components, solution.components
    width, values = len(columns.mean), solution.values
    notices += gaps.notices if gaps else ()
    if columns.rank < width and not columns.variances.all():
        components = components * (columns.variances > 0)
        notices += _constant_notice(columns, options, names)
    if len(components) < count:
        components = _completed(components, count, columns)
    if len(values) < (most := min(columns.n_rows, width)) and solution.complete:
        values = np.pad(values, (0, most - len(values)))
    low, high = options.feature_range if options.scale == "minmax" else (0, 1)
    return Model(
        components=np.multiply(components, rule_signs(components)[:, None], order="C"),
        eigenvalues=values[:count],
        total_variance=columns.total_variance,
        mean=columns.mean,
        std=columns.std,
        offset=columns.offset,
        scale=columns.scale,
        n_samples=columns.n_rows,
        effective_samples=columns.effective_rows,
        null=_null(values[:count], components, columns, dtype),
        next_eigenvalue=values.item(count) if count < len(values) else 0.0,
        discarded=values[count:most] if solution.complete else None,
        tie=TIE[dtype],
        solver=report,
        columns=names,
        recipe=options.recipe,
        scaling=options.scale,
        feature_range=(float(low), float(high)),
        weights=options.weights
        if isinstance(options.weights, str)
        else options.weights is not None,
        center=bool(options.center),
        whiten=bool(options.whiten),
        missing=options.missing,
        filler=gaps and gaps.filler,
        gaps=gaps and gaps.counts,
        notices=notices,
    )


def _constant_notice(
    columns: Columns, options: Options, names: tuple[str, ...] | None
) -> tuple[str, ...]:
    constant = np.flatnonzero(columns.variances == 0).tolist()
    if options.scale is None and columns.rank:
        return ()
    variables = names and options.recipe.name_variables(names)
    which = listing(variables[i] if variables else i for i in constant)
    return (
        f"Constant, so without weight in any component: column{'s' * (len(constant) > 1)} {which}.",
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
    null: Array = (values <= 1e-24 * values[0]) | (
        values <= np.minimum(shares @ size**2, CANCELLED * spread)
    )
    return null
