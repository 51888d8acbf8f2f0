"""A step along a spectrum leaves out the columns that are not on its axis."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import assert_exact, signal

import prinax

SPECTRA = signal(30, 12)
CENTRED = SPECTRA - SPECTRA.mean(axis=1, keepdims=True)
SNV = CENTRED / CENTRED.std(axis=1, ddof=1, keepdims=True)


def table(form="{}"):
    frame = pd.DataFrame(SPECTRA, columns=[form.format(868 + 2 * j) for j in range(12)])
    frame.insert(0, "TIC Value", np.linspace(40.5, 99, 30))
    return frame


@pytest.mark.parametrize("form", ["{}", "{}.5", "X{}", "{} nm", "{} cm-1"])
@pytest.mark.parametrize("saved", [False, True])
def test_snv_leaves_out_what_is_no_wavelength(tmp_path, form, saved):
    table(form).to_csv(tmp_path / "t.csv")
    data = tmp_path / "t.csv" if saved else table(form)
    model = prinax.fit(data, 3, normalize="snv")
    assert_exact(model, SNV)
    assert "Left out 'TIC Value'" in model.notices[-1]
    assert_allclose(model.transform(data), (SNV - SNV.mean(axis=0)) @ model.components.T, atol=1e-9)


@pytest.mark.parametrize("step", ["l2", "msc", "savitzky-golay:window=5,order=2"])
def test_so_do_the_other_steps_on_spectra(step):
    model, alone = (prinax.fit(data, 3, steps=[step]) for data in (table(), SPECTRA))
    assert_allclose(model.eigenvalues, alone.eigenvalues)


def test_what_is_asked_for_or_is_no_spectrum_stays():
    assert prinax.fit(table(), 2).n_features == 13
    assert prinax.fit(prinax.read(table(), columns=":"), 2, normalize="snv").n_features == 13
    assert prinax.PCA(2, normalize="snv").fit(table()).components_.shape == (2, 13)
    numbered = table().set_axis(["age", *(f"x{j}" for j in range(12))], axis=1)
    assert prinax.fit(numbered, 2, normalize="l2").n_features == 13
    weighted = prinax.fit(table(), 2, normalize="snv", weights="TIC Value")
    assert (weighted.n_features, "Left out" in " ".join(weighted.notices)) == (12, False)
