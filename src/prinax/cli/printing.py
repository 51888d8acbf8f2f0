"""Results to standard output, notices to standard error. Text from the data stays plain text."""

import json
import re
import sys
from typing import Any

from prinax.errors import printable

_ARGUMENT = re.compile(
    r"""(?<![\w'"])(n_components|scale|log|normalize|weights|weight_kind|missing|lags|solver|device"""
    r"""|feature_range|alpha|limits|method|diff|whiten)=(?:["']([\w:-]+)["']|(True)|(?=[-\d(]))"""
)


def in_flags(message: str) -> str:
    """Spell the library's arguments, such as missing="drop", as the command's options."""

    def flag(found: re.Match[str]) -> str:
        name = "-k" if found[1] == "n_components" else "--" + found[1].replace("_", "-")
        return name if found[3] else f"{name} {found[2] or ''}"

    return _ARGUMENT.sub(flag, message)


def show(result: object, aside: bool = False) -> None:
    """Print a result; `aside`, on standard error, when standard output carries a table."""
    lines = map(printable, str(result).split("\n"))
    print(*lines, sep="\n", file=sys.stderr if aside else sys.stdout)


def show_json(fields: dict[str, Any]) -> None:
    """Print one object. Arrays become lists."""
    print(json.dumps(fields, default=lambda array: array.tolist(), allow_nan=False))


def tell(kind: str, message: object) -> None:
    print(f"{kind}: {printable(in_flags(str(message)))}", file=sys.stderr, flush=True)
