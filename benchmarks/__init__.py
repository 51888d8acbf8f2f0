"""Benchmarks against other tools. Run `python -m benchmarks --help`."""
