"""Imports point one way, and heavy ones wait until they are needed."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import prinax

LAYERS = "tables", "sources", "solvers", "model", "fitting", "analysis", "views"
IRIS = Path(__file__).parent.parent / "examples" / "iris.csv"


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_from_those_below_it(layer):
    above = {*LAYERS[LAYERS.index(layer) + 1 :], "cli", "estimators", "loading", "plot"}
    for file in (Path(prinax.__file__).parent / layer).glob("*.py"):
        imported = re.findall(
            r"(?:from|import) prinax(?:\.| import )(\w+)", file.read_text("utf-8")
        )
        assert not above & set(imported), file.name


@pytest.mark.parametrize(
    ("arguments", "spared"),
    [
        (["-c", "import prinax"], {"numpy", "typer"}),
        (["-m", "prinax", "--help"], {"numpy", "polars", "rich"}),
        (["-m", "prinax", "fit", IRIS], {"sklearn", "scipy", "numba", "matplotlib", "pandas"}),
    ],
)
def test_a_small_job_spares_the_heavy_libraries(arguments, spared):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = set(re.findall(r"(?m)\| +(\w+)$", log))
    assert "prinax" in loaded
    assert not spared & loaded
