cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from skgrove.tree_search.solver.search_config cimport SearchConfig


# The splits of one node that differ on its rows and respect min_sup, in the order of their
# numbers. They, their ranks and their order of visit depend on the rows alone.
@cython.final
cdef class NodeSplits:
    cdef SearchConfig config
    cdef Py_ssize_t size
    cdef int32_t* split
    cdef int32_t* chain
    cdef int32_t* n_left
    cdef double* weight_left
    cdef uint32_t* score  # in steps of PRICE_STEP
    cdef int32_t* rank
    cdef int32_t* visit_order
    cdef Py_ssize_t best  # the candidate of rank 0
    # Proven bounds on the best cost of each side; exact if the sides are additive leaves.
    cdef double* lower[2]

    cdef double* sums  # of the node
    cdef double* right_sums
    cdef double weight
    cdef bint sides_are_leaves  # of an additive objective
    cdef bint needs_sums  # or only row counts, because the splits are not ranked

    cdef void begin(
        self, const double* sums, bint sides_are_leaves, bint needs_sums
    ) noexcept nogil
    cdef void add(self, int split, int chain, const double* left_sums) noexcept nogil
    # Fill rank and visit_order; `keys` has room for two numbers a candidate.
    cdef void sort(self, uint64_t* keys) noexcept nogil
    cdef double loss(self, Py_ssize_t candidate) noexcept nogil
    # The candidates of a candidate's chain are those from span[0] up to span[1].
    cdef void find_chain(self, Py_ssize_t candidate, Py_ssize_t* span) noexcept nogil
    # Carry one candidate's bounds to a span of them, given the weight that is left of both.
    cdef void spread(
        self, Py_ssize_t candidate, const Py_ssize_t* span, const double* overlap
    ) noexcept nogil
    cdef double least_bound(self) noexcept nogil
    cdef void _put_lowest_bound_first(self) noexcept nogil

    cdef inline double bound(self, Py_ssize_t candidate) noexcept nogil:
        return self.lower[0][candidate] + self.lower[1][candidate]
