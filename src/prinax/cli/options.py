"""The options that commands share, each defined once."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from prinax.errors import PrinaxError

if TYPE_CHECKING:
    from prinax.fitting import Options
    from prinax.storage.files import ReadOptions

SHARE, FEWEST = 0.9, 3  # of the variance and of components, unless -k says otherwise


def option(help: str, *flags: str, **more: Any) -> Any:
    return Option(*flags, help=help, **more)


def output(help: str, *flags: str) -> Any:
    """An option that names a file to write."""
    return Option(*flags, help=help, metavar="FILE", show_default=False)


Files = Annotated[
    list[str],
    Argument(
        metavar="FILE",
        help="Text, Excel, Parquet, Arrow, .npy, .npz or .mtx files, a folder, or - for a pipe.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Device = Annotated[str | None, option("A GPU to run on, such as cuda.", metavar="NAME")]
Progress = Annotated[bool | None, option("Show a bar.", show_default="on a terminal")]


def count_or_share(text: str) -> int | float | None:
    """5 as a count, 0.9 or 90% as a share, and None for anything else."""
    if text.isdecimal():
        return int(text) or None
    try:
        share = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        return None
    return share if 0 < share < 1 else None


@dataclass
class Reading:
    """How to read the files, whatever their variables are."""

    labels: Annotated[
        list[str] | None, option("Numeric columns that only label the rows.", metavar="NAMES")
    ] = None
    exclude: Annotated[list[str] | None, option("Columns to leave out.", metavar="NAMES")] = None
    metadata: Annotated[
        str | None, option("A table of more labels, joined on the row label.", metavar="FILE")
    ] = None
    transpose: Annotated[bool, option("The variables are in rows.", "--transpose")] = False
    sheet: Annotated[
        str | None, option("A workbook's sheet, by name or by number from 1.", metavar="NAME")
    ] = None
    separator: Annotated[
        str | None, option("A character, or comma, semicolon, tab, pipe, space.", metavar="MARK")
    ] = None
    decimal: Annotated[str | None, option("The decimal mark: . or ,", metavar="MARK")] = None
    header: Annotated[
        bool | None, option("Whether the table starts with names.", "--header/--no-header")
    ] = None
    encoding: Annotated[str | None, option("Such as cp1250.", metavar="NAME")] = None
    skip_rows: Annotated[int | None, option("Lines above the table.", metavar="N")] = None
    skip_footer: Annotated[int | None, option("Lines below the table.", metavar="N")] = None
    missing_values: Annotated[
        list[str] | None,
        option("A text that marks a gap, such as -999. Repeatable.", metavar="TEXT"),
    ] = None

    def options(self) -> "ReadOptions":
        from prinax.storage.files import ReadOptions

        return ReadOptions(**vars(self))


@dataclass
class Choosing(Reading):
    """`Reading`, for a command that picks the variables itself and not from a model."""

    columns: Annotated[
        list[str] | None,
        option(
            "The variables: names with commas between, or a range such as 950:1650.",
            metavar="NAMES",
        ),
    ] = None


@dataclass
class Fitting:
    components: Annotated[
        str | None,
        option(
            "A count, a share such as 0.9 or 90%, all, or a rule: kaiser, broken-stick, parallel, "
            "gavish-donoho, mle.",
            "-k",
            "--components",
            metavar="K",
            show_default=f"{SHARE}, but at least {FEWEST}",
        ),
    ] = None
    scale: Annotated[
        Literal["zscore", "minmax", "pareto", "none"],
        option("zscore, minmax, pareto or none, for each column.", metavar="HOW"),
    ] = "zscore"
    feature_range: Annotated[
        tuple[float, float], option("The range for minmax.", metavar="LOW HIGH")
    ] = (0, 1)
    log: Annotated[
        Literal["log", "log1p"] | None, option("Take log or log1p first.", metavar="HOW")
    ] = None
    normalize: Annotated[
        Literal["snv", "l2"] | None,
        option("Scale each row: snv (spectra) or l2 (embeddings).", metavar="HOW"),
    ] = None
    center: Annotated[bool, option("Subtract the column means.")] = True
    whiten: Annotated[bool, option("Give the scores unit variance.", "--whiten")] = False
    weights: Annotated[str | None, option("A column of row weights.", metavar="NAME")] = None
    weight_kind: Annotated[
        Literal["frequency", "relative"],
        option("frequency (repeated rows) or relative.", metavar="KIND"),
    ] = "frequency"
    missing: Annotated[
        Literal["impute", "mean", "drop", "error"],
        option("For gaps: impute, mean, drop (the row) or error.", metavar="HOW"),
    ] = "impute"
    max_missing: Annotated[
        float,
        option("Set aside columns with a larger share of gaps.", metavar="SHARE", min=0, max=1),
    ] = 0.5
    diff: Annotated[bool, option("Analyse the changes from row to row.", "--diff")] = False
    lags: Annotated[int, option("Add so many previous values as variables.", metavar="N")] = 0
    solver: Annotated[str, option("auto, covariance, gram, lanczos or qr.", metavar="NAME")] = (
        "auto"
    )
    device: Device = None
    progress: Progress = None

    def __post_init__(self) -> None:
        if self.feature_range != Fitting.feature_range and self.scale != "minmax":
            raise PrinaxError("--feature-range needs --scale minmax.")
        if self.weight_kind != Fitting.weight_kind and self.weights is None:
            raise PrinaxError("--weight-kind needs --weights.")
        if self.max_missing != Fitting.max_missing and self.missing in ("drop", "error"):
            raise PrinaxError("--max-missing needs --missing impute or --missing mean.")

    def keywords(self) -> dict[str, Any]:
        """The arguments of `prinax.fit` after the data, `n_components` included."""
        own = ("components", "max_missing")
        given = {f.name: getattr(self, f.name) for f in fields(Fitting) if f.name not in own}
        return given | {
            "n_components": self._n_components(),
            "scale": None if self.scale == "none" else self.scale,
        }

    def options(self) -> "Options":
        from prinax.fitting import Options

        return Options(**self.keywords())

    def defaults_used(self) -> str:
        """A sentence on what the command did unasked, since the library's defaults differ."""
        said = []
        if self.scale == "zscore":
            said.append("Columns are z-scored (--scale none keeps their units).")
        if self.components is None:
            said.append(
                f"Kept {SHARE:.0%} of the variance, and at least {FEWEST} components where they "
                "exist (-k changes that)."
            )
        return " ".join(said)

    def _n_components(self) -> Any:
        from prinax.fitting.options import RULES, AtLeast

        text = self.components
        if text is None:
            return AtLeast(SHARE, FEWEST)
        if text in ("all", "100%") or text in RULES:
            return text if text in RULES else None
        if number := count_or_share(text):
            return number
        raise PrinaxError(
            f"-k takes a count from 1, a share between 0 and 1, all, or one of "
            f"{', '.join(RULES)}; not {text!r}."
        )
