import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import DATA_SETS, from_r, signal

import prinax


def arranged_like(theirs, ours):
    """The signed permutation that takes R's columns to ours."""
    return np.linalg.lstsq(np.array(theirs), np.asarray(ours))[0].round()


def criterion(loadings):
    squares = loadings**2
    return (squares / squares.sum(axis=1, keepdims=True)).var(axis=0).sum()


@pytest.mark.parametrize("name", DATA_SETS)
def test_varimax_and_promax_match_r(name):
    data, values = from_r(name)
    model = prinax.fit(data, values["varimax"]["n_components"], scale="zscore")
    ours, theirs = prinax.rotate(model), values["varimax"]["loadings_fully_converged"]
    assert_allclose(ours.loadings, theirs @ arranged_like(theirs, ours.loadings), atol=1e-10)
    assert_allclose(ours.variance, sorted(values["varimax"]["sum_of_squared_loadings"])[::-1], 1e-5)

    ours, theirs = prinax.rotate(model, "promax"), values["promax"]["from_converged_varimax"]
    arrange = arranged_like(theirs["pattern_loadings"], ours.loadings)
    assert_allclose(ours.loadings, theirs["pattern_loadings"] @ arrange, atol=1e-9)
    expected = arrange.T @ theirs["component_correlations"] @ arrange
    assert_allclose(ours.correlations, expected, atol=1e-9)


@pytest.mark.parametrize("method", ["varimax", "promax"])
def test_rotated_scores_rebuild_the_same_table(method):
    data, _ = from_r("decathlon")
    model = prinax.fit(data, 4, scale="zscore", whiten=True)
    rotated = prinax.rotate(model, method)
    scores = rotated.transform(data[data.columns[::-1]])
    assert list(scores.columns) == ["RC1", "RC2", "RC3", "RC4"]
    assert_allclose(scores.cov(), rotated.correlations, atol=1e-12)
    rebuilt = model.transform(data).to_numpy() @ model.loadings.T
    assert_allclose(scores.to_numpy() @ rotated.loadings.T, rebuilt, atol=1e-12)
    assert_allclose(rotated.structure, np.corrcoef(data.T, scores.T)[:10, 10:], atol=1e-12)
    assert rotated.variance.sum() == pytest.approx(model.eigenvalues.sum())
    assert (np.diff(rotated.variance) < 0).all()
    assert (rotated.loadings.max(axis=0) > -rotated.loadings.min(axis=0)).all()
    flipped = prinax.rotate(model.flip(0, 2), method)
    assert_allclose(flipped.loadings, rotated.loadings, atol=1e-10)


def test_varimax_leaves_the_saddle_of_symmetric_data():
    half = signal(100, 2)
    loadings = prinax.rotate(prinax.fit(half, scale="zscore")).loadings
    assert loadings[0, 0] == pytest.approx(loadings[1, 1])
    assert loadings[0, 1] == pytest.approx(loadings[1, 0])
    assert loadings[0, 0] > abs(loadings[0, 1]) + 0.01


@pytest.mark.parametrize(("width", "count"), [(6, 6), (40, 7), (300, 15)])
def test_no_small_turn_improves_on_varimax(width, count):
    from scipy.linalg import expm

    loadings = np.asarray(prinax.rotate(prinax.fit(signal(400, width), count)).loadings)
    for turn in np.random.default_rng(0).standard_normal((20, count, count)):
        assert criterion(loadings @ expm(1e-6 * (turn - turn.T))) < criterion(loadings)


def test_constant_columns_and_null_components_are_left_out():
    data = signal(50, 4)
    plain = prinax.rotate(prinax.fit(data, scale="zscore"), "promax")
    padded = prinax.rotate(prinax.fit(np.c_[data, np.ones(50)], scale="zscore"), "promax")
    assert_allclose(padded.loadings, np.pad(plain.loadings, ((0, 1), (0, 0))), atol=1e-9)


def test_one_component_stays_as_it_is():
    model = prinax.fit(signal(50, 4), 1)
    assert_allclose(prinax.rotate(model, "promax").loadings, model.loadings)


def test_mistakes_are_named():
    with pytest.raises(prinax.PrinaxError, match="'varimax', 'promax'"):
        prinax.rotate(prinax.fit(signal(9, 3)), "oblimin")
    with pytest.raises(prinax.PrinaxError, match="fitted model"):
        prinax.rotate(signal(9, 3))
