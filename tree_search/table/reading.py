"""Validate a user's table and turn it into codes, at ``fit`` and at ``predict``."""

import sys
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from skgrove.tree_search._columns import BOOLEAN, CATEGORICAL, NUMERIC, Columns
from skgrove.tree_search.table.cells import (
    Cells,
    UnsupportedColumnError,
    as_array,
    infinity_error,
    read_array,
    read_pandas,
    read_polars,
)
from skgrove.tree_search.table.table import Table
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data


def read_table(
    estimator: BaseEstimator, X: Any, categorical_features: Any
) -> tuple[Table, Columns]:
    """Read a training table, and set the estimator's feature names and count."""
    source = _Source(estimator, X, reset=True)
    listed = _listed_columns(categorical_features, source)
    from_dtype = isinstance(categorical_features, str)
    levels = {}
    if source.is_numeric and not listed.any():
        table = Table(source.numeric_matrix(by_column=True))
        kinds = np.where(source.boolean_columns(), BOOLEAN, NUMERIC).astype(np.uint8)
    else:
        kinds = np.empty(source.n_columns, dtype=np.uint8)
        codes = {}
        for column in range(source.n_columns):
            if source.is_sparse and not listed[column]:
                kinds[column] = BOOLEAN if source.data.dtype == bool else NUMERIC
                continue
            cells = source.cells(column, listed[column])
            if listed[column] or (from_dtype and cells.looks_categorical):
                cells = cells.factorized()
                kinds[column], levels[column] = CATEGORICAL, cells.levels()
                codes[column] = cells.level_codes(levels[column])
            else:
                kinds[column] = BOOLEAN if cells.is_boolean else NUMERIC
                codes[column] = cells.numbers()
        table = Table(source.assemble(codes))
    has_missing = np.zeros(source.n_columns, dtype=bool)
    if not _check_finite(table, source):
        has_missing[_columns_where(np.isnan, table)] = True
    return table, Columns(source.names, kinds, has_missing, levels)


def encode_table(
    estimator: BaseEstimator, X: Any, columns: Columns, needed: NDArray[np.intp]
) -> Table:
    """Read new rows as in training. Only the ``needed`` categories are looked up."""
    source = _Source(estimator, X, reset=False)
    if source.is_numeric and not columns.levels:
        table = Table(source.numeric_matrix(by_column=False))
    else:
        codes = {}
        for column in columns.levels if source.is_sparse else range(len(columns)):
            if column not in columns.levels:
                codes[column] = source.cells(column, False).numbers()
            elif column in needed:
                cells = source.cells(column, True).factorized()
                _check_same_type(cells, columns.levels[column])
                codes[column] = cells.level_codes(columns.levels[column])
        table = Table(source.assemble(codes))
    matrix = table.matrix
    if not table.is_sparse and matrix.dtype.kind == "f" and matrix.flags.c_contiguous:
        table.pending_check = partial(_check_finite, Table(matrix), source)
    else:
        _check_finite(table, source)
    return table


class _Source:
    """A validated table: a pandas or polars frame, an array or a sparse matrix."""

    def __init__(self, estimator: BaseEstimator, X: Any, reset: bool) -> None:
        self.is_pandas, self.is_polars = _is_frame(X, "pandas"), _is_frame(X, "polars")
        self.data = X if self.is_pandas or self.is_polars else _as_matrix(estimator, X)
        self.is_sparse = sparse.issparse(self.data)
        self.n_rows, self.n_columns = self.data.shape
        if not self.n_rows or not self.n_columns:
            raise ValueError(f"X has shape {X.shape}, but needs a row and a column.")
        _check_columns(estimator, X, reset)
        names = getattr(estimator, "feature_names_in_", None)
        self.names = None if names is None else tuple(map(str, names))

        is_frame = self.is_pandas or self.is_polars
        self._dtypes = list(X.dtypes) if is_frame else [self.data.dtype]
        self.is_numeric = all(
            isinstance(dtype, np.dtype) and dtype.kind in "biuf"
            for dtype in self._dtypes
        )

    def title(self, column: int) -> str:
        """How an error refers to a column."""
        return f"Column {column if self.names is None else repr(self.names[column])}"

    def boolean_columns(self) -> NDArray[np.bool_]:
        is_boolean = [dtype.kind == "b" for dtype in self._dtypes]
        return np.full(self.n_columns, is_boolean)

    def numeric_matrix(self, by_column: bool) -> Any:
        """All of a numeric table at once, with no copy where it is one array."""
        if self.is_pandas:
            return self.data.to_numpy(dtype=np.result_type(*set(self._dtypes)))
        return self.data.tocsc() if self.is_sparse and by_column else self.data

    def cells(self, column: int, as_levels: bool) -> Cells:
        title = self.title(column)
        if self.is_pandas:
            return read_pandas(title, self.data.iloc[:, column], as_levels)
        if self.is_polars:
            return read_polars(title, self.data.to_series(column), as_levels)
        if self.is_sparse:
            return read_array(title, self.data[:, [column]].toarray().ravel())
        return read_array(title, self.data[:, column])

    def assemble(self, codes: dict[int, NDArray[Any]]) -> Any:
        """A matrix with these columns. Others are kept if sparse, and else are zero."""
        if self.is_sparse:
            recoded = [sparse.csc_array(array[:, None]) for array in codes.values()]
            order = np.arange(self.n_columns)
            order[list(codes)] = self.n_columns + np.arange(len(codes))
            return sparse.hstack([self.data.tocsc(), *recoded], format="csc")[:, order]
        dtype = np.result_type(np.uint8, *{array.dtype for array in codes.values()})
        matrix = np.zeros((self.n_rows, self.n_columns), dtype=dtype, order="F")
        for column, array in codes.items():
            matrix[:, column] = array
        return matrix


def _is_frame(X: Any, library: str) -> bool:
    return library in sys.modules and isinstance(X, sys.modules[library].DataFrame)


def _as_matrix(estimator: BaseEstimator, X: Any) -> Any:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X  # As check_array would, at a cost that small fits notice.
    if isinstance(X, list | tuple | np.ma.MaskedArray):
        X = as_array(X)
    return check_array(
        X,
        accept_sparse=["csc", "csr"],
        dtype=None,
        ensure_all_finite=False,
        estimator=estimator,
        input_name="X",
    )


def _check_columns(estimator: BaseEstimator, X: Any, reset: bool) -> None:
    try:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    except ValueError as error:
        expected = getattr(estimator, "feature_names_in_", ())
        given = list(getattr(X, "columns", ()))
        if reset or set(given) != set(expected):
            raise
        # For columns that are only out of order, scikit-learn names none.
        for found, wanted in zip(given, expected, strict=False):
            if found != wanted:
                message = f"{error}Found {found!r} where fit had {wanted!r}."
                raise ValueError(message) from None
        raise


def _listed_columns(categorical_features: Any, source: _Source) -> NDArray[np.bool_]:
    """The columns that ``categorical_features`` names, numbers or marks."""
    listed = np.zeros(source.n_columns, dtype=bool)
    if categorical_features is None or isinstance(categorical_features, str):
        return listed
    entries = list(categorical_features)
    are_marks = all(isinstance(entry, bool | np.bool_) for entry in entries)
    if are_marks and len(entries) == len(listed):
        return np.array(entries)
    for entry in entries:
        is_position = isinstance(entry, Integral) and not isinstance(entry, bool)
        known = range(len(listed)) if is_position else source.names or ()
        if not (is_position or isinstance(entry, str)) or entry not in known:
            raise ValueError(
                f"categorical_features must hold names of columns of X, positions "
                f"below {len(listed)}, or one boolean per column; got {entry!r}."
            )
        listed[known.index(entry)] = True
    return listed


def _check_same_type(cells: Cells, levels: tuple[Any, ...]) -> None:
    """Refuse "1" for 1 and the reverse, which would all pass for unseen levels."""
    if not cells.present or not levels:
        return
    # Sorted levels start with numbers and end with text.
    if cells.has_text and not isinstance(levels[-1], str):
        found, fitted = "text", "numbers"
    elif not cells.has_text and isinstance(levels[0], str):
        found, fitted = "numbers", "text"
    else:
        return
    raise UnsupportedColumnError(
        f"{cells.title} holds {found}, but its categories were {fitted} in fit."
    )


def _check_finite(table: Table, source: _Source) -> bool:
    """Refuse infinity. Return True if no value can be missing either."""
    values = table.matrix.data if table.is_sparse else table.matrix
    with np.errstate(over="ignore", invalid="ignore"):
        if values.dtype.kind != "f" or np.isfinite(values.sum()):
            return True
    if np.isinf(values).any():
        raise infinity_error(source.title(_columns_where(np.isinf, table).min()))
    return False


def _columns_where(test: np.ufunc, table: Table) -> NDArray[np.intp]:
    if table.is_sparse:
        entries = table.matrix.tocoo()
        return entries.col[test(entries.data)]
    return np.flatnonzero(test(table.matrix).any(axis=0))
