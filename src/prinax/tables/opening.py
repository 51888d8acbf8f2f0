"""From paths to a `Table`: the format of each file, and the role of each column."""

import os
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from prinax.errors import PrinaxError, listing
from prinax.tables.arrays import open_matrix, transpose_typed
from prinax.tables.columnar import Columnar
from prinax.tables.delimited import open_text
from prinax.tables.kinds import Kind
from prinax.tables.metadata import Metadata
from prinax.tables.names import made_up, match, no_such_column, pick
from prinax.tables.options import ReadOptions
from prinax.tables.part import Part
from prinax.tables.stream import File
from prinax.tables.table import Table
from prinax.tables.workbook import open_workbook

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
) -> Table:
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
        _align(first, wanted, options)
    table = _assign_roles(first, options, wanted)
    parts, notices = [first], list(table.notices)
    for file in files[1:]:
        part = _open_part(file, options, table.variables)
        _align(part, table.variables, options)
        known = match(first.names, part.names).values()
        extra = [name for j, name in _numeric(part).items() if j not in set(known)]
        if extra and wanted is None and not options.columns:
            notices.append(f"Left out {listing(extra)} of {part.place}, which {first.place} lacks.")
        parts.append(part)
        notices += part.notices
    table = replace(table, files=tuple(parts), notices=tuple(notices))
    return table if options.metadata is None else _join(table, options)


def list_files(path: str) -> list[str]:
    """The path itself, or a folder's data files in natural order (2 before 10)."""
    if path == "-" or not Path(path).is_dir():
        return [path]
    names = [e.name for e in os.scandir(path) if e.is_file() and _DATA_FILE.fullmatch(e.name)]
    if not names:
        raise PrinaxError(f"The folder {path} holds no data files, such as .csv or .parquet.")
    names.sort(key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))
    return [os.path.join(path, name) for name in names]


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


def _numeric(part: Part) -> dict[int, str]:
    return {j: name for j, name in enumerate(part.names) if part.kinds[j] is Kind.NUMBER}


def _align(part: Part, wanted: Sequence[str], options: ReadOptions) -> None:
    """Give the wanted names to the columns that hold them."""
    found = match(wanted, part.names)
    if len(found) < len(wanted) or (
        not part.named and any(part.kinds[j] is Kind.TEXT for j in found.values())
    ):
        # Where one side has no names, only the order can tell.
        nameless = not part.named or all(re.fullmatch(r"x\d+", name) for name in wanted)
        aside = _present([*options.exclude, *options.labels], part)
        usable = [j for j, kind in enumerate(part.kinds) if kind not in (Kind.TEXT, Kind.BLANK)]
        choices = [[j for j in js if part.names[j] not in aside] for js in (_numeric(part), usable)]
        order = next((js for js in choices if len(js) == len(wanted)), None)
        if nameless and order and not (part.named and found):
            found = dict(zip(wanted, order, strict=True))
            part.notices.append(
                f"{part.place}: there are no names to match, so its columns were taken in order "
                f"as {listing(wanted, 4)}."
            )
        elif not part.named:
            raise PrinaxError(
                f"{part.place} has no header and {len(choices[0]):,} numeric columns, but "
                f"{len(wanted):,} are needed: {listing(wanted)}. If its first line is a header, "
                "pass --header; if its variables are in rows, --transpose."
            )
        else:
            raise no_such_column([n for n in wanted if n not in found], part.names, part.place)
    elif (
        not part.named
        and len(_numeric(part)) > len(wanted)
        and list(wanted) == made_up(len(wanted))
    ):
        part.notices.append(
            f"{part.place} has no header: its first {len(wanted)} columns were used."
        )
    part.names = [name + "_" * (name in found) for name in part.names]
    for name, j in found.items():
        part.names[j] = name


def _present(requests: Sequence[str], part: Part) -> dict[str, bool]:
    """Like `pick`, for a new file, which need not have the columns that a fit left out."""
    picked: dict[str, bool] = {}
    for request in requests:
        for item in [request] if request in part.names else request.split(","):
            with suppress(PrinaxError):
                picked |= pick([item], part.names, part.place)
    return picked


def _assign_roles(part: Part, options: ReadOptions, wanted: Sequence[str] | None) -> Table:
    kinds = dict(zip(part.names, part.kinds, strict=True))
    marked = pick(options.labels, part.names, part.place)
    if wanted is not None:
        excluded, variables = _present(options.exclude, part), list(wanted)
    else:
        excluded = pick(options.exclude, part.names, part.place)
        chosen = pick(options.columns, part.names, part.place) or dict.fromkeys(kinds, False)
        variables = [
            name
            for name, by_name in chosen.items()
            if (by_name or kinds[name] is Kind.NUMBER)
            and name not in marked
            and name not in excluded
        ]
    if not variables:
        raise PrinaxError(
            f"{part.place} has no numeric columns to analyse among {listing(part.names)}. It was "
            f"read as {part.description}. Check --separator, --columns and --exclude."
        )
    taken = {*variables, *excluded}
    found = [n for n, k in kinds.items() if k not in (Kind.NUMBER, Kind.BLANK) and n not in taken]
    labels = [name for name in kinds if name in found or (name in marked and name not in taken)]
    notices = list(part.notices)
    if (
        (unasked := [name for name in found if name not in marked])
        and wanted is None
        and not options.columns
    ):
        reasons = ", ".join(f"{name!r} ({kinds[name].value})" for name in unasked[:8])
        more = f" and {len(unasked) - 8:,} more" if len(unasked) > 8 else ""
        notices.append(
            f"Kept as labels, not as variables: {reasons}{more}. --columns overrides this."
        )
    # The user's word first, then whatever is likeliest to tell the rows apart.
    naming = [name for name in labels if kinds[name] in (Kind.INDEX, Kind.IDENTIFIER)]
    first = [name for name in labels[:1] if kinds[name] is not Kind.NUMBER]
    row_label = next(
        iter(
            [
                *(n for n in marked if n in labels and options.metadata),
                *first,
                *naming,
                *found,
                *labels,
            ]
        ),
        None,
    )
    return Table((part,), tuple(variables), tuple(labels), row_label, tuple(notices))


def _join(table: Table, options: ReadOptions) -> Table:
    if table.row_label is None:
        raise PrinaxError(
            f"--metadata joins on the row labels, and {table.files[0].place} has none. Name "
            "their column with --labels, or pass --transpose if the samples are in columns."
        )
    sheet = _open_part(os.fspath(options.metadata or ""), ReadOptions(header=True), None)
    metadata = Metadata(sheet, table.label_column(table.row_label), set(table.files[0].names))
    return replace(table, metadata=metadata, notices=(*table.notices, *metadata.notices))
