"""One HTML file that works offline and says what a fit found."""

import os
from base64 import b64encode
from pathlib import Path
from typing import Any, Literal

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

import prinax
from prinax.analysis.outliers import Verdicts
from prinax.analysis.outliers.screening import verdict_columns, worst_first
from prinax.atomic import atomic_path
from prinax.errors import counted, printable
from prinax.model.summary import Summary, preparation
from prinax.options import FITTING, require_choice
from prinax.paths import without_folders
from prinax.results.labelled import Table
from prinax.storage import as_source
from prinax.views.plots.overview import Overview
from prinax.views.plots.style import as_model
from prinax.views.plots.weights import heaviest_variables
from prinax.views.report.explorer import explorer_data
from prinax.views.report.findings import findings
from prinax.views.words import short

MOST_BYTES = 9_300_000  # of script, pictures and data, which leaves the text its share of 10 MB
TABLE_ROWS = 20
MOST_NOTES, LONGEST_NOTE = 50, 1_000  # characters


def report(
    model: Any,
    data: Any,
    path: str | os.PathLike[str],
    *,
    color: Any = None,
    title: str | None = None,
    weights: Any = None,
    kind: Literal["robust", "classical"] = "robust",
) -> Path:
    """Write findings, figures, tables and an interactive view as one file, and return its path.

    Args:
        model: A fitted model.
        data: The data that it was fitted to.
        path: The file to write, whole or not at all.
        color: A column's name, or a value for each row. By default a label with a few groups.
        title: The heading. By default it names the data's file.
        weights: Those of the fit, if they were not a column of the data.
        kind: Of the fit that finds the unusual rows, as for `outliers`.

    >>> prinax.report(model, rows, "report.html").name
    'report.html'
    """
    model = as_model(model)
    require_choice("kind", kind, ("robust", "classical"))
    source = as_source(data, model.pipeline.column_names() if model.columns else None)
    if source.origin.paths:
        from prinax.storage.files.writing import check_outputs

        check_outputs([path], source.origin.paths)
    with atomic_path(path) as scratch:
        overview = Overview(model, source, color, weights, kind == "robust")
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
    room = MOST_BYTES - len(script.encode()) - sum(map(len, pictures.values()))
    data, drawn = explorer_data(overview, max(room, 200_000))
    said = origin.description, *overview.fitted.given.notices, *model.notices
    read, *notices = dict.fromkeys(without_folders(said, origin.paths))
    loader = PackageLoader("prinax.views.report", "page")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("report.html").render(
        title=title or f"Principal components of {short(origin.title, 100)}",
        shape=f"{counted(model.n_samples, 'row')} and {counted(model.n_features, 'column')}",
        findings=findings(overview),
        pictures=pictures,
        tables=_tables(overview),
        screen=overview.screen,
        read=printable(read),
        preparation=preparation(model) + ", with weighted rows" * bool(model.pipeline.weights),
        zscored=model.pipeline.scaler.zscored,
        eigen=model.kind.eigen,
        centred=model.pipeline.scaler.center,
        cut=model.n_features > TABLE_ROWS,
        notices=[short(notice, LONGEST_NOTE) for notice in notices[:MOST_NOTES]],
        first_row=None if rows.names is not None else rows.numbers[0] - rows.places[0],
        command="\n".join(short(line, 50_000) for line in command.split("\n")),
        solver=str(model.solver),
        version=prinax.__version__,
        data=data,
        drawn=drawn,
        plotly=script,
    )
    Path(path).write_text(page, "utf-8", "backslashreplace")


def _tables(overview: Overview) -> dict[str, list[list[str]]]:
    model, sample, components = overview.model, overview.sample, overview.components[:8]
    shown = heaviest_variables(model.components[components], TABLE_ROWS)
    values = model.loadings[shown]
    columns = {f"PC{index + 1}": values[:, index] for index in components}
    style = ".3f" if 0.1 < np.abs(values[:, 0]).max() < 1000 else ".4g"
    loadings = Table([model.feature_names[i] for i in shown], columns, "Column", style)
    tables = {"variance": Summary(model).table().cells(), "loadings": loadings.cells()}
    if overview.screen is not None and sample.verdicts is not None and sample.n_flagged:
        worst = worst_first(sample.verdicts, overview.screen.limits)[:TABLE_ROWS]
        verdicts = Verdicts._make(column[worst] for column in sample.verdicts)
        found = verdict_columns(verdicts, model.feature_names)
        titles = {"T2": "T²", "Q": "Q", "over": "Over the limit", "blame": "Largest contributions"}
        found["over"] = [text.replace("T2", "T²") for text in found["over"]]
        cells = {title: found[key] for key, title in titles.items()}
        tables["unusual"] = Table([*map(sample.rows.name, worst)], cells, "Row").cells()
    return {name: [[short(x, 120) for x in line] for line in tables[name]] for name in tables}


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
    color = f", color={overview.color!r}" if isinstance(overview.color, str) else ""
    color = color or ", color=color" * (overview.color is not None)
    plain = ', kind="classical"' * (not overview.robust)
    flip = f".flip({flipped})" if flipped else ""
    fit = f"model = prinax.fit(data, {model.n_components}{spelled}){flip}"
    return f'{fit}\nprinax.report(model, data, "report.html"{color}{vector}{plain})'
