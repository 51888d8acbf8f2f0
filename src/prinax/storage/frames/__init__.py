"""pandas, polars and Arrow tables."""

from typing import Any

from prinax.core import Source
from prinax.errors import PrinaxError
from prinax.options import READING, ReadOptions, Wanted
from prinax.storage.frames.of_pandas import PandasSource
from prinax.storage.frames.of_polars import PolarsSource
from prinax.storage.frames.source import FrameSource, Likened
from prinax.storage.frames.vectors import vectors_of

__all__ = ["FrameSource", "Likened", "PandasSource", "PolarsSource", "needs_reader", "open_source"]

_OF_A_VIEW = "columns", "labels", "exclude", "missing_values", "real_values"


def open_source(frame: Any, options: ReadOptions, wanted: Wanted) -> Source:
    if hasattr(type(frame), "collect"):
        raise PrinaxError("A LazyFrame has no rows yet. Pass frame.collect(), or the file's path.")
    kind = PandasSource if hasattr(type(frame), "iloc") else PolarsSource
    if needs_reader(options):
        return _by_reader(kind(frame, READING.defaults, ()), options, wanted)
    try:
        source = kind(frame, options, wanted)
    except PrinaxError:
        if vectors := vectors_of(kind(frame, READING.defaults, ()), options, wanted):
            return vectors
        raise
    return ("O" in source.types and vectors_of(source, options, wanted)) or source


def _by_reader(source: FrameSource, options: ReadOptions, wanted: Wanted) -> Source:
    from prinax.storage.files.opening import open_frame

    return vectors_of(source, options, wanted) or open_frame(source, options, wanted)


def needs_reader(options: ReadOptions) -> list[str]:
    """The options given that a view of the frame cannot serve."""
    if options is READING.defaults:
        return []
    changed = (name for name, value in options.items() if value != READING.defaults[name])
    return [name for name in changed if name not in _OF_A_VIEW]
