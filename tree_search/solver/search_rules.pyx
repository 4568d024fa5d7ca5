"""The rules that the search calls at each node; search_rules.pxd has the interface."""

cimport cython
from libc.math cimport INFINITY

from skgrove.tree_search.solver.jobs import PRICE_STEP, NodeInfo, SplitInfo

cdef double SMALLEST_PRICE = PRICE_STEP


cdef class SearchRule:
    """A rule as the search sees it. This one cuts nothing."""

    cdef double price(self, const Node* node, const Split* split) except? -1 nogil:
        return 0

    cdef bint expired(self, double seconds) noexcept nogil:
        return False

    cpdef double budget(self, long long step) except? -1:
        return step


cdef class Scheduled(SearchRule):
    """Takes its budgets from a function of the step."""

    cdef object schedule

    def __init__(self, schedule, bint cumulative):
        self.schedule, self.cumulative = schedule, cumulative

    cpdef double budget(self, long long step) except? -1:
        return self.schedule(step)


@cython.final
cdef class RankPrice(Scheduled):
    """The discrepancy rule if it is cumulative, else the top-k rule."""

    cdef double price(self, const Node* node, const Split* split) except? -1 nogil:
        return split.rank


@cython.final
cdef class LossPrice(Scheduled):
    """The gain rule."""

    cdef double price(self, const Node* node, const Split* split) except? -1 nogil:
        return split.loss


@cython.final
cdef class PurityPrice(Scheduled):
    """The purity rule: only a budget above a node's purity lets it split."""

    cdef double price(self, const Node* node, const Split* split) except? -1 nogil:
        return node.purity + SMALLEST_PRICE


@cython.final
cdef class PythonPrice(Scheduled):
    """Asks a Python function for each price."""

    cdef object function

    def __init__(self, schedule, bint cumulative, function):
        super().__init__(schedule, cumulative)
        self.function, self.needs_gil = function, True

    cdef double price(self, const Node* node, const Split* split) except? -1 nogil:
        with gil:
            return self.function(
                NodeInfo(node.depth, node.n_rows, node.n_splits, node.error, node.purity),
                SplitInfo(split.rank, split.loss, split.n_left, split.n_right),
            )


@cython.final
cdef class TimeLimit(SearchRule):
    """The restart rule."""

    cdef double limit

    def __init__(self, double limit):
        self.limit, self.timed = limit, True

    cdef bint expired(self, double seconds) noexcept nogil:
        return seconds >= self.limit

    cpdef double budget(self, long long step) except? -1:
        return INFINITY
