"""What prinax raises and warns, with the options that each interface spells its own way."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

MARK = "\0"  # No path holds it, and text from the data enters a message only through `repr`.


class Option(NamedTuple):
    """An option that a message names, and its value as Python code, if it names one."""

    name: str
    value: str = ""


def option(name: str, value: Any = ...) -> str:
    """A stand-in for an option, to put into the text of a `Message`."""
    code = "" if value is ... else repr(value)
    return f"{MARK}{name}={code}{MARK}"


def as_keyword(named: Option) -> str:
    from prinax.options import READING

    if named.name in READING:
        return f"prinax.read({named.name}={named.value or '…'})"
    return f"{named.name}={named.value}"


class Message(str):
    """Text that carries its options. As a string, it spells them as the library takes them."""

    template: str

    def __new__(cls, text: str) -> Self:
        template = getattr(text, "template", text)
        message = super().__new__(cls, _spelled(template, as_keyword))
        message.template = template
        return message

    @property
    def options(self) -> tuple[Option, ...]:
        return tuple(Option(*part.split("=", 1)) for part in self.template.split(MARK)[1::2])

    def spelled(self, spell: Callable[[Option], str]) -> str:
        return _spelled(self.template, spell)


def _spelled(template: str, spell: Callable[[Option], str]) -> str:
    parts = template.split(MARK)
    parts[1::2] = [spell(Option(*part.split("=", 1))) for part in parts[1::2]]
    return "".join(parts)


class _Worded(Exception):
    def __init__(self, text: str) -> None:
        self.message = Message(text)
        super().__init__(self.message)

    @property
    def options(self) -> tuple[Option, ...]:
        """The options that the message names."""
        return self.message.options

    def after(self, words: str) -> Self:
        """The same, with words in front that say where it happened."""
        return type(self)(words + self.message.template)


class PrinaxError(_Worded, ValueError):
    """A mistake in the data or the options. The message gives the cause, the place and the fix."""


class MissingValueError(PrinaxError):
    """The data has a gap, and nothing was said about what to do with it."""


class ConvergenceError(PrinaxError):
    """An iteration stopped short of the promised accuracy."""


class Notice(_Worded, UserWarning):
    """A decision that prinax took about the data, such as setting a text column aside."""


def announce(*notices: str) -> None:
    for notice in notices:
        warnings.warn(Notice(notice), stacklevel=4)


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, and cut a long list short."""
    return series([repr(name) for name in names], most)


def series(items: list[str], most: int = 8) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """Spell out control characters, so that text from the data cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
