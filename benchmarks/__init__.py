"""Measurements beside other packages; see ``python -m benchmarks --help``."""
