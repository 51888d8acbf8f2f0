"""`prinax transform`, `residuals` and `reconstruct`: a saved model applied, and backwards."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from prinax.cli.cluster import Cluster, on_cluster
from prinax.cli.options import Device, Files, Progress, Reading
from prinax.cli.outputs import output, staged
from prinax.progress import ProgressBar

if TYPE_CHECKING:
    from prinax.model import Model

ModelFile = Annotated[str, Argument(metavar="MODEL", help="A file that fit --model wrote.")]
_TABLE = "A .csv, .tsv, .parquet, .xlsx or .npy file. Without it, CSV is printed."
Output = Annotated[str, output(_TABLE, "-o", "--output")]
First = Annotated[int | None, Option("-k", "--components", min=1, help="Use only the first ones.")]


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
    outputs = staged([model_file, *files, reading.metadata], [to])
    with outputs as paths, on_cluster(cluster) as share:
        model = _load(model_file, first)
        table = share(reading.open(files, model.pipeline.column_names()))
        model.transform(table, to=paths[to], device=device, progress=progress)


def residuals(
    model_file: ModelFile,
    files: Files,
    reading: Reading,
    to: Output = "-",
    first: First = None,
    progress: Progress = None,
) -> None:
    """Give rows less their reconstruction, in the original units."""
    with staged([model_file, *files, reading.metadata], [to]) as paths:
        model = _load(model_file, first)
        with ProgressBar("Writing", progress):
            model.residuals(reading.open(files, model.pipeline.column_names()), to=paths[to])


def reconstruct(
    model_file: ModelFile,
    files: Annotated[list[str], Argument(metavar="SCORES", help="Scores from this model.")],
    reading: Reading,
    to: Output = "-",
    first: First = None,
    progress: Progress = None,
) -> None:
    """Turn scores back into rows in the original units."""
    with staged([model_file, *files, reading.metadata], [to]) as paths:
        model = _load(model_file, first)
        with ProgressBar("Writing", progress):
            model.inverse_transform(reading.open(files, model.component_names), to=paths[to])
