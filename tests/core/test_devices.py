"""Arrays on a device. PyTorch and CuPy are tested where they are installed."""

import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from storage import DEVICES, on_host, strict_array
from support import assert_exact, scaled_table, signal, with_spectrum

import prinax
from prinax.storage import device

STAND_IN = {}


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


@pytest.fixture
def cupy(monkeypatch):
    """The stand-in for CuPy, as the only library with a card."""
    if find_spec("cupy"):
        pytest.skip("the real CuPy is tested instead")
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "stand_ins")
    monkeypatch.setattr(device, "find_spec", "cupy".__eq__)
    if not STAND_IN:  # array-api-compat remembers its classes, so they are made once.
        import_module("array_api_compat.cupy")
        STAND_IN.update(
            {name: sys.modules.pop(name) for name in [*sys.modules] if name[:4] == "cupy"}
        )
    for name, module in STAND_IN.items():
        monkeypatch.setitem(sys.modules, name, module)
    STAND_IN["cupy"].uploads.clear()
    STAND_IN["cupy"].downloads.clear()
    return STAND_IN["cupy"]


@pytest.fixture(params=["cupy", "torch"])
def unconvertible(request):
    """Makes arrays that refuse numpy.asarray, as any on a card does."""
    if request.param == "torch":
        torch = pytest.importorskip("torch")
        return lambda values: torch.tensor(np.array(values, float), requires_grad=True)
    return lambda values: on_second_card(request.getfixturevalue("cupy"), values)


def on_second_card(cupy, values):
    with cupy.cuda.Device(1):
        return cupy.asarray(values)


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


@pytest.mark.parametrize("options", [{}, {"log": "log1p", "lags": 1, "missing": "mean"}], ids=str)
def test_cupy_works_on_a_card_that_is_not_the_current_one(cupy, solver, options, as_if_large):
    rows = signal(200, 12) ** 2
    rows[5, 3] = np.nan if options else 0
    expected = prinax.fit(rows, 3, **options).transform(rows)
    for data, card in (on_second_card(cupy, rows), None), (rows, "cuda:1"):
        model = prinax.fit(data, 3, solver=solver, device=card, **options)
        scores = model.transform(data, device=card)
        assert (type(scores), scores.device) == (type(data), data.device)
        np.testing.assert_allclose(on_host(scores), expected, atol=1e-6)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("solver", ["covariance", "qr"])
def test_few_long_blocks_reach_a_card_and_no_rows_come_back(cupy, solver, streamed):
    rows = signal(40_000, 100).astype("f4")
    data, card = (rows, "cuda") if streamed else (cupy.asarray(rows), None)
    assert_exact(prinax.fit(data, 5, solver=solver, device=card), rows)
    assert [shape for shape, _ in cupy.downloads].count((100, 100)) == 8
    assert sum(np.prod(shape) for shape, _ in cupy.downloads) < rows.size / 25
    if streamed:
        assert [x for x in cupy.uploads if np.prod(x[0]) > 1000] == [((5000, 100), "f4")] * 8


def test_float32_is_multiplied_as_such_on_its_way_through_a_card(cupy, monkeypatch):
    rows, seen, matmul = signal(4000, 100).astype("f4"), set(), cupy.ndarray.__matmul__
    monkeypatch.setattr(cupy.ndarray, "__matmul__", lambda a, b: seen.add(a.dtype) or matmul(a, b))
    model = prinax.fit(rows, 5, solver="covariance", device="cuda")
    assert model.transform(rows, device="cuda").dtype == "f4"
    assert seen == {np.dtype("f4")}
    assert_exact(model, rows)


def test_autocast_does_not_leak_into_streamed_rows(monkeypatch, as_if_large):
    torch, rows = pytest.importorskip("torch"), signal(3000, 128, decay=0.95).astype("f4")
    monkeypatch.setattr(device, "uploader", lambda _: torch.as_tensor)
    with torch.autocast("cpu"):
        assert_exact(prinax.fit(rows, 20, device="cuda"), rows)


def test_tensors_serve_wherever_values_come_beside_the_data(unconvertible):
    rows, groups = signal(60, 5), np.arange(60) % 3 + 1
    model, data = prinax.fit(rows, 2), unconvertible(rows)
    np.testing.assert_array_equal(
        model.align(unconvertible(-model.components)).components, -model.components
    )
    assert len(prinax.plot.compare(model, unconvertible(model.components))) == 2
    legend = prinax.plot.scores(model, data, color=unconvertible(groups)).figure.findobj()
    assert {"1", "2", "3"} <= {part.get_text() for part in legend if hasattr(part, "get_text")}
    expected = np.corrcoef(rows[:, 0] ** 3, model.transform(rows).T)[:1, 1:]
    for extra in rows[:, 0] ** 3, rows[:, :1] ** 3:
        placed = prinax.describe(model, data, supplementary=unconvertible(extra)).supplementary
        np.testing.assert_allclose(placed.variables.correlation, expected)
    pca = prinax.PCA(2, diff=True).partial_fit(data, sample_weight=unconvertible(groups))
    same = prinax.PCA(2, diff=True).fit(rows, sample_weight=groups)
    assert pca.score(data) == pytest.approx(same.score(rows))
    chosen = prinax.FeatureSelector(2).fit_transform(data)
    assert chosen.device == data.device
    np.testing.assert_array_equal(on_host(chosen), prinax.FeatureSelector(2).fit_transform(rows))


def test_a_device_without_float64_is_refused_with_the_way_out(monkeypatch):
    torch = pytest.importorskip("torch")
    empty, data = torch.empty, torch.ones(9, 3)

    def as_on_mps(*shape, dtype=None, **more):
        if dtype is torch.float64:
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype.")
        return empty(*shape, dtype=dtype, **more)

    monkeypatch.setattr(torch, "empty", as_on_mps)
    for call in prinax.fit, prinax.PCA().fit, prinax.fit(signal(9, 3)).transform:
        with pytest.raises(prinax.PrinaxError, match=r"no float64.*tensor\.cpu\(\)"):
            call(data)
