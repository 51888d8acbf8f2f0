"""A step, a storage and a kind each take one class and one line, as docs/architecture.md says."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.testing import assert_allclose
from storage import frame
from support import assert_exact, signal
from typer.testing import CliRunner

import prinax
from prinax import kinds, steps, storage
from prinax.cli import app
from prinax.core import Block, MemorySource
from prinax.core.plugin import learned
from prinax.steps.census import observed_columns

ROWS = signal(50, 4)


@dataclass(frozen=True)
class Clip(steps.Step):
    """Pull each value in to so many deviations from its column's mean."""

    reach: float = 3
    ends: np.ndarray = learned()

    def learn(self, rows):
        mean, variance = observed_columns(rows)
        return replace(self, ends=mean + np.outer([-1, 1], self.reach * np.sqrt(variance)))

    def apply(self, block):
        return block.holding(block.xp.clip(block.values, *block.load(self.ends)))

    def words(self):
        return "clipped"


@dataclass(frozen=True)
class Leading(kinds.Kind):
    """Only the first component."""

    prefix = "L"

    def decompose(self, problem):
        return self, problem._replace(goal=problem.goal._replace(keep=1, at_least=0)).solve()


class Ledger:
    def entries(self, start, stop):
        return ROWS[start:stop]


class LedgerSource(MemorySource):
    def __init__(self, ledger):
        self.ledger, (self.n_rows, self.width) = ledger, ROWS.shape

    def block(self, start, stop, needs):
        return Block(self.ledger.entries(start, stop), start)


def open_source(data, options, wanted):
    return LedgerSource(data)


def test_a_step_and_a_kind_reach_the_command_and_the_model_file(monkeypatch, tmp_path):
    monkeypatch.setitem(steps.STEPS, "clip", Clip)
    monkeypatch.setitem(kinds.KINDS, "leading", Leading)
    monkeypatch.chdir(tmp_path)
    frame(ROWS).to_csv("rows.csv", index=False)
    flags = "fit rows.csv --scale none --step clip:1 --kind leading --model m"
    assert "clipped" in CliRunner().invoke(app, flags.split()).stdout
    assert "clip:reach" in CliRunner().invoke(app, ["fit", "--help"]).stdout
    model, mean, std = prinax.load("m"), ROWS.mean(axis=0), ROWS.std(axis=0, ddof=1)
    clipped = ROWS.clip(mean - std, mean + std)
    assert_exact(model, clipped)
    assert model.component_names == ("L1",)
    assert_allclose(model.transform(ROWS), (clipped - clipped.mean(axis=0)) @ model.components.T)


def test_a_storage_reaches_the_estimator_and_the_analyses(monkeypatch):
    line = storage.Storage(__name__, lambda data: isinstance(data, Ledger))
    monkeypatch.setattr(storage, "STORAGES", [line, *storage.STORAGES])
    assert_exact(prinax.fit(Ledger()), ROWS)
    assert_allclose(prinax.PCA(2).fit_transform(Ledger()), prinax.PCA(2).fit_transform(ROWS))
    assert_allclose(prinax.outliers(Ledger(), 2).q, prinax.outliers(ROWS, 2).q)
