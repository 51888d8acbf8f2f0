"""The options of `fit` and `read`, declared once for functions, estimators and the command.

This module loads no NumPy, so that `prinax --help` starts at once.
"""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypedDict, TypeVar, get_args

from prinax.errors import PrinaxError, listing, option

if TYPE_CHECKING:
    from prinax.kinds import Kind
    from prinax.steps import Step

Function = TypeVar("Function", bound=Callable[..., Any])
Path = str | os.PathLike[str]
Wanted = Sequence[str] | None  # a model's columns, or None for those that are numeric
Rule = Literal["kaiser", "broken-stick", "parallel", "gavish-donoho", "cross-validation", "mle"]
Solver = Literal["auto", "covariance", "gram", "lanczos", "qr"]
Scale = Literal["zscore", "minmax", "pareto", "binomial"]
PresetName = Literal["counts", "single-cell", "spectra", "compositions", "genotypes"]
WeightKind = Literal["frequency", "relative"]
RULES = get_args(Rule)
ALARM_AFTER = (
    5  # flagged rows in a row. A plant's normal rows give a run of three or four by chance.
)


class AtLeast(NamedTuple):
    """A value for `n_components`: what `keep` asks for, but `minimum` where so many exist."""

    keep: float
    minimum: int


Components = int | float | Rule | AtLeast | None


class About(NamedTuple):
    default: Any
    help: str
    metavar: str | None = None  # what the command's help calls the value


class FitOptions(TypedDict, total=False):
    """The keywords of every function that fits, in the order in which they act."""

    matrix: Annotated[bool | None, About(None, "The table is a covariance matrix.")]
    preset: Annotated[PresetName | None, About(None, "A field's usual steps and scale.")]
    weights: Annotated[Any, About(None, "A column of row weights, or a vector.", "NAME")]
    weight_kind: Annotated[WeightKind | None, About(None, "Counts of rows, or only ratios.")]
    max_missing: Annotated[float, About(0.5, "Set aside columns with more gaps.", "SHARE")]
    log: Annotated[Literal["log", "log1p"] | None, About(None, "Take logs first.")]
    normalize: Annotated[Literal["snv", "l2"] | None, About(None, "Scale each row.")]
    steps: Annotated[Sequence["Step | str"], About((), "Steps such as top-variance:500.", "STEP")]
    diff: Annotated[bool, About(False, "Analyse the changes from row to row.")]
    lags: Annotated[int, About(0, "Add so many previous values as variables.", "N")]
    categorical: Annotated[Any, About(None, "Columns of categories: a,b or all.", "NAMES")]
    missing: Annotated[Literal["error", "drop", "mean", "impute"], About("error", "For gaps.")]
    impute_rank: Annotated[int | None, About(None, "Components to impute from.", "N")]
    scale: Annotated[Scale | None, About(None, "For each column.")]
    feature_range: Annotated[tuple[float, float], About((0, 1), "Of minmax.", "LOW HIGH")]
    column_weights: Annotated[Any, About(None, "a=2,b=0.5 or cos-latitude.", "WEIGHTS")]
    center: Annotated[bool, About(True, "Subtract the column means.")]
    kind: Annotated["Kind | str | None", About(None, "Classical; robust for outliers.", "KIND")]
    whiten: Annotated[bool, About(False, "Give the scores unit variance.")]
    solver: Annotated[Solver, About("auto", "All give the same result.")]
    device: Annotated[str | None, About(None, "A GPU to run on, such as cuda.", "NAME")]
    progress: Annotated[bool | None, About(None, "Show a bar. A long job does on a terminal.")]


class ReadOptions(TypedDict, total=False):
    """The keywords of `read`. None leaves a decision to prinax."""

    columns: Annotated[Sequence[str], About((), "The variables: a,b,c or 950:1650.", "NAMES")]
    labels: Annotated[Sequence[str], About((), "Numeric columns that only label rows.", "NAMES")]
    exclude: Annotated[Sequence[str], About((), "Columns to leave out.", "NAMES")]
    metadata: Annotated[Path | None, About(None, "More labels, joined on the row label.", "FILE")]
    layer: Annotated[str | None, About(None, "Of .h5ad; a NetCDF or HDF5 variable.", "NAME")]
    dimension: Annotated[str | None, About(None, "Of a field: what its rows run along.", "NAME")]
    transpose: Annotated[bool, About(False, "The variables are in rows.")]
    missing_values: Annotated[Sequence[str], About((), "Marks a gap, such as -999.", "TEXT")]
    real_values: Annotated[Sequence[str], About((), "Marks no gap, though it looks so.", "NUMBER")]
    half_limit: Annotated[bool, About(False, "Read <0.5 or <LOD as half of the limit.")]
    decimal: Annotated[str | None, About(None, "The decimal mark: . or ,", "MARK")]
    sheet: Annotated[str | int | None, About(None, "By name, or by number from 1.", "NAME")]
    separator: Annotated[str | None, About(None, "A character, or a word such as tab.", "MARK")]
    header: Annotated[bool | None, About(None, "Whether the table starts with names.")]
    encoding: Annotated[str | None, About(None, "Such as cp1250.", "NAME")]
    skip_rows: Annotated[int | None, About(None, "Lines above the table.", "N")]
    skip_footer: Annotated[int | None, About(None, "Lines below the table.", "N")]


def choices_of(hint: Any) -> tuple[Any, ...]:
    """All values that a type allows, or none where they cannot be listed."""
    if hint in (bool, type(None)):
        return (False, True) if hint is bool else (None,)
    if getattr(hint, "__origin__", None) is Literal:
        return get_args(hint)
    members = [choices_of(member) for member in get_args(hint)]
    return sum(members, ()) if all(members) else ()


class Declared:
    """A set of options, as a program sees them."""

    def __init__(self, options: type) -> None:
        hints = options.__annotations__.items()
        self.types = {name: hint.__origin__ for name, hint in hints}
        self.about: dict[str, About] = {name: hint.__metadata__[0] for name, hint in hints}
        self.choices = {name: choices_of(hint) for name, hint in self.types.items()}
        self.defaults: Any = {name: about.default for name, about in self.about.items()}

    def __contains__(self, name: str) -> bool:
        return name in self.about

    def completed(self, given: Mapping[str, Any]) -> Any:
        """Every option, from those given. A wrong name or choice is refused."""
        for name, value in given.items():
            if name not in self.about:
                raise self._unknown(name)
            if value is not self.defaults[name] and self.choices[name]:
                require_choice(name, value, self.choices[name])
        return {**self.defaults, **given}

    def _unknown(self, name: str) -> PrinaxError:
        from difflib import get_close_matches

        close = get_close_matches(name, [*self.about, *READING.about], n=1)
        hint = f"Did you mean {option(close[0])}?" if close else f"See {listing(self.about, 30)}."
        return PrinaxError(f"There is no option {name!r} here. {hint}")

    def spelled_out(self, *without: str) -> Callable[[Function], Function]:
        """Show a function's `**options` one by one, to `help` and to scikit-learn."""

        def decorate(function: Function) -> Function:
            *own, last = inspect.signature(function).parameters.values()
            names = [name for name in self.about if name not in without]
            keyword = partial(inspect.Parameter, kind=last.KEYWORD_ONLY)
            own += [keyword(name, default=self.defaults[name]) for name in names]
            function.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
            lines = "".join(f"\n    {name}: {self.about[name].help}" for name in names)
            function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\nOptions:{lines}"
            return function

        return decorate


FITTING, READING = Declared(FitOptions), Declared(ReadOptions)


def require_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if getattr(value, "ndim", 0) or value not in choices:
        raise refusal(name, value, f"is not one of {listing(choices)}")


def refusal(name: str, value: Any, why: str) -> PrinaxError:
    given = option(name, value) if len(repr(value)) < 40 else f"The value of {option(name)}"
    return PrinaxError(f"{given} {why}.")
