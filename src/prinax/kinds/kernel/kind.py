"""Kernel PCA (Schölkopf, Smola and Müller, 1998) as a kind."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Self

import numpy as np

from prinax.core import FLOAT64, Array, Rows, Source
from prinax.core.plugin import PLOTS, learned
from prinax.errors import PrinaxError, listing, option
from prinax.kinds.kernel.landmarks import approximate, draw_landmarks, row_keys
from prinax.kinds.kernel.matrix import Eigenpairs, KernelMatrix, maker_of
from prinax.kinds.kernel.tiles import KERNELS, KernelFormula, KernelScorer, Tiles, as_seen, is_dense
from prinax.kinds.kind import Decomposition, Kind, Problem, Solved
from prinax.solvers import Goal, ScaledTable, Solution, SolverReport
from prinax.solvers.signs import rule_signs
from prinax.steps.scaler import Scaler

DENSE_ENOUGH = 0.05  # over this density, sparse rows are multiplied sooner as dense ones
LONELY = 1.5  # rows; a first component of an RBF kernel that is worth fewer sees no neighbours


@dataclass(frozen=True)
class Kernel(Kind):
    """Curved components, through the kernel rbf, poly, sigmoid, cosine or linear."""

    kernel: str = "rbf"
    gamma: float | None = None  # by default 1 / the number of variables
    degree: float = 3
    coef0: float = 1
    landmarks: int | None = None
    origin: Array = learned()  # the kernel takes (x − origin) / scale
    rows: Array = learned()  # those that are held, as the kernel takes them
    cells: Array = learned()  # in their place, the row, column and value of each sparse cell
    shares: Array = learned()  # of the held rows in the fit's weight
    means: Array = learned()  # of the kernel between each held row and all fitted ones
    duals: Array = learned()  # components × held rows

    linear = False
    usual_count = 5
    serves = (PLOTS,)
    because = "its components are not directions among the variables"

    def __post_init__(self) -> None:
        super().__post_init__()
        gamma, count = self.gamma, self.landmarks
        self.require(self.kernel in KERNELS, f"one of the kernels {listing(KERNELS)}")
        usable = gamma is None or (isinstance(gamma, Real) and 0 <= gamma < math.inf)
        self.require(usable and self.degree >= 0, "a gamma and a degree of 0 or more")
        self.require(count is None or (isinstance(count, Integral) and count > 1), "2+ landmarks")
        object.__setattr__(self, "gamma", gamma if gamma is None else float(gamma))
        object.__setattr__(self, "landmarks", count and int(count))

    def formula(self, width: int) -> KernelFormula:
        gamma = 1 / width if self.gamma is None else self.gamma
        return KernelFormula(self.kernel, gamma, self.degree, self.coef0)

    def decompose(self, problem: Problem) -> tuple[Self, Solved]:
        table, goal = problem.table, problem.goal
        self._check(problem)
        table.source = table.source.for_many_passes()
        columns, formula = table.columns, self.formula(table.source.width)
        exact = self.landmarks is None or self.landmarks >= columns.n_rows
        if exact:
            rows, weights = table.source.gathered()
            # In an order of their own, the rows give the same signs however they came.
            order = np.argsort(row_keys(rows), kind="stable")
            rows, weights = rows[order], None if weights is None else weights[order]
        else:
            rows, weights = draw_landmarks(table.source, self.landmarks or 0), None
        origin, rows = self._as_seen(table, rows)
        weights = np.ones(rows.shape[0]) if weights is None else weights
        with np.errstate(all="ignore"):
            if exact:
                tiles = Tiles(formula, rows)
                matrix = KernelMatrix(maker_of(tiles, rows), tiles.spans, weights, columns)
                found = matrix.solved(goal, problem.solver)
                slopes = found.duals @ rows
            else:
                found, covariances = approximate(table, goal, formula, rows, origin)
                slopes = covariances / np.where(found.values > 0, found.values, 1)[:-1, None]
        held = {"rows": rows, "cells": np.empty((0, 3))}
        if not is_dense(rows):
            cells = rows.tocoo()
            held = {"rows": np.empty((0, 0)), "cells": np.column_stack([*cells.coords, cells.data])}
        held |= {"origin": origin, "shares": weights / weights.sum()}
        landmarks = None if exact else max(rows.shape[0], 2)
        kind = replace(self, landmarks=landmarks, means=found.means, duals=found.duals, **held)
        return kind, _solved(table, found, slopes)

    def _check(self, problem: Problem) -> None:
        kind = option("kind", "kernel")
        if not problem.table.scaling.center:
            raise PrinaxError(f"{kind} always centres its kernel: drop {option('center', False)}.")
        if problem.solver not in ("auto", "gram", "lanczos"):
            raise PrinaxError(f'{kind} takes {option("solver", "auto")}, "gram" or "lanczos".')
        if isinstance(keep := problem.goal.keep, int) and keep > (most := self.landmarks or keep):
            asked = option("n_components", keep)
            raise PrinaxError(
                f"{asked} is more than fit: {most:,} landmarks give at most {most:,}."
            )
        if problem.table.source.remote and self.landmarks is None:
            instead = option("kind", "kernel:landmarks=1000")
            raise PrinaxError(f"{kind} would fetch every row from the cluster. Pass {instead}.")

    def _as_seen(self, table: ScaledTable, rows: Rows) -> tuple[Array, Rows]:
        """The origin and the rows. Unscaled ones are as given, where that matters to the kernel."""
        columns = table.columns
        if not is_dense(rows) and rows.nnz > DENSE_ENOUGH * rows.shape[0] * rows.shape[1]:
            rows = rows.toarray()
        unmoved = self.kernel in ("rbf", "linear")  # by any shift, so the mean only saves digits
        centred = is_dense(rows) if unmoved else table.scaling.kind is not None
        origin = columns.offset * centred
        return origin, as_seen(rows, origin, columns.scale)

    def _held(self) -> Rows:
        if len(self.rows):
            return self.rows
        from scipy.sparse import csr_array

        places = self.cells[:, :2].T.astype(np.intp)
        return csr_array((self.cells[:, 2], tuple(places)), (len(self.means), len(self.origin)))

    def _scorer(self, duals: Array, scale: Array, source: Source | None = None) -> KernelScorer:
        tiles = Tiles(self.formula(len(scale)), self._held(), centred=self.landmarks is None)
        dtype = FLOAT64 if source is None else source.dtype
        return KernelScorer(tiles, self.origin, scale, duals.T, duals @ self.means, dtype)

    def projection(self, found: Decomposition, scaler: Scaler, source: Source) -> KernelScorer:
        factors = found.inverse_deviations[:, None] if found.whiten else 1
        return self._scorer(self.duals * factors, scaler.scale, source)

    def signs(self, components: Array) -> Array:
        """The held row with the largest absolute score is positive."""
        if self.landmarks is None:
            return rule_signs(self.duals / self.shares)
        scorer = self._scorer(self.duals, np.ones(len(self.origin)))
        return rule_signs((scorer.tiles.times(self._held(), scorer.matrix) - scorer.offset).T)

    def picked(self, indices: Array, signs: Array) -> Self:
        return replace(self, duals=self.duals[indices] * signs[:, None])

    def linear_goal(self, goal: Goal, width: int) -> Goal:
        return goal._replace(keep=min(goal.keep, width)) if isinstance(goal.keep, int) else goal

    def matches(self, count: int, width: int) -> bool:
        size, cells = self.means.size, self.cells
        shapes = [x.shape for x in (self.origin, self.shares, self.means, self.duals)]
        if shapes != [(width,), (size,), (size,), (count, size)] or cells.shape[1:] != (3,):
            return False
        inside = ((cells[:, :2] >= 0) & (cells[:, :2] < (size, width))).all()
        return bool(size and inside and self.rows.shape in ((0, 0), (size, width)))

    def words(self) -> str:
        name, gamma, degree, coef0 = self.formula(len(self.origin))
        settings = [name, *[f"gamma {gamma:.4g}"] * (name in ("rbf", "poly", "sigmoid"))]
        settings += [f"degree {degree:g}"] * (name == "poly")
        settings += [f"coef0 {coef0:g}"] * (name in ("poly", "sigmoid"))
        return f"{'Approximate k' if self.landmarks else 'K'}ernel PCA ({', '.join(settings)})"

    def remarks(self, found: Decomposition, scaler: Scaler) -> list[str]:
        said = [
            "The variance is that of the kernel's feature space. A weight or a loading shows only "
            "how a variable follows a component in a straight line."
        ]
        if self.landmarks:
            said.append(
                f"This is the Nyström approximation from {self.landmarks:,} landmarks, so the "
                "eigenvalues are too low. More landmarks bring them closer."
            )
        if self.kernel == "sigmoid":
            said.append("A sigmoid kernel also has negative eigenvalues, so the shares are rough.")
        first = found.eigenvalues[:1].sum() * (scaler.effective_samples - 1)
        if self.kernel == "rbf" and 0 < first < LONELY and found.total_variance > 0.9:
            said.append(
                "With this gamma nearly every row is far from all others, so the components mean "
                "little. Z-score the columns, or lower gamma."
            )
        return said

    def disclosures(self) -> tuple[str, ...]:
        count = len(self.means)
        return (f"A kernel model holds rows: this file has the values of {count:,} of them.",)


def _solved(table: ScaledTable, found: Eigenpairs, slopes: Array) -> Solved:
    """A component's weights are the slopes of the variables on its scores, as in classical PCA."""
    columns = table.columns._replace(total_variance=found.total)
    solution = Solution(columns, len(slopes), found.values, False, slopes, found.error)
    reason = "on the kernel matrix" if found.route != "nyström" else "on the landmarks' images"
    return solution, SolverReport(found.route, reason, table.passes + 1 + found.passes, found.error)
