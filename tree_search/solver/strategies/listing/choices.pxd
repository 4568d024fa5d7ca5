cimport cython
from libc.stdint cimport int32_t, uint64_t

from skgrove.tree_search.solver.core.cache cimport Task
from skgrove.tree_search.solver.core.frame cimport Frame
from skgrove.tree_search.solver.core.worker cimport Worker
from skgrove.tree_search.solver.objectives.statistics cimport Scratch
from skgrove.tree_search.solver.runtime.clock cimport Clock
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


# One way to split a node.
cdef struct Choice:
    int split
    int leaves[2]  # each side's share of the node's leaves, or ANY
    double lower[2]  # no tree within the limits costs less on that side


# Lists every split of a node that may be within a budget, where a worker finds the best one.
@cython.final
cdef class ChoiceLister:
    cdef readonly SearchConfig config
    cdef readonly Clock clock
    cdef View source
    cdef Worker worker
    cdef Frame frame
    cdef EqualSplits equal_splits
    cdef const Py_ssize_t[::1] columns  # by split; empty if a column may repeat itself
    cdef Task task
    cdef Scratch scratch
    cdef double* sums

    # The choices of the splits that differ on the node's rows, split by split.
    cdef Choice* distinct
    cdef int32_t* distinct_splits
    cdef int32_t* distinct_starts
    cdef Py_ssize_t* last_columns

    cdef Choice* choices

    # Fill `choices`, in the order of the splits, and return their number. The sides share
    # all of `leaves`, which is ANY or at most 2 ** depth.
    cdef Py_ssize_t list_choices(
        self, const uint64_t* rows, int depth, int leaves, double budget
    ) except -1 nogil
    # With the penalty. It leaves the rows' sums in `sums`.
    cdef double leaf_cost(self, const uint64_t* rows) except -1 nogil

    cdef int _load(self, const uint64_t* rows, int depth) except -1 nogil
    cdef bint _fits(self, Py_ssize_t candidate, Choice* choice, double budget) except -1 nogil
    cdef Py_ssize_t _add_equal_splits(self, Py_ssize_t n_distinct) noexcept nogil
