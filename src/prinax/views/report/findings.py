"""What the numbers say, in sentences for a reader who does not know PCA."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from prinax.analysis.association import AS_GROUPS, Associations
from prinax.analysis.describe.measures import describe_variables
from prinax.analysis.how_many import Counts
from prinax.analysis.select.selection import select_features
from prinax.core import Array
from prinax.errors import PrinaxError, counted
from prinax.model import Model
from prinax.model.summary import remarks
from prinax.views import words
from prinax.views.plots.colouring import Colouring, label_colourings
from prinax.views.plots.overview import Overview
from prinax.views.plots.style import component_label
from prinax.views.report.analysed import analysed
from prinax.views.report.units import Wording
from prinax.views.report.unusual import unusual_rows
from prinax.views.spectra import wavelengths
from prinax.views.words import (
    USUAL_SHARE,
    Point,
    brief_names,
    column,
    distinct,
    in_prose,
    percent,
    short,
)

DESCRIBED, NAMED_COLUMNS, NAMED_LABELS = 8, 6, 8
NOTABLE = 0.25  # r or η
STRONG = 0.55  # of a component's largest weight
TELLING = 0.35  # the share of a component's variance that a label must account for
MOST_WORK = 5e10  # multiplications for the fit of all components, which choosing columns needs


class Finding(NamedTuple):
    title: str
    text: str
    points: tuple[Point, ...] = ()


def findings(overview: Overview) -> list[Finding]:
    model, described = overview.shown, overview.components[:DESCRIBED]
    reading = "Each row has a score on each component. Which end is high is only a convention."
    if len(described) < np.count_nonzero(~model.decomposition.null):
        reading += f" These are the first {len(described)}:"
    titles = (component_label(model, at).replace(" of the variance", "") for at in described)
    telling = _telling(overview)
    meanings = (" ".join(_meaning(overview, at, telling)) for at in described)
    found = [
        Finding("What was analysed", "", tuple(Point("", line) for line in analysed(overview))),
        Finding("How many components matter", " ".join(_how_many(overview))),
        Finding("What each component means", reading, tuple(map(Point, titles, meanings))),
    ]
    if overview.associations:
        found.append(Finding("Which labels go with them", "", _labels(overview.associations)))
    found.append(Finding("Which rows are unusual", *unusual_rows(overview)))
    found.append(Finding("Which columns carry the information", _key_columns(overview)))
    if cautions := tuple(Point("", short(line, 500)) for line in _cautions(overview)):
        found.append(Finding("Take care", "", cautions))
    return found


def _labels(found: Associations) -> tuple[Point, ...]:
    """The strongest first. The bar for each test allows for those of the other components."""
    sizes = np.abs(found.strength) * (found.p_value < 0.05 / found.p_value.shape[1])
    names, points = distinct(list(found.strength.rows), 40), []
    # A label of codes has a second row, which is news only where its groups are out of order.
    rows = list(found.strength.rows)
    adding = [
        at
        for at, name in enumerate(rows)
        if not (
            at and name == rows[at - 1] + AS_GROUPS and (sizes[at] < sizes[at - 1] + 0.15).all()
        )
    ]
    for at in sorted(adding, key=lambda at: -sizes[at].max())[:NAMED_LABELS]:
        measure, strengths, components = (
            found.measures[at],
            found.strength[at],
            found.strength.columns,
        )
        style = "+.2f" if measure == "r" else ".2f"
        clear = np.flatnonzero(sizes[at] >= NOTABLE)
        links = [f"{components[i]} ({measure} = {strengths[i]:{style}})" for i in clear]
        text = f"goes with {in_prose(links)}.".replace("-", "−")
        points.append(Point(names[at], text if links else "goes clearly with none of them."))
    return tuple(points)


def _cautions(overview: Overview) -> Iterator[str]:
    model, sample = overview.model, overview.sample
    if sample.n_rows != model.n_samples + model.n_set_aside:
        yield (
            f"The model was fitted to {counted(model.n_samples, 'row')}, but {sample.n_rows:,} are "
            "shown here. The shares, the loadings and the limits describe those of the fit."
        )
    yield from remarks(model)


def _how_many(overview: Overview) -> Iterator[str]:
    model, counts = overview.model, overview.counts
    shares, count = model.explained_variance_ratio, model.n_components
    if counts is not None:
        yield from _recommended(counts)
    two = f", and the first two {percent(shares[:2].sum())}" * (count > 2)
    first = "Before the rotation, the first" if overview.rotation else "The first"
    yield f"{first} component holds {percent(shares[0])} of the variation between the rows{two}."
    if counts is None and 2 < (enough := words.fewest_passing(shares, USUAL_SHARE)) < count:
        yield f"It takes {enough:,} to pass {USUAL_SHARE:.0%}."
    if count == 1:
        yield "It is the only one shown here."
    else:
        yield f"The {count:,} components shown here hold {percent(shares.sum())}."
    if counts is None and model.n_features > 1:
        yield "The tests for how many stand out from chance do not apply to this fit."
    elif counts is not None and counts.recommended > count:
        yield "A fit with more components would show the others."
    elif counts is not None and counts.recommended < count and not overview.rotation:
        yield "The later ones hold finer detail, which may be partly noise."


def _recommended(counts: Counts) -> Iterator[str]:
    count = counts.recommended
    share = percent(counts.eigenvalues[:count].sum() / (counts.eigenvalues.sum() or 1))
    yield (
        f"Keep {counted(count, 'component')}, with {share} of the variation."
        if count
        else "Keep none."
    )
    yield counts.reason


def _meaning(overview: Overview, index: int, telling: list[Colouring]) -> Iterator[str]:
    model, sample = overview.shown, overview.sample
    weights, changes = model.components[index], Wording(model).are_changes
    strong = np.abs(weights) >= STRONG * np.abs(weights).max()

    def clause(side: Array, high: bool) -> str:
        names, one = _columns(model, weights, strong & side), int(np.sum(strong & side)) == 1
        if changes:
            return names and f"{names} {'rise' if high else 'fall'}{'s' * one}"
        return names and f"{names} {'is' if one else 'are'} {'high' if high else 'low'}"

    up, down = clause(weights > 0, True), clause(weights < 0, False)
    if not model.kind.linear and (link := _straightest(model, index)) < STRONG:
        yield f"is curved: no column follows it closely in a straight line (|r| ≤ {link:.2f})."
    elif up and down:
        yield f"is a contrast: it is high where {up}, and {down}."
    elif strong.all() and len(strong) > 2 and changes:
        yield f"is a common move: it is high where all columns {'rise' if up else 'fall'}."
    elif strong.all() and len(strong) > 2:
        yield f"is an overall level: it is high where all columns are {'high' if up else 'low'}."
    else:
        yield f"is high where {up or down}." if up or down else "has no variance."
    scores = sample.of([index])[:, 0]
    if sample.is_whole and sample.rows.names is not None:
        ends = [sample.rows.name(int(at(scores))) for at in (np.argmax, np.argmin)]
        top, bottom = distinct(ends, 40)
        yield f"The top score goes to {top}, the bottom one to {bottom}."
    links = [_link(scores, colours, sample.random) for colours in telling]
    if (best := max(links, default=(0, "")))[0] > TELLING:
        yield best[1]


def _straightest(model: Model, index: int) -> float:
    return float(np.abs(describe_variables(model).correlation[:, index]).max())


def _telling(overview: Overview) -> list[Colouring]:
    """The colourings that are neither a variable nor just the rows' numbers."""
    index = overview.fitted.given.naming
    colourings = [*filter(None, [overview.colours]), *label_colourings(overview.sample.rows)[:50]]
    others = (x for x in colourings if x.title not in overview.model.feature_names)
    return [x for x in others if x.title != index or x.values.dtype.kind == "M"]


def _columns(model: Model, weights: Array, chosen: Array) -> str:
    """The chosen columns by name, the heaviest first; those of a spectrum as its stretches."""
    names, places, indices = model.feature_names, wavelengths(model), np.flatnonzero(chosen)
    if places is None or not len(indices):
        order = indices[np.argsort(-np.abs(weights[indices]).round(9), kind="stable")]
        named = [column(names, index) for index in order[:5]]
        return in_prose(named + [""] * len(order[5:]), 4)  # The others are only counted.
    joined = (np.diff(indices) == 1) & ~np.isnan(np.diff(places[indices]))
    runs = np.split(indices, np.flatnonzero(~joined) + 1)
    runs.sort(key=lambda run: -np.square(weights[run]).sum())
    brief = brief_names(names, 40)
    ends = ((run[0], run[-1]) for run in runs)
    return in_prose(
        [column(names, a) if a == b else f"columns {brief[a]}–{brief[b]}" for a, b in ends], 3
    )


def _link(scores: Array, colours: Colouring, random: Array) -> tuple[float, str]:
    """How much of the scores' variance a label accounts for, and the sentence that says so."""
    known = random & ~np.isnan(colours.values)
    scores, values = scores[known], colours.values[known]
    title = f"“{short(colours.title)}”" if colours.title else "the colour"
    if len(scores) < 10 or colours.lumped or not np.ptp(scores) or values.min() == values.max():
        return 0, ""
    if not colours.groups:
        r = np.corrcoef(scores, values.astype(float))[0, 1]
        when = "over time" if values.dtype.kind == "M" else f"as {title} goes up"
        return r**2, f"It {'rises' if r > 0 else 'falls'} {when} (correlation {r:.2f})."
    present, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    means = np.bincount(codes, scores) / counts
    if len(scores) <= 2 * len(means):
        return 0, ""
    # Adjusted, as many small groups account for much by chance alone.
    within = np.square(scores - means[codes]).sum() / (len(scores) - len(means))
    top, bottom = (short(colours.groups[present[at(means)]].name) for at in (np.argmax, np.argmin))
    sentence = f"It sets the groups of {title} apart, from {bottom} (low) to {top} (high)."
    return 1 - within / scores.var(ddof=1), sentence


def _key_columns(overview: Overview) -> str:
    model = overview.model
    n, d = model.n_samples, model.n_features
    if d == 1:
        return "There is only one column."
    if n * d * min(n, d) < MOST_WORK and min(n, d) <= 2_000:
        with suppress(PrinaxError):
            return _selected(overview)
    leading = np.abs(model.components[overview.components[:NAMED_COLUMNS]]).round(9).argmax(axis=1)
    names = in_prose([column(model.feature_names, at) for at in dict.fromkeys(leading)])
    return (
        f"The columns that weigh most in the first components are {names}. No full search for "
        "the best few columns was made for this table; prinax select makes one."
    )


def _selected(overview: Overview) -> str:
    model, rows = overview.model, overview.fitted.decomposed()
    for step in model.steps:
        step.check("select_features")
    most = min(NAMED_COLUMNS, model.n_features - 1)
    scaler = model.pipeline.scaler
    selection = select_features(
        rows, most, scale=scaler.scaling, center=scaler.center, column_weights=scaler.column_weights
    )
    running = np.asarray(selection.cumulative)
    count = min(most, int(running.searchsorted(USUAL_SHARE)) + 1)
    names = [column(model.feature_names, index) for index in selection.indices[:count]]
    best = f"On its own, {names[0]} accounts for {percent(running[0])} of the table's variation"
    if count == 1:
        return (
            best
            + ", as the other columns largely follow it" * bool(running[0] >= USUAL_SHARE)
            + "."
        )
    share = f"{percent(running[count - 1])} from {count} of the {model.n_features:,} columns"
    return f"{best}. Together with {in_prose(names[1:])}, that is {share}."
