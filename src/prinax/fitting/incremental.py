"""A fit that takes its rows in instalments and never sees them again."""

import numpy as np

from prinax.core import FLOAT32, Array, DType, Source
from prinax.core.memory import ArraySource, gather
from prinax.core.weights import as_weights
from prinax.errors import PrinaxError, option
from prinax.fitting.assembly import assemble
from prinax.fitting.imputation import filler_for_new_rows
from prinax.fitting.request import Request
from prinax.kinds import Classical
from prinax.model import Model
from prinax.solvers import Solution, SolverReport, require_memory
from prinax.solvers.qr import Factor, factorize_quickly, merge_factors, solve_factor
from prinax.steps.pipeline import Pipeline
from prinax.steps.prepared import Prepared


class RunningFit:
    """Holds a d × d factor, from which the exact model of all rows so far can be made."""

    def __init__(self, dtype: DType, earlier: Solution | None = None) -> None:
        self.dtype = dtype
        self._factor = None
        if earlier is not None:
            assert earlier.basis is not None
            self._factor = Factor.from_solution(earlier.columns, earlier.values, earlier.basis)
        self._tail: tuple[Array, Array] | None = None  # the rows that diff and lags look back on

    def add(self, batch: Source, request: Request) -> None:
        """Take in a batch. If it is refused, nothing has changed."""
        if needy := _needing_all_rows(request):
            raise PrinaxError(
                f"partial_fit cannot take {needy}, which needs all rows at once. Leave it out, or "
                "give prinax.fit a function that yields the batches."
            )
        if (solver := request.options["solver"]) not in ("auto", "qr"):
            raise PrinaxError(f'partial_fit cannot take {option("solver", solver)}: it runs "qr".')
        history, tail = sum(step.history() for step in request.steps), None
        weights = request.options["weights"]
        if history:
            batch, weights = self._after_tail(batch, weights)
            tail = batch.array[-history:].copy(), weights[-history:]
        if batch.n_rows is None or batch.n_rows > history:
            rows = Prepared(None, batch, weights, request.device)
            source = rows.but(missing=request.missing, steps=tuple(request.steps)).counted()
            size = 48 * source.width * min(source.width, self.n_rows + (source.n_rows or 0))
            require_memory("partial_fit", size)
            self._factor = merge_factors(self._factor, factorize_quickly(source, request.scaling))
        self._tail = tail
        self.dtype = self.dtype if batch.dtype == FLOAT32 else batch.dtype

    @property
    def n_rows(self) -> int:
        return 0 if self._factor is None else self._factor.moments.n_rows

    def _after_tail(self, batch: Source, given: object) -> tuple[ArraySource, Array]:
        if batch.newest_first:
            raise PrinaxError("With diff or lags, partial_fit needs its rows oldest first.")
        rows, _ = gather(batch)
        weights = np.ones(len(rows)) if given is None else as_weights(given, len(rows))
        if self._tail is not None:
            rows, weights = np.concat([self._tail[0], rows]), np.concat([self._tail[1], weights])
        return ArraySource(rows), weights

    def model(self, request: Request, names: tuple[str, ...] | None, width: int) -> Model:
        relative = request.options["weight_kind"] == "relative"
        scaling = request.scaling._replace(relative_weights=relative)
        solution = solve_factor(self._factor, scaling, request.goal(self.dtype))
        report = SolverReport("qr", "the rows came in instalments", 1, solution.error)
        filler = filler_for_new_rows(solution, "drop") if request.missing == "drop" else None
        pipeline = Pipeline(names, width, False, request.missing, (), tuple(request.steps), filler)
        return Model(*assemble(pipeline, request.kind, (solution, report), request, self.dtype))


def _needing_all_rows(request: Request) -> str | None:
    if request.missing in ("mean", "impute"):
        return option("missing", request.missing)
    if request.options["column_weights"] is not None:
        return option("column_weights")
    if not isinstance(request.kind, Classical):
        return option("kind", request.kind.name())
    return next((repr(step) for step in request.steps if step.learns()), None)
