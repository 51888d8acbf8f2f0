"""Numbers such as -999 are refused in every form of a table, and true values never are."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_exact, svd

import prinax
from prinax.errors import PrinaxError

WEATHER = pd.DataFrame(
    {
        "site": list("abcdefgh"),
        "temp": [12.1, 14.3, np.nan, 18.9, 16.2, 11.0, np.nan, 20.4],
        "humidity": [61, 55, np.nan, 40, 47, 66, np.nan, 38],
        "ozone": [30, 41, 35, 58, np.nan, 27, 49, 63],
    }
)
NUMBERS = WEATHER.iloc[:, 1:]


def saved(method, name):
    def save(frame, folder):
        getattr(frame, method)(folder / name, index=False)
        return folder / name

    return save


def transposed(frame, folder):
    frame.T.to_csv(folder / "t.csv", header="site" not in frame)
    return folder / "t.csv"


FORMS = {
    "csv": saved("to_csv", "t.csv"),
    "workbook": saved("to_excel", "t.xlsx"),
    "parquet": saved("to_parquet", "t.parquet"),
    "pandas": lambda frame, _: frame,
    "polars": lambda frame, _: pl.from_pandas(frame),
    "arrow": lambda frame, _: pa.table(frame),
    "batches": lambda frame, _: lambda: (frame[i : i + 3] for i in range(0, len(frame), 3)),
    "dask": lambda frame, _: pytest.importorskip("dask.dataframe").from_pandas(frame, 3),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_code_is_refused_and_both_options_work(tmp_path, form):
    data = FORMS[form](WEATHER.fillna(-999), tmp_path)
    advice = r"-999 in 5 cells of 'temp', .*missing_values=-999\).*real_values=-999\)"
    for options in {}, {"missing": "impute"}, {"diff": True}, {"solver": "lanczos"}:
        with pytest.raises(PrinaxError, match=advice):
            prinax.fit(data, 1, **options)
    gappy = prinax.fit(prinax.read(data, missing_values=-999), missing="mean")
    assert_exact(gappy, NUMBERS.fillna(NUMBERS.mean()))
    assert_exact(prinax.fit(prinax.read(data, real_values=-999)), NUMBERS.fillna(-999))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("code", [-200, -99.99, 9999, 1e20, -9999, -32768, 999.9, 9.96921e36, -99])
def test_other_codes(code, dtype):
    table = NUMBERS.fillna(code).astype(dtype).astype({"ozone": "f8"} if dtype == "f4" else "f8")
    with pytest.raises(PrinaxError) as error:
        prinax.fit(table)
    gap = error.value.options[0]
    assert (gap.name, float(gap.value)) == ("missing_values", code)
    model = prinax.fit(prinax.read(table, missing_values=gap.value), missing="drop")
    assert_allclose(model.eigenvalues, svd(NUMBERS.dropna())[0], rtol=1e-5)


def test_a_survey_with_two_codes():
    answers = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (60, 5))).add_prefix("q")
    answers.iloc[[3, 9, 20], 1], answers.iloc[[4, 30], 1] = 99, 98
    with pytest.raises(PrinaxError, match="has 99 in 3 cells"):
        prinax.fit(answers)
    with pytest.raises(PrinaxError, match="has 98 in 2 cells"):
        prinax.fit(prinax.read(answers, missing_values=99), missing="mean")


@pytest.mark.parametrize("form", ["csv", "parquet", "pandas", "polars"])
@pytest.mark.parametrize("shape", [(40_000, 6), (40, 4000)])
def test_two_late_cells_of_a_large_table(tmp_path, form, shape):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=shape).round(2)).add_prefix("v")
    table.iloc[[len(table) // 2, -1], -1] = -999
    with pytest.raises(PrinaxError, match=f"-999 in 2 cells of 'v{shape[1] - 1}'"):
        prinax.fit(FORMS[form](table, tmp_path), 2)


def test_a_code_after_a_real_gap_in_a_streamed_or_transposed_file(tmp_path, chunking):
    table = pd.concat([NUMBERS] * 9 + [NUMBERS.fillna(-999)], ignore_index=True)
    for data in FORMS["csv"](table, tmp_path), None:
        data = data or prinax.read(transposed(table, tmp_path), transpose=True)
        with pytest.raises(PrinaxError, match="-999 in 5 cells"):
            prinax.fit(data, 1, missing="impute")


def true_tables():
    random = np.random.default_rng(0)
    around = random.normal(1000, 10, (50, 3))
    for value, rows in (0, 20), (-999, 1), (5000, 4), (1e6, 2), (-1, 9), (100, 3), (255, 3):
        yield np.where(np.arange(50)[:, None] < [rows, 0, 0], value, around)
    yield random.choice([0, 99], (50, 4))
    yield random.choice([-1, 1], (50, 4))
    yield np.minimum(random.uniform(0, 1500, (200, 3)).round(), 999)  # the top of a scale
    yield random.lognormal(2, 2.5, (5000, 4)).round()
    yield (random.standard_t(1, (5000, 4)) * 20).round()
    yield random.negative_binomial(1, 1 / (1 + random.lognormal(3, 2, 20_000)), (6, 20_000))
    yield random.normal(0, 60, (6, 20_000)).round()
    yield random.integers(0, 256, (300, 784)) * (random.random((300, 784)) < 0.02)
    yield np.repeat(random.lognormal(0, 3, (30, 4)).round(2), 2, axis=0)


@pytest.mark.parametrize("rows", true_tables())
def test_zeros_and_true_extremes_are_values(rows):
    assert_exact(prinax.fit(pd.DataFrame(rows).add_prefix("v"), 2), rows)


def test_arrays_estimators_and_new_rows_are_taken_as_they_are():
    coded = NUMBERS.fillna(-999)
    model = prinax.fit(coded.to_numpy())
    assert_allclose(prinax.PCA().fit_transform(coded), model.transform(coded.to_numpy()))
    assert prinax.fit(NUMBERS.dropna()).transform(coded).shape == (8, 3)


def test_impute_fills_declared_codes_and_leaves_complete_columns_untouched():
    stamps = [1700000000123456789 + 7 * i * i for i in (3, 1, 4, 0, 5, 9, 2, 6)]
    table = pl.from_pandas(WEATHER.fillna(-999)).with_columns(
        stamp=pl.Series(stamps), count=pl.Series([3, 1, 4, 1, 5, 9, 2, 6]), wet=pl.col("ozone") > 40
    )
    for columns in (), ["temp", "humidity", "ozone", "stamp", "count", "wet"]:
        given = prinax.read(table, missing_values=-999, columns=columns)
        filled = prinax.impute(given, 1, missing="mean")
        assert filled.drop(*NUMBERS).equals(table.drop(*NUMBERS))
        assert filled.schema == table.schema
        assert_allclose(filled[list(NUMBERS)], NUMBERS.fillna(NUMBERS.mean()))


@pytest.mark.parametrize("form", ["csv", "pandas", "arrow"])
def test_repeated_names_are_numbered_in_every_form(tmp_path, form):
    table = NUMBERS.dropna().set_axis(["a", "b", "a"], axis=1)
    arrow = pa.table(list(table.to_numpy().T), names=list(table))
    data = arrow if form == "arrow" else FORMS[form](table, tmp_path)
    model = prinax.fit(data)
    assert model.feature_names == ("a", "b", "a_2")
    assert "repeats the names 'a'" in model.notices[0]
    assert_array_equal(model.mean.round(9), table.mean().round(9))
    assert_allclose(model.transform(data), model.transform(table.to_numpy()), atol=1e-12)


def test_a_model_knows_its_codes_in_new_rows(tmp_path):
    coded = WEATHER.fillna(-999)
    coded.to_csv(path := tmp_path / "coded.csv", index=False)
    prinax.fit(prinax.read(path, missing_values=["-999"]), 2, missing="mean").save(tmp_path / "m")
    model = prinax.load(tmp_path / "m")
    expected = np.asarray(prinax.fit(WEATHER, 2, missing="mean").transform(WEATHER))
    written = pd.read_csv(model.transform(path, to=tmp_path / "s.csv"))[["PC1", "PC2"]]
    for scores in written, *map(model.transform, (path, coded, coded[list(model.columns)].values)):
        np.testing.assert_allclose(scores, expected, atol=1e-9)
