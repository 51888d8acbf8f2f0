"""What every command gets: shared groups of options, notices, and a clean end to any failure."""

import inspect
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from functools import wraps
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand

import prinax
from prinax.cli.printing import tell
from prinax.errors import Notice, PrinaxError
from prinax.options import FITTING, READING

ENDING_SIGNALS = "SIGTERM", "SIGHUP", "SIGBREAK"  # The last is Ctrl-Break, on Windows.


COMMON = "-k --scale --labels --preset --report --scores --loadings --model -o --json -h"
GROUPS = {"Reading the files": READING, "Preparing and fitting": FITTING}


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """In groups, with the common options first."""
        titles = "Arguments", "Common options", *GROUPS, "Other options"
        groups: dict[str, list[tuple[str, str]]] = {title: [] for title in titles}
        for parameter in self.get_params(ctx):
            declared = (title for title, options in GROUPS.items() if parameter.name in options)
            title = next(declared, titles[-1])
            if parameter.param_type_name == "argument":
                title = titles[0]
            elif set(parameter.opts) & set(COMMON.split()):
                title = titles[1]
            if record := parameter.get_help_record(ctx):
                groups[title].append(record)
        for title, records in groups.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        """List the steps and the kinds. Only the help pays for their import."""
        if any(parameter.name == "steps" for parameter in self.params):
            for flag, table in ("--step", prinax.steps.STEPS), ("--kind", prinax.kinds.KINDS):
                with formatter.section(f"Values of {flag}, as NAME or NAME:SETTING=VALUE,…"):
                    formatter.write_dl([plugin.usage() for plugin in table.values()])


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread each group of options into its fields, which Typer then takes for options."""
    own = inspect.signature(function).parameters
    hints = {name: parameter.annotation for name, parameter in own.items()}
    groups = {n: x for n, x in hints.items() if is_dataclass(x) or hasattr(x, "__signature__")}
    spread = {name: inspect.signature(group).parameters for name, group in groups.items()}
    parameters = [parameter for name, parameter in own.items() if name not in groups]
    parameters += [parameter for fields in spread.values() for parameter in fields.values()]

    @wraps(function)
    def command(**arguments: Any) -> None:
        with _clean_end(), _notices():
            for name, group in groups.items():
                arguments[name] = group(**{field: arguments.pop(field) for field in spread[name]})
            if {"reading", "fitting"} <= groups.keys():
                arguments["reading"].fitting = arguments["fitting"]
            function(**arguments)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    command.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


@contextmanager
def _notices() -> Iterator[None]:
    """Print each warning once, as a line."""
    seen: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            tell("Note" if issubclass(category, Notice) else "Warning", message)

    with warnings.catch_warnings():
        warnings.simplefilter("always", Notice)
        warnings.showwarning = show
        yield


@contextmanager
def _clean_end() -> Iterator[None]:
    try:
        with _unwinding_on_signals():
            yield
        sys.stdout.flush()
    except PrinaxError as error:
        tell("Error", error)
        raise typer.Exit(1) from None
    except MemoryError:
        tell("Error", "There is not enough memory. Ask for fewer components or columns.")
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        tell("Stopped", "no file was written.")
        raise typer.Exit(130) from None
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:  # Python would try again at exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(141) from None
        tell("Error", f"{error.filename}: {error.strerror}." if error.filename else error)
        raise typer.Exit(1) from None


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let Ctrl-C, `kill` and a closed terminal stop any wait, and remove half-written files."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # The import puts in a handler for Ctrl-C under which a wait for a pipe goes on (SA_RESTART).
    import_module("polars")
    signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))
    # A signal that is ignored, as under nohup, stays so.
    ends = [getattr(signal, name) for name in ENDING_SIGNALS if hasattr(signal, name)]
    ends = [number for number in ends if signal.getsignal(number) is signal.SIG_DFL]

    def unwind(number: int, _: object) -> None:
        while ends:  # A terminal and its shell each hang up. The second must not cut the tidying.
            signal.signal(ends.pop(), signal.SIG_IGN)
        sys.exit(128 + number)

    for number in ends:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in ends:
            signal.signal(number, signal.SIG_DFL)
