"""The routes that large tables take: integer products, corrections, and iterating on a matrix."""

import numpy as np
import pytest
from support import assert_exact, scaled_table, signal, svd, with_spectrum

import prinax
from prinax.core.slabs import whole_gram
from prinax.solvers import correction, eigen, lanczos
from prinax.solvers.tridiagonal import Tridiagonal


def flat_tail(random, n, d):
    return signal(n, d, random.integers(100), decay=0.7)


def outliers(random, n, d):
    rows = flat_tail(random, n, d)
    rows[[0, n // 3, -1]] *= [[300], [-50], [20]]
    rows[n // 2, d // 2] = 3000
    return rows


def drifting(random, n, d):
    return flat_tail(random, n, d) + np.linspace(0, 40, n)[:, None] * random.standard_normal(d)


def mirrored(random, n, d):
    half = flat_tail(random, n // 2, d)
    return np.concat([half, half[:, ::-1]])


def mostly_constant(random, n, d):
    rows = flat_tail(random, n, d)
    rows[:, 1], rows[: n // 2, 2:9] = 0.1, 7.3
    return rows


HARD = {
    "flat tail": flat_tail,
    "outliers": outliers,
    "drifting": drifting,
    "mirrored": mirrored,
    "mostly constant": mostly_constant,
    "offset": lambda random, n, d: flat_tail(random, n, d) + 3000,
    "heavy tails": lambda random, n, d: random.standard_t(1.5, (n, d)),
    "mixed units": lambda random, n, d: flat_tail(random, n, d) * np.logspace(-3, 2, d),
    "few values": lambda random, n, d: random.choice([0.1, 0.7, 1 / 3], (n, d)),
    "repeated rows": lambda random, n, d: np.resize(flat_tail(random, 90, d), (n, d)),
    "rare ones": lambda random, n, d: random.random((n, d)) < np.linspace(0.004, 0.1, d),
    "steep": lambda random, n, d: with_spectrum(n, d, np.logspace(3, -3, min(n - 1, d))),
}


def assert_promises(model, rows, scale=None):
    """Also that a component 1% from its neighbours is within 1e-3 of the SVD's."""
    assert_exact(model, rows, scale)
    values, components = svd(rows, scale)
    gaps = -np.diff(np.r_[np.inf, values, -np.inf])
    distinct = (np.minimum(gaps[:-1], gaps[1:]) > 0.01 * values) & (values > 1e-12 * values[0])
    count = model.n_components
    distances = np.linalg.norm(model.components - components[:count], axis=1)
    assert distances[distinct[:count]].max(initial=0) < 1e-3


@pytest.mark.parametrize("make", HARD.values(), ids=HARD)
@pytest.mark.parametrize(
    ("shape", "dtype", "keep", "scale", "solver"),
    [
        ((1501, 97), "f4", None, None, "covariance"),
        ((1501, 97), "f4", 40, "zscore", "covariance"),
        ((1501, 97), "f2", 0.95, None, "covariance"),
        ((1501, 97), "f4", 30, None, "lanczos"),
        ((97, 1501), "f4", 40, None, "gram"),
    ],
)
def test_hard_floats(as_if_large, make, shape, dtype, keep, scale, solver):
    rows = np.asarray(make(np.random.default_rng(0), *shape), "f8")
    rows = (rows.clip(-6e4, 6e4) if dtype == "f2" else rows).astype(dtype)
    model = prinax.fit(rows, keep, scale=scale, solver=solver)
    assert_promises(model, rows, scale)
    expected = scaled_table(rows, scale) @ model.components.T
    np.testing.assert_allclose(model.transform(rows), expected, atol=3e-5 * np.abs(expected).max())


WHOLE = {
    "booleans": ("?", 0, 1),
    "bytes": ("u1", 0, 255),
    "signed bytes": ("i1", -128, 127),
    "twelve bits": ("u2", 0, 4095),
    "at the edge of a chunk's sums": ("i2", -2850, 2850),
    "sixteen bits": ("u2", 0, 65535),
    "far from zero": ("i8", 2**52, 2**52 + 900),
    "stored as floats": ("f8", 10**9, 10**9 + 900),
}


@pytest.mark.parametrize(("dtype", "low", "high"), WHOLE.values(), ids=WHOLE)
@pytest.mark.parametrize(
    ("shape", "order", "solver"),
    [((1101, 70), "C", "covariance"), ((1101, 70), "F", "covariance"), ((70, 1101), "C", "gram")],
)
def test_whole_numbers_at_the_ends_of_their_range(
    as_if_large, dtype, low, high, shape, order, solver
):
    rows = np.where(scaled_table(signal(*shape)) > 0, high, low).astype(dtype, order=order)
    assert_promises(prinax.fit(rows, 30, solver=solver), rows)


@pytest.mark.parametrize("stray", [0.5, 1e6, 1e-30])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_a_late_value_that_integers_cannot_hold(as_if_large, dtype, stray):
    rows = np.rint(10 * signal(1500, 40)).astype(dtype)
    rows[:, 5] = 0
    rows[[600, 1400], 5] = stray
    assert_promises(prinax.fit(rows, 10, scale="zscore", solver="covariance"), rows, "zscore")


@pytest.mark.parametrize(("value", "words"), [(np.nan, "missing value"), (np.inf, "infinite")])
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2"])
def test_a_bad_value_is_found_in_its_place(as_if_large, dtype, value, words):
    rows = np.rint(10 * signal(1500, 40)).astype(dtype)
    model = prinax.fit(rows, 3, solver="covariance")
    rows[1300, 7] = value
    for job in model.transform, lambda rows: prinax.fit(rows, 3, solver="covariance"):
        with pytest.raises(prinax.PrinaxError, match=f"{words}.* row 1300, column 7"):
            job(rows)


def close_calls(seed, values, hair):
    """Twelve components whose two weights are opposite, and a hair from the rule's threshold."""
    random, components = np.random.default_rng(seed), np.eye(len(values))
    for first in range(0, 12, 2):
        ratio = 0.9999 + random.choice([-hair, hair])
        turn = np.array([[ratio, -1], [1, ratio]]) / np.hypot(1, ratio)
        components[first : first + 2, first : first + 2] = turn
    scores = np.linalg.qr(scaled_table(random.standard_normal((3000, len(values)))))[0]
    return (scores * np.sqrt(3000 * values) @ components).astype("f4")


@pytest.mark.parametrize("hair", [2e-5, 1e-6])
def test_lanczos_does_not_wait_for_residuals_under_its_rounding(monkeypatch, hair):
    monkeypatch.setattr(lanczos, "MOST_PASSES", 500)
    rows = close_calls(0, 1.002 ** -np.arange(400.0), hair)
    assert_promises(prinax.fit(rows, 14, solver="lanczos"), rows)


@pytest.mark.parametrize("seed", range(4))
def test_signs_that_rounding_would_flip_are_corrected_by_thin_products(
    as_if_large, monkeypatch, seed
):
    rows = close_calls(seed, 1.002 ** -np.arange(64.0), 2e-5)
    model = prinax.fit(rows, 20, solver="covariance")
    assert_promises(model, rows)
    assert model.solver.error_bound > 1e-8  # No second matrix was formed, in float64.

    monkeypatch.setattr(correction.Estimate, "settle", lambda *_, **__: True)
    uncorrected = prinax.fit(rows, 20, solver="covariance")
    assert ((uncorrected.components * model.components).sum(axis=1) < 0).any()


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("keep", [6, 0.5])
@pytest.mark.parametrize(
    "values",
    [
        np.arange(1, 400) ** -1.5,
        np.linspace(1, 0.9, 399),
        np.r_[9, [5] * 11, np.logspace(0, -3, 300)],
        np.r_[1e9, np.logspace(0, -3, 300)],
        [3, 2, 1],
    ],
    ids=["falling", "flat", "copies", "one giant", "low rank"],
)
def test_iterating_on_the_matrix(as_if_large, monkeypatch, values, keep, dtype):
    monkeypatch.setattr(eigen, "ITERATED", 100)
    rows = with_spectrum(500, 400, values).astype(dtype)
    assert_promises(prinax.fit(rows, keep, solver="covariance"), rows)


@pytest.mark.parametrize("count", [3, 70, 200])
@pytest.mark.parametrize(
    "values",
    [
        np.logspace(0, -14, 200),
        np.repeat(np.arange(50.0, 0, -1), 4),
        1 + 1e-9 * np.arange(200.0, 0, -1),
        np.r_[np.arange(20.0, 0, -1), np.zeros(180)],
    ],
    ids=["graded", "copies", "clustered", "low rank"],
)
@pytest.mark.parametrize("diagonal", [False, True])
def test_eigenvectors_from_the_tridiagonal_form(values, count, diagonal):
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((200, 200)))[0]
    matrix = np.diag(values) if diagonal else axes * values @ axes.T
    form = Tridiagonal(matrix.copy(), count)
    vectors, allowed = form.leading(count), 1e-12 * values[0]
    np.testing.assert_allclose(form.values, values, rtol=0, atol=allowed)
    np.testing.assert_allclose(vectors @ matrix, values[:count, None] * vectors, atol=allowed)
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(count), atol=1e-11)


@pytest.mark.parametrize("shape", [(40, 12), (3000, 24), (30, 3000)])
@pytest.mark.parametrize("order", "CF")
def test_scores_are_in_row_order(any_size, shape, order):
    rows = np.asarray(signal(*shape), order=order)
    estimator = prinax.PCA(3)
    assert estimator.fit_transform(rows).flags.c_contiguous
    assert estimator.model_.transform(rows).flags.c_contiguous


@pytest.mark.parametrize("dtype", ["u1", "i1", "?"])
@pytest.mark.parametrize("lit", [0.5, 0.002])
def test_bytes_in_float32_are_exact(dtype, lit):
    """The table is too small for the kernels."""
    random = np.random.default_rng(0)
    on = random.random((4096, 48)) < lit * np.linspace(0.5, 1, 48)
    on[:, 0], on[:, 1] = True, np.arange(4096) % 256 > 0.2 * 256
    rows = (255 * on - 128 * (dtype == "i1")).astype(dtype)
    assert_promises(prinax.fit(rows, 40), rows)


def test_float32_hands_over_before_its_sums_are_rounded():
    rows = np.random.default_rng(0).choice([-255, 253, 1], (2500, 5), p=[0.45, 0.45, 0.1])
    for whole in rows, rows // 4:
        sums, products = whole_gram(whole.astype("f4"))
        np.testing.assert_array_equal(products, whole.T @ whole)
        np.testing.assert_array_equal(sums, whole.sum(axis=0))
