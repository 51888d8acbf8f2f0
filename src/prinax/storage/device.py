"""PyTorch and CuPy arrays on their own device, through the array API.

Blocks are widened to float64 as they are used, unless they are float32 and the device really
multiplies in float32. So neither half precision nor the caller's TF32 setting costs accuracy.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, Self

import array_api_compat as compat
import numpy as np

from prinax.core import FLOAT32, FLOAT64, Array, Block, DType, Merge, Rows
from prinax.core.memory import MemorySource, check_table
from prinax.core.source import NO_NEEDS, Needs, Source, T, Wrapped
from prinax.core.threads import fold
from prinax.errors import PrinaxError, option
from prinax.options import refusal

SPEEDUP = 100.0
LONGEST_BLOCK = 256_000_000  # values
CARD_BLOCK = 32_000_000  # values: long enough to hide each call's latency, and 256 MB in float64
PANEL = 128  # columns
TILE = 4096  # rows


def to_host(array: Any) -> Array:
    if compat.is_torch_array(array):
        array = array.detach().cpu()
        return np.asarray(array.float() if "bfloat" in str(array.dtype) else array)
    if compat.is_cupy_array(array):
        return np.asarray(array.get())
    xp = compat.array_namespace(array)
    host = xp.asarray(array, device=xp.__array_namespace_info__().default_device())
    return np.from_dlpack(host).copy()  # Older NumPy gives a read-only view.


def _entered(array: Any) -> AbstractContextManager[object]:
    """CuPy computes and allocates on its current card, wherever the operands are."""
    # A Device keeps a stack of the cards to go back to, so threads cannot share one.
    cupy = compat.is_cupy_array(array)
    return import_module("cupy").cuda.Device(array.device.id) if cupy else nullcontext()


def _card_block(source: Source, needs: Needs) -> int:
    """Values a block. Each one's d × d result comes to the host, so its rows must outweigh that."""
    square = min(8 * (source.width * needs.growth) ** 2, LONGEST_BLOCK // 2) * needs.square
    eighth = (source.estimated_rows or LONGEST_BLOCK) * source.width // 8
    return min(max(CARD_BLOCK, square), eighth)


class DeviceBlock(Block):
    __slots__ = ()

    @property
    def xp(self) -> Any:
        return compat.array_namespace(self.values)

    def _own(self, dtype: DType) -> Any:
        return getattr(self.xp, dtype.name)

    def load(self, array: Array, dtype: DType | None = None) -> Rows:
        own = self.values.dtype if dtype is None else self._own(dtype)
        return self.xp.asarray(array.copy(), dtype=own, device=compat.device(self.values))

    def fetch(self, array: Rows) -> Array:
        return to_host(array)

    def cast(self, array: Rows, dtype: DType) -> Rows:
        return self.xp.astype(array, self._own(dtype), copy=False)

    def take(self, rows: Array) -> Rows:
        return self.xp.take(self.values, self.load(rows, np.dtype(np.int64)), axis=0)

    def shifted(self, shift: Array | None, dtype: DType = FLOAT64) -> Self:
        if shift is None:
            return self.holding(self.cast(self.values, dtype))
        # Floats widen within the subtraction, which saves a trip through memory.
        floats = self.xp.isdtype(self.values.dtype, "real floating")
        values = self.values if floats else self.cast(self.values, dtype)
        return self.holding(values - self.load(shift, dtype))

    def sums_and_squares(self, shift: Array | None) -> tuple[Array, Array]:
        xp, (n_rows, width) = self.xp, self.values.shape
        down = max(n_rows // 16, LONGEST_BLOCK // 8 // width, 1)
        sums, squares = np.zeros(width), np.zeros(width)
        for top in range(0, n_rows, down):
            rows = slice(top, min(top + down, n_rows))
            weights = None if self.weights is None else self.weights[rows]
            tile = DeviceBlock(self.values[rows, :], 0, weights).shifted(shift)
            sums += tile.sums()
            squares += self.fetch(xp.linalg.vector_norm(tile._rooted(), axis=0)) ** 2
        return sums, squares

    def all_finite(self, array: Rows) -> bool:
        return bool(self.xp.all(self.xp.isfinite(array)))

    def filled(self, others: Rows) -> Rows:
        return self.xp.where(self.xp.isnan(self.values), others, self.values)

    def extremes(self) -> tuple[Array, Array]:
        return Block.extremes(self.shifted(None))

    def sums(self) -> Array:
        if self.weights is None:
            return self.fetch(self.xp.sum(self.values, axis=0)).astype(FLOAT64)
        return super().sums()

    def gram(self) -> Array:
        """The array API has no symmetric product, so the upper half is made in panels.

        A GPU adds up each entry's terms in one long chain. Tiles of rows keep that chain short,
        for float32's sake, and give a narrow product enough work for the whole card.
        """
        xp, values = self.xp, self._rooted()
        n_rows, width = values.shape
        whole = n_rows - n_rows % TILE
        parts = [values[None, whole:, :]] if whole < n_rows else []
        if whole:
            parts.append(xp.reshape(values[:whole, :], (-1, TILE, width)))
        gram = xp.zeros((width, width), dtype=xp.float64, device=compat.device(values))
        panel = max(PANEL, width // 16)
        for start, stop in pairwise([*range(0, max(width - panel // 2, 1), panel), width]):
            for tiles in parts:
                products = xp.matrix_transpose(tiles[:, :, start:stop]) @ tiles[:, :, start:]
                gram[start:stop, start:] += xp.sum(products, axis=0, dtype=xp.float64)
        return self.fetch(xp.triu(gram) + xp.triu(gram, k=1).T)

    def _suits_kernels(self) -> bool:
        return False


class DeviceSource(MemorySource):
    local = False

    def __init__(self, array: Any) -> None:
        if compat.is_torch_array(array):
            if array.layout != import_module("torch").strided:
                raise PrinaxError("A sparse tensor is not supported. Pass a SciPy sparse matrix.")
            array = array.detach()
        xp = self._xp = compat.array_namespace(array)
        check_table(array.shape, "c" if xp.isdtype(array.dtype, "complex floating") else "f")
        device = compat.device(array)
        if "float64" not in xp.__array_namespace_info__().dtypes(device=device):
            raise PrinaxError(
                f"The data is on the device {device}, which has no float64, and exact results "
                "need that. Move it to the host first, as with tensor.cpu()."
            )
        self.array = array
        self.n_rows, self.width = array.shape
        narrow = xp.isdtype(array.dtype, "real floating") and array.dtype != xp.float64
        self.dtype = FLOAT32 if narrow else FLOAT64
        self.narrow = array.dtype == xp.float32 and _multiplies_in_float32(array)
        self.native = self.narrow or array.dtype == xp.float64
        self.itemsize = xp.finfo(array.dtype).bits // 8 if narrow else 8
        self.speedup = 1.0 if "cpu" in str(device).lower() else SPEEDUP

    def block(self, start: int, stop: int, needs: Needs) -> Block:
        return DeviceBlock(self.array[start:stop, :], self.first_row + start)

    def _block_rows(self, needs: Needs, workers: int) -> int:
        if needs.in_place and self.native and self.speedup > 1:
            return max(self.n_rows // 2, 1)
        share = min(self.n_rows * self.width * self.itemsize // 256, LONGEST_BLOCK)
        share = max(share, _card_block(self, needs)) if self.speedup > 1 else share
        return max(share // (self.width * needs.growth), super()._block_rows(needs, workers))

    def _fold(self, fn: Callable[[tuple[int, int]], T], merge: Merge[T], needs: Needs) -> T:
        return fold(self._spans(needs, 1), fn, merge, 1)

    def _guarded(self, work: Callable[..., T], *arguments: Any) -> T:
        with _entered(self.array):
            return super()._guarded(work, *arguments)

    def _allocate(self, first: Rows, needs: Needs) -> Rows:
        shape = self.n_rows - needs.overlap, first.shape[1]
        return self._xp.empty(shape, dtype=first.dtype, device=compat.device(first))

    def fetch(self, result: Rows) -> Array:
        return to_host(result)

    def transposed(self) -> Source:
        return DeviceSource(self.array.T)


def open_source(data: Any, *_: object) -> Source:
    return DeviceSource(data)


def _multiplies_in_float32(array: Any) -> bool:
    """Try it: TF32 and mixed precision have many switches, and each drops this last bit."""
    xp, device = compat.array_namespace(array), compat.device(array)
    with _entered(array):
        probe = xp.full((256, 256), 1 + 2**-23, dtype=xp.float32, device=device)
        product = probe @ xp.eye(256, dtype=xp.float32, device=device)
        return bool(product.dtype == xp.float32 and xp.all(product == probe))


class _Streamed(Wrapped):
    """Rows on the host, each block of which visits the device. Results come back to the host."""

    def map(self, fn: Callable[[Block], Rows], needs: Needs = NO_NEEDS) -> Rows:
        return super().map(lambda block: to_host(fn(block)), needs)

    def reduce_panels(self, fn: Callable[[Block, slice], T], merge: Merge[T]) -> None:
        return None  # A panel is too little work for a card.

    def stream(self, fn: Callable[[Block], Rows], needs: Needs = NO_NEEDS) -> Iterator[Rows]:
        return super().stream(lambda block: to_host(fn(block)), needs)

    def _after_step(self, fn: Callable[[Block], T]) -> Callable[[Block], T]:
        def on_its_card(block: Block) -> T:
            with _entered(block.values):
                return fn(block)

        return super()._after_step(on_its_card)

    def _with_own(self, needs: Needs) -> Needs:
        return super()._with_own(needs)._replace(for_card=_card_block(self, needs))


def through_device(source: Source, device: str) -> Source:
    if source.density is not None:
        raise refusal("device", device, "cannot take sparse data, which it would make dense")
    if isinstance(source, DeviceSource):
        raise refusal("device", device, "is for data on the host. This array has its own")
    upload = uploader(device)

    def step(block: Block) -> Block:
        values = block.values
        if values.dtype.itemsize > 8 or not values.dtype.isnative or values.dtype.kind == "u":
            values = values.astype(FLOAT64)
        # The libraries refuse read-only buffers and negative strides.
        values = values if values.flags.writeable and min(values.strides) >= 0 else values.copy()
        return DeviceBlock(upload(values), block.start, block.weights)

    streamed = _Streamed(source, step, NO_NEEDS)
    streamed.speedup, streamed.compiled = SPEEDUP, False
    # Only here can the card be tried: a worker's may have other settings.
    if source.narrow and not source.remote:
        streamed.narrow = _multiplies_in_float32(upload(np.ones((1, 1), FLOAT32)))
    streamed.read_cost = source.read_cost + 2e-10
    streamed.transpose = partial(through_device, device=device)
    return streamed


def uploader(device: str) -> Callable[[Array], Rows]:
    """A function that copies an array to the device, with whichever library is installed."""
    kind, _, number = str(device).partition(":")
    if kind != "cuda" or not (number or "0").isdecimal():
        raise refusal("device", device, "is not 'cpu', 'cuda' or a card such as 'cuda:1'")
    index = int(number or 0)
    if find_spec("torch") and index < (torch := import_module("torch")).cuda.device_count():
        return partial(torch.as_tensor, device=str(device))
    cupy = import_module("cupy").cuda if find_spec("cupy") else None
    if cupy and cupy.is_available() and index < cupy.runtime.getDeviceCount():
        return partial(_to_cupy, index)
    if find_spec("torch") or find_spec("cupy"):
        raise PrinaxError(f"{option('device', device)} was asked for, but no such GPU was found.")
    raise PrinaxError(
        f"{option('device', device)} needs PyTorch or CuPy. In prinax's folder, run: "
        'pip install ".[torch]" (or ".[cupy]")'
    )


def _to_cupy(card: int, array: Array) -> Rows:
    cupy = import_module("cupy")
    with cupy.cuda.Device(card):
        return cupy.asarray(array)
