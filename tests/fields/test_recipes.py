"""The recipes of docs/fields.md run as written, on files of each field's kind."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from storage import annotated
from support import ROOT, signal

import prinax

xr, pyreadstat = pytest.importorskip("xarray"), pytest.importorskip("pyreadstat")


def write_files(data):
    counts = pd.read_csv(data / "counts_sim.csv.gz", index_col="sample")
    counts.iloc[:, 2:].T.rename_axis("gene").to_csv("counts.tsv", sep="\t")
    counts.iloc[:, :2].to_csv("samples.csv")
    cells = annotated(np.zeros((70, 80)))
    cells.layers["counts"] = sp.csr_matrix(np.random.default_rng(0).poisson(1, cells.shape))
    cells.write_h5ad("cells.h5ad")
    for ending in ".bed", ".bim", ".fam":
        for name in "cohort", "new":
            shutil.copy(data / f"genotypes_sim{ending}", name + ending)
    coords = {"time": pd.date_range("2020", periods=30), "lat": [0, 30, 60], "lon": range(4)}
    xr.DataArray(signal(30, 12).reshape(30, 3, 4), coords, name="sst").to_netcdf("sst.nc")
    pd.DataFrame(signal(20, 30), columns=range(900, 960, 2)).to_csv("spectra.csv", index=False)
    pd.DataFrame(np.exp(signal(20, 3)), columns=["Si", "Al", "Fe"]).to_csv(
        "oxides.csv", index=False
    )
    answers = pd.DataFrame(signal(40, 5).round(), columns=list("abcde")).assign(sex=[1, 2] * 20)
    pyreadstat.write_sav(answers, "survey.sav", variable_value_labels={"sex": {1: "f", 2: "m"}})
    pd.DataFrame({"id": range(40), "embedding": list(signal(40, 16))}).to_parquet(
        "documents.parquet"
    )
    return counts


def test_every_recipe_runs(data, command):
    counts, names = write_files(data), {}
    page = (ROOT / "docs" / "fields.md").read_text("utf-8")
    for language, code in re.findall(r"(?ms)^```(py|shell)\n(.*?)^```$", page):
        if language == "py":
            exec(compile(code, "fields.md", "exec"), names)
            continue
        for line in code.splitlines():
            command(*shlex.split(line)[1:])
    depth = counts.iloc[:, 2:].sum(axis=1)
    assert abs(np.corrcoef(pd.read_csv("scores.csv")["PC1"], depth)[0, 1]) < 0.5
    assert names["adata"].obsm["X_pca"].shape == (70, 50)
    assert names["smooth"].dims == names["sst"].dims
    assert pd.read_csv("projected.csv").round(8).equals(pd.read_csv("ancestry.csv").round(8))
    assert prinax.load("small.prinax").n_features == 16
    assert Path("small.onnx").is_file()
