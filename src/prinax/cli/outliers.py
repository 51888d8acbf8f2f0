"""`prinax outliers`, `prinax monitor` and `prinax check`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from prinax.cli.options import Choosing, Device, Files, Fitting, Json, Progress, Reading, output
from prinax.cli.outputs import is_piped, staged
from prinax.cli.printing import show, show_json
from prinax.errors import PrinaxError

if TYPE_CHECKING:
    from prinax.analysis.outliers.limits import Limits
    from prinax.analysis.outliers.monitor import Monitor
    from prinax.cli.flagging import Tally
    from prinax.core import Source
    from prinax.model import Model

Alpha = Annotated[
    float, Option(metavar="SHARE", help="The share of clean rows that each limit flags by chance.")
]


@dataclass
class Listing:
    """Where the verdicts go."""

    to: Annotated[
        str | None, output("Write T², Q, the flag and the blame for every row.", "-o", "--output")
    ] = None
    top: Annotated[int, Option(metavar="N", min=0, help="List the N worst rows.")] = 10
    json: Json = False

    def __post_init__(self) -> None:
        self._aside = is_piped(self.json, self.to)

    def show(self, tally: "Tally", *lines: str) -> None:
        if self.json:
            show_json(tally.fields())
        else:
            show("\n".join(filter(None, [*lines, str(tally)])), aside=self._aside)


def outliers(
    files: Files, listing: Listing, reading: Choosing, fitting: Fitting, alpha: Alpha = 0.01
) -> None:
    """Flag the rows of a table that do not fit the rest, and name the variables to blame."""
    from prinax.analysis.outliers.limits import checked_alpha
    from prinax.analysis.outliers.one_table import textbook_limits
    from prinax.cli.data import analyse, open_data
    from prinax.cli.flagging import Tally, flag_rows
    from prinax.fitting import fit_source
    from prinax.model.summary import headline

    def fit_with_limits(rows: "Source") -> "tuple[Model, Limits]":
        model, _ = fit_source(rows, fitting.options())
        return model, textbook_limits(model, rows, fitting.options(), alpha, new_rows=False)

    checked_alpha(alpha)
    with staged([*files, reading.metadata], [listing.to]) as paths:
        table = open_data(files, reading)
        (model, limits), source = analyse(table, fitting, fit_with_limits)
        tally, path = Tally(model, limits, listing.top), listing.to and paths[listing.to]
        flag_rows(tally, source.table, path, fitting.device, fitting.progress)
    listing.show(tally, f"Read {table.description}", fitting.defaults_used(), headline(model))


def monitor(
    files: Annotated[
        list[str], Argument(metavar="NORMAL...", help="Rows of normal operation, in order of time.")
    ],
    to: Annotated[str, output("The monitor to write, for prinax check.", "-o", "--output")],
    reading: Choosing,
    fitting: Fitting,
    alpha: Alpha = 0.01,
    limits: Annotated[
        Literal["cross-validated", "theory"],
        Option(metavar="HOW", help="cross-validated, or theory (F and Jackson-Mudholkar)."),
    ] = "cross-validated",
    calibration: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Other normal rows to set the limits on. Repeatable."),
    ] = None,
    json: Json = False,
) -> None:
    """Learn from normal rows, and save a monitor for checking new ones."""
    from prinax.analysis.outliers.monitor import monitor as learn
    from prinax.cli.data import NamedSource, analyse, open_data
    from prinax.cli.flagging import limit_fields

    def of_rows(rows: "Source") -> "Monitor":
        others = NamedSource(open_data(calibration, reading, rows.names)) if calibration else None
        return learn(rows, alpha=alpha, limits=limits, calibration=others, **fitting.keywords())

    with staged([*files, *(calibration or ()), reading.metadata], others=[to]) as paths:
        table = open_data(files, reading)
        learned, _ = analyse(table, fitting, of_rows)
        learned.save(paths[to])
    if json:
        show_json(limit_fields(learned.model, learned.limits) | {"limits": learned.method})
    else:
        lines = f"Read {table.description}", fitting.defaults_used(), str(learned)
        show("\n".join(filter(None, lines)))


def check(
    monitor_file: Annotated[str, Argument(metavar="MONITOR", help="A file that monitor wrote.")],
    files: Files,
    listing: Listing,
    reading: Reading,
    device: Device = None,
    progress: Progress = None,
) -> None:
    """Check new rows against a monitor, as they stream by. Its columns are found by name."""
    from prinax.analysis.outliers.monitor import Monitor
    from prinax.cli.data import open_for
    from prinax.cli.flagging import Tally, flag_rows
    from prinax.loading import load

    with staged([monitor_file, *files, reading.metadata], [listing.to]) as paths:
        if not isinstance(saved := load(monitor_file), Monitor):
            raise PrinaxError(
                f"{monitor_file} is a model without limits. prinax monitor sets them."
            )
        table, tally = (
            open_for(saved.model, files, reading),
            Tally(saved.model, saved.limits, listing.top),
        )
        flag_rows(tally, table, listing.to and paths[listing.to], device, progress)
    listing.show(tally, f"Read {table.description}")
