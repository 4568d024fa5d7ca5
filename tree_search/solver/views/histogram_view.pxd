cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t

from skgrove.tree_search.solver.objectives.statistics cimport Part, TablePlan
from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.views.screen cimport Bundles
from skgrove.tree_search.solver.views.view cimport View


# The exact sums of a set of rows in each bin of each bundle, in the channels of a plan.
@cython.final
cdef class BinSums:
    cdef SearchConfig config
    cdef Bundles bundles
    cdef Clock clock
    cdef const TablePlan* plan
    cdef double* sums  # [bin][channel]

    # Of the stratum in hand: its parts that have values, and their sums, and last its count.
    cdef const Part** valued
    cdef int n_valued
    cdef int width
    cdef double* cells  # [bin][width]
    cdef double** bundle_cells
    cdef int32_t* rows  # a batch
    cdef double* values  # [row of the batch][width]

    # The left side of the split that was last asked for.
    cdef double* left
    cdef int chain
    cdef Py_ssize_t end  # in left_bins

    cdef void clear(self, const TablePlan* plan) noexcept nogil
    # Add the rows that are not in `without`, which may be NULL, times a sign.
    cdef int add(self, const uint64_t* rows, const uint64_t* without, double sign) except -1 nogil
    # The sums left of a split. That is quickest for splits in rising order.
    cdef const double* left_of(self, int split) noexcept nogil

    cdef void _begin_stratum(self, int stratum) noexcept nogil
    cdef int _add_batch(self, Py_ssize_t n) except -1 nogil
    cdef void _end_stratum(self, int stratum, double sign) noexcept nogil


@cython.final
cdef class HistogramView(View):
    cdef Bundles bundles
    cdef Py_ssize_t size
    cdef int32_t* split  # of each candidate

    cdef BinSums histograms
    cdef TablePlan every_sum
    cdef TablePlan weight_only
    cdef uint64_t* sides[2]

    # By the parent's candidate.
    cdef Py_ssize_t n_offered
    cdef int32_t* offered  # its split
    cdef double* weights  # that go left
    cdef double* overlaps
    cdef uint64_t* signatures  # which of the first 64 rows go left
    cdef uint64_t* keys
    cdef int32_t* seen  # a hash table of them

    cdef uint64_t* first_rows_in  # by bin, a bit for each of the first 64 rows
    cdef uint64_t first_rows

    cdef void _mark_first_rows(self) noexcept nogil
    cdef Py_ssize_t _first_alike(self, Py_ssize_t k, const double* left, size_t mask) noexcept nogil
    cdef bint _has_further_rows(self) noexcept nogil
    cdef bint _are_alike(self, Py_ssize_t first, Py_ssize_t second) noexcept nogil
    cdef int _weigh_within(self, int split, double* out) except -1 nogil
