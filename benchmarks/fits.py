"""Fits and transforms in memory, beside scikit-learn."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import prinax
from benchmarks.data import counts, dense, exact_eigenvalues
from benchmarks.harness import Row, peak_megabytes, race, versus


def scikit_learn(data, keep, solver, zscore):
    steps = [StandardScaler()] * zscore + [PCA(keep, svd_solver=solver, random_state=0)]
    return make_pipeline(*steps).fit(data) if zscore else steps[0].fit(data)


def eigenvalues_of(peer, n):
    if isinstance(peer, PCA | IncrementalPCA):
        return peer.explained_variance_
    return peer[-1].explained_variance_ * (n - 1) / n  # StandardScaler divides by n


def error(values, exact):
    return float(np.abs(values / exact[: len(values)] - 1).max())


def fit_rows(job, data, keep, target, solvers, zscore=False, transform_target=1):
    """The peer is the fastest of `solvers` that is as exact as prinax promises to be."""
    ours = partial(prinax.fit, data, keep, scale="zscore" if zscore else None)
    peers = {name: partial(scikit_learn, data, keep, name, zscore) for name in {*solvers, "auto"}}
    times, fitted = race({"prinax": ours, **peers})
    model = fitted.pop("prinax")
    exact = exact_eigenvalues(data, min(model.n_components + 5, *data.shape), zscore)
    errors = {
        name: error(eigenvalues_of(peer, data.shape[0]), exact) for name, peer in fitted.items()
    }
    bound = 1e-4 if data.dtype == np.float32 else 1e-8
    peer = min(peers, key=lambda name: (errors[name] > bound, times[name]))
    note = f"{model.solver.name} × {model.solver.passes}"
    if times["auto"] > 1.2 * times[peer] or errors["auto"] > bound:
        note += f"; default: {times['auto']:.3g} s, error {errors['auto']:.0e}"
    yield Row(
        job, times["prinax"], peer, times[peer], target, error(model.eigenvalues, exact),
        errors[peer], peak_megabytes(ours), note,
    )  # fmt: skip
    times, _ = race(
        {"prinax": lambda: model.transform(data), "peer": lambda: fitted[peer].transform(data)}
    )
    yield Row(f"{job}: transform", times["prinax"], "scikit-learn", times["peer"], transform_target)


def tall():
    data = dense(1_000_000, 100)
    yield from fit_rows("tall", data, 10, 2, ["covariance_eigh"])
    yield from fit_rows("tall, z-scored", data, 10, 6, ["covariance_eigh"], zscore=True)


def images():
    data = dense(70_000, 784, np.float32)
    yield from fit_rows("images", data, 50, 1.2, ["covariance_eigh"])
    yield from fit_rows("images, z-scored", data, 50, 2.5, ["covariance_eigh"], zscore=True)
    yield from fit_rows(
        "images, for a plot", data, 2, 2, ["covariance_eigh", "arpack", "randomized"]
    )


def wide():
    yield from fit_rows("wide", dense(500, 100_000), 10, 3, ["arpack"])


def square():
    yield from fit_rows("square", dense(10_000, 5_000), 20, 3, ["arpack"])


def fraction():
    yield from fit_rows(
        "90%, z-scored", dense(8_000, 2_000), 0.9, 1.3, ["covariance_eigh"], zscore=True
    )


def sparse():
    yield from fit_rows("sparse", counts(50_000, 10_000, 30e6), 50, 7, [], transform_target=3)
    yield from fit_rows("sparse, squarer", counts(30_000, 14_000, 15e6), 40, 7, [])


def real():
    """Patches of scikit-image's photographs, and word counts of Python's own library."""
    import sysconfig

    import skimage.data
    from sklearn.feature_extraction.image import extract_patches_2d
    from sklearn.feature_extraction.text import TfidfVectorizer

    photo = skimage.data.camera().astype(np.float32)
    patches = extract_patches_2d(photo, (28, 28), max_patches=70_000, random_state=0)
    yield from fit_rows(
        "photo patches",
        patches.reshape(70_000, -1),
        50,
        None,
        ["covariance_eigh"],
        transform_target=None,
    )
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*/*.py"))
    texts = [part for file in files for part in file.read_text(errors="replace").split("\nclass ")]
    words = scipy.sparse.csr_array(TfidfVectorizer().fit_transform(texts))
    yield from fit_rows(
        "text, {:,} × {:,}".format(*words.shape), words, 50, None, [], transform_target=None
    )


def tiny():
    data = dense(150, 4)
    times, _ = race(
        {
            "prinax": lambda: prinax.PCA(2).fit_transform(data),
            "peer": lambda: PCA(2).fit_transform(data),
        }
    )
    yield Row("tiny, fit_transform", times["prinax"], "auto", times["peer"], 3)


def saved_model():
    for dtype in np.float32, np.float64:
        data = dense(2_000, 768, dtype)
        with tempfile.TemporaryDirectory() as folder:
            prinax.fit(data, 128).save(Path(folder, "model"))
            ours, peer = prinax.load(Path(folder, "model")), PCA(128).fit(data)
        job = f"one row through a saved model, 768 {data.dtype}, 128"
        row = data[:1]
        yield versus(
            job, partial(ours.transform, row), "transform", partial(peer.transform, row), 5
        )


def batches():
    data = dense(1_000_000, 100)
    parts = np.split(data, 50)

    def in_instalments(estimator):
        for part in parts:
            estimator.partial_fit(part)
        return estimator.explained_variance_

    times, values = race({
        "function": lambda: prinax.fit(lambda: iter(parts), 10).eigenvalues,
        "partial_fit": lambda: in_instalments(prinax.PCA(10)),
        "peer": lambda: in_instalments(IncrementalPCA(10)),
    })  # fmt: skip
    errors = {name: error(found, exact_eigenvalues(data, 10)) for name, found in values.items()}
    for name, target in ("function", 15), ("partial_fit", None):
        yield Row(
            f"batches, {name}",
            times[name],
            "IncrementalPCA",
            times["peer"],
            target,
            errors[name],
            errors["peer"],
        )


JOBS = [tall, images, wide, square, fraction, sparse, real, tiny, saved_model, batches]
