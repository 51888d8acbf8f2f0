"""`prinax how-many`."""

import warnings
from math import isnan
from typing import Annotated, Any

import prinax
from prinax.cli.describe import write_result
from prinax.cli.options import Choosing, Files, Json, Preparing
from prinax.cli.outputs import is_piped, output, staged
from prinax.cli.printing import show, show_json, tell
from prinax.errors import Notice, PrinaxError

Bars = Annotated[str | None, output("Write each eigenvalue with its bars.", "-o", "--output")]


def how_many(
    files: Files, reading: Choosing, fitting: Preparing, to: Bars = None, json: Json = False
) -> None:
    """Compare the rules for how many components to keep, with KMO and Bartlett's test."""
    piped, options = is_piped(json, to), fitting.options
    with staged([*files, reading.metadata], [to]) as paths:
        table = reading.open(files)
        counts = prinax.how_many(table, **options)
        try:
            # The first fit gave the notices on this table.
            with warnings.catch_warnings(action="ignore", category=Notice):
                adequacy = prinax.adequacy(table, **options | {"center": True})
        except PrinaxError as reason:
            adequacy = None
            tell("Note", reason)
        if to:
            write_result(paths[to], counts)
    if json:
        names = "counts", "recommended", "reason", "eigenvalues", "thresholds", "held_out_errors"
        found = {name: getattr(counts, name) for name in names}
        show_json(found | _fields(adequacy) | {"notices": counts.notices})
    else:
        show(fitting.report(table, f"\n{counts}", adequacy and f"\n{adequacy}"), aside=piped)


def _fields(adequacy: Any) -> dict[str, Any]:
    if adequacy is None:
        return dict.fromkeys(["kmo", "kmo_by_variable", "bartlett"])
    each = zip(adequacy.kmo_by_variable.rows, adequacy.kmo_by_variable, strict=True)
    return {
        "kmo": adequacy.kmo,
        "kmo_by_variable": {name: value for name, value in each if not isnan(value)},
        "bartlett": adequacy.bartlett._asdict(),
    }
