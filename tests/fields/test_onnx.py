"""Exported models on ONNX Runtime."""

import json
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from storage import frame
from support import signal

import prinax
from prinax import PrinaxError

onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")

ROWS = np.exp(signal(60, 12) / 5)
OPTIONS = [
    {},
    {"scale": "zscore", "whiten": True, "column_weights": np.arange(12)},
    {"scale": "minmax", "center": False, "log": "log"},
    {"normalize": "l2"},
    {"preset": "spectra", "steps": ["savitzky-golay:5,2,1"]},
    {"steps": ["savitzky-golay:1,0", "msc"]},
    {"preset": "counts", "steps": ["top-variance:7"]},
    {"preset": "single-cell"},
    {"steps": ["clr:0.5"]},
]


def scores_of(exported, rows):
    session = runtime.InferenceSession(exported, providers=["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: rows})[0]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_every_step_scores_new_rows_as_the_model_does_also_with_gaps(options, dtype, tmp_path):
    training, new = ROWS[:40].copy(), ROWS[40:].astype(dtype)
    new[::3, 4] = np.nan
    if options.get("log") is None:
        new[1], new[2, 1:4] = 0, 0
    model = prinax.fit(training, 3, missing="mean", **options)
    model.to_onnx(tmp_path / "m.onnx", dtype=dtype)
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    found, expected = scores_of(tmp_path / "m.onnx", new), model.transform(new.astype(float))
    assert found.dtype == dtype
    assert_allclose(
        found, expected, atol=np.abs(expected).max() * (1e-5 if dtype == "float32" else 1e-12)
    )


def test_a_large_mean_and_an_empty_column_cost_float32_nothing(tmp_path):
    rows = (signal(50, 5) + 1e5).astype("f4")
    rows[:, 2] = np.nan
    model = prinax.fit(rows, 2, missing="mean")
    model.to_onnx(tmp_path / "m.onnx")
    assert_allclose(scores_of(tmp_path / "m.onnx", rows), model.transform(rows), atol=1e-5)


def test_the_command_exports_with_the_names_and_says_what_a_gap_gives(command):
    frame(ROWS).to_csv("rows.csv", index=False)
    command("fit", "rows.csv", "--model", "m")
    done = command("export", "m", "-o", "m.onnx", "-k", 2, "--dtype", "float64")
    assert "12 columns: 'v0'" in done.stdout
    assert "NaN" in done.stderr
    assert_allclose(scores_of("m.onnx", ROWS), prinax.load("m").transform(ROWS)[:, :2], atol=1e-12)
    assert np.isnan(scores_of("m.onnx", np.c_[[np.nan], ROWS[:1, 1:]])).all()
    about = {entry.key: json.loads(entry.value) for entry in onnx.load("m.onnx").metadata_props}
    assert about == {"columns": list(frame(ROWS)), "components": ["PC1", "PC2"]}
    command("export", "m", "-o", "m", code=1)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"diff": True}, "step diff"),
        ({"lags": 1}, "step lags"),
        ({"steps": ["remove-effect:site"]}, "step remove-effect"),
        ({"missing": "impute"}, "imputation"),
    ],
)
def test_what_onnx_cannot_express_is_refused_by_name(options, name, tmp_path):
    table = frame(ROWS).assign(site=["p", "q"] * 30)
    table.iloc[3, 3] = np.nan if "missing" in options else 1
    with pytest.raises(PrinaxError, match=f"cannot express the {name}"):
        prinax.fit(table, 2, **options).to_onnx(tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_without_onnx_the_error_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(PrinaxError, match=r'needs onnx.*pip install ".\[onnx\]"'):
        prinax.fit(ROWS, 2).to_onnx(tmp_path / "m.onnx")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_skl2onnx_converts_a_pipeline(dtype):
    skl2onnx, rows = pytest.importorskip("skl2onnx"), ROWS.astype(dtype)
    stages = prinax.PCA(6, preset="counts"), StandardScaler(), prinax.PCA(3, whiten=True), Ridge()
    pipeline = make_pipeline(*stages).fit(rows, rows[:, 0])
    exported = skl2onnx.to_onnx(pipeline, rows[:1]).SerializeToString()
    assert_allclose(scores_of(exported, rows)[:, 0], pipeline.predict(rows), atol=1e-4)
