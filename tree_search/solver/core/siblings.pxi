"""Bounds from one node's splits to those of its siblings; frame.pxd has the interface.

A node is one side of a split a of the parent, and its own sides are those of a further
split b. If a' divides the rows nearly as a does, the rows (a, b) are nearly the rows (a', b).
That often rules b out under a even where a' as a whole cannot rule a out, since most splits
are far from the best.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

cdef enum:
    # The number of solved siblings whose bounds a node takes. More would prune little more.
    MOST_SIMILAR = 4
    MOST_BYTES = 1 << 23


@cython.final
cdef class Siblings:
    def __init__(self, SearchConfig config):
        cdef Py_ssize_t k, n = config.n_splits
        cdef double room = min(<double>MOST_BYTES, config.memory.limit / 256)
        self.config = config
        self.capacity = <Py_ssize_t>min(2 * n, room // (24 * n + sizeof(Record)))
        self.records = <Record*>config.memory.take(self.capacity, sizeof(Record))
        cdef double* numbers = <double*>config.memory.take(self.capacity, 24 * n)
        for k in range(self.capacity):
            self.records[k].weight_left = numbers + 3 * k * n
            self.records[k].bounds[0] = numbers + (3 * k + 1) * n
            self.records[k].bounds[1] = numbers + (3 * k + 2) * n

    cdef void follow(self, uint64_t n_loads, Py_ssize_t n_candidates) noexcept nogil:
        if n_loads != self.n_loads:
            self.n_loads, self.n_candidates, self.n_opened = n_loads, n_candidates, 0

    cdef int open(self, int node, int depth, View view, NodeSplits splits) except -1 nogil:
        cdef Record* own = self.records + self.n_opened % self.capacity
        cdef const Record* other
        cdef const Record* similar[MOST_SIMILAR + 1]
        cdef double promises[MOST_SIMILAR + 1]
        cdef double promise
        cdef double* known
        cdef Py_ssize_t k, at, n_similar = 0, n = self.n_candidates
        cdef int side
        self.current = own
        self.n_opened += 1
        own.node, own.depth, own.weight, own.lower = node, depth, splits.weight, 0
        memcpy(own.weight_left, view.weigh_for_parent(-1), 8 * n)
        for side in range(2):
            memset(own.bounds[side], 0, 8 * n)

        for k in range(min(self.n_opened, self.capacity)):
            other = self.records + k
            if other == own or other.depth < depth:
                continue
            promise = other.lower - self.config.laws.slope * (
                other.weight - self._shared_weight(other)
            )
            at = n_similar
            while at and promises[at - 1] < promise:
                promises[at], similar[at] = promises[at - 1], similar[at - 1]
                at -= 1
            promises[at], similar[at] = promise, other
            n_similar = min(n_similar + 1, MOST_SIMILAR)
        for k in range(n_similar):
            self._take_similar(similar[k], view)

        for k in range(n):
            at = view.own_candidates[k]
            for side in range(2 if at >= 0 else 0):
                known = splits.side_bound(side ^ (at & 1), splits.n_layers, at // 2)
                known[0] = max(known[0], own.bounds[side][k])
        return 0

    cdef void close(self, View view, NodeSplits splits, double lower) noexcept nogil:
        cdef Py_ssize_t k, at
        cdef int side
        self.current.lower = lower
        for k in range(self.n_candidates):
            at = view.own_candidates[k]
            for side in range(2 if at >= 0 else 0):
                self.current.bounds[side][k] = splits.side_bound(
                    side ^ (at & 1), splits.n_layers, at // 2
                )[0]

    cdef inline double _shared_weight(self, const Record* other) noexcept nogil:
        cdef double on_left = self.current.weight_left[other.node // 2]
        return self.current.weight - on_left if other.node % 2 else on_left

    cdef int _take_similar(self, const Record* other, View view) except -1 nogil:
        # best(B) >= best(A) - slope * weight(A without B), as in NodeSplits.spread.
        cdef Record* own = self.current
        cdef const double* overlap = view.weigh_for_parent(other.node // 2)
        cdef double shared = self._shared_weight(other), slack = self.config.loss.slack
        cdef double slope = self.config.laws.slope, left, right, bound
        cdef double most_outside = 0 if self.config.has_minimum else INFINITY
        cdef Py_ssize_t k
        for k in range(self.n_candidates):
            left = own.weight_left[k] - overlap[k] if other.node % 2 else overlap[k]
            right = shared - left
            bound = other.bounds[0][k] - slack - slope * (other.weight_left[k] - left)
            if own.weight_left[k] - left <= most_outside:
                own.bounds[0][k] = max(own.bounds[0][k], bound)
            bound = other.bounds[1][k] - slack - slope * (
                other.weight - other.weight_left[k] - right
            )
            if own.weight - own.weight_left[k] - right <= most_outside:
                own.bounds[1][k] = max(own.bounds[1][k], bound)
        return 0
