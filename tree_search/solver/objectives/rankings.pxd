from skgrove.tree_search.solver.objectives.statistics cimport Statistics


# The order in which a node tries its splits. This base keeps the order of the columns.
cdef class Ranking:
    cdef Statistics statistics

    # What a split leaves of a node's impurity: lower is better, and it is at least 0.
    cdef double score(
        self, const double* node, const double* left, const double* right
    ) noexcept nogil
