"""Runs a search from Python: passes, subtree search, threads and status."""
