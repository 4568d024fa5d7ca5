from libc.stdint cimport uint64_t

from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.objectives.objective cimport Scratch


# The table as one node sees it. A source view holds every row; it is never loaded, and
# all threads read it. Subclasses add become_source(), fill(splits) and new_view(clock).
cdef class View:
    cdef SearchConfig config
    cdef Clock clock
    cdef uint64_t* rows
    cdef double* sums
    cdef uint64_t n_loads  # tells those who keep tables of this view that they are stale

    # Narrow `parent` to `rows`, and add the splits that remain to `out`.
    cdef int load(self, View parent, const uint64_t* rows, NodeSplits out) except -1 nogil
    # out[k] = the weight that goes left at both `candidate` and candidate k.
    cdef void find_overlaps(
        self, NodeSplits candidates, Py_ssize_t candidate, double* out
    ) noexcept nogil
    # If the sides of the splits are leaves of a costly objective, bound them cheaply.
    cdef int bound_leaves(self, NodeSplits candidates, Scratch* scratch) except -1 nogil
    # Divide any rows by a split of any view.
    cdef void split_rows(
        self, int split, const uint64_t* rows, uint64_t* left, uint64_t* right
    ) noexcept nogil


# Finds the best tree of depth two without recursion.
cdef class DepthTwo:
    cdef SearchConfig config
    cdef Clock clock
    cdef double gain[2]  # the most cost that one level removes from the leaf's, and two
    cdef int root  # the split behind gain[1]

    # The rows must lie in `parent`. Writes a partial_tree of the tree; returns its cost.
    cdef double solve(
        self, View parent, const uint64_t* rows, const double* sums, int* partial_tree
    ) except -1 nogil
    # Raise `gain` and set `root`; the leaf costs `leaf_cost`.
    cdef int find_gains(
        self, View parent, const uint64_t* rows, const double* sums, double leaf_cost
    ) except -1 nogil
