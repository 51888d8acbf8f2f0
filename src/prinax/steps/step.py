"""What a step offers, and how it is put in front of a source."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from prinax.core import Array, Block, Needs, Source
from prinax.core.plugin import Plugin
from prinax.core.source import Wrapped
from prinax.errors import PrinaxError
from prinax.steps.graph import Graph
from prinax.steps.selected import Selected


class LabelColumns:
    """The label columns of a table, each read once."""

    def __init__(self, given: Source) -> None:
        self.given, self._read = given, dict[str, Array]()
        self.codes: Any = None  # of the columns of categories

    def __getitem__(self, name: str) -> Array:
        if name not in self._read:
            self._read[name] = self.given.column(name)
            if self.given.remote and self.given.n_rows is None:
                self.given.reduce(lambda _: 0, max)  # so that each part knows its rows' places
        return self._read[name]


@dataclass(frozen=True)
class Step(Plugin):
    """Something done to each block of rows. It gets float64, with NaN for a gap, oldest first."""

    by_column: ClassVar[bool] = False  # it treats all columns alike, and each on its own
    alters: ClassVar[bool] = True  # False where it only picks or copies values
    spectral: ClassVar[bool] = False  # it works along a spectrum, so other columns must stay out
    evens_rows: ClassVar[bool] = False  # it takes out each row's overall size

    def learns(self) -> bool:
        """Whether it must see all rows before it can be applied."""
        return bool(self.keys(settings=False))

    def learn(self, rows: Source) -> Self:
        """The step with its `learned` fields filled in from the rows that reach it."""
        return self

    def labels(self) -> tuple[str, ...]:
        """The columns that it reads beside the variables. With any, the next two methods count."""
        return ()

    def learn_beside(self, rows: Source, labels: LabelColumns, missing: str) -> Self:
        """`learn`, from rows that all keep their places, since none has been dropped yet."""
        return self

    def beside(self, labels: LabelColumns) -> "Step":
        """The step to apply to the rows that have these labels."""
        return self

    def wrap(self, source: Source) -> Source | None:
        """The source after the step, where `apply` on each block would not do."""
        return None

    def apply(self, block: Block) -> Block:
        raise NotImplementedError

    def joined(self, later: Sequence["Step"]) -> tuple["Step", int]:
        """A step that also does the work of the next ones, faster; and how many those are."""
        return self, 0

    def shortcut(self, block: Block) -> Block | None:
        """`apply` to a block that is neither converted nor checked, where it has a way."""
        return None

    def export(self, graph: Graph, rows: str, width: int) -> str | None:
        """`apply` in ONNX's operators, or None where they cannot express it."""
        return None

    def undo(self, block: Block) -> Block | None:
        """Back to the units before the step, or None where the step has lost them."""
        return None if self.alters else block

    def words(self) -> str:
        """What the table is once the step is done, such as "logs"."""
        raise NotImplementedError

    def keeps_zeros(self) -> bool:
        """Whether zeros stay zeros, so that `apply` gets sparse rows as they are."""
        return False

    def history(self) -> int:
        """How many earlier rows each row needs. So many of a block's rows have no result."""
        return 0

    def width(self, width: int) -> int:
        """The result's number of columns. It refuses a width that the step cannot take."""
        return width

    def traced(self, width: int, column: int) -> int:
        """Which of `width` columns a column of the result comes from."""
        return column

    def names(self, names: Sequence[str]) -> tuple[str, ...]:
        width = len(names)
        return tuple(names[self.traced(width, column)] for column in range(self.width(width)))


def through(
    steps: Sequence[Step], source: Source, gappy: bool, backwards: bool, labels: LabelColumns | None
) -> Source:
    """The source after these steps."""
    while steps:
        step, count = steps[0].joined(steps[1:])
        steps = steps[count + 1 :]
        step = step.beside(labels) if labels else step
        source = step.wrap(source) or stepped(step, gappy, backwards, source)
    return source


def without_labels(given: Source, steps: Sequence[Step]) -> Source:
    """A column that a step reads as a label is no variable, even where it holds numbers."""
    if not (names := [name for step in steps for name in step.labels()]):
        return given
    if not given.schema.roles:
        raise PrinaxError(f"This data has no column names, so {names[0]!r} names nothing.")
    schema, taken = given.schema, given.schema.spelled(names)
    if len(variables := [name for name in schema.variables if name not in taken]) == given.width:
        return given
    return given.select(variables).with_labels(list(dict.fromkeys([*schema.labels, *taken])))


def stepped(step: Step, gappy: bool, backwards: bool, source: Source) -> Source:
    """`gappy` lets missing values through, and `backwards` says that the newest row is first."""
    width, history = step.width(source.width), step.history()
    needs = Needs(False, not step.keeps_zeros(), history, -(-width // source.width))
    work = partial(run, step, gappy, backwards)
    if 2 * width <= source.width and not source.remote:
        wrapped: Wrapped = Selected(source, work, needs, width)
    else:
        wrapped = source.then(work, needs)
    wrapped.width, wrapped.names, wrapped.traced = width, None, partial(step.traced, source.width)
    if step.by_column and not history:
        wrapped.transpose = partial(stepped, step, gappy, backwards)
    return wrapped


def run(step: Step, gappy: bool, backwards: bool, block: Block) -> Block:
    if (done := step.shortcut(block)) is not None:
        return done
    block, history = (block if step.keeps_zeros() else block.dense()).shifted(None), step.history()
    # Such a step would spread a bad value to other cells, or hide it, and its place would be lost.
    if (history or not step.by_column) and not block.all_finite(block.cells):
        block.require_finite(gappy)
    if not history:
        return step.apply(block)
    turn = partial(block.xp.flip, axis=0) if backwards else block.xp.asarray
    result = block.holding(turn(step.apply(block.holding(turn(block.values))).values))
    rows = with_result(history, backwards)
    result.start += rows.start or 0
    return result.weighted(None if block.weights is None else block.weights[rows])


def with_result(history: int, backwards: bool) -> slice:
    """The rows that have so many before them in time."""
    return slice(None, -history) if history and backwards else slice(history or None, None)


def columns_at(columns: Array, block: Block) -> Block:
    if block.xp is np and not isinstance(block.values, np.ndarray):
        return block.holding(block.values[:, columns])
    return block.holding(block.xp.take(block.values, block.load(columns, columns.dtype), axis=1))


def narrowed(columns: Array, source: Source) -> Source:
    """Only these columns of a source."""
    if picked := source.only(columns):
        names = source.column_name
        vars(picked).update(names=None, locate=source.locate)
        vars(picked).update(column_name=lambda column: names(columns.item(column)))
        return picked
    wrapped = source.then(partial(columns_at, columns))
    wrapped.width, wrapped.names, wrapped.traced = len(columns), None, columns.item
    return wrapped


def only_rows(source: Source, places: Array) -> Source:
    """Only the rows with these numbers, of a source from which none has been dropped."""

    def pick(block: Block) -> Block:
        return block.where(np.isin(np.arange(block.start, block.start + block.n_rows), places))

    rest = source.then(pick)
    rest.read_cost = source.read_cost
    if source.density is None and source.transposed() is not None:
        # The Gram route reads the variables as rows, and there the rows left out are columns.
        rest.n_rows, rest.transpose = len(places), partial(narrowed, places)
    return rest
