"""Each kernel against NumPy, on this processor and on lesser ones; and what the machine allows."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
import scipy.sparse

from prinax.core import FLOAT32, FLOAT64, kernels, memory, thin
from prinax.core.integer_gram import integer_gram


def check_thin_products(given, working):
    random = np.random.default_rng(0)
    for n_rows, width, count in (1, 1, 1), (203, 37, 5), (130, 64, 16), (99, 600, 41):
        rows = random.uniform(0, 100, (n_rows, width)).astype(given)
        shift, weights = random.integers(0, 99, width).astype(float), random.random(n_rows)
        matrix, offset = random.standard_normal((width, count)), random.standard_normal(count)
        scores = (rows - shift) @ matrix - offset
        image = np.c_[rows - shift, np.ones(n_rows)].T @ (scores * weights[:, None])
        for found, expected in (
            (thin.scores(rows, shift, working, matrix, offset), scores),
            (thin.fused(rows, shift, working, matrix, offset, weights), image),
        ):
            allowed = 30 * np.finfo(working).eps * np.abs(expected).max()
            np.testing.assert_allclose(found, expected, rtol=0, atol=allowed)


def check_every_half():
    halves = np.arange(2**16, dtype="u2").view("f2").reshape(256, 256)
    np.testing.assert_array_equal(thin.converted(halves, None, FLOAT32), halves.astype("f4"))


def check_whole_gram():
    for shape in (1, 1), (255, 33), (700, 70):
        rows = np.random.default_rng(0).integers(0, 4096, shape)
        found = integer_gram(rows.astype("f4"), 0, may_round=False, centred=False)
        np.testing.assert_allclose(found.products, rows.T @ rows, rtol=1e-14)
        np.testing.assert_allclose(found.sums, rows.sum(axis=0), rtol=1e-14)


def check_rounded_gram():
    """Three values, repeated: rounding to the nearest would line their errors up."""
    rows = np.random.default_rng(0).choice(np.array([0.1, 0.7, 1 / 3], "f4"), (20_001, 40))
    found = integer_gram(rows, 0, may_round=True, centred=True)
    centred = rows - found.shift
    exact = centred.T @ centred
    variances = np.outer(exact.diagonal(), found.steps**2 / 4)
    errors = (found.products - exact) / np.sqrt(variances + variances.T)
    assert 0.5 < errors.std() < 1
    assert np.abs(errors).max() < 5
    np.testing.assert_allclose(found.products.diagonal() - found.excess, exact.diagonal(), 1e-6)


def check_panels():
    rows = scipy.sparse.random_array((51, 30), density=0.3, format="csr", rng=0)
    dense, matrix, offset = rows.toarray(), np.cos(np.arange(330.0)).reshape(30, 11), np.ones(11)
    scores = dense @ matrix - offset
    image = np.c_[dense, np.ones(51)].T @ scores
    np.testing.assert_allclose(kernels.sparse_scores(rows, matrix, offset), scores)
    np.testing.assert_allclose(kernels.sparse_fused(rows, matrix, offset, None), image)
    np.testing.assert_allclose(kernels.dense_fused(dense, matrix, offset, None), image)


def check_all():
    check_thin_products("f4", FLOAT32)
    check_thin_products("f4", FLOAT64)
    check_every_half()
    check_whole_gram()
    check_rounded_gram()
    check_panels()


def test_on_this_processor():
    check_all()
    check_thin_products("u1", FLOAT64)
    check_thin_products("f2", FLOAT32)


def run(program, **environment):
    here = f"import sys; sys.path.append({str(Path(__file__).parent)!r});"
    return subprocess.run(
        [sys.executable, "-c", here + program],
        capture_output=True, text=True, env=os.environ | environment, check=False,
    )  # fmt: skip


@pytest.mark.parametrize(
    ("name", "features", "vector_bytes"), [("generic", "", 16), ("haswell", "+avx2,+fma,+f16c", 32)]
)
def test_on_a_lesser_processor(name, features, vector_bytes):
    from prinax.core.compiling import VECTOR_BYTES

    if vector_bytes > VECTOR_BYTES or (features and platform.machine() not in ("x86_64", "AMD64")):
        pytest.skip("this processor cannot run that code")
    program = "import test_kernels as t; t.check_all(); print(t.thin.VECTOR_BYTES)"
    done = run(program, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features)
    assert done.stdout.split() == [str(vector_bytes)], done.stderr


def test_the_first_compilation_says_why_it_waits(tmp_path):
    program = (
        "import numpy as np; from prinax.core import kernels;"
        "kernels.dense_sums(np.eye(3), None, None)"
    )
    first, second = (run(program, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr.count("compiling its kernels") == 1
    assert (second.returncode, second.stderr) == (0, "")


def test_large_jobs_work_with_numba_switched_off():
    program = """
import numpy as np, scipy.sparse, prinax
from prinax.core import memory
from prinax.storage import sparse
memory.KERNEL_WORTHY = sparse.KERNEL_WORTHY = 0
rows = np.random.default_rng(0).poisson(np.linspace(0.01, 2, 300) ** 4, (900, 300))
exact = np.linalg.eigvalsh(np.cov(rows.T))[:-4:-1]
for table in *map(rows.astype, ["u1", "f2", "f4", "f8"]), scipy.sparse.csr_array(1.0 * rows):
    for solver in "covariance", "lanczos":
        scores = prinax.PCA(3, solver=solver).fit_transform(table)
        print(np.allclose(scores.var(axis=0, ddof=1), exact, 1e-4))
"""
    done = run(f"exec({program!r})", NUMBA_DISABLE_JIT="1")
    assert done.stdout.split() == ["True"] * 10, done.stderr


GROUPS = {
    "no groups": (None, {}, None),
    "version 2": ("0::/", {"memory.max": "5000\n"}, 5000),
    "version 2, no limit": ("0::/job", {"job/memory.max": "max\n"}, None),
    "version 2, a parent's limit": (
        "0::/job/step",
        {"job/memory.max": "3000\n", "job/step/memory.max": "4000\n", "other/memory.max": "1\n"},
        3000,
    ),
    "version 1": (
        "5:cpu,cpuacct:/\n4:memory:/job\n0::/",
        {
            "memory/memory.limit_in_bytes": f"{2**63 - 4096}",
            "memory/job/memory.limit_in_bytes": "7",
        },
        7,
    ),
    "version 1, seen from inside": (
        "4:memory:/docker/abc",
        {"memory/memory.limit_in_bytes": "6000\n"},
        6000,
    ),
}


@pytest.mark.parametrize(("own", "files", "limit"), GROUPS.values(), ids=GROUPS)
def test_a_containers_memory_limit(tmp_path, own, files, limit):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": own} if own else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.available_memory(tmp_path) == (limit or psutil.virtual_memory().total)
