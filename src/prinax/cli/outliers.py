"""`prinax outliers`, `prinax monitor` and `prinax check`."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

import prinax
from prinax.cli.live import Arrival, arrivals, is_pipe
from prinax.cli.options import Choosing, Device, Files, Fitting, Json, Progress, Reading, option
from prinax.cli.outputs import is_piped, output, staged, write_pictures
from prinax.cli.printing import show, show_json
from prinax.errors import PrinaxError
from prinax.options import ALARM_AFTER
from prinax.progress import ProgressBar

if TYPE_CHECKING:
    from prinax.analysis.outliers.screening import Screening
    from prinax.cli.flagging import Tally
    from prinax.model import Model
    from prinax.storage.files.source import FileSource

Alpha = Annotated[float, option("The share of clean rows that each limit flags.", "SHARE")]
Plots = Annotated[str | None, option("Save the charts and contributions here.", "DIR")]
PlotFormat = Annotated[Literal["png", "svg", "pdf"], option("For --plots.")]
ALARM_STATUS = 3


@dataclass
class Listing:
    """Where the verdicts go."""

    to: Annotated[str | None, output("Write every row's verdict.", "-o", "--output")] = None
    top: Annotated[int, Option(metavar="N", min=0, help="List the N worst rows.")] = 10
    json: Json = False
    plots: Plots = None
    plot_format: PlotFormat = "png"

    def __post_init__(self) -> None:
        self._aside = is_piped(self.json, self.to)

    def writer(self, paths: Mapping[str, str]) -> Any:
        from prinax.storage.files.writing import open_frames

        return open_frames(paths[self.to]) if self.to else nullcontext()

    def answer(self, line: str) -> None:
        show(line, aside=self._aside or self.json)
        sys.stdout.flush()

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
    from prinax.analysis.outliers.one_table import limits_of_own_rows, robust_by_default
    from prinax.analysis.outliers.screening import Screening
    from prinax.cli.flagging import Tally
    from prinax.fitting import fit_source
    from prinax.model.summary import headline
    from prinax.steps.prepared import Prepared

    checked_alpha(alpha)
    with staged([*files, reading.metadata], [listing.to]) as paths:
        table = reading.open(files)
        model, rows, _ = fit_source(table, robust_by_default(fitting.request()))
        tally = Tally(model, limits_of_own_rows(model, rows, alpha), listing.top)
        rows = Prepared(model.pipeline, table, None, fitting.options["device"])
        with ProgressBar("Checking", fitting.options["progress"]), listing.writer(paths) as write:
            tally.judge(rows, write)
        if listing.plots:
            _draw(
                Screening(model, tally.limits, rows, tally.gauge),
                listing.plots,
                listing.plot_format,
            )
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
    plots: Plots = None,
    plot_format: PlotFormat = "png",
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
        if plots:
            _draw(learned.check(table, **fitting.running), plots, plot_format)
    if json:
        show_json(limit_fields(learned.model, learned.limits) | {"limits": learned.method})
    else:
        show(fitting.report(table, learned))


def check(
    monitor_file: Annotated[str, Argument(metavar="MONITOR", help="A file that monitor wrote.")],
    files: Files,
    listing: Listing,
    reading: Reading,
    alarm_after: Annotated[
        int, option("Flagged rows in a row that raise one.", "N", min=1)
    ] = ALARM_AFTER,
    fail_on_alarm: Annotated[bool, Option("--fail-on-alarm", help="Exit with status 3.")] = False,
    device: Device = None,
    progress: Progress = None,
) -> None:
    """Check new rows against a monitor, as they stream by. Its columns are found by name."""
    from prinax.cli.flagging import Tally
    from prinax.steps.prepared import Prepared

    with staged([monitor_file, *files, reading.metadata], [listing.to]) as paths:
        if not isinstance(saved := prinax.load(monitor_file), prinax.Monitor):
            raise PrinaxError(f"{monitor_file} is a model without limits. Use prinax monitor.")
        tally = Tally(saved.model, saved.limits, listing.top, alarm_after)
        assert tally.alarms is not None
        with listing.writer(paths) as write:
            for table, repeated, live in _tables(files, reading, saved.model, bool(listing.plots)):
                rows, answer = (
                    Prepared(tally.gauge.pipeline_of(saved.model), table, None, device),
                    listing.answer if live else None,
                )
                with ProgressBar("Checking", False if live else progress):
                    tally.judge(rows, write, repeated, answer)
                if live and fail_on_alarm and tally.alarms.episodes:
                    break
        tally.episodes = tally.alarms.finished(rows.given)
        if listing.plots:
            _draw(saved.check(table, device=device), listing.plots, listing.plot_format)
    listing.show(tally, f"Read {'standard input as it came' if live else table.origin.description}")
    if fail_on_alarm and tally.episodes:
        raise Exit(ALARM_STATUS)


def _tables(files: list[str], reading: Reading, model: "Model", whole: bool) -> Iterable[Arrival]:
    from prinax.schema.names import made_up

    names, given = model.pipeline.column_names(), reading.given
    if whole or files != ["-"] or not is_pipe() or given["transpose"] or given["skip_footer"]:
        return [Arrival(reading.open(files, names))]

    def opened(ended: bool) -> "FileSource":
        # The latest line is no footer, however empty it is.
        return Reading(**given | ({} if ended else {"skip_footer": 0})).open(files, names)

    return arrivals(opened, model.pipeline.history, list(names) != list(made_up(len(names))))


def _draw(screening: "Screening", folder: str, format: str) -> None:
    from prinax.views.plots.pictures import screening_pictures

    write_pictures(folder, screening_pictures(screening, format), format)
