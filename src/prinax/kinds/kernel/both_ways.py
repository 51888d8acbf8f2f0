"""A tile's product with eight vectors, and its mirror image's, in one visit to its cells."""

from prinax.core import Array
from prinax.core.compiling import kernel
from prinax.core.simd import add_scaled, load, prefetch, store


@kernel
def add_products(tile: Array, down: Array, across: Array, own: Array, mirrored: Array) -> None:
    """own += tile · across, and mirrored += tileᵀ · down. Each of the four has eight columns."""
    height, width = tile.shape
    whole = height - height % 4
    for i in range(0, whole, 4):
        k0, k1, k2, k3 = tile[i], tile[i + 1], tile[i + 2], tile[i + 3]
        u0, u1, u2, u3 = load(down, i), load(down, i + 1), load(down, i + 2), load(down, i + 3)
        t0, t1, t2, t3 = load(own, i), load(own, i + 1), load(own, i + 2), load(own, i + 3)
        for j in range(width):
            prefetch(tile, (i + 8) * width + 4 * j)
            v = load(across, j)
            t0, t1 = add_scaled(t0, k0[j], v), add_scaled(t1, k1[j], v)
            t2, t3 = add_scaled(t2, k2[j], v), add_scaled(t3, k3[j], v)
            total = add_scaled(add_scaled(load(mirrored, j), k0[j], u0), k1[j], u1)
            store(mirrored, j, add_scaled(add_scaled(total, k2[j], u2), k3[j], u3))
        store(own, i, t0)
        store(own, i + 1, t1)
        store(own, i + 2, t2)
        store(own, i + 3, t3)
    for i in range(whole, height):
        u0, t0 = load(down, i), load(own, i)
        for j in range(width):
            t0 = add_scaled(t0, tile[i, j], load(across, j))
            store(mirrored, j, add_scaled(load(mirrored, j), tile[i, j], u0))
        store(own, i, t0)
