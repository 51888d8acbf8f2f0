"""Each field's usual preparation, by name."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from prinax.steps import CLR, SNV, LibrarySize, Log, Step, TopVariance


class Preset(NamedTuple):
    steps: tuple[Step, ...] = ()
    options: Mapping[str, Any] = {"scale": None}
    components: int = 0  # for the command, where 90% would take thousands


PRESETS = {
    "counts": Preset((LibrarySize("median-ratio"), Log(2, 1), TopVariance(500))),
    "single-cell": Preset(
        (LibrarySize("total", 1e4), Log(offset=1), TopVariance(2000)), components=50
    ),
    "spectra": Preset((SNV(),)),
    "compositions": Preset((CLR(),)),
    "genotypes": Preset((), {"scale": "binomial", "missing": "mean"}, components=10),
}


def preset_options(name: object) -> Mapping[str, Any]:
    """The options that a preset sets. A wrong name sets none, and is refused with the others."""
    return PRESETS[name].options if isinstance(name, str) and name in PRESETS else {}


def with_preset(name: str | None, given: Sequence[Step]) -> list[Step]:
    """A given step takes the place of the preset's that does its job. Others are added.

    They go before the choice of columns, which should not rest on an effect that they remove.
    """
    if name is None:
        return list(given)
    steps, rest = [], list(given)
    for own in PRESETS[name].steps:
        rival = next((step for step in rest if _job(step) == _job(own)), None)
        rest = [step for step in rest if step is not rival]
        steps.append(rival or own)
    at = len(steps) - (bool(steps) and isinstance(steps[-1], TopVariance))
    return [*steps[:at], *rest, *steps[at:]]


def _job(step: Step) -> str:
    return "rows" if step.evens_rows and not isinstance(step, CLR) else step.name()
