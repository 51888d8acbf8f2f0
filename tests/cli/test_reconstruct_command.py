import tracemalloc

import numpy as np
import polars as pl

import prinax
from prinax.storage.files import part


def test_a_few_scores_become_many_columns_in_bounded_memory(run, monkeypatch):
    random = np.random.default_rng(0)
    model, scores = prinax.fit(random.standard_normal((9, 400)), 2), random.random((10_000, 2))
    model.save("model")
    names = [f"row {number}" for number in range(len(scores))]
    pl.DataFrame({"name": names, "PC1": scores[:, 0], "PC2": scores[:, 1]}).write_csv("scores.csv")
    assert run("reconstruct", "model", "scores.csv", "-o", "whole.npy").code == 0

    monkeypatch.setattr(part, "CHUNK_BYTES", 2**20)
    tracemalloc.start()
    ran = run("reconstruct", "model", "scores.csv", "-o", "rows.csv")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ran.code == 0
    rows, expected = pl.read_csv("rows.csv"), scores @ model.components + model.mean
    assert rows["name"].to_list() == names
    np.testing.assert_allclose(rows.drop("name").to_numpy(), expected, atol=1e-12)
    np.testing.assert_allclose(np.load("whole.npy"), expected, atol=1e-12)
    assert peak < expected.nbytes / 2
