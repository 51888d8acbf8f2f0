from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import SparsePCA
from storage import STORAGE
from support import assert_exact, from_r, scaled_table, signal

import prinax
from prinax.kinds import Sparse, supports

ROWS = signal(240, 12)


def adjusted(rows, components):
    """Zou, Hastie and Tibshirani's variances, from the QR factor of the scores."""
    scores = rows @ (components / np.linalg.norm(components, axis=1, keepdims=True)).T
    return np.linalg.qr(scores)[1].diagonal() ** 2 / (len(rows) - 1)


def planted(n, d, seed=0):
    random, axes = np.random.default_rng(seed), np.zeros((3, d))
    for axis, places in zip(axes, random.permutation(d)[:24].reshape(3, 8), strict=True):
        axis[places] = random.choice([-1, 1], 8) * random.uniform(0.7, 1.3, 8)
    return random.normal(size=(n, 3)) * [3, 2.4, 1.8] @ axes + random.normal(size=(n, d)), axes


@pytest.mark.parametrize("shape", [(300, 60), (100, 1500), (120, 5000)])
def test_planted_components_are_recovered(shape):
    rows, axes = planted(*shape)
    model = prinax.fit(rows, 3, kind=Sparse(8))
    assert {tuple(x != 0) for x in model.components} == {tuple(x != 0) for x in axes}
    assert_allclose(model.eigenvalues, adjusted(scaled_table(rows), model.components), rtol=1e-10)
    assert_allclose(np.linalg.norm(model.components, axis=1), 1)
    assert (model.components.max(axis=1) > -model.components.min(axis=1)).all()


@pytest.mark.parametrize("alpha", [0.5, 1, 2])
@pytest.mark.parametrize("name", ["decathlon", "signal"])
def test_it_explains_as_much_as_scikit_learn_at_the_same_counts(name, alpha):
    rows = scaled_table(signal(100, 30) if name == "signal" else from_r(name)[0], "zscore")
    theirs = SparsePCA(3, alpha=alpha, method="cd", random_state=0).fit(rows).components_
    counts = np.count_nonzero(theirs, axis=1)
    model = prinax.fit(rows, kind=Sparse(counts))
    assert (np.count_nonzero(model.components, axis=1) <= counts).all()
    assert model.eigenvalues.sum() >= adjusted(rows, theirs).sum()


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_the_first_component_has_the_best_of_all_subsets(count):
    matrix, subsets = np.cov(ROWS.T), np.array(list(combinations(range(12), count)))
    best = np.linalg.eigvalsh(matrix[subsets[:, :, None], subsets[:, None]]).max()
    assert prinax.fit(ROWS, 1, kind=Sparse(count)).eigenvalues[0] == pytest.approx(best, rel=1e-12)


def test_without_a_limit_it_is_classical_pca():
    assert_exact(prinax.fit(ROWS, kind=Sparse(99), scale="zscore"), ROWS, "zscore")


@pytest.mark.parametrize("storage", STORAGE)
def test_every_storage_gives_one_answer(storage, tmp_path):
    expected = prinax.fit(ROWS, 3, kind=Sparse(4), scale="zscore")
    model = prinax.fit(STORAGE[storage](ROWS, tmp_path), 3, kind=Sparse(4), scale="zscore")
    assert_allclose(model.components, expected.components, atol=1e-10)


@pytest.mark.parametrize("options", [{}, {"scale": "zscore"}, {"scale": "minmax", "center": False}])
def test_products_alone_give_what_the_matrix_gives(options, monkeypatch):
    rows = sp.random_array((150, 80), density=0.2, format="csr", rng=0)
    options = options | {"kind": Sparse(6), "weights": np.arange(150) % 3}
    formed = prinax.fit(rows.toarray(), 4, **options)
    monkeypatch.setattr(supports, "FORMED", 0)
    assert_allclose(prinax.fit(rows, 4, **options).components, formed.components, atol=1e-10)


@pytest.mark.parametrize("whiten", [False, True])
def test_scores_rebuild_the_rows_by_least_squares(whiten, tmp_path):
    prinax.fit(ROWS, 4, kind="sparse:nonzero=3", whiten=whiten).save(tmp_path / "m")
    model = prinax.load(tmp_path / "m").flip(1).truncate(3)
    scores, centred = model.transform(ROWS), scaled_table(ROWS)
    plain = centred @ model.components.T
    assert_allclose(scores, plain / (plain.std(axis=0, ddof=1) if whiten else 1), atol=1e-10)
    best = scores @ np.linalg.lstsq(scores, centred)[0] + ROWS.mean(axis=0)
    assert_allclose(model.inverse_transform(scores), best, atol=1e-9)
    correlation = prinax.describe(model, ROWS).variables.correlation
    assert_allclose(correlation, np.corrcoef(ROWS.T, scores.T)[:12, 12:], atol=1e-12)


def test_a_share_a_count_for_each_and_too_few_dimensions():
    shares = prinax.fit(ROWS, 0.6, kind=Sparse(4)).explained_variance_ratio
    assert shares[:-1].sum() < 0.6 < shares.sum()
    model = prinax.fit(ROWS, kind="sparse:5+2+1")
    assert np.count_nonzero(model.components, axis=1).tolist() == [5, 2, 1]
    twice = prinax.fit(np.c_[ROWS[:, :2], ROWS[:, :2], np.ones(240)], 4, kind=Sparse(1))
    assert_array_equal(twice.eigenvalues > 0, [True, True, False, False])
    assert not twice.components[:, 2:].any()
    assert "equal eigenvalues" not in str(twice)


def test_gaps_are_filled_from_the_classical_components():
    gappy = ROWS.copy()
    gappy[::5, 1] = np.nan
    model = prinax.fit(gappy, 3, kind=Sparse(4), missing="impute")
    filled = prinax.fit(prinax.impute(gappy), 3, kind=Sparse(4))
    assert_allclose(model.components, filled.components, atol=1e-7)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": "sparse"}, "it has nonzero"),
        ({"kind": "sparse:0"}, "1 or more"),
        ({"kind": "sparse:2.5"}, "1 or more"),
        ({"kind": "sparse:2+2"}, "counts for 2 components, not 3"),
        ({"solver": "lanczos"}, "its own solver"),
        ({"n_components": "parallel"}, "cannot take kind='sparse'"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(prinax.PrinaxError, match=words):
        prinax.fit(ROWS, **{"n_components": 3, "kind": "sparse:3"} | options)
