"""`prinax fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import prinax
from prinax.cli.cluster import Cluster, on_cluster
from prinax.cli.describe import Meaning, as_fields, as_text
from prinax.cli.options import Choosing, Files, Fitting, Json, option
from prinax.cli.outputs import is_piped, output, staged
from prinax.cli.printing import show, show_json
from prinax.cli.showing import Showing
from prinax.errors import PrinaxError, announce

if TYPE_CHECKING:
    from prinax.model import Model
    from prinax.storage.files.source import FileSource


def fit(
    files: Files,
    reading: Choosing,
    fitting: Fitting,
    meaning: Meaning,
    showing: Showing,
    scores: Annotated[str | None, output("Write them: .csv, .tsv, .parquet, .xlsx, .npy.")] = None,
    loadings: Annotated[
        str | None, output("Write them; for a paper as .xlsx, .html, .md or .tex.")
    ] = None,
    cutoff: Annotated[float | None, option("Blank smaller loadings there (0.3).", "SIZE")] = None,
    decimals: Annotated[int | None, option("Of the loadings there (2).", "N")] = None,
    save: Annotated[str | None, output("Save the model, for prinax transform.", "--model")] = None,
    json: Json = False,
    align: Annotated[str | None, option("Give the components this model's signs.", "MODEL")] = None,
    flip: Annotated[list[int] | None, option("Reverse component N.", "N", min=1)] = None,
    n_samples: Annotated[int | None, option("The rows behind a --matrix.", "N", min=2)] = None,
    cluster: Cluster = None,
) -> None:
    """Find the principal components of a table."""
    from prinax.fitting.given_matrix import of_matrix
    from prinax.model.file import read
    from prinax.model.summary import Summary
    from prinax.results.paper import PAPER_FORMATS

    of_rows = scores, showing.report, showing.plots, meaning.supplementary, meaning.bootstrap
    if fitting.options["matrix"] and any(of_rows):
        raise PrinaxError("--matrix has no rows to score, draw, place or resample.")
    if n_samples and not fitting.options["matrix"]:
        raise PrinaxError("--n-samples needs --matrix.")
    piped = is_piped(json, scores, loadings)
    inputs = [*files, reading.metadata, align]
    layout = {k: v for k, v in {"cutoff": cutoff, "decimals": decimals}.items() if v is not None}
    paper = loadings if Path(loadings or "").suffix.lower() in PAPER_FORMATS else None
    if layout and not paper:
        raise PrinaxError(f"--cutoff and --decimals need --loadings as {', '.join(PAPER_FORMATS)}.")
    outputs = staged(inputs, [scores, None if paper else loadings], [paper, save, showing.report])
    with outputs as paths, on_cluster(cluster) as share:
        reference = None if align is None else read(align)[0]
        table = meaning.set_aside(reading.open(files))
        showing.check(table, inputs, list(paths))
        if fitting.options["matrix"]:
            model = of_matrix(table, fitting.request(), n_samples)
        else:
            model = prinax.fit(share(table), fitting.n_components, **fitting.options)
        model = _signed(model, reference, flip or [])
        results = meaning.results(model, table, fitting)
        shown = results.get("rotation", model)
        if scores:
            shown.transform(share(table), to=paths[scores], **fitting.running)
        if paper:
            from prinax.views.loadings import loadings_table

            loadings_table(shown, **layout).save(paths[paper])  # type: ignore[arg-type]
        elif loadings:
            _write_loadings(paths[loadings], shown)
        if save:
            model.save(paths[save])
            if shown is not model:
                announce("The model file holds the components as they were before the rotation.")
        showing.write(paths, shown, table, fitting.options["kind"] is None)
    if json:
        show_json(_fields(model, table) | as_fields(results))
    else:
        show(fitting.report(table, Summary(model), *as_text(results)), aside=piped)


def _signed(model: "Model", reference: "Model | None", flips: list[int]) -> "Model":
    if max(flips, default=0) > model.n_components:
        raise PrinaxError(f"--flip {max(flips)}: there are only {model.n_components} components.")
    aligned = model if reference is None else model.align(reference)
    return aligned.flip(*(number - 1 for number in flips))


def _write_loadings(path: str, shown: Any) -> None:
    import polars as pl

    from prinax.storage.files.writing import open_writer
    from prinax.views.rotated import as_shown

    model = as_shown(shown)
    with open_writer(path, model.component_names) as write:
        write(model.loadings, pl.DataFrame({"variable": model.feature_names}))


def _fields(model: "Model", table: "FileSource") -> dict[str, Any]:
    from prinax.model.summary import remarks

    names = (
        "n_samples", "n_features", "feature_names", "n_components", "eigenvalues",
        "explained_variance_ratio", "total_variance", "components", "mean", "scale",
    )  # fmt: skip
    gaps = () if model.pipeline.gaps is None else model.pipeline.gaps
    gappy = zip(model.feature_names, gaps, strict=False)
    return {name: getattr(model, name) for name in names} | {
        "scaling": model.pipeline.scaler.scaling,
        "labels": table.schema.labels,
        "missing_cells": {name: int(count) for name, count in gappy if count},
        "solver": model.solver._asdict(),
        "read": table.origin.description,
        "notices": [*model.notices, *remarks(model)],
    }
