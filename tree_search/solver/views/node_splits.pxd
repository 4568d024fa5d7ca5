cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from skgrove.tree_search.solver.search_config cimport ANY, SearchConfig


# The splits of one node that differ on its rows and leave both sides large enough, in the
# order of their numbers. They, their ranks and their order of visit depend on the rows alone.
@cython.final
cdef class NodeSplits:
    cdef SearchConfig config
    cdef uint64_t n_loads  # calls of `begin`
    cdef Py_ssize_t size
    cdef int32_t* split
    cdef int32_t* chain
    cdef int32_t* n_left
    cdef double* weight_left
    cdef double* left_sums  # [candidate][sum]; NULL unless the config keeps them
    cdef uint32_t* score  # in steps of PRICE_STEP
    cdef int32_t* rank
    cdef int32_t* visit_order
    cdef Py_ssize_t best  # the candidate of rank 0

    # Each side's cost as a leaf; infinite unless the loss is from sums.
    cdef double* leaf_cost[2]
    # No tree of at most n_small leaves costs less on that side.
    cdef double* small_cost[2]
    cdef int n_small
    cdef bint is_looked_ahead  # whether the bounds have had all that two leaves can give
    # Proven bounds on the best cost of each side, as [side][layer * stride + candidate].
    # Layer k holds with at most k + 1 leaves, and the last with any number.
    cdef double* lower[2]
    cdef int n_layers
    cdef Py_ssize_t stride

    cdef double* sums  # of the node
    cdef double* right_sums
    cdef double weight
    cdef Py_ssize_t n_rows
    cdef bint sides_are_leaves  # and their bounds are exact
    cdef bint needs_sums  # or only row counts
    cdef bint drops_useless  # splits that cannot be worth their penalty

    cdef void begin(
        self, const double* sums, bint sides_are_leaves, bint needs_sums
    ) noexcept nogil
    # False if the split is of no use on these rows, nor on any subset of them.
    cdef bint add(self, int split, int chain, const double* left_sums) noexcept nogil
    # After the last add, go from one layer to these many.
    cdef void add_layers(self, int n_layers) noexcept nogil
    # Fill rank and visit_order; `keys` has room for two numbers a candidate.
    cdef void sort(self, uint64_t* keys) noexcept nogil
    cdef double loss(self, Py_ssize_t candidate) noexcept nogil
    # The candidates of a candidate's chain are those from span[0] up to span[1].
    cdef void find_chain(self, Py_ssize_t candidate, Py_ssize_t* span) noexcept nogil
    # Carry bounds on one candidate's sides to a span of them, given the weight that is left
    # of both. `to_subsets` carries each only to the sides that lie within its own.
    cdef void spread(
        self,
        Py_ssize_t candidate,
        const Py_ssize_t* span,
        const double* overlap,
        int layer,
        double on_left,
        double on_right,
        bint to_subsets,
    ) noexcept nogil
    # Of a node's leaves, the left side is worth giving from shares[0] to shares[1].
    cdef void share_leaves(self, Py_ssize_t candidate, int leaves, int* shares) noexcept nogil
    # On a tree of at most these many leaves with this candidate, or any, at its top.
    cdef double bound(self, Py_ssize_t candidate, int leaves) noexcept nogil
    cdef double least_bound(self, int leaves) noexcept nogil
    cdef bint _is_useless(self, double weight, double leaf_cost) noexcept nogil
    cdef void _put_lowest_bound_first(self) noexcept nogil

    cdef inline int layer(self, int leaves) noexcept nogil:
        return min(leaves, self.n_layers) - 1

    cdef inline double* side_bound(self, int side, int leaves, Py_ssize_t candidate) noexcept nogil:
        return self.lower[side] + self.layer(leaves) * self.stride + candidate

    cdef inline Py_ssize_t side_rows(self, int side, Py_ssize_t candidate) noexcept nogil:
        return self.n_rows - self.n_left[candidate] if side else self.n_left[candidate]
