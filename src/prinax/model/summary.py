"""A model in words and as a table."""

from html import escape

import numpy as np

from prinax.errors import printable
from prinax.model.model import Model
from prinax.solvers.accuracy import tied

MOST_ROWS = 20
SCALINGS = {
    None: "unscaled",
    "zscore": "z-scored",
    "minmax": "min-max scaled",
    "pareto": "Pareto scaled",
}
HEADER = ("", "Eigenvalue", "Share", "Cumulative", "Weighs most")


def preparation(model: Model) -> str:
    """What was done to the table, such as "log, z-scored"."""
    recipe = model.recipe
    steps = [
        recipe.log,
        recipe.normalize and f"rows normalised ({recipe.normalize})",
        recipe.diff and "changes",
        recipe.lags and f"{recipe.lags} lag{'s' * (recipe.lags > 1)}",
        SCALINGS[model.scaling],
        not model.center and "not centred",
        model.whiten and "whitened",
    ]
    return ", ".join(step for step in steps if step)


def headline(model: Model) -> str:
    count = model.n_components
    return (
        f"PCA of {model.n_samples:,} rows × {model.n_features:,} variables ({preparation(model)}): "
        f"{count:,} component{' keeps' if count == 1 else 's keep'} "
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
    values = np.append(model.eigenvalues, model.next_eigenvalue)
    groups: list[range] = []
    for index in np.flatnonzero(tied(values, model.tie) & ~model.null):
        start = groups.pop().start if groups and groups[-1].stop == index + 1 else index
        groups.append(range(start, index + 2))
    return groups


def remarks(model: Model) -> list[str]:
    """What a reader must know about the result, beyond the notices on how the data was taken."""
    names, found = model.component_names, []
    for group in tied_groups(model):
        last = names[group[-1]] if group[-1] < len(names) else "the first component not kept"
        found.append(
            f"{names[group[0]]} {'and' if len(group) == 2 else 'to'} {last} have equal "
            "eigenvalues: only the space they span is defined, not their directions or signs."
        )
    if null := [name for name, is_null in zip(names, model.null, strict=True) if is_null]:
        which = ", ".join(null) if len(null) < 4 else f"{len(null):,} components from {null[0]} on"
        found.append(f"{which} {'has' if len(null) == 1 else 'have'} no variance beyond rounding.")
    variances = (model.std / model.scale) ** 2
    share = variances.max() / (variances.sum() or 1)
    if share > 0.5 + 1e-6 and np.count_nonzero(variances) > 1:
        advice = "" if model.scaling else " Z-scoring gives each column an equal say."
        found.append(
            f"{model.feature_names[int(variances.argmax())]!r} alone holds {share:.1%} of the "
            f"variance, so the first component mostly repeats it.{advice}"
        )
    return found


def variance_rows(model: Model, most: int = MOST_ROWS) -> list[tuple[str, ...]]:
    """The cells under HEADER. Of more than `most` components, the first ones and the last."""
    shares = model.explained_variance_ratio
    running = shares.cumsum()

    def row(index: int) -> tuple[str, ...]:
        weights = ", ".join(f"{name} {weight:+.2f}" for name, weight in heaviest(model, index))
        numbers = f"{model.eigenvalues[index]:.5g}", f"{shares[index]:.1%}", f"{running[index]:.1%}"
        return f"PC{index + 1}", *numbers, "" if model.null[index] else printable(weights)

    if model.n_components <= most:
        return [row(index) for index in range(model.n_components)]
    return [*map(row, range(most - 2)), ("…", "", "", "", ""), row(model.n_components - 1)]


def _footnotes(model: Model) -> list[str]:
    return [
        printable(line) for line in (*model.notices, *remarks(model), f"Solver: {model.solver}")
    ]


def as_text(model: Model) -> str:
    rows = [HEADER, *variance_rows(model)]
    widths = [max(len(row[column]) for row in rows) for column in range(4)]
    lines = ["  ".join([*map(str.rjust, row, widths), row[4]]).rstrip() for row in rows]
    return "\n".join([headline(model), *lines, *_footnotes(model)])


def as_html(model: Model) -> str:
    def line(tag: str, cells: tuple[str, ...]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line("td", row) for row in variance_rows(model))
    notes = "".join(f"<p>{escape(note)}</p>" for note in _footnotes(model))
    # The classes stop a notebook from typesetting dollar signs in names.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(headline(model))}</b></p>'
        f"<table><thead>{line('th', HEADER)}</thead><tbody>{body}</tbody></table>{notes}</div>"
    )
