"""`prinax fit`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from prinax.cli.options import Choosing, Files, Fitting, Json, output
from prinax.cli.outputs import staged
from prinax.cli.printing import show, show_json
from prinax.errors import PrinaxError

if TYPE_CHECKING:
    from prinax.model import Model
    from prinax.tables import Table


def fit(
    files: Files,
    reading: Choosing,
    fitting: Fitting,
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
) -> None:
    """Find the principal components of a table."""
    from prinax.cli.data import analyse, open_data, write_scores
    from prinax.fitting import fit_source
    from prinax.loading import load

    piped = "-" in (scores, loadings)
    if json and piped:
        raise PrinaxError("--json and a table cannot both go to standard output. Name a file.")
    with staged([*files, reading.metadata, align], [scores, loadings], [save]) as paths:
        reference = None if align is None else load(align)
        table = open_data(files, reading)
        (model, _), source = analyse(
            table, fitting, lambda rows: fit_source(rows, fitting.options())
        )
        model = _signed(model, reference, flip or [])
        if scores:
            write_scores(paths[scores], model, source.table, fitting.device, fitting.progress)
        if loadings:
            _write_loadings(paths[loadings], model)
        if save:
            model.save(paths[save])
    if json:
        show_json(_fields(model, source.table))
    else:
        lines = f"Read {table.description}", fitting.defaults_used(), replace(model, notices=())
        show("\n".join(str(line) for line in lines if line), aside=piped)


def _signed(model: "Model", reference: "Model | None", flips: list[int]) -> "Model":
    if max(flips, default=0) > model.n_components:
        raise PrinaxError(f"--flip {max(flips)}: there are only {model.n_components} components.")
    aligned = model if reference is None else model.align(reference)
    return aligned.flip(*(number - 1 for number in flips))


def _write_loadings(path: str, model: "Model") -> None:
    import polars as pl

    from prinax.tables import open_writer

    with open_writer(path, model.component_names) as write:
        write(model.loadings, pl.DataFrame({"variable": model.feature_names}))


def _fields(model: "Model", table: "Table") -> dict[str, Any]:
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
