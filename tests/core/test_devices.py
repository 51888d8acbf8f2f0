"""Arrays on a device. PyTorch and CuPy are tested where they are installed."""

import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import scipy.sparse
from storage import DEVICES, on_host, strict_array
from support import assert_exact, scaled_table, signal, with_spectrum

import prinax
from prinax.storage import device


@pytest.fixture(params=["cpu", "cuda"])
def tensor(request):
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return lambda rows, dtype: torch.tensor(rows, dtype=getattr(torch, dtype), device=request.param)


@pytest.fixture(params=["array-api-strict", "cuda"])
def card(request, monkeypatch):
    """The name of a device to stream through."""
    if request.param == "cuda":
        try:
            device.uploader("cuda")
        except prinax.PrinaxError:
            pytest.skip("no GPU")
    else:
        monkeypatch.setattr(device, "uploader", lambda _: lambda rows: strict_array(rows, None))
    return "cuda"


@pytest.mark.parametrize("storage", DEVICES)
def test_results_stay_on_the_device_in_the_callers_type(storage):
    rows = signal(9000, 300).astype("f4") + 1000
    data = DEVICES[storage](rows, None)
    model = prinax.fit(data, 20, solver="covariance")
    assert_exact(model, rows)
    scores = prinax.PCA(20).fit_transform(data)
    for result in scores, model.transform(data), model.inverse_transform(scores):
        assert (type(result), result.device, result.dtype) == (type(data), data.device, data.dtype)
    np.testing.assert_allclose(on_host(scores), scaled_table(rows) @ model.components.T, atol=2e-3)


@pytest.mark.parametrize("storage", DEVICES)
def test_integers_and_tiny_eigenvalues_on_a_device(storage, solver):
    rows = np.random.default_rng(0).integers(0, 256, (300, 7), np.uint8)
    assert_exact(prinax.fit(DEVICES[storage](rows, None), solver=solver), rows)
    rows = with_spectrum(300, 10, np.logspace(0, -12, 10))
    assert_exact(prinax.fit(DEVICES[storage](rows, None), solver=solver), rows)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_tensors_of_any_precision_with_gradients(tensor, dtype, solver, as_if_large):
    data = tensor(signal(500, 40), dtype).requires_grad_()
    rows = data.detach().float().cpu().numpy()
    model = prinax.fit(data, 6, solver=solver)
    assert_exact(model, rows)
    np.testing.assert_allclose(
        on_host(model.transform(data)), scaled_table(rows) @ model.components.T, atol=1e-4
    )


@pytest.mark.parametrize("switch", ["tf32", "autocast"])
def test_reduced_precision_products_do_not_leak_in(tensor, switch, solver):
    import torch

    half = signal(3000, 128, decay=0.95)
    data = tensor(np.concatenate([half, half[:, ::-1]]), "float32")
    rows = data.cpu().numpy()
    torch.set_float32_matmul_precision("high" if switch == "tf32" else "highest")
    try:
        with torch.autocast(data.device.type, enabled=switch == "autocast"):
            model = prinax.fit(data, 20, solver=solver if solver != "gram" else "auto")
            scores = model.transform(data)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert_exact(model, rows)
    np.testing.assert_allclose(on_host(scores), scaled_table(rows) @ model.components.T, atol=1e-4)


def test_host_data_streams_through_a_device(card, solver, as_if_large):
    rows, weights = signal(200, 30) ** 2, np.arange(200) % 3 + 1
    options = {"scale": "zscore", "log": "log1p", "solver": solver, "device": card}
    for data in rows, lambda: iter(np.split(rows, 4)):
        model = prinax.fit(data, 3, weights=weights, **options)
        assert_exact(model, np.log1p(np.repeat(rows, weights, axis=0)), "zscore")
        scores = model.transform(data, device=card)
        assert type(scores) is np.ndarray
        np.testing.assert_allclose(scores, model.transform(rows), atol=1e-10)


def test_a_model_from_a_device_loads_without_its_library(tmp_path):
    prinax.fit(list(DEVICES.values())[-1](signal(50, 4), None), 2).save(tmp_path / "model")
    program = (
        "import sys, numpy, prinax; prinax.load(sys.argv[1]).transform(numpy.ones((1, 4)));"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"], text=True)
    heavy = {"torch", "cupy", "array_api_compat", "scipy", "sklearn", "polars", "numba", "rich"}
    assert not heavy & set(loaded.split())


def test_what_a_device_cannot_take_is_refused_by_name():
    with pytest.raises(prinax.PrinaxError, match="device='tpu' is not"):
        prinax.fit(signal(9, 3), device="tpu")
    with pytest.raises(prinax.PrinaxError, match="device='cuda' cannot take sparse"):
        prinax.fit(scipy.sparse.eye_array(4), device="cuda")
    installed = find_spec("torch") or find_spec("cupy")
    with pytest.raises(
        prinax.PrinaxError, match="no such GPU" if installed else r'pip install ".\[torch\]"'
    ):
        prinax.fit(signal(9, 3), device="cuda:99")
