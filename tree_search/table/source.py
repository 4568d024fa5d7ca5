"""A user's table, whatever holds it, with its shape and its names checked."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from skgrove.tree_search._columns import Columns
from skgrove.tree_search.table.cells import Cells
from skgrove.tree_search.table.containers import (
    BLOCK_ROWS,
    as_array,
    frame_column,
    frame_library,
    row_slices,
)
from skgrove.tree_search.table.names import check_names, record_names
from skgrove.tree_search.table.readers import read_column
from skgrove.tree_search.table.table import Table, table_of_columns, table_of_matrix
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array

_BLOCK_ENTRIES = 1 << 20


class Source:
    """A frame of pandas, polars or pyarrow, an array or a sparse matrix.

    Attributes
    ----------
    names, other_names : tuple of str or None
        As in ``Columns``.
    number_types : list of dtype or None
        If NumPy holds every column as numbers, their dtypes: one, if it is a matrix.
    """

    def __init__(
        self, estimator: BaseEstimator, X: Any, fitted: Columns | None
    ) -> None:
        """Record the names in the estimator, or check them against ``fitted``."""
        self._library = frame_library(X)
        self._data = X if self._library else _as_matrix(estimator, X)
        self.n_rows, self.n_columns = self._data.shape
        if not self.n_rows or not self.n_columns:
            raise ValueError(f"X has shape {X.shape}, but needs a row and a column.")
        named = self._data if isinstance(X, list | tuple) else X
        if fitted is None:
            self.other_names = record_names(estimator, named)
            names = getattr(estimator, "feature_names_in_", None)
            self.names = None if names is None else tuple(map(str, names))
        else:
            check_names(estimator, named, fitted.other_names)
            self.names, self.other_names = fitted.names, fitted.other_names

        dtypes: list[Any] = [None] if self._library else [self._data.dtype]
        if self._library == "pandas":
            dtypes = list(X.dtypes)
            if _is_sparse_frame(dtypes):
                self._library, self._data = None, X.sparse.to_coo().tocsc()
                dtypes = [dtype.subtype for dtype in dtypes]
        self.is_sparse = sparse.issparse(self._data)
        is_numeric = all(isinstance(t, np.dtype) and t.kind in "biuf" for t in dtypes)
        self.number_types: list[Any] | None = dtypes if is_numeric else None

    def __len__(self) -> int:
        return self.n_columns

    def title(self, column: int) -> str:
        """How a message refers to a column."""
        if self.names is not None:
            return f"Column {self.names[column]!r}"
        return f"Column {self.other_names[column] if self.other_names else column}"

    def cells(self, column: int) -> Cells:
        """Read one column."""
        return read_column(self.title(column), self._column(column))

    def has_float_dtype(self, column: int) -> bool:
        values = self._column(column)
        dtype = values.type if self._library == "pyarrow" else values.dtype
        return str(dtype).lower().startswith(("float", "double", "halffloat"))

    def _column(self, column: int) -> Any:
        if self._library:
            return frame_column(self._data, column)
        if self.is_sparse:
            return self._data[:, [column]].toarray().ravel()
        return self._data[:, column]

    def table(self, codes: dict[int, NDArray[Any]], by_column: bool) -> Table:
        """The table with these columns. Others are kept if numeric, else are zero.

        ``by_column`` says that a sparse table will be read a column at a time.
        """
        data = self._data
        if self.is_sparse and codes:
            recoded = [sparse.csc_array(array[:, None]) for array in codes.values()]
            order = np.arange(self.n_columns)
            order[list(codes)] = self.n_columns + np.arange(len(codes))
            return Table(sparse.hstack([_to_csc(data), *recoded], "csc")[:, order])
        if self.is_sparse:
            return Table(_to_csc(data) if by_column else data)
        if self.number_types is None:
            zeros = np.broadcast_to(np.uint8(0), self.n_rows)
            return table_of_columns(
                [codes.get(c, zeros) for c in range(self.n_columns)]
            )
        if not codes and self._library is None:
            return table_of_matrix(data)
        if not codes and (self.n_rows <= BLOCK_ROWS or _is_one_array(data)):
            dtype = np.result_type(*set(self.number_types))
            return table_of_matrix(data.to_numpy(dtype=dtype))
        columns = range(self.n_columns)
        return table_of_columns(
            [codes[c] if c in codes else self.cells(c).array for c in columns]
        )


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


def _is_sparse_frame(dtypes: list[Any]) -> bool:
    """Whether SciPy can hold the frame, without rounding integers to floats."""
    pandas = sys.modules["pandas"]
    if not all(isinstance(t, pandas.SparseDtype) for t in dtypes):
        return False
    if any(t.subtype.kind not in "biuf" or pandas.isna(t.fill_value) for t in dtypes):
        return False
    return len({t.subtype for t in dtypes}) == 1 and not any(
        t.fill_value for t in dtypes
    )


def _is_one_array(frame: Any) -> bool:
    """Whether pandas can give the whole frame as a view."""
    top = frame.iloc[:1]
    return np.may_share_memory(top.to_numpy(), top.iloc[:, 0].to_numpy())


def _to_csc(matrix: Any) -> Any:
    """Like ``tocsc``, a block of rows at a time so that Ctrl-C is heard."""
    if matrix.format == "csc" or matrix.nnz <= _BLOCK_ENTRIES:
        return matrix.tocsc()
    n_rows, n_columns = matrix.shape
    index_type = matrix.indptr.dtype
    starts = np.zeros(n_columns + 1, dtype=index_type)
    for entries in row_slices(matrix.nnz, _BLOCK_ENTRIES):
        counts = np.bincount(matrix.indices[: matrix.nnz][entries], minlength=n_columns)
        starts[1:] += counts.cumsum()
    data, indices = np.empty(matrix.nnz, matrix.dtype), np.empty(matrix.nnz, index_type)
    free = starts[:-1].copy()
    for rows in row_slices(n_rows, n_rows * _BLOCK_ENTRIES // matrix.nnz):
        block = matrix[rows].tocsc()
        counts = np.diff(block.indptr)
        places = np.repeat(free - block.indptr[:-1], counts) + np.arange(block.nnz)
        data[places], indices[places] = block.data, block.indices + rows.start
        free += counts
    return sparse.csc_array((data, indices, starts), matrix.shape)
