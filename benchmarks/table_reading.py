"""Read long tables: CPU time, memory, and the longest wait for Ctrl-C (not on Windows).

A timer on the process's CPU time stands in for the key. Python runs its handler only
between calls into compiled code, as it does the handler of Ctrl-C.
"""

import argparse
import signal
import time
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from skgrove import DL85Classifier
from skgrove.tree_search.table import read_labels, read_table


def tables(n_rows):
    """Yield a name, a table and its labels."""
    rng = np.random.default_rng(0)
    column, y = rng.random(n_rows), rng.integers(2, size=n_rows)
    names = [f"x{i}" for i in range(20)]
    yield "NumPy, 20 floats", np.repeat(column[:, None], 20, axis=1), y
    yield "pandas, 20 floats", pd.DataFrame(dict.fromkeys(names, column), copy=False), y
    yield "polars, 20 floats", pl.DataFrame(dict.fromkeys(names, column)), y
    words = np.array([f"level {i}" for i in range(50)], dtype=object)
    words = pd.Series(words[(50 * column).astype(int)], dtype=object)
    stamps = (column * 1e18).astype("M8[ns]")
    yield "pandas, text and dates", pd.DataFrame({"a": words, "b": stamps}), words
    entries = column, (column * 1000).astype("i4"), np.arange(n_rows + 1, dtype="i4")
    yield "CSR, one entry a row", sparse.csr_array(entries, (n_rows, 1000)), y


def measure(X, y):
    model, heard = DL85Classifier(), [time.process_time()]
    signal.signal(signal.SIGPROF, lambda *_: heard.append(time.process_time()))
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    read_table(model, X, "from_dtype")
    read_labels(model, y)
    signal.setitimer(signal.ITIMER_PROF, 0)
    heard.append(time.process_time())
    tracemalloc.start()
    read_table(model, X, "from_dtype")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return heard[-1] - heard[0], np.diff(heard).max(), peak / 2**20


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    print(f"{'table':24} {'CPU s':>6} {'longest wait, s':>16} {'MiB for X':>10}")
    for name, X, y in tables(parser.parse_args().rows):
        seconds, wait, memory = measure(X, y)
        print(f"{name:24} {seconds:6.2f} {wait:16.3f} {memory:10.1f}", flush=True)
