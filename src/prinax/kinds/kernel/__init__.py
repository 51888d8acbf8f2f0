"""Kernel PCA: the kind, its kernels in tiles, the exact route and the one with landmarks."""
