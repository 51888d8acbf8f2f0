import dataclasses
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import WORKED, assert_exact, signal

import prinax

TABLE = pd.DataFrame(signal(30, 3), [f"r{i}" for i in range(30)], ["a", "b", "c"])


@pytest.mark.parametrize(
    "kind", [pd.DataFrame, pl.from_pandas, lambda t: pa.table(t.reset_index(drop=True))]
)
def test_tables_go_by_name_and_come_back_as_their_own_kind(kind):
    labelled = TABLE.assign(
        text="x", group=pd.Categorical(["u", "v"] * 15), day=pd.Timestamp(2020, 1, 1)
    )
    with pytest.warns(prinax.Notice, match="'text'.*'group'.*'day'"):
        model = prinax.fit(kind(labelled))
    assert model.feature_names == ("a", "b", "c")
    scores = model.transform(kind(TABLE[["c", "b", "a"]].assign(extra=1.0)))
    assert type(scores) is type(kind(TABLE))
    np.testing.assert_allclose(scores["PC2"], model.transform(TABLE.to_numpy())[:, 1])
    np.testing.assert_allclose(model.inverse_transform(scores)["b"], TABLE["b"])
    with pytest.raises(prinax.PrinaxError, match="no column 'b'"):
        model.transform(kind(TABLE[["a", "c"]]))


def test_pandas_keeps_its_index_and_names_a_bad_row():
    model = prinax.fit(TABLE.astype("f4"), 2)
    scores = model.transform(TABLE.astype("f4"))
    assert scores.index.equals(TABLE.index)
    assert scores.dtypes.to_dict() == {"PC1": np.float32, "PC2": np.float32}
    with pytest.raises(prinax.PrinaxError, match=r"row 4 \(r4\), column 'b'"):
        model.transform(TABLE.mask(TABLE.loc["r4", "b"] == TABLE))


def test_columns_of_mixed_and_nullable_types(any_size):
    rows = np.random.default_rng(0).integers(0, 100, (300, 4))
    rows[:, 3] %= 2
    table = pd.DataFrame(rows).astype({0: "Int64", 1: "f4", 2: object, 3: bool}).rename(columns=str)
    assert_exact(prinax.fit(table), rows)
    assert_exact(prinax.fit(pl.from_pandas(table)), rows)
    table.loc[5, "0"] = pd.NA
    for data in table, pl.from_pandas(table):
        assert_exact(prinax.fit(data, missing="drop"), np.delete(rows, 5, axis=0))


def test_a_model_cannot_be_changed_even_after_pickling():
    model = pickle.loads(pickle.dumps(prinax.fit(WORKED)))
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.whiten = True
    with pytest.raises(ValueError, match="read-only"):
        model.components[0, 0] = 0


def test_truncate_is_a_fit_with_fewer_components():
    cut, expected = prinax.fit(TABLE).truncate(1), prinax.fit(TABLE, 1)
    for name in "components", "eigenvalues", "loadings", "explained_variance_ratio":
        np.testing.assert_allclose(getattr(cut, name), getattr(expected, name))
    np.testing.assert_allclose(cut.decomposition.discarded, expected.decomposition.discarded)
    with pytest.raises(prinax.PrinaxError, match="Cannot keep 2 of 1"):
        cut.truncate(2)


def test_flip_and_align():
    model = prinax.fit(TABLE)
    flipped = model.flip(0, 2)
    np.testing.assert_allclose(flipped.transform(TABLE), model.transform(TABLE) * [-1, 1, -1])
    np.testing.assert_array_equal(model.align(flipped).components, flipped.components)
    np.testing.assert_array_equal(
        model.align(-model.components[:1]).components, model.flip(0).components
    )
    reordered = prinax.fit(TABLE[["c", "a", "b"]]).align(flipped)
    np.testing.assert_allclose(reordered.transform(TABLE), flipped.transform(TABLE))
    with pytest.warns(prinax.Notice, match="point elsewhere"):
        model.align(model.components[::-1])
    with pytest.raises(prinax.PrinaxError, match="no component 3"):
        model.flip(3)


def test_the_summary_warns_of_a_dominant_column_and_keeps_names_as_text():
    model = prinax.fit(TABLE.assign(**{"<b>\x1b[2J": TABLE["a"] * 100}))
    assert "alone holds" in str(model)
    assert "\x1b" not in str(model)
    assert "&lt;b&gt;" in model._repr_html_()
    assert "alone holds" not in str(prinax.fit(TABLE, scale="zscore"))
