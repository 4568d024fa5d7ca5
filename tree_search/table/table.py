"""A table whose cells have become numbers."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_BLOCK_CELLS = 1 << 19
"""How much of a sparse matrix is made dense at a time."""

# The types of matrix_cell.pxd, narrowest first.
_CELL_TYPES = (np.uint8, np.int8, np.int32, np.int64, np.float32, np.float64)


class Table:
    """The codes (see ``Columns``) of a table, dense or sparse.

    A dense matrix is the user's own memory wherever the compiled loops can read it, so
    it is never written to. Codes are compared as float64, whatever type holds them.
    """

    def __init__(self, matrix: Any) -> None:
        if matrix.dtype not in _CELL_TYPES:
            fitting = (t for t in _CELL_TYPES if np.can_cast(matrix.dtype, t))
            matrix = matrix.astype(next(fitting, np.float64))
        self.is_sparse = sparse.issparse(matrix)
        self.matrix = matrix if self.is_sparse else np.require(matrix, None, "A")
        self.n_rows: int = matrix.shape[0]
        self.n_columns: int = matrix.shape[1]
        # Refuses infinity. Whoever walks the rows calls it, unless they prove finite.
        self.pending_check: Callable[[], object] | None = None

    def column(self, column: int) -> NDArray[np.float64]:
        """The codes of one column."""
        if not self.is_sparse:
            return np.ascontiguousarray(self.matrix[:, column], dtype=np.float64)
        # SciPy's indexing costs more than a sparse column's sort. Training tables are
        # CSC already, and may have several entries for one cell.
        matrix = self.matrix.tocsc()
        entries = slice(matrix.indptr[column], matrix.indptr[column + 1])
        codes = np.zeros(self.n_rows, dtype=matrix.dtype)
        np.add.at(codes, matrix.indices[entries], matrix.data[entries])
        return codes.astype(np.float64, copy=False)

    def take_rows(self, rows: NDArray[np.intp]) -> "Table":
        """The table of the given rows."""
        return Table(self.matrix[rows])

    def column_blocks(
        self, columns: NDArray[np.intp]
    ) -> Iterator[tuple[int, NDArray[Any], NDArray[np.intp]]]:
        """Give ``columns`` as dense blocks, all but the last a multiple of 8 wide.

        Yields where the block starts in ``columns``, a matrix, and the positions of
        the block's columns in that matrix.
        """
        if not self.is_sparse:
            yield 0, self.matrix, columns
            return
        width = 8 * max(1, _BLOCK_CELLS // (8 * self.n_rows))
        for start in range(0, len(columns), width):
            block = self.matrix[:, columns[start : start + width]].toarray()
            yield start, block, np.arange(block.shape[1])

    def row_blocks(
        self, columns: NDArray[np.intp]
    ) -> Iterator[tuple[int, NDArray[Any], NDArray[np.intp]]]:
        """Like ``column_blocks``, cut by rows: each block starts at a row number."""
        if not self.is_sparse:
            yield 0, self.matrix, columns
            return
        distinct, positions = np.unique(columns, return_inverse=True)
        narrow = self.matrix[:, distinct].tocsr()
        height = max(1, _BLOCK_CELLS // len(distinct))
        for start in range(0, self.n_rows, height):
            yield start, narrow[start : start + height].toarray(), positions


def level_groups(codes: NDArray[np.float64], n_levels: int) -> NDArray[np.intp]:
    """Each row's level or, if that is missing, the number after the last level."""
    return np.nan_to_num(codes, nan=n_levels).astype(np.intp)
