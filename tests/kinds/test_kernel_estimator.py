"""`prinax.KernelPCA` beside scikit-learn's, and under that one's own tests."""

import inspect
from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import decomposition
from sklearn.decomposition.tests import test_kernel_pca as theirs
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import signal

import prinax

ROWS, NEW = np.split(signal(130, 5) / 4, [110])
ARGUMENTS = {
    "global_random_seed": [42],
    "csr_container": [sp.csr_matrix, sp.csr_array],
    "solver": ["auto", "dense", "arpack"],
    "n_features": [4, 10],
    "n_components": [4],
}


@pytest.mark.parametrize("name", [x for x in vars(theirs) if x[:5] == "test_"])
def test_scikit_learns_own_test(name, monkeypatch):
    monkeypatch.setattr(theirs, "KernelPCA", prinax.KernelPCA)
    test = getattr(theirs, name)
    for values in product(*(ARGUMENTS[name] for name in inspect.signature(test).parameters)):
        test(*values)


@parametrize_with_checks([prinax.KernelPCA(2, kernel="rbf"), prinax.KernelPCA(2, landmarks=20)])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def laplacian(one, other, rate):
    return np.exp(-rate * np.abs(one - other).sum())


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid", "cosine", laplacian])
def test_every_attribute_and_sign_is_scikit_learns(kernel):
    settings = {"kernel": kernel, "gamma": 0.1, "coef0": 0.2, "kernel_params": {"rate": 0.3}}
    ours, peer = (
        kind(3, fit_inverse_transform=True, **settings).fit(ROWS)
        for kind in (prinax.KernelPCA, decomposition.KernelPCA)
    )
    for name in [name for name in vars(peer) if name[-1] == "_" and name[0] != "_"]:
        assert_allclose(getattr(ours, name), getattr(peer, name), atol=1e-9, err_msg=name)
    assert_allclose(scores := ours.transform(NEW), peer.transform(NEW), atol=1e-9)
    assert_allclose(ours.inverse_transform(scores), peer.inverse_transform(scores), atol=1e-9)
    assert ours.get_params() == peer.get_params() | {"landmarks": None}


def test_a_large_precomputed_kernel_goes_by_lanczos_and_is_not_changed():
    rows = signal(1000, 5)
    kernel = (rows @ rows.T / 50 + 1) ** 2
    kernel.setflags(write=False)
    ours = prinax.KernelPCA(4, kernel="precomputed", copy_X=False).fit(kernel)
    peer = decomposition.KernelPCA(4, kernel="precomputed", random_state=0).fit(kernel)
    assert_allclose(ours.transform(kernel[:9]), peer.transform(kernel[:9]), atol=1e-8)
