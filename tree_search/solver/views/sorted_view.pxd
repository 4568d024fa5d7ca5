from libc.stdint cimport int32_t, uint8_t, uint64_t

from skgrove.tree_search.solver.views.view cimport View


cdef class SortedView(View):
    # For each chain, `stride` apart: the view's rows by rising code, and those codes.
    cdef int32_t* sorted_rows
    cdef int32_t* sorted_codes
    cdef Py_ssize_t stride
    cdef Py_ssize_t n_rows

    # The source's.
    cdef int32_t* codes  # [chain][row]
    cdef int32_t* first_split  # of each chain, and past the last
    cdef int32_t* chain_of  # each split
    # What each row adds to the sums, but for the row count.
    cdef double* row_values  # [row][n_values]
    cdef int32_t* row_sums  # which sum each value goes to
    cdef int n_values

    cdef uint8_t* is_member  # by row
    cdef int32_t* spare_rows
    cdef double* left_sums
    cdef double* left_weights  # by row

    # Only the sorted lists of `load`.
    cdef int narrow(self, SortedView parent, const uint64_t* rows) except -1 nogil
    cdef int _sort_afresh(self) except -1 nogil
