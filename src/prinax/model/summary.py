"""A model in words and as a table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prinax.model.model import Model
from prinax.results.labelled import Result, Table
from prinax.results.render import Passage
from prinax.solvers.accuracy import tied

MOST_ROWS = 20
SCALINGS = {"zscore": "z-scored", "minmax": "min-max scaled", "pareto": "Pareto scaled"}
SCALINGS["binomial"] = "scaled by √(2p(1 − p))"
HEADER = ("Eigenvalue", "Share", "Cumulative", "Weighs most")


def preparation(model: Model) -> str:
    """What was done to the table, such as "log, z-scored"."""
    scaler = model.pipeline.scaler
    words = [*(step.words() for step in model.steps), SCALINGS.get(scaler.scaling, "unscaled")]
    words += ["columns weighted"] * (scaler.column_weights is not None)
    words += ["not centred"] * (not scaler.center) + ["whitened"] * model.decomposition.whiten
    return ", ".join(words)


def headline(model: Model) -> str:
    count = model.n_components
    rows = "the matrix of" if model.pipeline.of_matrix else f"{model.n_samples:,} rows ×"
    return (
        f"{model.kind.words()} of {rows} {model.n_features:,} variables "
        f"({preparation(model)}): {count:,} component{' keeps' if count == 1 else 's keep'} "
        f"{model.explained_variance_ratio.sum():.1%} of the variance"
    )


def heaviest(model: Model, component: int, count: int = 3) -> list[tuple[str, float]]:
    """The variables with the largest weights in a component, and those weights."""
    weights = model.components[component]
    # Rounded, so that exact ties come in the order of the columns.
    order = np.argsort(-np.abs(weights).round(9), kind="stable")[:count]
    return [(model.feature_names[i], float(weights[i])) for i in order if abs(weights[i]) > 1e-9]


def tied_groups(model: Model) -> list[range]:
    """Runs of components with equal eigenvalues. One may end past the last kept component."""
    values = np.append(model.eigenvalues, model.decomposition.next_eigenvalue)
    groups: list[range] = []
    for index in np.flatnonzero(tied(values, model.decomposition.tie) & ~model.decomposition.null):
        start = groups.pop().start if groups and groups[-1].stop == index + 1 else index
        groups.append(range(start, index + 2))
    return groups


def remarks(model: Model) -> list[str]:
    """What a reader must know about the result, beyond the notices on how the data was taken."""
    names = model.component_names
    found = model.kind.remarks(model.decomposition, model.pipeline.scaler)
    if count := model.n_set_aside:
        found.append(f"Set aside {count:,} of {count + model.n_samples:,} rows as outliers.")
    for group in tied_groups(model) if model.kind.eigen else ():
        last = names[group[-1]] if group[-1] < len(names) else "the first component not kept"
        found.append(
            f"{names[group[0]]} {'and' if len(group) == 2 else 'to'} {last} have equal "
            "eigenvalues: only the space they span is defined, not their directions or signs."
        )
    if null := [names[index] for index in np.flatnonzero(model.decomposition.null)]:
        which = ", ".join(null) if len(null) < 4 else f"{len(null):,} components from {null[0]} on"
        found.append(f"{which} {'has' if len(null) == 1 else 'have'} no variance beyond rounding.")
    variances = (model.std / model.scale) ** 2
    share = variances.max() / (variances.sum() or 1)
    if share > 0.5 + 1e-6 and np.count_nonzero(variances) > 1:
        advice = " Z-scoring gives each column an equal say." * (not model.pipeline.scaler.scaling)
        found.append(
            f"{model.feature_names[int(variances.argmax())]!r} alone holds {share:.1%} of the "
            f"variance, so the first component mostly repeats it.{advice}"
        )
    return found


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Result):
    model: Model
    notices: Sequence[str] = ()

    def table(self) -> Table:
        """Of many components, the first ones and the last."""
        model, shares = self.model, self.model.explained_variance_ratio
        names, running, null = model.component_names, shares.cumsum(), model.decomposition.null

        def row(index: int) -> tuple[str, ...]:
            weights = ", ".join(f"{name} {weight:+.2f}" for name, weight in heaviest(model, index))
            value, share = model.eigenvalues[index], shares[index]
            numbers = f"{value:.5g}", f"{share:.1%}", f"{running[index]:.1%}"
            return names[index], *numbers, "" if null[index] else weights

        rows = list(map(row, range(len(names) if len(names) <= MOST_ROWS else MOST_ROWS - 2)))
        if len(names) > MOST_ROWS:
            rows += [("…", "", "", "", ""), row(len(names) - 1)]
        columns = {title: [cells[at] for cells in rows] for at, title in enumerate(HEADER, 1)}
        return Table([cells[0] for cells in rows], columns, prose=True)

    def parts(self) -> Sequence[Passage]:
        model = self.model
        notes = *self.notices, *remarks(model), f"Solver: {model.solver}"
        return [headline(model), self.table(), *notes]
