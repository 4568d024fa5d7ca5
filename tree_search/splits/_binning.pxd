from libc.stdint cimport int32_t, int64_t

from skgrove.tree_search.solver.runtime.clock cimport Clock


# The memory of a BinnedColumn, which must outlive it.
cdef struct ColumnView:
    void* bins
    Py_ssize_t bin_size  # in bytes: 1, 2 or 4
    const double* edges
    Py_ssize_t n_edges  # also the bin of the missing values


cdef ColumnView view_of(binned_column) except *

# Write the bins of n rows: rows[i] or, if rows is NULL, first + i.
cdef void list_bins(
    const ColumnView* column, Py_ssize_t first, const int32_t* rows, Py_ssize_t n, int32_t* out
) noexcept nogil


cdef class ColumnReader:
    cdef readonly Clock clock
    cdef readonly Py_ssize_t n_rows
    cdef readonly bint is_sparse
    cdef object table

    # A dense table, in the user's memory. `layout` has each column's address, stride and type.
    cdef list parts
    cdef Py_ssize_t[:, ::1] layout
    cdef Py_ssize_t tile_rows  # few enough that a pass along each column finds them in L1
    cdef bint has_subset
    cdef const int32_t[::1] subset  # the table's row for each of the reader's

    # A sparse table by column, and a column of zeros to spread one column's entries over.
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] entry_rows
    cdef const double[::1] entry_values
    cdef double[::1] zeros

    # Write the column's codes at n rows: first + rows[i] or, if rows is NULL, first + i.
    cdef int read(
        self, Py_ssize_t column, Py_ssize_t first, const int32_t* rows, Py_ssize_t n, double* out
    ) except -1 nogil
    # The same for a dense table only. It leaves the clock alone, so any thread may call it.
    cdef void read_dense(
        self, Py_ssize_t column, Py_ssize_t first, const int32_t* rows, Py_ssize_t n, double* out
    ) noexcept nogil

    # Ask memory for an eighth of the cells of n rows. Eight neighbouring columns, which
    # mostly share their cache lines, each ask for a different eighth.
    cdef void prefetch(self, Py_ssize_t column, Py_ssize_t first, Py_ssize_t n) noexcept nogil

    cdef void _gather(
        self, Py_ssize_t column, Py_ssize_t first, const int32_t* rows, Py_ssize_t n, double* out
    ) noexcept nogil
    cdef int _read_sparse(
        self, Py_ssize_t column, Py_ssize_t first, const int32_t* rows, Py_ssize_t n, double* out
    ) except -1 nogil
    cdef double _stored_value(self, Py_ssize_t column, Py_ssize_t row) noexcept nogil
