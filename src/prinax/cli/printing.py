"""Results to standard output, notices to standard error. Text from the data stays plain text."""

import codecs
import io
import json
import shlex
import sys
from ast import literal_eval
from contextlib import suppress
from typing import Any

from prinax.errors import Message, Option, printable

FLAGS = {"n_components": "-k", "n_features": "-n", "n_resamples": "--resamples", "steps": "--step"}
# The signs in prinax's own text, for a stream whose encoding lacks them.
PLAIN_SIGNS = {
    "−": "-", "–": "-", "×": "x", "·": "*", "…": "...", "²": "^2", "³": "^3", "ᵀ": "'",
    "√": "sqrt ", "≤": "<=", "≥": ">=", "±": "+/-", "°": " degrees",
    "λ": "L", "Σ": "sum ", "χ": "chi", "η": "eta",
}  # fmt: skip


def take_any_character(stream: object) -> None:
    """Redirected on Windows, a stream has the locale's code page, and would raise at the rest."""

    def respell(error: Any) -> tuple[str, int]:
        lacking = error.object[error.start : error.end].translate(str.maketrans(PLAIN_SIGNS))
        return lacking.encode("ascii", "backslashreplace").decode(), error.end

    codecs.register_error("prinax", respell)
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="prinax")


def as_flag(named: Option) -> str:
    """An option of the library, such as missing="drop", as the command takes it."""
    flag, value = FLAGS.get(named.name, f"--{named.name.replace('_', '-')}"), named.value or True
    with suppress(ValueError, SyntaxError):
        value = literal_eval(named.value)
    if isinstance(value, bool):
        return flag if value else f"--no-{flag[2:]}"
    words = value if isinstance(value, tuple) else ["none" if value is None else value]
    return f"{flag} {shlex.join(map(str, words))}"


def show(result: object, aside: bool = False) -> None:
    """Print a result; `aside`, on standard error, when standard output carries a table."""
    lines = map(printable, str(result).split("\n"))
    print(*lines, sep="\n", file=sys.stderr if aside else sys.stdout)


def show_json(fields: dict[str, Any]) -> None:
    """Print one object. Arrays become lists."""
    if "notices" in fields:
        fields = fields | {"notices": [Message(x).spelled(as_flag) for x in fields["notices"]]}
    print(json.dumps(fields, default=lambda array: array.tolist(), allow_nan=False))


def tell(kind: str, message: object) -> None:
    text = getattr(message, "message", None)
    text = text.spelled(as_flag) if isinstance(text, Message) else str(message)
    print(f"{kind}: {printable(text)}", file=sys.stderr, flush=True)
