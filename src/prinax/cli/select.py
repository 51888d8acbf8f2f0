"""`prinax select`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from prinax.cli.describe import write_result
from prinax.cli.how_many import Preparing
from prinax.cli.options import Choosing, Files, Json, count_or_share, output
from prinax.cli.outputs import is_piped, staged
from prinax.cli.printing import show, show_json
from prinax.errors import PrinaxError

if TYPE_CHECKING:
    from prinax.storage.files import FileTable
    from prinax.storage.files.source import FileSource


def select(
    files: Files,
    reading: Choosing,
    fitting: Preparing,
    count: Annotated[
        str,
        Option("-n", "--features", metavar="N", help="A count, or a share such as 0.9 or 90%."),
    ] = "0.9",
    method: Annotated[
        Literal["forward", "pfa", "clever"] | None,
        Option(
            metavar="HOW",
            help="forward, pfa, or clever, which takes each file for a series.",
            show_default="forward; with --series, clever",
        ),
    ] = None,
    series: Annotated[
        str | None, Option(metavar="NAME", help="The column that says which series a row is from.")
    ] = None,
    to: Annotated[
        str | None, output("Write the table with only the chosen columns.", "-o", "--output")
    ] = None,
    ranking: Annotated[str | None, output("Write the chosen names, and what each adds.")] = None,
    json: Json = False,
) -> None:
    """Keep the original columns that best explain the others."""
    import prinax
    from prinax.cli.data import analyse, open_data

    piped, wanted = is_piped(json, to, ranking), _count(count)
    how = method or ("clever" if series else "forward")
    if series and how != "clever":
        raise PrinaxError(f"--series is for --method clever, not {how}.")

    def work(rows: "FileSource") -> Any:
        by_file = how == "clever" and not series
        data = {t.files[0].place: type(rows)(t) for t in rows.table.parts()} if by_file else rows
        return prinax.select_features(data, wanted, how, series=series, **fitting.preparation())

    with staged([*files, reading.metadata], [to, ranking]) as paths:
        table = open_data(files, reading)
        if how == "clever" and not series and len(table.files) < 2:
            raise PrinaxError("--method clever needs a file for each series, or --series COLUMN.")
        series = series and _spelled(series, table)
        selection, _ = analyse(table, fitting, work)
        if to:
            kept = {*selection.names, series, fitting.weights}
            _write_columns(paths[to], table.select([n for n in table.variables if n in kept]))
        if ranking:
            write_result(paths[ranking], selection)
    if json:
        show_json(vars(selection))
    else:
        lines = f"Read {table.description}", fitting.defaults_used(), str(selection)
        show("\n".join(filter(None, lines)), aside=piped)


def _count(text: str) -> int | float:
    if number := count_or_share(text):
        return number
    raise PrinaxError(f"-n takes a count from 1 or a share between 0 and 1, not {text!r}.")


def _spelled(name: str, table: "FileTable") -> str:
    """A column's name as the file has it."""
    from prinax.schema.names import match, no_such_column

    names = list(dict.fromkeys([*table.files[0].names, *table.labels]))
    if name not in (found := match([name], names)):
        raise no_such_column([name], names, table.files[0].place)
    return names[found[name]]


def _write_columns(path: str, table: "FileTable") -> None:
    from prinax.storage.files import open_writer

    with open_writer(path, table.variables) as write:
        for batch in table.batches(labels=True):
            values = batch.values
            write(values.toarray() if hasattr(values, "toarray") else values, batch.labels)
