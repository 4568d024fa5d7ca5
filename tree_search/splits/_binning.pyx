"""Passes over a table's columns, with no copy of it and with an eye on the clock."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int8_t, uint8_t, uint16_t, uintptr_t
from libc.string cimport memcmp, memset

from skgrove.tree_search.solver.runtime.platform cimport PREFETCH
from skgrove.tree_search.table.matrix_cell cimport Cell
from skgrove.tree_search.table.routing cimport goes_left

import numpy as np

from skgrove.tree_search.solver.runtime.clock import listening_clock

# Dense rows are taken a tile at a time, which suits C and Fortran order alike.
cdef enum:
    TILE = 1024
    SHORTEST_TILE = 64
    L1_BYTES = 24_000

cdef double[TILE] ZEROS

cdef list CELL_TYPES = [np.uint8, np.int8, np.int32, np.int64, np.float32, np.float64]

include "_encoding.pxi"
include "_node_rows.pxi"
include "_spreading.pxi"


@cython.final
cdef class ColumnReader:
    """Reads the given rows of a table, or all of them, as float64.

    Its methods hear Ctrl-C, and raise OutOfTime after its clock's deadline.
    """

    def __init__(self, table, rows=None):
        self.clock, self.table, self.is_sparse = listening_clock(), table, table.is_sparse
        self.n_rows = table.n_rows if rows is None else len(rows)
        if self.is_sparse:
            self.table = table if rows is None else table.take_rows(rows)
            matrix = self.table.matrix.tocsc()
            if not matrix.has_canonical_format:
                matrix = matrix.copy()
                matrix.sum_duplicates()
            self.starts = np.ascontiguousarray(matrix.indptr, np.int64)
            self.entry_rows = np.ascontiguousarray(matrix.indices, np.int32)
            self.entry_values = np.ascontiguousarray(matrix.data, np.float64)
            self.zeros = np.zeros(self.n_rows)
            return
        if rows is not None:
            self.has_subset, self.subset = True, np.array(rows, dtype=np.int32)
        cdef Py_ssize_t column = 0, address, stride = 1, step, cell_type, k
        cdef Py_buffer view
        self.parts = table.dense_parts()
        self.layout = np.empty((table.n_columns, 3), dtype=np.intp)
        for part in self.parts:
            PyObject_GetBuffer(part, &view, PyBUF_STRIDES)
            address, stride, step = <uintptr_t>view.buf, view.strides[0], view.strides[1]
            PyBuffer_Release(&view)
            cell_type = CELL_TYPES.index(part.dtype)
            for k in range(part.shape[1]):
                self.layout[column, 0] = address + k * step
                self.layout[column, 1], self.layout[column, 2] = stride, cell_type
                column += 1
        self.tile_rows = min(max(L1_BYTES // max(abs(stride), 1), SHORTEST_TILE), TILE)

    def of_rows(self, rows):
        """A reader of some of this one's rows."""
        return ColumnReader(self.table, np.asarray(self.subset)[rows] if self.has_subset else rows)

    def reserve(self, double seconds):
        """Bring the deadline forward."""
        self.clock.signals.deadline -= seconds

    def spend(self, Py_ssize_t work):
        """Count work that was done elsewhere."""
        self.clock.tick(work)

    cdef int read(
        self, Py_ssize_t column, Py_ssize_t first, const int32_t* rows, Py_ssize_t n, double* out
    ) except -1 nogil:
        if self.is_sparse:
            return self._read_sparse(column, first, rows, n, out)
        self.read_dense(column, first, rows, n, out)
        return self.clock.tick(2 * n)

    cdef void read_dense(
        self, Py_ssize_t column, Py_ssize_t first, const int32_t* rows, Py_ssize_t n, double* out
    ) noexcept nogil:
        cdef int32_t[TILE] in_table
        cdef Py_ssize_t i, size, start = 0
        if not self.has_subset:
            self._gather(column, first, rows, n, out)
            return
        while start < n:
            size = min(n - start, <Py_ssize_t>TILE)
            for i in range(size):
                in_table[i] = self.subset[first + (start + i if rows == NULL else rows[start + i])]
            self._gather(column, 0, in_table, size, out + start)
            start += size

    cdef void prefetch(self, Py_ssize_t column, Py_ssize_t first, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i, stride = self.layout[column, 1]
        cdef const char* cells = <const char*><uintptr_t>self.layout[column, 0]
        for i in range(first + column % 8, first if self.has_subset else first + n, 8):
            PREFETCH(cells + i * stride)

    cdef void _gather(
        self, Py_ssize_t column, Py_ssize_t first, const int32_t* rows, Py_ssize_t n, double* out
    ) noexcept nogil:
        cdef Py_ssize_t stride = self.layout[column, 1], cell_type = self.layout[column, 2]
        cdef const char* cells = <const char*><uintptr_t>self.layout[column, 0] + first * stride
        if cell_type == 0:
            gather(<const uint8_t*>cells, stride, rows, n, out)
        elif cell_type == 1:
            gather(<const int8_t*>cells, stride, rows, n, out)
        elif cell_type == 2:
            gather(<const int32_t*>cells, stride, rows, n, out)
        elif cell_type == 3:
            gather(<const int64_t*>cells, stride, rows, n, out)
        elif cell_type == 4:
            gather(<const float*>cells, stride, rows, n, out)
        else:
            gather(<const double*>cells, stride, rows, n, out)

    cdef int _read_sparse(
        self, Py_ssize_t column, Py_ssize_t first, const int32_t* rows, Py_ssize_t n, double* out
    ) except -1 nogil:
        cdef Py_ssize_t entry, start = self.starts[column], stop = self.starts[column + 1]
        if rows != NULL and 16 * n < stop - start:
            for entry in range(n):
                out[entry] = self._stored_value(column, first + rows[entry])
            return self.clock.tick(50 * n)
        for entry in range(start, stop):
            self.zeros[self.entry_rows[entry]] = self.entry_values[entry]
        gather(<const double*>&self.zeros[first], sizeof(double), rows, n, out)
        for entry in range(start, stop):
            self.zeros[self.entry_rows[entry]] = 0
        return self.clock.tick(n + stop - start)

    cdef double _stored_value(self, Py_ssize_t column, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t middle, low = self.starts[column], high = self.starts[column + 1]
        while low < high:
            middle = (low + high) // 2
            if self.entry_rows[middle] == row:
                return self.entry_values[middle]
            if self.entry_rows[middle] < row:
                low = middle + 1
            else:
                high = middle
        return 0

    def values(self, Py_ssize_t column, const int32_t[::1] rows=None):
        """The codes of a column at these rows, or at all."""
        cdef const int32_t* wanted = NULL
        if rows is not None:
            if not rows.shape[0]:
                return np.empty(0)
            wanted = &rows[0]
        result = np.empty(self.n_rows if rows is None else rows.shape[0])
        cdef double[::1] out = result
        self.read(column, 0, wanted, out.shape[0], &out[0])
        return result

    def nonzero_values(self, Py_ssize_t column):
        """The codes of a column other than zero, the missing ones included."""
        if self.is_sparse:
            values = np.asarray(self.entry_values[self.starts[column] : self.starts[column + 1]])
        else:
            values = self.values(column)
        return values[values != 0]

    def gap(self, Py_ssize_t column, const int32_t[::1] rows, double threshold):
        """Of these rows, or of all, the last value up to the threshold, the first above
        it, and whether any is missing. Infinities stand for no such value."""
        cdef double below = -INFINITY, above = INFINITY, x
        cdef bint has_missing = False
        cdef int32_t[ENCODED_ROWS] wanted
        cdef double[ENCODED_ROWS] values
        cdef Py_ssize_t first, i, n, n_rows = self.n_rows if rows is None else rows.shape[0]
        for first in range(0, n_rows, ENCODED_ROWS):
            n = tile_of_rows(rows, first, n_rows, wanted)
            self.read(column, 0, wanted, n, values)
            for i in range(n):
                x = values[i]
                below = max(below, x if x <= threshold else -INFINITY)
                above = min(above, x if x > threshold else INFINITY)
                has_missing |= x != x
        return below, above, has_missing

    def find_two_values(self, double[::1] low, double[::1] high):
        """Write the two values of each column, which are equal if it is constant.

        Both are NaN if the column has a third value or a missing one.
        """
        cdef Py_ssize_t tile, column, n, height = self.tile_rows
        cdef double[TILE] values
        with nogil:
            if self.is_sparse:
                for column in range(low.shape[0]):
                    n = self.starts[column + 1] - self.starts[column]
                    low[column] = high[column] = (
                        self.entry_values[self.starts[column]] if n == self.n_rows else 0
                    )
                    if n:
                        note_values(
                            &self.entry_values[self.starts[column]], n, &low[column], &high[column]
                        )
                    self.clock.tick(n)
            else:
                for tile in range((self.n_rows + height - 1) // height):
                    n = min(height, self.n_rows - tile * height)
                    for column in range(low.shape[0]):
                        if tile and low[column] != low[column]:
                            continue
                        self.read(column, tile * height, NULL, n, values)
                        if not tile:
                            low[column] = high[column] = values[0]
                        note_values(values, n, &low[column], &high[column])

    def pack(
        self,
        const Py_ssize_t[::1] columns,
        const double[::1] limits,
        const uint8_t[::1] missing_left,
    ):
        """Whether each row is at most limits[k] in columns[k], packed as Splits.bits."""
        cdef Py_ssize_t n_tests = columns.shape[0], tile, byte, k, i, n, entry
        result = np.zeros((self.n_rows, (n_tests + 7) // 8), dtype=np.uint8)
        cdef uint8_t[:, ::1] bits = result
        cdef double[TILE] values
        cdef double[TILE] packed  # Comparisons vectorise only into numbers of their own width.
        cdef Py_ssize_t height = self.tile_rows
        cdef uint8_t bit
        cdef double limit, worth
        if self.is_sparse:
            of_zeros = np.packbits(np.asarray(limits) >= 0, bitorder="little")
            for tile in range((self.n_rows + TILE - 1) // TILE):
                result[tile * TILE : (tile + 1) * TILE] = of_zeros
                self.clock.tick(TILE * bits.shape[1])
            for k in range(n_tests):
                for entry in range(self.starts[columns[k]], self.starts[columns[k] + 1]):
                    bit = goes_left(self.entry_values[entry], limits[k], missing_left[k], NULL)
                    bits[self.entry_rows[entry], k >> 3] ^= (bit ^ (limits[k] >= 0)) << (k & 7)
                self.clock.tick(10 * (self.starts[columns[k] + 1] - self.starts[columns[k]]))
            return result
        with nogil:
            for tile in range((self.n_rows + height - 1) // height):
                n = min(height, self.n_rows - tile * height)
                for byte in range(bits.shape[1]):
                    memset(packed, 0, n * sizeof(double))
                    for k in range(8 * byte, min(8 * byte + 8, n_tests)):
                        limit, worth = limits[k], 1 << (k & 7)
                        self.read(columns[k], tile * height, NULL, n, values)
                        for i in range(n):
                            packed[i] += worth if values[i] <= limit else 0
                        for i in range(n if missing_left[k] else 0):
                            packed[i] += worth if values[i] != values[i] else 0
                    for i in range(n):
                        bits[tile * height + i, byte] = <uint8_t><int>packed[i]
        return result


cdef inline void gather(
    const Cell* cells, Py_ssize_t stride, const int32_t* rows, Py_ssize_t n, double* out
) noexcept nogil:
    cdef const char* first = <const char*>cells
    cdef Py_ssize_t i
    if rows == NULL:
        for i in range(n):
            out[i] = (<const Cell*>(first + i * stride))[0]
    else:
        for i in range(n):
            out[i] = (<const Cell*>(first + rows[i] * stride))[0]


cdef void note_values(
    const double* values, Py_ssize_t n, double* low, double* high
) noexcept nogil:
    """Bring a column's two values up to date with more of its cells."""
    cdef double x, first = low[0], second = high[0]
    cdef double[TILE] is_other
    cdef Py_ssize_t i, size, start = 0
    while start < n and values[start] == first == second:
        start += 1
    if start < n and first == second and values[start] == values[start]:
        first, second = min(values[start], first), max(values[start], first)
    # Marked in vectors: a branch on each random bit would be mispredicted.
    while start < n and first == first:
        size = min(n - start, <Py_ssize_t>TILE)
        for i in range(size):
            x = values[start + i]
            is_other[i] = min(0.0 if x == first else 1.0, 0.0 if x == second else 1.0)
        if memcmp(is_other, ZEROS, size * sizeof(double)):
            first = second = NAN
        start += size
    low[0], high[0] = first, second
