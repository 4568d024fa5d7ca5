"""A row predicts the same in any batch and container, and after a stay in a file."""

import io
import warnings
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from skgrove import DL85Regressor

pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")

RECENT = datetime(1900, 1, 1), datetime(2100, 1, 1)
WORDS = ["a", "A", "b c", "0", "007", "7", "1.5", "3+", "NA", "", "true", "é", 'x,"y']

# Each sort of column: its values, its dtype, and whether it is listed as a category.
SORTS = {
    "words": (st.sampled_from(WORDS), object, False),
    "categories": (st.sampled_from(WORDS), "category", False),
    "bins": (st.integers(0, 3).map(lambda i: pd.Interval(i, i + 1)), "category", False),
    "integers": (st.integers(-9, 9), "Int64", False),
    "floats": (st.integers(-99, 99).map(lambda i: i / 7), float, False),
    "booleans": (st.booleans(), "boolean", False),
    "decimals": (st.integers(0, 99).map(lambda i: Decimal(i) / 10), object, True),
    "listed integers": (st.integers(0, 9), "Int64", True),
    "identifiers": (st.integers(2**60, 2**60 + 5), "Int64", True),
    "listed floats": (st.integers(0, 9).map(lambda i: i / 7), float, True),
    "listed float32": (st.integers(0, 9).map(lambda i: i / 7), "f4", True),
    "dates": (st.dates(*(x.date() for x in RECENT)), object, False),
    "datetimes": (st.datetimes(*RECENT), "M8[ns]", False),
    "zoned": (st.datetimes(*RECENT, timezones=st.just(UTC)), None, False),
    "times": (st.times(), object, False),
    "durations": (st.timedeltas(timedelta(-9), timedelta(9)), "m8[us]", False),
}


def to_arrow(X):
    if isinstance(X["x"].dropna().iloc[0], pd.Interval):  # No other library has them.
        X = X.assign(x=X["x"].cat.rename_categories(str))
    return pa.Table.from_pandas(X, preserve_index=False).replace_schema_metadata()


def through_parquet(X):
    file = io.BytesIO()
    parquet.write_table(to_arrow(X), file)
    return pd.read_parquet(file)


def as_csv(X):
    return io.BytesIO(X.to_csv(index=False).encode())


# These keep every value as it is.
FAITHFUL = [
    lambda X: X.astype(object),
    lambda X: X.astype("category"),
    lambda X: X.astype(object).to_numpy(),
    lambda X: X.astype(object).to_numpy().tolist(),
    lambda X: to_arrow(X).to_pandas(types_mapper=pd.ArrowDtype),
    to_arrow,
    lambda X: pl.from_arrow(to_arrow(X)),
]

# These guess types, or make floats of integers.
LOSSY = [
    through_parquet,
    lambda X: X.to_numpy(),
    lambda X: pd.read_csv(as_csv(X)),
    lambda X: pl.read_csv(as_csv(X)),
]


def leaves_unless_told(model, X):
    """The leaves, or None if an error or a warning names the column."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Column 'x'")
        try:
            return model.apply(X)
        except (ValueError, UserWarning) as message:
            assert str(message).startswith("Column 'x'")
            return None


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("sort", SORTS)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.data())
def test_a_row_keeps_its_leaf(sort, data):
    values, dtype, is_listed = SORTS[sort]
    cells = data.draw(st.lists(values, min_size=2, max_size=5, unique=True))
    cells += [None] * data.draw(st.booleans())
    X = pd.DataFrame({"x": pd.Series(cells, dtype=dtype), "constant": 1})
    n_fitted = data.draw(st.integers(2, len(X)))
    model = DL85Regressor(categorical_features=["x"] if is_listed else "from_dtype")
    with warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always")
        leaves = model.fit(X[:n_fitted], range(n_fitted)).apply(X)
    assert len(set(leaves[:n_fitted])) == n_fitted

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Column 'x'")
        assert_array_equal(
            [model.apply(X[i : i + 1])[0] for i in range(len(X))], leaves
        )
        for journey in FAITHFUL:
            assert_array_equal(model.apply(journey(X)), leaves)
    # A new level can be told from a known one only while its spelling is intact.
    for journey in LOSSY if not doubts else ():
        for n_rows in 1, n_fitted:
            found = leaves_unless_told(model, journey(X[:n_rows]))
            if found is not None:
                assert_array_equal(found, leaves[:n_rows])


def test_listed_floats_that_a_csv_reader_rounds():
    X = pd.DataFrame({"x": np.arange(1, 8) / 7})
    model = DL85Regressor(max_depth=7, categorical_features=["x"]).fit(X, range(7))
    assert_array_equal(model.predict(pd.read_csv(as_csv(X))), range(7))


def test_a_csv_file_of_ordinary_columns_needs_no_message():
    X = pd.DataFrame(
        {
            "zip": pd.Categorical(["01", "02", "01", "01", "01"]),
            "age": pd.cut([5, 5, 30, 5, np.nan], [0, 18, 65]),
            "day": pd.to_datetime(["2020-01-01"] * 3 + ["2020-02-01", None]),
        }
    )
    y = np.arange(5)
    model = DL85Regressor(max_depth=4).fit(X, y)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_array_equal(model.predict(pd.read_csv(as_csv(X))), y)
        assert_array_equal(model.predict(pl.read_csv(as_csv(X))), y)
