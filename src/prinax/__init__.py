"""Exact, fast principal component analysis with the same signs everywhere."""
