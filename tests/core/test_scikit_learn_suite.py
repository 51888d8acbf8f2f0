"""scikit-learn's own tests of PCA, as installed with it, run on ours."""

import os
import re
import subprocess
import sys

from sklearn import decomposition

PLUGIN = """
import prinax
from sklearn import decomposition

prinax.PCA  # built on the real classes first
decomposition.PCA = prinax.PCA
"""

NOT_FOR_US = {
    "test_pca_svd_solver_auto": "reads the private _fit_svd_solver",
    "array_api": "needs scikit-learn's own dispatch",
    "test_sparse_pca_solver_error": "expects a refusal of what we can do",
    "test_pca_validation": "expects such refusals, or scikit-learn's own wording",
    "test_n_components_mle_error": "expects a refusal of what we can do",
}


def test_scikit_learns_tests_of_public_behaviour_pass(tmp_path):
    (tmp_path / "swap.py").write_text(PLUGIN)
    suite = os.path.join(decomposition.__path__[0], "tests", "test_pca.py")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=line",
        "-p",
        "swap",
        "-p",
        "no:cacheprovider",
    ]
    selection = ["-k", " and ".join(f"not {name}" for name in NOT_FOR_US)]
    result = subprocess.run(
        [*command, suite, *selection], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-6000:]
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) > 200
