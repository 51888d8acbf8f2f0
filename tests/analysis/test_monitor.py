"""Learning limits, checking new rows against them, and the monitor's file."""

import json
import tempfile
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from support import ROOT, from_r, signal

import prinax

ROWS = signal(900, 8)
NORMAL, NEW = ROWS[:400], ROWS[400:]
SAVED = ROOT / "tests" / "fixtures" / "usarrests-monitor-version-1.prinax"


def distances(normal, new, count):
    """T² and Q of new rows, from an SVD of the z-scored normal ones."""
    mean, std = normal.mean(axis=0), normal.std(axis=0, ddof=1)
    _, singular, axes = np.linalg.svd((normal - mean) / std, full_matrices=False)
    scores = (new - mean) / std @ axes.T
    t2 = (scores[:, :count] ** 2 / singular[:count] ** 2).sum(axis=1) * (len(normal) - 1)
    return np.array([t2, (scores[:, count:] ** 2).sum(axis=1)])


@pytest.mark.parametrize("solver", ["covariance", "gram", "lanczos", "qr"])
@pytest.mark.parametrize(
    "store",
    [np.asarray, scipy.sparse.csr_array, lambda rows: iter(np.array_split(rows, 7))],
    ids=["array", "sparse", "iterator"],
)
def test_default_limits_are_quantiles_over_ten_blocks_each_left_out(solver, store):
    blocks = np.split(np.arange(400), 10)
    held_out = np.hstack([distances(np.delete(NORMAL, own, 0), NORMAL[own], 3) for own in blocks])
    monitor = prinax.monitor(store(NORMAL), 3, 0.05, scale="zscore", solver=solver)
    # 0.95 × 401 gaps: the 381st of the 400 values.
    assert_allclose(monitor.limits[:2], np.sort(held_out)[:, 380], rtol=1e-7)


def test_calibration_rows_set_the_limits_and_not_the_model():
    monitor = prinax.monitor(NORMAL, 3, 0.1, scale="zscore", calibration=NEW)
    assert_allclose(monitor.limits[:2], np.sort(distances(NORMAL, NEW, 3))[:, 450], rtol=1e-7)
    assert (monitor.model.n_samples, monitor.method) == (400, "calibration")


def test_a_stray_row_among_the_normal_ones_does_not_blind_the_monitor():
    spoilt = NEW.copy()
    spoilt[0] += 1e4
    clean, found = (prinax.monitor(NORMAL, 3, 0.001, calibration=rows) for rows in (NEW, spoilt))
    assert_allclose(found.limits, clean.limits, rtol=0.2)


def test_checking_new_rows_changes_neither_the_model_nor_its_limits():
    monitor = prinax.monitor(NORMAL, 3, scale="zscore")
    limits, components = monitor.limits, monitor.model.components.copy()
    whole, one = monitor.check(NEW), monitor.check(NEW[7:8])
    assert_allclose((whole.t2, whole.q), distances(NORMAL, NEW, 3))
    assert_allclose((one.t2[0], one.q[0]), (whole.t2[7], whole.q[7]))
    assert whole.limits == one.limits == monitor.limits == limits
    assert (monitor.model.components == components).all()


def test_columns_go_by_name():
    normal, new = (pd.DataFrame(rows, columns=list("abcdefgh")) for rows in (NORMAL, NEW))
    monitor = prinax.monitor(normal, 3)
    assert_allclose(monitor.check(new.iloc[:, ::-1].assign(z=1.0)).q, monitor.check(NEW).q)
    with pytest.raises(prinax.PrinaxError, match="'c'"):
        monitor.check(new.drop(columns="c"))


@pytest.mark.parametrize("value", [1e3, 1e200, 1.7e308])
def test_a_wild_value_is_flagged_and_blamed(value):
    row = NEW[:1].copy()
    row[0, 5] = value
    checked = prinax.monitor(NORMAL, 2, scale="zscore").check(row).to_frame()
    assert checked["flagged"].all()
    assert checked["blame"][0].startswith("x6 ")


def test_a_column_that_never_moved_is_flagged_once_it_does():
    monitor = prinax.monitor(np.c_[NORMAL[:, :3], np.full(400, 0.1)], 3, scale="zscore")
    checked = monitor.check([[*NORMAL[0, :3], 0.1], [*NORMAL[0, :3], 0.1001]])
    assert checked.flagged.tolist() == [False, True]


def test_a_gap_is_no_alarm_in_a_column_that_had_gaps():
    gappy = np.where(np.random.default_rng(0).random(NEW.shape) < 0.1, np.nan, NEW)
    normal = np.where(np.eye(*NORMAL.shape), np.nan, NORMAL)
    assert prinax.monitor(normal, 3, missing="impute").check(gappy).flagged.mean() < 0.03


def test_a_live_feed_is_judged_as_it_comes_and_is_not_kept(monkeypatch):
    monitor, sent = prinax.monitor(NORMAL, 3, lags=2), []
    monkeypatch.delattr(tempfile, "SpooledTemporaryFile")

    def feed():
        for row in range(20):
            sent.append(row)
            yield NEW[row : row + 1]

    found = [(sent[-1], verdicts.q.item()) for verdicts in monitor.stream(feed())]
    assert_allclose(found, list(enumerate(monitor.check(NEW[:20]).q, 2)))


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (NORMAL, {"limits": "textbook"}, "'cross-validated', 'theory'"),
        (NORMAL, {"limits": "theory", "calibration": NEW}, "calibration sets the limits"),
        (NORMAL, {"calibration": NEW[:2]}, "Only 2 of the rows"),
        (NORMAL, {"calibration": NEW[:, :3]}, "3 columns"),
        (NORMAL[:4], {}, "Only 4 of the rows"),
    ],
)
def test_limits_that_cannot_be_set_are_refused(rows, options, cause):
    with pytest.raises(prinax.PrinaxError, match=cause):
        prinax.monitor(rows, 1, **options)


def test_a_saved_monitor_gives_the_same_verdicts(tmp_path):
    monitor = prinax.monitor(NORMAL, 3, scale="zscore", lags=1, missing="impute")
    monitor.save(tmp_path / "monitor")
    loaded = prinax.load(tmp_path / "monitor")
    assert repr(loaded) == repr(monitor)
    assert loaded.check(NEW).to_frame().equals(monitor.check(NEW).to_frame())


def test_a_file_of_the_first_format_still_gives_the_values_from_r():
    data, values = from_r("usarrests")
    expected, checked = values["t2_q_scaled"], prinax.load(SAVED).check(data)
    assert_allclose((checked.t2, checked.q), (expected["t2"], expected["q"]), rtol=1e-8)
    assert checked.t2_limit == pytest.approx(expected["t2_limit"]["f_new_rows"])
    assert checked.q_limit == pytest.approx(expected["q_limit"]["jackson_mudholkar"])


@pytest.mark.parametrize("field", ["t2", "q", "alpha", "method", None])
@pytest.mark.parametrize(
    "value", [..., None, -1, float("nan"), 10**400, True, "1", [], {}], ids=lambda v: repr(v)[:9]
)
def test_impossible_limits_in_a_file_are_refused(tmp_path, field, value):
    path = tmp_path / "damaged"
    with zipfile.ZipFile(SAVED) as saved, zipfile.ZipFile(path, "w") as damaged:
        header = json.loads(saved.read("header.json"))
        if field is None:
            header["extras"]["monitor"] = 0 if value is ... else value
        elif value is ...:
            del header["extras"]["monitor"][field]
        else:
            header["extras"]["monitor"][field] = value
        for name in saved.namelist():
            damaged.writestr(
                name, json.dumps(header) if name == "header.json" else saved.read(name)
            )
    with pytest.raises(prinax.PrinaxError, match="damaged is damaged: its limits"):
        prinax.load(path)


def test_a_file_that_is_cut_short_or_has_a_changed_limit_is_refused(tmp_path):
    path, whole = tmp_path / "monitor", SAVED.read_bytes()
    for content in whole[:-30], whole[:200], whole.replace(b'"t2": 6', b'"t2": 9'):
        path.write_bytes(content)
        with pytest.raises(prinax.PrinaxError, match="cut short or damaged"):
            prinax.load(path)
