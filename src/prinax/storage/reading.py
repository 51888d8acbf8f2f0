"""`read`: any table, with the decisions about it overridden."""

import codecs
from typing import Any, Unpack

from prinax.core import Source
from prinax.errors import Message, PrinaxError, listing, option
from prinax.options import READING, ReadOptions, refusal, require_choice
from prinax.schema.names import as_number
from prinax.schema.spectra import off_axis
from prinax.storage import as_source

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


@READING.spelled_out()
def read(data: Any, **options: Unpack[ReadOptions]) -> Source:
    """Say how a table is to be read, for any function of prinax.

    Args:
        data: A path, a list of paths, a data frame, a Dask frame, or batches of frames.

    Returns:
        The table, to pass as data. Large files are only read once it is used.

    >>> prinax.read(pd.DataFrame(rows, columns=["a", "b", "c"]), labels="c").names
    ('a', 'b')
    """
    source = as_source(data, None, checked_reading(options))
    if options and not source.schema.roles:
        raise PrinaxError(f"{option(next(iter(options)))} needs a file, or columns with names.")
    return source


def as_spectra(source: Source, weights: object) -> Source:
    """The table for a step that works along a spectrum: without the columns off its axis."""
    if not source.names or source.schema.chosen or not (others := off_axis(source.names)):
        return source
    spectra = source.select([name for name in source.names if name not in others])
    if others := [name for name in others if not (isinstance(weights, str) and name == weights)]:
        notice = f"Left out {listing(others)}, as not on the axis of the spectra."
        spectra.notices = *source.notices, Message(f"{notice} {option('columns')} overrides this.")
    return spectra


def checked_reading(given: ReadOptions) -> ReadOptions:
    """Every option, with names as tuples and the separator as its character."""
    options: ReadOptions = READING.completed(given)
    for name in ("missing_values", "real_values", "columns", "exclude", "labels"):
        items: Any = options[name]
        items = [items] if isinstance(items, str | int | float) else items
        options[name] = () if items is None else tuple(map(str, items))
    if words := [text for text in options["real_values"] if as_number(text) is None]:
        raise refusal("real_values", words[0], "must be a number")
    if (word := options["separator"]) is not None:
        mark = options["separator"] = {**SEPARATORS, "\\t": "\t"}.get(word, str(word))
        if len(mark.encode()) != 1 or mark in '"\r\n':
            why = f"must be one ASCII character, or one of {', '.join(SEPARATORS)}"
            raise refusal("separator", word, why)
    if options["decimal"] is not None:
        require_choice("decimal", options["decimal"], (".", ","))
    for side in ("skip_rows", "skip_footer"):
        if (n := options[side]) is not None and not (hasattr(n, "__index__") and n >= 0):
            raise refusal(side, n, "must be a number of lines")
    if (encoding := options["encoding"]) is not None:
        try:
            "x".encode(encoding)
        except (LookupError, TypeError):
            raise refusal("encoding", encoding, "is unknown. Try utf-8, utf-16 or cp1252") from None
        options["encoding"] = codecs.lookup(encoding).name
    return options
