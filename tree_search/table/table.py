"""A table whose cells have become numbers."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.table import containers
from skgrove.tree_search.table.containers import row_slices

_BLOCK_CELLS = 1 << 19
"""How many cells are copied, or made dense, at a time."""

_VIEW_CELLS = 1 << 23
"""How many cells of a dense matrix a compiled loop gets, between chances for Ctrl-C."""

# The types of matrix_cell.pxd, narrowest first.
_CELL_TYPES = (np.uint8, np.int8, np.int32, np.int64, np.float32, np.float64)

Blocks = Iterator[tuple[int, NDArray[Any], NDArray[np.intp]]]
CellTest = Callable[[NDArray[Any]], NDArray[np.bool_]]


class Table:
    """The codes (see ``Columns``) of a table, dense or sparse.

    A dense matrix is the user's own memory wherever the compiled loops can read it, so
    it is never written to. Codes are compared as float64, whatever type holds them.
    """

    # Refuses infinity. Whoever walks the rows calls it, unless they prove finite.
    pending_check: Callable[[], object] | None = None

    def __init__(self, matrix: Any) -> None:
        self.dtype = _cell_type(matrix.dtype)
        self.is_sparse = not isinstance(matrix, np.ndarray)
        if matrix.dtype == bool and not self.is_sparse:
            matrix = matrix.view(np.uint8)
        matrix = matrix.astype(self.dtype, copy=False)
        is_readable = self.is_sparse or matrix.flags.aligned
        self.matrix = matrix if is_readable else matrix.copy()
        self.n_rows: int = matrix.shape[0]
        self.n_columns: int = matrix.shape[1]

    @property
    def is_float_rows(self) -> bool:
        """Whether the codes are one C-contiguous matrix of floats."""
        is_float = not self.is_sparse and self.dtype.kind == "f"
        return is_float and self.matrix.flags.c_contiguous

    def column(self, column: int) -> NDArray[np.float64]:
        """The codes of one column."""
        if not self.is_sparse:
            return _as_float64(self.matrix[:, column])
        # SciPy's indexing costs more than a sparse column's sort. Training tables are
        # CSC already, and may have several entries for one cell.
        matrix = self.matrix.tocsc()
        entries = slice(matrix.indptr[column], matrix.indptr[column + 1])
        codes = np.zeros(self.n_rows, dtype=matrix.dtype)
        np.add.at(codes, matrix.indices[entries], matrix.data[entries])
        return codes.astype(np.float64, copy=False)

    def dense_parts(self) -> list[NDArray[Any]]:
        """Matrices that, side by side, are a dense table. They are seldom copies."""
        return [self.matrix]

    def take_rows(self, rows: NDArray[np.intp]) -> "Table":
        """The table of the given rows."""
        if self.is_sparse:
            return Table(self.matrix[rows])
        taken = np.empty((len(rows), self.n_columns), dtype=self.dtype)
        for part in row_slices(len(rows), _BLOCK_CELLS // self.n_columns):
            taken[part] = self.matrix[rows[part]]
        return Table(taken)

    def row_blocks(self, columns: NDArray[np.intp]) -> Blocks:
        """Give ``columns`` as dense blocks of rows.

        Yields a block's first row, a matrix, and the positions of the columns in it.
        """
        if not self.is_sparse:
            for rows in row_slices(self.n_rows, _VIEW_CELLS // self.n_columns):
                yield rows.start, self.matrix[rows], columns
            return
        distinct, positions = np.unique(columns, return_inverse=True)
        narrow = self.matrix[:, distinct].tocsr()
        for rows in row_slices(self.n_rows, _BLOCK_CELLS // len(distinct)):
            yield rows.start, narrow[rows].toarray(), positions

    def columns_where(self, test: CellTest) -> NDArray[np.bool_]:
        """Which columns have a cell that passes a test, which zero must fail."""
        matrix, found = self.matrix, np.zeros(self.n_columns, dtype=bool)
        if not self.is_sparse:
            for rows in row_slices(self.n_rows, _BLOCK_CELLS // self.n_columns):
                if (passes := test(matrix[rows])).any():
                    found |= passes.any(axis=0)
            return found
        for part in row_slices(matrix.nnz, _BLOCK_CELLS):
            entries = part.start + np.flatnonzero(test(matrix.data[: matrix.nnz][part]))
            if matrix.format == "csr":
                found[matrix.indices[entries]] = True
            else:
                found[np.searchsorted(matrix.indptr, entries, "right") - 1] = True
        return found


class _SeparateColumns(Table):
    """A long table whose columns stay the separate arrays that the user's frame has."""

    is_sparse = False

    def __init__(self, arrays: list[NDArray[Any]]) -> None:
        self._arrays = arrays
        self.dtype = _common_type(arrays)
        self.n_rows, self.n_columns = len(arrays[0]), len(arrays)

    @cached_property
    def matrix(self) -> NDArray[Any]:  # type: ignore[override]
        """A copy of the whole table, which the other methods avoid."""
        return _stack(self._arrays)

    @property
    def is_float_rows(self) -> bool:
        return False

    def column(self, column: int) -> NDArray[np.float64]:
        return _as_float64(self._arrays[column])

    def dense_parts(self) -> list[NDArray[Any]]:
        return [Table(array[:, None]).matrix for array in self._arrays]

    def take_rows(self, rows: NDArray[np.intp]) -> Table:
        return _SeparateColumns([array[rows] for array in self._arrays])

    def row_blocks(self, columns: NDArray[np.intp]) -> Blocks:
        distinct, positions = np.unique(columns, return_inverse=True)
        for rows in row_slices(self.n_rows, _BLOCK_CELLS // len(distinct)):
            arrays = [self._arrays[column][rows] for column in distinct]
            yield rows.start, _stack(arrays), positions

    def columns_where(self, test: CellTest) -> NDArray[np.bool_]:
        blocks = list(row_slices(self.n_rows, _BLOCK_CELLS))
        return np.array([any(test(x[s]).any() for s in blocks) for x in self._arrays])


def table_of_columns(arrays: list[NDArray[Any]]) -> Table:
    """The table of these columns, which are copied only if they are short."""
    is_long = len(arrays[0]) > containers.BLOCK_ROWS
    return _SeparateColumns(arrays) if is_long else Table(_stack(arrays))


def table_of_matrix(matrix: NDArray[Any]) -> Table:
    """The table of a dense matrix. A long one of a rare dtype is converted in parts."""
    is_readable = matrix.dtype == bool or matrix.dtype in _CELL_TYPES
    if is_readable or len(matrix) <= containers.BLOCK_ROWS:
        return Table(matrix)
    return _SeparateColumns(list(matrix.T))


def level_groups(codes: NDArray[np.float64], n_levels: int) -> NDArray[np.intp]:
    """Each row's level or, if that is missing, the number after the last level."""
    return np.nan_to_num(codes, nan=n_levels).astype(np.intp)


def _cell_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype in _CELL_TYPES:
        return dtype
    return np.dtype(next((t for t in _CELL_TYPES if np.can_cast(dtype, t)), np.float64))


def _common_type(arrays: list[NDArray[Any]]) -> np.dtype[Any]:
    return _cell_type(np.result_type(*{array.dtype for array in arrays}))


def _stack(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    dtype = _common_type(arrays)
    if len(arrays) == 1:
        return np.require(arrays[0], dtype, "A")[:, None]
    matrix = np.empty((len(arrays[0]), len(arrays)), dtype=dtype, order="F")
    for column, array in enumerate(arrays):
        matrix[:, column] = array
    return matrix


def _as_float64(array: NDArray[Any]) -> NDArray[np.float64]:
    if array.dtype == np.float64 and array.flags.c_contiguous and array.flags.aligned:
        return array
    codes = np.empty(len(array))
    for rows in row_slices(len(array), _BLOCK_CELLS):
        codes[rows] = array[rows]
    return codes
