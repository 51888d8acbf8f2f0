"""`prinax select`."""

from typing import Annotated, Any, Literal

from typer import Option

import prinax
from prinax.cli.describe import write_result
from prinax.cli.options import Choosing, Files, Json, Preparing, count_or_share, option
from prinax.cli.outputs import is_piped, output, staged
from prinax.cli.printing import show, show_json
from prinax.errors import PrinaxError

METHODS = "forward, unless there is --series. clever otherwise takes each file for a series."


def select(
    files: Files,
    reading: Choosing,
    fitting: Preparing,
    count: Annotated[str, Option("-n", "--features", help="A count, or a share: 90%.")] = "0.9",
    method: Annotated[Literal["forward", "pfa", "clever"] | None, option(METHODS)] = None,
    series: Annotated[
        str | None, option("The column that names each row's series.", "NAME")
    ] = None,
    to: Annotated[str | None, output("Write only the chosen columns.", "-o", "--output")] = None,
    ranking: Annotated[str | None, output("Write the chosen names, and what each adds.")] = None,
    json: Json = False,
) -> None:
    """Keep the original columns that best explain the others."""
    piped, wanted = is_piped(json, to, ranking), _count(count)
    how = method or ("clever" if series else "forward")
    if series and how != "clever":
        raise PrinaxError(f"--series is for --method clever, not {how}.")

    with staged([*files, reading.metadata], [to, ranking]) as paths:
        table = data = reading.open(files)
        if how == "clever" and not series:
            if len(table.files) < 2:
                raise PrinaxError("--method clever needs a file a series, or --series COLUMN.")
            data = {each.files[0].place: each for each in table.by_file()}  # type: ignore[assignment]
        selection = prinax.select_features(data, wanted, how, series=series, **fitting.options)
        if to:
            named = [name for name in (series, fitting.options["weights"]) if name]
            kept = {*selection.names, *table.schema.spelled(named)}
            columns = [name for name in table.schema.variables if name in kept]
            _write_columns(paths[to], table.select(columns))
        if ranking:
            write_result(paths[ranking], selection)
    if json:
        show_json(vars(selection))
    else:
        show(fitting.report(table, selection), aside=piped)


def _count(text: str) -> int | float:
    if number := count_or_share(text):
        return number
    raise PrinaxError(f"-n takes a count from 1 or a share between 0 and 1, not {text!r}.")


def _write_columns(path: str, table: Any) -> None:
    from prinax.steps.prepared import Prepared
    from prinax.steps.streaming import pieces, write_rows

    rows = Prepared(None, table)
    write_rows(path, rows, table.names, pieces(rows, lambda block: block.dense().values))
