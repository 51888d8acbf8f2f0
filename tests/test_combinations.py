"""Every step with every kind and analysis gives finite results, also once saved, or is refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import signal

import prinax
from prinax.kinds import KINDS
from prinax.steps import STEPS

ROWS = np.exp(signal(90, 7) / 4)
ROWS[:4] *= np.linspace(1, 9, 7)
WHOLE = pd.DataFrame(ROWS, columns=list("abcdefg")).assign(site=list("xyz") * 30)
GAPPY = WHOLE.mask((np.arange(90)[:, None] + 3 * np.arange(8)) % 31 == 9).assign(site=WHOLE.site)
SETTINGS = {
    "categories": ":site",
    "lags": ":1",
    "remove-effect": ":site",
    "savitzky-golay": ":5,2",
    "top-variance": ":5",
    "sparse": ":3",
}


def or_refused(job, step, kind):
    """The result, or None after a refusal that names what it refuses."""
    try:
        return job()
    except prinax.PrinaxError as error:
        refusal = str(error)
    names = step, kind, "categorical" * (step == "categories"), "dependent"
    assert any(name and name in refusal.lower() for name in names), refusal
    return None


@pytest.mark.parametrize("table", [WHOLE, GAPPY], ids=["whole", "gappy"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("step", STEPS)
def test_a_step_with_a_kind(step, kind, table, tmp_path):
    options = {"steps": [step + SETTINGS.get(step, "")], "kind": kind + SETTINGS.get(kind, "")}
    options |= {"scale": "zscore", "missing": "impute"}
    if (model := or_refused(lambda: prinax.fit(table, 2, **options), step, kind)) is None:
        assert (step, kind) == ("categories", "robust")
        return
    model.save(tmp_path / "model")
    scores = model.transform(table)
    assert_allclose(prinax.load(tmp_path / "model").transform(table), scores, atol=1e-12)
    if kind != "kernel":
        assert_allclose(scores, model.preprocess(table) @ model.components.T, atol=1e-9)
    jobs = [
        lambda: model.inverse_transform(scores),
        lambda: model.residuals(table).fillna(0),
        lambda: prinax.describe(model, table).rows.cos2,
        lambda: prinax.rotate(model).loadings,
        lambda: prinax.outliers(table, 2, **options).q,
        lambda: prinax.monitor(table, 2, **options).check(table).q,
        lambda: fed(prinax.monitor(table, 2, **options), table),
        lambda: prinax.how_many(table, **options).recommended,
        lambda: prinax.adequacy(table, **options).kmo,
        lambda: prinax.select_features(table, 2, **options).cumulative,
        lambda: prinax.covariance(table, **options),
        lambda: len(str(prinax.explain(table, 2, **options))),
    ]
    if table is WHOLE:
        jobs.append(lambda: prinax.bootstrap(table, 2, n_resamples=20, **options).loading_interval)
    for job in jobs:
        result = or_refused(job, step, kind)
        assert result is None or np.isfinite(np.asarray(result, float)).all()


def fed(monitor, table):
    watch = monitor.watch()
    q = np.concat([watch.feed(table[row : row + 1]).q for row in range(4)])
    assert_allclose(q, monitor.check(table[:4]).q)
    return q
