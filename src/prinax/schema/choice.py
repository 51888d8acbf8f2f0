"""Which columns are the variables: by their roles, the user's options, or a model's names."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from prinax.errors import Message, PrinaxError, listing, option, series
from prinax.options import ReadOptions, Wanted
from prinax.schema.names import made_up, match, no_such_column, pick, present, shorten
from prinax.schema.roles import Role

KEPT_AS_LABELS = "Kept as labels, not as variables"


class Heading(NamedTuple):
    """The columns of one file or frame."""

    place: str  # as messages name it
    names: Sequence[str]
    roles: Sequence[Role]
    named: bool = True  # False where the names are made up
    guessed: bool = True  # False where the format says which columns are the variables


class Schema(NamedTuple):
    """What each column of a table is for."""

    place: str
    roles: Mapping[str, Role]  # of every column, in order
    variables: tuple[str, ...]
    labels: tuple[str, ...]
    row_label: str | None  # the label that is likeliest to tell the rows apart
    notices: tuple[str, ...]
    excluded: tuple[str, ...] = ()
    chosen: bool = False  # the user or a model has named the variables

    @classmethod
    def of(cls, heading: Heading, options: ReadOptions, wanted: Wanted) -> Self:
        place, names, numbers = heading.place, heading.names, Role.NUMBER
        roles = dict(zip(names, heading.roles, strict=True))
        marked = pick(options["labels"], names, place)
        if wanted is not None:
            excluded, variables = present(options["exclude"], names), list(wanted)
        else:
            excluded = pick(options["exclude"], names, place)
            if chosen := pick(options["columns"], names, place):
                variables = [x for x, asked in chosen.items() if asked or roles[x] is numbers]
            else:
                variables = [name for name, role in roles.items() if role is numbers]
            if aside := marked | excluded:
                variables = [name for name in variables if name not in aside]
        # Several columns of text may be categories, which only a fit knows.
        if not variables and wanted is None and heading.roles.count(Role.TEXT) < 2:
            raise no_numbers(place, names)
        everything = wanted is None and len(variables) == len(names)
        taken = () if everything else {*variables, *excluded}
        others = [] if everything else [name for name in names if name not in taken]
        found = [name for name in others if roles[name] not in (numbers, Role.BLANK)]
        labels = [name for name in others if name in marked or name in found]
        notices: tuple[str, ...] = ()
        unasked = [f"{name!r} ({roles[name].value})" for name in found if name not in marked]
        if unasked and wanted is None and not options["columns"] and heading.guessed:
            kept = f"{KEPT_AS_LABELS}: {series(unasked)}."
            kept += f" {option('columns')} overrides this"
            texts = any(roles[name] is Role.TEXT for name in found if name not in marked)
            notices = (Message(kept + f", and {option('categorical')} takes text" * texts + "."),)
        naming = [n for n in found if n == names[0] or roles[n] in (Role.INDEX, Role.IDENTIFIER)]
        joining = [name for name in marked if name in labels and options["metadata"]]
        row_label = next(iter([*joining, *naming, *found, *labels]), None)
        given = wanted is not None or bool(options["columns"])
        return cls(place, roles, (*variables,), (*labels,), row_label, notices, (*excluded,), given)

    @property
    def names(self) -> list[str]:
        """Of every column, those joined from a sample sheet included."""
        return list(dict.fromkeys([*self.roles, *self.labels]))

    @property
    def dates(self) -> str | None:
        """The column that says which way time runs."""
        return next((name for name, role in self.roles.items() if role is Role.DATE), None)

    def spelled(self, names: Sequence[str]) -> tuple[str, ...]:
        """These columns' names as the table has them."""
        known = self.names
        found = match(names, known)
        if absent := [name for name in names if name not in found]:
            raise no_such_column(absent, known, self.place)
        return tuple(known[found[name]] for name in names)


def no_numbers(place: str, names: Sequence[str]) -> PrinaxError:
    return PrinaxError(
        f"{place} has no numeric columns to analyse among {listing(map(shorten, names))}. "
        f"Check {option('separator')}, {option('columns')} and {option('exclude')}, or name the "
        f"columns of categories in {option('categorical')}."
    )


def renamed(
    heading: Heading, wanted: Sequence[str], options: ReadOptions
) -> tuple[list[str], list[str]]:
    """The names, with the wanted ones on the columns that hold them, and a notice."""
    place, names, roles, named, _ = heading
    found, notices = match(wanted, names), []
    aside = present([*options["exclude"], *options["labels"]], names)
    free = [j for j, name in enumerate(names) if name not in aside]
    numeric = [j for j in free if roles[j] is Role.NUMBER]
    usable = [j for j in free if roles[j] not in (Role.TEXT, Role.BLANK)]
    # Where one side has no names, only the order can tell.
    nameless = not named or (not found and all(re.fullmatch(r"x\d+", name) for name in wanted))
    order = next((js for js in (numeric, usable) if len(js) == len(wanted)), None)
    shape = f"{place} has no header and {len(numeric):,} numeric columns, but"
    turned = f"If its variables are in rows, pass {option('transpose', True)}."
    if nameless and order and order != list(found.values()):
        found = dict(zip(wanted, order, strict=True))
        taken = f"its columns were taken in order as {listing(wanted, 4)}"
        notices.append(f"{place}: there are no names to match, so {taken}.")
    elif len(found) < len(wanted) and named:
        raise no_such_column([name for name in wanted if name not in found], names, place)
    elif len(found) < len(wanted):
        raise PrinaxError(
            f"{shape} {len(wanted):,} are needed: {listing(wanted)}. If its first line is a "
            f"header, pass {option('header', True)}. {turned}"
        )
    elif not named and len(numeric) > len(wanted) and list(wanted) == made_up(len(wanted)):
        raise PrinaxError(
            f"{shape} only {len(wanted):,} are needed. Leave out the others, as "
            f"{option('exclude', f'x{len(wanted) + 1}:')} does the last ones. {turned}"
        )
    result = [name + "_" * (name in found) for name in names]
    for name, j in found.items():
        result[j] = name
    return result, notices
