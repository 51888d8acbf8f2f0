"""One HTML file that works offline and says what a fit found."""

import os
from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

import prinax
from prinax.analysis.outliers.distances import Verdicts
from prinax.analysis.outliers.screening import verdict_columns, worst_first
from prinax.atomic import atomic_path
from prinax.errors import printable
from prinax.model.summary import HEADER, preparation, variance_rows
from prinax.results.labelled import Table
from prinax.solvers.signs import rule_signs
from prinax.storage.opening import as_source
from prinax.views.plots.overview import Overview
from prinax.views.plots.style import as_model
from prinax.views.plots.weights import heaviest_variables
from prinax.views.report.explorer import explorer_data
from prinax.views.report.findings import findings
from prinax.views.words import counted, short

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
) -> Path:
    """Write findings, figures, tables and an interactive view as one file, and return its path.

    Args:
        model: A fitted model.
        data: The data that it was fitted to.
        path: The file to write, whole or not at all.
        color: A column's name, or a value for each row. By default a label with a few groups.
        title: The heading. By default it names the data's file.
        weights: Those of the fit, if they were not a column of the data.
    """
    model = as_model(model)
    source = as_source(data, model.columns)
    if (table := getattr(source, "table", None)) is not None:
        from prinax.storage.files.writing import check_outputs

        sheets = [table.metadata.sheet] if table.metadata else []
        check_outputs([path], map(_path_of, (*table.files, *sheets)))
    with atomic_path(path) as scratch:
        overview = Overview(model, source, color, weights)
        write_report(overview, scratch, _python(overview), title)
    return Path(path)


def _path_of(part: Any) -> str:
    return str(part.place.partition(", sheet '")[0])


def write_report(
    overview: Overview, path: str | os.PathLike[str], command: str, title: str | None = None
) -> None:
    from plotly.offline import get_plotlyjs

    model, table = overview.model, getattr(overview.fitted.given, "table", None)
    rows, script = overview.sample.rows, get_plotlyjs()
    pictures = {
        name: b64encode(overview.picture(name, "svg")).decode()
        for name in overview.figure_names()
        if name != "scores_3d"  # The interactive view does that better.
    }
    room = MOST_BYTES - len(script.encode()) - sum(map(len, pictures.values()))
    data, drawn = explorer_data(overview, max(room, 200_000))
    notices = list(dict.fromkeys([*overview.fitted.given.notices, *model.notices]))
    pages = Environment(
        loader=PackageLoader("prinax.views.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    page = pages.get_template("report.html").render(
        title=title or f"Principal components of {_name(table)}",
        shape=f"{counted(model.n_samples, 'row')} and {counted(model.n_features, 'column')}",
        findings=findings(overview),
        pictures=pictures,
        tables=_tables(overview),
        screen=overview.screen,
        read=table and printable(table.description),
        preparation=preparation(model) + ", with weighted rows" * bool(model.weights),
        zscored=model.scaling == "zscore",
        centred=model.center,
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


def _name(table: Any) -> str:
    if table is None:
        return "a table"
    more = len(table.files) - 1
    return short(Path(_path_of(table.files[0])).name, 80) + f" and {more:,} more" * (more > 0)


def _tables(overview: Overview) -> dict[str, list[list[str]]]:
    model, sample, components = overview.model, overview.sample, overview.components[:8]
    shown = heaviest_variables(model.components[components], TABLE_ROWS)
    values = model.loadings[shown]
    columns = {f"PC{index + 1}": values[:, index] for index in components}
    style = ".3f" if 0.1 < np.abs(values[:, 0]).max() < 1000 else ".4g"
    loadings = Table([model.feature_names[i] for i in shown], columns, "Column", style)
    tables: dict[str, Any] = {
        "variance": [HEADER, *variance_rows(model)],
        "loadings": loadings.cells(),
    }
    if overview.screen is not None and sample.verdicts is not None and sample.n_flagged:
        worst = worst_first(sample.verdicts, overview.screen.limits)[:TABLE_ROWS]
        verdicts = Verdicts._make(column[worst] for column in sample.verdicts)
        found = verdict_columns(verdicts, model.feature_names)
        titles = {"T2": "T²", "Q": "Q", "over": "Over the limit", "blame": "Largest contributions"}
        found["over"] = [text.replace("T2", "T²") for text in found["over"]]
        cells = {title: found[key] for key, title in titles.items()}
        tables["unusual"] = Table([*map(sample.rows.name, worst)], cells, "Row").cells()
    return {
        name: [[short(cell, 120) for cell in line] for line in lines]
        for name, lines in tables.items()
    }


def _python(overview: Overview) -> str:
    """The calls that give this model and this report again."""
    model = overview.model
    options = {
        "scale": model.scaling,
        "feature_range": model.scaling == "minmax" and model.feature_range,
        **model.recipe._asdict(),
        "whiten": model.whiten,
        "missing": model.missing != "error" and model.missing,
        "weights": isinstance(model.weights, str) and model.weights,
        "weight_kind": not np.isclose(overview.fitted.weight_factor, 1) and "relative",
    }
    spelled = "".join(f", {name}={value!r}" for name, value in options.items() if value)
    vector = ", weights=weights" * (model.weights is True)
    spelled += ", center=False" * (not model.center) + vector
    flipped = ", ".join(map(str, np.flatnonzero(rule_signs(model.components) < 0)))
    color = f", color={overview.color!r}" if isinstance(overview.color, str) else ""
    color = color or ", color=color" * (overview.color is not None)
    flip = f".flip({flipped})" if flipped else ""
    return (
        f"model = prinax.fit(data, {model.n_components}{spelled}){flip}\n"
        f'prinax.report(model, data, "report.html"{color}{vector})'
    )
