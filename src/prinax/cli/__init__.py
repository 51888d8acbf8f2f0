"""The `prinax` command: argument parsing and printing. Heavy imports wait until a command runs."""

import os
import sys
from typing import Annotated

import typer

import prinax
from prinax.cli.describe import describe
from prinax.cli.explain import explain
from prinax.cli.export import export
from prinax.cli.fit import fit
from prinax.cli.how_many import how_many
from prinax.cli.outliers import check, monitor, outliers
from prinax.cli.printing import take_any_character
from prinax.cli.running import Command, as_command
from prinax.cli.select import select
from prinax.cli.transform import reconstruct, residuals, transform

MODELS = fit, transform, reconstruct, residuals, export
ANALYSES = how_many, describe, select, outliers, monitor, check, explain

app = typer.Typer(
    help="Exact, fast principal component analysis of the table that you have.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Plain help is shorter, and spares the import of Rich.
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (*MODELS, *ANALYSES):
    app.command(cls=Command, no_args_is_help=True, short_help=command.__doc__)(as_command(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"prinax {prinax.__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, is_eager=True, help="Print it.")


@app.callback()
def _options(version: Annotated[bool, _VERSION] = False) -> None:
    pass


def main() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # The caller has closed it.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    take_any_character(sys.stdout)
    take_any_character(sys.stderr)
    app(prog_name="prinax")
