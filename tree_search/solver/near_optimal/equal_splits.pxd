cimport cython
from libc.stdint cimport int32_t, uint64_t

from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.views.view cimport View


# Finds all the splits that divide a node's rows as one of some given splits does.
@cython.final
cdef class EqualSplits:
    cdef SearchConfig config
    cdef View source
    cdef const int32_t[::1] n_cuts
    cdef int32_t* codes  # [longer chain][row]
    cdef uint64_t* goes_left  # [chain of one cut][word]
    cdef uint64_t* factors  # by word

    # By split, of its left side in the node.
    cdef uint64_t* hashes
    cdef bint* repeats  # whether it is the left side of the split before
    cdef int32_t* slots
    cdef uint64_t* sides  # room for four sets of rows

    # By split: 2 * k if its left side is that of given[k], 2 * k + 1 if it is the right
    # side of that one, and else -1. Of given splits that are equal, the first is named.
    cdef int32_t* matches

    cdef void match(self, const uint64_t* rows, const int32_t* given, Py_ssize_t n) noexcept nogil
    cdef uint64_t _hash_splits(self, const uint64_t* rows) noexcept nogil
    cdef int _compare(self, const uint64_t* rows, int split, int other) noexcept nogil
