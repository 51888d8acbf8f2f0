"""The report, with all of its figures, and the worked steps under every option and storage."""

import re

import numpy as np
import pandas as pd
import pytest
from pages import reported
from storage import STORAGE
from support import signal

import prinax
from prinax.views.plots.overview import Overview

ROWS = signal(120, 6) + 20
ROWS[50, 2] += 12
GAPPY = np.where(np.random.default_rng(0).random(ROWS.shape) < 0.05, np.nan, ROWS)
DATED = pd.DataFrame(ROWS, pd.date_range("2020-01-01", periods=120, tz="UTC")[::-1], [*"abcdef"])

CASES = {
    "all components": (ROWS, {}),
    "one component": (ROWS, {"n_components": 1}),
    "one variable": (ROWS[:, :1], {}),
    "two rows": (ROWS[:2], {}),
    "wide": (signal(8, 500), {}),
    "a constant column": (np.c_[ROWS, np.ones(120)], {"scale": "zscore"}),
    "a repeated column, whitened": (np.c_[ROWS[:, :2], ROWS[:, 0]], {"whiten": True}),
    "all rows the same": (np.ones((9, 3)), {}),
    "tiny units": (ROWS * 1e-30, {"n_components": 3}),
    "float32": (ROWS.astype(np.float32), {"n_components": 3}),
    "integers": (ROWS.astype(np.uint8), {"n_components": "kaiser", "log": "log1p"}),
    "uncentred": (ROWS, {"n_components": 2, "center": False, "scale": "minmax"}),
    "snv": (ROWS, {"n_components": 2, "normalize": "snv", "scale": "pareto"}),
    "dates, newest first": (DATED, {"n_components": 3, "diff": True, "lags": 2}),
    "imputed, with lags": (GAPPY, {"n_components": 2, "missing": "impute", "lags": 1}),
    "lanczos, with relative weights": (
        pd.DataFrame(signal(120, 80)).add_prefix("v").assign(w=np.arange(1, 121) / 7_260),
        {"n_components": 2, "solver": "lanczos", "weights": "w", "weight_kind": "relative"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_every_option_gives_the_models_own_scores_and_no_nan(case, tmp_path):
    data, options = CASES[case]
    model = prinax.fit(data, **options)
    page = reported(model, data, tmp_path)
    scores = np.asarray(model.transform(data)).T[: len(page.data["scores"])]
    np.testing.assert_allclose(page.data["scores"], scores, atol=1e-4 * np.abs(scores).max())
    for text in (page.text, str(prinax.explain(data, **options))):
        assert not re.search(r"\b(nan|inf)\b", text)


def test_rows_keep_their_own_dates_after_lags(tmp_path):
    for table in (DATED, DATED[::-1]):
        model = prinax.fit(table, 2, lags=2)
        names = reported(model, table, tmp_path).data["names"]
        assert [name[:10] for name in names] == [*model.transform(table).index.strftime("%F")]


@pytest.mark.parametrize("storage", STORAGE)
def test_every_storage_gives_the_same_findings_and_steps(storage, tmp_path, monkeypatch):
    # The figures are drawn from the sample, whatever the storage, but for the heatmap.
    monkeypatch.setattr(Overview, "figure_names", lambda _: ["heatmap"])
    rows = np.c_[ROWS, signal(120, 6, seed=1)]
    data = STORAGE[storage](rows, tmp_path)
    model = prinax.fit(data, 2, missing="mean")
    page = reported(model, data, tmp_path)
    expected = prinax.fit(rows, 2).transform(rows).T
    np.testing.assert_allclose(page.data["scores"], expected, rtol=1e-4)
    assert f"{model.feature_names[2]} is {ROWS[50, 2]:.2f}, " in page.text
    assert f"{np.cov(rows.T)[0, 1]:.3f}"[:-1] in str(prinax.explain(data, 2))
