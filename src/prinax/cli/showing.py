"""The options of `prinax fit` that draw: the report and the folder of plots."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from prinax.cli.options import option
from prinax.cli.outputs import write_pictures
from prinax.errors import PrinaxError

if TYPE_CHECKING:
    from prinax.model import Model
    from prinax.storage.files.source import FileSource


@dataclass
class Showing:
    report: Annotated[str | None, option("Write a report, as one HTML file.", "FILE")] = None
    plots: Annotated[str | None, option("Save the plots in this folder.", metavar="DIR")] = None
    plot_format: Annotated[Literal["png", "svg", "pdf"], option("For --plots.")] = "png"
    color: Annotated[str | None, option("Colour the rows by this column.", "COLUMN")] = None

    def check(
        self, table: "FileSource", inputs: Sequence[str | None], outputs: Sequence[str]
    ) -> None:
        """Refuse, before the fit, what could not be drawn or written after it."""
        from prinax.storage.files.writing import check_outputs

        self._named = [path for path in (*inputs, *outputs, self.plots) if path]
        if self.plots is None and self.plot_format != "png":
            raise PrinaxError("--plot-format is for the files of --plots. Add --plots DIR.")
        if self.color is not None:
            if self.plots is None and self.report is None:
                raise PrinaxError("--color needs something to colour. Add --plots or --report.")
            (self.color,) = table.schema.spelled([self.color])
        if self.plots is None:
            return
        from prinax.views.plots.overview import FIGURES

        if Path(self.plots).is_dir():
            check_outputs([*outputs, *map(self._plot_path, FIGURES)], inputs)
        elif Path(self.plots).exists():
            raise PrinaxError(f"--plots takes a folder, but {self.plots} is a file.")
        else:
            check_outputs([*outputs, self.plots], inputs)

    def write(
        self, paths: Mapping[str, str], model: "Model", source: "FileSource", robust: bool
    ) -> None:
        """Write the report to its place in `paths`, and then all of the plots or none."""
        if self.report is None and self.plots is None:
            return
        from prinax.views.plots.overview import Overview
        from prinax.views.report.writing import write_report

        overview = Overview(model, source, self.color, robust=robust)
        if self.report is not None:
            write_report(overview, paths[self.report], self._command())
        if self.plots is not None:
            pictures = {x: overview.picture(x, self.plot_format) for x in overview.figure_names()}
            write_pictures(self.plots, pictures, self.plot_format)

    def _command(self) -> str:
        """The command line as a report shows it to others: without folders or a cluster's host."""
        names, words = {path: Path(path).name or path for path in self._named}, ["prinax"]
        for word in sys.argv[1:]:
            flag, equals, value = word.partition("=")
            before, value = (flag + equals, value) if flag[:2] == "--" and equals else ("", word)
            if (before or words[-1]) in ("--cluster", "--cluster=") and value != "local":
                value = "ADDRESS"
            words.append(before + names.get(value, value))
        return shlex.join(words)

    def _plot_path(self, name: str) -> str:
        return str(Path(self.plots or "", f"{name}.{self.plot_format}"))
