"""`prinax fit`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from prinax.cli.cluster import Cluster, analyse_on_cluster, on_cluster, write_scores_on_cluster
from prinax.cli.describe import Meaning, as_fields, as_text
from prinax.cli.options import Choosing, Files, Fitting, Json, output
from prinax.cli.outputs import is_piped, staged
from prinax.cli.printing import show, show_json
from prinax.cli.showing import Showing
from prinax.errors import PrinaxError

if TYPE_CHECKING:
    from prinax.model import Model
    from prinax.storage.files import FileTable


def fit(
    files: Files,
    reading: Choosing,
    fitting: Fitting,
    meaning: Meaning,
    showing: Showing,
    scores: Annotated[
        str | None, output("Write the scores, with the labels: .csv, .tsv, .parquet, .xlsx, .npy.")
    ] = None,
    loadings: Annotated[str | None, output("Write the loadings, a row for each variable.")] = None,
    save: Annotated[str | None, output("Save the model, for prinax transform.", "--model")] = None,
    json: Json = False,
    align: Annotated[
        str | None, Option(metavar="MODEL", help="Give the components the signs of this model's.")
    ] = None,
    flip: Annotated[
        list[int] | None, Option(metavar="N", min=1, help="Reverse component N. Repeatable.")
    ] = None,
    cluster: Cluster = None,
) -> None:
    """Find the principal components of a table."""
    from prinax.cli.data import analyse, open_data, write_scores
    from prinax.fitting import fit_source
    from prinax.model.file import read

    piped = is_piped(json, scores, loadings)
    inputs = [*files, reading.metadata, align]
    with staged(inputs, [scores, loadings], [save, showing.report]) as paths, on_cluster(cluster):
        reference = None if align is None else read(align)[0]
        table = meaning.set_aside(open_data(files, reading))
        showing.check(table, inputs, list(paths))
        (model, _), source = (analyse_on_cluster if cluster else analyse)(
            table, fitting, lambda rows: fit_source(rows, fitting.options())
        )
        model = _signed(model, reference, flip or [])
        results = meaning.results(model, source, fitting)
        if scores:
            write = write_scores_on_cluster if cluster else write_scores
            write(paths[scores], model, source.table, fitting.device, fitting.progress)
        if loadings:
            _write_loadings(paths[loadings], model)
        if save:
            model.save(paths[save])
        showing.write(paths, model, source, fitting)
    if json:
        show_json(_fields(model, source.table) | as_fields(results))
    else:
        lines = f"Read {table.description}", fitting.defaults_used(), replace(model, notices=())
        show("\n".join(str(line) for line in (*lines, *as_text(results)) if line), aside=piped)


def _signed(model: "Model", reference: "Model | None", flips: list[int]) -> "Model":
    if max(flips, default=0) > model.n_components:
        raise PrinaxError(f"--flip {max(flips)}: there are only {model.n_components} components.")
    aligned = model if reference is None else model.align(reference)
    return aligned.flip(*(number - 1 for number in flips))


def _write_loadings(path: str, model: "Model") -> None:
    import polars as pl

    from prinax.storage.files import open_writer

    with open_writer(path, model.component_names) as write:
        write(model.loadings, pl.DataFrame({"variable": model.feature_names}))


def _fields(model: "Model", table: "FileTable") -> dict[str, Any]:
    from prinax.model.summary import remarks

    names = (
        "n_samples", "n_features", "feature_names", "n_components", "eigenvalues",
        "explained_variance_ratio", "total_variance", "components", "mean", "scale", "scaling",
    )  # fmt: skip
    gaps = () if model.gaps is None else model.gaps
    return {name: getattr(model, name) for name in names} | {
        "labels": table.labels,
        "missing_cells": {
            name: int(count)
            for name, count in zip(model.feature_names, gaps, strict=False)
            if count
        },
        "solver": model.solver._asdict(),
        "read": table.description,
        "notices": [*model.notices, *remarks(model)],
    }
