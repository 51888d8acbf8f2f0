"""A fit that takes its rows in instalments and never sees them again."""

from dataclasses import replace

import numpy as np

from prinax.core import Source
from prinax.core.arrays import FLOAT32, Array, DType
from prinax.core.memory import ArraySource, gather
from prinax.core.weights import as_weights
from prinax.errors import PrinaxError
from prinax.fitting.assembly import Gaps, assemble
from prinax.fitting.missing import filler_for_new_rows
from prinax.fitting.options import Options
from prinax.fitting.preparing import prepare
from prinax.model import Model
from prinax.solvers.choose import require_memory
from prinax.solvers.goal import Solution, SolverReport
from prinax.solvers.qr import Factor, factorize_quickly, merge_factors, solve_factor
from prinax.steps.gaps import without_gappy_rows


class RunningFit:
    """Holds a d × d factor, from which the exact model of all rows so far can be made."""

    def __init__(self, dtype: DType, earlier: Solution | None = None) -> None:
        self.dtype = dtype
        self._factor = None
        if earlier is not None:
            assert earlier.basis is not None
            self._factor = Factor.from_solution(earlier.columns, earlier.values, earlier.basis)
        self._tail: tuple[Array, Array] | None = None  # the rows that diff and lags look back on

    def add(self, batch: Source, options: Options) -> None:
        """Take in a batch. If it is refused, nothing has changed."""
        if options.missing in ("mean", "impute"):
            raise PrinaxError(
                f"partial_fit cannot take missing={options.missing!r}, which needs all rows at "
                'once. Pass missing="drop", or give prinax.fit a function that yields the batches.'
            )
        if options.solver not in ("auto", "qr"):
            raise PrinaxError(f'partial_fit cannot take solver={options.solver!r}: it runs "qr".')
        history, tail = options.recipe.history, None
        if history:
            batch, weights = self._after_tail(batch, options)
            tail = batch.array[-history:].copy(), weights[-history:]
            options = replace(options, weights=weights)
        if batch.n_rows is None or batch.n_rows > history:
            # Weights are not rescaled, as their ratios hold across batches.
            source = prepare(batch, replace(options, weight_kind="frequency")).source
            if options.missing == "drop":
                source = without_gappy_rows(source)
            require_memory(
                "partial_fit",
                48 * source.width * min(source.width, self.n_rows + (source.n_rows or 0)),
            )
            self._factor = merge_factors(self._factor, factorize_quickly(source, options.scaling))
        self._tail = tail
        self.dtype = self.dtype if batch.dtype == FLOAT32 else batch.dtype

    @property
    def n_rows(self) -> int:
        return 0 if self._factor is None else self._factor.moments.n_rows

    def _after_tail(self, batch: Source, options: Options) -> tuple[ArraySource, Array]:
        if batch.newest_first:
            raise PrinaxError("With diff or lags, partial_fit needs its rows oldest first.")
        rows, _ = gather(batch)
        weights = (
            np.ones(len(rows))
            if options.weights is None
            else as_weights(options.weights, len(rows))
        )
        if self._tail is not None:
            rows, weights = np.concat([self._tail[0], rows]), np.concat([self._tail[1], weights])
        return ArraySource(rows), weights

    def model(self, options: Options, names: tuple[str, ...] | None) -> Model:
        scaling = options.scaling._replace(relative_weights=options.weight_kind == "relative")
        solution = solve_factor(self._factor, scaling, options.goal(self.dtype))
        report = SolverReport("qr", "the rows came in instalments", 1, solution.error)
        gaps = None
        if options.missing == "drop":
            gaps = Gaps(filler_for_new_rows(solution, options), None, ())
        return assemble(solution, report, options, self.dtype, names, (), gaps)
