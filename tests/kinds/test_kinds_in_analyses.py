"""Each analysis works with each kind, or refuses it by name."""

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from support import EXAMPLES
from typer.testing import CliRunner

import prinax
from prinax.cli import app

IRIS = pd.read_csv(EXAMPLES / "iris.csv")
NUMBERS = IRIS.select_dtypes("number")
OPTIONS = {"sparse": {"kind": "sparse:2"}, "kernel": {"kind": "kernel"}}
OPTIONS["categorical"] = {"categorical": "all"}
OF_DATA = "how_many bootstrap select_features explain outliers monitor impute covariance adequacy"


@pytest.mark.parametrize("analysis", OF_DATA.split())
@pytest.mark.parametrize("name", OPTIONS)
def test_an_analysis_of_the_classical_components_refuses_the_others(name, analysis):
    with pytest.raises(prinax.PrinaxError, match=f"cannot take .*{name}"):
        getattr(prinax, analysis)(IRIS, **OPTIONS[name])


@pytest.mark.parametrize("name", OPTIONS)
def test_what_takes_a_model_refuses_too(name):
    model = prinax.fit(IRIS, 2, **OPTIONS[name])
    calls = [prinax.rotate, prinax.how_many]
    if name == "kernel":
        calls += [lambda x: prinax.describe(x, IRIS), lambda x: x.inverse_transform([[0, 0]])]
        calls += [lambda x: x.align(x)]
    for call in calls:
        with pytest.raises(prinax.PrinaxError, match=f"cannot take .*{name}"):
            call(model)


@pytest.mark.parametrize("name", ["sparse", "kernel"])
def test_the_estimator_scores_rows_but_has_no_likelihood(name):
    estimator = prinax.PCA(2, **OPTIONS[name])
    expected = prinax.fit(NUMBERS, 2, **OPTIONS[name]).transform(NUMBERS)
    assert (estimator.fit_transform(NUMBERS) == expected.to_numpy()).all()
    with pytest.raises(prinax.PrinaxError, match=f"likelihood.* cannot take kind='{name}'"):
        estimator.score(NUMBERS)


@pytest.mark.parametrize("name", OPTIONS)
def test_the_command_fits_saves_reports_and_transforms(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    ((option, value),) = OPTIONS[name].items()
    flags = f"--{option} {value} -k 3 --flip 2 --model m --scores s.csv --report r.html".split()
    result = CliRunner().invoke(app, ["fit", str(EXAMPLES / "iris.csv"), *flags])
    assert result.exit_code == 0, result.output
    assert ("holds rows" in result.output) == (name == "kernel")
    expected = prinax.fit(IRIS, 3, scale="zscore", **OPTIONS[name]).flip(1).transform(IRIS)
    again = CliRunner().invoke(app, ["transform", "m", str(EXAMPLES / "iris.csv"), "-o", "t.csv"])
    assert again.exit_code == 0, again.output
    for path in "s.csv", "t.csv":
        pd.testing.assert_frame_equal(pd.read_csv(path)[expected.columns], expected)
    assert "The rows could not be checked." in (tmp_path / "r.html").read_text()


def test_the_command_keeps_five_kernel_components_of_fewer_columns():
    result = CliRunner().invoke(app, ["fit", str(EXAMPLES / "iris.csv"), "--kind", "kernel"])
    assert "Kept 5 components" in result.stdout
