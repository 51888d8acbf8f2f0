"""What the numbers say, in sentences for a reader who does not know PCA."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from prinax.analysis.describe.measures import describe_variables
from prinax.analysis.how_many import count_by_chance
from prinax.analysis.select.selection import select_features
from prinax.core import Array
from prinax.errors import PrinaxError, counted
from prinax.fitting.weighting import has_doubtful_weights
from prinax.model import Model
from prinax.model.summary import heaviest, remarks
from prinax.views import words
from prinax.views.plots.colouring import Colouring
from prinax.views.plots.overview import Overview
from prinax.views.report.unusual import unusual_rows
from prinax.views.spectra import wavelengths
from prinax.views.words import USUAL_SHARE, Point, column, in_prose, percent, short

DESCRIBED, NAMED_COLUMNS = 8, 6
STRONG = 0.55  # of a component's largest weight
TELLING = 0.35  # the share of a component's variance that a label must account for
MOST_WORK = 5e10  # multiplications for the fit of all components, which choosing columns needs


class Finding(NamedTuple):
    title: str
    text: str
    points: tuple[Point, ...] = ()


def findings(overview: Overview) -> list[Finding]:
    model, described = overview.model, overview.components[:DESCRIBED]
    reading = "Each row has a score on each component. Which end is high is only a convention."
    if len(described) < np.count_nonzero(~model.decomposition.null):
        reading += f" These are the first {len(described)}:"
    titles = {at: f"PC{at + 1} ({percent(model.explained_variance_ratio[at])})" for at in described}
    meanings = tuple(Point(title, " ".join(_meaning(overview, at))) for at, title in titles.items())
    found = [
        Finding("How many components matter", " ".join(_how_many(overview))),
        Finding("What each component means", reading, meanings),
        Finding("Which rows are unusual", *unusual_rows(overview)),
        Finding("Which columns carry the information", _key_columns(overview)),
    ]
    if cautions := tuple(Point("", short(line, 500)) for line in _cautions(overview)):
        found.append(Finding("Take care", "", cautions))
    return found


def _cautions(overview: Overview) -> Iterator[str]:
    model, sample = overview.model, overview.sample
    if sample.n_rows != model.n_samples + model.n_set_aside:
        yield (
            f"The model was fitted to {counted(model.n_samples, 'row')}, but {sample.n_rows:,} are "
            "shown here. The shares, the loadings and the limits describe those of the fit."
        )
    if sample.n_left_out:
        yield f"Left out, for empty cells or a weight of 0: {counted(sample.n_left_out, 'row')}."
    if gaps := model.pipeline.filled_cells:
        share = percent(gaps / (model.n_samples * model.n_features))
        yield f"Filled with estimates: {counted(gaps, 'empty cell')}, {share} of the table."
    yield from remarks(model)


def _how_many(overview: Overview) -> Iterator[str]:
    model = overview.model
    shares, count = model.explained_variance_ratio, model.n_components
    two = f", and the first two {percent(shares[:2].sum())}" * (count > 2)
    yield f"The first component holds {percent(shares[0])} of the variation between the rows{two}."
    if 2 < (enough := words.fewest_passing(shares, USUAL_SHARE)) < count:
        yield f"It takes {enough:,} to pass {USUAL_SHARE:.0%}."
    if count == 1:
        yield "It is the only one kept here."
    else:
        yield f"The {count:,} components kept here hold {percent(shares.sum())}."
    complete = model.decomposition.discarded is not None
    if (
        complete
        and model.pipeline.scaler.center
        and model.n_features > 1
        and not has_doubtful_weights(model)
    ):
        clear = count_by_chance(model, overview.fitted.stepped())
        which = {0: "None is", 1: "Only the first is"}.get(clear, f"The first {clear:,} are")
        yield f"{which} stronger than unrelated columns would give by chance (parallel analysis)."
        if 0 < clear < count:
            yield "The later ones hold finer detail, which may be partly noise."


def _meaning(overview: Overview, index: int) -> Iterator[str]:
    model, sample = overview.model, overview.sample
    weights = model.components[index]
    strong = np.abs(weights) >= STRONG * np.abs(weights).max()
    high, low = (_columns(model, weights, strong & side) for side in (weights > 0, weights < 0))
    up, down = (
        f"{names} {'is' if np.count_nonzero(strong & side) == 1 else 'are'}"
        for names, side in ((high, weights > 0), (low, weights < 0))
    )
    if not model.kind.linear and (link := _straightest(model, index)) < STRONG:
        yield f"is curved: no column follows it closely in a straight line (|r| ≤ {link:.2f})."
    elif high and low:
        yield f"is a contrast: it is high where {up} high, and {down} low."
    elif strong.all() and len(strong) > 2:
        yield f"is an overall level: it is high where all columns are {'high' if high else 'low'}."
    else:
        yield f"is high where {up} high." if high else f"is high where {down} low."
    scores = sample.of([index])[:, 0]
    if sample.is_whole and sample.rows.names is not None:
        top, bottom = (short(sample.rows.name(int(at(scores)))) for at in (np.argmax, np.argmin))
        yield f"The top score goes to {top}, the bottom one to {bottom}."
    links = [_link(scores, colours, sample.random) for colours in _telling(overview)]
    if (best := max(links, default=(0, "")))[0] > TELLING:
        yield best[1]


def _straightest(model: Model, index: int) -> float:
    return float(np.abs(describe_variables(model).correlation[:, index]).max())


def _telling(overview: Overview) -> list[Colouring]:
    """The colourings that are neither a variable nor just the rows' numbers."""
    index = overview.fitted.given.naming
    others = (x for x in overview.colourings if x.title not in overview.model.feature_names)
    return [x for x in others if x.title != index or x.values.dtype.kind == "M"]


def _columns(model: Model, weights: Array, chosen: Array) -> str:
    """The chosen columns by name, the heaviest first; those of a spectrum as its stretches."""
    names, places, indices = model.feature_names, wavelengths(model), np.flatnonzero(chosen)
    if places is None or not len(indices):
        order = indices[np.argsort(-np.abs(weights[indices]).round(9), kind="stable")]
        return in_prose([column(names[index]) for index in order], 4)
    joined = (np.diff(indices) == 1) & ~np.isnan(np.diff(places[indices]))
    runs = np.split(indices, np.flatnonzero(~joined) + 1)
    runs.sort(key=lambda run: -np.square(weights[run]).sum())
    ends = ((names[run[0]], names[run[-1]]) for run in runs)
    return in_prose([column(a) if a == b else f"columns {short(a)}–{short(b)}" for a, b in ends], 3)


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
    leading = [heaviest(model, index, 1)[0][0] for index in overview.components[:NAMED_COLUMNS]]
    return (
        f"The columns that weigh most in the first components are "
        f"{in_prose([column(name) for name in dict.fromkeys(leading)])}. No full search for the "
        "best few columns was made for this table; prinax select makes one."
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
    names = [column(model.feature_names[index]) for index in selection.indices[:count]]
    best = f"On its own, {names[0]} accounts for {percent(running[0])} of the table's variation"
    if count == 1:
        return f"{best}, as the other columns largely follow it."
    share = f"{percent(running[count - 1])} from {count} of the {model.n_features:,} columns"
    return f"{best}. Together with {in_prose(names[1:])}, that is {share}."
