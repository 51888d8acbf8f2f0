import copy
import pickle

import numpy as np
import pytest

from prinax.results.labelled import Table, labelled

VALUES = np.arange(6.0).reshape(3, 2)


def named():
    return labelled(VALUES, ["a", "b", "c"], ["PC1", "PC2"], corner="variable")


def test_it_is_an_array_and_what_comes_from_it_is_plain():
    table = named()
    for result in (table[1], table[:, 0], table * 2, table.sum(axis=0), table @ VALUES.T):
        assert type(result) is np.ndarray
    assert table.sum() == 15
    assert isinstance(table.sum(), float)
    assert repr(table.T) == repr(VALUES.T)


def test_names_reach_both_kinds_of_frame():
    assert named().to_frame().loc["b", "PC2"] == 3
    assert named().to_frame("polars").row(1) == ("b", 2, 3)
    cube = labelled(np.zeros((1, 2, 2)), ["a"], ["PC1", "PC2"], ["low", "high"])
    assert list(cube.to_frame().columns) == ["PC1 low", "PC1 high", "PC2 low", "PC2 high"]
    assert Table(["a"], {"name": [1]}).to_frame("polars").row(0) == ("a", 1)


@pytest.mark.parametrize("again", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_names_survive_pickling_and_copying(again):
    assert repr(again(named())) == repr(named())


def test_names_stay_text():
    table = labelled(VALUES[:1], ["<script>\x1b[2J"], ["<b>", "$x$"])
    assert "\x1b" not in str(table)
    assert "<script>" not in table._repr_html_()
    assert "<b>" not in table._repr_html_()


def test_a_large_table_prints_short():
    text = str(labelled(np.zeros((10_000, 500)), range(10_000), range(500)))
    assert len(text) < 3000
    assert "9999" in text
    assert "499" in text
