"""A monitor left alone: dead sensors, valves that move, slow processes, and its alarms."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from support import signal

import prinax

ROWS = pd.DataFrame(signal(700, 6), pd.date_range("2020-01-01", periods=700), list("abcdef"))
NORMAL, NEW = ROWS[:500], ROWS[500:]
MONITOR = prinax.monitor(NORMAL, 2, 1e-4, scale="zscore")


def with_faults(*stretches):
    rows = NEW.copy()
    for start, stop, column in stretches:
        rows.iloc[start:stop, rows.columns.get_loc(column)] += 40
    return rows


@pytest.mark.parametrize("missing", ["error", "mean", "impute", "drop"])
@pytest.mark.parametrize("lags", [0, 1])
def test_a_dead_sensor_flags_its_rows_and_is_named(missing, lags):
    dead = NEW.assign(b=np.nan, e=np.nan)
    dead.iloc[-1] = np.nan
    checked = prinax.monitor(NORMAL, 2, missing=missing, lags=lags).check(dead)
    assert checked.flagged.all()
    assert checked.to_frame().iloc[0][["over", "blame"]].tolist()[0] == "gap"
    assert checked.to_frame().iloc[0]["blame"].startswith("b empty, e empty")
    assert checked.episodes[0].cause == "gap"


@pytest.mark.parametrize("scale", [None, "zscore"])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e3])
def test_a_valve_that_never_moved_flags_every_row_in_any_unit(unit, scale):
    monitor = prinax.monitor(NORMAL.assign(valve=0.0, level=0.1), 2, 1e-4, scale=scale)
    checked = monitor.check(NEW.assign(valve=unit, level=0.1)).to_frame()
    assert set(zip(checked["over"], checked["blame"], strict=True)) == {("change", "valve changed")}
    assert not monitor.check(NEW.assign(valve=0, level=0.1).astype("f4")).flagged.any()


def slow_process(n, d, seed):
    shocks = np.random.default_rng(seed).normal(size=(n + 1200, d))
    rows = lfilter([1], [1, -0.95], shocks, axis=0)[200:]
    return rows[:n], rows[n:]


@pytest.mark.parametrize(("n", "d"), [(50, 10), (200, 50), (200, 200), (600, 10)])
def test_a_slow_process_gets_few_false_alarms_or_the_number_of_rows_that_it_needs(n, d):
    def false_alarms(n, seed):
        normal, new = slow_process(n, d, seed)
        try:
            return prinax.monitor(normal, scale="zscore").check(new).flagged.mean()
        except prinax.PrinaxError as refusal:
            needed = int(re.search(r"at least ([\d,]+) rows", str(refusal))[1].replace(",", ""))
        assert n < needed < 1000
        return false_alarms(needed, seed)

    assert np.mean([false_alarms(n, seed) for seed in range(4)]) < 0.06


def test_on_rows_in_time_t2_is_no_tighter_than_the_textbook():
    normal, _ = slow_process(900, 20, 0)
    theory = prinax.monitor(normal, 12, limits="theory")
    assert prinax.monitor(normal, 12).t2_limit >= theory.t2_limit


def test_episodes_say_when_and_what():
    faulty = with_faults((5, 7, "a"), (20, 30, "c"), (32, 33, "c"), (190, 200, "f"))
    for rows in faulty, faulty[::-1]:
        first, second = MONITOR.check(rows).episodes
        assert (first.began, next(iter(first.blame)), first.ongoing) == (NEW.index[20], "c", False)
        assert (second.began, second.ended, second.ongoing) == (
            NEW.index[190],
            NEW.index[199],
            True,
        )
    assert MONITOR.check(faulty).episodes[0][1:4] == (NEW.index[32], 13, 11)
    assert len(MONITOR.check(faulty, alarm_after=1).episodes) == 4
    assert "2 alarms" in str(MONITOR.check(faulty))
    assert not MONITOR.check(NEW).alarm
    assert MONITOR.check(faulty[5:7]).alarm  # These are all the rows that there are.


@pytest.mark.parametrize(
    "form", [pd.Series.to_numpy, pd.Series.tolist, pd.Series.to_dict, pd.Series.copy]
)
@pytest.mark.parametrize("lags", [0, 2])
def test_rows_fed_one_at_a_time_get_the_verdicts_of_the_whole(form, lags):
    monitor, rows = prinax.monitor(NORMAL, 2, 1e-4, lags=lags), with_faults((20, 30, "c"))[:40]
    whole, watch, q, on = monitor.check(rows.to_numpy()), monitor.watch(), [], []
    for _, row in rows.iterrows():
        q += watch.feed(form(row)).q.tolist()
        on.append(watch.alarm)
    assert_allclose(q, whole.q)
    assert [x[:6] for x in watch.episodes] == [x[:6] for x in whole.episodes] != []
    assert np.flatnonzero(on).tolist() == list(range(24, 34 + lags))


def test_a_refused_row_leaves_the_watch_as_it_was():
    monitor = prinax.monitor(NORMAL, 2, lags=1)
    watch = monitor.watch()
    watch.feed(NEW[:1])
    with pytest.raises(prinax.PrinaxError, match="infinite"):
        watch.feed(NEW[1:2] * np.inf)
    assert_allclose(watch.feed(NEW[1:2]).q, monitor.check(NEW[:2]).q)


def test_the_contribution_plot_shows_the_shares_of_q():
    checked = MONITOR.check(with_faults((20, 30, "c")))
    parts = np.asarray(checked.q_contribution)[20:30]
    shares = parts / parts.sum(axis=1, keepdims=True)
    for row, expected in (None, shares.mean(axis=0)), (NEW.index[21], shares[1]):
        ax = prinax.plot.contributions(checked, row, ax=Figure().add_subplot())
        assert ax.get_yticklabels()[0].get_text() == "c"
        assert_allclose([bar.get_width() for bar in ax.patches], np.sort(expected)[::-1])
