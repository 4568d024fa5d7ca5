"""The heuristics. They change how soon a search ends, and what its rules admit."""

cimport cython
from libc.math cimport M_LN2


def choose_ranking(Statistics statistics, heuristic):
    if heuristic == "none":
        return Ranking(statistics)
    if not statistics.is_one_hot:
        return Variance(statistics)
    # Information gain is the node's entropy minus the weighted entropy, so both rank alike.
    return GiniImpurity(statistics) if heuristic == "gini" else Entropy(statistics)


cdef class Ranking:
    def __init__(self, Statistics statistics):
        self.statistics = statistics

    cdef double score(
        self, const double* node, const double* left, const double* right
    ) noexcept nogil:
        return 0


@cython.final
cdef class Entropy(Ranking):
    """In bits for each unit of weight."""

    cdef double score(
        self, const double* node, const double* left, const double* right
    ) noexcept nogil:
        return (self._nats(left) + self._nats(right)) / (self.statistics.weight(node) * M_LN2)

    cdef inline double _nats(self, const double* sums) noexcept nogil:
        cdef double total = 0
        cdef int k
        for k in range(self.statistics.n_weights):
            total += self.statistics.weight_log_weight(sums[k])
        return self.statistics.weight_log_weight(self.statistics.weight(sums)) - total


@cython.final
cdef class GiniImpurity(Ranking):
    cdef double score(
        self, const double* node, const double* left, const double* right
    ) noexcept nogil:
        return (self._weighted(left) + self._weighted(right)) / self.statistics.weight(node)

    cdef inline double _weighted(self, const double* sums) noexcept nogil:
        cdef double squares = 0, weight = self.statistics.weight(sums)
        cdef int k
        for k in range(self.statistics.n_weights):
            squares += sums[k] * sums[k]
        return weight - squares / weight


@cython.final
cdef class Variance(Ranking):
    """The share of the node's squared error that a split leaves."""

    cdef double score(
        self, const double* node, const double* left, const double* right
    ) noexcept nogil:
        cdef double cross, removed = 0, error = self.statistics.variation(node)
        cdef int k
        for k in range(1, self.statistics.n_values + 1):
            cross = left[k] * right[0] - right[k] * left[0]
            removed += cross * cross
        removed /= left[0] * right[0] * node[0]
        return 1 - removed / error if removed < error else 0
