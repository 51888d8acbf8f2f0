"""Which columns of a table the option `categorical` means."""

from copy import copy
from typing import Any

from prinax.core import Source
from prinax.errors import Message, PrinaxError, listing, option
from prinax.fitting.request import Request
from prinax.schema.choice import KEPT_AS_LABELS, no_numbers
from prinax.schema.roles import Role
from prinax.steps.categories import Categories, categories_of
from prinax.steps.prepared import Prepared
from prinax.storage import as_source
from prinax.storage.levels import Codes

NAMING = 0.9  # of its rows, a column has so many different values only if it names them
FEW = 5  # values, which are categories however few the rows
LABELS = Role.TEXT, Role.DATE, Role.IDENTIFIER


def choose_categories(given: Source, request: Request) -> tuple[Source, Codes | None]:
    """Settle the request's columns. The table gets notices to suit, and its codes may be read."""
    if (asked := categories_of(request.steps)) is None:
        return given, None
    *others, _ = request.steps
    step, guessed = asked.among(given, [name for other in others for name in other.labels()])
    names, schema, codes = list(step.columns), given.schema, None
    notices = [notice for notice in given.notices if not notice.startswith(KEPT_AS_LABELS)]
    if guessed and names:
        codes = Codes(given, names, [()] * len(names))
        counts = zip(names, map(len, codes.levels), codes.rows_tracked, strict=True)
        names = [name for name, count, rows in counts if count < max(NAMING * rows, FEW)]
    if guessed:
        notices.append(f"Taken as categories: {listing(names, 20) or 'no column'}.")
    rest = [
        name for name in schema.labels if name not in names and schema.roles.get(name) in LABELS
    ]
    if rest and not schema.chosen:
        notices.append(f"{KEPT_AS_LABELS}: {listing(rest)}.")
    if names and request.scaling.kind is None and set(schema.variables) - set(names):
        notices.append(
            "The numbers are unscaled, so their units decide how they weigh against the "
            f"categories. {option('scale', 'zscore')} balances them, as in FAMD."
        )
    request.steps = [*others, Categories(names)] if names else others
    given = copy(given)
    given.notices = tuple(map(Message, notices))
    given.schema = schema._replace(notices=given.notices)
    return given, codes


def require_variables(rows: Prepared, request: Request) -> None:
    if rows.numbers.width:
        return
    if categories_of(request.steps) is None:
        if isinstance(name := rows.pipeline.weights, str):
            categories = f"Name the columns of categories, if any, in {option('categorical')}."
            raise PrinaxError(
                f"The table has no variable besides the weights {name!r}. {categories}"
            )
        raise no_numbers(rows.given.schema.place, rows.given.schema.names)
    if len(request.steps) > 1:
        raise PrinaxError(f"The step {request.steps[0].name()} is for numbers, and there are none.")


def beside_categories(frame: Any, categorical: Any) -> Source:
    """For an estimator, to which every other column of a frame is a variable."""
    source = as_source(frame, ())
    taken = Categories(categorical).among(source, ())[0].columns
    titles = map(str, getattr(frame, "column_names", frame.columns))
    return source.select([name for name in titles if name not in taken])
