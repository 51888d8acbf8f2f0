"""Each analysis with every kind of data, and with each option of `fit`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from storage import STORAGE, on_host
from support import signal

import prinax

ROWS = signal(120, 6) + 15
COUNTS = np.arange(120) % 3
GAPPY = np.where(np.random.default_rng(0).random(ROWS.shape) < 0.03, np.nan, ROWS)


def described(data, **options):
    model = prinax.fit(data, 2, **options)
    extra = {"x": ROWS[:, 0] ** 2, "group": np.array(list("abc"))[COUNTS]}
    found = prinax.describe(model, data, extra)
    return np.concat([found.rows.cos2, found.supplementary.eta2, found.variables.correlation])


def rotated(data, **options):
    return on_host(prinax.rotate(prinax.fit(data, 3, **options), "promax").transform(data))


def selected(method):
    def select(data, **options):
        found = prinax.select_features(
            [data, data] if method == "clever" else data, 3, method, **options
        )
        return np.array([found.indices, found.cumulative])

    return select


ANALYSES = {
    "how_many": lambda data, **options: prinax.how_many(data, **options).to_frame(),
    "adequacy": lambda data, **options: prinax.adequacy(data, **options).kmo_by_variable,
    "describe": described,
    "rotate": rotated,
    "bootstrap": lambda data, **options: (
        prinax.bootstrap(data, 2, n_resamples=20, **options).loading_interval
    ),
    **{method: selected(method) for method in ("forward", "pfa", "clever")},
}


@pytest.mark.parametrize("storage", STORAGE)
def test_every_kind_of_data_gives_what_an_array_does(storage, tmp_path):
    data = STORAGE[storage](ROWS, tmp_path)
    for name, analysis in ANALYSES.items():
        expected = analysis(ROWS, scale="zscore")
        assert_allclose(analysis(data, scale="zscore"), expected, atol=1e-5, err_msg=name)


def snv(rows):
    return (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, ddof=1, keepdims=True)


# For each option: the data, and the table that it stands for, made by hand.
BY_HAND = {
    "log": ({"log": "log"}, ROWS, np.log(ROWS)),
    "l2": ({"normalize": "l2"}, ROWS, ROWS / np.linalg.norm(ROWS, axis=1, keepdims=True)),
    "snv": ({"normalize": "snv"}, ROWS, snv(ROWS)),
    "diff": ({"diff": True}, ROWS, np.diff(ROWS, axis=0)),
    "lags": ({"lags": 1}, ROWS, np.c_[ROWS[1:], ROWS[:-1]]),
    "weights": ({"weights": COUNTS}, ROWS, ROWS.repeat(COUNTS, axis=0)),
    "relative": ({"weights": np.full(120, 0.2), "weight_kind": "relative"}, ROWS, ROWS),
    "drop": ({"missing": "drop"}, GAPPY, GAPPY[~np.isnan(GAPPY).any(axis=1)]),
    "mean": ({"missing": "mean"}, GAPPY, np.where(np.isnan(GAPPY), np.nanmean(GAPPY, 0), GAPPY)),
    "whiten": ({"whiten": True}, ROWS, ROWS),
    "solver": ({"solver": "qr"}, ROWS, ROWS),
}
REFUSED = {
    ("adequacy", "snv"): "normalize",
    ("clever", "weights"): "name of a column",
    ("clever", "relative"): "name of a column",
    **{(method, "lags"): "cannot take lags" for method in ("forward", "pfa", "clever")},
}


@pytest.mark.parametrize("option", BY_HAND)
@pytest.mark.parametrize("name", ["how_many", "adequacy", "forward", "pfa", "clever"])
def test_each_option_gives_what_its_table_does_or_is_refused_by_name(name, option):
    options, data, table = BY_HAND[option]
    if (name, option) in REFUSED:
        with pytest.raises(prinax.PrinaxError, match=REFUSED[name, option]):
            ANALYSES[name](data, **options)
    else:
        assert_allclose(ANALYSES[name](data, **options), ANALYSES[name](table), atol=1e-7)
