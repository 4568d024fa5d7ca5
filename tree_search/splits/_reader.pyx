"""Passes over a table's columns, with no copy of it and with an eye on the clock."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int8_t, uint8_t, uint16_t, uintptr_t
from libc.string cimport memcmp, memset

from skgrove.tree_search.table.matrix_cell cimport Cell

import numpy as np

from skgrove.tree_search.solver.runtime.clock import listening_clock

# Dense rows are taken a tile at a time, which suits C and Fortran order alike.
cdef enum:
    TILE = 1024
    SHORTEST_TILE = 64
    L1_BYTES = 24_000
    SEARCHES_AT_ONCE = 8
    COLUMNS_AT_ONCE = 8

ctypedef fused Code:
    uint16_t
    int32_t

cdef double[TILE] ZEROS

cdef list CELL_TYPES = [np.uint8, np.int8, np.int32, np.int64, np.float32, np.float64]


@cython.final
cdef class ColumnReader:
    """Its methods hear Ctrl-C, and raise OutOfTime after its clock's deadline."""

    def __init__(self, table):
        self.clock = listening_clock()
        self.n_rows, self.is_sparse = table.n_rows, table.is_sparse
        if self.is_sparse:
            self.matrix = table.matrix.tocsc()
            if not self.matrix.has_canonical_format:
                self.matrix = self.matrix.copy()
                self.matrix.sum_duplicates()
            self.starts = np.ascontiguousarray(self.matrix.indptr, np.int64)
            self.entry_rows = np.ascontiguousarray(self.matrix.indices, np.int32)
            self.entry_values = np.ascontiguousarray(self.matrix.data, np.float64)
            self.zeros = np.zeros(self.n_rows)
            return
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

    def reserve(self, double seconds):
        """Bring the deadline forward."""
        self.clock.signals.deadline -= seconds

    def spend(self, Py_ssize_t work):
        """Count work that was done elsewhere."""
        self.clock.tick(work)

    cdef int read(
        self, Py_ssize_t column, Py_ssize_t first, const int32_t* rows, Py_ssize_t n, double* out
    ) except -1 nogil:
        cdef Py_ssize_t entry
        if self.is_sparse:
            if rows != NULL and 16 * n < self.starts[column + 1] - self.starts[column]:
                for entry in range(n):
                    out[entry] = self._stored_value(column, first + rows[entry])
                return self.clock.tick(50 * n)
            for entry in range(self.starts[column], self.starts[column + 1]):
                self.zeros[self.entry_rows[entry]] = self.entry_values[entry]
            gather(<const double*>&self.zeros[first], sizeof(double), rows, n, out)
            for entry in range(self.starts[column], self.starts[column + 1]):
                self.zeros[self.entry_rows[entry]] = 0
            return self.clock.tick(n + self.starts[column + 1] - self.starts[column])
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
        return self.clock.tick(2 * n)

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
        cdef const int32_t* wanted = NULL if rows is None else &rows[0]
        result = np.empty(self.n_rows if rows is None else rows.shape[0])
        cdef double[::1] out = result
        self.read(column, 0, wanted, out.shape[0], &out[0])
        return result

    def gap(self, Py_ssize_t column, const Py_ssize_t[::1] rows, double threshold):
        """Of these rows, the last value up to the threshold, the first above it, and
        whether any is missing. Infinities stand for no such value."""
        cdef double below = -INFINITY, above = INFINITY, x
        cdef bint has_missing = False
        cdef int32_t[4 * TILE] wanted
        cdef double[4 * TILE] values
        cdef Py_ssize_t first, i, n
        for first in range(0, rows.shape[0], 4 * TILE):
            n = min(<Py_ssize_t>(4 * TILE), rows.shape[0] - first)
            for i in range(n):
                wanted[i] = <int32_t>rows[first + i]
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
        """Whether each row is at most limits[k] in columns[k], packed as Splits.bits.

        A limit of NaN leaves its bits clear.
        """
        cdef Py_ssize_t n_tests = columns.shape[0], tile, byte, k, i, n, entry
        result = np.zeros((self.n_rows, (n_tests + 7) // 8), dtype=np.uint8)
        cdef uint8_t[:, ::1] bits = result
        cdef double[TILE] values
        cdef double[TILE] packed  # Comparisons vectorise only into numbers of their own width.
        cdef Py_ssize_t height = self.tile_rows
        cdef uint8_t bit
        cdef double limit, x, worth
        if self.is_sparse:
            of_zeros = np.packbits(np.asarray(limits) >= 0, bitorder="little")
            for tile in range((self.n_rows + TILE - 1) // TILE):
                result[tile * TILE : (tile + 1) * TILE] = of_zeros
                self.clock.tick(TILE * bits.shape[1])
            for k in range(n_tests):
                for entry in range(self.starts[columns[k]], self.starts[columns[k] + 1]):
                    x = self.entry_values[entry]
                    bit = x <= limits[k] or (x != x and missing_left[k])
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
                        if limit != limit:
                            continue
                        self.read(columns[k], tile * height, NULL, n, values)
                        for i in range(n):
                            packed[i] += worth if values[i] <= limit else 0
                        for i in range(n if missing_left[k] else 0):
                            packed[i] += worth if values[i] != values[i] else 0
                    for i in range(n):
                        bits[tile * height + i, byte] = <uint8_t><int>packed[i]
        return result

    def encode(self, list jobs, Code[:, ::1] out):
        """For each job (place, column, rising thresholds, code of the missing values),
        write in out[place] how many thresholds are below each row's value."""
        cdef Py_ssize_t height = self.n_rows if self.is_sparse else 4 * TILE
        cdef double[::1] values = np.zeros(height + SEARCHES_AT_ONCE)
        cdef Py_ssize_t place, column, first, n, start
        cdef ThresholdIndex index
        # A few columns at a time, so that their tables and their cells stay in the cache.
        for start in range(0, len(jobs), COLUMNS_AT_ONCE):
            group = [
                (place, column, ThresholdIndex(thresholds, missing))
                for place, column, thresholds, missing in jobs[start : start + COLUMNS_AT_ONCE]
            ]
            for first in range(0, self.n_rows, height):
                n = min(height, self.n_rows - first)
                for place, column, index in group:
                    self.read(column, first, NULL, n, &values[0])
                    count_below(index, &values[0], n, &out[place, first])
                    self.clock.tick(6 * n)


@cython.final
cdef class ThresholdIndex:
    """Rising thresholds, and an even grid over them that says where to start a search."""

    cdef double[::1] thresholds  # followed by infinities
    cdef int32_t[::1] n_before  # by step of the grid
    cdef double origin, scale, last_step
    cdef Py_ssize_t most_in_a_step, missing

    def __init__(self, const double[::1] thresholds, Py_ssize_t missing):
        cdef Py_ssize_t k, n = thresholds.shape[0], n_steps = 2 * n
        self.missing, self.origin, self.last_step = missing, thresholds[0], n_steps - 1
        self.scale = self.last_step / (
            thresholds[n - 1 - (n > 1 and thresholds[n - 1] == INFINITY)] - self.origin
        )
        self.n_before = np.zeros(n_steps + 1, dtype=np.int32)
        for k in range(n):
            self.n_before[self.step_of(thresholds[k]) + 1] += 1
        for k in range(n_steps):
            self.most_in_a_step = max(self.most_in_a_step, self.n_before[k + 1])
            self.n_before[k + 1] += self.n_before[k]
        self.thresholds = np.full(n + self.most_in_a_step, INFINITY)
        self.thresholds[:n] = thresholds

    cdef inline Py_ssize_t step_of(self, double x) noexcept nogil:
        """Never falls as x rises, whatever the scale: NaN counts as 0."""
        x = (x - self.origin) * self.scale
        x = x if x > 0 else 0
        return <Py_ssize_t>(x if x < self.last_step else self.last_step)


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


cdef inline void count_below(
    ThresholdIndex index, const double* values, Py_ssize_t n, Code* out
) noexcept nogil:
    """Binary searches without branches, several in step so that their loads overlap."""
    cdef const double* thresholds = &index.thresholds[0]
    cdef const int32_t* n_before = &index.n_before[0]
    cdef Py_ssize_t[SEARCHES_AT_ONCE] found
    cdef Py_ssize_t group, first, k, size, half, missing = index.missing
    cdef double x
    for group in range((n + SEARCHES_AT_ONCE - 1) // SEARCHES_AT_ONCE):
        first, size = group * SEARCHES_AT_ONCE, index.most_in_a_step
        for k in range(SEARCHES_AT_ONCE):
            found[k] = n_before[index.step_of(values[first + k])]
        while size > 1:
            half = size >> 1
            for k in range(SEARCHES_AT_ONCE):
                found[k] += half & -<Py_ssize_t>(
                    thresholds[found[k] + half - 1] < values[first + k]
                )
            size -= half
        for k in range(min(<Py_ssize_t>SEARCHES_AT_ONCE, n - first)):
            x = values[first + k]
            out[first + k] = <Code>(found[k] + (thresholds[found[k]] < x) if x == x else missing)
