from libc.stdint cimport uint32_t, uint64_t

from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.kernels.dispatch cimport Packed, Term
from skgrove.tree_search.solver.objectives.statistics cimport TablePlan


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
