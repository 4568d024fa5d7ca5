"""A table as each row's bin in each bundle of columns. It suits tables of many rows.

A node keeps no rows of its own, only histograms of them. It has the same candidates as on a
BitView, so the two views give the same tree.
"""

cimport cython
from libc.string cimport memcpy, memset

from skgrove.tree_search.solver.runtime.platform cimport lowest_bit
from skgrove.tree_search.solver.runtime.row_sets cimport mix
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.views.screen cimport MOST_BINS

include "bin_sums.pxi"


@cython.final
cdef class HistogramView(View):
    def __init__(self, Bundles bundles):
        super().__init__(bundles.config)
        self.bundles = bundles
        self.split = <int32_t*>self.config.memory.take(self.config.n_splits, 4)

    def become_source(self):
        cdef int split
        self.hold_all_rows()
        self.size = self.config.n_splits
        for split in range(self.size):
            self.split[split] = split

    def fill(self, splits, Clock clock):
        """The bundles already hold the table."""

    def new_view(self, Clock clock):
        cdef SearchConfig config = self.config
        cdef HistogramView view = HistogramView(self.bundles)
        cdef Py_ssize_t n = config.n_splits
        view.clock, view.histograms = clock, BinSums(self.bundles, clock)
        view.sides[0], view.sides[1] = config.new_rows(), config.new_rows()
        view.offered = <int32_t*>config.memory.take(n, 4)
        view.own_candidates = <int32_t*>config.memory.take(n, 4)
        view.weights = <double*>config.memory.take(n, 8)
        view.overlaps = <double*>config.memory.take(n, 8)
        view.signatures = <uint64_t*>config.memory.take(n, 8)
        view.keys = <uint64_t*>config.memory.take(n, 8)
        view.seen = <int32_t*>config.memory.take(4 * n + 1, 4)
        view.first_rows_in = <uint64_t*>config.memory.take(count_all_bins(self.bundles), 8)
        config.plan_sums(&view.every_sum, 0, config.statistics.n_sums, False)
        config.plan_sums(&view.weight_only, 0, config.statistics.n_weights, True)
        return view

    def new_depth_two(self, Clock clock, screen, double room):
        return HistogramSolver(self, clock, screen)

    cdef int load(self, View parent, const uint64_t* rows, NodeSplits out) except -1 nogil:
        cdef Py_ssize_t k, at, first, n_sums = self.config.statistics.n_sums, done = 0
        cdef double n_left, n_before = -1
        cdef const double* left
        cdef const uint64_t* first_rows_in = NULL
        cdef uint64_t signature = 0
        cdef size_t mask = 1
        cdef int split, chain = -1
        self.n_loads += 1
        memcpy(self.rows, rows, 8 * self.config.n_words)
        memcpy(self.sums, out.sums, 8 * n_sums)
        self.size, self.n_offered = 0, (<HistogramView>parent).size
        memcpy(self.offered, (<HistogramView>parent).split, 4 * self.n_offered)
        self.histograms.clear(&self.every_sum)
        self.histograms.add(rows, NULL, 1)
        self._mark_first_rows()
        while mask < 2 * <size_t>self.n_offered:
            mask <<= 1
        memset(self.seen, -1, mask * sizeof(int32_t))

        for k in range(self.n_offered):
            split = self.offered[k]
            if self.bundles.chain_of[split] != chain:
                chain, signature, n_before = self.bundles.chain_of[split], 0, -1
                done = self.bundles.starts[chain]
                first_rows_in = self.first_rows_in
                first_rows_in += self.bundles.first_bin[self.bundles.bundle_of[chain]]
            for at in range(done, self.bundles.ends[split]):
                signature |= first_rows_in[self.bundles.left_bins[at]]
            left, done = self.histograms.left_of(split), self.bundles.ends[split]
            n_left, self.weights[k] = left[n_sums - 1], self.config.statistics.weight(left)
            self.signatures[k], self.own_candidates[k] = signature, -1
            if n_left == n_before:  # No row lies between this cut and the last.
                self.own_candidates[k] = self.own_candidates[k - 1]
                continue
            n_before = n_left
            if min(n_left, out.n_rows - n_left) < self.config.min_sup:
                continue
            first = self._first_alike(k, left, mask - 1)
            if first != k:
                if self.own_candidates[first] >= 0:
                    self.own_candidates[k] = self.own_candidates[first] + <int32_t>(
                        (signature ^ self.signatures[first]) & 1
                    )
            elif out.add(split, chain, left):
                self.split[self.size], self.own_candidates[k] = split, <int32_t>(2 * self.size)
                self.size += 1
        return self.clock.tick(50 * self.n_offered)

    cdef void _mark_first_rows(self) noexcept nogil:
        cdef Py_ssize_t word, row, bundle
        cdef uint64_t bits, mark = 1
        memset(self.first_rows_in, 0, 8 * count_all_bins(self.bundles))
        for word in range(self.config.n_words):
            bits = self.rows[word]
            while bits and mark:
                row = 64 * word + lowest_bit(bits)
                for bundle in range(self.bundles.size):
                    self.first_rows_in[
                        self.bundles.first_bin[bundle] + self.bundles.bins[bundle][row]
                    ] |= mark
                bits, mark = bits & (bits - 1), mark << 1
            if not mark:
                break
        self.first_rows = mark - 1

    cdef Py_ssize_t _first_alike(
        self, Py_ssize_t k, const double* left, size_t mask
    ) noexcept nogil:
        """The first of the parent's candidates to divide the rows as this one does, either way."""
        cdef bint is_swapped = self.signatures[k] & 1
        cdef uint64_t bits, key = self.signatures[k] ^ (self.first_rows if is_swapped else 0)
        cdef Py_ssize_t at
        cdef double value
        # Up to 64 rows, the key is the side itself.
        for at in range(self.config.statistics.n_sums if self._has_further_rows() else 0):
            value = (self.sums[at] - left[at] if is_swapped else left[at]) + 0.0
            memcpy(&bits, &value, 8)
            key = mix(key + bits)
        cdef size_t slot = mix(key) & mask
        self.keys[k] = key
        while self.seen[slot] >= 0:
            if self.keys[self.seen[slot]] == key and self._are_alike(self.seen[slot], k):
                return self.seen[slot]
            slot = (slot + 1) & mask
        self.seen[slot] = <int32_t>k
        return k

    cdef inline bint _has_further_rows(self) noexcept nogil:
        return self.sums[self.config.statistics.n_sums - 1] > 64

    cdef bint _are_alike(self, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
        """For two of the parent's candidates whose keys are equal."""
        if not self._has_further_rows():
            return True
        cdef uint8_t one[MOST_BINS]
        cdef uint8_t other[MOST_BINS]
        cdef int bundle = self.bundles.mark_left_bins(self.offered[first], one)
        cdef int other_bundle = self.bundles.mark_left_bins(self.offered[second], other)
        cdef const uint8_t* bins = self.bundles.bins[bundle]
        cdef const uint8_t* other_bins = self.bundles.bins[other_bundle]
        cdef uint8_t is_swapped = (self.signatures[first] ^ self.signatures[second]) & 1
        cdef Py_ssize_t k, row, n_sums = self.config.statistics.n_sums
        cdef const double* sums = self.histograms.sums + self.bundles.first_bin[bundle] * n_sums
        cdef uint64_t bits
        if bundle == other_bundle:
            for k in range(self.bundles.n_bins(bundle)):
                if one[k] ^ other[k] != is_swapped and sums[k * n_sums + n_sums - 1]:
                    return False
            return True
        for k in range(self.config.n_words):
            bits = self.rows[k]
            while bits:
                row, bits = 64 * k + lowest_bit(bits), bits & (bits - 1)
                if one[bins[row]] ^ other[other_bins[row]] != is_swapped:
                    return False
        return True

    cdef int _weigh_within(self, int split, double* out) except -1 nogil:
        """For each of the parent's candidates, the weight that is left of it and of a split."""
        cdef Py_ssize_t k
        self.split_rows(split, self.rows, self.sides[0], self.sides[1])
        cdef Py_ssize_t n_words = self.config.n_words
        cdef double n_left = self.config.kernels.count_bits(self.sides[0], NULL, n_words)
        cdef int side = 2 * n_left > self.sums[self.config.statistics.n_sums - 1]
        self.histograms.clear(&self.weight_only)
        self.histograms.add(self.sides[side], NULL, 1)
        for k in range(self.n_offered):
            out[k] = self.histograms.left_of(self.offered[k])[0]
            if side:
                out[k] = self.weights[k] - out[k]
        return 0

    cdef int find_overlaps(
        self, NodeSplits splits, Py_ssize_t candidate, double* out
    ) except -1 nogil:
        cdef Py_ssize_t k, n = 0
        self._weigh_within(self.split[candidate], self.overlaps)
        for k in range(self.n_offered):
            if n < self.size and self.offered[k] == self.split[n]:
                out[n] = self.overlaps[k]
                n += 1
        return 0

    cdef const double* weigh_for_parent(self, Py_ssize_t candidate) except NULL nogil:
        if candidate < 0:
            return self.weights
        self._weigh_within(self.offered[candidate], self.overlaps)
        return self.overlaps

    cdef void split_rows(
        self, int split, const uint64_t* rows, uint64_t* left, uint64_t* right
    ) noexcept nogil:
        cdef uint8_t goes_left[MOST_BINS]
        cdef const uint8_t* bins = self.bundles.bins[self.bundles.mark_left_bins(split, goes_left)]
        self.config.kernels.divide_rows(bins, goes_left, rows, self.config.n_rows, left, right)


include "histogram_solver.pxi"
