"""A node's splits: their ranks, their order of visit and the bounds on their sides."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport UINT32_MAX
from libc.string cimport memcpy, memset

from skgrove.tree_search.solver.jobs import PRICE_STEP

cdef double SCORE_STEP = PRICE_STEP
cdef Py_ssize_t MOST_KEYS_TO_INSERT = 128


@cython.final
cdef class NodeSplits:
    def __init__(self, SearchConfig config, int most_layers=1):
        self.config, self.stride = config, config.n_splits
        cdef Py_ssize_t n = config.n_splits
        cdef int32_t* integers = <int32_t*>config.memory.take(n, 6 * sizeof(int32_t))
        self.split, self.chain, self.n_left = integers, integers + n, integers + 2 * n
        self.rank, self.visit_order = integers + 3 * n, integers + 4 * n
        self.score = <uint32_t*>integers + 5 * n
        self.weight_left = <double*>config.memory.take(n, sizeof(double))
        if config.keeps_left_sums:
            self.left_sums = <double*>config.memory.take(n, 8 * config.statistics.n_sums)
        for side in range(2):
            self.leaf_cost[side] = <double*>config.memory.take(n * (most_layers + 2.0), 8)
            self.small_cost[side] = self.leaf_cost[side] + n
            self.lower[side] = self.leaf_cost[side] + 2 * n
        self.sums, self.right_sums = config.new_sums(), config.new_sums()

    cdef void begin(
        self, const double* sums, bint sides_are_leaves, bint needs_sums
    ) noexcept nogil:
        self.n_loads += 1
        memcpy(self.sums, sums, self.config.statistics.n_sums * sizeof(double))
        self.weight = self.config.statistics.weight(sums)
        self.n_rows = <Py_ssize_t>sums[self.config.statistics.n_sums - 1]
        self.sides_are_leaves, self.needs_sums = sides_are_leaves, needs_sums
        self.size, self.best, self.n_layers, self.is_looked_ahead = 0, 0, 1, False
        self.n_small = self.config.laws.from_sums and (
            sides_are_leaves or self.config.penalty > 0 or self.config.max_leaves != ANY
        )

    cdef bint add(self, int split, int chain, const double* left_sums) noexcept nogil:
        cdef Py_ssize_t k, new = self.size
        cdef int side, n_sums = self.config.statistics.n_sums
        cdef double penalty = self.config.penalty, cost = INFINITY, weight = 0, score
        cdef const double* sides[2]
        sides[0], sides[1] = left_sums, self.right_sums
        if self.needs_sums:
            for k in range(n_sums):
                self.right_sums[k] = self.sums[k] - left_sums[k]
            weight = self.weight_left[new] = self.config.statistics.weight(left_sums)
            if min(weight, self.weight - weight) < self.config.min_weight:
                return False
            for side in range(2):
                if not self.config.loss.allows_leaf(sides[side]):
                    return False
        for side in range(2):
            self.lower[side][new] = penalty
            if self.config.laws.from_sums:
                cost = self.config.loss.error(sides[side]) + penalty
            if self.n_small:
                if self._is_useless(self.weight - weight if side else weight, cost):
                    return False
                self.lower[side][new] = cost if self.sides_are_leaves else min(cost, 2 * penalty)
            self.leaf_cost[side][new] = self.small_cost[side][new] = cost

        self.size += 1
        self.split[new], self.chain[new] = split, chain
        self.n_left[new] = <int32_t>left_sums[n_sums - 1]
        if self.left_sums != NULL:
            memcpy(self.left_sums + new * n_sums, left_sums, 8 * n_sums)
        if not self.needs_sums:
            self.score[new] = 0
        elif self.config.has_root_scores:
            self.score[new] = self.config.root_scores[split]
        else:
            score = self.config.ranking.score(self.sums, left_sums, self.right_sums)
            self.score[new] = <uint32_t>min(max(score / SCORE_STEP + 0.5, 0), UINT32_MAX)
        if self.score[new] < self.score[self.best]:
            self.best = new
        return True

    cdef inline bint _is_useless(self, double weight, double leaf_cost) noexcept nogil:
        """Whether a side's rows would cost less in the other side's tree than in any of theirs."""
        return self.drops_useless and (
            self.config.laws.slope * weight + 2 * self.config.loss.slack
            < min(leaf_cost, 2 * self.config.penalty)
        )

    cdef void add_layers(self, int n_layers) noexcept nogil:
        cdef int side, layer
        self.n_layers = n_layers
        for side in range(2 if n_layers > 1 else 0):
            for layer in range(1, n_layers):
                memcpy(self.lower[side] + layer * self.stride, self.lower[side], 8 * self.size)
            if self.n_small:
                memcpy(self.lower[side], self.leaf_cost[side], 8 * self.size)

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
        sort_keys(keys, spare, n)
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
        sort_by_digit(keys, spare, n, 32, 5)  # Bisection has fewer than 32 rounds.
        for k in range(n):
            self.visit_order[k] = <int32_t>(spare[k] & UINT32_MAX)

    cdef void _put_lowest_bound_first(self) noexcept nogil:
        cdef int32_t k, lowest = 0
        for k in range(self.size):
            self.visit_order[k] = k
            lowest = k if self.bound(k, ANY) < self.bound(lowest, ANY) else lowest
        self.visit_order[0], self.visit_order[lowest] = lowest, 0

    cdef void find_chain(self, Py_ssize_t candidate, Py_ssize_t* span) noexcept nogil:
        cdef Py_ssize_t start = candidate, end = candidate + 1
        while start > 0 and self.chain[start - 1] == self.chain[candidate]:
            start -= 1
        while end < self.size and self.chain[end] == self.chain[candidate]:
            end += 1
        span[0], span[1] = start, end

    cdef void spread(
        self,
        Py_ssize_t candidate,
        const Py_ssize_t* span,
        const double* overlap,
        int layer,
        double on_left,
        double on_right,
        bint to_subsets,
    ) noexcept nogil:
        # best(B) >= best(A) - slope * weight(A without B), for a monotone loss.
        cdef double known[2]
        cdef double sides[2]
        known[0], known[1] = on_left - self.config.loss.slack, on_right - self.config.loss.slack
        sides[0] = self.weight_left[candidate]
        sides[1] = self.weight - sides[0]
        self.config.kernels.spread_bounds(
            self.lower[0] + layer * self.stride + span[0],
            self.lower[1] + layer * self.stride + span[0],
            self.weight_left + span[0],
            overlap + span[0],
            span[1] - span[0],
            known,
            sides,
            self.config.laws.slope,
            to_subsets,
        )

    cdef void share_leaves(self, Py_ssize_t candidate, int leaves, int* shares) noexcept nogil:
        cdef int side, most = min(leaves - 1, self.n_layers)
        cdef int useful[2]
        for side in range(2):
            useful[side] = self.config.useful_leaves(
                self.side_rows(side, candidate), self.leaf_cost[side][candidate]
            )
        shares[1] = min(most, max(leaves - most, useful[0]))
        shares[0] = max(leaves - most, min(shares[1], leaves - useful[1]))

    cdef double bound(self, Py_ssize_t candidate, int leaves) noexcept nogil:
        cdef int side, layer, left
        cdef int shares[2]
        cdef double* lower
        cdef double least = INFINITY
        if leaves == ANY:
            return self.side_bound(0, ANY, candidate)[0] + self.side_bound(1, ANY, candidate)[0]
        # What bounds a larger tree bounds a smaller one, whose cost may be rounded otherwise.
        for side in range(2):
            for layer in reversed(range(self.n_layers - 1)):
                lower = self.lower[side] + layer * self.stride + candidate
                lower[0] = max(lower[0], lower[self.stride] - self.config.loss.slack)
        self.share_leaves(candidate, leaves, shares)
        for left in range(shares[0], shares[1] + 1):
            least = min(
                least,
                self.side_bound(0, left, candidate)[0]
                + self.side_bound(1, leaves - left, candidate)[0],
            )
        return least

    cdef double least_bound(self, int leaves) noexcept nogil:
        cdef double least = INFINITY
        cdef Py_ssize_t k
        cdef const double* left = self.side_bound(0, ANY, 0)
        cdef const double* right = self.side_bound(1, ANY, 0)
        for k in range(self.size):
            least = min(least, left[k] + right[k] if leaves == ANY else self.bound(k, leaves))
        return least


cdef void sort_keys(uint64_t* keys, uint64_t* spare, Py_ssize_t n) noexcept nogil:
    """Their low halves must rise. They are kept, but the high halves may be shifted."""
    cdef Py_ssize_t k, at
    cdef uint64_t key, least = ~(<uint64_t>0), most = 0
    cdef int shift = 32
    if not 0 < n <= MOST_KEYS_TO_INSERT:
        for k in range(32, 64, 16):
            sort_by_digit(keys, spare, n, k, 8)
            sort_by_digit(spare, keys, n, k + 8, 8)
        return
    # One pass by the leading digit leaves little for insertion to do.
    for k in range(n):
        least, most = min(least, keys[k]), max(most, keys[k])
    while (most >> shift) - (least >> shift) >= 256:
        shift += 1
    least = least >> shift << shift
    for k in range(n):
        keys[k] -= least
    sort_by_digit(keys, spare, n, shift, 8)
    for k in range(n):
        key, at = spare[k], k
        while at and keys[at - 1] > key:
            keys[at] = keys[at - 1]
            at -= 1
        keys[at] = key


cdef inline void sort_by_digit(
    const uint64_t* keys, uint64_t* out, Py_ssize_t n, Py_ssize_t shift, int n_bits
) noexcept nogil:
    """One stable pass of a radix sort."""
    cdef uint32_t starts[256]
    cdef uint32_t count, total = 0, mask = (1 << n_bits) - 1
    cdef Py_ssize_t k
    memset(starts, 0, sizeof(uint32_t) << n_bits)
    for k in range(n):
        starts[keys[k] >> shift & mask] += 1
    for k in range(mask + 1):
        count, starts[k] = starts[k], total
        total += count
    for k in range(n):
        out[starts[keys[k] >> shift & mask]] = keys[k]
        starts[keys[k] >> shift & mask] += 1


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
