"""xarray fields and NetCDF."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import assert_exact, signal

import prinax
from prinax import PrinaxError

xr = pytest.importorskip("xarray")

LAT, LON = np.linspace(-90, 90, 7, dtype="f4"), np.arange(5, dtype="f4") * np.float32(0.1)
LAND = (np.arange(35) % 6 == 2) | (np.arange(35) // 5 == 1)  # a whole latitude too
SEA = signal(40, 35)[:, ~LAND]
AREAS = np.cos(np.radians(LAT.astype(float))).repeat(5)[~LAND]


@pytest.fixture
def field():
    values = np.where(LAND, np.nan, signal(40, 35)).reshape(40, 7, 5)
    coords = {"time": pd.date_range("2020-01-01", periods=40), "lat": LAT, "lon": LON}
    return xr.DataArray(values, coords, list(coords), "sst")


FORMS = {
    "as it is": lambda x: x,
    "time last": lambda x: x.transpose("lat", "lon", "time").copy(),
    "time between": lambda x: x.transpose("lat", "time", "lon").copy(deep=True),
    "a slice": lambda x: x.pad(lon=1).isel(lon=slice(1, -1)),
    "dask": lambda x: x.chunk(time=15, lon=3),
    "a dataset": lambda x: x.to_dataset().assign(index=x.mean(["lat", "lon"])),
}


@pytest.mark.parametrize("solver", ["auto", "lanczos"])
@pytest.mark.parametrize("form", FORMS)
def test_land_is_masked_and_results_are_labelled(form, solver, field, tmp_path):
    data = FORMS[form](field)
    fitted = prinax.fit(data, 3, column_weights="cos-latitude", solver=solver)
    assert fitted.notices == ("Masked 10 cells without any value.",)
    fitted.save(tmp_path / "m")
    model = prinax.load(tmp_path / "m")
    assert_exact(model, SEA * np.sqrt(AREAS))
    scores = model.transform(data)
    back = model.inverse_transform(scores)
    assert (scores.chunks is not None) == (back.chunks is not None) == (form == "dask")
    assert scores.dims == ("time", "component")
    expected = (SEA - SEA.mean(axis=0)) * np.sqrt(AREAS) @ model.components.T
    assert_allclose(scores.sel(component="PC2", time="2020-01-03"), expected[2, 1])
    assert back.coords.equals(field.coords)
    assert_allclose(back.values.reshape(40, -1), model.inverse_transform(expected), atol=1e-9)
    assert (back.isnull() == field.isnull()).all()
    assert float(abs(back).max()) < 2 * float(abs(field).max())  # at the poles too


def test_the_kernel_picks_the_sea(field, monkeypatch):
    monkeypatch.setattr("prinax.storage.containers.picked.KERNEL_WORTHY", 0)
    assert_exact(prinax.fit(field, 3), SEA)


def test_cells_are_matched_by_their_coordinates(field):
    model = prinax.fit(field, 2)
    other = field.isel(lat=slice(None, None, -1)).transpose("lon", "time", "lat")
    other = other.assign_coords(lon=np.arange(5) / 10, lat=other["lat"].astype(int))
    assert_allclose(model.transform(other), model.transform(field))
    assert_allclose(model.transform(field.isel(time=3))[0], model.transform(field)[3])
    maps = model.components_like(other)
    assert maps.dims == ("component", "lon", "lat")
    place = model.feature_names.index("lat=30, lon=0.3")
    assert_allclose(maps.sel(lat=30, lon=0.3), model.components[:, place])
    assert maps.isnull().sum() == 2 * LAND.sum()
    assert_allclose(model.preprocess(other).sum("time"), 0, atol=1e-10)
    with pytest.raises(PrinaxError, match="no column 'lat=-90, lon=0'"):
        model.transform(field.assign_coords(lon=LON + 1))


def test_weights_broadcast_by_label(field):
    expected = prinax.fit(field, 2, column_weights="cos-latitude").eigenvalues
    labelled = np.cos(np.radians(field["lat"]))  # At the poles, float32 makes them negative.
    for weights in labelled[::-1], labelled.values[:, None]:
        assert_allclose(prinax.fit(field, 2, column_weights=weights).eigenvalues, expected, 1e-6)
    for weights, message in (
        (labelled[1:], "lacks the coordinates '-90'"),
        (np.ones((5, 7)), "grid"),
    ):
        with pytest.raises(PrinaxError, match=message):
            prinax.fit(field, 2, column_weights=weights)


def test_row_weights_are_matched_by_their_times(field):
    weights = xr.DataArray(np.arange(40) % 4, {"time": field["time"]})
    assert_exact(prinax.fit(field, 2, weights=weights[::-1]), np.repeat(SEA, weights, axis=0))


def test_rows_run_along_a_named_dimension_of_a_field_of_any_rank():
    values = signal(12, 24).reshape(12, 2, 3, 4)
    field = xr.DataArray(values.transpose(1, 0, 2, 3), dims=("time", "member", "level", "x"))
    model = prinax.fit(prinax.read(field, dimension="member"), 2)
    assert_exact(model, values.reshape(12, 24))
    assert model.transform(field).dims == ("member", "component")
    flat = xr.DataArray(values[:, 0, 0], {"time": np.arange(12.0), "x": list("abcd")})
    assert prinax.fit(prinax.read(flat, dimension="x"), 2).transform(flat).dims[0] == "x"
    with pytest.raises(PrinaxError, match="dimension 'run', but has 'time', 'member'"):
        prinax.read(field, dimension="run")


def test_a_cell_that_is_only_sometimes_empty_is_a_gap(field):
    field[0, 3, 1] = np.nan
    with pytest.raises(PrinaxError, match=r"row 0 \('2020-01-01.*column 'lat=0, lon=0.1'"):
        prinax.fit(field, 2)
    rows = field.values.reshape(40, -1)
    model = prinax.fit(field, 2, missing="mean", column_weights="cos-latitude")
    assert_exact(
        model,
        np.where(np.isnan(rows), np.ma.masked_invalid(rows).mean(0).data, rows)[:, ~LAND]
        * np.sqrt(AREAS),
    )
    assert prinax.impute(field, 2).isnull().sum() == 40 * LAND.sum()


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_the_command_reads_netcdf_files_in_a_row(engine, field, command):
    both = field.to_dataset().assign(salt=field * 2)
    for name, days in ("a.nc", slice(25)), ("b.nc", slice(25, None)):
        both.isel(time=days).to_netcdf(name, engine=engine, encoding={"sst": {"_FillValue": -999}})
    assert "Choose among 'sst', 'salt' with --layer" in command("fit", "a.nc", code=1).stderr
    flags = "--layer sst --scale none --column-weights cos-latitude -k 2 --scores s.csv --json"
    found = json.loads(command("fit", "a.nc", "b.nc", *flags.split()).stdout)
    assert_allclose(found["eigenvalues"], prinax.fit(SEA * np.sqrt(AREAS), 2).eigenvalues)
    assert pd.read_csv("s.csv")["time"][39].startswith("2020-02-09")
    with open("b.nc", "r+b") as file:
        file.truncate(3000)
    assert "b.nc is a damaged" in command("fit", "b.nc", "--layer", "sst", code=1).stderr
