"""What the worked steps say about the table and its scaling, before any arithmetic."""

from collections.abc import Iterator

from prinax.errors import Message, counted, option
from prinax.fitting import Request
from prinax.model import Model
from prinax.views.words import in_prose, short

SCALINGS = {
    None: "not scaled, so one with larger numbers weighs more",
    "zscore": "z-scored, so each has the same say whatever its unit",
    "minmax": "min-max scaled, so each spans the same range",
    "pareto": "Pareto scaled, which is halfway between z-scoring and no scaling",
    "binomial": "scaled as genotypes, so that rare variants count as much as common ones",
}
DIVISORS = {
    "zscore": "its standard deviation",
    "minmax": "its range over the range wanted",
    "pareto": "the square root of its standard deviation",
    "binomial": "√(2p(1 − p)), where p is half its mean",
}


def opening(model: Model, request: Request) -> Iterator[str]:
    """The shape and the scaling: the two usual reasons for a result that differs from a book's."""
    pipeline, scaling = model.pipeline, request.scaling.kind
    yield Message(
        f"prinax sees {counted(model.n_samples, 'observation')} (rows) of "
        f"{counted(model.n_features, 'variable')} (columns): "
        f"{in_prose([*map(short, model.feature_names)])}. To choose among them, use "
        f"{option('columns')} or {option('exclude')}. If your variables are in the rows, as in "
        f"many tutorials, use {option('transpose', True)}, or for an array data.T."
    )
    others = {"zscore": "z-score them", None: "leave them unscaled"}
    others.pop(scaling, None)
    spelled = [f"To {effect}, use {option('scale', kind)}." for kind, effect in others.items()]
    yield Message(" ".join([f"The variables are {SCALINGS[scaling]}.", *spelled]))
    yield from pipeline.notices
    if pipeline.weights:
        kind = pipeline.weight_kind or "frequency"
        yield f"The rows have {kind} weights w, which enter every sum over rows."


def scaling_formula(model: Model) -> tuple[str, str]:
    """How a column becomes one of Z, in words and in symbols."""
    scaler = model.pipeline.scaler
    origin = "mean" if scaler.center else "origin"
    actions = [f"subtract its {origin}" * bool(scaler.center or model.offset.any())]
    actions += [scaler.scaling and f"divide by {DIVISORS[scaler.scaling]}"]
    actions += ["multiply by the root of its weight" * (scaler.column_weights is not None)]
    actions = list(filter(None, actions))
    sentence = f"In each column, {in_prose(actions)}. Call the result Z."
    if not actions:
        sentence = "Without centring or scaling, the table stays as it is. Call it Z."
    divisor = "standard deviation" if scaler.zscored else "divisor"
    return sentence, f"z = (x − {origin}) / {divisor}" if scaler.scales else f"z = x − {origin}"
