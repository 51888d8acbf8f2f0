"""What was analysed, in the reader's words."""

import re
from collections.abc import Iterator

import numpy as np

from prinax.errors import MARK, Message, counted
from prinax.schema.names import made_up
from prinax.steps import Diff, Lags, Log, Step
from prinax.steps.categories import Categories
from prinax.views.explain.setting import SCALINGS
from prinax.views.plots.overview import Overview
from prinax.views.rotated import is_oblique
from prinax.views.words import brief_names, distinct, in_prose, percent, short


def without_options(text: str) -> str:
    """A message without its advice, which a reader of the report cannot take."""
    sentences = re.split(r"(?<=\.) (?=[A-Z\0])", Message(text).template)
    return " ".join(sentence for sentence in sentences if MARK not in sentence)


def analysed(overview: Overview) -> Iterator[str]:
    model, pipeline = overview.model, overview.model.pipeline
    names = in_prose(brief_names(model.feature_names, 40), 12 if model.n_features < 30 else 3)
    yield f"{counted(model.n_samples, 'row')} and {counted(model.n_features, 'column')}: {names}."
    yield from map(_of_step, model.steps)
    yield f"The columns are {SCALINGS[pipeline.scaler.scaling]}."
    if not pipeline.scaler.center:
        yield "The averages were not taken off, so the first component mostly shows the level."
    if pipeline.scaler.column_weights is not None:
        yield "Some columns were given more weight than others."
    if pipeline.weights:
        by = f" by {short(pipeline.weights)}" if isinstance(pipeline.weights, str) else ""
        yield f"The rows are weighted{by}."
    if (count := pipeline.filled_cells) and pipeline.gaps is not None:
        share = percent(count / ((model.n_samples + model.n_set_aside) * model.n_features))
        how = "from the rest of the row" if pipeline.impute_rank else "the column's average"
        most = brief_names(model.feature_names, 40)[int(np.argmax(pipeline.gaps))]
        yield (
            f"Filled with estimates: {counted(count, 'empty cell')}, {share} of the table ({how}). "
            f"{most} had the most, {pipeline.gaps.max():,.0f}."
        )
    if left_out := overview.sample.n_left_out:
        yield f"Left out, for empty cells or a weight of 0: {counted(left_out, 'row')}."
    if pipeline.aside:
        columns = pipeline.columns or made_up(pipeline.n_columns)
        aside = in_prose(distinct([columns[at] for at in pipeline.aside], 40))
        yield f"Set aside, for too many empty cells: {aside}."
    used = {name for step in model.steps for name in step.labels()}
    if labels := [name for name in overview.sample.rows.labels if name and name not in used]:
        yield f"Not analysed, but kept as labels of the rows: {in_prose(distinct(labels, 40))}."
    if model.kind.name() != "classical":
        yield f"Method: {model.kind.words()}."
    if rotation := overview.rotation:
        related = "free to correlate" if is_oblique(overview.shown) else "unrelated"
        yield (
            f"The components were rotated ({rotation.method}), so that each column counts in few "
            f"of them. They are called RC1, RC2, …, are {related}, and together hold the same "
            "variation as before."
        )


def _of_step(step: Step) -> str:
    if isinstance(step, Diff):
        return "The changes from each row to the next in time were analysed, not the levels."
    if isinstance(step, Log):
        return f"Logarithms were taken ({step.words()}), so ratios count and not differences."
    if isinstance(step, Categories):
        return f"Each category of {in_prose(distinct(step.columns, 40))} is a column of 0 and 1."
    if isinstance(step, Lags):
        return f"Each row also holds the values of the {counted(step.n, 'row')} before it."
    return short(f"The table was prepared: {step.words()}.", 300)
