"""`prinax transform` and `prinax reconstruct`: a saved model applied, and applied backwards."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from prinax.cli.cluster import Cluster, on_cluster, write_scores_on_cluster
from prinax.cli.options import Device, Files, Reading, output
from prinax.cli.options import Progress as Progress
from prinax.cli.outputs import staged

if TYPE_CHECKING:
    from prinax.model import Model

ModelFile = Annotated[str, Argument(metavar="MODEL", help="A file that fit --model wrote.")]
Output = Annotated[
    str,
    output(
        "A .csv, .tsv, .parquet, .xlsx or .npy file. Without it, CSV is printed.", "-o", "--output"
    ),
]
First = Annotated[
    int | None, Option("-k", "--components", metavar="K", min=1, help="Use the first K components.")
]


def _load(path: str, first: int | None) -> "Model":
    from prinax.model.file import read

    model, _ = read(path)
    return model if first is None else model.truncate(first)


def transform(
    model_file: ModelFile,
    files: Files,
    reading: Reading,
    to: Output = "-",
    first: First = None,
    device: Device = None,
    cluster: Cluster = None,
    progress: Progress = None,
) -> None:
    """Score new rows with a saved model. Its columns are found by name."""
    from prinax.cli.data import open_for, write_scores

    with staged([model_file, *files, reading.metadata], [to]) as paths, on_cluster(cluster):
        model = _load(model_file, first)
        write = write_scores_on_cluster if cluster else write_scores
        write(paths[to], model, open_for(model, files, reading), device, progress)


def reconstruct(
    model_file: ModelFile,
    files: Annotated[list[str], Argument(metavar="SCORES", help="Scores from this model.")],
    reading: Reading,
    to: Output = "-",
    first: First = None,
    progress: Progress = None,
) -> None:
    """Turn scores back into rows in the original units."""
    from prinax.cli.data import LabelledRows, open_data, write_rows
    from prinax.schema.roles import Role
    from prinax.storage.files.part import announce

    with staged([model_file, *files, reading.metadata], [to]) as paths:
        model = _load(model_file, first)
        table = open_data(files, reading, model.component_names)
        if table.named:
            # Beside scores, even a column of numbers is a label.
            file, excluded = table.files[0], reading.exclude or ()
            used = (n for n, kind in zip(file.names, file.kinds, strict=True) if kind != Role.BLANK)
            labels = [n for n in used if not re.fullmatch(r"PC\d+", n) and n not in excluded]
            table = replace(table, own_labels=tuple(dict.fromkeys([*labels, *table.own_labels])))
        if model.recipe.normalize or model.recipe.diff:
            kept = "changes from row to row" if model.recipe.diff else "normalised rows"
            announce([f"The scores do not hold the original levels, so these are the {kept}."])
        rows = LabelledRows(table, fill_empty=True, result_width=model.n_features)
        pieces = rows.stream(model.reconstructor(rows), model.reconstruction_needs)
        write_rows(paths[to], model.feature_names, rows, pieces, progress)
