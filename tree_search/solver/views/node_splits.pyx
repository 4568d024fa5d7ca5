"""A node's splits: their ranks, their order of visit and the bounds on their sides."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport UINT32_MAX
from libc.string cimport memcpy, memset

from skgrove.tree_search.solver.objectives.objective cimport COLUMN_ORDER

from skgrove.tree_search.solver.problem import PRICE_STEP

cdef double SCORE_STEP = PRICE_STEP


@cython.final
cdef class NodeSplits:
    def __init__(self, SearchConfig config):
        self.config = config
        cdef Py_ssize_t n = config.n_splits
        self.split = <int32_t*>config.memory.take(n, sizeof(int32_t))
        self.chain = <int32_t*>config.memory.take(n, sizeof(int32_t))
        self.n_left = <int32_t*>config.memory.take(n, sizeof(int32_t))
        self.weight_left = <double*>config.memory.take(n, sizeof(double))
        self.score = <uint32_t*>config.memory.take(n, sizeof(uint32_t))
        self.rank = <int32_t*>config.memory.take(n, sizeof(int32_t))
        self.visit_order = <int32_t*>config.memory.take(n, sizeof(int32_t))
        for side in range(2):
            self.lower[side] = <double*>config.memory.take(n, sizeof(double))
        self.sums, self.right_sums = config.new_sums(), config.new_sums()

    cdef void begin(
        self, const double* sums, bint sides_are_leaves, bint needs_sums
    ) noexcept nogil:
        memcpy(self.sums, sums, self.config.guide.n_sums * sizeof(double))
        self.weight = self.config.guide.weight(sums)
        self.sides_are_leaves, self.needs_sums = sides_are_leaves, needs_sums
        self.size = self.best = 0

    cdef void add(self, int split, int chain, const double* left_sums) noexcept nogil:
        cdef Py_ssize_t k, new = self.size
        cdef int n_sums = self.config.guide.n_sums
        cdef const double* sides[2]
        cdef double penalty = self.config.penalty, error, score = 0
        self.size += 1
        self.split[new], self.chain[new] = split, chain
        self.n_left[new] = <int32_t>left_sums[n_sums - 1]
        if not self.needs_sums:
            self.lower[0][new] = self.lower[1][new] = penalty
            self.score[new] = 0
            return
        for k in range(n_sums):
            self.right_sums[k] = self.sums[k] - left_sums[k]
        self.weight_left[new] = self.config.guide.weight(left_sums)

        sides[0], sides[1] = left_sums, self.right_sums
        for k in range(2):
            error = 0
            if self.config.is_additive and (self.sides_are_leaves or penalty > 0):
                error = self.config.guide.error(sides[k])
            if not self.sides_are_leaves:
                error = min(error, penalty)
            self.lower[k][new] = error + penalty

        if self.config.has_root_scores:
            self.score[new] = self.config.root_scores[split]
        else:
            if self.config.heuristic != COLUMN_ORDER:
                score = self.config.guide.score(
                    left_sums, self.right_sums, self.config.heuristic
                )
            self.score[new] = <uint32_t>min(max(score / SCORE_STEP + 0.5, 0), UINT32_MAX)
        if self.score[new] < self.score[self.best]:
            self.best = new

    cdef double loss(self, Py_ssize_t candidate) noexcept nogil:
        return (self.score[candidate] - self.score[self.best]) * SCORE_STEP

    cdef void sort(self, uint64_t* keys) noexcept nogil:
        # Neighbouring thresholds rank alike, but bound each other best from afar. So each
        # chain is visited from its best cut by bisection: round by round, then by rank.
        cdef Py_ssize_t k, best, n = self.size
        cdef Py_ssize_t span[2]
        cdef uint64_t* spare = keys + n
        cdef int32_t* round_of = self.visit_order
        if not self.needs_sums:
            self._put_lowest_bound_first()
            return
        for k in range(n):
            keys[k] = <uint64_t>self.score[k] << 32 | k
        for k in range(32, 64, 16):
            sort_by_byte(keys, spare, n, k)
            sort_by_byte(spare, keys, n, k + 8)
        span[1] = 0
        while span[1] < n:
            best = span[1]
            self.find_chain(best, span)
            for k in range(span[0], span[1]):
                best = k if self.score[k] < self.score[best] else best
            round_of[best] = 0
            bisect(round_of, span[0], best, 1)
            bisect(round_of, best + 1, span[1], 1)
        for k in range(n):
            self.rank[<uint32_t>keys[k]] = <int32_t>k
            keys[k] = <uint64_t>round_of[<uint32_t>keys[k]] << 32 | <uint32_t>keys[k]
        sort_by_byte(keys, spare, n, 32)
        for k in range(n):
            self.visit_order[k] = <int32_t>(spare[k] & UINT32_MAX)

    cdef void _put_lowest_bound_first(self) noexcept nogil:
        cdef int32_t k, lowest = 0
        for k in range(self.size):
            self.visit_order[k] = k
            lowest = k if self.bound(k) < self.bound(lowest) else lowest
        self.visit_order[0], self.visit_order[lowest] = lowest, 0

    cdef void find_chain(self, Py_ssize_t candidate, Py_ssize_t* span) noexcept nogil:
        cdef Py_ssize_t start = candidate, end = candidate + 1
        while start > 0 and self.chain[start - 1] == self.chain[candidate]:
            start -= 1
        while end < self.size and self.chain[end] == self.chain[candidate]:
            end += 1
        span[0], span[1] = start, end

    cdef void spread(
        self, Py_ssize_t candidate, const Py_ssize_t* span, const double* overlap
    ) noexcept nogil:
        # best(B) >= best(A) - slope * weight(A without B), by the laws of Additive. With
        # min_sup, B's tree is sure to be allowed on A only if B lies within A.
        cdef double known[2]
        cdef double sides[2]
        cdef int side
        for side in range(2):
            known[side] = self.lower[side][candidate] - self.config.objective.slack
        sides[0] = self.weight_left[candidate]
        sides[1] = self.weight - sides[0]
        self.config.kernels.spread_bounds(
            self.lower[0] + span[0],
            self.lower[1] + span[0],
            self.weight_left + span[0],
            overlap + span[0],
            span[1] - span[0],
            known,
            sides,
            self.config.guide.slope,
            self.config.min_sup > 1,
        )

    cdef double least_bound(self) noexcept nogil:
        cdef double least = INFINITY
        cdef Py_ssize_t k
        for k in range(self.size):
            least = min(least, self.bound(k))
        return least


cdef void sort_by_byte(
    const uint64_t* keys, uint64_t* out, Py_ssize_t n, Py_ssize_t shift
) noexcept nogil:
    """One stable pass of a radix sort."""
    cdef uint32_t starts[256]
    cdef uint32_t count, total = 0
    cdef Py_ssize_t k
    memset(starts, 0, sizeof(starts))
    for k in range(n):
        starts[keys[k] >> shift & 255] += 1
    for k in range(256):
        count, starts[k] = starts[k], total
        total += count
    for k in range(n):
        out[starts[keys[k] >> shift & 255]] = keys[k]
        starts[keys[k] >> shift & 255] += 1


cdef void bisect(
    int32_t* round_of, Py_ssize_t start, Py_ssize_t end, int number
) noexcept nogil:
    cdef Py_ssize_t middle
    while start < end:
        middle = (start + end) // 2
        round_of[middle] = number
        number += 1
        bisect(round_of, start, middle, number)
        start = middle + 1
