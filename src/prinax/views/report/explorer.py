"""The data behind the report's interactive view, within a budget of bytes."""

import json
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from prinax.analysis.amounts import cell_text
from prinax.analysis.outliers.screening import worst_first
from prinax.core import Array
from prinax.views.loadings import communalities
from prinax.views.plots.colouring import Colouring, classify, names_rows
from prinax.views.plots.overview import Overview
from prinax.views.plots.style import component_label
from prinax.views.plots.weights import heaviest_variables
from prinax.views.report.cells import RowCells, row_cells
from prinax.views.report.units import Wording
from prinax.views.sampling import random_keys, spreads
from prinax.views.spectra import wavelengths
from prinax.views.words import brief_names, short, to_spread

WORST = 1_000  # unusual rows that are drawn besides the random ones
MOST_LABELS, LONGEST_TEXT = 50, 200
FEWEST_VARIABLES = 24  # whose values are held, to colour the rows by
CELL_BYTES = 40  # of the budget for each further value, so that they take about a quarter of it
MOST_READ = 200_000_000  # cells, of the rows that are searched for their standouts
MOST_WORK = 2e9  # multiplications, for the reasons


class Explorer(NamedTuple):
    json: str  # safe inside a script element
    drawn: str  # a sentence on which rows it holds
    n_rows: int
    n_variables: int  # whose loadings it holds
    n_components: int  # on so many components
    digits: int  # of the scores


def explorer(overview: Overview, tables: dict[str, Any], budget: int) -> Explorer:
    model, sample = overview.model, overview.sample
    worst, kind = _worst(overview)
    others = np.setdiff1d(np.flatnonzero(sample.random), worst)
    ranked = np.concat([worst, others[np.argsort(random_keys(sample.rows.places[others]))]])
    count = max(FEWEST_VARIABLES, budget // (CELL_BYTES * len(ranked)))
    held = heaviest_variables(overview.shown.components[overview.components], count)
    least = 4 * (len(held) + len(sample.components))  # bytes of a row
    ranked = ranked[: max(min(budget // least, MOST_READ // model.n_features), 2 * WORST)]
    work = 4 * model.n_features * model.n_components**2
    explained = worst[: max(int(MOST_WORK / work), 20) * (sample.verdicts is not None)]
    read = np.sort(ranked)
    cells = row_cells(overview, read, held, explained)
    labels = _labels(overview)
    variables = _variables(overview, held, cells, budget // 2)
    while True:
        rows = np.sort(ranked)
        kept = RowCells._make(part[read.searchsorted(rows)] for part in cells)
        fields = _rows(overview, rows, kept, variables["indices"]) | {"tables": tables}
        fields["labels"] = [_label(colours, texts, rows) for colours, texts in labels]
        fields["variables"] = {key: value for key, value in variables.items() if key != "indices"}
        text = _json(fields)
        if (size := len(text.encode())) <= budget or len(rows) < 100:
            break
        ranked = ranked[: int(0.95 * len(rows) * budget / size)]
    drawn = f"All {len(rows):,} rows are drawn."
    if len(rows) < sample.n_rows:
        extra = f", with the {min(len(worst), len(rows)):,} {kind}" * (len(worst) > 0)
        drawn = f"A random sample is drawn{extra}: {len(rows):,} of the {sample.n_rows:,} rows."
    counts = len(rows), len(variables["names"]), len(variables["loadings"])
    return Explorer(text, drawn, *counts, _digits(sample.scores.size))


def _digits(count: int) -> int:
    """Of each number in a table that can be taken out. A large one must be brief."""
    return 10 if count <= 20_000 else 5


def _json(fields: Any) -> str:
    text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.replace("<", r"\u003c")


def _worst(overview: Overview) -> tuple[Array, str]:
    sample, screen = overview.sample, overview.screen
    if screen is None or sample.verdicts is None:
        remoteness = np.square(sample.scores / spreads(overview.shown, sample.components))
        return np.argsort(-remoteness.sum(axis=1))[: WORST // 10], "outermost"
    # Where all rows may fit, every flagged one should have its reason.
    most = 3 * WORST if sample.is_whole else WORST
    return worst_first(sample.verdicts, screen.limits)[:most], "most unusual"


def _rows(overview: Overview, rows: Array, cells: RowCells, indices: Array) -> dict[str, Any]:
    model, sample, units = overview.shown, overview.sample, Wording(overview.model)
    named = np.isin(cells.standouts, indices) & (np.abs(cells.sizes) >= 1)
    standouts = np.where(named, indices.searchsorted(cells.standouts), -1)
    fields = {
        "axes": [component_label(model, index) for index in sample.components],
        "prefix": model.kind.prefix,
        "scores": [
            rounded(column[rows], _digits(sample.scores.size)) for column in sample.scores.T
        ],
        "names": [short(sample.rows.name(row), LONGEST_TEXT) for row in rows],
        "naming": short(sample.rows.given.naming or "", LONGEST_TEXT),
        "numbers": sample.rows.numbers[rows].tolist() if len(sample.components) == 1 else None,
        "total": sample.n_rows,
        "coloured": overview.colours is not None,
        "units": {"verb": units.verb, "usual": units.usual},
        "cells": [_values(column) for column in cells.values.T],
        "standouts": [
            {"variables": at.tolist(), "values": _values(values), "sizes": rounded(sizes, 2)}
            for at, values, sizes in zip(
                standouts.T, *(np.where(named, x, 0).T for x in cells[2:4]), strict=True
            )
        ],
        "verdicts": None,
    }
    if (verdicts := sample.verdicts) is not None:
        flagged = np.flatnonzero(verdicts.flagged[rows]).tolist()
        fields["verdicts"] = {row: cells.reasons[row] or "is over a limit." for row in flagged}
    return fields


def _variables(overview: Overview, held: Array, cells: RowCells, budget: int) -> dict[str, Any]:
    """All variables on all components; or fewer components, and then only the heavier variables."""
    model, width, places = overview.shown, overview.model.n_features, wavelengths(overview.model)
    each = 24 + 2 * np.mean([min(len(name.encode()), LONGEST_TEXT) for name in model.feature_names])
    count = int(np.clip((budget / width - each) / 10, len(overview.components), model.n_components))
    indices = np.arange(width)
    if (most := max(int(budget / (each + 10 * count)), 100)) < width:
        indices = np.linspace(0, width - 1, most).astype(int)
        if places is None:
            indices = heaviest_variables(model.components[overview.components], most)
        indices = np.union1d(indices, np.append(held, cells.standouts[:most].ravel()))
    loadings, brief = model.loadings[indices, :count], brief_names(model.feature_names)
    names = [short(model.feature_names[index], LONGEST_TEXT) for index in indices]
    # Scores times these give the table back, as in a biplot.
    stretch = (
        np.ones(count) if model.decomposition.whiten else model.decomposition.inverse_deviations
    )
    return {
        "indices": indices,
        "names": names,
        "brief": {at: brief[i] for at, i in enumerate(indices) if brief[i] != names[at]},
        "total": width,
        "loadings": [rounded(column, _digits(loadings.size)) for column in loadings.T],
        "stretch": rounded(stretch[:count], 5),
        "communalities": rounded(communalities(overview.model)[indices], 4),
        "means": _means(overview, indices),
        "places": None if places is None else rounded(places[indices], 15),
        "held": indices.searchsorted(held).tolist(),
    }


def _labels(overview: Overview) -> list[tuple[Colouring, Array | None]]:
    """Each with its cells, and that which colours the figures first."""
    rows, first = overview.sample.rows, overview.colours
    labels = [(first, rows.labels.get(first.title))] if first else []
    for name, cells in rows.labels.items():
        is_name = name == rows.given.naming and names_rows(cells)
        if len(labels) < MOST_LABELS and not is_name and not (first and name == first.title):
            labels.append((classify(name, cells), cells))
    return labels


def _label(colours: Colouring, cells: Array | None, rows: Array) -> dict[str, Any]:
    """Categories are codes of `levels`, each of which has one of the `groups`' colours."""
    values = colours.values[rows]
    label: dict[str, Any] = {"title": short(colours.title, LONGEST_TEXT) or "Colour"}
    texts = None if cells is None else [cell_text(cell) for cell in cells[rows].tolist()]
    if colours.groups:
        levels, owners = [group.name for group in colours.groups], np.arange(len(colours.groups))
        if colours.lumped and texts:
            found, firsts, codes = np.unique(np.array(texts, object), True, True)
            levels, owners, values = [x or "(missing)" for x in found], values[firsts], codes
        names = brief_names(tuple(group.name for group in colours.groups))
        groups = [
            x._replace(name=name)._asdict() for x, name in zip(colours.groups, names, strict=True)
        ]
        label |= {"levels": [short(level, LONGEST_TEXT) for level in levels], "groups": groups}
        return label | {"values": values.tolist(), "groupOf": owners.tolist()}
    if dated := values.dtype.kind == "M":
        values = np.where(np.isnat(values), np.nan, values.astype("datetime64[s]").astype(float))
    elif texts and texts != [cell_text(value) for value in values.tolist()]:
        label["texts"] = [short(text, LONGEST_TEXT) for text in texts]  # such as 007
    scale = colormaps.get_cmap(colours.colormap)(np.linspace(0, 1, 11))
    return label | {"values": rounded(values, 15), "dated": dated, "scale": [*map(to_hex, scale)]}


def _means(overview: Overview, indices: Array) -> list[float | None]:
    """In the reader's units, and each to three digits of its variable's spread."""
    model = overview.model
    means, above = Wording(model).restored(
        np.array([model.mean, model.mean + model.std])[:, indices]
    )
    texts = map(to_spread, means.tolist(), (above - means).tolist())
    return rounded(np.array([float(text.replace(",", "")) for text in texts]), 15)


def _values(values: Array) -> list[float | None]:
    """Seven digits, or more where a large offset would take them all. Whole numbers stay whole."""
    known = values[np.isfinite(values)]
    if not (known % 1).any():
        return rounded(values, 15)
    ratio = np.abs(known).max() / (np.ptp(known) or np.inf)
    return rounded(values, min(7 + int(np.log10(max(ratio, 1))), 15))


def rounded(values: Array, digits: int) -> list[float | None]:
    """As JSON spells them most briefly."""
    near = (float(f"{value:.{digits}g}") for value in values.tolist())
    return [None if x - x != 0 else int(x) if x % 1 == 0 and abs(x) < 1e15 else x for x in near]
