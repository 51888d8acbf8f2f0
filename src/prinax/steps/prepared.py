"""Data in a pipeline. It alone knows how rows, weights and labels line up after the steps."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from prinax.core import Array, Block, CellError, Merge, Needs, Rows, Source, T, weights_of
from prinax.core import weights as weighing
from prinax.errors import PrinaxError, announce, counted, series
from prinax.steps.gaps import find_gaps, usable_rows, with_codes_as_gaps, without_gappy_rows
from prinax.steps.pipeline import Pipeline
from prinax.steps.step import LabelColumns, Step, only_rows, run, with_result
from prinax.storage import as_source, on_device

BACKWARDS = "The rows are dated newest first, so time runs upwards."


class Sieve(NamedTuple):
    """A test that says which rows of a block count, and of how many rows it was made."""

    passes: Callable[[Block], Array]
    n_rows: int


class Prepared:
    """`given` is the data with its labels, and `numbers` its columns with their weights."""

    sieve: Sieve | None = None  # during a fit

    def __init__(
        self, pipeline: Pipeline | None, data: Any, weights: Any = None, device: str | None = None
    ) -> None:
        """Without a pipeline, all of the data's variables enter an empty one."""
        wanted = pipeline.column_names() if pipeline and pipeline.columns is not None else None
        self.given, self.device = as_source(data, wanted), device
        if pipeline and pipeline.layer:
            self.given = self.given.in_layer(pipeline.layer)
        self.vector: Array | None = None  # the weights, where they came as one
        self.weighted, self.labels = weights is not None, LabelColumns(self.given)
        numbers = self.numbers = self._weigh(weights)
        if pipeline is None:
            named = self.given.schema.spelled([weights])[0] if isinstance(weights, str) else None
            pipeline = Pipeline(numbers.names, numbers.width, named or self.weighted)
            if self.given.gap_codes:
                pipeline = pipeline._replace(gap_codes=self.given.gap_codes)
            if self.given.layer or self.given.grid:
                pipeline = _of_container(pipeline, self.given)
        elif numbers.width != pipeline.n_columns and not (wanted and numbers.names):
            takes = f"the model takes {pipeline.n_columns}"
            raise PrinaxError(f"The data has {numbers.width} columns, but {takes}.")
        self.pipeline = pipeline

    def _weigh(self, weights: Any) -> Source:
        given, device = self.given, self.device
        if weights is None:
            return on_device(given, device)
        if isinstance(weights, str):
            return on_device(weighing.with_weight_column(given, weights), device)
        if given.remote and hasattr(weights, "dask"):
            from prinax.storage.dask.arrays import with_lazy_weights

            return on_device(with_lazy_weights(given, weights), device)
        self.vector = weighing.as_weights(self.beside(weights, "weights"), given.n_rows)
        return weighing.with_weights(on_device(given, device), self.vector)

    def but(self, **stages: Any) -> Self:
        """The same data, with these fields of the pipeline changed."""
        other = copy(self)
        other.pipeline = self.pipeline._replace(**stages)
        return other

    def check_weights(self) -> None:
        """A stream's length is known only after a pass."""
        if self.vector is not None:
            weighing.require_length(self.vector, self.given.n_rows)

    def learning(self, steps: Sequence[Step]) -> Self:
        """With these steps, each of which learns from the rows that those before it give."""
        rows = self
        for step in steps:
            if step.labels():
                step = step.learn_beside(rows.stepped(), self.labels, self.pipeline.missing)
            elif step.learns():
                step = step.learn(rows.checked(rows.counted()))
            rows = rows.but(steps=(*rows.pipeline.steps, step))
        return rows

    # The rows at each stage.

    def stepped(self) -> Source:
        """Every row that has a result, with its gaps."""
        numbers, codes = self.numbers, self.pipeline.gap_codes
        if codes and not set(codes) <= set(self.given.gap_codes):
            numbers = numbers.then(partial(with_codes_as_gaps, codes))
        return self.pipeline.apply(numbers, self.backwards, self.labels)

    def checked(self, source: Source | None = None) -> Source:
        """The stepped rows, or these, with an error at any value that the fit would refuse."""
        check = partial(checked_block, self.pipeline.missing != "error")
        return (source or self.stepped()).then(check, Needs(in_place=True))

    def filled(self) -> Source:
        filler = self.pipeline.filler
        return self.stepped() if filler is None else filler.apply(self.stepped())

    def weighed(self) -> Source:
        """Every row in its place, with a weight of 0 for those that the sieve holds back."""
        if (sieve := self.sieve) is None:
            return self.stepped()
        return self.stepped().then(lambda x: x.weighted(weights_of(x) * sieve.passes(x)))

    def weighty(self) -> Source:
        """Without the rows of weight 0, and those that the sieve holds back."""
        if self.sieve is not None:
            return self._sifted(self.sieve)
        if self.weighted and (self.vector is None or not self.vector.all()):
            gappy = self.pipeline.missing != "error"
            return weighing.without_weightless_rows(self.stepped(), gappy)
        return self.stepped()

    def _sifted(self, sieve: Sieve) -> Source:
        source, missing = self.stepped(), self.pipeline.missing

        def passes(block: Block) -> Array:
            if missing == "error":
                return sieve.passes(block)
            block, gaps = find_gaps(block)  # A row that its gaps rule out is not an outlier.
            return sieve.passes(block) | (gaps is not None and ~usable_rows(missing, block, gaps))

        if source.local and source.width > (source.n_rows or np.inf) and not self.weighted:
            marks = source.map(lambda block: passes(block)[:, None])
            return only_rows(source, np.flatnonzero(marks) + (self.kept.start or 0))
        sifted = source.then(lambda block: block.where(passes(block) & (weights_of(block) > 0)))
        sifted.read_cost += 1e-9
        return sifted

    def counted(self) -> Source:
        """The rows that a fit counts, with their gaps."""
        source = self.weighty()
        return source if self.is_complete() else without_gappy_rows(source, self.pipeline.missing)

    def decomposed(self) -> Source:
        """The rows that a fit counts, filled."""
        filler = self.pipeline.filler
        source = self.counted()
        return source if filler is None or self.is_complete() else filler.apply(source)

    def reduce_settled(self, fn: Callable[[Block, Rows | None], T], merge: Merge[T]) -> T:
        """Reduce over what `Pipeline.settle` makes of each block."""
        pipeline, needs = self.pipeline, Needs(dense=self.pipeline.filler is not None)
        return self.stepped().reduce(lambda block: fn(*pipeline.settle(block)), merge, needs)

    def is_complete(self) -> bool:
        """Whether the fit met no gap here, so that sparse rows need not be made dense to look."""
        pipeline = self.pipeline
        if pipeline.missing == "error":
            return True
        every_row = self.numbers.n_rows == pipeline.scaler.n_samples + pipeline.history
        return every_row and pipeline.gaps is not None and not pipeline.gaps.any()

    # What belongs to each row.

    @property
    def backwards(self) -> bool:
        return self.pipeline.history > 0 and self.given.newest_first

    @property
    def kept(self) -> slice:
        """Of the given rows, those that have a result."""
        return with_result(self.pipeline.history, self.backwards)

    def like(self, values: Rows, names: Callable[[], Sequence[str]]) -> Any:
        """A result for each row, as the kind of table that came in."""
        return self.given.like(values, names, self.kept)

    def names(self, count: int) -> Sequence[Any] | Array:
        """The names of the `count` rows that have a result, or their numbers from 0."""
        names = self.given.row_names()
        return (range(count + self.pipeline.history) if names is None else names)[self.kept]

    def listing(self, places: Sequence[int], count: int) -> str:
        """The first of `count` rows, for a message."""
        given = self.given
        cells = given.labels_at(np.array(places))[given.naming] if given.naming else None
        names = map(given.locate, places) if cells is None else (repr(str(cell)) for cell in cells)
        more = f" and {count - len(places):,} more" * (count > len(places))
        return f"the row{'s' * (count > 1)} {series(list(names))}{more}"

    def beside(self, values: Any, name: str) -> Array:
        """The option `name` for each given row, from a column's name or from values."""
        from prinax.storage.beside import in_row_order

        if isinstance(values, str):
            return self.given.column(values)
        return in_row_order(values, self.given, name)

    def alongside(self, name: str, values: Array) -> Array:
        """A further column, after the steps that take each column on its own."""
        block = Block(values[:, None])
        for step in (step for step in self.pipeline.steps if step.by_column):
            try:
                block = run(step, True, self.backwards, block)
            except CellError:
                announce(f"{name!r} has values without a {step.words()}, so none is taken.")
        column: Array = block.values[:, 0]
        return column


def _of_container(pipeline: Pipeline, given: Source) -> Pipeline:
    aside = given.masked()
    notices = (f"Masked {counted(len(aside), 'cell')} without any value.",) if aside else ()
    return pipeline._replace(layer=given.layer, grid=given.grid, aside=aside, notices=notices)


def checked_block(gaps_allowed: bool, block: Block) -> Block:
    if not block.all_finite(block.cells):
        block.require_finite(gaps_allowed)
    return block
