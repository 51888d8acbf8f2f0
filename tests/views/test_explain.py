"""The worked steps, against hand calculations."""

import re
import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from pages import Page
from support import WORKED, signal

import prinax
from prinax.options import AtLeast
from prinax.results.render import Title


def words(explanation):
    return re.sub(r"\s+", " ", str(explanation))


def tables(explanation, title):
    """The numbers in the tables of one step."""
    starts = [at for at, part in enumerate(explanation.parts) if isinstance(part, Title)]
    (span,) = (s for s in pairwise([*starts, None]) if title in explanation.parts[s[0]].text)
    parts = (part for part in explanation.parts[slice(*span)] if hasattr(part, "cells"))
    cells = (np.array([line[1:] for line in part.cells()[1:]]) for part in parts)
    return [np.where(each == "empty", "nan", each).astype(float) for each in cells]


def test_every_step_of_the_worked_example():
    steps = prinax.explain(WORKED, 0.9)
    components = [[0.6838, 0.2546, 0.6838], [-0.18, 0.9671, -0.18], [0.7071, 0, -0.7071]]
    expected = {
        "The table": WORKED,
        "mean": [[3, 3, 2], [2**0.5] * 3],
        "Centre": WORKED - [3, 3, 2],
        "covariance": np.array([[6, 1, 5], [1, 6, 1], [5, 1, 6]]) / 3,
        "Eigenvalues": [[3.79076, 1.87591, 1 / 3], *np.transpose(components)],
        "Project": [[-1.8768, -1.5741], [-0.4292, 1.1471], [2.7352, -0.72], [-0.4292, 1.1471]],
        "reconstruction": [[2, 1, 1], [2.5, 4, 1.5], [5, 3, 4], [2.5, 4, 1.5]],
    }
    for title, values in expected.items():
        np.testing.assert_allclose(tables(steps, title)[0], values, atol=6e-5)
    for passage in (
        "λ³ − 6λ² + 9λ − 2.37037 = 0",
        "PC2 1.8759 31.3% 94.4% passes 90%, last kept",
        "PC3 x1 +0.7071 the first of 2 tied",
        "every sign reversed",
        "the variance 0.33333. That is the sum of the eigenvalues left out, 5.6%",
    ):
        assert passage in words(steps)


def test_it_opens_with_the_shape_the_scaling_and_how_to_change_both():
    opening = words(prinax.explain(WORKED.T))[:450]
    for passage in ("3 observations (rows) of 4 variables", "data.T", "not scaled", "'zscore'"):
        assert passage in opening


def test_the_characteristic_equation_is_for_up_to_three_variables():
    assert "λ − 2 = 0" in words(prinax.explain(WORKED[:, :1]))
    assert "λ² − 4λ + 3.88889 = 0" in words(prinax.explain(WORKED[:, :2]))
    assert "characteristic" not in words(prinax.explain(signal(9, 4)))


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "zscore", "whiten": True},
        {"scale": "minmax", "feature_range": (-1, 1), "center": False},
        {"scale": "pareto", "log": "log"},
        {"center": False, "normalize": "l2"},
        {"weights": [1, 2, 3, 1, 1, 5, 1, 2]},
        {"weights": np.arange(1, 9) / 36, "weight_kind": "relative", "scale": "zscore"},
        {"diff": True, "lags": 1},
        {"missing": "mean"},
        {"missing": "impute"},
    ],
    ids=lambda options: ", ".join(options),
)
def test_each_printed_step_follows_from_the_one_before(options):
    rows = signal(8, 3) + 20
    if "missing" in options:
        rows[2, 1] = np.nan
    steps, model = prinax.explain(rows, 2, **options), prinax.fit(rows, 2, **options)
    np.testing.assert_array_equal(steps.model.components, model.components)
    z, matrix, eigen, scores = (
        tables(steps, title)[-1] for title in ("Centre", "covariance", "Eigenvalues", "Project")
    )
    w = np.asarray(options.get("weights", np.ones(len(z))), float)
    divisor = w.sum() - (w @ w / w.sum() if "weight_kind" in options else 1)
    close = {"rtol": 0, "atol": 1e-3 * matrix.max()}
    np.testing.assert_allclose(z.T * w @ z / divisor, matrix, **close)
    np.testing.assert_allclose(matrix @ eigen[1:], eigen[1:] * eigen[0], **close)
    projected = z @ eigen[1:, :2] / (np.sqrt(eigen[0, :2]) if "whiten" in options else 1)
    np.testing.assert_allclose(projected, scores, atol=1e-3 * np.abs(scores).max())
    rebuilt, lost = tables(steps, "reconstruction")
    np.testing.assert_allclose(rebuilt + lost, tables(steps, "The table")[-1], atol=2e-3)


def test_it_shows_the_weights_and_only_the_rows_that_count():
    rows = pd.DataFrame(WORKED, [*"abcd"], [*"xyz"]).assign(w=[1, 0, 2, 3])
    rows.loc["e"] = [np.nan, 1, 1, 1]
    steps = prinax.explain(rows, weights="w", missing="drop")
    np.testing.assert_array_equal(tables(steps, "The table")[-1], WORKED[[0, 2, 3]])
    assert "w = 1, 2, 3" in words(steps)


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-9), (0, 1e-3), (0, 1e15)])
def test_the_printed_table_keeps_its_spread_in_any_unit(offset, unit):
    rows = signal(5, 3) * unit + offset
    printed = tables(prinax.explain(rows), "The table")[0]
    np.testing.assert_allclose(printed, rows, rtol=0, atol=5e-3 * unit)


@pytest.mark.parametrize("shape", [(50_000, 30), (40, 20_000)])
def test_a_large_table_is_abridged_to_the_terminals_width(shape, monkeypatch):
    monkeypatch.setenv("COLUMNS", "70")
    text = str(prinax.explain(signal(*shape), 0.99))
    assert f"+{shape[0] - 6:,} more" in text
    assert f"+{shape[1] - 6:,} more" in text
    assert "passes 99%, last kept" in text
    assert len(text.splitlines()) < 300
    assert max(map(len, text.splitlines())) <= 70


def test_hostile_names_stay_text_in_a_terminal_and_in_a_notebook(hostile):
    steps = prinax.explain(hostile.iloc[:, [0, 7, 8, 2]], 2)
    assert str(steps).replace("\n", "").isprintable()
    page = Page(steps._repr_html_())
    assert set(page.tags) == {"div", "h4", "p", "pre", "table", "thead", "tbody", "tr", "th", "td"}
    assert "<script>alert(1)</script>" in page.text


@pytest.mark.parametrize("keep", [None, AtLeast(0.9, 3)], ids=["library", "command"])
def test_a_large_sparse_matrix_shows_its_first_rows_and_columns(keep):
    sizes = 1 + 50 * 0.7 ** np.arange(20_000)
    matrix = scipy.sparse.diags_array(sizes, format="csr")
    tracemalloc.start()
    try:
        steps = prinax.explain(matrix, keep)
        assert tracemalloc.get_traced_memory()[1] < 300e6
    finally:
        tracemalloc.stop()
    (table,) = (part.cells() for part in steps.parts[:6] if hasattr(part, "cells"))
    np.testing.assert_allclose(np.array(table)[1:7, 1:7].astype(float), np.diag(sizes[:6]), 2e-2)
    assert table[0][-1] == table[-1][0] == "+19,994 more"
    np.testing.assert_allclose(steps.model.eigenvalues, sizes[:6] ** 2 / 19_999, 1e-3)
    assert "Kept: 6 components (only those shown here, since the table is large)" in words(steps)


def test_each_step_has_its_table_and_min_max_its_table_from_0_to_1():
    rows = np.array([(1.0, 100), (2, 10), (8, np.nan), (4, 1000), (16, 10)])
    text = " ".join(str(prinax.explain(rows, log="log", missing="mean", scale="minmax")).split())
    read, logs, filled, ranged = (
        text.index(line)
        for line in (
            "row 2 8.000 empty",
            f"row 2 {np.log(8):.4f} empty",
            f"row 2 {np.log(8):.4f} {np.log(1e7) / 4:.4f}",
            "row 0 0.0000 0.5000 row 1 0.2500 0.0000 row 2 0.7500 0.3750 row 3 0.5000 1.0000",
        )
    )
    assert read < logs < filled < ranged < text.index("row 0 -0.5000 0.1250")
