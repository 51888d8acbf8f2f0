"""Regressing a batch or a covariate out of every variable, as limma's removeBatchEffect does."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import numpy as np

from prinax.core import FLOAT64, Array, Block, Needs, Source, weights_of
from prinax.core.plugin import learned
from prinax.errors import PrinaxError, announce, listing, option
from prinax.schema.names import as_number, is_absent
from prinax.steps.gaps import find_gaps, usable_rows
from prinax.steps.step import LabelColumns, Step

MOST_CODES = 20  # whole numbers with more distinct values are taken for a quantity
MOST_TERMS = 2000
SINGULAR = 1e-10
DENSE = Needs(dense=True)


@dataclass(frozen=True)
class RemoveEffect(Step):
    """Regress label columns (batch+age) out of every variable, sparing the effect of `keep`."""

    columns: Any  # a name, names joined by +, or a sequence of names
    keep: Any = field(default=None, kw_only=True)
    numbers: str = field(default="auto", kw_only=True)  # or "groups" or "slopes"
    # A row for each term: its place in `columns`, 1 for a group or 0, and its key or its centre.
    terms: Array = learned()
    effects: Array = learned()  # terms × variables

    def __post_init__(self) -> None:
        for setting in "columns", "keep":
            names = getattr(self, setting)
            names = names if isinstance(names, list | tuple) else str(names or "").split("+")
            object.__setattr__(self, setting, tuple(str(name) for name in names if name != ""))
        self.require(self.columns, "the name of a column")
        self.require(len({*self.labels()}) == len(self.labels()), "each column only once")
        self.require(self.numbers in ("auto", "groups", "slopes"), "numbers as groups or slopes")

    def labels(self) -> tuple[str, ...]:
        return (*self.columns, *self.keep)

    def learn_beside(self, rows: Source, labels: LabelColumns, missing: str) -> Self:
        factors = [_covariate(name, labels, self.numbers) for name in self.labels()]
        sizes = [factor.size for factor in factors]
        if sum(sizes) > MOST_TERMS:
            name = self.labels()[int(np.argmax(sizes))]
            raise PrinaxError(f"{name!r} has {max(sizes):,} groups, which is too many to remove.")
        design = _Design([(factor.codes, factor.size) for factor in factors])
        sums = rows.reduce(
            lambda block: _Equations.of(block, design, missing), _Equations.plus, DENSE
        )
        count = sum(sizes[: len(self.columns)])
        self._require_separable(sums, count)
        effects, terms = sums.solved()[:count], list[tuple[int, int, float]]()
        for at, factor in enumerate(factors[: len(self.columns)]):
            own = slice(len(terms), len(terms) + factor.size)
            if factor.keys is None:
                effects[own] /= factor.spread
                terms.append((at, 0, factor.centre))
            else:  # As in limma, each group moves to the plain mean of the groups.
                effects[own] -= effects[own][sums.products.diagonal()[own] > 0].mean(axis=0)
                terms += [(at, 1, key) for key in factor.keys]
        return replace(self, terms=np.array(terms, FLOAT64), effects=effects)

    def _require_separable(self, sums: "_Equations", count: int) -> None:
        def rank(terms: Array) -> int:
            part = sums.products[np.ix_(terms, terms)]
            return int(np.linalg.matrix_rank(part, rtol=SINGULAR, hermitian=True))

        every = np.arange(len(sums.products))
        if rank(every) >= sums.n_rows:
            raise PrinaxError(
                f"{listing(self.labels())} can explain each of the {sums.n_rows:,} rows exactly, "
                "so no variance would be left. Remove only what several rows share."
            )
        if rank(every) < rank(np.append(every[:count], -1)) + rank(every[count:]) - 1:
            raise PrinaxError(
                f"The effect of {listing(self.columns)} cannot be told from that of "
                f"{listing(self.keep)}, as they are confounded. Remove neither, or both."
            )

    def beside(self, labels: LabelColumns) -> Step:
        parts = []
        for at, name in enumerate(self.columns):
            _, grouped, known = self.terms[self.terms[:, 0] == at].T
            cells, places = _distinct(name, labels)
            found = _keys(cells) if grouped[0] else _as_numbers(cells)
            if (strange := ~np.isin(found, known) if grouped[0] else np.isnan(found)).any():
                what = "which the model has not seen" if grouped[0] else "where it had numbers"
                raise PrinaxError(
                    f"The column {name!r} has {listing(cells[strange].tolist())}, {what}, so its "
                    "effect is unknown. Fit again with these rows included."
                )
            codes = np.searchsorted(known, found) if grouped[0] else found - known[0]
            parts.append((codes[places], len(known)))
        return _Subtraction(_Design(parts), self.effects)

    def apply(self, block: Block) -> Block:
        raise PrinaxError(f"{self!r} needs a table with the columns {listing(self.columns)}.")

    def words(self) -> str:
        kept = f" but not that of {listing(self.keep)}" * bool(self.keep)
        return f"less the effect of {listing(self.columns)}{kept}"

    def width(self, width: int) -> int:
        sound = self.terms.shape[1:] == (3,) and self.effects.shape == (len(self.terms), width)
        sound = sound and set(self.terms[:, 0]) == set(range(len(self.columns)))
        self.require(sound, "the columns that it learned from")
        return width


class _Design(NamedTuple):
    """For each label, a group's number or a quantity in each row, and its number of terms."""

    parts: Sequence[tuple[Array, int]]

    def of(self, block: Block) -> Array:
        rows = slice(int(block.start), int(block.start) + block.n_rows)
        return np.hstack([
            codes[rows, None] if codes.dtype.kind == "f" else codes[rows, None] == np.arange(size)
            for codes, size in self.parts
        ], dtype=FLOAT64)  # fmt: skip


@dataclass(frozen=True)
class _Subtraction(Step):
    design: _Design
    effects: Array

    def apply(self, block: Block) -> Block:
        fitted = block.load(self.design.of(block)) @ block.load(self.effects)
        return block.holding(block.values - fitted)


class _Equations(NamedTuple):
    """The normal equations. The last term is the intercept."""

    n_rows: int
    products: Array
    right: Array
    lost: dict[int, Any]  # for each variable with gaps, their rows' part of `products`

    @classmethod
    def of(cls, block: Block, design: _Design, missing: str) -> Self:
        block = block.dense()
        terms, weights = np.c_[design.of(block), np.ones(block.n_rows)], weights_of(block)
        if missing == "error" and not block.all_finite(block.values):
            block.require_finite()
        (block, gaps), lost = find_gaps(block), {}
        if gaps is not None:
            weights = weights * usable_rows(missing, block, gaps)
            block, mask = block.holding(block.xp.where(gaps, 0.0, block.values)), block.fetch(gaps)
            for column in np.flatnonzero(weights @ mask).tolist():
                own = terms[mask[:, column]]
                lost[column] = own.T * weights[mask[:, column]] @ own
        weighted = terms.T * weights
        right = block.fetch(block.load(weighted) @ block.values)
        return cls(int(np.count_nonzero(weights)), weighted @ terms, right, lost)

    def plus(self, more: "_Equations") -> "_Equations":
        lost = {j: self.lost.get(j, 0) + more.lost.get(j, 0) for j in self.lost | more.lost}
        both = self.n_rows + more.n_rows, self.products + more.products, self.right + more.right
        return _Equations(*both, lost)

    def solved(self) -> Array:
        effects = _solved(self.products, self.right)
        for column, lost in self.lost.items():
            effects[:, column] = _solved(self.products - lost, self.right[:, [column]])[:, 0]
        return effects


def _solved(products: Array, right: Array) -> Array:
    """Centred first, so that a group without any value gets no effect, and not minus the mean."""
    means = products[:-1, -1] / max(products[-1, -1], 1e-300)
    centred = products[:-1, :-1] - np.outer(means, products[-1, :-1])
    values, vectors = np.linalg.eigh(centred)
    inverse = vectors / np.where(values > SINGULAR * products[-1, -1], values, np.inf) @ vectors.T
    effects: Array = inverse @ (right[:-1] - np.outer(means, right[-1]))
    return effects


class _Covariate(NamedTuple):
    codes: Array  # each row's group, or its z-scored quantity
    keys: Array | None = None  # of the groups, ascending
    centre: float = 0.0
    spread: float = 1.0

    @property
    def size(self) -> int:
        return 1 if self.keys is None else len(self.keys)


def _covariate(name: str, labels: LabelColumns, numbers: str) -> _Covariate:
    cells, places = _distinct(name, labels)
    values = _as_numbers(cells)
    grouped = numbers == "groups" or bool(np.isnan(values).any())
    if numbers == "auto" and not grouped and len(values) > 2 and (values == values.round()).all():
        grouped = len(values) <= min(MOST_CODES, len(places) / 3)
        taken, other = (f"{len(values)} groups", "slopes") if grouped else ("a quantity", "groups")
        announce(
            f"The whole numbers in {name!r} were taken for {taken}. The setting numbers={other} "
            f"of remove-effect, in {option('steps')}, changes that."
        )
    if grouped:
        keys, codes = np.unique(_keys(cells), return_inverse=True)
        return _Covariate(codes[places], keys)
    values = values[places]
    centre, spread = float(values.mean()), float(values.std()) if len(cells) > 1 else np.inf
    return _Covariate((values - centre) / spread, None, centre, spread)


def _distinct(name: str, labels: LabelColumns) -> tuple[Array, Array]:
    """A column's distinct cells as text, and the place of each row's among them."""
    column, seen = labels[name], dict[Any, int]()
    places = np.array([seen.setdefault(str(cell).strip(), len(seen)) for cell in column.tolist()])
    for row in np.unique(places, return_index=True)[1].tolist():
        if is_absent(column[row]) or not str(column[row]).strip():
            raise PrinaxError(
                f"The column {name!r} has no value at {labels.given.locate(row)}, so its effect "
                "there is unknown. Fill it in, or leave the row out."
            )
    return np.array(list(seen), object), places


def _as_numbers(cells: Array) -> Array:
    return np.array([as_number(cell) for cell in cells], FLOAT64)


def _keys(cells: Array) -> Array:
    """A hash of each group's name, since a model file holds no labels. 1 and 1.0 are one group."""
    spelled = {"True": "true", "False": "false"}
    names = (spelled.get(cell, cell.removesuffix(".0")) for cell in cells)
    digests = (blake2b(name.encode(errors="replace"), digest_size=6).digest() for name in names)
    return np.array([int.from_bytes(digest) for digest in digests], FLOAT64)
