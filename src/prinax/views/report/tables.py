"""The report's tables: as much of each as is worth reading, and all of it to take out."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from prinax.analysis.outliers import Verdicts
from prinax.analysis.outliers.screening import verdict_columns, worst_first
from prinax.model import Model
from prinax.model.summary import Summary
from prinax.results.labelled import Table
from prinax.views.loadings import communalities
from prinax.views.plots.overview import Overview
from prinax.views.plots.weights import heaviest_variables
from prinax.views.rotated import is_oblique
from prinax.views.sampling import EXTREMES
from prinax.views.words import brief_names, short

TABLE_ROWS, TABLE_COMPONENTS = 20, 8
MOST_TAKEN = 5_000  # unusual rows

Lines = list[list[Any]]


class Tables(NamedTuple):
    shown: dict[str, Lines]
    whole: dict[str, Lines]  # The page makes the loadings and the scores from the explorer's data.


def tables(overview: Overview) -> Tables:
    model = overview.shown
    summary = Summary(model).table()
    if not model.kind.eigen:
        columns = {t.replace("Eigenvalue", "Variance"): x for t, x in summary.columns.items()}
        summary = replace(summary, columns=columns)
    shown = {"variance": replace(summary, corner="Component"), "loadings": _loadings(overview)}
    whole = {"variance": _variance(model)}
    if (rotation := overview.rotation) and is_oblique(model):
        whole["correlations"] = replace(rotation.correlations.table(), corner="Component")
        shown["correlations"] = replace(whole["correlations"], style=".3f")
    if found := overview.associations:
        whole["associations"], cells = found.table(), {"Measure": list(found.measures)}
        for at, name in enumerate(found.strength.columns):
            pairs = zip(found.strength[:, at], found.p_value[:, at], strict=True)
            cells[name] = [f"{strength:z.2f} ({_p_value(p)})" for strength, p in pairs]
        shown["associations"] = Table(found.strength.rows, cells, "Label")
    if overview.screen is not None and overview.sample.n_flagged:
        shown["unusual"] = _unusual(overview, TABLE_ROWS)
        # Further down, a sample no longer holds every one.
        whole["unusual"] = _unusual(overview, MOST_TAKEN if overview.sample.is_whole else EXTREMES)
    rows = range(min(5, len(overview.sample.scores)))
    scores = zip(
        model.component_names, overview.sample.scores[rows, :TABLE_COMPONENTS].T, strict=False
    )
    shown["scores"] = Table([*map(overview.sample.rows.name, rows)], dict(scores), "Row")
    cut = {name: [[short(x, 200) for x in line] for line in shown[name].cells()] for name in shown}
    return Tables(cut, {name: _lines(table) for name, table in whole.items()})


def _p_value(p: float) -> str:
    return "p<0.001" if p < 0.001 else f"p={p:.3f}"


def _variance(model: Model) -> Table:
    shares, title = model.explained_variance_ratio, "eigenvalue" if model.kind.eigen else "variance"
    columns = {title: model.eigenvalues, "share": shares, "cumulative": shares.cumsum()}
    return Table(model.component_names, columns, "component")


def _loadings(overview: Overview) -> Table:
    model, components = overview.shown, overview.components[:TABLE_COMPONENTS]
    shown = heaviest_variables(model.components[components], TABLE_ROWS)
    values, names = model.loadings[shown], brief_names(model.feature_names, 60)
    columns = {model.component_names[index]: values[:, index] for index in components}
    style = dict.fromkeys(columns, ".3f" if 0.1 < np.abs(values[:, 0]).max() < 1000 else ".4g")
    columns["Communality"], style["Communality"] = communalities(overview.model)[shown], ".3f"
    return Table([names[index] for index in shown], columns, "Column", style)


def _unusual(overview: Overview, most: int) -> Table:
    sample, screen = overview.sample, overview.screen
    assert screen is not None
    assert sample.verdicts is not None
    worst = worst_first(sample.verdicts, screen.limits)[:most]
    verdicts = Verdicts._make(column[worst] for column in sample.verdicts)
    found = verdict_columns(verdicts, tuple(brief_names(overview.model.feature_names, 40)))
    found["over"] = [text.replace("T2", "T²") for text in found["over"]]
    titles = {"T2": "T²", "Q": "Q", "over": "Over the limit", "blame": "Largest contributions"}
    cells = {title: found[key] for key, title in titles.items()}
    return Table([*map(sample.rows.name, worst)], cells, "Row")


def _lines(table: Table) -> Lines:
    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return short(value, 200)
        return float(f"{value:.10g}") if np.isfinite(value) else None

    rows = zip(table.rows, *table.columns.values(), strict=True)
    return [[table.corner, *table.columns], *([*map(cell, row)] for row in rows)]
