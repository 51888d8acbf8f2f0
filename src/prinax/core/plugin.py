"""What steps and kinds of PCA share: a name, settings, and what they have learned."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, TypeVar

from prinax.errors import PrinaxError, listing, option

P = TypeVar("P", bound="Plugin")
PLOTS = "A plot or a report"  # as an analysis, for `Plugin.serves`


def learned() -> Any:
    """A field for an array that a fit fills in, and that the model file keeps."""
    return field(default=None, kw_only=True, repr=False, compare=False)


@dataclass(frozen=True)
class Plugin:
    """Its fields are its settings, which are numbers or text, and those marked `learned`."""

    serves: ClassVar[tuple[str, ...] | None] = None  # the analyses that it suits, if not all
    refuses: ClassVar[tuple[str, ...]] = ()  # or else the few that it does not suit
    because: ClassVar[str] = ""  # why those would mean nothing

    def check(self, analysis: str) -> None:
        if analysis in self.refuses or (self.serves is not None and analysis not in self.serves):
            raise PrinaxError(f"{analysis} cannot take {self.spelled()}: {self.because}.")

    def spelled(self) -> str:
        """As an option, for a message."""
        return self.name()

    def __post_init__(self) -> None:
        for each in fields(self):
            if each.type in (int, float):
                value, whole = getattr(self, each.name), each.type is int
                fits = isinstance(value, Integral if whole else Real) and math.isfinite(value)
                self.require(fits, f"a {'whole' if whole else 'finite'} number as {each.name}")
                object.__setattr__(self, each.name, int(value) if whole else float(value))

    def require(self, holds: object, what: str) -> None:
        if not holds:
            raise PrinaxError(f"{self!r} needs {what}.")

    @classmethod
    def name(cls) -> str:
        """As the command and the model file spell it: TopVariance is top-variance."""
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", cls.__name__).lower()

    @classmethod
    def keys(cls, settings: bool) -> list[str]:
        """The names of the settings, or else of the learned arrays."""
        return [each.name for each in fields(cls) if each.repr is settings]

    @classmethod
    def usage(cls) -> tuple[str, str]:
        return f"{cls.name()}:{','.join(cls.keys(settings=True))}".rstrip(":"), cls.__doc__ or ""

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.keys(settings=True)}


def table_of(base: type[P], names: Mapping[str, Any]) -> dict[str, type[P]]:
    """The subclasses that a module has imported, by name."""
    found = (kind for kind in names.values() if isinstance(kind, type) and kind is not base)
    return {kind.name(): kind for kind in found if issubclass(kind, base)}


def as_plugin(given: Any, base: type[P], table: Mapping[str, type[P]], name: str) -> P:
    """A value of the option `name`: an instance, or text such as "log:base=2,offset=1"."""
    if isinstance(given, base):
        return given
    title, _, rest = given.partition(":") if isinstance(given, str) else ("", "", "")
    if (kind := table.get(title.strip().lower().replace("_", "-"))) is None:
        raise PrinaxError(f"{option(name)} takes one of {listing(table, 50)}, not {given!r}.")
    items = [item.rpartition("=") for item in rest.split(",") if item.strip()]
    named = {key.strip(): _value(text) for key, _, text in items if key}
    try:
        return kind(*(_value(text) for key, _, text in items if not key), **named)
    except TypeError:
        settings = ", ".join(kind.keys(settings=True)) or "no settings"
        raise PrinaxError(f"{option(name)} cannot take {given!r}: it has {settings}.") from None


def _value(text: str) -> object:
    try:
        return int(text) if text.strip().lstrip("-").isdecimal() else float(text)
    except ValueError:
        return text.strip()
