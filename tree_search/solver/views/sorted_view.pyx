"""A table as its rows in the order of each chain. It suits chains of many cuts."""

cimport cython
from libc.string cimport memcpy, memset

from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.objectives.loss cimport Cuts
from skgrove.tree_search.solver.objectives.statistics cimport Part, Scratch
from skgrove.tree_search.solver.runtime.row_sets cimport has_row, list_rows
from skgrove.tree_search.solver.runtime.platform cimport lowest_bit

import numpy as np

# Of so many times fewer rows than the parent's, sorting is quicker than sifting its lists.
cdef Py_ssize_t FEW_TO_SORT = 16
cdef Py_ssize_t LEAST_TO_SPARE = 4096


@cython.final
cdef class SortedView(View):
    def __init__(self, SearchConfig config):
        super().__init__(config)
        # Narrowing writes one entry past those that it keeps.
        self.stride = config.n_rows + 1
        self.sorted_rows = <int32_t*>config.memory.take(config.n_chains, 4 * self.stride)
        self.sorted_codes = <int32_t*>config.memory.take(config.n_chains, 4 * self.stride)

    def become_source(self):
        """Take the memory for the whole table; ``fill`` then writes it."""
        cdef SearchConfig config = self.config
        self.hold_all_rows()
        self.codes = <int32_t*>config.memory.take(config.n_chains, 4 * config.n_rows)
        self.first_split = <int32_t*>config.memory.take(config.n_chains + 1, 4)
        self.chain_of = <int32_t*>config.memory.take(config.n_splits, 4)
        self.n_values = config.statistics.n_parts // config.statistics.n_strata - 1
        self.row_values = <double*>config.memory.take(config.n_rows, 8 * self.n_values)
        self.row_sums = <int32_t*>config.memory.take(config.n_rows, 4 * self.n_values)

    def fill(self, splits, Clock clock):
        cdef SearchConfig config = self.config
        cdef Py_ssize_t chain, split
        self.n_rows = config.n_rows
        for chain, n_cuts in enumerate(splits.n_cuts):
            self.first_split[chain + 1] = self.first_split[chain] + n_cuts
            for split in range(self.first_split[chain], self.first_split[chain + 1]):
                self.chain_of[split] = chain
            codes = splits.codes_of(chain, config.statistics.order)
            # Narrow integers are sorted by radix.
            rows = np.argsort(codes.astype(np.min_scalar_type(n_cuts)), kind="stable")
            write(self.codes + chain * self.n_rows, codes)
            write(self.sorted_rows + chain * self.stride, rows)
            write(self.sorted_codes + chain * self.stride, codes[rows])
            clock.tick(30 * self.n_rows)
        fill_row_values(self)

    def new_view(self, Clock clock):
        cdef SearchConfig config = self.config
        cdef SortedView view = SortedView(config)
        view.clock, view.codes, view.n_values = clock, self.codes, self.n_values
        view.first_split, view.chain_of = self.first_split, self.chain_of
        view.row_values, view.row_sums = self.row_values, self.row_sums
        view.is_member = <uint8_t*>config.memory.take(config.n_rows, 1)
        view.spare_rows = <int32_t*>config.memory.take(config.n_rows // FEW_TO_SORT + 1, 8)
        view.left_weights = <double*>config.memory.take(config.n_rows, 8)
        view.left_sums = config.new_sums()
        return view

    def new_depth_two(self, Clock clock, screen, double room):
        return Sweep(self, clock)

    cdef int narrow(self, SortedView parent, const uint64_t* rows) except -1 nogil:
        cdef Py_ssize_t chain, k, n = 0, n_before = parent.n_rows
        cdef const int32_t* from_rows
        cdef const int32_t* from_codes
        cdef int32_t* to_rows
        cdef int32_t* to_codes
        cdef int32_t row
        cdef uint8_t* is_member = self.is_member
        memcpy(self.rows, rows, 8 * self.config.n_words)
        if n_before >= LEAST_TO_SPARE:
            n = self.config.kernels.count_bits(rows, NULL, self.config.n_words)
            if n * FEW_TO_SORT <= n_before:
                return self._sort_afresh()
        for k in range(n_before):
            is_member[parent.sorted_rows[k]] = has_row(rows, parent.sorted_rows[k])
        for chain in range(self.config.n_chains):
            from_rows = parent.sorted_rows + chain * self.stride
            from_codes = parent.sorted_codes + chain * self.stride
            to_rows = self.sorted_rows + chain * self.stride
            to_codes = self.sorted_codes + chain * self.stride
            n = 0
            for k in range(n_before):
                row = from_rows[k]
                to_rows[n], to_codes[n] = row, from_codes[k]
                n += is_member[row]
            self.clock.tick(n_before)
        self.n_rows = n
        return 0

    cdef int _sort_afresh(self) except -1 nogil:
        """By radix, which leaves rows of equal code rising, as in the source."""
        cdef Py_ssize_t chain, k, n_cuts
        cdef Py_ssize_t n = list_rows(self.rows, NULL, 0, self.config.n_rows, self.spare_rows)
        cdef int32_t* other = self.spare_rows + n
        cdef int32_t* rows
        cdef const int32_t* codes
        cdef int shift
        for chain in range(self.config.n_chains):
            rows = self.sorted_rows + chain * self.stride
            codes = self.codes + chain * self.config.n_rows
            n_cuts, shift = self.first_split[chain + 1] - self.first_split[chain], 8
            sort_by_byte(self.spare_rows, n, codes, 0, rows)
            while n_cuts >> shift:
                memcpy(other, rows, n * sizeof(int32_t))
                sort_by_byte(other, n, codes, shift, rows)
                shift += 8
            for k in range(n):
                self.sorted_codes[chain * self.stride + k] = codes[rows[k]]
            self.clock.tick(10 * n + 500)
        self.n_rows = n
        return 0

    cdef int load(self, View parent, const uint64_t* rows, NodeSplits out) except -1 nogil:
        self.narrow(<SortedView>parent, rows)
        cdef Py_ssize_t chain, k, at, min_sup = self.config.min_sup
        cdef int n_sums = self.config.statistics.n_sums
        cdef const int32_t* sorted_rows
        cdef const int32_t* codes
        for chain in range(self.config.n_chains):
            sorted_rows = self.sorted_rows + chain * self.stride
            codes = self.sorted_codes + chain * self.stride
            memset(self.left_sums, 0, n_sums * sizeof(double))
            for k in range(self.n_rows - min_sup):
                for at in range(
                    <Py_ssize_t>sorted_rows[k] * self.n_values,
                    <Py_ssize_t>(sorted_rows[k] + 1) * self.n_values,
                ):
                    self.left_sums[self.row_sums[at]] += self.row_values[at]
                if codes[k] != codes[k + 1] and k + 1 >= min_sup:
                    self.left_sums[n_sums - 1] = k + 1
                    out.add(self.first_split[chain] + codes[k], <int>chain, self.left_sums)
            self.clock.tick(20 * self.n_rows)
        return 0

    cdef int find_overlaps(
        self, NodeSplits splits, Py_ssize_t candidate, double* out
    ) except -1 nogil:
        cdef Py_ssize_t k, at = 0, n_left = splits.n_left[candidate]
        cdef int chain = splits.chain[candidate]
        cdef const int32_t* rows = self.sorted_rows + chain * self.stride
        cdef double* weights = self.left_weights
        cdef double total = 0
        for k in range(self.n_rows):
            weights[rows[k]] = self.config.statistics.row_weights[rows[k]] if k < n_left else 0
        chain = -1
        for k in range(splits.size):
            if splits.chain[k] != chain:
                chain, at, total = splits.chain[k], 0, 0
                rows = self.sorted_rows + chain * self.stride
            while at < splits.n_left[k]:
                total += weights[rows[at]]
                at += 1
            out[k] = total
        return 0

    cdef int bound_leaves(self, NodeSplits splits, Scratch* scratch) except -1 nogil:
        cdef Py_ssize_t span[2]
        cdef Cuts cuts
        span[1] = 0
        while span[1] < splits.size:
            splits.find_chain(span[1], span)
            cuts.sorted_rows = self.sorted_rows + splits.chain[span[0]] * self.stride
            cuts.n_left, cuts.n_cuts = splits.n_left + span[0], span[1] - span[0]
            cuts.bounds[0], cuts.bounds[1] = splits.lower[0] + span[0], splits.lower[1] + span[0]
            self.config.loss.bound_cuts(self.rows, &cuts, scratch)
            self.clock.tick(30 * self.n_rows)
        return 0

    cdef void split_rows(
        self, int split, const uint64_t* rows, uint64_t* left, uint64_t* right
    ) noexcept nogil:
        cdef int bit, chain = self.chain_of[split], cut = split - self.first_split[chain]
        cdef const int32_t* codes = self.codes + chain * self.config.n_rows
        cdef uint64_t bits, goes_left
        cdef Py_ssize_t word
        for word in range(self.config.n_words):
            bits, goes_left = rows[word], 0
            while bits:
                bit = lowest_bit(bits)
                goes_left |= <uint64_t>(codes[64 * word + bit] <= cut) << bit
                bits &= bits - 1
            left[word], right[word] = goes_left, rows[word] & ~goes_left


cdef void sort_by_byte(
    const int32_t* rows, Py_ssize_t n, const int32_t* codes, int shift, int32_t* out
) noexcept nogil:
    cdef int32_t ends[256]
    cdef Py_ssize_t k
    memset(ends, 0, sizeof(ends))
    for k in range(n):
        ends[codes[rows[k]] >> shift & 255] += 1
    for k in range(1, 256):
        ends[k] += ends[k - 1]
    for k in reversed(range(n)):
        ends[codes[rows[k]] >> shift & 255] -= 1
        out[ends[codes[rows[k]] >> shift & 255]] = rows[k]


cdef int write(int32_t* out, values) except -1:
    np.asarray(<int32_t[:len(values)]>out)[:] = values
    return 0


cdef void fill_row_values(SortedView view) noexcept:
    """Every stratum has as many parts, and those of the row count come last."""
    cdef SearchConfig config = view.config
    cdef const Part* part
    cdef Py_ssize_t k, row, at
    for k in range(view.n_values * config.statistics.n_strata):
        part = config.statistics.parts + k
        for row in range(
            config.statistics.stratum_starts[part.stratum],
            config.statistics.stratum_starts[part.stratum + 1],
        ):
            at = row * view.n_values + k // config.statistics.n_strata
            view.row_sums[at] = part.sum
            view.row_values[at] = part.weight * (part.values[row] if part.values else 1)


include "sweep.pxi"
