"""The options of `prinax fit` that draw: the report and the folder of plots."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from prinax.cli.options import option
from prinax.cli.outputs import write_pictures
from prinax.errors import PrinaxError

if TYPE_CHECKING:
    from prinax.analysis.rotate import Rotation
    from prinax.model import Model
    from prinax.storage.files.source import FileSource


@dataclass
class Showing:
    report: Annotated[str | None, option("Write a report, as one HTML file.", "FILE")] = None
    plots: Annotated[str | None, option("Save the plots in this folder.", metavar="DIR")] = None
    plot_format: Annotated[Literal["png", "svg", "pdf"], option("For --plots.")] = "png"
    color: Annotated[str | None, option("Colour the rows by this column.", "COLUMN")] = None
    shape: Annotated[str | None, option("Shape the rows' marks by this column.", "COLUMN")] = None
    palette: Annotated[str | None, option("A Matplotlib map, or colours: red,#0072B2.", "NAME")] = (
        None
    )
    point_size: Annotated[float | None, option("The width of a mark.", "POINTS")] = None
    ellipses: Annotated[float | None, option("Their level, or 0 for none.", "SHARE")] = None
    hulls: Annotated[bool, Option("--hulls", help="Outline each group.")] = False
    size: Annotated[tuple[float, float] | None, option("Of a figure, in inches.", "W H")] = None

    def check(
        self, table: "FileSource", inputs: Sequence[str | None], outputs: Sequence[str]
    ) -> None:
        """Refuse, before the fit, what could not be drawn or written after it."""
        from prinax.storage.files.writing import check_outputs

        self._named = [path for path in (*inputs, *outputs, self.plots) if path]
        if self.plots is None and self.plot_format != "png":
            raise PrinaxError("--plot-format is for the files of --plots. Add --plots DIR.")
        if self.plots is None and self.report is None:
            for name in "color", "shape", "palette", "point_size", "ellipses", "hulls", "size":
                if (value := getattr(self, name)) is not None and value is not False:
                    flag = name.replace("_", "-")
                    raise PrinaxError(f"--{flag} needs something to draw. Add --plots or --report.")
            return
        from prinax.views.plots.look import Look
        from prinax.views.plots.style import checked_size

        color, shape = (x and table.schema.spelled([x])[0] for x in (self.color, self.shape))
        ellipses = True if self.ellipses is None else self.ellipses
        self._look = Look(
            color, shape, self.palette, self.point_size, ellipses, self.hulls
        ).checked()
        checked_size(self.size)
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
        self,
        paths: Mapping[str, str],
        model: "Model | Rotation",
        source: "FileSource",
        robust: bool,
    ) -> None:
        """Write the report to its place in `paths`, and then all of the plots or none."""
        if self.report is None and self.plots is None:
            return
        from prinax.views.plots.overview import Overview
        from prinax.views.report.writing import write_report

        overview = Overview(model, source, self._look, robust=robust, size=self.size)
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
