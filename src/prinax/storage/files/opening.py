"""From paths to a table: the format of each file, and the role of each column."""

import os
import re
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from prinax.errors import Message, PrinaxError, listing, option
from prinax.options import READING, ReadOptions, Wanted
from prinax.schema.choice import Schema, renamed
from prinax.schema.names import as_number, match
from prinax.storage.files.columnar import open_columnar, typed_frame
from prinax.storage.files.matrices import open_matrix
from prinax.storage.files.metadata import Metadata
from prinax.storage.files.part import Part
from prinax.storage.files.source import FileSource
from prinax.storage.files.text.decoding import File
from prinax.storage.files.text.delimited import open_text
from prinax.storage.files.workbook import open_workbook
from prinax.storage.frames import FrameSource

_DATA_FILE = re.compile(
    r"(?i)(?!readme|licen[cs]e|[._]|~\$).*\.(csv|tsv|tab|txt|dat|data|xls[xmb]?|ods|parquet|pq"
    r"|arrow|feather|ipc|np[yz]|mtx)(\.gz)?"
)
_LAYOUT: tuple[str, ...]
_LAYOUT = "sheet", "separator", "encoding", "decimal", "header", "skip_rows", "skip_footer"
_LAYOUT += "layer", "dimension"


def open_source(data: Any, options: ReadOptions, wanted: Wanted) -> FileSource:
    """Open files, folders or "-" (standard input) as one table, matched by column name.

    `wanted` are a model's columns. They become the variables, however the files are saved.
    """
    paths = map(os.fspath, data if isinstance(data, list | tuple) else [data])
    sheet = None if options["metadata"] is None else Path(options["metadata"]).resolve()
    files = [f for x in paths for f in list_files(x) if f == x or Path(f).resolve() != sheet]
    if not files:
        raise PrinaxError("There is no file to read.")
    return _table(_open_part(files[0], options, wanted), files[1:], options, wanted)


def open_frame(frame: FrameSource, options: ReadOptions, wanted: Wanted) -> FileSource:
    """A frame read as its Parquet file would be, for the options that a view cannot serve."""
    return _table(typed_frame(frame, options), [], options, wanted)


def _table(first: Part, others: Sequence[str], options: ReadOptions, wanted: Wanted) -> FileSource:
    def align(part: Part, names: Sequence[str]) -> None:
        part.names, notices = renamed(part.heading, names, options)
        part.notices += notices

    if wanted is not None:
        align(first, wanted)
    try:
        schema = Schema.of(first.heading, options, wanted)
    except PrinaxError as error:
        raise PrinaxError(f"{error.message.template} It was read as {first.description}.") from None
    parts, notices = [first], [*first.notices, *schema.notices]
    for file in others:
        part = _open_part(file, options, schema.variables)
        # Files without names have the same columns in the same places.
        if part.named or first.named or len(part.names) != len(first.names):
            align(part, schema.variables)
        else:
            part.names = first.names
        known = set(match(first.names, part.names).values())
        extra = [part.names[j] for j in part.numeric if j not in known]
        if extra and wanted is None and not options["columns"]:
            notices.append(f"Left out {listing(extra)} of {part.place}, which {first.place} lacks.")
        parts.append(part)
        notices += part.notices
    for name in _LAYOUT:
        if options.get(name) is not None and not any(name in part.takes for part in parts):
            what = f"{first.place} ({first.description})"
            raise PrinaxError(f"{option(name)} does not apply to {what}. Leave it out.")
    codes = tuple(code for code in map(as_number, options["missing_values"]) if code is not None)
    table = FileSource(tuple(parts), schema._replace(notices=tuple(map(Message, notices))), codes)
    return table if options["metadata"] is None else _join(table, os.fspath(options["metadata"]))


def list_files(path: str) -> list[str]:
    """The path itself, or a folder's data files in natural order (2 before 10).

    Subfolders count only if they are partitions, named like year=2024.
    """
    if path == "-" or not Path(path).is_dir():
        return [path]
    files: list[str] = []
    for folder, inner, names in os.walk(path, onerror=_unreadable):
        inner[:] = [name for name in inner if "=" in name]
        files += (os.path.join(folder, name) for name in names if _DATA_FILE.fullmatch(name))
    if not files:
        raise PrinaxError(f"The folder {path} holds no data files, such as .csv or .parquet.")
    return sorted(files, key=lambda file: (re.sub(r"\d+", lambda n: n[0].zfill(20), file), file))


def _unreadable(error: OSError) -> None:
    raise PrinaxError(f"Cannot read {error.filename}: {error.strerror}.")


def _open_zip(file: File, options: ReadOptions, wanted: Wanted) -> Part:
    try:
        with zipfile.ZipFile(file.path) as archive:
            members = archive.namelist()
    except zipfile.BadZipFile:
        raise PrinaxError(f"{file.place} is damaged or cut short.") from None
    if all(member.endswith(".npy") for member in members):
        return open_matrix("NumPy .npz", file, options, wanted)
    if not {"[Content_Types].xml", "content.xml"} & set(members):
        raise PrinaxError(f"{file.place} is a zip archive of {listing(members)}. Unpack it.")
    return open_workbook(file, options, wanted)


# A file's first bytes tell its format, since extensions often mislead. The rest is text.
FORMATS: dict[bytes, Callable[[File, ReadOptions, Wanted], Part]] = {
    b"%%matrixmarket": partial(open_matrix, "Matrix Market"),
    b"\x93numpy": partial(open_matrix, "NumPy"),
    b"par1\x15": partial(open_columnar, "Parquet"),
    b"arrow1\0": partial(open_columnar, "Arrow"),
    b"pk\x03\x04": _open_zip,
    b"\xd0\xcf\x11\xe0": open_workbook,
}


def _open_part(path: str, options: ReadOptions, wanted: Wanted) -> Part:
    try:
        file = File(path)
        with file.open() as (content, raw):
            head = content.read(16).lower()
            # Of packed files, only text can be read as it is unpacked.
            head = head if content is raw or head.startswith(b"%%") else b""
    except OSError as error:
        raise PrinaxError(f"Cannot read {path}: {error.strerror}.") from None
    opener = next((FORMATS[magic] for magic in FORMATS if head.startswith(magic)), open_text)
    part = opener(file, options, wanted)
    part.path = "" if path == "-" else path
    return part


def _join(table: FileSource, path: str) -> FileSource:
    schema = table.schema
    if schema.row_label is None:
        raise PrinaxError(
            f"{option('metadata')} joins on the row labels, and {schema.place} has none. Name "
            f"their column with {option('labels')}, or pass {option('transpose', True)} if the "
            "samples are in columns."
        )
    sheet = _open_part(path, READING.defaults | {"header": True}, None)
    metadata = Metadata(sheet, table.label_column(schema.row_label), set(schema.roles))
    labels = *schema.labels, *metadata.positions
    notices = *schema.notices, *map(Message, metadata.notices)
    return table.but(metadata=metadata, schema=schema._replace(labels=labels, notices=notices))
