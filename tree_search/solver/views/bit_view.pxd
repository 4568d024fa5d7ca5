from libc.stdint cimport int32_t, uint32_t, uint64_t

from skgrove.tree_search.solver.kernels.dispatch cimport Packed, Term
from skgrove.tree_search.solver.objectives.statistics cimport TablePlan
from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.views.view cimport View


# Rows gathered into dense words for the kernels. Each stratum starts a new word, and the
# gaps hold row n_rows, which goes right at every split.
cdef class Packing:
    cdef SearchConfig config
    cdef Packed packed
    cdef Py_ssize_t* starts  # the first word of each stratum added, then of each removed
    cdef int n_signs
    cdef Term* terms

    # Pack the rows that are in `rows` but not in `before`, and then those of the reverse.
    # `before` may be NULL. The matrix is [row][strip].
    cdef void pack(
        self,
        const uint64_t* rows,
        const uint64_t* before,
        const uint32_t* matrix,
        int n_strips,
    ) noexcept nogil
    # Fill `terms`, channel by channel, each of at most BATCH_WORDS; returns their number.
    cdef int make_terms(self, const TablePlan* plan) noexcept nogil


cdef class BitView(View):
    # matrix[row][strip] has a bit for each of 32 columns: whether the row goes left.
    # Only the view's own rows are valid, and row n_rows, which is zero.
    cdef uint32_t* matrix
    cdef int n_strips
    cdef int n_columns
    cdef int32_t* split  # of each column

    # The source's: by split, its chain and its set of rows.
    cdef int32_t* chain_of
    cdef uint64_t* goes_left

    # The view's rows over the parent's columns.
    cdef Packing packing
    cdef int32_t* lane_of  # each column's place in the packing
    cdef TablePlan every_sum
    cdef TablePlan weight_only
    cdef TablePlan count_only
    cdef double* margins
    cdef double* left_sums
    cdef uint32_t* keep
    cdef uint32_t* factors
    cdef uint32_t* signatures
    cdef int32_t* seen

    cdef void _sum_margins(self, const TablePlan* plan, int within) noexcept nogil
    cdef int _first_alike(self, int lane, uint32_t all_rows, uint32_t mask) noexcept nogil
    cdef bint _are_alike(self, const Packed* packed, int a, int b) noexcept nogil
