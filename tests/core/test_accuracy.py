"""Exact eigenvalues and one sign, on the inputs where other tools lose them."""

import tracemalloc

import numpy as np
import pytest
from support import WORKED, assert_exact, scaled_table, signal, svd, with_spectrum
from threadpoolctl import threadpool_limits

import prinax
from prinax.solvers.lanczos import basis_limit


def test_worked_example(solver):
    third = 1 / 3
    covariance = [(2, third, 5 * third), (third, 2, third), (5 * third, third, 2)]
    np.testing.assert_allclose(prinax.covariance(WORKED), covariance)
    model = prinax.fit(WORKED, solver=solver)
    np.testing.assert_allclose(model.eigenvalues, [3.79076044, 1.87590623, 0.33333333], atol=1e-8)
    components = [
        (0.6838107, 0.25456995, 0.6838107),
        (-0.18000814, 0.96705436, -0.18000814),
        (0.70710678, 0, -0.70710678),
    ]
    np.testing.assert_allclose(model.components, components, atol=1e-8)
    scores = [
        (-1.8767613, -1.57409245),
        (-0.42924075, 1.1470625),
        (2.73524279, -0.72003256),
        (-0.42924075, 1.1470625),
    ]
    np.testing.assert_allclose(
        prinax.fit(WORKED, 0.9, solver=solver).transform(WORKED), scores, atol=1e-8
    )


@pytest.mark.parametrize("sort", [False, True])
@pytest.mark.parametrize(("offset", "dtype"), [(1e9, "f8"), (1e4, "f4")])
def test_a_large_offset(solver, any_size, offset, dtype, sort):
    rows = np.random.default_rng(0).standard_normal((200, 3)) * [3, 1, 0.1] + offset
    rows = (rows[np.argsort(rows[:, 0])] if sort else rows).astype(dtype)
    assert_exact(prinax.fit(rows, solver=solver), rows)


@pytest.mark.parametrize("shape", [(1000, 10), (11, 1000)])
def test_singular_values_down_to_a_millionth(solver, any_size, shape):
    rows = with_spectrum(*shape, np.logspace(0, -12, 10))
    assert_exact(prinax.fit(rows, solver=solver), rows)


def make_case(seed):
    """A table with a random mix of the traits that break PCA."""
    random = np.random.default_rng(seed)
    n, d = random.integers(3, [(400, 70), (60, 300), (150, 150)][seed % 3])
    rank = min(n - 1, d)
    spectrum = [
        np.logspace(0, -random.uniform(1, 14), rank),
        np.linspace(1, 0.9, rank),
        np.arange(1, rank + 1) ** -1.4,
        np.logspace(0, -3, max(1, rank // 3)),
        np.r_[1e9, np.linspace(2, 1, rank - 1)],
    ][random.integers(5)]
    rows = with_spectrum(n, d, spectrum, seed)
    if random.random() < 0.3:
        rows = np.concatenate([rows, rows[:, ::-1]])
    if random.random() < 0.3:
        rows += np.linspace(0, 30, len(rows))[:, None] * random.standard_normal(d)
    if random.random() < 0.3:
        rows *= 10.0 ** random.integers(-4, 5, d)
    if random.random() < 0.2:
        rows[:, random.integers(d)] = 0.1
    dtype = ["f8", "f8", "f4", "i8"][random.integers(4)]
    rows = rows * (1000 if dtype == "i8" else 1) + random.choice(
        [0, 3, 1e4 if dtype == "f4" else 1e9]
    )
    keep = [None, int(random.integers(1, min(n, d) + 1)), min(2, rank), 0.95][random.integers(4)]
    scale = [None, None, "zscore", "minmax", "pareto"][random.integers(5)]
    return np.asarray(rows.astype(dtype), order="CF"[seed % 2]), keep, scale


@pytest.mark.parametrize("seed", range(45))
def test_every_route_keeps_the_promises(solver, any_size, seed):
    rows, keep, scale = make_case(seed)
    before = rows.copy()
    model = prinax.fit(rows, keep, scale=scale, solver=solver)
    assert_exact(model, rows, scale)
    assert model.solver.error_bound <= (1e-4 if rows.dtype == "f4" else 1e-8)
    np.testing.assert_array_equal(rows, before)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_mirrored_rows_get_the_same_signs_in_any_order_and_on_any_threads(
    solver, as_if_large, dtype
):
    half = signal(400, 60, decay=0.97)
    rows = np.concatenate([half, half[:, ::-1]]).astype(dtype)
    expected = svd(rows)[1][:25]
    for seed, threads in (0, 1), (1, 2), (2, 5):
        with threadpool_limits(threads):
            model = prinax.fit(np.random.default_rng(seed).permutation(rows), 25, solver=solver)
        np.testing.assert_allclose(model.components, expected, atol=1e-3)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_27_million_pixels(dtype):
    pattern = np.random.default_rng(0).integers(-1, 2, (27_000, 3)) + np.array([180, 220, 241])
    rows = np.tile(pattern.astype(dtype), (1000, 1))
    tracemalloc.start()
    model = prinax.fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(model.mean, pattern.mean(axis=0), rtol=1e-14)
    np.testing.assert_allclose(
        model.eigenvalues, svd(pattern)[0] * 26_999e3 / (27e6 - 1), rtol=1e-10
    )
    assert peak < rows.nbytes / 10


def test_five_rows_have_four_components_with_variance(solver):
    rows = signal(5, 30)
    model = prinax.fit(rows, solver=solver)
    assert_exact(model, rows)
    assert (model.eigenvalues > 0).tolist() == [True] * 4 + [False]


def test_very_wide_data_needs_no_square_matrix_and_no_copy():
    rows = np.random.default_rng(0).standard_normal((103, 200_000), np.float32)
    tracemalloc.start()
    model = prinax.fit(rows, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    centred = scaled_table(rows)
    np.testing.assert_allclose(
        model.eigenvalues, np.linalg.eigvalsh(centred @ centred.T)[:-3:-1] / 102, rtol=1e-4
    )
    assert peak < rows.nbytes / 2


@pytest.mark.parametrize("constant", [0, 0.1])
def test_a_constant_column_has_no_weight_and_is_named(solver, any_size, constant):
    rows = signal(300, 5)
    rows[:, 2] = constant
    with pytest.warns(prinax.Notice, match="Constant.*column 2"):
        model = prinax.fit(rows, scale="zscore", whiten=True, solver=solver)
    assert_exact(model, rows, "zscore")
    assert not model.components[:4, 2].any()
    assert np.isfinite(model.transform(rows)).all()


@pytest.mark.parametrize(
    ("unit", "dtype"),
    [(1e-12, "f8"), (1e-12, "f4"), (1e-25, "f4"), (1e25, "f4"), (1e-120, "f8"), (1e120, "f8")],
)
def test_a_column_in_extreme_units_is_like_any_other(solver, any_size, unit, dtype):
    rows = signal(300, 30)
    rows[:, 1] *= unit
    rows = rows.astype(dtype)
    model = prinax.fit(rows, 4, scale="zscore", solver=solver)
    assert_exact(model, rows, "zscore")
    np.testing.assert_allclose(
        model.transform(rows), scaled_table(rows, "zscore") @ model.components.T, atol=1e-4
    )


@pytest.mark.parametrize(("dtype", "offset"), [("f8", 0), ("f8", 1e9), ("f4", 0)])
def test_whitening_leaves_a_dependent_column_at_zero(solver, any_size, dtype, offset):
    rows = (signal(200, 4) + offset).astype(dtype)
    rows[:, 3] = rows[:, 0] + rows[:, 1]
    scores = prinax.fit(rows, whiten=True, solver=solver).transform(rows)
    assert not scores[:, 3].any()
    np.testing.assert_allclose(np.cov(scores[:, :3].T), np.eye(3), atol=1e-5)


def test_pure_noise_gives_the_same_exact_answer_twice(solver, any_size):
    rows = np.random.default_rng(0).standard_normal((100, 600))
    first, second = (prinax.fit(rows, 1, solver=solver) for _ in range(2))
    np.testing.assert_array_equal(first.components, second.components)
    assert_exact(first, rows)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_a_fraction_must_be_passed_by_more_than_rounding(solver, dtype):
    for seed in range(5):
        rows = with_spectrum(100, 4, [4, 3, 2, 1], seed).astype(dtype)
        assert prinax.fit(rows, 0.9, solver=solver).n_components == 4
        assert prinax.fit(rows, 0.899, solver=solver).n_components == 3
        assert prinax.PCA(2, solver=solver).fit(rows).noise_variance_ == pytest.approx(1.5)


@pytest.mark.parametrize("spread", [0, 1e-10, 1e-7])
@pytest.mark.parametrize("copies", [8, 9, 21])
def test_lanczos_finds_every_copy_of_an_eigenvalue(copies, spread):
    values = np.r_[9, 5 + spread * np.arange(copies), np.logspace(0, -3, 250)]
    rows = with_spectrum(400, 300, values)
    model = prinax.fit(rows, copies + 4, solver="lanczos")
    assert_exact(model, rows)
    assert (f"PC2 to PC{copies + 1} have equal eigenvalues" in str(model)) == (spread < 1e-8)


def test_lanczos_restarts_on_a_flat_spectrum():
    rows = np.random.default_rng(0).standard_normal((900, 700))
    model = prinax.fit(rows, 6, solver="lanczos")
    assert_exact(model, rows)
    assert 8 * model.solver.passes > basis_limit(6, 8)


@pytest.mark.parametrize("rank", [1, 3, 11])
def test_lanczos_survives_rank_deficiency(rank, any_size):
    rows = with_spectrum(300, 200, np.arange(rank, 0, -1))
    model = prinax.fit(rows, 15, solver="lanczos")
    assert_exact(model, rows)
    assert model.decomposition.null.tolist() == [False] * rank + [True] * (15 - rank)


def test_a_table_without_any_variance(solver):
    model = prinax.fit(np.full((6, 3), 0.1), 2, whiten=True, solver=solver)
    assert not model.eigenvalues.any()
    assert not model.explained_variance_ratio.any()
    assert not model.transform(np.full((1, 3), 0.1)).any()
