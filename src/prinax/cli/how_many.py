"""`prinax how-many`."""

import warnings
from dataclasses import dataclass, field
from math import isnan
from typing import Annotated, Any

from prinax.cli.describe import write_result
from prinax.cli.options import Choosing, Files, Fitting, Json, output
from prinax.cli.outputs import is_piped, staged
from prinax.cli.printing import show, show_json, tell
from prinax.errors import Notice, PrinaxError


@dataclass
class Preparing(Fitting):
    """`Fitting` without -k, for a command that keeps no components."""

    components: str | None = field(default="all", init=False)

    def preparation(self) -> dict[str, Any]:
        return {name: value for name, value in self.keywords().items() if name != "n_components"}


def how_many(
    files: Files,
    reading: Choosing,
    fitting: Preparing,
    to: Annotated[
        str | None, output("Write each eigenvalue with its thresholds.", "-o", "--output")
    ] = None,
    json: Json = False,
) -> None:
    """Compare the rules for how many components to keep, with KMO and Bartlett's test."""
    import prinax
    from prinax.cli.data import analyse, open_data

    piped, options = is_piped(json, to), fitting.preparation()
    with staged([*files, reading.metadata], [to]) as paths:
        table = open_data(files, reading)
        counts, source = analyse(table, fitting, lambda rows: prinax.how_many(rows, **options))
        try:
            # The first fit gave the notices on this table.
            with warnings.catch_warnings(action="ignore", category=Notice):
                adequacy = prinax.adequacy(source, **options | {"center": True})
        except PrinaxError as reason:
            adequacy = None
            tell("Note", reason)
        if to:
            write_result(paths[to], counts)
    if json:
        found = {name: getattr(counts, name) for name in ("counts", "eigenvalues", "thresholds")}
        show_json(found | _fields(adequacy) | {"notices": counts.notices})
    else:
        lines = f"Read {table.description}", fitting.defaults_used(), f"\n{counts}"
        show("\n".join(filter(None, [*lines, f"\n{adequacy}" if adequacy else None])), aside=piped)


def _fields(adequacy: Any) -> dict[str, Any]:
    if adequacy is None:
        return dict.fromkeys(["kmo", "kmo_by_variable", "bartlett"])
    each = zip(adequacy.kmo_by_variable.rows, adequacy.kmo_by_variable, strict=True)
    return {
        "kmo": adequacy.kmo,
        "kmo_by_variable": {name: value for name, value in each if not isnan(value)},
        "bartlett": adequacy.bartlett._asdict(),
    }
