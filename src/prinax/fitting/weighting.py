"""Which kind the weights are: counts of repeated rows, or only ratios."""

from operator import and_

from prinax.core import Block, weights_of
from prinax.core.weights import with_weights
from prinax.errors import PrinaxError, option
from prinax.fitting.request import Request
from prinax.model import Model
from prinax.steps.prepared import Prepared
from prinax.storage import on_device

DOUBTFUL = 100  # whole weights with a larger mean are as likely a survey's as counts


def with_weight_kind(rows: Prepared, request: Request) -> Prepared:
    """Settle the kind, in the rows and in the request. No count is a fraction."""
    kind = request.options["weight_kind"] or (None if _are_whole(rows) else "relative")
    request.scaling = request.scaling._replace(relative_weights=kind == "relative")
    if kind == "relative" and rows.vector is not None and rows.vector.any():
        rows.vector = rows.vector / rows.vector.max()  # so that their squares stay in range
        rows.numbers = with_weights(on_device(rows.given, request.device), rows.vector)
    return rows.but(weight_kind=kind)


def _are_whole(rows: Prepared) -> bool:
    if rows.vector is not None:
        return not (rows.vector % 1).any()
    if isinstance(name := rows.pipeline.weights, str):
        return bool(rows.given.select([name]).reduce(_has_whole_values, and_))
    return bool(rows.numbers.reduce(lambda block: not (weights_of(block) % 1).any(), and_))


def _has_whole_values(block: Block) -> bool:
    return not (block.fetch(block.dense().values) % 1).any()


def has_doubtful_weights(model: Model) -> bool:
    unsaid = bool(model.pipeline.weights) and model.pipeline.weight_kind is None
    return unsaid and model.effective_samples > DOUBTFUL * model.n_samples


def require_known_weights(model: Model, what: str) -> None:
    """For what depends on the number of rows. The fit itself hardly does, at such weights."""
    if has_doubtful_weights(model):
        mean = model.effective_samples / model.n_samples
        raise PrinaxError(
            f"{what} depends on how many rows the weights stand for, and they average {mean:,.0f}. "
            f"For a survey's weights, pass {option('weight_kind', 'relative')}. If they count "
            f"repeated rows, pass {option('weight_kind', 'frequency')}."
        )
