"""T² against Q, and each of them over time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from prinax.analysis.amounts import as_amounts
from prinax.analysis.outliers import Limits, Verdicts
from prinax.analysis.outliers.screening import Screening, worst_first
from prinax.core import Array
from prinax.errors import PrinaxError, counted
from prinax.schema.names import identifying
from prinax.views.plots import style
from prinax.views.plots.labels import Labels
from prinax.views.plots.marks import FULL_SIZE, date_ticks, mark_size
from prinax.views.plots.style import BLUE, GREY, INK, MANY_MARKS, PALE, RED
from prinax.views.rows import row_name
from prinax.views.sampling import SIZE, Sample, in_tail, largest, random_keys
from prinax.views.words import short

T2_LABEL, Q_LABEL = "T²: distance within the components", "Q: distance off the components"
STRETCHES = 1_000  # of a long chart: about one for each pixel
WIDE_RANGE = 12  # times the limit; beyond it a linear scale would squash the normal rows


class Screened(NamedTuple):
    """What the charts draw: all rows of a screening, or a sample of them."""

    verdicts: Verdicts
    limits: Limits
    places: Array
    numbers: Array
    names: Array | None
    n_rows: int
    n_flagged: int

    @classmethod
    def of(cls, result: Any) -> "Screened":
        if not isinstance(result, Screening):
            given = type(result).__name__
            raise PrinaxError(f"Expected the result of prinax.outliers or a check, not a {given}.")
        verdicts, rows = result.verdicts, result.rows
        count = len(verdicts.t2)
        numbers = np.arange(count) + (rows.start if isinstance(rows, range) else 0)
        names = None if isinstance(rows, range) or not identifying(rows) else np.asarray(rows)
        n_flagged = int(verdicts.flagged.sum())
        return cls(verdicts, result.limits, numbers, numbers, names, count, n_flagged)

    @classmethod
    def of_sample(cls, sample: Sample, limits: Limits) -> "Screened":
        assert sample.verdicts is not None
        rows, counts = sample.rows, (sample.n_rows, sample.n_flagged)
        return cls(sample.verdicts, limits, rows.places, rows.numbers, rows.names, *counts)

    def notes(self, drawn: int) -> tuple[str, str]:
        over = f"{self.n_flagged:,} of {self.n_rows:,} rows over a limit"
        some = f"Drawn: {drawn:,} rows, a random sample and the most extreme"
        return f"{over} (dashed, at alpha = {self.limits.alpha:g})", some * (drawn < self.n_rows)


def outliers(
    result: Any, *, labels: int = 10, size: style.Size = None, ax: Axes | None = None
) -> Axes:
    """T² against Q with their limits, from `prinax.outliers` or a monitor's `check`.

    The `labels` worst of the flagged rows of `result` are named. Returns the axes, `ax` or new ones
    in a figure of this `size` in inches.

    >>> ax = prinax.plot.outliers(prinax.outliers(cloud, 2))
    """
    return draw_outliers(Screened.of(result), style.axes(ax, size), labels)


def control_chart(
    result: Any, *, size: style.Size = None, ax: Axes | Sequence[Axes] | None = None
) -> tuple[Axes, Axes]:
    """Return two axes (`ax`) with T² and Q of a `result`, by date or else by row number.

    `size` is that of a new figure, in inches.

    >>> upper, lower = prinax.plot.control_chart(prinax.outliers(cloud, 2))
    """
    return draw_control_chart(Screened.of(result), ax, size)


def contributions(
    result: Any, row: Any = None, *, most: int = 12, size: style.Size = None, ax: Axes | None = None
) -> Axes:
    """The variables to blame in a `result`: in one `row`, by name or number, or in the flagged.

    Returns the axes, `ax` or new, with a bar for each of the `most` that contribute most.
    `size` is that of a new figure, in inches.

    >>> ax = prinax.plot.contributions(prinax.monitor(cloud, 2).check([0, 0, 0, 0, 9]))
    """
    verdicts = Screened.of(result).verdicts
    places = np.flatnonzero(verdicts.flagged)
    title = f"Mean over the {counted(len(places), 'flagged row')}"
    if row is not None:
        places = np.flatnonzero([name == row or str(name) == row for name in result.rows])[:1]
        if not len(places):
            raise PrinaxError(f"The result has no row {row!r}.")
        title = f"Row {short(row)}"
    elif not len(places):
        places, title = np.arange(len(verdicts.q)), "Mean over all rows, as none is flagged"
    ax, shares = style.axes(ax, size), result.shares(places)
    shown = np.argsort(-shares, kind="stable")[: style.checked_most(most)]
    ax.barh(
        np.arange(len(shown)), shares[shown], color=RED if verdicts.flagged[places].any() else BLUE
    )
    names = style.names_of(result.model, shown, ax)
    ax.set_yticks(np.arange(len(shown)), [style.plain(name, 200) for name in names])
    ax.set(
        ylim=(len(shown) - 0.4, -0.6),
        xlabel="Share of T² or Q, whichever is further over its limit",
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    style.note(
        ax,
        title,
        f"The first {len(shown)} of {len(shares):,} variables" * (len(shown) < len(shares)),
    )
    return ax


def draw_outliers(screened: Screened, ax: Axes, named: int = 10) -> Axes:
    verdicts, limits, places, numbers, names, *_ = screened
    points, drawn = np.column_stack([verdicts.t2, verdicts.q]), random_keys(places)
    shown = largest(-drawn, SIZE) | in_tail(verdicts.t2, drawn) | in_tail(verdicts.q, drawn)
    many, worst = shown.sum() > MANY_MARKS, worst_first(verdicts, limits)[:named]
    sizes = np.full(len(points), mark_size(shown.sum()))
    sizes[worst] = FULL_SIZE
    for rows, color, marker, growth in (
        (shown & ~verdicts.flagged, BLUE, "o", 1),
        (shown & verdicts.flagged, RED, "^", 1.6),
    ):
        look: dict[str, Any] = {"color": color, "marker": marker, "s": growth * sizes[rows]}
        ax.scatter(*points[rows].T, alpha=0.6 if many else 0.9, lw=0, rasterized=many, **look)
    _limit(ax, "x", verdicts.t2, limits.t2)
    _limit(ax, "y", verdicts.q, limits.q)
    ax.set(xlabel=T2_LABEL, ylabel=Q_LABEL if limits.q else "Q: 0, as nothing is left over")
    labels = Labels(ax)
    labels.avoid(points[shown & verdicts.flagged])
    texts = [row_name(None if names is None else names[at], numbers[at]) for at in worst]
    labels.add(points[worst], texts, INK)
    style.note(ax, *screened.notes(int(shown.sum())))
    return ax


def draw_control_chart(
    screened: Screened, ax: Axes | Sequence[Axes] | None, size: style.Size = None
) -> tuple[Axes, Axes]:
    upper, lower = style.two_panels(ax, size, stacked=True)
    verdicts, limits, times = screened.verdicts, screened.limits, _times(screened)
    order = np.argsort(times, kind="stable")
    times, dated = times[order], times.dtype.kind == "M"
    crowded = len(times) > 20 * STRETCHES
    random = np.flatnonzero(largest(-random_keys(screened.places[order]), SIZE))
    typical = np.array_split(random, STRETCHES // 2)
    for panel, title, values, limit in (
        (upper, "T² (within)", verdicts.t2[order], limits.t2),
        (
            lower,
            "Q (off)" if style.is_narrow(lower) else "Q (off the components)",
            verdicts.q[order],
            limits.q,
        ),
    ):
        peaks = np.arange(len(values))
        if len(values) <= 2 * STRETCHES:
            panel.plot(times, values, color=BLUE, linewidth=0.8, marker="." * (len(values) < 100))
        else:
            # The range of each stretch hides no spike, as drawing every nth row would.
            stretches = np.array_split(peaks, STRETCHES)
            peaks = np.array([rows[values[rows].argmax()] for rows in stretches])
            lows = np.array([rows[values[rows].argmin()] for rows in stretches])
            path = np.sort(np.concat([lows, peaks]))
            panel.plot(times[path], values[path], color=PALE if crowded else BLUE, linewidth=0.5)
        if crowded:  # The ranges fill the panel, and would hide a shift of the ordinary rows.
            middles = [rows[len(rows) // 2] for rows in typical]
            medians = [np.median(values[rows]) for rows in typical]
            panel.plot(times[middles], medians, color=BLUE, linewidth=1, zorder=2.5)
        over = peaks[values[peaks] > limit]
        points = 7 if len(over) < 30 else 4 if len(over) < 200 else 2
        panel.plot(times[over], values[over], "^", color=RED, markersize=points, markeredgewidth=0)
        _limit(panel, "y", values, limit)
        panel.set_ylabel(title)
        panel.margins(x=0.01)
    lower.sharex(upper)
    upper.tick_params(labelbottom=False)
    lower.set_xlabel("Date" if dated else "Row")
    if dated:
        date_ticks(lower.xaxis)
    else:
        lower.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        lower.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    key = "Grey: the range of the rows; blue: their median" * crowded
    style.note(upper, *screened.notes(len(times)), key)
    return upper, lower


def _times(screened: Screened) -> Array:
    """The rows' names if they are dates or rising whole numbers, and otherwise their numbers."""
    names = screened.names
    if names is None or (times := as_amounts(names)) is None:
        return screened.numbers
    usable = times.dtype.kind == "M" or ((np.diff(times) > 0).all() and not (times % 1).any())
    return times if usable and not np.isnan(times).any() else screened.numbers


def _limit(ax: Axes, axis: str, values: Array, limit: float) -> None:
    """Draw a limit, and scale the axis to show both it and the largest value."""
    top = max(limit, values[np.isfinite(values)].max(initial=0))
    if not limit:
        ax.set(**{f"{axis}lim": (-0.1, 1), f"{axis}ticks": [0]})
        return
    line = ax.axvline if axis == "x" else ax.axhline
    line(limit, color=GREY, linestyle="--", linewidth=1, zorder=3)
    if top > WIDE_RANGE * limit:
        linear = 10 ** np.floor(np.log10(limit))
        getattr(ax, f"set_{axis}scale")("symlog", linthresh=linear, linscale=0.5)
        ax.set(**{f"{axis}lim": (0, 2 * top)})
    else:
        ax.set(**{f"{axis}lim": (-0.02 * top, 1.1 * top)})
