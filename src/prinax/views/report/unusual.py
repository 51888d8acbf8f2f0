"""Which rows are unusual and why, in sentences."""

import numpy as np

from prinax.analysis.outliers.screening import expected_flags, worst_first
from prinax.views.plots.overview import Overview
from prinax.views.rows import Head, first_rows
from prinax.views.sampling import Screen
from prinax.views.words import Point, column, in_prose, short, to_spread

NAMED_ROWS = 5


def unusual_rows(overview: Overview) -> tuple[str, tuple[Point, ...]]:
    """A paragraph on how many there are, and one for each of the worst."""
    sample, screen = overview.sample, overview.screen
    if screen is None or sample.verdicts is None:
        return f"The rows could not be checked. {overview.why_unscreened}", ()
    count, chance = sample.n_flagged, expected_flags(sample.n_rows, screen.limits)
    if not count:
        return f"None of the {sample.n_rows:,} rows stands out more than chance allows.", ()
    by_chance = f"about {chance:,.0f}" if chance >= 0.95 else "none or one"
    text = (
        f"Of the {sample.n_rows:,} rows, {count:,} {'is' if count == 1 else 'are'} over a limit "
        f"for unusual rows, where chance alone would put {by_chance}. A row just over the limit "
        "may well be ordinary, and one far over it is worth a look."
    )
    picked, verdicts = sample.rows, sample.verdicts
    worst = worst_first(verdicts, screen.limits)[:NAMED_ROWS]
    found = first_rows(overview.fitted, len(worst), picked.places[worst])
    reasons = []
    for at in worst:
        name = short(picked.name(at), 40)
        name = f"R{name[1:]}" if name.startswith("row ") else name
        row = Head._make(part[found.places.searchsorted(picked.places[at])] for part in found)
        blamed = verdicts.blame(at, screen.model.feature_names)
        reasons.append(Point(name, _reason(screen, row, verdicts.t2[at], verdicts.q[at], blamed)))
    return text + " These are furthest over:" * (count > NAMED_ROWS), tuple(reasons)


def _reason(screen: Screen, row: Head, t2: float, q: float, blamed: list[tuple[str, float]]) -> str:
    model, limits = screen
    t2, q, values = t2 / limits.t2, q / (limits.q or np.inf), row.values
    if t2 > q:
        what, expected, against = "is extreme", model.mean, "against an average of"
    else:
        what, against = "breaks the usual pattern", "where its other columns suggest"
        components = model.components[~model.decomposition.null]
        z = (values - model.offset) / model.scale
        # A value draws its own reconstruction towards itself. Dividing by the share of its
        # column that lies off the components gives what the other columns alone would predict.
        outside = np.maximum(1 - np.square(components).sum(axis=0), 1e-9)
        expected = values - (z - z @ components.T @ components) / outside * model.scale
    verdict = f"{what} ({max(t2, q):,.{1 if max(t2, q) >= 1.05 else 2}f} times the limit)"
    if sum(share for _, share in blamed) < 0.15:
        return f"{verdict}, by a little in each of many columns."
    causes = []
    for name, share in blamed[:2]:
        if share < 0.4 * blamed[0][1]:
            continue
        index = model.feature_names.index(name)
        cause = f"{column(name)} is {'high' if values[index] > expected[index] else 'low'}"
        if row.filled[index]:
            cause += " (an estimate, as its cell is empty)"
        elif not any(step.alters for step in model.steps):  # The values are the table's own.
            own, usual = (to_spread(x[index], model.std[index]) for x in (values, expected))
            cause += f" ({own}, {against} {usual})"
        causes.append(cause)
    return f"{verdict}. Above all, {in_prose(causes)}."
