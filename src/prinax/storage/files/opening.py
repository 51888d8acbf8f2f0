"""From paths to a table: the format of each file, and the role of each column."""

import os
import re
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from prinax.errors import Message, PrinaxError, listing, option
from prinax.options import READING, ReadOptions, Wanted
from prinax.storage.files.columnar import open_columnar, typed_frame
from prinax.storage.files.hdf5 import open_classic, open_hdf5
from prinax.storage.files.joining import one_table, settled_marks, with_limits
from prinax.storage.files.limits import check_packing
from prinax.storage.files.matrices import open_matrix
from prinax.storage.files.metadata import Metadata
from prinax.storage.files.part import Part
from prinax.storage.files.plink import open_bed
from prinax.storage.files.source import FileSource
from prinax.storage.files.surveys import STATA_STARTS, open_survey
from prinax.storage.files.text.decoding import File
from prinax.storage.files.text.delimited import open_text
from prinax.storage.files.workbook import open_workbook
from prinax.storage.frames import FrameSource

_DATA_FILE = re.compile(
    r"(?i)(?!readme|licen[cs]e|[._]|~\$).*\.(csv|tsv|tab|txt|dat|data|xls[xmb]?|ods|parquet|pq"
    r"|arrow|feather|ipc|np[yz]|mtx|h5ad|nc4?|sav|dta)(\.gz)?"
)
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"
_LAYOUT: tuple[str, ...]
_LAYOUT = "sheet", "separator", "encoding", "decimal", "header", "skip_rows", "skip_footer"
_LAYOUT += "layer", "dimension"


def open_source(data: Any, options: ReadOptions, wanted: Wanted) -> FileSource:
    """Open files, folders or "-" (standard input) as one table, matched by column name.

    `wanted` are a model's columns. They become the variables, however the files are saved.
    """
    paths = list(map(os.fspath, data if isinstance(data, list | tuple) else [data]))
    sheet = None if options["metadata"] is None else Path(options["metadata"]).resolve()
    names = [f for x in paths for f in list_files(x) if f == x or Path(f).resolve() != sheet]
    if not names:
        raise PrinaxError("There is no file to read.")
    files = list(map(_file, names))
    levels = zip(*(Path(path).parts for path in paths), strict=False)
    depth = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))  # of the shared folder

    def opened(file: File, path: str, marks: Mapping[str, str], wanted: Wanted) -> Part:
        decimal = marks.get(path, options["decimal"])
        part = _open_part(file, options | {"decimal": decimal}, wanted)
        folders = (name.partition("=") for name in Path(path).parent.parts[depth:])
        keys = {key: unquote(value) for key, is_key, value in folders if is_key and key}
        part.path = "" if path == "-" else path
        part.keys = {key: None if x == _NO_KEY else x for key, x in keys.items()}
        return part

    def table(marks: Mapping[str, str]) -> FileSource:
        openers = [partial(opened, *file, marks) for file in zip(files, names, strict=True)]
        whole = one_table(openers, options, wanted)
        empty = set(names) - {"-", *(part.path for part in whole.files)}
        return whole.but(empty=tuple(sorted(empty))) if empty else whole

    found = table({})
    return finished(table(marks) if (marks := settled_marks(found.files)) else found, options)


def open_frame(frame: FrameSource, options: ReadOptions, wanted: Wanted) -> FileSource:
    """A frame read as its Parquet file would be, for the options that a view cannot serve."""
    return finished(one_table([partial(typed_frame, frame, options)], options, wanted), options)


def finished(table: FileSource, options: ReadOptions) -> FileSource:
    for name in _LAYOUT:
        if options.get(name) is not None and not any(name in part.takes for part in table.files):
            what = f"{table.files[0].place} ({table.files[0].description})"
            raise PrinaxError(f"{option(name)} does not apply to {what}. Leave it out.")
    table = with_limits(table) if options["half_limit"] else table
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
            members, size = archive.namelist(), sum(x.file_size for x in archive.infolist())
    except zipfile.BadZipFile:
        raise PrinaxError(f"{file.place} is damaged or cut short.") from None
    check_packing(size, file.path.stat().st_size, file.place)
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
    b"\xff\xff\xff\xff": partial(open_columnar, "Arrow stream"),
    b"pk\x03\x04": _open_zip,
    b"\xd0\xcf\x11\xe0": open_workbook,
    b"\x89hdf\r\n": open_hdf5,
    b"l\x1b\x01": open_bed,
    **dict.fromkeys([b"cdf\x01", b"cdf\x02"], open_classic),
    **dict.fromkeys([b"$fl2", b"$fl3"], partial(open_survey, "SPSS")),
    **dict.fromkeys(STATA_STARTS, partial(open_survey, "Stata")),
}

# What a file that no reader takes may be, by a pattern for its start.
FOREIGN = {
    "a NetCDF file of the variant CDF-5": rb"CDF\x05",
    "a MATLAB .mat file": rb"MATLAB \d\.\d MAT",
    "a SAS file": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "an R data file": rb"(RD[XAB]\d\n)?X\n\0\0\0",
    "a VCF file of genotypes": rb"##fileformat=VCF|BCF\x02",
    "an ARFF file": rb"(?i)(%[^\n]*\n|\s)*+@relation\b",
    "a JCAMP-DX spectrum": rb"##TITLE=",
    "a Feather file of version 1": rb"FEA1",
    "an ORC or Avro file": rb"ORC[\0-\x08\x11]|Obj\x01",
    "an SQLite database": rb"SQLite format",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "JSON": rb'\s*(\{\s*"|\[\s*[{\[])',
    "XML or HTML": rb"(?i)\s*<(\?xml|html|!doc)",
    "a PDF document": rb"%PDF",
    "an image": rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*",
    "a bzip2, xz, Zstandard, 7z or tar archive": (
        rb"(?s)BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd|7z\xbc\xaf|.{257}ustar"
    ),
}


def _file(path: str) -> File:
    if scheme := re.match(r"[a-zA-Z][\w+]+(?=://)", path):
        raise PrinaxError(
            f"prinax reads local files, not {scheme[0]}:// addresses. Download it first."
        )
    try:
        return File(path)
    except OSError as error:
        raise PrinaxError(f"Cannot read {path}: {error.strerror}.") from None


def _open_part(file: File, options: ReadOptions, wanted: Wanted) -> Part:
    try:
        with file.open() as (content, raw):
            head, packed = content.read(2**16), content is not raw
    except OSError as error:
        raise PrinaxError(f"Cannot read {file.place}: {error.strerror}.") from None
    for magic, opener in FORMATS.items():
        if head[: len(magic)].lower() == magic:
            if packed and not magic.startswith(b"%%"):
                raise PrinaxError(f"{file.place} is gzipped, as only text may be. Unpack it.")
            return opener(file, options, wanted)
    for name, start in FOREIGN.items():
        if re.match(start, head.removeprefix(b"\xef\xbb\xbf")):
            raise PrinaxError(
                f"{file.place} is {name}, not a table that prinax reads. Save its table as CSV "
                "or Parquet."
            )
    return open_text(file, options, wanted)


def _join(table: FileSource, path: str) -> FileSource:
    schema = table.schema
    if schema.row_label is None:
        raise PrinaxError(
            f"{option('metadata')} joins on the row labels, and {schema.place} has none. Name "
            f"their column with {option('labels')}, or pass {option('transpose', True)} if the "
            "samples are in columns."
        )
    sheet = _open_part(_file(path), READING.defaults | {"header": True}, None)
    sheet.path = path
    metadata = Metadata(sheet, table.label_column(schema.row_label), set(schema.roles))
    labels = *schema.labels, *metadata.positions
    notices = *schema.notices, *map(Message, metadata.notices)
    return table.but(metadata=metadata, schema=schema._replace(labels=labels, notices=notices))
