"""A table that cannot be used gets an error that names the column."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from skgrove import DL85Classifier, DL85Cluster, DL85Regressor

Y = [0, 1, 1]
GOOD = pd.DataFrame({"size": [1.0, 2, 3], "odd": [5.0, 5, 5], "pet": list("abc")})

BAD_COLUMNS = {
    "infinity": [1, np.inf, np.nan],
    "nullable infinity": pd.array([1, -np.inf, None], "Float64"),
    "huge integer": pd.Series([1, 10**400, 2], dtype=object),
    "periods": pd.period_range("2020", periods=3),
    "dates among numbers": [pd.Timestamp("2020"), 2, 3],
    "the year 20000": np.array(["2020", "2021", "20000"], "M8[s]"),
    "complex": [1j, 2, 3],
    "lists": [[1], [2], [3]],
    "bytes": [b"a", b"b", b"c"],
    "text among numbers": [1, "n/a", 3],
}


@pytest.mark.parametrize("kind", BAD_COLUMNS)
def test_unsupported_columns(kind):
    X = GOOD.assign(odd=BAD_COLUMNS[kind])
    with pytest.raises(ValueError, match="Column 'odd'"):
        DL85Classifier().fit(X, Y)
    tested = DL85Classifier().fit(GOOD.assign(size=0, odd=Y, pet="a"), Y)
    with pytest.raises(ValueError, match="Column 'odd'"):
        tested.predict(X)
    if "infinity" not in kind:  # A column that the tree never tests is not read.
        assert DL85Classifier().fit(GOOD, Y).predict(X).tolist() == Y


@pytest.mark.parametrize("kind", ["infinity", "lists", "bytes"])
def test_unsupported_polars_columns(kind):
    polars = pytest.importorskip("polars")
    X = polars.DataFrame({"size": [1, 2, 3], "odd": BAD_COLUMNS[kind]}, strict=False)
    with pytest.raises(ValueError, match="Column 'odd'"):
        DL85Classifier().fit(X, Y)


@pytest.mark.parametrize("holder", [list, np.float32, sparse.csr_array])
def test_infinity_in_an_array(holder):
    X = holder([[0, 1, 2], [0, np.inf, 1], [np.nan, -np.inf, 0]])
    with pytest.raises(ValueError, match="Column 1 holds infinity"):
        DL85Classifier().fit(X, Y)
    with pytest.raises(ValueError, match="Column 1 holds infinity"):
        DL85Classifier().fit(np.eye(3), Y).predict(X)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["size", "pet", "odd"], "Found 'pet' where fit had 'odd'"),
        (["size", "pet"], "missing:\n- odd"),
    ],
)
def test_columns_out_of_order_or_missing(names, message):
    with pytest.raises(ValueError, match=message):
        DL85Classifier().fit(GOOD, Y).predict(GOOD[names])


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        ([1, 2, 3], ["1", "b"]),
        (["a", "b", "c"], ["a", 2]),
        (["a", "b", "c"], pd.date_range("2020", periods=2)),
        (pd.date_range("2020", periods=3), pd.date_range("2020", periods=2, tz="UTC")),
        (["7", "07", "8"], [7]),
        ([2**60, 2**60 + 1, 5], [2.0**60, np.nan]),
    ],
)
def test_categories_of_another_type_are_not_taken_for_unseen(fitted, given):
    X = pd.DataFrame({"zip": fitted})
    model = DL85Classifier(categorical_features=["zip"]).fit(X, Y)
    with pytest.raises(ValueError, match=r"Column 'zip' .* in fit"):
        model.predict(pd.DataFrame({"zip": given}))


@pytest.mark.parametrize("listed", [None, [], ["size"]])
def test_strings_left_out_of_categorical_features(listed):
    with pytest.raises(ValueError, match=r"Column 'pet'.*categorical_features"):
        DL85Classifier(categorical_features=listed).fit(GOOD, Y)


@pytest.mark.parametrize(
    "listed", ["pet", ["cat"], [3], [-1], [True], [0.5], [[0], 1], 2]
)
def test_bad_categorical_features(listed):
    with pytest.raises(ValueError, match="categorical_features"):
        DL85Classifier(categorical_features=listed).fit(GOOD[["size", "odd"]], Y)


@pytest.mark.parametrize("X", [GOOD[:0], GOOD[[]]])
def test_empty_frames(X):
    with pytest.raises(ValueError, match="needs a row and a column"):
        DL85Cluster().fit(X)


@pytest.mark.parametrize("estimator", [DL85Classifier, DL85Cluster])
def test_a_table_too_large_for_max_memory(estimator):
    X = sparse.identity(30_000)
    with pytest.raises(ValueError, match="max_memory is 64"):
        estimator(max_memory=64).fit(X, np.zeros(30_000))


@pytest.mark.parametrize("holder", [np.array, sparse.csr_array, pd.DataFrame])
def test_numbers_in_a_boolean_column(holder):
    model = DL85Classifier().fit(holder([[False], [True], [True]]), Y)
    assert model.predict(holder([[0.0], [1.0], [np.nan]])).tolist() == Y
    with pytest.raises(ValueError, match="Column 0 holds 2, but held booleans"):
        model.predict(holder([[1], [2]]))


def test_swapped_columns_whose_names_are_numbers():
    X = pd.DataFrame(np.eye(3))
    with pytest.raises(ValueError, match="Found '1' where fit had '0'"):
        DL85Classifier().fit(X, Y).predict(X[[1, 0, 2]])


def test_a_lazy_frame():
    X = pytest.importorskip("polars").LazyFrame({"size": [1, 2, 3]})
    with pytest.raises(ValueError, match=r"X\.collect\(\)"):
        DL85Classifier().fit(X, Y)


@pytest.mark.parametrize("estimator", [DL85Classifier, DL85Regressor, DL85Cluster])
@pytest.mark.parametrize("method", ["__init__", "fit", "apply", "to_text"])
def test_a_wrong_argument_names_the_public_class(estimator, method):
    with pytest.raises(TypeError, match=rf"^{estimator.__name__}\.{method}\(\)"):
        getattr(estimator(), method)(depth=2)


def test_missing_labels_of_any_container():
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    for y in (
        pa.chunked_array([pa.array(["a", None, "b"]).dictionary_encode()]),
        pl.Series([1, None, 2]),
        pd.array([True, None, False]),
        np.array([1, "NaT", 2], "M8[D]"),
    ):
        with pytest.raises(ValueError, match="y holds missing values"):
            DL85Classifier().fit(GOOD, y)
