"""Close bounds on all the trees of depth two or three at a node; screen.pxd has the interface.

Solving both sides of every split at depth two meets each triple of splits three times, once
under each. The screen meets it once: a histogram of three bundles gives the eight boxes of
every triple of their splits, and each box is scored once for all six orders of the tests.

It works on rounded sums, in float32, and so only bounds. The search then solves the few splits
that the bounds leave, exactly and in its own order. The screen never changes which tree is found.
"""

cimport cython
from libc.math cimport INFINITY, floor
from libc.string cimport memset

from skgrove.tree_search.solver.kernels.dispatch cimport (
    LISTED_TOGETHER,
    MOST_VECTOR_LANES,
    NO_SCORE_BYTE,
    n_groups,
)
from skgrove.tree_search.solver.runtime.row_sets cimport mix
from skgrove.tree_search.solver.search_config cimport ANY

include "axes.pxi"
include "bundles.pxi"
include "node_rows.pxi"
include "rounding.pxi"
include "screening.pxi"

cdef enum:
    # The lanes of one panel. More of them pad less, and read each row fewer times; with fewer,
    # a cube stays in a nearer cache.
    PANEL_LANES = 160
    # The rows that are added between two looks at the clock.
    ROWS_PER_TICK = 1 << 16
    # Vectors reach past the last lane by less than this.
    PADDING = 2 * MOST_VECTOR_LANES


@cython.final
cdef class Screen:
    def __init__(self, Screening screening, Clock clock):
        cdef Bundles bundles = screening.bundles
        cdef SearchConfig config = bundles.config
        self.config, self.kernels, self.clock = config, config.kernels, clock
        self.screening, self.bundles, self.rounding = screening, bundles, Rounding(config)
        cdef double n_rows = config.n_rows, n_lanes = config.n_splits + PADDING
        cdef double n_channels = self.rounding.most_channels
        cdef double width = bundles.most_bins * n_channels + MOST_VECTOR_LANES
        cdef double n_cells = (bundles.n_merged_bins + 1.0) * width
        cdef double cube = width * (max(<int>PANEL_LANES, bundles.most_splits) + PADDING)
        self.gains = <double*>config.memory.take(6 * n_lanes, 8)
        self.best = <float*>config.memory.take(6 * n_lanes, 4)
        self.candidates = <int32_t*>config.memory.take(n_lanes, 4)
        self.lanes = <int32_t*>config.memory.take(n_lanes, 4)
        self.axis_of = <int32_t*>config.memory.take(n_lanes, 4)
        self.axes = <Axis*>config.memory.take(bundles.size, sizeof(Axis))
        self.bundle_of = <int32_t*>config.memory.take(bundles.size, 4)
        self.keys = <uint64_t*>config.memory.take(bundles.size, 8)
        self.next_lanes = <int32_t*>config.memory.take(bundles.size, 4)
        self.bin_maps = <uint8_t*>config.memory.take(bundles.size, MOST_BINS)
        self.steps = <uint16_t*>config.memory.take(bundles.n_left_bins, 2)
        self.divided = <int32_t*>config.memory.take(bundles.n_left_bins + 1, 4)
        self.places = <int32_t*>config.memory.take(n_rows + LISTED_TOGETHER, 4)
        self.stratum_starts = <Py_ssize_t*>config.memory.take(config.statistics.n_strata + 1, 8)
        # Apart, these can use the gaps that the table's temporary arrays have left in the heap.
        self.columns = <uint32_t**>config.memory.take(bundles.size // 4 + 2, sizeof(uint32_t*))
        for k in range(n_groups(bundles.size, 4) + screening.has_triples):
            self.columns[k] = <uint32_t*>config.memory.take(n_rows, 4)
        self.side_sums = config.new_sums()
        self.pair_cells = <int32_t*>config.memory.take(n_cells, 4)
        self.panel.scoring, self.panel.total = &self.rounding.scoring, self.rounding.total
        self.panel.margins = <int32_t*>config.memory.take(n_channels * n_lanes, 4)
        self.panel.work = <int32_t*>config.memory.take(
            width + count_work_vectors(bundles, n_channels, screening.has_triples),
            4 * MOST_VECTOR_LANES,
        )
        self.scores = <float*>config.memory.take(count_scores(bundles, screening.has_triples), 4)
        if screening.has_triples:
            cube *= bundles.most_bins
            if self.rounding.most_numbers > 1:
                self.all_spare_numbers = <int32_t*>config.memory.take(
                    n_rows, 4 * self.rounding.most_numbers
                )
            self.triple_cells = <int32_t*>config.memory.take(n_cells, 4)
            self.pairs = <int32_t*>config.memory.take(bundles.most_splits * n_channels * n_lanes, 4)
            self.panel.by_lane = <float*>config.memory.take(count_by_lane(bundles), 4)
        self.panel.cells = <int32_t*>config.memory.take(cube, 4)

    cdef double nanoseconds(self, double n_rows, double n_splits) noexcept nogil:
        return work_at(&self.screening.screen_work, n_rows, n_splits)

    cdef double splits_worth(self, double n_rows, double n_splits) noexcept nogil:
        cdef double of_split = work_at(&self.screening.split_work, n_rows, n_splits)
        return self.nanoseconds(n_rows, n_splits) / of_split

    cdef int find_gains(
        self, const uint64_t* rows, NodeSplits splits, int depth, int leaves, double upper
    ) except -1 nogil:
        cdef uint64_t node = depth
        cdef Py_ssize_t k
        cdef int second, n_own = 0
        for k in range(splits.size if self.is_at_top else 0):
            node = mix(node + splits.split[k])
        cdef bint is_shared = self.is_at_top and self.screening.join(node)
        # Threads know different bounds, but must lay the axes out alike.
        upper = INFINITY if is_shared else upper
        cdef int n_wanted = self.lay_out(rows, splits, depth, leaves, upper)
        cdef Py_ssize_t n_scores = self.n_scores, n_best = 6 * self.panel.stride
        if depth == 3 and self.rounding.scoring.n_channels == 2:
            self.rounding.growth *= 1 + 1.01 * self.kernels.division_error
        memset(self.best, NO_SCORE_BYTE, 4 * n_best)
        memset(self.scores, NO_SCORE_BYTE, 4 * n_scores)

        cdef int first = self.screening.take_axis() if is_shared else 0
        while first < n_wanted:
            self.score_pairs(first)
            if depth == 2:
                self.kernels.score_trees(
                    self.axes + first, self.n_lanes, self.best, self.panel.stride
                )
            elif first + 2 < self.n_axes:
                sort_rows(self, first)
            for second in range(first, self.n_axes if depth == 3 else 0):
                self._score_triples(first, second)
            n_own += 1
            if self.is_at_top:
                self.share_done = 1 - (1 - (first + 1.0) / self.n_axes) ** depth
            first = self.screening.take_axis() if is_shared else first + 1

        if is_shared and depth == 2:
            self.screening.exchange(self.best, n_best, n_own, n_wanted, self.clock)
        elif is_shared:
            self.screening.exchange(self.scores, n_scores, n_own, n_wanted, self.clock)
        for k in range(n_wanted if depth == 3 else 0):
            self.kernels.score_trees(self.axes + k, self.n_lanes, self.best, self.panel.stride)
        self._convert(splits, depth, n_wanted)
        if depth == 3:
            self.screened, self.screened_loads = <void*>splits, splits.n_loads
        return 0

    cdef void expect_side(self, NodeSplits splits, Py_ssize_t candidate, int side) noexcept nogil:
        self.next_side = -1
        if self.screened == <void*>splits and self.screened_loads == splits.n_loads:
            if self.lanes[candidate] < self.n_screened_lanes:
                self.next_side = 2 * candidate + side

    cdef double most_net_gain(self, Py_ssize_t other, double of_leaf, int leaves) noexcept nogil:
        cdef Py_ssize_t own = self.lanes[self.next_side // 2], side = self.next_side % 2
        cdef Py_ssize_t low = min(own, self.lanes[other]), high = max(own, self.lanes[other])
        cdef const Axis* axis = self.axes + self.axis_of[low]
        cdef const float* planes = axis.scores + (high - axis.first_split)
        planes += (low - axis.first_split) * axis.n_planes * axis.stride
        # The side's two boxes; see screen.h.
        cdef const float* one = planes + (2 * side if own == low else side) * axis.stride
        cdef const float* two = one + (1 if own == low else 2) * axis.stride
        cdef Py_ssize_t stump = 4 * axis.stride, size
        cdef double net = -INFINITY, gain
        cdef double trees[3]
        trees[0], trees[2] = <double>one[0] + two[0], <double>one[stump] + two[stump]
        trees[1] = max(<double>one[stump] + two[0], <double>one[0] + two[stump])
        for size in range(leaves - 1):
            gain = self.rounding.most_gain(trees[size], of_leaf)
            net = max(net, gain - (size + 1) * self.config.penalty)
        return net

    cdef int lay_out(
        self, const uint64_t* rows, NodeSplits splits, int depth, int leaves, double upper
    ) except -1 nogil:
        cdef int n_open = lay_out_axes(self, splits, leaves, upper)
        cdef Py_ssize_t k, n_scores = 0
        cdef Axis* axis
        self.screened, self.next_side = NULL, -1
        self.panel.stride = self.n_lanes + PADDING
        self.panel.pairs = self.pairs if depth == 3 else NULL
        for k in range(self.n_axes):
            axis = self.axes + k
            axis.scores, axis.n_planes = self.scores + n_scores, 8 if depth == 3 else 4
            axis.stride = self.panel.stride - axis.first_split
            n_scores += axis.n_splits * axis.n_planes * axis.stride if depth == 3 else 0
        self.n_scores = n_scores
        read_rows(self, rows, splits.sums)
        return n_open

    cdef int _begin_panel(self, const Axis* inner, int start) noexcept nogil:
        """Take the axes from `start` on that fill one panel, and return their end."""
        cdef int end = start + 1, lanes = self.kernels.vector_lanes
        self.panel.width = lanes * n_groups(inner.n_bins * self.rounding.scoring.n_channels, lanes)
        self.panel.first_lane = self.axes[start].first_split
        self.panel.n_lanes = self.axes[start].n_splits
        while end < self.n_axes and self.panel.n_lanes + self.axes[end].n_splits <= PANEL_LANES:
            self.panel.n_lanes += self.axes[end].n_splits
            end += 1
        return end

    cdef int _add_rows(
        self, int32_t* cells, int start, int end, const Axis* minor, Py_ssize_t low, Py_ssize_t high
    ) except -1 nogil:
        """Add the rows from low to high to the histograms of the axes from start to end."""
        cdef Py_ssize_t n
        while low < high and start < end:
            n = min(high - low, ROWS_PER_TICK)
            self.kernels.add_rounded_rows(
                cells, self.panel.width, self.axes + start, end - start, minor,
                &self.rounding.rows, low, low + n,
            )
            self.clock.tick(n * (end - start) // 2)
            low += n
        return 0

    cdef int score_pairs(self, int first) except -1 nogil:
        """The histograms stay in `pair_cells`, for the triples that repeat an axis."""
        cdef const Axis* axis = self.axes + first
        cdef int32_t* cells
        cdef int end, start = first
        self.panel.first = axis
        if axis.n_planes == 4:
            memset(axis.scores, NO_SCORE_BYTE, 4 * axis.n_splits * axis.n_planes * axis.stride)
        while start < self.n_axes:
            end = self._begin_panel(axis, start)
            cells = self.pair_cells + self.axes[start].first_bin * self.panel.width
            memset(cells, 0, 4 * count_bins(self.axes, start, end) * self.panel.width)
            self._add_rows(cells, start, end, axis, 0, self.n_rows)
            self.kernels.sum_left_sides(
                cells, self.panel.width, self.axes + start, end - start, self.panel.work,
                self.panel.cells, self.panel.width * self.kernels.vector_lanes,
            )
            self.kernels.score_pairs(&self.panel)
            self.clock.tick(self.panel.n_lanes * self.panel.width)
            start = end
        self.pair_width = self.panel.width
        return 0

    cdef int _score_triples(self, int first, int second) except -1 nogil:
        """Two axes with the second and each later one."""
        cdef Panel* panel = &self.panel
        cdef int end, start = second, lanes = self.kernels.vector_lanes
        panel.first, panel.second = self.axes + first, self.axes + second
        cdef Py_ssize_t vector, n_pairs = panel.first.n_splits * panel.second.n_splits
        memset(panel.by_lane, NO_SCORE_BYTE, 4 * (n_pairs + lanes) * 4 * lanes)
        while start < self.n_axes:
            end = self._begin_panel(panel.second, start)
            self._fill_cube(first, second, start, end)
            for vector in range(n_groups(panel.n_lanes, lanes)):
                self.kernels.score_triples(panel, vector)
                self.clock.tick(5 * n_pairs * panel.scoring.n_channels)
            start = end
        self.kernels.gather_lanes(panel)
        return 0

    cdef int _fill_cube(self, int first, int second, int start, int end) except -1 nogil:
        """An axis that occurs twice adds nothing to the histogram of the two different ones."""
        cdef const Axis* outer = self.axes + first
        cdef const Axis* inner = self.axes + second
        cdef Py_ssize_t n_channels = self.panel.scoring.n_channels, width = self.panel.width
        cdef Py_ssize_t slice_size = width * self.kernels.vector_lanes
        cdef Py_ssize_t bin, other, k, n_bins = count_bins(self.axes, start, end)
        cdef int32_t* cells = self.triple_cells
        cdef const int32_t* of_pairs
        cdef bint has_inner = start == second
        memset(cells, 0, 4 * n_bins * width)
        for bin in range(outer.n_bins):
            of_pairs = self.pair_cells + self.axes[start].first_bin * self.pair_width
            of_pairs += bin * n_channels
            for other in range(n_bins if first == second else inner.n_bins if has_inner else 0):
                for k in range(n_channels):
                    cells[other * width + (bin if first == second else other) * n_channels + k] += (
                        of_pairs[other * self.pair_width + k]
                    )
            if first != second:
                self._add_rows(
                    cells + has_inner * inner.n_bins * width, start + has_inner, end, inner,
                    self.slices[bin], self.slices[bin + 1],
                )
            self.kernels.sum_left_sides(
                cells, width, self.axes + start, end - start, self.panel.work,
                self.panel.cells + bin * slice_size, outer.n_bins * slice_size,
            )
        return self.clock.tick(outer.n_bins * n_bins * width // 4)

    cdef void _convert(self, NodeSplits splits, int depth, int n_screened) noexcept nogil:
        """From the best scores by lane to the most gains by candidate."""
        cdef Py_ssize_t lane, candidate, k, size, side, n_sums = self.config.statistics.n_sums
        cdef const double* left
        cdef double of_leaf, of_tree
        self.n_screened_lanes = self.n_lanes
        if n_screened < self.n_axes:
            self.n_screened_lanes = self.axes[n_screened].first_split
        for lane in range(self.n_lanes):
            candidate = self.candidates[lane]
            left = splits.left_sums + candidate * n_sums
            for k in range(n_sums):
                self.side_sums[k] = splits.sums[k] - left[k]
            for side in range(2):
                of_leaf = self.rounding.score(<const double*>self.side_sums if side else left)
                of_tree = -INFINITY if lane < self.n_screened_lanes else INFINITY
                for size in range(3 if depth == 3 else 1):
                    k = 2 * size + side
                    of_tree = max(of_tree, self.best[k * self.panel.stride + lane])
                    self.gains[k * self.config.n_splits + candidate] = self.rounding.most_gain(
                        of_tree, of_leaf
                    )

    cdef void raise_bounds(self, NodeSplits splits, int screened, int depth) noexcept nogil:
        cdef double penalty = self.config.penalty, quantum = self.config.loss.quantum
        cdef double least[5]  # by the most leaves, from 1
        cdef double* known
        cdef double leaf_cost, gain, bound
        cdef Py_ssize_t k, side, layer, leaves
        # Up to so many leaves, a side's trees have no more levels than were screened.
        cdef int n_sizes = 4 if screened == 3 else 2, n_shallow = screened
        for side in range(2):
            for k in range(splits.size):
                least[1] = leaf_cost = splits.leaf_cost[side][k]
                for leaves in range(2, n_sizes + 1):
                    gain = self.gains[(2 * (leaves - 2) + side) * self.config.n_splits + k]
                    bound = floor((leaf_cost - gain) / quantum) * quantum + (leaves - 1) * penalty
                    least[leaves] = min(least[leaves - 1], max(bound, leaves * penalty))
                for layer in range(splits.n_layers):
                    leaves = layer + 1 if layer + 1 < splits.n_layers else ANY
                    bound = least[min(leaves, n_sizes)]
                    if leaves > n_shallow and depth != screened:
                        bound = min(bound, (n_shallow + 1) * penalty)
                    known = splits.lower[side] + layer * splits.stride + k
                    known[0] = max(known[0], bound)


cdef inline double work_at(const NodeWork* work, double n, double s) noexcept nogil:
    return 1000 + n * work.per_row + s * s * (
        work.per_pair + n * work.per_row_and_pair + s * work.per_triple
    )


cdef inline Py_ssize_t count_bins(const Axis* axes, int start, int end) noexcept nogil:
    return axes[end - 1].first_bin + axes[end - 1].n_bins - axes[start].first_bin


cdef double count_scores(Bundles bundles, bint has_triples) noexcept:
    cdef double n = bundles.config.n_splits
    if has_triples:
        return 8 * n * ((n + bundles.most_splits) / 2 + PADDING)
    return 4.0 * bundles.most_splits * (n + PADDING)


cdef double count_shared_scores(Bundles bundles, bint has_triples) noexcept:
    cdef double n_best = 6.0 * (bundles.config.n_splits + PADDING)
    return max(n_best, count_scores(bundles, True) if has_triples else 0)


cdef double count_by_lane(Bundles bundles) noexcept:
    return (<double>bundles.most_splits * bundles.most_splits + PADDING) * 4 * MOST_VECTOR_LANES


cdef double count_work_vectors(Bundles bundles, double n_channels, bint has_triples) noexcept:
    cdef double n_slices = bundles.most_bins + 6 if has_triples else 1
    return (n_channels * n_slices + 4) * (bundles.most_splits + 2)


cdef double bytes_for_triples(Bundles bundles) noexcept:
    """Roughly, what depth three adds to a screen."""
    cdef double n_channels = bundles.config.statistics.n_sums
    cdef double cube = n_channels * bundles.most_bins ** 2 * (PANEL_LANES + bundles.most_splits)
    return 4 * (cube + count_scores(bundles, True) + count_by_lane(bundles))
