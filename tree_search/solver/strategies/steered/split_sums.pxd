cimport cython
from libc.stdint cimport int32_t, uint64_t

from skgrove.tree_search.solver.objectives.statistics cimport Scratch
from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.views.view cimport View


# The sums on the left of every split of some chains. Unlike a view, it keeps the splits that
# divide the rows alike, since they may test different columns.
@cython.final
cdef class SplitSums:
    cdef SearchConfig config
    cdef Py_ssize_t width  # the statistics' sums, and then the further ones
    cdef const Py_ssize_t[::1] firsts  # each chain's first split, and last the number of splits
    cdef double* amounts  # [row][width]
    cdef int32_t** slots  # [chain of several cuts][row]: the first split that sends it left
    cdef uint64_t** goes_left  # [chain of one cut]
    cdef uint64_t* both
    cdef int32_t* listed
    cdef Scratch scratch

    # Room for [split][width], and then for the sums of all the rows.
    cdef double* new_table(self) except NULL
    cdef void fill(
        self, const uint64_t* rows, const Py_ssize_t[::1] chains, double* table
    ) noexcept nogil
    # The table of the rows that are in `whole` but not in `part`.
    cdef void subtract(
        self, const double* whole, const double* part, const Py_ssize_t[::1] chains, double* out
    ) noexcept nogil
    # Whether a leaf of these sums is large enough.
    cdef bint allows(self, const double* sums) noexcept nogil

    cdef int _read_amounts(self, further) except -1
    cdef int _read_chains(self, View source, splits) except -1
    cdef void _total(self, const uint64_t* rows, double* out) noexcept nogil

    cdef inline const double* totals(self, const double* table) noexcept nogil:
        return table + self.config.n_splits * self.width
