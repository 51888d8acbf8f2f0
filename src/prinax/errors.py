"""What prinax raises and warns."""

from collections.abc import Iterable


class PrinaxError(ValueError):
    """A mistake in the data or the options. The message gives the cause, the place and the fix."""


class MissingValueError(PrinaxError):
    """The data has a gap, and nothing was said about what to do with it."""


class ConvergenceError(PrinaxError):
    """An iteration stopped short of the promised accuracy."""


class Notice(UserWarning):
    """A decision that prinax took about the data, such as setting a text column aside."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, and cut a long list short."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def printable(text: str) -> str:
    """Spell out control characters, so that text from the data cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
