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


@pytest.mark.parametrize("method", ["varimax", "promax", "oblimin"])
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


def quartimin(pattern):
    squares = pattern**2
    return (squares.sum(axis=1) ** 2 - (squares**2).sum(axis=1)).sum()


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(("width", "count"), [(8, 2), (25, 5), (12, 12), (200, 12)])
def test_no_small_step_improves_on_oblimin(width, count, normalize):
    model = prinax.fit(signal(400, width), count, scale="zscore")
    rotated = prinax.rotate(model, "oblimin", normalize=normalize)
    lengths = np.linalg.norm(model.loadings, axis=1, keepdims=True)
    assert_allclose(rotated.communalities, lengths[:, 0] ** 2)
    assert_allclose((rotated.loadings * rotated.structure).sum(axis=1), rotated.communalities)
    assert_allclose(np.diag(rotated.correlations), 1)
    loadings = model.loadings / (lengths if normalize else 1)
    least, axes = quartimin(loadings @ rotated.matrix), np.linalg.inv(rotated.matrix).T
    for step in np.random.default_rng(0).standard_normal((20, count, count)):
        moved = axes + 1e-6 * step
        assert quartimin(loadings @ np.linalg.inv(moved / np.linalg.norm(moved, axis=0)).T) > least


@pytest.mark.parametrize("normalize", [True, False])
def test_oblimin_finds_correlated_factors_of_separate_items(normalize):
    random = np.random.default_rng(0)
    factors = random.normal(size=(300, 3)) @ [[1, 0.5, 0.3], [0, 1, 0.4], [0, 0, 1]]
    pattern = np.kron(np.eye(3), np.ones((4, 1))) * random.uniform(1, 2, (12, 1))
    rotated = prinax.rotate(prinax.fit(factors @ pattern.T, 3), "oblimin", normalize=normalize)
    order = np.abs(rotated.loadings[::4]).argmax(axis=1)
    assert_allclose(rotated.loadings[:, order], pattern * factors.std(axis=0, ddof=1), atol=1e-9)
    assert_allclose(rotated.correlations[order][:, order], np.corrcoef(factors.T), atol=1e-9)
    assert f"with{'out' * (not normalize)} Kaiser" in str(rotated)


def test_varimax_without_normalising_maximises_the_raw_criterion():
    model = prinax.fit(signal(100, 9), 2)
    angles = np.linspace(0, np.pi / 2, 2000)[:, None]
    turned = (model.loadings @ [1, 1j]) * np.exp(1j * angles)
    best = ((turned.real**2).var(axis=1) + (turned.imag**2).var(axis=1)).max()
    reached = (np.asarray(prinax.rotate(model, normalize=False).loadings) ** 2).var(axis=0).sum()
    assert best <= reached < best * (1 + 1e-5)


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
        prinax.rotate(prinax.fit(signal(9, 3)), "equamax")
    with pytest.raises(prinax.PrinaxError, match="fitted model"):
        prinax.rotate(signal(9, 3))
