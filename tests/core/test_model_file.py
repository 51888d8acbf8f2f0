import json
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, ROOT, from_r, signed_like

import prinax

AIR = pd.read_csv(EXAMPLES / "airquality.csv")
FIXTURE = ROOT / "tests" / "fixtures" / "airquality-version-1.prinax"


def repacked(path, changes, original=FIXTURE):
    """The fixture with some entries replaced, or (None) left out."""
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | changes).items():
            if content is not None:
                new.writestr(name, content)
    return path


def assert_same(model, other):
    np.testing.assert_equal(
        [model.pipeline, model.decomposition], [other.pipeline, other.decomposition]
    )
    for steps in zip(model.steps, other.steps, strict=True):
        np.testing.assert_equal(*map(vars, steps))


def header():
    with zipfile.ZipFile(FIXTURE) as archive:
        return json.loads(archive.read("header.json"))


def test_a_saved_model_comes_back_whole(tmp_path):
    options = {
        "log": "log",
        "normalize": "l2",
        "lags": 1,
        "scale": "minmax",
        "feature_range": (-1, 2),
    }
    model = prinax.fit(AIR, 3, weights="Month", missing="impute", whiten=True, **options)
    model.save(tmp_path / "model")
    loaded = prinax.load(tmp_path / "model")
    assert_same(loaded, model)


def test_a_file_of_format_version_1_still_opens():
    scores = np.array(
        from_r("airquality")[1]["missing"]["missmda_regularized"]["pca_of_completed"]["scores"]
    )
    found = signed_like(prinax.load(FIXTURE).transform(AIR), scores)
    np.testing.assert_allclose(found, scores * np.sqrt(152 / 153), atol=1e-6)


@pytest.mark.parametrize("name", ["plain", "imputing", "lagged", "monitor"])
def test_version_1_files_give_the_numbers_that_their_release_gave(name, tmp_path):
    expected = json.loads(FIXTURE.with_name("version-1-results.json").read_text())[name]
    states = pd.read_csv(EXAMPLES / "usarrests.csv", index_col=0)
    data = {"plain": states.to_numpy(), "imputing": AIR}.get(name, states)
    opened = prinax.load(FIXTURE.with_name(f"{name}-version-1.prinax"))
    opened.save(tmp_path / "again")
    for model in opened, prinax.load(tmp_path / "again"):
        if name == "monitor":
            checked = model.check(states[40:])
            found = {"t2": checked.t2, "q": checked.q, "limits": model.limits[:3]}
        else:
            scores = model.transform(data)
            found = {"scores": scores[:8], "rebuilt": model.inverse_transform(scores)[:3]}
            found["eigenvalues"] = model.eigenvalues
            assert list(model.feature_names) == expected["feature_names"]
            assert list(model.notices) == expected["notices"]
        for key, values in found.items():
            np.testing.assert_allclose(values, expected[key], rtol=1e-10)


def test_foreign_truncated_newer_and_swollen_files_are_refused(tmp_path):
    np.savez(tmp_path / "other.npz", x=np.ones(3))
    (tmp_path / "short").write_bytes(FIXTURE.read_bytes()[:-40])
    newer = {"header.json": json.dumps(header() | {"version": 3})}
    for path, message in [
        (EXAMPLES / "iris.csv", "not a prinax model"),
        (tmp_path / "other.npz", "not a prinax model"),
        (tmp_path / "short", "cut short or damaged"),
        (repacked(tmp_path / "newer", newer), "format version 3.*Upgrade"),
        (repacked(tmp_path / "partial", {"mean.npy": None}), "damaged.*mean"),
        (repacked(tmp_path / "swollen", {"mean.npy": bytes(50_000_000)}), "would unpack to 50 MB"),
    ]:
        with pytest.raises(prinax.PrinaxError, match=message):
            prinax.load(path)


def loads_or_is_refused(path):
    try:
        model = prinax.load(path)
    except prinax.PrinaxError:
        return None
    assert str(model)
    return model


def test_flipped_bytes_never_give_another_model(tmp_path):
    random, original, expected = (
        np.random.default_rng(0),
        FIXTURE.read_bytes(),
        prinax.load(FIXTURE),
    )
    for _ in range(600):
        damaged = bytearray(original)
        damaged[random.integers(len(damaged))] ^= 1 << random.integers(8)
        (tmp_path / "model").write_bytes(damaged)
        if model := loads_or_is_refused(tmp_path / "model"):
            assert_same(model, expected)


@pytest.mark.parametrize("value", [None, -1, 1e400, 10**400, "x", [], [[]], {}, True, 7])
def test_any_value_in_the_header_loads_or_is_refused(tmp_path, value):
    for name, old in header().items():
        changes = [old | {key: value} for key in old] if isinstance(old, dict) else []
        for change in [value, *changes]:
            loads_or_is_refused(
                repacked(tmp_path / "model", {"header.json": json.dumps(header() | {name: change})})
            )


@pytest.mark.parametrize("value", [None, -1, 0, 10**12, 10**400, "x", [], [99], {}, True, 2.5])
def test_any_value_in_a_version_2_header_scores_or_is_refused(tmp_path, value):
    steps = ["log:offset=1", "msc", "top-variance:4"]
    data = AIR.assign(empty=np.nan)
    prinax.fit(data, 2, steps=steps, lags=1, missing="mean").save(tmp_path / "sound")
    with zipfile.ZipFile(tmp_path / "sound") as archive:
        sound = json.loads(archive.read("header.json"))
    changes = [{name: value} for name in sound] + [{"kind": {"name": value}}]
    for at, step in enumerate(sound["steps"]):
        for key in step:
            changes.append(
                {"steps": [*sound["steps"][:at], step | {key: value}, *sound["steps"][at + 1 :]]}
            )
    for change in changes:
        entries = {"header.json": json.dumps(sound | change)}
        if model := loads_or_is_refused(repacked(tmp_path / "model", entries, tmp_path / "sound")):
            with suppress(prinax.PrinaxError):
                assert model.transform(data).shape[1] == 2


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    model = prinax.load(FIXTURE)
    (tmp_path / "model").write_text("old")

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
