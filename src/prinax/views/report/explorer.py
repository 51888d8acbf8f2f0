"""The data behind the report's interactive view, within a budget of bytes."""

import json
from typing import Any

import numpy as np

from prinax.analysis.outliers.screening import worst_first
from prinax.core import Array
from prinax.views.plots.colouring import Colouring, Group
from prinax.views.plots.overview import Overview
from prinax.views.plots.style import BLUE, RED, component_label
from prinax.views.sampling import random_keys, spreads
from prinax.views.words import short

WORST = 1_000  # unusual rows that are drawn besides the random ones


def explorer_data(overview: Overview, budget: int) -> tuple[str, str]:
    """JSON that is safe inside a script element, and a sentence on which rows it holds."""
    sample, screen = overview.sample, overview.screen
    if screen is None or sample.verdicts is None:
        remoteness = np.square(sample.scores / spreads(overview.model, sample.components))
        worst, kind = np.argsort(-remoteness.sum(axis=1))[: WORST // 10], "outermost"
    else:
        worst, kind = worst_first(sample.verdicts, screen.limits)[:WORST], "most unusual"
    others = np.setdiff1d(np.flatnonzero(sample.random), worst)
    rows = np.concat([worst, others[np.argsort(random_keys(sample.rows.places[others]))]])
    while True:
        fields = _fields(overview, np.sort(rows))
        text = json.dumps(fields, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")
        if (size := len(text.encode())) <= budget or len(rows) < 100:
            break
        rows = rows[: int(0.95 * len(rows) * budget / size)]
    if len(rows) == sample.n_rows:
        return text, f"All {len(rows):,} rows are drawn."
    extra = f", with the {min(len(worst), len(rows)):,} {kind}" * (len(worst) > 0)
    return text, f"A random sample is drawn{extra}: {len(rows):,} of the {sample.n_rows:,} rows."


def _fields(overview: Overview, rows: Array) -> dict[str, Any]:
    model, sample, colourings = overview.model, overview.sample, list(overview.colourings)
    if sample.verdicts is not None:
        groups = Group("usual", BLUE, "o"), Group("unusual", RED, "^")
        colourings.append(Colouring("Unusual rows", sample.verdicts.flagged.astype(int), groups))
    return {
        "axes": [component_label(model, index) for index in sample.components],
        "scores": [_rounded(column[rows]) for column in sample.scores.T],
        "names": [short(sample.rows.name(row), 60) for row in rows],
        "numbers": sample.rows.numbers[rows].tolist() if len(sample.components) == 1 else None,
        "colourings": [_colouring(colours, rows) for colours in colourings],
        "firstColouring": 0 if overview.colours else -1,
    }


def _colouring(colours: Colouring, rows: Array) -> dict[str, Any]:
    values, dated = colours.values[rows], colours.values.dtype.kind == "M"
    if dated:
        values = np.where(np.isnat(values), np.nan, values.astype("datetime64[s]").astype(float))
    cells = [None if cell != cell else cell for cell in values.tolist()]
    groups = [group._replace(name=short(group.name))._asdict() for group in colours.groups]
    title = short(colours.title, 40) or "Colour"
    return {"title": title, "groups": groups, "dated": dated, "values": cells}


def _rounded(scores: Array) -> list[float]:
    return [float(f"{score:.5g}") for score in scores.tolist()]
