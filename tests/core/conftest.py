import pytest

from prinax.core import block, memory
from prinax.solvers import eigen, sides, tridiagonal
from prinax.storage import sparse


@pytest.fixture
def as_if_large(monkeypatch):
    """Send small data down the paths of large data: blocks, threads, kernels and float32."""
    monkeypatch.setattr(memory, "ONE_BLOCK", 500)
    for module in memory, sparse:
        monkeypatch.setattr(module, "KERNEL_WORTHY", 0)
    monkeypatch.setattr(memory, "SHORTEST_BLOCK", 500)
    monkeypatch.setattr(memory, "PACKED_WIDTH", dict.fromkeys(memory.PACKED_WIDTH, 8))
    monkeypatch.setattr(block, "SMALL_BLOCK", 100)
    monkeypatch.setattr(sides, "NARROW_WORTHY", 0)
    monkeypatch.setattr(eigen, "LARGE", 40)
    monkeypatch.setattr(tridiagonal, "FEW_VECTORS", 4)


@pytest.fixture(params=["small", "as if large"])
def any_size(request):
    if request.param != "small":
        request.getfixturevalue("as_if_large")


@pytest.fixture(params=["auto", "covariance", "gram", "lanczos", "qr"])
def solver(request):
    return request.param
