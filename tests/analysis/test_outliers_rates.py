"""Seeded simulations: each limit flags about alpha of clean rows."""

from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse

import prinax
from prinax.analysis.outliers.limits import from_new_rows

TAILS = {
    "flat": lambda d: np.ones(d),
    "falling": lambda d: np.arange(1, d + 1) ** -0.5,
    "spike": lambda d: np.r_[np.sqrt(d) / 3, np.ones(d - 1)],  # h₀ is negative
}


class Case(NamedTuple):
    n: int
    d: int
    tail: str = "falling"
    options: tuple = ()
    store: object = np.asarray

    def trials(self, rows=4000):
        """Three components and Gaussian noise: normal rows, new rows, and the fit's options."""
        for seed in range(max(rows // self.n, 1)):
            random, noise = np.random.default_rng(seed), TAILS[self.tail](self.d)
            axes = random.standard_normal((3, self.d)) * 2 * np.sqrt(np.mean(noise**2))
            normal, new = (
                random.standard_normal((n, 3)) @ axes + random.standard_normal((n, self.d)) * noise
                for n in (self.n, max(self.n, 200))
            )
            options = dict(self.options)
            if "missing" in options:
                normal[random.random(normal.shape) < 0.15] = np.nan
            if "weight_kind" in options:
                options["weights"] = random.integers(1, 5, self.n)
            yield self.store(normal), self.store(new), options


def case(n, d, tail="falling", store=np.asarray, **options):
    return Case(n, d, tail, tuple(options.items()), store)


TALL = {
    "flat": case(2000, 20, "flat"),
    "negative h0": case(2000, 60, "spike"),
    "z-scored": case(1000, 30, scale="zscore"),
    "qr": case(1000, 30, solver="qr"),
    "lanczos": case(2000, 150, solver="lanczos"),
    "lanczos, negative h0": case(2000, 150, "spike", solver="lanczos"),
    "sparse": case(1000, 40, store=scipy.sparse.csr_array, solver="lanczos"),
    "float32": case(2000, 80, store=np.float32),
    "frequency weights": case(1000, 20, weight_kind="frequency"),
    "relative weights": case(1000, 20, weight_kind="relative"),
    "imputed gaps": case(2000, 20, "flat", missing="impute"),
    "lags": case(2000, 10, lags=2),
    "changes": case(2000, 10, diff=True),
}
WIDE = {
    "wide, flat": case(80, 300, "flat"),
    "wide, falling": case(80, 300),
    "wide, spike": case(80, 300, "spike"),
    "wide, lanczos": case(200, 400, solver="lanczos", scale="zscore"),
    "wide, relative weights": case(80, 300, weight_kind="relative"),
}
CASES = TALL | WIDE


def assert_about(screenings, alpha):
    rates = np.mean(
        [[np.mean(each.t2 > each.t2_limit), np.mean(each.q > each.q_limit)] for each in screenings],
        axis=0,
    )
    low, high = (0.65, 1.4) if alpha == 0.05 else (0.4, 1.8)
    assert ((low * alpha < rates) & (rates < high * alpha)).all(), rates


@pytest.mark.parametrize("alpha", [0.05, 0.01])
@pytest.mark.parametrize("name", CASES)
def test_outliers_flags_alpha_of_clean_rows(name, alpha):
    trials = CASES[name].trials()
    found = [prinax.outliers(x, 3, alpha, kind="classical", **options) for x, _, options in trials]
    assert_about(found, alpha)


@pytest.mark.parametrize(
    ("name", "limits", "alpha"),
    [(name, "cross-validated", 0.05) for name in CASES]
    + [(name, "cross-validated", 0.01) for name in ("flat", "wide, falling", "wide, spike")]
    + [(name, "theory", 0.05) for name in TALL],
)
def test_a_monitor_flags_alpha_of_new_rows(name, limits, alpha):
    checks = [
        prinax.monitor(normal, 3, alpha, limits, **options).check(new)
        for normal, new, options in CASES[name].trials(2400 if name in WIDE else 4000)
    ]
    assert_about(checks, alpha)


def test_calibration_rows_set_limits_for_new_ones():
    checks = [
        prinax.monitor(normal, 3, 0.05, calibration=new[:100]).check(new[100:])
        for normal, new, _ in WIDE["wide, falling"].trials()
    ]
    assert_about(checks, 0.05)


def test_rows_that_follow_each_other_in_time_need_the_cross_validated_limit():
    from scipy.signal import lfilter

    rates = {"cross-validated": [], "theory": []}
    for seed in range(10):
        shocks = np.random.default_rng(seed).standard_normal((2600, 40))
        rows = lfilter([1], [1, -0.9], shocks, axis=0)[100:]
        for limits, found in rates.items():
            checked = prinax.monitor(rows[:500], 20, 0.05, limits).check(rows[500:])
            found.append(np.mean(checked.q > checked.q_limit))
    assert 0.03 < np.mean(rates["cross-validated"]) < 0.1
    assert np.mean(rates["theory"]) > 0.5


@pytest.mark.parametrize("n", [5, 6, 8, 30, 300])
def test_a_limit_beyond_the_farthest_row_holds_on_average(n):
    samples = np.random.default_rng(0).exponential(size=(1500, n))
    chances = [np.exp(-from_new_rows(sample, np.ones(n), 0.01)) for sample in samples]
    assert 0.007 < np.mean(chances) < 0.013
