"""One HTML file that works offline and says what a fit found."""

import os
from base64 import b64encode
from pathlib import Path
from typing import Any, Literal

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

import prinax
from prinax.atomic import atomic_path
from prinax.errors import counted, printable
from prinax.model.summary import preparation
from prinax.options import FITTING, require_choice
from prinax.paths import without_folders
from prinax.storage import as_source
from prinax.views.plots.look import Look
from prinax.views.plots.overview import Overview
from prinax.views.report.analysed import without_options
from prinax.views.report.explorer import explorer
from prinax.views.report.findings import findings
from prinax.views.report.tables import TABLE_ROWS, tables
from prinax.views.rotated import unrotated
from prinax.views.words import short

MOST_BYTES = 9_300_000  # of script, pictures and data, which leaves the text its share of 10 MB
MODULES = (
    "data", "state", "filters", "traces", "view", "controls", "search", "card", "makeup", "saving",
    "tables", "figures", "start",
)  # fmt: skip
MOST_NOTES, LONGEST_NOTE = 50, 1_000  # characters


def report(
    model: Any,
    data: Any,
    path: str | os.PathLike[str],
    *,
    color: Any = None,
    shape: Any = None,
    palette: Any = None,
    title: str | None = None,
    weights: Any = None,
    kind: Literal["robust", "classical"] = "robust",
) -> Path:
    """Write findings, figures, tables and an interactive view as one file, and return its path.

    Args:
        model: A fitted model, or a rotation of one.
        data: The data that it was fitted to.
        path: The file to write, whole or not at all.
        color: A column's name, or a value for each row. By default a label with a few groups.
        shape, palette: For the figures, as in `plot.scores`.
        title: The heading. By default it names the data's file.
        weights: Those of the fit, if they were not a column of the data.
        kind: Of the fit that finds the unusual rows, as for `outliers`.

    >>> prinax.report(model, rows, "report.html").name
    'report.html'
    """
    plain = unrotated(model)
    require_choice("kind", kind, ("robust", "classical"))
    source = as_source(data, plain.pipeline.column_names() if plain.columns else None)
    if source.origin.paths:
        from prinax.storage.files.writing import check_outputs

        check_outputs([path], source.origin.paths)
    with atomic_path(path) as scratch:
        overview = Overview(model, source, Look(color, shape, palette), weights, kind == "robust")
        write_report(overview, scratch, _python(overview), title)
    return Path(path)


def write_report(
    overview: Overview, path: str | os.PathLike[str], command: str, title: str | None = None
) -> None:
    from plotly.offline import get_plotlyjs

    model, origin = overview.model, overview.fitted.given.origin
    rows, script = overview.sample.rows, get_plotlyjs()
    names = (x for x in overview.figure_names() if x != "scores_3d")  # The explorer does that.
    pictures = {name: b64encode(overview.picture(name, "svg")).decode() for name in names}
    listed = tables(overview)
    room = MOST_BYTES - len(script.encode()) - sum(map(len, pictures.values()))
    data = explorer(overview, listed.whole, max(room, 400_000))
    notices = (*overview.fitted.given.notices, *model.notices)
    said = origin.description, *filter(None, map(without_options, notices))
    read, *notes = dict.fromkeys(without_folders(said, origin.paths))
    loader = PackageLoader("prinax.views.report", "page")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("report.html").render(
        title=title or f"Principal components of {short(origin.title, 100)}",
        shape=f"{counted(model.n_samples, 'row')} and {counted(model.n_features, 'column')}",
        findings=findings(overview),
        pictures=pictures,
        tables=listed.shown,
        associations=overview.associations,
        sample=overview.sample,
        n_taken=len(listed.whole.get("unusual", [])) - 1,
        model=overview.shown,
        rotated=overview.rotation is not None,
        recommended=overview.counts is not None,
        screen=overview.screen,
        read=printable(read),
        preparation=preparation(model) + ", with weighted rows" * bool(model.pipeline.weights),
        zscored=model.pipeline.scaler.zscored,
        eigen=model.kind.eigen,
        centred=model.pipeline.scaler.center,
        cut=model.n_features > TABLE_ROWS,
        notices=[short(notice, LONGEST_NOTE) for notice in notes[:MOST_NOTES]],
        first_row=None if rows.names is not None else rows.numbers[0] - rows.places[0],
        command="\n".join(short(line, 50_000) for line in command.split("\n")),
        solver=str(model.solver),
        version=prinax.__version__,
        data=data,
        modules=MODULES,
        plotly=script,
    )
    Path(path).write_text(page, "utf-8", "backslashreplace")


def _python(overview: Overview) -> str:
    """The calls that give this model and this report again."""
    model = overview.model
    pipeline, scaler = model.pipeline, model.pipeline.scaler
    options = {
        "scale": scaler.scaling,
        "feature_range": scaler.feature_range,
        "center": scaler.center,
        "whiten": model.decomposition.whiten,
        "missing": pipeline.missing,
        "max_missing": pipeline.max_missing,
        "weights": pipeline.weights if isinstance(pipeline.weights, str) else None,
        "weight_kind": pipeline.weight_kind,
        "impute_rank": pipeline.impute_rank,
    }
    spelled = "".join(f", {k}={v!r}" for k, v in options.items() if v != FITTING.defaults[k])
    steps = ", ".join(f"prinax.steps.{step!r}" for step in model.steps)
    vector = ", weights=weights" * (pipeline.weights is True)
    kind = f", kind=prinax.kinds.{model.kind!r}" * (model.kind.name() != "classical")
    spelled += f", steps=[{steps}]" * bool(steps) + kind + vector
    spelled += ", column_weights=column_weights" * (scaler.column_weights is not None)
    flipped = ", ".join(map(str, np.flatnonzero(model.kind.signs(model.components) < 0)))
    look = "".join(
        f", {name}={repr(value) if isinstance(value, str) else name}"
        for name, value in zip(Look._fields[:3], overview.look, strict=False)
        if value is not None
    )
    plain = ', kind="classical"' * (not overview.robust)
    flip = f".flip({flipped})" if flipped else ""
    fit = f"model = prinax.fit(data, {model.n_components}{spelled}){flip}"
    if rotation := overview.rotation:
        kaiser = ", normalize=False" * (not rotation.normalized)
        fit += f"\nmodel = prinax.rotate(model, {rotation.method!r}{kaiser})"
    return f'{fit}\nprinax.report(model, data, "report.html"{look}{vector}{plain})'
