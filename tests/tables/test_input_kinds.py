"""However a table is held, it gives the same tree."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from skgrove import DL85Classifier, DL85Cluster, DL85Regressor
from skgrove.tree_search.table import table

ESTIMATORS = [DL85Classifier, DL85Regressor, DL85Cluster]


def assert_same_model(estimator, X, clean, y, **params):
    model = estimator(max_depth=2, **params).fit(X, y)
    expected = estimator(max_depth=2).fit(clean, y)
    assert expected.get_n_leaves() > 2
    assert_array_equal(model.tree_.feature, expected.tree_.feature)
    assert_array_equal(model.tree_.threshold, expected.tree_.threshold)
    assert_allclose(model.tree_.value, expected.tree_.value, atol=1e-12)
    assert_array_equal(model.apply(X), expected.apply(clean))


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    shifted = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    shifted[:] = X
    return shifted


def with_duplicate_entries(X):
    half = sparse.csr_array(X / 2)
    parts = half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr
    return sparse.csr_array(parts, X.shape)


DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "g", ">f8", "O"]
HOLDERS = {
    **{dtype: lambda X, dtype=dtype: X.astype(dtype) for dtype in DTYPES},
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "backwards": lambda X: X[::-1].copy()[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "coo": lambda X: sparse.coo_array(X.astype("i2")),
    "duplicate entries": with_duplicate_entries,
    "frame": pd.DataFrame,
    "mixed frame": lambda X: pd.DataFrame(X).astype({0: bool, 1: "i1", 3: "f4"}),
    "nullable frame": lambda X: pd.DataFrame(X).convert_dtypes(),
    "sparse frame": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
}


@pytest.fixture
def numbers():
    rng = np.random.default_rng(0)
    X = rng.integers(0, [2, 9, 1, 100] + [2] * 17, (300, 21)).astype(float)
    return X, (X[:, 20] == 1) ^ (X[:, 3] > 40) ^ (rng.random(300) < 0.1)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("holder", HOLDERS)
def test_numbers(estimator, holder, numbers, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK_CELLS", 100)  # So that there are many blocks.
    X, y = numbers
    assert_same_model(estimator, HOLDERS[holder](X), X, y)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("holder", [sparse.csr_array, np.ma.masked_invalid])
def test_missing_numbers(estimator, holder, numbers):
    X, y = numbers
    X[::7, 3] = X[::5, 20] = np.nan
    assert_same_model(estimator, holder(X), X, y)


@pytest.fixture
def records():
    """Columns as lists, each with missing values, and a target that needs them all."""
    rng = np.random.default_rng(1)
    values = {
        "age": [20, 30, 40, 50],
        "rate": [0.25, 1.5, 2.75],
        "owner": [True, False],
        "job": ["cook", "nurse", "pilot", "vet"],
    }
    picks = {name: rng.integers(len(v) + 1, size=120) for name, v in values.items()}
    columns = {name: [[*values[name], None][i] for i in picks[name]] for name in values}
    return columns, sum(picks.values()) % 3


def reversed_categories(columns):
    levels = ["zookeeper", "vet", "pilot", "nurse", "cook"]
    job = pd.Categorical(columns["job"], levels)
    return pd.DataFrame(columns).assign(job=job)


def arrow_backed(columns):
    pytest.importorskip("pyarrow")
    return pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow")


def polars_frame(columns, job=lambda pl: pl.String):
    pl = pytest.importorskip("polars")
    return pl.DataFrame(columns).cast({"job": job(pl), "rate": pl.Decimal(9, 2)})


FRAMES = {
    "objects": lambda c: pd.DataFrame(c, dtype=object),
    "nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "arrow": arrow_backed,
    "categories": reversed_categories,
    "other index": lambda c: pd.DataFrame(c, index=[7] * len(c["age"])),
    "decimals": lambda c: pd.DataFrame(
        c | {"rate": [x and Decimal(x) for x in c["rate"]]}
    ),
    "rows": lambda c: list(zip(*c.values(), strict=True)),
    "polars": polars_frame,
    "polars categories": lambda c: polars_frame(c, lambda pl: pl.Categorical),
    "pyarrow": lambda c: pytest.importorskip("pyarrow").table(c),
    "pyarrow batch": lambda c: pytest.importorskip("pyarrow").record_batch(c),
}


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("frame", FRAMES)
def test_mixed_tables(estimator, frame, records):
    columns, y = records
    assert_same_model(estimator, FRAMES[frame](columns), pd.DataFrame(columns), y)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("frame", FRAMES)
def test_predict_takes_another_holder_than_fit(frame, records):
    columns, y = records
    clean = pd.DataFrame(columns)
    model = DL85Classifier(max_depth=4).fit(clean, y)
    assert np.all(model.feature_importances_ > 0)
    for rows in slice(None), slice(1), slice(5, 8):
        X = FRAMES[frame]({name: cells[rows] for name, cells in columns.items()})
        assert_array_equal(model.apply(X), model.apply(clean)[rows])


@pytest.mark.parametrize(
    ("holder", "listed"),
    [
        (np.array, [1]),
        (sparse.csr_array, np.array([False, True, False])),
        (lambda X: pd.DataFrame(X, columns=list("abc")), pd.Index(["b"])),
        (lambda X: pd.DataFrame(X, columns=list("abc")), ["b", np.int64(1)]),
        (lambda X: pd.DataFrame(X).astype({1: "category"}), "from_dtype"),
    ],
)
def test_numbers_as_categories(holder, listed):
    rng = np.random.default_rng(2)
    X = rng.integers(0, 5, (80, 3))
    y = (X[:, 1] % 2) * 2 + (X[:, 2] > 1)
    text = pd.DataFrame(X).astype({1: str})
    assert_same_model(DL85Classifier, holder(X), text, y, categorical_features=listed)


def test_no_categorical_features_reads_a_category_dtype_as_numbers():
    X = pd.DataFrame({"x": pd.Categorical([3, 1, 2], [3, 1, 2])})
    model = DL85Classifier(categorical_features=None).fit(X, [1, 0, 0])
    assert model.tree_.threshold[0] == 2.5


def test_large_nullable_identifiers_stay_distinct_levels():
    X = pd.DataFrame({"id": pd.array([2**60, 2**60 + 1, None], "Int64")})
    model = DL85Classifier(categorical_features=["id"]).fit(X, [0, 1, 2])
    assert_array_equal(model.predict(X), [0, 1, 2])


def test_binned_columns_are_categories():
    X = pd.DataFrame({"age": pd.cut([5, 15, 25, np.nan], [0, 10, 20, 30])})
    assert_array_equal(DL85Classifier().fit(X, [0, 1, 0, 1]).predict(X), [0, 1, 0, 1])


@pytest.mark.parametrize("holder", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_a_table_of_bits_is_not_copied(holder):
    bits = (np.random.default_rng(3).random((20_000, 500), "f4") < 0.01).view(np.uint8)
    X, model = holder(bits), DL85Classifier(max_depth=1)
    tracemalloc.start()
    try:
        predicted = model.fit(X, bits[:, 499]).predict(X)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert_array_equal(predicted, bits[:, 499])
    assert peak < bits.nbytes
