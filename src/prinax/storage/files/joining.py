"""Several files as one table: the same columns, one decimal mark, and one limit a column."""

from collections.abc import Callable, Sequence

import numpy as np

from prinax.errors import Message, PrinaxError, counted, listing, option, series
from prinax.options import ReadOptions, Wanted
from prinax.schema.cells import UNKNOWN_LIMIT
from prinax.schema.choice import Heading, Schema, renamed
from prinax.schema.codes import numbers_among
from prinax.schema.names import items_of, match
from prinax.schema.roles import Role
from prinax.storage.files.part import Part
from prinax.storage.files.source import FileSource
from prinax.storage.files.text.layout import NoRowsError
from prinax.storage.screening import real_values


def one_table(
    openers: Sequence[Callable[[Wanted], Part]], options: ReadOptions, wanted: Wanted
) -> FileSource:
    """The first file that has rows gives the schema."""
    parts, notices, empty = list[Part](), list[str](), list[NoRowsError]()
    columns = wanted
    for opener in openers:
        try:
            parts.append(part := opener(columns))
        except NoRowsError as error:
            empty.append(error)
            continue
        first = parts[0]
        if (
            part is not first
            and not (part.named or first.named)
            and len(part.names) == len(first.names)
        ):
            part.names = (
                first.names
            )  # Files without names have the same columns in the same places.
        elif columns is not None:
            part.names, taken = renamed(part.heading, columns, options)
            part.notices += taken
        notices += part.notices
        if part is first:
            schema = _schema(first, options, wanted)
            columns, notices = schema.variables, [*notices, *schema.notices]
        elif wanted is None and not options["columns"]:
            known = set(match(first.names, part.names).values())
            if extra := [part.names[j] for j in part.numeric if j not in known]:
                notices.append(
                    f"Left out {listing(extra)} of {part.place}, which {first.place} lacks."
                )
    if not parts:
        raise empty[0]
    notices += [f"{empty[0]} Left out {counted(len(empty), 'such file')}."] if empty else []
    schema = schema._replace(notices=tuple(map(Message, notices)))
    codes = numbers_among(options["missing_values"])
    table = parts[0].table or FileSource
    return table(tuple(parts), schema, codes, real=real_values(options, wanted))


def _schema(part: Part, options: ReadOptions, wanted: Wanted) -> Schema:
    keys = [key for key in part.keys if key not in part.names]
    roles = part.kinds + [Role.TEXT] * len(keys)
    options = options.copy()
    for name in ("columns", "exclude") if part.spent else ():
        items = items_of(options[name], [*part.spent, *part.names])
        options[name] = [item for item in items if item not in part.spent]
    try:
        heading = Heading(part.place, part.names + keys, roles, part.named, part.guessed)
        return Schema.of(heading, options, wanted)
    except PrinaxError as error:
        raise PrinaxError(f"{error.message.template} It was read as {part.description}.") from None


def settled_marks(parts: Sequence[Part]) -> dict[str, str]:
    """The decimal mark for each file that leaves it open, where the others show it."""
    texts = [(part, marks) for part in parts if len(parts) > 1 and (marks := part.marks())]
    proven = {marks.read: part for part, marks in texts if marks.proven and marks.read}
    if len(proven) > 1 and any(marks.grouped for _, marks in texts):
        raise PrinaxError(
            f"{proven['.'].place} has decimal points and {proven[','].place} decimal commas, so a "
            "number such as 1.200 would mean two things. Save them with one mark."
        )
    if len(proven) != 1:
        return {}
    (mark,) = proven
    return {part.path or "-": mark for part, marks in texts if marks.read != mark}


def with_limits(table: FileSource) -> FileSource:
    """The table with half of its column's smallest positive value for each <LOD."""
    least, needed = np.full(table.width, np.inf), np.zeros(table.width, bool)
    for values in (batch.values for batch in table.batches()):
        if isinstance(values, np.ndarray) and values.dtype == np.float64:
            needed |= (values == UNKNOWN_LIMIT).any(axis=0)
            least = np.minimum(least, values.min(0, initial=np.inf, where=values > UNKNOWN_LIMIT))
    halves = {table.schema.variables[j]: float(least[j] / 2) for j in np.flatnonzero(needed)}
    if unknown := [name for name, half in halves.items() if half == np.inf]:
        raise PrinaxError(
            f"{table.schema.place}: {listing(unknown)} has no value above its limit to tell it "
            f"by. Write the limit into the cells, as <0.5, or pass {option('exclude', unknown[0])}."
        )
    given = series([f"{name!r} {half:.6g}" for name, half in halves.items()])
    notice = f"Cells under an unstated limit got half of their column's least value: {given}."
    notices = *table.schema.notices, *[notice] * bool(halves)
    return table.but(halves=halves, schema=table.schema._replace(notices=notices))
