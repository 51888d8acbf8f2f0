"""Imports point one way."""

import re
from pathlib import Path

import pytest

import prinax

LAYERS = "core", "solvers", "model", "fitting", "analysis", "views"


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_from_those_below_it(layer):
    above = {*LAYERS[LAYERS.index(layer) + 1 :], "cli", "estimators", "loading", "plot"}
    for file in (Path(prinax.__file__).parent / layer).glob("*.py"):
        imported = re.findall(
            r"(?:from|import) prinax(?:\.| import )(\w+)", file.read_text("utf-8")
        )
        assert not above & set(imported), file.name
