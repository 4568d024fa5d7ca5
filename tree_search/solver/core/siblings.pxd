cimport cython
from libc.stdint cimport int32_t, uint64_t

from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.views.view cimport View


# What was proved under one side of one of the parent's candidates.
cdef struct Record:
    int32_t node  # twice the candidate, plus the side
    int depth
    double weight
    double lower  # on its best tree
    # By the parent's candidate: the weight that goes left, and a bound on each side.
    double* weight_left
    double* bounds[2]


# Bounds that the nodes under one parent, on either side of any split, pass on to each other.
@cython.final
cdef class Siblings:
    cdef SearchConfig config
    cdef Record* records  # a ring
    cdef Py_ssize_t capacity
    cdef Py_ssize_t n_opened
    cdef Record* current

    # Of the parent.
    cdef uint64_t n_loads
    cdef Py_ssize_t n_candidates

    # Forget all if the parent's view has been loaded anew.
    cdef void follow(self, uint64_t n_loads, Py_ssize_t n_candidates) noexcept nogil
    # Raise the bounds of a node whose view was loaded from the parent's.
    cdef void open(self, int node, int depth, View view, NodeSplits splits) noexcept nogil
    # Keep what the search of that node has proved.
    cdef void close(self, View view, NodeSplits splits, double lower) noexcept nogil

    cdef double _shared_weight(self, const Record* other) noexcept nogil
    cdef void _take_similar(self, const Record* other, View view) noexcept nogil
