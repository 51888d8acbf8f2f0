"""What lets a newcomer find the way: layers, distinct names, types and docstrings that run."""

import ast
import doctest
import inspect
import re
from collections import Counter
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from support import WORKED

import prinax
from prinax.results.labelled import Result

PACKAGE = Path(prinax.__file__).parent
SOURCES = {path.relative_to(PACKAGE): path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}
LAYERS = (
    "schema", "core", "storage", "solvers", "steps", "kinds", "results", "model", "fitting",
    "analysis", "views", "estimators", "cli",
)  # fmt: skip


def sources_of(*layers):
    return {path: text for path, text in SOURCES.items() if path.parts[0] in layers}


def test_every_package_is_a_layer():
    assert {path.parts[0] for path in SOURCES if len(path.parts) > 1} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_a_package_imports_only_from_those_below_it(layer):
    above = {*LAYERS[LAYERS.index(layer) + 1 :], "loading", "plot"}
    for path, text in sources_of(layer).items():
        imported = re.findall(r"(?:from|import) prinax(?:\.| import )(\w+)", text)
        assert not above & set(imported), path


def test_no_two_classes_share_a_name():
    nodes = (node for text in SOURCES.values() for node in ast.walk(ast.parse(text)))
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_view_or_analysis_asks_what_storage_it_has():
    asking = r"\.remote\b|hasattr\((given|source|rows)|\b(File|Frame|Dask|Sparse|Batch)Source\b"
    found = [
        path for path, text in sources_of("analysis", "views").items() if re.search(asking, text)
    ]
    assert found == []


def public_functions():
    for holder in prinax, prinax.plot:
        functions = (getattr(holder, name) for name in holder.__all__)
        yield from filter(inspect.isfunction, functions)
    for holder in prinax.Model, prinax.Monitor:
        methods = (method for name, method in vars(holder).items() if not hasattr(Result, name))
        methods = (x for x in methods if not getattr(x, "__name__", "_").startswith("_"))
        yield from filter(inspect.isfunction, methods)


@pytest.mark.parametrize("function", list(public_functions()), ids=lambda f: f.__qualname__)
def test_a_public_function_names_its_arguments_and_has_an_example(function):
    text, own = function.__doc__ or "", inspect.signature(function).parameters.keys() - {"self"}
    assert [name for name in own if not re.search(rf"\b{name}\b", text)] == []
    assert re.search("(?i)return|yield", text)
    assert ">>>" in text


WITH_EXAMPLES = [".".join(p.with_suffix("").parts) for p, text in SOURCES.items() if ">>>" in text]


@pytest.mark.parametrize("module", sorted(WITH_EXAMPLES))
def test_docstring_examples_run(module, tmp_path, monkeypatch):
    """`rows` is the tutorial's table and `model` its fit. `cloud` has two factors."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    random = np.random.default_rng(0)
    cloud = random.normal(size=(200, 2)) @ [[1, 1, 1, 0, 0], [0, 0, 0, 1, 1]]
    cloud += random.normal(0, 0.4, cloud.shape)
    names = {"prinax": prinax, "np": np, "pd": pd, "rows": WORKED, "cloud": cloud}
    names["model"] = prinax.fit(WORKED, 0.9)
    failed, tried = doctest.testmod(import_module(f"prinax.{module}"), extraglobs=names)
    plt.close("all")
    assert tried
    assert not failed
