"""A long table is read in blocks, and its numbers are not copied."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from skgrove import DL85Classifier
from skgrove.tree_search.table import containers, read_table, source, table, take


def by_name(X):
    return {f"x{i}": column.copy() for i, column in enumerate(X.T)}


HOLDERS = {
    "array": lambda X: X,
    "int16": lambda X: X.astype("i2"),
    "booleans": lambda X: X > 0,
    "one pandas block": pd.DataFrame,
    "pandas columns": lambda X: pd.DataFrame(by_name(X), copy=False),
    "mixed pandas": lambda X: pd.DataFrame(by_name(X)).astype({"x0": "category"}),
    "polars": lambda X: pytest.importorskip("polars").DataFrame(by_name(X)),
    "pyarrow": lambda X: pytest.importorskip("pyarrow").table(by_name(X)),
    "sparse": sparse.csc_array,
    "sparse pandas": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(containers, "BLOCK_ROWS", 7)
    monkeypatch.setattr(source, "_BLOCK_ENTRIES", 20)
    monkeypatch.setattr(table, "_BLOCK_CELLS", 30)
    monkeypatch.setattr(table, "_VIEW_CELLS", 30)


@pytest.mark.parametrize("holder", HOLDERS)
def test_reading_copies_no_numbers(holder):
    values = np.zeros((70_000, 60))
    values[::100] = 1
    X = HOLDERS[holder](values)
    read_table(DL85Classifier(), take(X, [0, 1]), "from_dtype")  # Imports take memory.
    tracemalloc.start()
    try:
        codes, _ = read_table(DL85Classifier(), X, "from_dtype")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < values.size  # A byte for each cell.
    assert_array_equal(codes.column(59), values[:, 59])


@pytest.mark.parametrize("holder", [*HOLDERS.values(), sparse.csr_array])
def test_blocks_do_not_change_the_tree(holder, request):
    rng = np.random.default_rng(0)
    values = rng.integers(0, [3, 5] + [2] * 9, (50, 11)).astype(float)
    X, y, weights = holder(values), rng.choice([*"abc"], 50), rng.integers(0, 3, 50)
    expected = DL85Classifier(max_depth=2).fit(X, y, weights)
    leaves = expected.apply(X)
    request.getfixturevalue("small_blocks")
    model = DL85Classifier(max_depth=2).fit(X, pd.Series(y), weights)
    assert model.to_text() == expected.to_text()
    assert_array_equal(model.apply(X), leaves)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_levels_are_joined_across_blocks(library, small_blocks):
    words, numbers = [*"zzzzzzzzyy", None, *"xxxxzz"], [5] * 7 + [None] * 7 + [3, 5, 3]
    columns = {"word": words, "number": numbers}
    module = pytest.importorskip(library)
    X = module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
    codes, described = read_table(DL85Classifier(), X, [0, 1])
    assert described.levels == {0: ("x", "y", "z"), 1: (3, 5)}
    for column, cells in enumerate(columns.values()):
        levels = described.levels[column]
        read = [levels[int(x)] if x == x else None for x in codes.column(column)]
        assert read == cells


@pytest.mark.parametrize("holder", [np.asarray, HOLDERS["pandas columns"]])
def test_infinity_in_an_early_block_is_found(holder, small_blocks):
    values = np.arange(120.0).reshape(40, 3)
    model = DL85Classifier(max_depth=1).fit(holder(values), np.arange(40) > 9)
    values[0, 2] = np.inf
    with pytest.raises(ValueError, match=r"Column ('x2'|2) holds infinity"):
        model.predict(holder(values))


@pytest.mark.parametrize("holder", [*HOLDERS.values(), sparse.coo_array, list])
def test_take(holder):
    values = np.arange(12.0).reshape(4, 3) % 2
    taken = take(holder(values), [3, 0, 0], [2, 1])
    codes, _ = read_table(DL85Classifier(), taken, None)
    assert_array_equal([codes.column(0), codes.column(1)], [[1, 0, 0], [0, 1, 1]])
