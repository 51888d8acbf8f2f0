"""The options that commands share, made from the library's own declaration."""

from collections.abc import Sequence
from functools import partial
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_origin

from typer import Argument, Option

from prinax.cli.printing import FLAGS
from prinax.errors import PrinaxError, announce
from prinax.options import FITTING, READING, RULES, AtLeast, Declared, Wanted

if TYPE_CHECKING:
    from prinax.fitting import Request
    from prinax.storage.files.source import FileSource

SHARE, FEWEST = 0.9, 3  # of the variance and of components, unless -k says otherwise
DEFAULTS = {"scale": "zscore", "missing": "impute"}  # where they differ from the library's


def option(help: str, metavar: str | None = None, **more: Any) -> Any:
    return Option(help=help, metavar=metavar, **more)


_FORMATS = "Text, Excel, Parquet, .h5ad, .bed, .sav and more; a folder; or - for a pipe."
Files = Annotated[list[str], Argument(metavar="FILE", help=_FORMATS)]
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


_parameter = partial(Parameter, kind=Parameter.KEYWORD_ONLY)


def _parameters(declared: Declared, without: str = "") -> list[Parameter]:
    """A parameter for Typer from each declared option."""
    parameters = []
    for name, (default, help, metavar) in declared.about.items():
        hint, choices = declared.types[name], declared.choices[name]
        default = DEFAULTS.get(name, default)
        flag = FLAGS.get(name, f"--{name.replace('_', '-')}")
        if True in choices:
            flag += f"/--no-{flag[2:]}" * (default is not False)
        elif choices:
            words = tuple(choice or "none" for choice in choices if choice or default)
            hint, metavar = Literal[words], "|".join(words)
        elif get_origin(hint) is Sequence:
            hint, default, help = list[str], None, f"{help} Repeatable."
        elif hint not in (int, float, int | None, tuple[float, float]):
            hint = str
        if name in DEFAULTS:  # None tells that it was not given, so that a preset may set it.
            default, help = None, f"{help} By default {DEFAULTS[name]}."
        annotation = Annotated[hint, Option(flag, help=help, metavar=metavar)]  # type: ignore[valid-type]
        parameters.append(_parameter(name, default=default, annotation=annotation))
    return [parameter for parameter in parameters if parameter.name != without]


class Reading:
    """How to read the files, for a command that takes its variables from a model."""

    __signature__ = Signature(_parameters(READING, without="columns"))

    def __init__(self, **given: Any) -> None:
        self.given: Any = given
        self.metadata: str | None = given["metadata"]
        self.fitting: Fitting | None = None  # of the same command

    def open(self, files: Sequence[str], wanted: Wanted = None) -> "FileSource":
        from prinax.schema.choice import KEPT_AS_LABELS
        from prinax.storage.files.opening import open_source
        from prinax.storage.reading import checked_reading

        # Messages and outputs of the command always name a column, if only as x3.
        table = open_source(list(files), checked_reading(self.given), wanted).but(named=True)
        if self.fitting and self.fitting.options["categorical"]:  # The fit says what stays a label.
            kept = tuple(x for x in table.notices if not x.startswith(KEPT_AS_LABELS))
            table = table.but(schema=table.schema._replace(notices=kept))
        announce(*table.notices)
        if self.fitting and wanted is None:
            self.fitting.suit(table)
        return table


class Choosing(Reading):
    """`Reading`, for a command that picks the variables itself."""

    __signature__ = Signature(_parameters(READING))


_KEEP = f"A count, a share such as 0.9 or 90%, all, or a rule: {', '.join(RULES)}."
_KEEP += f" By default {SHARE:.0%}, but at least {FEWEST}."
_K = Option("-k", "--components", help=_KEEP, metavar="K", show_default=False)
_COUNT = _parameter("components", default=None, annotation=Annotated[str, _K])


class Fitting:
    """The arguments of `prinax.fit` after the data."""

    __signature__ = Signature([_COUNT, *_parameters(FITTING)])

    def __init__(self, components: str | None = "all", **given: Any) -> None:
        self.components, self.running = components, {x: given[x] for x in ("device", "progress")}
        self.options: Any = given | {"steps": given["steps"] or ()}
        self._given, self._count = given, 0
        self._use_preset(given["preset"])
        filling = self.options["missing"] in ("impute", "mean")
        for name, useful, need in (
            ("feature_range", given["scale"] == "minmax", "--scale minmax"),
            ("weight_kind", given["weights"], "--weights"),
            ("max_missing", filling, "--missing impute or --missing mean"),
        ):
            if not useful and given[name] != FITTING.defaults[name]:
                raise PrinaxError(f"--{name.replace('_', '-')} needs {need}.")
        self.request()  # A mistake should not wait for the files to be read.

    def _use_preset(self, preset: str | None) -> None:
        from prinax.steps.presets import preset_options

        usual = {**DEFAULTS, **preset_options(preset), "preset": preset}
        for name, default in usual.items():
            self.options[name] = (
                None if self._given[name] == "none" else self._given[name] or default
            )

    def suit(self, table: "FileSource") -> None:
        """Take the defaults that depend on the table."""
        from prinax.cli.fields import warn_of_depth
        from prinax.steps.presets import PRESETS

        if preset := self._given["preset"] or table.files[0].preset:
            self._use_preset(preset)
            self._count = min(PRESETS[preset].components, table.estimated_rows - 1, table.width)
        else:
            warn_of_depth(table, self.request().steps)
        if usual := (kind := self.request().kind).usual_count:
            widest = table.width if kind.linear and not self.options["categorical"] else usual
            self._count = min(usual, table.estimated_rows - 1, widest)

    def request(self) -> "Request":
        from prinax.fitting import Request

        return Request(self.n_components, self.options)

    def defaults_used(self) -> str:
        """A sentence on what the command did unasked, since the library's defaults differ."""
        said = []
        if self.options["scale"] == "zscore":
            said.append("Columns are z-scored (--scale none keeps their units).")
        if self.options["preset"] and not self._given["preset"]:
            said.append(f"Used --preset {self.options['preset']}, as is usual for this format.")
        if self.components is None and self._count:
            said.append(f"Kept {self._count} components (-k changes that).")
        elif self.components is None:
            said.append(
                f"Kept {SHARE:.0%} of the variance, and at least {FEWEST} components where they "
                "exist (-k changes that)."
            )
        return " ".join(said)

    @property
    def n_components(self) -> Any:
        text = self.components
        if text is None:
            return self._count or AtLeast(SHARE, FEWEST)
        if text in ("all", "100%") or text in RULES:
            return text if text in RULES else None
        if number := count_or_share(text):
            return number
        rules = ", ".join(RULES)
        raise PrinaxError(f"-k takes a count, a share under 1, all, or {rules}; not {text!r}.")

    def report(self, table: "FileSource", *results: object) -> str:
        """What a command prints: how it read the table, what it did unasked, and what it found."""
        lines = f"Read {table.origin.description}", self.defaults_used(), *results
        return "\n".join(str(line) for line in lines if line)


class Preparing(Fitting):
    """`Fitting` without -k, for a command that keeps no components."""

    __signature__ = Signature(_parameters(FITTING))
