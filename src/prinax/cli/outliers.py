"""`prinax outliers`, `prinax monitor` and `prinax check`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import prinax
from prinax.cli.options import Choosing, Device, Files, Fitting, Json, Progress, Reading, option
from prinax.cli.outputs import is_piped, output, staged
from prinax.cli.printing import show, show_json
from prinax.errors import PrinaxError

if TYPE_CHECKING:
    from prinax.cli.flagging import Tally

Alpha = Annotated[float, option("The share of clean rows that each limit flags.", "SHARE")]


@dataclass
class Listing:
    """Where the verdicts go."""

    to: Annotated[str | None, output("Write every row's verdict.", "-o", "--output")] = None
    top: Annotated[int, Option(metavar="N", min=0, help="List the N worst rows.")] = 10
    json: Json = False

    def __post_init__(self) -> None:
        self._aside = is_piped(self.json, self.to)

    def show(self, tally: "Tally", opening: str) -> None:
        if self.json:
            show_json(tally.fields())
        else:
            show(f"{opening}\n{tally}", aside=self._aside)


def outliers(
    files: Files, listing: Listing, reading: Choosing, fitting: Fitting, alpha: Alpha = 0.01
) -> None:
    """Flag the rows of a table that do not fit the rest, and name the variables to blame."""
    from prinax.analysis.outliers.limits import checked_alpha
    from prinax.analysis.outliers.one_table import textbook_limits
    from prinax.cli.flagging import Tally
    from prinax.fitting import fit_source
    from prinax.model.summary import headline

    checked_alpha(alpha)
    with staged([*files, reading.metadata], [listing.to]) as paths:
        table = reading.open(files)
        model, rows, _ = fit_source(table, fitting.request())
        tally = Tally(model, textbook_limits(model, rows, alpha, new_rows=False), listing.top)
        tally.judge(table, listing.to and paths[listing.to], **fitting.running)
    listing.show(tally, fitting.report(table, headline(model)))


def monitor(
    files: Annotated[list[str], Argument(metavar="NORMAL...", help="Normal rows, in time order.")],
    to: Annotated[str, output("The monitor to write, for prinax check.", "-o", "--output")],
    reading: Choosing,
    fitting: Fitting,
    alpha: Alpha = 0.01,
    limits: Annotated[
        Literal["cross-validated", "theory"], option("Their source.")
    ] = "cross-validated",
    calibration: Annotated[list[str] | None, option("Rows to set the limits on.", "FILE")] = None,
    json: Json = False,
) -> None:
    """Learn from normal rows, and save a monitor for checking new ones."""
    from prinax.cli.flagging import limit_fields

    with staged([*files, *(calibration or ()), reading.metadata], others=[to]) as paths:
        table = reading.open(files)
        weights = table.schema.spelled(list(filter(None, [fitting.options["weights"]])))
        wanted = [name for name in table.schema.variables if name not in weights]
        others = reading.open(calibration, wanted) if calibration else None
        options = fitting.options | {"calibration": others}
        learned = prinax.monitor(table, fitting.n_components, alpha, limits, **options)
        learned.save(paths[to])
    if json:
        show_json(limit_fields(learned.model, learned.limits) | {"limits": learned.method})
    else:
        show(fitting.report(table, learned))


def check(
    monitor_file: Annotated[str, Argument(metavar="MONITOR", help="A file that monitor wrote.")],
    files: Files,
    listing: Listing,
    reading: Reading,
    device: Device = None,
    progress: Progress = None,
) -> None:
    """Check new rows against a monitor, as they stream by. Its columns are found by name."""
    from prinax.cli.flagging import Tally

    with staged([monitor_file, *files, reading.metadata], [listing.to]) as paths:
        if not isinstance(saved := prinax.load(monitor_file), prinax.Monitor):
            raise PrinaxError(f"{monitor_file} is a model without limits. Use prinax monitor.")
        table = reading.open(files, saved.model.pipeline.column_names())
        tally = Tally(saved.model, saved.limits, listing.top)
        tally.judge(table, listing.to and paths[listing.to], device, progress)
    listing.show(tally, f"Read {table.origin.description}")
