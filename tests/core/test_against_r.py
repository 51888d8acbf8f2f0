import numpy as np
import pytest
from support import DATA_SETS, EXAMPLES, from_r, signed_like

import prinax

pytestmark = pytest.mark.parametrize("name", DATA_SETS)


def assert_matches(model, table, expected):
    np.testing.assert_allclose(model.eigenvalues, expected["eigenvalues"], rtol=1e-10)
    rotation = expected["rotation"]
    np.testing.assert_allclose(signed_like(model.components.T, rotation), rotation, atol=1e-9)
    if "scores" in expected:
        scores = expected["scores"]
        np.testing.assert_allclose(signed_like(model.transform(table), scores), scores, atol=1e-8)
    if expected.get("scale"):
        np.testing.assert_allclose(model.scale, expected["scale"], rtol=1e-12)


@pytest.mark.parametrize(("key", "scale"), [("prcomp_unscaled", None), ("prcomp_scaled", "zscore")])
def test_prcomp(name, key, scale, solver):
    table, r = from_r(name)
    model = prinax.fit(table, scale=scale, solver=solver)
    assert_matches(model, table, r[key])
    np.testing.assert_allclose(model.mean, r[key]["center"], rtol=1e-13)
    np.testing.assert_allclose(model.explained_variance_ratio, r[key]["explained_variance_ratio"])


def test_frequency_weights(name, solver):
    table, r = from_r(name)
    model = prinax.fit(table.assign(count=r["weighted"]["weights"]), weights="count", solver=solver)
    assert_matches(model, table, r["weighted"]["frequency"])
    np.testing.assert_allclose(model.mean, r["weighted"]["frequency"]["center"], rtol=1e-13)


@pytest.mark.parametrize(("key", "scale"), [("unscaled", None), ("scaled", "zscore")])
def test_relative_weights(name, key, scale, solver):
    table, r = from_r(name)
    expected = r["weighted"]["cov_wt_unbiased"]
    options = {"weights": np.array(r["weighted"]["weights"]) / 1e4, "weight_kind": "relative"}
    assert_matches(prinax.fit(table, scale=scale, solver=solver, **options), table, expected[key])
    np.testing.assert_allclose(prinax.covariance(table, **options), expected["covariance"])


def test_a_path_gives_what_its_table_gives(name):
    table, r = from_r(name)
    data = prinax.read(EXAMPLES / f"{name}.csv", columns=list(table))
    assert_matches(prinax.fit(data, scale="zscore", missing="drop"), table, r["prcomp_scaled"])
