"""Columns of categories as variables, coded as in the factor analysis of mixed data (FAMD)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import iadd
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from prinax.core import Array, Block, Source, weights_of
from prinax.core.plugin import PLOTS, learned
from prinax.errors import PrinaxError, announce, counted, listing, option
from prinax.options import refusal
from prinax.schema.names import pick
from prinax.schema.roles import Role
from prinax.solvers import Columns
from prinax.steps.gaps import find_gaps, usable_rows
from prinax.steps.step import LabelColumns, Step
from prinax.storage.levels import MOST_TRACKED, NO_GROUP, Codes, level_order

if TYPE_CHECKING:
    from prinax.steps.indicators import Indicators

MOST_LEVELS = 1000
GAP_NAMES = NO_GROUP, "NA", "N/A", "NaN", "None", "null"  # one library's gap is another's text
OPTION = option("categorical")


@dataclass(frozen=True)
class Categories(Step):
    """Add an indicator for each category of some columns (a+b), or of all that hold text."""

    columns: Any = True
    levels: tuple[tuple[str, ...], ...] = field(default=(), kw_only=True)
    shares: Array = learned()  # of each category in the rows' weight

    serves = (
        PLOTS, "describe", "inverse_transform",
        *(option("kind", name) for name in ("classical", "sparse", "kernel")),
    )  # fmt: skip
    because = "it is made for measurements, and a column's indicators are 0 or 1 and add up to 1"

    def __post_init__(self) -> None:
        columns = self.columns
        if columns is not True:
            columns = [columns] if isinstance(columns, str) else columns
            if not np.iterable(columns):
                raise refusal("categorical", columns, "must be True, or the names of columns")
            object.__setattr__(self, "columns", tuple(map(str, columns)))
        object.__setattr__(self, "levels", tuple(tuple(map(str, x)) for x in self.levels))

    def __repr__(self) -> str:
        return f"Categories({self.columns if self.columns is True else list(self.columns)})"

    def spelled(self) -> str:
        return OPTION

    def check_options(self, kind: str, options: Mapping[str, Any]) -> None:
        self.check(kind)
        if options["column_weights"] is not None or not options["center"]:
            other = option("column_weights") if options["center"] else option("center", False)
            raise PrinaxError(f"{OPTION} centres and weighs its own variables, so drop {other}.")

    def labels(self) -> tuple[str, ...]:
        return () if self.columns is True else tuple(self.columns)

    def among(self, given: Source, taken: Sequence[str]) -> tuple["Categories", bool]:
        """The step with the table's own names, and whether prinax chose them."""
        schema, asked = given.schema, self.columns
        if not schema.roles:
            raise PrinaxError(f"{OPTION} needs a table whose columns have names.")
        if asked is not True and (asked != ("all",) or "all" in schema.names):
            lists = [x if x in schema.names else x.replace("+", ",") for x in asked]
            return Categories(list(pick(lists, schema.names, schema.place))), False
        others = {*schema.excluded, *schema.spelled(taken)}
        texts = [x for x, role in schema.roles.items() if role is Role.TEXT and x not in others]
        return Categories([name for name in texts if name in schema.variables] or texts), True

    def learn_beside(self, rows: Source, labels: LabelColumns, missing: str) -> Self:
        codes = read_codes(labels, self.columns)
        for name in self.columns:
            if (count := len(codes.levels[codes.names.index(name)])) > MOST_LEVELS:
                many = f"{'over ' * (count == MOST_TRACKED)}{count:,} different values"
                raise PrinaxError(
                    f"The column {name!r} has {many}, and {OPTION} takes up to {MOST_LEVELS:,}. "
                    "Group them, or name only the other columns."
                )
        found = (codes.levels[codes.names.index(name)] for name in self.columns)
        every = replace(self, levels=tuple(tuple(sorted(x, key=level_order)) for x in found))
        size = sum(map(len, every.levels))
        indicators = replace(every, shares=np.zeros(size)).beside(labels)

        def weighed(block: Block) -> Array:
            weights, places = weights_of(block), indicators.places(block.start, block.n_rows)
            if missing == "drop" and (gaps := find_gaps(block)[1]) is not None:
                weights = weights * usable_rows(missing, block, gaps)
            return np.asarray(sum(np.bincount(column, weights, size) for column in places.T))

        sums = np.split(rows.reduce(weighed, iadd), indicators.ends[:-1])
        if not sums[0].any():
            raise PrinaxError("No row counts: each has a gap or a weight of 0.")
        pairs = zip(every.levels, sums, strict=True)
        levels = tuple(tuple(names[at] for at in np.flatnonzero(own)) for names, own in pairs)
        return replace(self, levels=levels, shares=np.concat([x[x > 0] / x.sum() for x in sums]))

    def beside(self, labels: LabelColumns) -> "Indicators":
        from prinax.steps.indicators import Indicators

        before, codes = labels.codes, read_codes(labels, self.columns, self.levels)
        columns = [codes.names.index(name) for name in self.columns]
        ends, lookups, unseen = np.cumsum(list(map(len, self.levels))), [], []
        for name, at, levels, end in zip(self.columns, columns, self.levels, ends, strict=True):
            places = {level: place for place, level in enumerate(levels, end - len(levels))}
            gap = next((places[x] for x in GAP_NAMES if x in places), -1)
            own = {x: places.get(x, gap if x in GAP_NAMES else -1) for x in codes.levels[at]}
            lookups.append(np.array([*own.values(), -1], np.int32))
            unseen += [f"{name}={level}" for level, place in own.items() if place < 0]
        if unseen and codes is not before:
            announce(f"The model has not seen {listing(unseen)}, so they score at the centre.")
        return Indicators(codes, columns, lookups, self.shares, ends)

    def apply(self, block: Block) -> Block:
        raise PrinaxError(f"This model needs a table with the columns {listing(self.columns)}.")

    def words(self) -> str:
        count, columns = len(self.shares), counted(len(self.columns), "column")
        return f"with {count:,} categor{'y' if count == 1 else 'ies'} from {columns}"

    def width(self, width: int) -> int:
        sound = self.columns is not True and len(self.levels) == len(self.columns) > 0
        sound = sound and all(self.levels) and self.shares.shape == (sum(map(len, self.levels)),)
        self.require(sound, "the categories that it learned")
        return width + len(self.shares)

    def names(self, names: Sequence[str]) -> tuple[str, ...]:
        columns = zip(self.columns, self.levels, strict=True)
        return *names, *(f"{name}={level}" for name, levels in columns for level in levels)

    def dimensions(self, values: Array, columns: Columns) -> int:
        """How many components there are: the indicators of a column add up to 1."""
        return max(min(columns.n_rows - 1, len(columns.mean) - len(self.columns)), 1)


def read_codes(labels: LabelColumns, names: Sequence[str], known: Any = None) -> Codes:
    if labels.codes is None or not set(names) <= set(labels.codes.names):
        labels.codes = Codes(labels.given, names, known or [()] * len(names))
    codes: Codes = labels.codes
    return codes


def categories_of(steps: Sequence[Step]) -> Categories | None:
    """That step, which is always the last."""
    return steps[-1] if steps and isinstance(steps[-1], Categories) else None


def with_categories(steps: list[Step], categorical: Any) -> list[Step]:
    """The other steps are for the numbers, so they come first."""
    if categorical is not None and categorical is not False:
        steps = [*steps, Categories(categorical)]
    found = [step for step in steps if isinstance(step, Categories)]
    if len(found) > 1:
        raise PrinaxError(f"Name all columns of categories at once, in {OPTION}.")
    return [step for step in steps if step not in found] + found if found else steps
