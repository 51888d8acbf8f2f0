"""How strongly each label goes with each component, and whether chance would do as much."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from prinax.analysis.amounts import are_codes, as_amounts
from prinax.analysis.groups import NO_GROUP, group_rows
from prinax.core import FLOAT64, Array
from prinax.model import Model
from prinax.results.labelled import Labelled, Result, Table, labelled
from prinax.steps.categories import categories_of

FEWEST_ROWS = 4
AS_GROUPS = " (as groups)"
PRINTED = 4  # components
IN_RUNS = 0.2  # the autocorrelation of label × residual, from which the usual test misleads
METHOD = (
    "For numbers and dates, r is the correlation with the scores. For groups, η is the root of "
    "the share of the scores' variance that lies between them. p is from the F test, and is not "
    "corrected for the number of tests."
)


@dataclass(frozen=True, eq=False, repr=False)
class Associations(Result):
    """Each matrix is labels × components. A label of a few whole numbers has both measures."""

    measures: tuple[str, ...]  # for each label, "r" or "η"
    strength: Labelled
    p_value: Labelled
    in_runs: tuple[str, ...]  # the labels whose tests count fewer rows, as neighbours are alike

    def table(self, most: int | None = None) -> Table:
        columns: dict[str, Array] = {"measure": np.array(self.measures, object)}
        for at, name in enumerate(self.strength.columns[:most]):
            columns |= {name: self.strength[:, at], f"{name} p": self.p_value[:, at]}
        style = {title: ".2g" if title.endswith(" p") else ".3f" for title in columns}
        return Table(self.strength.rows, columns, "label", style)

    @property
    def method(self) -> str:
        if not self.in_runs:
            return METHOD
        return (
            f"{METHOD} Neighbouring rows are alike, so the tests of {', '.join(self.in_runs)} "
            "count fewer of them."
        )

    def parts(self) -> Sequence[str | Table]:
        count = len(self.strength.columns)
        rest = [f"The first {PRINTED} of {count:,} components."] * (count > PRINTED)
        return ["Labels against the components", self.table(PRINTED), *rest, self.method]


def associations(
    model: Model, labels: Mapping[str, Array], scores: Array, weights: Array
) -> Associations | None:
    """Of the labels that vary and do not just name the rows, or None if there is none.

    `scores` are those on the model's first components. `weights` count as repeated rows.
    """
    count = scores.shape[1]
    if not count:
        return None
    scores = scores * ~model.decomposition.null[:count]
    names, measures, found, in_runs = [], [], [], []
    # A column that shaped the components goes with them by design, so no test applies to it.
    fitted = step.columns if (step := categories_of(model.steps)) else ()
    for label in (label for label in labels if label not in fitted):
        for name, measure, values in _readings(label, labels[label]):
            known = ~np.isnan(values) & (weights > 0)
            if tested := _tested(values[known], measure == "η", scores[known], weights[known]):
                names.append(name)
                measures.append(measure)
                found.append(tested[:2])
                in_runs += [name] * tested[2]
    if not names:
        return None
    axes = names, model.component_names[:count]
    strength, p_value = (labelled(x, *axes, corner="label") for x in np.stack(found, axis=1))
    return Associations(tuple(measures), strength, p_value, tuple(in_runs))


def _readings(name: str, cells: Array) -> Iterator[tuple[str, str, Array]]:
    """A label as numbers, as codes of groups, or as both. NaN is a gap."""
    if (amounts := as_amounts(cells)) is None:
        if 2 * len(set(cells.tolist())) > len(cells) + 2:  # Names, which are slow to sort.
            return
        groups, codes = group_rows(cells)
        yield name, "η", np.where(np.array(groups, object)[codes] == NO_GROUP, np.nan, codes)
    elif amounts.dtype.kind == "M":
        yield name, "r", np.where(np.isnat(amounts), np.nan, amounts.astype(FLOAT64))
    else:
        yield name, "r", amounts
        if are_codes(amounts) and len(np.unique(amounts[~np.isnan(amounts)])) > 2:
            yield name + AS_GROUPS, "η", amounts


def _tested(
    values: Array, grouped: bool, scores: Array, weights: Array
) -> tuple[Array, Array, bool] | None:
    """The strengths, their p-values, and whether any of those allows for runs."""
    from scipy.special import betainc

    levels, codes = np.unique(values, return_inverse=True)
    total, terms = weights.sum(), len(levels) - 1 if grouped else 1
    if len(values) < FEWEST_ROWS or len(levels) < 2 or (grouped and 2 * len(levels) > len(values)):
        return None
    centred = scores - weights @ scores / total
    if grouped:
        sums = np.column_stack([np.bincount(codes, weights * column) for column in centred.T])
        fitted, signs = (sums / np.bincount(codes, weights)[:, None])[codes], 1.0
    else:
        values = values - weights @ values / total
        slopes = (weights * values) @ centred / (weights @ values**2)
        fitted, signs = np.outer(values, slopes), np.sign(slopes)
    between = _ratio(weights @ fitted**2, weights @ centred**2).clip(0, 1)
    # Where both the label and the residuals run on from row to row, as in a time series, each
    # row tells less than an independent one. This is Bartlett's count of what they are worth.
    own = _autocorrelation(centred - fitted)
    both = own * _autocorrelation(fitted)
    runs = (both > IN_RUNS) & (own > 3 / np.sqrt(len(values)))
    worth = total * np.where(runs, (1 - both) / (1 + both), 1)
    p_value = betainc(np.maximum(worth - terms - 1, 1e-3) / 2, terms / 2, 1 - between)
    return signs * np.sqrt(between), p_value, bool(runs.any())


def _autocorrelation(columns: Array) -> Array:
    return _ratio((columns[1:] * columns[:-1]).sum(axis=0), np.square(columns).sum(axis=0))


def _ratio(part: Array, whole: Array) -> Array:
    return np.asarray(part / np.where(whole > 0, whole, np.inf))
