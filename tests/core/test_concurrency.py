"""Threads, forks, workers and Ctrl-C: a right answer, and BLAS left as it was."""

import _thread
import multiprocessing
import os
import shutil
import signal as signal_module
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from support import signal, svd
from threadpoolctl import threadpool_info

import prinax
from prinax.core import Block

ROWS = signal(20_000, 30)
EXPECTED = svd(ROWS)[0][:3]


def eigenvalues(solver="auto"):
    return prinax.fit(ROWS, 3, solver=solver).eigenvalues


@pytest.fixture(autouse=True)
def blas_is_left_as_it_was():
    before = {info["filepath"]: info["num_threads"] for info in threadpool_info()}
    yield
    assert (
        before.items()
        <= {info["filepath"]: info["num_threads"] for info in threadpool_info()}.items()
    )


def test_fits_from_many_threads():
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(eigenvalues, ["auto", "lanczos", "qr"] * 6))
    np.testing.assert_allclose(results, [EXPECTED] * 18)


def test_fits_in_joblib_workers():
    results = joblib.Parallel(2)(joblib.delayed(prinax.fit)(ROWS, 3) for _ in range(2))
    np.testing.assert_allclose([model.eigenvalues for model in results], [EXPECTED] * 2)


def threads_and_eigenvalues():
    return [info["num_threads"] for info in threadpool_info()], eigenvalues()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_in_the_middle_of_a_pass(monkeypatch):
    expected, inside, gram = threads_and_eigenvalues()[0], threading.Event(), Block.gram
    monkeypatch.setattr(Block, "gram", lambda block: inside.set() or gram(block))
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(eigenvalues)
        inside.wait()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            threads, values = pool.apply_async(threads_and_eigenvalues).get(60)
    assert threads == expected
    np.testing.assert_allclose([values, running.result()], [EXPECTED] * 2)


def test_ctrl_c_stops_a_fit_within_a_pass(monkeypatch, request):
    # A shell starts background jobs deaf to Ctrl-C.
    before = signal_module.signal(signal_module.SIGINT, signal_module.default_int_handler)
    request.addfinalizer(lambda: signal_module.signal(signal_module.SIGINT, before))
    calls, fused = [], Block.fused

    def interrupted(block, *arguments):
        calls.append(block.start)
        if len(calls) == 1:
            _thread.interrupt_main()
        return fused(block, *arguments)

    monkeypatch.setattr(Block, "fused", interrupted)
    with pytest.raises(KeyboardInterrupt):
        eigenvalues("lanczos")
    assert len(calls) == len(set(calls))


def test_the_progress_bar_goes_to_standard_error(capsys):
    prinax.fit(ROWS, 3, progress=True)
    shown = capsys.readouterr()
    assert "Fitting" in shown.err
    assert not shown.out


def run(program, **environment):
    return subprocess.check_output(
        [sys.executable, "-c", program], text=True, env=os.environ | environment
    )


def test_a_small_job_loads_no_compiler():
    program = (
        "import sys, prinax; print('numpy' in sys.modules); import scipy.sparse;"
        "prinax.fit(scipy.sparse.random_array((900, 900), density=0.01), 2, solver='lanczos');"
        "print('numba' in sys.modules)"
    )
    assert run(program).split() == ["False", "False"]


def test_kernels_work_on_a_generic_processor_with_nowhere_to_cache(tmp_path):
    package = shutil.copytree(
        Path(prinax.__file__).parent,
        tmp_path / "prinax",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    # A file in a folder's place stops even root from writing there.
    blocked = package / "core" / "__pycache__"
    blocked.touch()
    program = (
        "import numpy as np; from prinax.core import kernels;"
        "x = np.arange(143.0).reshape(11, 13);"
        "found = kernels.dense_fused(x, x[:9].T, np.zeros(9), None)[:-1];"
        "print(kernels.__file__, np.allclose(found, x.T @ x @ x[:9].T))"
    )
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    printed = run(program, PYTHONPATH=str(tmp_path), NUMBA_CPU_NAME="generic", **homes)
    assert printed.split() == [str(package / "core" / "kernels.py"), "True"]
