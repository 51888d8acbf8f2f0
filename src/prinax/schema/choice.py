"""Which columns are the variables: by their kind, the user's options, or a model's names."""

import re
from collections.abc import Sequence
from contextlib import suppress

from prinax.errors import PrinaxError, listing
from prinax.schema.names import made_up, match, no_such_column, pick
from prinax.schema.roles import Role
from prinax.storage.files.options import ReadOptions
from prinax.storage.files.part import Part
from prinax.storage.files.table import FileTable


def align(part: Part, wanted: Sequence[str], options: ReadOptions) -> None:
    """Give the wanted names to the columns that hold them."""
    found = match(wanted, part.names)
    aside = _present([*options.exclude, *options.labels], part)
    free = [j for j, name in enumerate(part.names) if name not in aside]
    numeric = [j for j in free if part.kinds[j] is Role.NUMBER]
    usable = [j for j in free if part.kinds[j] not in (Role.TEXT, Role.BLANK)]
    # Where one side has no names, only the order can tell.
    nameless = not part.named or (not found and all(re.fullmatch(r"x\d+", n) for n in wanted))
    order = next((js for js in (numeric, usable) if len(js) == len(wanted)), None)
    if nameless and order and order != list(found.values()):
        found = dict(zip(wanted, order, strict=True))
        part.notices.append(
            f"{part.place}: there are no names to match, so its columns were taken in order "
            f"as {listing(wanted, 4)}."
        )
    elif len(found) < len(wanted) and part.named:
        raise no_such_column([name for name in wanted if name not in found], part.names, part.place)
    elif len(found) < len(wanted):
        raise PrinaxError(
            f"{part.place} has no header and {len(numeric):,} numeric columns, but "
            f"{len(wanted):,} are needed: {listing(wanted)}. If its first line is a header, "
            "pass --header; if its variables are in rows, --transpose."
        )
    elif not part.named and len(numeric) > len(wanted) and list(wanted) == made_up(len(wanted)):
        raise PrinaxError(
            f"{part.place} has no header and {len(numeric):,} numeric columns, but only "
            f"{len(wanted):,} are needed. Leave out the others, as --exclude "
            f"x{len(wanted) + 1}: does the last ones. If its variables are in rows, --transpose."
        )
    part.names = [name + "_" * (name in found) for name in part.names]
    for name, j in found.items():
        part.names[j] = name


def _present(requests: Sequence[str], part: Part) -> dict[str, bool]:
    """Like `pick`, for a new file, which need not have the columns that a fit left out."""
    picked: dict[str, bool] = {}
    for request in requests:
        for item in [request] if request in part.names else request.split(","):
            with suppress(PrinaxError):
                picked |= pick([item], part.names, part.place)
    return picked


def assign_roles(part: Part, options: ReadOptions, wanted: Sequence[str] | None) -> FileTable:
    kinds = dict(zip(part.names, part.kinds, strict=True))
    marked = pick(options.labels, part.names, part.place)
    if wanted is not None:
        excluded, variables = _present(options.exclude, part), list(wanted)
    else:
        excluded = pick(options.exclude, part.names, part.place)
        chosen = pick(options.columns, part.names, part.place) or dict.fromkeys(kinds, False)
        variables = [
            name
            for name, by_name in chosen.items()
            if (by_name or kinds[name] is Role.NUMBER)
            and name not in marked
            and name not in excluded
        ]
    if not variables:
        raise PrinaxError(
            f"{part.place} has no numeric columns to analyse among {listing(part.names)}. It was "
            f"read as {part.description}. Check --separator, --columns and --exclude."
        )
    taken = {*variables, *excluded}
    found = [n for n, k in kinds.items() if k not in (Role.NUMBER, Role.BLANK) and n not in taken]
    labels = [name for name in kinds if name in found or (name in marked and name not in taken)]
    notices = list(part.notices)
    if (
        (unasked := [name for name in found if name not in marked])
        and wanted is None
        and not options.columns
    ):
        reasons = ", ".join(f"{name!r} ({kinds[name].value})" for name in unasked[:8])
        more = f" and {len(unasked) - 8:,} more" if len(unasked) > 8 else ""
        notices.append(
            f"Kept as labels, not as variables: {reasons}{more}. --columns overrides this."
        )
    # A first column, an index or an identifier is likeliest to tell the rows apart.
    naming = [n for n in found if n == part.names[0] or kinds[n] in (Role.INDEX, Role.IDENTIFIER)]
    joining = [name for name in marked if name in labels and options.metadata]
    row_label = next(iter([*joining, *naming, *found, *labels]), None)
    return FileTable((part,), tuple(variables), tuple(labels), row_label, tuple(notices))
