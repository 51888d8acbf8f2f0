"""PLINK's .bed against plink2, and the packed kernels against bed-reader's own decoding."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import assert_exact, signed_like

import prinax
from prinax import PrinaxError
from prinax.storage.containers import genotypes

bed_reader = pytest.importorskip("bed_reader")


@pytest.fixture(params=["decoded", "packed"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(genotypes, "STRIP_CALLS", 70_000)
    monkeypatch.setattr(genotypes, "CHUNK_CALLS", 30_000)
    if request.param == "packed":
        monkeypatch.setattr(genotypes, "KERNEL_WORTHY", 0)
        monkeypatch.setattr(genotypes, "BLOCK_CALLS", 30_000)


@pytest.fixture
def path(data):
    return data / "genotypes_sim.bed"


def written(path, calls, **properties):
    bed_reader.to_bed(path, np.ascontiguousarray(calls), properties)
    return path


def standardised(calls):
    p = np.nanmean(calls, axis=0) / 2
    return np.nan_to_num((calls - 2 * p) / np.sqrt(np.maximum(2 * p * (1 - p), 1e-300)))


def test_the_command_agrees_with_plink2_by_default(path, values, command, either_way):
    expected = values["genotypes"]
    found = json.loads(command("fit", path, "--scores", "s.csv", "--json").stdout)
    assert_allclose(np.array(found["eigenvalues"]) * 119 / 1500, expected["eigenvalues"], 1e-9)
    assert found["feature_names"][0] == "v1_A/G"
    scores = pd.read_csv("s.csv", index_col="IID")
    assert scores.loc["id2", "FID"] == "pop1"
    units = scores.loc[:, "PC1":"PC5"] / np.sqrt(119 * np.array(found["eigenvalues"][:5]))
    assert_allclose(
        signed_like(units, expected["eigenvectors"]), expected["eigenvectors"], atol=1e-8
    )
    assert "Used --preset genotypes" in command("fit", path).stdout


@pytest.mark.parametrize("solver", ["lanczos", "gram"])
@pytest.mark.parametrize("n_samples", [117, 120])
def test_every_route_is_exact_with_gappy_variants_set_aside(
    solver, n_samples, path, either_way, tmp_path
):
    calls = bed_reader.open_bed(path).read(np.s_[:n_samples, :603], "float64")
    calls[:90, 10], calls[1:, 11], calls[0, 11] = np.nan, 2, 1
    own = written(tmp_path / "g.bed", calls)
    model = prinax.fit(own, 11, preset="genotypes", solver=solver)
    z = standardised(np.delete(calls, 10, axis=1))
    assert_exact(model, z)
    with pytest.warns(prinax.Notice, match=f"{model.pipeline.filled_cells:,} missing cells"):
        assert_allclose(model.transform(own), z @ model.components.T, atol=1e-9)
    assert model.pipeline.gaps.tolist() == np.delete(np.isnan(calls).sum(axis=0), 10).tolist()
    with pytest.raises(
        PrinaxError, match=r"missing value.*g.bed, row \d+ \('iid\d+'\), column 'sid"
    ):
        prinax.fit(own, 2, solver="lanczos")


def test_a_file_without_any_missing_call(path, either_way, tmp_path):
    calls = np.nan_to_num(bed_reader.open_bed(path).read(np.s_[:, :400], "float64"))
    model = prinax.fit(own := written(tmp_path / "g.bed", calls), 3, solver="lanczos")
    assert_exact(model, calls)
    assert_allclose(model.transform(own), model.transform(calls), atol=1e-10)
    calls[50, 300] = np.nan
    with pytest.raises(PrinaxError, match=r"row 51 \('iid51'\), column 'sid301_"):
        model.transform(written(own, calls))


def test_lanczos_stays_on_the_packed_variants_of_many_samples(tmp_path, monkeypatch):
    monkeypatch.setattr(genotypes, "KERNEL_WORTHY", 0)
    monkeypatch.delattr(bed_reader.open_bed, "read")  # It alone decodes samples.
    shares = np.linspace(0.1, 0.9, 2000)[:, None] ** np.linspace(0.5, 2, 1000)
    calls = np.random.default_rng(0).binomial(2, shares).astype("i1")
    assert_exact(prinax.fit(written(tmp_path / "g.bed", calls), 1, solver="lanczos"), calls)


def test_weights_and_an_empty_sample_give_the_arrays_result(path, either_way, tmp_path):
    calls = bed_reader.open_bed(path).read(np.s_[:, :200], "float64")
    for options, row in ({"weights": np.arange(120) % 3 + 1}, 1), ({}, np.nan):
        calls[7] = row
        expected = prinax.fit(calls, 3, preset="genotypes", **options).eigenvalues
        found = prinax.fit(written(tmp_path / "g.bed", calls), 3, preset="genotypes", **options)
        assert_allclose(found.eigenvalues, expected, 1e-9)


def test_new_samples_are_matched_by_variant_and_allele(path, either_way, tmp_path):
    model, bed = prinax.fit(path, 3, preset="genotypes"), bed_reader.open_bed(path)
    order, swapped = np.random.default_rng(0).permutation(1500), np.arange(1500) % 3 == 0
    calls = bed.read(np.s_[:9, order], "float64")
    calls = np.where(swapped, 2 - calls, calls)
    first, second = np.where(swapped, "G", "A"), np.where(swapped, "A", "G")
    first[np.nansum(calls, axis=0) == 0] = "0"  # as PLINK writes an allele that nobody has
    about = {"sid": bed.sid[order], "allele_1": first, "allele_2": second}
    new = written(tmp_path / "new.bed", calls, **about)
    assert_allclose(model.transform(new), model.transform(path)[:9], atol=1e-10)
    first[1], second[1] = "T", "C"
    with pytest.raises(PrinaxError, match=f"no column '{bed.sid[order[1]]}_A/G'"):
        model.transform(written(tmp_path / "strand.bed", calls, **about))


@pytest.mark.parametrize(
    ("ending", "damage", "message"),
    [
        (".bed", lambda text: text[:-7], "cut short, or they do not belong together"),
        (".fam", lambda text: b"".join(text.splitlines(True)[:100]), "the 100 samples of its .fam"),
        (".bim", lambda text: text.replace(b"\t", b","), ".bim or .fam of .* is damaged"),
        (".bim", None, "needs the file g.bim beside it"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(ending, damage, message, path, tmp_path):
    for each in ".bed", ".bim", ".fam":
        shutil.copy(path.with_suffix(each), tmp_path / f"g{each}")
    file = tmp_path / f"g{ending}"
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    with pytest.raises(PrinaxError, match=message):
        prinax.fit(tmp_path / "g.bed", 2, preset="genotypes")
