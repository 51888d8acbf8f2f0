"""AnnData, .h5ad and plain HDF5."""

import json
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from storage import annotated
from support import assert_exact

import prinax
from prinax import PrinaxError
from prinax.storage import sliced
from prinax.storage.containers import cells

anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")

COUNTS = (
    np.random.default_rng(0)
    .poisson(np.linspace(0.3, 3, 60) ** 2 * np.c_[np.linspace(1, 2, 90)], (90, 60))
    .astype(float)
)
LOGS = np.log1p(1e4 * COUNTS / COUNTS.sum(axis=1, keepdims=True))


@pytest.fixture
def adata():
    made, sites = annotated(LOGS), pd.Index(["p", "q"], object)
    made.layers["counts"] = sp.csr_matrix(COUNTS)
    made.obs["site"] = pd.Categorical.from_codes([0, 1, -1] * 30, sites)
    made.obs["size"] = np.arange(90) % 3
    return made


def test_annotate_fills_scanpys_places_from_the_layer_of_the_fit(adata, tmp_path):
    data, top = prinax.read(adata, layer="counts"), np.sort(np.argsort(-LOGS.var(axis=0))[:20])
    prinax.fit(data, 3, preset="single-cell", steps=["top-variance:20"]).save(tmp_path / "m")
    model, backwards = prinax.load(tmp_path / "m"), adata[:, ::-1].copy()
    assert model.feature_names == tuple(f"v{j}" for j in top)
    assert_exact(model, LOGS[:, top])
    model.annotate(backwards)
    expected = (LOGS - LOGS.mean(axis=0))[:, ::-1] @ backwards.varm["PCs"]
    assert_allclose(backwards.obsm["X_pca"], expected, atol=1e-10)
    assert_allclose(backwards.uns["pca"]["variance"], expected.var(axis=0, ddof=1))
    assert np.count_nonzero(backwards.varm["PCs"].any(axis=1)) == 20
    backwards.write_h5ad(tmp_path / "annotated.h5ad")
    with pytest.warns(prinax.Notice, match="fitted on the layer 'counts'"):
        assert_allclose(model.transform(annotated(COUNTS)), expected, atol=1e-10)
    with pytest.raises(PrinaxError, match="no column 'v59'"):
        model.transform(adata[:, :59].copy())


def test_obs_gives_labels_weights_and_further_variables(adata):
    assert not prinax.fit(adata, 2).notices
    assert_exact(prinax.fit(adata, 2, weights="size"), np.repeat(LOGS, adata.obs["size"], axis=0))
    some = prinax.fit(prinax.read(adata, columns=["v7", "size", "v2"]))
    assert_exact(some, np.c_[LOGS[:, 7], adata.obs["size"], LOGS[:, 2]])
    shuffled = adata.obs["size"].sample(frac=1, random_state=0)
    assert_exact(prinax.fit(adata, 2, weights=shuffled), np.repeat(LOGS, adata.obs["size"], axis=0))
    with pytest.raises(PrinaxError, match=r"no layer 'spliced'.*'X', 'counts'"):
        prinax.read(adata, layer="spliced")


@pytest.mark.parametrize("form", [sp.csr_matrix, sp.csc_matrix, np.array])
def test_the_command_streams_a_layer_with_its_labels(form, adata, command, monkeypatch):
    for module in sliced, cells:
        monkeypatch.setattr(module, "SLICE_VALUES", 500)
        monkeypatch.setattr(module, "MOST_SLICE_VALUES", 2000)
    adata.layers["counts"] = form(COUNTS)
    adata.write_h5ad("c.h5ad", compression="gzip")
    assert "--preset" in command("fit", "c.h5ad", "--layer", "counts").stderr
    flags = "--layer counts --preset single-cell --model m --scores s.csv --json"
    assert json.loads(command("fit", "c.h5ad", *flags.split()).stdout)["n_components"] == 50
    assert_exact(model := prinax.load("m"), LOGS)
    command("transform", "m", "c.h5ad", "-o", "t.csv")
    for scores in map(pd.read_csv, ["s.csv", "t.csv"]):
        assert scores.iloc[1, :3].to_dict() == {"cell": "c1", "site": "q", "size": 1}
        assert_allclose(scores.iloc[:, 3:], (LOGS - model.mean) @ model.components.T, atol=1e-9)
    assert_exact(prinax.fit(pickle.loads(pickle.dumps(prinax.read("c.h5ad"))), 2), LOGS)


def test_a_damaged_h5ad_is_refused(adata, tmp_path, monkeypatch):
    adata.write_h5ad(path := tmp_path / "c.h5ad")
    (tmp_path / "cut.h5ad").write_bytes(path.read_bytes()[:9000])
    with pytest.raises(PrinaxError, match=r"cut.h5ad is a damaged HDF5 file"):
        prinax.fit(tmp_path / "cut.h5ad")
    with h5py.File(path, "a") as file:
        file["layers/counts/indices"][5] = 10**6
        del file["X"]
        file["X"] = LOGS[:80]
    with pytest.raises(PrinaxError, match="names 90 cells and 60 genes, but 'X' is 80 × 60"):
        prinax.fit(path)
    with pytest.raises(PrinaxError, match="cannot be read from row 0 on"):
        prinax.fit(prinax.read(path, layer="counts"))
    monkeypatch.setitem(sys.modules, "anndata.io", None)
    with pytest.raises(PrinaxError, match=r'pip install ".\[bio\]"'):
        prinax.fit(path)


def test_a_plain_hdf5_file_gives_a_dataset_of_its_own(tmp_path):
    with h5py.File(path := tmp_path / "t.h5", "w") as file:
        file["run/logs"], file["run/counts"], file["note"] = LOGS, COUNTS.T, "text"
    with pytest.raises(PrinaxError, match=r"several datasets.*'run/counts', 'run/logs'"):
        prinax.fit(path)
    assert_exact(prinax.fit(prinax.read(path, layer="run/logs"), 2), LOGS)
    assert_exact(prinax.fit(prinax.read(path, layer="/run/counts", transpose=True), 2), COUNTS)
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["rows"] = h5py.ExternalLink(path, "run/logs")
    with pytest.raises(PrinaxError, match="takes 'rows' from another file"):
        prinax.fit(tmp_path / "link.h5")
