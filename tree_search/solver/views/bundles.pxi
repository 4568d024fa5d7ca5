"""The table as bundles of columns, at one byte a cell; screen.pxd has the interface.

A histogram costs one addition for each row and pair of bundles. So neighbouring columns of few
bins are joined while their rows have few combinations, as those of a one-hot code do.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from skgrove.tree_search.solver.runtime.binned_rows cimport (
    BinColumn,
    Chain,
    bin_column,
    bin_of,
    read_chains,
)

import numpy as np

cdef enum:
    MOST_COLUMNS_IN_BUNDLE = 32
    MOST_JOINT_BINS = 64
    # From so many rows, a column is read in place even if its bins are finer than its chains.
    ROWS_WORTH_NO_COPY = 100_000


@cython.final
cdef class Bundles:
    """Joins columns up to ``most_joint_bins``. No column may have over 256 merged bins."""

    def __init__(self, SearchConfig config, splits, int most_joint_bins, Clock clock):
        cdef Py_ssize_t n_chains = config.n_chains
        self.config, self.splits = config, splits
        most_joint_bins = min(max(most_joint_bins, 2), MOST_JOINT_BINS)
        self.bins = <const uint8_t**>config.memory.take(n_chains, sizeof(uint8_t*))
        self.first_bin = <int32_t*>config.memory.take(n_chains + 1, 4)
        self.bundle_of = <int32_t*>config.memory.take(n_chains, 4)
        self.chain_of = <int32_t*>config.memory.take(config.n_splits, 4)
        self.starts = <Py_ssize_t*>config.memory.take(n_chains, sizeof(Py_ssize_t))
        self.ends = <Py_ssize_t*>config.memory.take(config.n_splits, sizeof(Py_ssize_t))
        self.left_bins = <uint8_t*>config.memory.take(
            len(splits.ranks) * <int>MOST_BINS + splits.n_bits * most_joint_bins, 1
        )
        Bundler(self, most_joint_bins, clock).run()

    cdef int mark_left_bins(self, int split, uint8_t* goes_left) noexcept nogil:
        cdef int chain = self.chain_of[split]
        cdef Py_ssize_t k
        memset(goes_left, 0, MOST_BINS)
        for k in range(self.starts[chain], self.ends[split]):
            goes_left[self.left_bins[k]] = 1
        return self.bundle_of[chain]


@cython.final
@cython.internal
cdef class Bundler:
    """Fills a ``Bundles``, column by column. One bundle at a time is open to further columns."""

    cdef Bundles bundles
    cdef Clock clock
    cdef int most_joint_bins
    cdef Py_ssize_t n_rows
    cdef const int32_t* order  # NULL if the solver keeps the caller's order
    cdef Chain* chains
    cdef const Py_ssize_t[::1] first_splits
    cdef int n_splits  # of the chains that have been listed for the next bundle

    # The column in hand: each row's merged bin, and one of the caller's bins for each of those.
    cdef uint8_t[::1] column
    cdef int32_t examples[MOST_BINS]

    # The open bundle: each row's bin, its columns' chains, and their examples for each bin.
    cdef uint8_t* joint
    cdef int n_joint
    cdef list members
    cdef int32_t member_examples[MOST_COLUMNS_IN_BUNDLE][MOST_BINS]

    def __init__(self, Bundles bundles, int most_joint_bins, Clock clock):
        cdef SearchConfig config = bundles.config
        cdef const int32_t[::1] order
        self.bundles, self.most_joint_bins, self.clock = bundles, most_joint_bins, clock
        self.n_rows, self.members = config.n_rows, []
        self.column = np.empty(config.n_rows, dtype=np.uint8)
        self.first_splits = bundles.splits.n_cuts.cumsum(dtype=np.intp) - bundles.splits.n_cuts
        self.chains = <Chain*>config.memory.take(config.n_chains, sizeof(Chain))
        read_chains(bundles.splits, self.chains)
        if config.statistics.reordering is not None:
            order = config.statistics.reordering
            self.order = &order[0]

    def run(self):
        splits = self.bundles.splits
        by_column = {}
        for chain, column in enumerate(splits.chain_columns.tolist()):
            by_column.setdefault(column, []).append(chain)
        self._add_bits(by_column.pop(-1, []), splits.bits)
        for column, chains in by_column.items():
            self._add_column(chains, splits.columns[column], splits.merged_bins[column])
        self._close_joint()

    cdef int _add_bits(self, list chains, const uint8_t[:, :] bits) except -1:
        cdef uint8_t[::1] byte = np.empty(self.n_rows if chains else 0, dtype=np.uint8)
        cdef uint8_t* column = &self.column[0]
        cdef Py_ssize_t bit, row
        for bit in range(len(chains)):
            for row in range(0 if bit % 8 else self.n_rows):
                byte[row] = bits[self.order[row] if self.order else row, bit // 8]
            for row in range(self.n_rows):
                column[row] = byte[row] >> bit % 8 & 1
            self.examples[0], self.examples[1] = 1, 0  # A bit's examples are its ranks.
            self._join([chains[bit]], 2)
        return 0

    cdef int _add_column(self, list chains, array, const int32_t[::1] merged) except -1:
        cdef BinColumn source = bin_column(array)
        cdef Py_ssize_t k, n_bins = 0
        cdef bint is_usable = source.width == 1 and self.order == NULL
        is_usable &= merged.shape[0] <= MOST_BINS
        memset(self.examples, 0, sizeof(self.examples))
        for k in range(merged.shape[0]):
            if merged[k] >= MOST_BINS:
                raise ValueError("A bundle cannot hold so many bins.")
            self.examples[merged[k]], n_bins = <int32_t>k, max(n_bins, merged[k] + 1)
            is_usable &= merged[k] == k or self.n_rows >= ROWS_WORTH_NO_COPY
        cdef bint is_small = 2 * n_bins <= self.most_joint_bins
        cdef uint8_t* out = &self.column[0] if is_small else <uint8_t*>source.bins
        if is_small or not is_usable:
            if not is_small:
                out = <uint8_t*>self.bundles.config.memory.take(self.n_rows, 1)
            copy_merged(source, &merged[0], self.order, self.n_rows, out)
            self.clock.tick(2 * self.n_rows)
        if is_small:
            return self._join(chains, <int>n_bins)
        cdef int n_held = <int>(merged.shape[0] if is_usable else n_bins)
        for k in range(n_held if is_usable else 0):
            self.examples[k] = <int32_t>k
        self._list_left_bins(chains, self.examples, n_held)
        self._append(out, n_held, <int>n_bins)
        return 0

    cdef int _join(self, list chains, int n_bins) except -1:
        """Put the column in hand into the open bundle, or else into a new one."""
        cdef uint8_t numbers[MOST_JOINT_BINS * MOST_JOINT_BINS]
        cdef const uint8_t* column = &self.column[0]
        cdef uint8_t* joint = self.joint
        cdef Py_ssize_t row, pair, k, n_rows = self.n_rows, n_members = len(self.members)
        cdef int n_joint = 0
        self.clock.tick(3 * n_rows)
        if n_members:
            memset(numbers, 0, self.n_joint * n_bins)
            for row in range(n_rows):
                numbers[joint[row] * n_bins + column[row]] = 1
            for pair in range(self.n_joint * n_bins):
                n_joint += numbers[pair]
        if n_members == 0 or n_members == MOST_COLUMNS_IN_BUNDLE or (
            n_joint > self.most_joint_bins
        ):
            self._close_joint()
            self.joint = <uint8_t*>self.bundles.config.memory.take(n_rows, 1)
            memcpy(self.joint, column, n_rows)
            memcpy(self.member_examples[0], self.examples, sizeof(self.examples))
            self.n_joint, self.members = n_bins, [chains]
            return 0

        cdef int32_t before[MOST_COLUMNS_IN_BUNDLE][MOST_BINS]
        memcpy(before, self.member_examples, n_members * sizeof(self.examples))
        n_joint = 0
        for pair in range(self.n_joint * n_bins):
            if numbers[pair]:
                for k in range(n_members):
                    self.member_examples[k][n_joint] = before[k][pair // n_bins]
                self.member_examples[n_members][n_joint] = self.examples[pair % n_bins]
                numbers[pair] = n_joint
                n_joint += 1
        for row in range(n_rows):
            joint[row] = numbers[joint[row] * n_bins + column[row]]
        self.n_joint = n_joint
        self.members.append(chains)
        return 0

    cdef int _close_joint(self) except -1:
        cdef Py_ssize_t k
        for k in range(len(self.members)):
            self._list_left_bins(self.members[k], self.member_examples[k], self.n_joint)
        if self.members:
            self._append(self.joint, self.n_joint, self.n_joint)
        return 0

    cdef int _list_left_bins(self, list chains, const int32_t* examples, int n_bins) except -1:
        """For chains of the bundle that will be appended next."""
        cdef Bundles bundles = self.bundles
        cdef const Chain* own
        cdef Py_ssize_t* ends
        cdef Py_ssize_t chain, cut, count
        cdef int32_t ranks[MOST_BINS]
        cdef int bin
        for chain in chains:
            own, ends = self.chains + chain, bundles.ends + self.first_splits[chain]
            bundles.bundle_of[chain], bundles.starts[chain] = bundles.size, bundles.n_left_bins
            # This is a counting sort, which leaves each cut's end in the place of its start.
            for bin in range(n_bins):
                ranks[bin] = own.ranks[examples[bin]] if own.ranks else examples[bin]
                if ranks[bin] < own.n_cuts:
                    ends[ranks[bin]] += 1
            for cut in range(own.n_cuts):
                bundles.chain_of[self.first_splits[chain] + cut] = <int32_t>chain
                count, ends[cut] = ends[cut], bundles.n_left_bins
                bundles.n_left_bins += count
            for bin in range(n_bins):
                if ranks[bin] < own.n_cuts:
                    bundles.left_bins[ends[ranks[bin]]] = bin
                    ends[ranks[bin]] += 1
            self.n_splits += own.n_cuts
        return 0

    cdef void _append(self, const uint8_t* bins, int n_bins, int n_merged) noexcept:
        cdef Bundles bundles = self.bundles
        bundles.bins[bundles.size] = bins
        bundles.first_bin[bundles.size + 1] = bundles.first_bin[bundles.size] + n_bins
        bundles.size += 1
        bundles.n_merged_bins += n_merged
        bundles.most_bins = max(bundles.most_bins, n_merged)
        bundles.most_splits, self.n_splits = max(bundles.most_splits, self.n_splits), 0


cdef void copy_merged(
    BinColumn source, const int32_t* merged, const int32_t* order, Py_ssize_t n, uint8_t* out
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(n):
        out[row] = <uint8_t>merged[bin_of(&source, order[row] if order else row)]
