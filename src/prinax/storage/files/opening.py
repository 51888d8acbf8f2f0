"""From paths to a `FileTable`: the format of each file, and the role of each column."""

import os
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from prinax.errors import PrinaxError, listing
from prinax.schema.choice import align, assign_roles
from prinax.schema.names import as_number, match
from prinax.storage.files.columnar import Columnar
from prinax.storage.files.matrices import open_matrix, transpose_typed
from prinax.storage.files.metadata import Metadata
from prinax.storage.files.options import ReadOptions
from prinax.storage.files.part import Part
from prinax.storage.files.table import FileTable
from prinax.storage.files.text.decoding import File
from prinax.storage.files.text.delimited import open_text
from prinax.storage.files.workbook import open_workbook

_DATA_FILE = re.compile(
    r"(?i)(?!readme|licen[cs]e|[._]|~\$).*\.(csv|tsv|tab|txt|dat|data|xls[xmb]?|ods|parquet|pq"
    r"|arrow|feather|ipc|np[yz]|mtx)(\.gz)?"
)
_DEFAULTS = ReadOptions()


def open_table(
    paths: Sequence[str | os.PathLike[str]],
    options: ReadOptions = _DEFAULTS,
    *,
    wanted: Sequence[str] | None = None,
) -> FileTable:
    """Open files, folders or "-" (standard input) as one table, matched by column name.

    `wanted` are a model's columns. They become the variables, however the files are saved.
    """
    sheet = None if options.metadata is None else Path(options.metadata).resolve()
    files = [
        file
        for path in (os.fspath(path) for path in paths)
        for file in list_files(path)
        if file == path or Path(file).resolve() != sheet
    ]
    if not files:
        raise PrinaxError("There is no file to read.")
    first = _open_part(files[0], options, wanted)
    if wanted is not None:
        align(first, wanted, options)
    table = assign_roles(first, options, wanted)
    parts, notices = [first], list(table.notices)
    for file in files[1:]:
        part = _open_part(file, options, table.variables)
        # Files without names have the same columns in the same places.
        if part.named or first.named or len(part.names) != len(first.names):
            align(part, table.variables, options)
        else:
            part.names = first.names
        known = set(match(first.names, part.names).values())
        extra = [part.names[j] for j in part.numeric if j not in known]
        if extra and wanted is None and not options.columns:
            notices.append(f"Left out {listing(extra)} of {part.place}, which {first.place} lacks.")
        parts.append(part)
        notices += part.notices
    _refuse_unused(options, parts)
    codes = tuple(code for code in map(as_number, options.missing_values) if code is not None)
    table = replace(table, files=tuple(parts), notices=tuple(notices), gap_codes=codes)
    return table if options.metadata is None else _join(table, options)


def _refuse_unused(options: ReadOptions, parts: Sequence[Part]) -> None:
    for name in ("sheet", "separator", "encoding", "decimal", "header", "skip_rows", "skip_footer"):
        if getattr(options, name) is not None and not any(name in part.takes for part in parts):
            raise PrinaxError(
                f"--{name.replace('_', '-')} does not apply to {parts[0].place} "
                f"({parts[0].description}). Leave it out."
            )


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


def _open_part(path: str, options: ReadOptions, wanted: Sequence[str] | None) -> Part:
    """Open one file. Its first bytes tell the format, since extensions often mislead."""
    try:
        file = File(path)
        with file.open() as (content, raw):
            magic = content.read(16)
            packed = content is not raw
    except OSError as error:
        raise PrinaxError(f"Cannot read {path}: {error.strerror}.") from None
    if magic.lower().startswith(b"%%matrixmarket"):
        return open_matrix(file, "Matrix Market", options)
    if packed:
        return open_text(file, options, wanted)
    if magic.startswith(b"\x93NUMPY"):
        return open_matrix(file, "NumPy", options)
    if magic.startswith((b"PAR1\x15", b"ARROW1\0")):
        part = Columnar(file, "Parquet" if magic.startswith(b"PAR1") else "Arrow", options)
        return transpose_typed(part) if options.transpose else part
    if magic.startswith(b"PK\x03\x04"):
        try:
            with zipfile.ZipFile(file.path) as archive:
                members = archive.namelist()
        except zipfile.BadZipFile:
            raise PrinaxError(f"{file.place} is damaged or cut short.") from None
        if all(member.endswith(".npy") for member in members):
            return open_matrix(file, "NumPy .npz", options)
        if not {"[Content_Types].xml", "content.xml"} & set(members):
            raise PrinaxError(f"{file.place} is a zip archive of {listing(members)}. Unpack it.")
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return open_workbook(file, options, wanted)
    return open_text(file, options, wanted)


def _join(table: FileTable, options: ReadOptions) -> FileTable:
    if table.row_label is None:
        raise PrinaxError(
            f"--metadata joins on the row labels, and {table.files[0].place} has none. Name "
            "their column with --labels, or pass --transpose if the samples are in columns."
        )
    sheet = _open_part(os.fspath(options.metadata or ""), ReadOptions(header=True), None)
    metadata = Metadata(sheet, table.label_column(table.row_label), set(table.files[0].names))
    return replace(table, metadata=metadata, notices=(*table.notices, *metadata.notices))
