"""The innermost loops of matrix products: a tile of the result, held in vector registers.

They are written in LLVM's portable vectors, as wide as the processor's. Each takes C-ordered
arrays and the number of the cell at which its part begins. Meanwhile each fetches the rows that
come next into cache: `pace` bytes at every step, from the address `ahead` on.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from prinax.core.compiling import CACHE_LINE, VECTOR_BYTES
from prinax.core.simd import emit_prefetch, intrinsic, splat

# A tile, two vectors of one operand and a value of the other must fit in the registers.
FLOAT_ROWS, PAIR_ROWS = 6, 8 if VECTOR_BYTES == 64 else 4
PAIR_LANES = VECTOR_BYTES // 4
PANEL = 2 * PAIR_LANES  # columns of an integer tile
WORD = ir.IntType(32)


class _Emitter:
    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.builder = builder
        self.args = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, types.intp)
            for kind, value in zip(signature.args, args, strict=True)
        ]
        *self.args, self._ahead, self._pace = self.args

    def at(self, pointer: Any, step: Any, times: Any = 1) -> Any:
        step, times = (cgutils.intp_t(x) if isinstance(x, int) else x for x in (step, times))
        return self.builder.gep(pointer, [self.builder.mul(step, times)])

    def load(self, pointer: Any, vector: Any) -> Any:
        return self.builder.load(self.builder.bitcast(pointer, vector.as_pointer()), align=4)

    def add_to(self, pointer: Any, vector: Any) -> None:
        total = self.builder.fadd(self.load(pointer, vector.type), vector, flags=["contract"])
        self.builder.store(total, self.builder.bitcast(pointer, vector.type.as_pointer()), align=4)

    def products(
        self,
        a_rows: list[Any],
        a_step: Any,
        b_vectors: list[Any],
        b_step: Any,
        depth: Any,
        vector: Any,
        add_product: Callable[[Any, Any, Any], Any],
    ) -> list[list[Any]]:
        """For each row of A and vector of B, the sum of their products over `depth` steps."""
        builder = self.builder
        tile = [
            [cgutils.alloca_once_value(builder, vector(None)) for _ in b_vectors] for _ in a_rows
        ]
        with cgutils.for_range(builder, depth) as loop:
            ahead = builder.inttoptr(self._ahead, cgutils.voidptr_t)
            emit_prefetch(builder, self.at(ahead, self._pace, loop.index))
            rights = [self.load(self.at(b, b_step, loop.index), vector) for b in b_vectors]
            for a, sums in zip(a_rows, tile, strict=True):
                left = splat(builder, builder.load(self.at(a, a_step, loop.index)), vector.count)
                for right, total in zip(rights, sums, strict=True):
                    builder.store(add_product(builder.load(total), left, right), total)
        return [[builder.load(total) for total in sums] for sums in tile]


def _float_tile(vectors: int) -> Any:
    @intrinsic
    def tile(
        _: Any, a: Any, a_at: Any, a_row: Any, a_step: Any, depth: Any, b: Any, column: Any,
        out: Any, row: Any, width: Any, ahead: Any, pace: Any,
    ) -> Any:  # fmt: skip
        """Add A·B to `out` from this row and column on. B and `out` are both `width` wide."""
        lanes = VECTOR_BYTES * 8 // a.dtype.bitwidth

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            def add_product(total: Any, left: Any, right: Any) -> Any:
                product = builder.fmul(left, right, flags=["contract"])
                return builder.fadd(total, product, flags=["contract"])

            code = _Emitter(context, builder, signature, args)
            a, a_at, a_row, a_step, depth, b, column, out, row, width = code.args
            vector = ir.VectorType(context.get_value_type(signature.args[0].dtype), lanes)
            a_rows = [code.at(code.at(a, a_at), a_row, i) for i in range(FLOAT_ROWS)]
            b_vectors = [code.at(code.at(b, column), lanes * j) for j in range(vectors)]
            corner = code.at(code.at(out, column), width, row)
            found = code.products(a_rows, a_step, b_vectors, width, depth, vector, add_product)
            for i, sums in enumerate(found):
                for j, total in enumerate(sums):
                    code.add_to(code.at(code.at(corner, width, i), lanes * j), total)

        kinds = a, a_at, a_row, a_step, depth, b, column, out, row, width, ahead, pace
        return types.void(*kinds), emit

    return tile


narrow_tile, wide_tile = _float_tile(1), _float_tile(2)


def _add_pair_products(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """Each word holds two int16. LLVM makes one instruction of this: vpmaddwd or vpdpwssd."""
    halves, words = (ir.VectorType(ir.IntType(bits), 2 * PAIR_LANES) for bits in (16, 32))
    product = builder.mul(*(builder.sext(builder.bitcast(x, halves), words) for x in (left, right)))
    even, odd = (
        builder.shuffle_vector(product, product, total.type(list(range(first, words.count, 2))))
        for first in (0, 1)
    )
    return builder.add(total, builder.add(even, odd))


@intrinsic
def pair_tile(
    _: Any, pairs: Any, a_at: Any, b_at: Any, depth: Any, steps: Any, out: Any, row: Any,
    column: Any, width: Any, ahead: Any, pace: Any,
) -> Any:  # fmt: skip
    """Add the products of packed columns, times their `steps`, to the float64 matrix `out`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        code = _Emitter(context, builder, signature, args)
        pairs, a_at, b_at, depth, steps, out, row, column, width = code.args
        corner = code.at(code.at(out, column), width, row)
        out_rows = [code.at(corner, width, i) for i in range(PAIR_ROWS)]
        for out_row in out_rows:
            for cell in range(0, PANEL, CACHE_LINE // 8):
                emit_prefetch(builder, code.at(out_row, cell))
        found = code.products(
            [code.at(code.at(pairs, a_at), i) for i in range(PAIR_ROWS)], PANEL,
            [code.at(code.at(pairs, b_at), j) for j in (0, PAIR_LANES)], PANEL,
            depth, ir.VectorType(WORD, PAIR_LANES), lambda *x: _add_pair_products(builder, *x),
        )  # fmt: skip
        floats = ir.VectorType(ir.DoubleType(), PAIR_LANES)
        for i, sums in enumerate(found):
            own = splat(builder, builder.load(code.at(code.at(steps, row), i)), PAIR_LANES)
            for j, total in zip((0, PAIR_LANES), sums, strict=True):
                other = code.load(code.at(code.at(steps, column), j), floats)
                scaled = builder.fmul(builder.sitofp(total, floats), other)
                code.add_to(code.at(out_rows[i], j), builder.fmul(scaled, own, flags=["contract"]))

    return types.void(pairs, a_at, b_at, depth, steps, out, row, column, width, ahead, pace), emit
