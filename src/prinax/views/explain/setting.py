"""What the worked steps say about the table and its scaling, before any arithmetic."""

from collections.abc import Iterator

from prinax.fitting import Options
from prinax.model import Model
from prinax.views.words import counted, in_prose, short

SCALINGS = {
    None: (
        "The variables are not scaled, so one with larger numbers weighs more.",
        "",
    ),
    "zscore": (
        "The variables are z-scored, so each has the same say whatever its unit.",
        "divide by its standard deviation",
    ),
    "minmax": (
        "The variables are min-max scaled, so each spans the same range.",
        "divide by its range over the range wanted",
    ),
    "pareto": (
        "The variables are Pareto scaled, which is halfway between z-scoring and no scaling.",
        "divide by the square root of its standard deviation",
    ),
}


def opening(model: Model, options: Options, command: bool) -> Iterator[str]:
    """The shape and the scaling: the two usual reasons for a result that differs from a book's."""
    turn = "add --transpose" if command else "pass data.T, or prinax.read(path, transpose=True)"
    pick = "use --columns or --exclude" if command else "pass only their columns"
    yield (
        f"prinax sees {counted(model.n_samples, 'observation')} (rows) of "
        f"{counted(model.n_features, 'variable')} (columns): "
        f"{in_prose([*map(short, model.feature_names)])}. To choose among them, {pick}. "
        f"If your variables are in the rows, as in many tutorials, {turn}."
    )
    others = {"zscore": "z-score them", None: "leave them unscaled"}
    others.pop(model.scaling, None)
    spelled = [
        f"To {effect}, "
        + (f"use --scale {kind or 'none'}." if command else f"pass scale={kind!r}.")
        for kind, effect in others.items()
    ]
    yield " ".join([SCALINGS[model.scaling][0], *spelled])
    if not command:  # which has printed them already
        yield from model.notices
    if options.weights is not None:
        yield f"The rows have {options.weight_kind} weights w, which enter every sum over rows."
    recipe = model.recipe
    before = [
        recipe.log and f"taking the {recipe.log}",
        recipe.normalize and f"normalising each row ({recipe.normalize})",
        recipe.diff and "taking the change from row to row",
        recipe.lags and f"adding {counted(recipe.lags, 'earlier value')} of each column",
        model.missing != "drop" and model.gaps is not None and model.gaps.any() and "filling gaps",
    ]
    if done := [step for step in before if isinstance(step, str)]:
        yield f"This is the table after {in_prose(done)}:"


def scaling_formula(model: Model) -> tuple[str, str]:
    """How a column becomes one of Z, in words and in symbols."""
    origin = "mean" if model.center else "origin"
    actions = [f"subtract its {origin}" * bool(model.center or model.offset.any())]
    actions = [action for action in (*actions, SCALINGS[model.scaling][1]) if action]
    sentence = f"In each column, {in_prose(actions)}. Call the result Z."
    if not actions:
        sentence = "Without centring or scaling, the table stays as it is. Call it Z."
    divisor = "standard deviation" if model.scaling == "zscore" else "divisor"
    return sentence, f"z = (x − {origin}) / {divisor}" if model.scaling else f"z = x − {origin}"
