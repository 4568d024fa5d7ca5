from libc.stdint cimport int32_t, int64_t

from skgrove.tree_search.solver.runtime.clock cimport Clock


cdef class ColumnReader:
    cdef readonly Clock clock
    cdef readonly Py_ssize_t n_rows
    cdef readonly bint is_sparse

    # A dense table, in the user's memory. By column: its address, stride and type.
    cdef list parts
    cdef Py_ssize_t[:, ::1] layout
    cdef Py_ssize_t tile_rows  # few enough that a pass along each column finds them in L1

    # A sparse one, by column, and a column of zeros to spread one column's entries over.
    cdef readonly object matrix
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] entry_rows
    cdef const double[::1] entry_values
    cdef double[::1] zeros

    # Write the column's codes at n rows: first + rows[i] or, if rows is NULL, first + i.
    cdef int read(
        self, Py_ssize_t column, Py_ssize_t first, const int32_t* rows, Py_ssize_t n, double* out
    ) except -1 nogil
    cdef double _stored_value(self, Py_ssize_t column, Py_ssize_t row) noexcept nogil
