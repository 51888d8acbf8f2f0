"""A fit that takes its rows in instalments and never sees them again."""

import numpy as np

from prinax.core import FLOAT32, Array, DType, Source
from prinax.core.memory import ArraySource, available_memory, gather
from prinax.core.weights import as_weights
from prinax.errors import PrinaxError, option
from prinax.fitting.assembly import assemble
from prinax.fitting.imputation import filler_for_new_rows
from prinax.fitting.request import Request
from prinax.kinds import Classical
from prinax.model import Model
from prinax.solvers import Solution, SolverReport
from prinax.solvers.moments import Moments
from prinax.solvers.qr import Factor, factorize_quickly, merge_factors, solve_factor
from prinax.steps.pipeline import Pipeline
from prinax.steps.prepared import Prepared
from prinax.storage import on_host

# Bytes at the peak: copies and vectors for each value of the factor, and the SVD's workspace.
COPIES, WORKSPACE = 56, 32


class RunningFit:
    """Holds a factor of at most 2d × d, from which the exact model of all rows so far is made."""

    def __init__(self, dtype: DType, earlier: Solution | None = None) -> None:
        self.dtype = dtype
        self._moments: Moments | None = None
        self._roots: list[Array] = []  # the factor's rows, in pieces: joining them would copy all
        self._height, self._whole = 0, True
        if earlier is not None:
            assert earlier.basis is not None
            self._take(Factor.from_solution(earlier.columns, earlier.values, earlier.basis))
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
            self._require_room(source)
            self._take(factorize_quickly(source, request.scaling))
        self._tail = tail
        self._whole &= weights is None or not np.any(np.asarray(on_host(weights)) % 1)
        self.dtype = self.dtype if batch.dtype == FLOAT32 else batch.dtype

    @property
    def n_rows(self) -> int:
        return 0 if self._moments is None else self._moments.n_rows

    def _take(self, more: Factor | None) -> None:
        if more is None:
            return
        so_far = None if self._moments is None else Factor(self._moments, more.root[:0])
        self._moments, root = merge_factors(so_far, more) or more
        self._roots.append(root)
        self._height += len(root)
        if self._height > 2 * root.shape[1]:
            self._roots = [np.asarray(np.linalg.qr(np.concat(self._roots), mode="r"))]
            self._height = root.shape[1]

    def _require_room(self, batch: Source) -> None:
        """Refuse the batch after which no model could be made, while one still can."""
        width = batch.width
        height = min(2 * width, self._height + (batch.estimated_rows or width))
        size = COPIES * height * width + WORKSPACE * min(height, width) ** 2
        if size > available_memory():
            raise PrinaxError(
                f"partial_fit keeps up to {2 * width:,} rows of {width:,} columns to stay exact. "
                f"With this batch its model would need {size / 1e9:,.1f} GB of memory, and there "
                f"are {available_memory() / 1e9:,.1f} GB. Give prinax.fit a function that yields "
                "the batches: for a few components it needs far less."
            )

    def _after_tail(self, batch: Source, given: object) -> tuple[ArraySource, Array]:
        if batch.newest_first:
            raise PrinaxError("With diff or lags, partial_fit needs its rows oldest first.")
        rows, _ = gather(batch)
        weights = np.ones(len(rows)) if given is None else as_weights(on_host(given), len(rows))
        if self._tail is not None:
            rows, weights = np.concat([self._tail[0], rows]), np.concat([self._tail[1], weights])
        return ArraySource(rows), weights

    def model(self, request: Request, names: tuple[str, ...] | None, width: int) -> Model:
        kind = request.options["weight_kind"]
        relative = kind == "relative" or (kind is None and not self._whole)
        scaling = request.scaling._replace(relative_weights=relative)
        factor = Factor(self._moments, np.concat(self._roots)) if self._moments else None
        solution = solve_factor(factor, scaling, request.goal(self.dtype))
        report = SolverReport("qr", "the rows came in instalments", 1, solution.error)
        filler = filler_for_new_rows(solution, "drop") if request.missing == "drop" else None
        pipeline = Pipeline(names, width, False, request.missing, (), tuple(request.steps), filler)
        return Model(*assemble(pipeline, request.kind, (solution, report), request, self.dtype))


def _needing_all_rows(request: Request) -> str | None:
    if request.missing in ("mean", "impute"):
        return option("missing", request.missing)
    if request.options["column_weights"] is not None:
        return option("column_weights")
    if request.keep == "cross-validation":
        return option("n_components", request.keep)
    if type(request.kind) is not Classical:
        return option("kind", request.kind.name())
    return next((repr(step) for step in request.steps if step.learns()), None)
