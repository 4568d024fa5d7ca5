"""A table as one bit for each row and split. It suits chains of few cuts."""

cimport cython
from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcpy, memset

from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.runtime.binned_rows cimport Chain, bin_of, read_chains
from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.kernels.dispatch cimport (
    FLOAT64,
    LANES,
    MATRIX_SLACK,
    WORD_ROWS,
    n_groups,
)
from skgrove.tree_search.solver.objectives.statistics cimport Scratch
from skgrove.tree_search.solver.runtime.row_sets cimport mix

import numpy as np


@cython.final
cdef class BitView(View):
    def __init__(self, SearchConfig config):
        super().__init__(config)
        self.updates_tables = True
        self.n_strips = n_groups(config.n_splits, LANES)
        self.matrix = <uint32_t*>config.memory.take(
            (config.n_rows + 1.0) * self.n_strips + MATRIX_SLACK, 4
        )
        self.split = <int32_t*>config.memory.take(self.n_strips * LANES, 4)

    def become_source(self):
        """Take the memory for the whole table; ``fill`` then writes it."""
        cdef SearchConfig config = self.config
        self.hold_all_rows()
        self.chain_of = <int32_t*>config.memory.take(config.n_splits, 4)
        self.goes_left = <uint64_t*>config.memory.take(
            self.n_strips * LANES, 8 * config.n_words
        )

    def fill(self, splits, Clock clock):
        cdef SearchConfig config = self.config
        cdef const int32_t[::1] n_cuts = splits.n_cuts
        cdef const uint8_t[:, ::1] bits = np.ascontiguousarray(splits.bits)
        cdef Chain* chains = NULL
        cdef const Py_ssize_t[::1] order = config.statistics.order
        cdef Py_ssize_t chain, word, row, _
        if splits.ranks:
            chains = <Chain*>config.memory.take(config.n_chains, sizeof(Chain))
            read_chains(splits, chains)
        for chain in range(config.n_chains):
            for _ in range(n_cuts[chain]):
                self.split[self.n_columns] = self.n_columns
                self.chain_of[self.n_columns] = chain
                self.n_columns += 1
        with nogil:
            for word in range(config.n_words):
                for row in range(64 * word, min(64 * word + 64, config.n_rows)):
                    write_row(
                        self.matrix + row * self.n_strips, chains, config.n_chains, bits, order[row]
                    )
                transpose(self.matrix, config.n_rows, self.n_strips, word, self.goes_left)
                clock.tick(64 * 15 * self.n_strips)

    def new_view(self, Clock clock):
        cdef SearchConfig config = self.config
        cdef BitView view = BitView(config)
        cdef Py_ssize_t k, n_sums = config.statistics.n_sums
        cdef Py_ssize_t n_lanes = n_groups(config.n_splits, LANES) * LANES
        cdef Py_ssize_t n_words = config.n_rows // WORD_ROWS + config.statistics.n_strata + 1
        view.clock, view.packing = clock, Packing(config)
        view.chain_of, view.goes_left = self.chain_of, self.goes_left
        view.lane_of = <int32_t*>config.memory.take(n_lanes, 4)
        view.own_candidates = <int32_t*>config.memory.take(n_lanes, 4)
        view.margins = <double*>config.memory.take(n_lanes, 8 * n_sums)
        view.left_sums = config.new_sums()
        view.keep = <uint32_t*>config.memory.take(n_lanes // LANES, 4)
        view.factors = <uint32_t*>config.memory.take(n_words, 4)
        view.signatures = <uint32_t*>config.memory.take(n_lanes, 4)
        view.seen = <int32_t*>config.memory.take(4 * n_lanes + 1, 4)
        for k in range(n_words):
            view.factors[k] = <uint32_t>(mix(mix(k + 1)) >> 16) | 1
        config.plan_sums(&view.every_sum, 0, n_sums, False)
        config.plan_sums(&view.weight_only, 0, config.statistics.n_weights, True)
        config.plan_sums(&view.count_only, n_sums - 1, n_sums, True)
        return view

    def new_depth_two(self, Clock clock, screen, double room):
        return PairTable(self, clock, room)

    cdef int load(self, View parent, const uint64_t* rows, NodeSplits out) except -1 nogil:
        cdef const Packed* packed = &self.packing.packed
        cdef Py_ssize_t k, n_sums = self.config.statistics.n_sums
        cdef double n_rows = out.sums[n_sums - 1], n_left
        cdef const TablePlan* plan = &self.every_sum if out.needs_sums else &self.count_only
        cdef Py_ssize_t n_channels = plan.layout.n_channels
        cdef const double* margins
        cdef uint32_t all_rows = 0, mask = 1
        cdef int lane, first, split, n_lanes = (<BitView>parent).n_columns
        self.n_loads += 1
        memcpy(self.rows, rows, 8 * self.config.n_words)
        memcpy(self.sums, out.sums, 8 * n_sums)
        self.packing.pack(rows, NULL, (<BitView>parent).matrix, (<BitView>parent).n_strips)
        self.clock.tick(packed.n_words * n_lanes + 1000)
        self._sum_margins(plan, -1)

        self.config.kernels.sign(packed, self.factors, self.signatures)
        for k in range(packed.n_words):
            all_rows += real_rows(packed, k, self.config.n_rows) * self.factors[k]
        while mask < 2 * <uint32_t>n_lanes:
            mask <<= 1
        memset(self.seen, -1, mask * sizeof(int32_t))
        memset(self.keep, 0, packed.n_strips * sizeof(uint32_t))
        self.n_columns = 0
        for lane in range(n_lanes):
            margins = self.margins + lane // LANES * n_channels * LANES + lane % LANES
            n_left = margins[(n_channels - 1) * LANES]
            self.own_candidates[lane] = -1
            if min(n_left, n_rows - n_left) < self.config.min_sup:
                continue
            first = self._first_alike(lane, all_rows, mask - 1)
            if first != lane:
                if self.own_candidates[first] >= 0:
                    self.own_candidates[lane] = self.own_candidates[first]
                    self.own_candidates[lane] += are_opposite(packed, first, lane)
                continue
            for k in range(n_channels):
                self.left_sums[n_sums - n_channels + k] = margins[k * LANES]
            split = (<BitView>parent).split[lane]
            if not out.add(split, self.chain_of[split], self.left_sums):
                continue
            self.keep[lane // LANES] |= <uint32_t>1 << lane % LANES
            self.split[self.n_columns], self.lane_of[self.n_columns] = split, lane
            self.own_candidates[lane] = 2 * self.n_columns
            self.n_columns += 1

        self.n_strips = n_groups(self.n_columns, LANES)
        if not out.sides_are_leaves:
            memset(self.matrix + self.config.n_rows * self.n_strips, 0, 4 * self.n_strips)
            self.config.kernels.select_columns(
                packed, (<BitView>parent).matrix, self.keep, self.matrix, self.n_strips
            )
        return 0

    cdef void _sum_margins(self, const TablePlan* plan, int within) noexcept nogil:
        cdef const Packed* packed = &self.packing.packed
        cdef int n_channels = plan.layout.n_channels
        cdef int n_terms = self.packing.make_terms(plan)
        memset(self.margins, 0, sizeof(double) * LANES * packed.n_strips * n_channels)
        self.config.kernels.cells[<int>FLOAT64].add_margins(
            self.margins, n_channels, packed, within, self.packing.terms, n_terms
        )

    cdef int _first_alike(self, int lane, uint32_t all_rows, uint32_t mask) noexcept nogil:
        """The first column that divides the rows as this one does, either way round."""
        cdef const Packed* packed = &self.packing.packed
        if column(packed, lane)[0] & 1:
            self.signatures[lane] = all_rows - self.signatures[lane]
        cdef uint32_t slot = <uint32_t>mix(self.signatures[lane]) & mask
        while self.seen[slot] >= 0:
            if self.signatures[self.seen[slot]] == self.signatures[lane]:
                if self._are_alike(packed, self.seen[slot], lane):
                    return self.seen[slot]
            slot = (slot + 1) & mask
        self.seen[slot] = lane
        return lane

    cdef bint _are_alike(self, const Packed* packed, int a, int b) noexcept nogil:
        cdef const uint16_t* first = column(packed, a)
        cdef const uint16_t* second = column(packed, b)
        cdef bint is_swapped = are_opposite(packed, a, b)
        cdef Py_ssize_t word
        for word in range(packed.n_words):
            if first[word * LANES] ^ second[word * LANES] != (
                real_rows(packed, word, self.config.n_rows) if is_swapped else 0
            ):
                return False
        return True

    cdef int find_overlaps(
        self, NodeSplits splits, Py_ssize_t candidate, double* out
    ) except -1 nogil:
        cdef const double* weights = self.weigh_for_parent(self.lane_of[candidate])
        cdef int k
        for k in range(self.n_columns):
            out[k] = weights[self.lane_of[k]]
        return 0

    cdef const double* weigh_for_parent(self, Py_ssize_t candidate) except NULL nogil:
        self._sum_margins(&self.weight_only, <int>candidate)
        return self.margins

    cdef int bound_leaves(self, NodeSplits splits, Scratch* scratch) except -1 nogil:
        return self.config.loss.bound_leaves(
            self.rows, self.matrix, self.n_columns, splits.lower, scratch, self.clock
        )

    cdef void split_rows(
        self, int split, const uint64_t* rows, uint64_t* left, uint64_t* right
    ) noexcept nogil:
        cdef Py_ssize_t word, n_words = self.config.n_words
        cdef const uint64_t* goes_left = self.goes_left + split * n_words
        for word in range(n_words):
            left[word] = rows[word] & goes_left[word]
            right[word] = rows[word] & ~goes_left[word]


cdef inline const uint16_t* column(const Packed* packed, int lane) noexcept nogil:
    return packed.lanes + lane // LANES * packed.n_words * LANES + lane % LANES


cdef inline bint are_opposite(const Packed* packed, int a, int b) noexcept nogil:
    """Whether two columns send the first row different ways."""
    return (column(packed, a)[0] ^ column(packed, b)[0]) & 1


cdef inline uint16_t real_rows(
    const Packed* packed, Py_ssize_t word, Py_ssize_t filler
) noexcept nogil:
    """The bits of a word that are not padding."""
    cdef int n = WORD_ROWS
    while packed.rows[word * WORD_ROWS + n - 1] == filler:
        n -= 1
    return (1 << n) - 1


cdef inline void write_row(
    uint32_t* out,
    const Chain* chains,
    size_t n_chains,
    const uint8_t[:, ::1] bits,
    Py_ssize_t row,
) noexcept nogil:
    """``chains`` is NULL if the splits are all bits."""
    cdef size_t k, bit, first = 0
    cdef const Chain* chain
    if chains == NULL:
        for k in range(<size_t>bits.shape[1]):
            out[k // 4] |= <uint32_t>bits[row, k] << 8 * (k % 4)
        return
    for k in range(n_chains):
        chain, bit = chains + k, chains[k].bit
        if chain.ranks == NULL:
            out[first // LANES] |= <uint32_t>(bits[row, bit // 8] >> bit % 8 & 1) << first % LANES
        else:
            set_bits(out, first + chain.ranks[bin_of(&chain.column, row)], first + chain.n_cuts)
        first += chain.n_cuts


cdef inline void set_bits(uint32_t* out, size_t start, size_t end) noexcept nogil:
    cdef size_t n
    while start < end:
        n = min(end - start, LANES - start % LANES)
        out[start // LANES] |= <uint32_t>(((<uint64_t>1 << n) - 1) << start % LANES)
        start += n


cdef void transpose(
    const uint32_t* matrix, Py_ssize_t n_rows, Py_ssize_t n_strips, Py_ssize_t word, uint64_t* out
) noexcept nogil:
    """One word, from bits by row to bits by split, swapping ever smaller blocks of 64 x 32."""
    cdef Py_ssize_t strip, k, size, n_words = n_groups(n_rows, 64)
    cdef uint64_t block[32]
    cdef uint64_t mask, swapped
    for strip in range(n_strips):
        memset(block, 0, sizeof(block))
        for k in range(min(64, n_rows - 64 * word)):
            block[k % 32] |= <uint64_t>matrix[(64 * word + k) * n_strips + strip] << (k & 32)
        size, mask = 16, 0x0000FFFF0000FFFFULL
        while size:
            for k in range(32):
                if not k & size:
                    swapped = (block[k] >> size ^ block[k + size]) & mask
                    block[k] ^= swapped << size
                    block[k + size] ^= swapped
            size >>= 1
            mask ^= mask << size
        for k in range(LANES):
            out[(strip * LANES + k) * n_words + word] = block[k]


include "packing.pxi"
include "pair_table.pxi"
