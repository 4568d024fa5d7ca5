"""Depth two on a HistogramView.

The screen bounds the gain of every root. Only the roots that those bounds leave get exact
histograms, and their gains come from the same kernels as a pair table's, to the last bit.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from skgrove.tree_search.solver.kernels.dispatch cimport FLOAT64, LANES, Gains, Strip, n_groups
from skgrove.tree_search.solver.views.view cimport Goal, net_gain
from skgrove.tree_search.solver.search_config cimport ANY
from skgrove.tree_search.solver.views.screen cimport Screen
from skgrove.tree_search.solver.views.view cimport DepthTwo

cdef enum:
    # Two leaves bound a side closely only if its cost is at most about so many penalties.
    MOST_PENALTIES_TO_LOOK_AHEAD = 64


@cython.final
cdef class HistogramSolver(DepthTwo):
    """``screen`` is None for a loss that names no formula; then every root is solved."""

    cdef Screen screen
    cdef HistogramView view
    cdef NodeSplits splits
    cdef Gains* gains  # of each strip of candidates; a stump is 0 until its root is solved
    cdef double* most_gains  # by candidate; -inf once it is solved
    cdef Py_ssize_t first_of_strip
    # The best net gain so far, and its root; -1 for a tree of fewer levels.
    cdef double best_gain
    cdef Py_ssize_t best_root

    cdef uint64_t* held_rows  # those that the view's histograms hold
    cdef int32_t roots[32]  # the candidates in the lanes
    cdef int n_roots
    cdef double* cells
    cdef double* inner
    cdef double* outer
    cdef double* total

    def __init__(self, HistogramView source, Clock clock, Screen screen):
        cdef SearchConfig config = source.config
        super().__init__(config, clock, config.n_splits)
        self.screen, self.view, self.splits = screen, source.new_view(clock), NodeSplits(config)
        self.plan_table(source.sums)
        cdef double n_strips = n_groups(config.n_splits, LANES)
        cdef size_t margin = 8 * LANES * self.plan.layout.n_channels
        self.gains = <Gains*>config.memory.take(n_strips, sizeof(Gains))
        self.most_gains = <double*>config.memory.take(config.n_splits, 8)
        self.held_rows = config.new_rows()
        self.cells = <double*>config.memory.take(config.n_splits, margin)
        self.inner = <double*>config.memory.take(n_strips, margin)
        self.outer = <double*>config.memory.take(1, margin)
        self.total = <double*>config.memory.take(1, margin)

    cdef int find_gains(
        self, View parent, const uint64_t* rows, const double* sums
    ) except -1 nogil:
        cdef Py_ssize_t k, top = 0
        self.splits.begin(sums, True, True)
        self.view.load(parent, rows, self.splits)
        if self.splits.size == 0:
            return 0
        self.plan_table(parent.sums)
        self.plan.layout.type = FLOAT64
        self.config.statistics.write_totals(&self.plan, sums, self.total)
        self._score_roots()
        self._bound_roots(rows)

        # The likeliest root goes first and alone, as it mostly rules out all others.
        memset(self.held_rows, 0, 8 * self.config.n_words)
        self.n_roots = 0
        for k in range(self.splits.size):
            top = k if self.most_gains[k] > self.most_gains[top] else top
        self._queue(top)
        self._solve_queued()
        for k in range(self.splits.size):
            self._queue(k)
        self._solve_queued()
        for k in range(n_groups(self.splits.size, LANES)):
            self.first_of_strip = k * LANES
            self.pick(self.gains + k)
        return 0

    cdef int split_of(self, int lane) noexcept nogil:
        return self.splits.split[self.first_of_strip + lane]

    cdef int look_ahead(self, View view, NodeSplits splits) except -1 nogil:
        cdef double error = self.config.loss.error(splits.sums)
        if self.screen is None or splits.is_looked_ahead or splits.size == 0:
            return 0
        if splits.n_layers > 2 or error < MOST_PENALTIES_TO_LOOK_AHEAD * self.config.penalty:
            self.screen.is_at_top = False
            self.screen.find_gains(view.rows, splits, 2, ANY, INFINITY)
            self.screen.raise_bounds(splits, 2, ANY)
        splits.is_looked_ahead = True
        return 0

    cdef int _score_roots(self) except -1 nogil:
        """Fill `inner`, and give every candidate its gain as a stump."""
        cdef Py_ssize_t k, at, n_sums = self.config.statistics.n_sums
        cdef Py_ssize_t n_strips = n_groups(self.splits.size, LANES)
        cdef Py_ssize_t stride = LANES * self.plan.layout.n_channels
        cdef Strip strip = Strip(self.cells, NULL, NULL, self.inner, self.total, 0)
        cdef double* out
        memset(self.inner, 0, 8 * n_strips * stride)
        memset(self.gains, 0, n_strips * sizeof(Gains))
        for k in range(self.splits.size):
            out = self.inner + k // LANES * stride + k % LANES
            for at in range(n_sums):
                if self.plan.channel[at] >= 0:
                    out[self.plan.channel[at] * LANES] += (
                        self.plan.sign[at] * self.splits.left_sums[k * n_sums + at]
                    )
        for k in range(n_strips):
            strip.outer = self.inner + k * stride
            self.finder.find(&self.plan, &strip, True, self._every_root(), self.gains + k, NULL)
        for k in range(self.splits.size, n_strips * LANES):
            self.gains[k // LANES].root[k % LANES] = -INFINITY
        return 0

    cdef inline Goal _every_root(self) noexcept nogil:
        return Goal(-INFINITY, self.config.penalty, 4)

    cdef int _bound_roots(self, const uint64_t* rows) except -1 nogil:
        cdef double root, of_leaf, penalty = self.config.penalty
        cdef Py_ssize_t k, offered = 0
        self.best_gain, self.best_root = 0, -1
        for k in range(self.splits.size):
            self.best_gain = max(self.best_gain, self.gains[k // LANES].root[k % LANES] - penalty)
            self.most_gains[k] = INFINITY
        if self.screen is None:
            return 0
        if self.screen.next_side >= 0:  # The parent's screen has met these trees already.
            of_leaf = self.screen.rounding.score(self.splits.sums)
            for k in range(self.splits.size):
                while self.view.offered[offered] != self.splits.split[k]:
                    offered += 1
                self.most_gains[k] = self.screen.most_net_gain(offered, of_leaf, self.max_leaves)
            return 0
        self.screen.find_gains(rows, self.splits, 2, ANY, INFINITY)
        for k in range(self.splits.size):
            root = self.gains[k // LANES].root[k % LANES]
            self.most_gains[k] = net_gain(
                root,
                self.screen.gains[k],
                self.screen.gains[self.config.n_splits + k],
                penalty,
                self.max_leaves,
            )
        return 0

    cdef inline bint _beats_best(self, double gain, Py_ssize_t root) noexcept nogil:
        return gain > self.best_gain or (gain == self.best_gain and root < self.best_root)

    cdef int _queue(self, Py_ssize_t root) except -1 nogil:
        """Give a root a lane, with the sums left of it and of each candidate, if it may win."""
        cdef Py_ssize_t k, channel, n_channels = self.plan.layout.n_channels
        cdef Py_ssize_t stride = LANES * n_channels, lane = self.n_roots
        cdef const double* within
        cdef const double* inner
        if not self._beats_best(self.most_gains[root], root):
            return 0
        if lane == 0:  # Spare lanes send no row left.
            memset(self.cells, 0, 8 * self.splits.size * stride)
            memset(self.outer, 0, 8 * stride)
        cdef int side = self._hold_side(root)
        for k in range(self.splits.size):
            within = self.view.histograms.left_of(self.splits.split[k])
            inner = self.inner + k // LANES * stride + k % LANES
            for channel in range(n_channels):
                self.cells[k * stride + channel * LANES + lane] = (
                    inner[channel * LANES] - within[channel] if side else within[channel]
                )
        for channel in range(n_channels):
            k = channel * LANES
            self.outer[k + lane] = self.inner[root // LANES * stride + k + root % LANES]
        self.roots[lane], self.most_gains[root] = <int32_t>root, -INFINITY
        self.n_roots += 1
        return self._solve_queued() if self.n_roots == LANES else 0

    cdef int _hold_side(self, Py_ssize_t root) except -1 nogil:
        """Move the histograms to the side of a root that takes the fewest rows, and return it."""
        cdef uint64_t** sides = self.view.sides
        cdef Py_ssize_t n_words = self.config.n_words
        cdef Py_ssize_t n_held = self.config.kernels.count_bits(self.held_rows, NULL, n_words)
        self.view.split_rows(self.splits.split[root], self.view.rows, sides[0], sides[1])
        cdef Py_ssize_t n_moved = self.config.kernels.count_bits(sides[0], self.held_rows, n_words)
        cdef int side = 2 * n_moved > self.splits.n_rows
        cdef int smaller = 2 * self.splits.n_left[root] > self.splits.n_rows
        n_moved = min(n_moved, self.splits.n_rows - n_moved)
        if n_held == 0 or self.splits.side_rows(smaller, root) <= n_moved:
            side = smaller
            self.view.histograms.clear(&self.plan)
            self.view.histograms.add(sides[side], NULL, 1)
        else:
            self.view.histograms.add(sides[side], self.held_rows, 1)
            self.view.histograms.add(self.held_rows, sides[side], -1)
        memcpy(self.held_rows, sides[side], 8 * n_words)
        return side

    cdef int _solve_queued(self) except -1 nogil:
        cdef Strip strip = Strip(
            self.cells, NULL, self.outer, self.inner, self.total, <int>self.splits.size
        )
        cdef Gains found
        cdef Gains* kept
        cdef Py_ssize_t lane, root, side, n_roots = self.n_roots
        cdef double gain
        if n_roots == 0:
            return 0
        self.n_roots = 0
        memset(found.stump, 0, sizeof(found.stump))
        self.finder.find(&self.plan, &strip, True, self._every_root(), &found, NULL)
        for lane in range(n_roots):
            root = self.roots[lane]
            kept = self.gains + root // LANES
            for side in range(2):
                kept.stump[side][root % LANES] = found.stump[side][lane]
            gain = net_gain(
                kept.root[root % LANES],
                found.stump[0][lane],
                found.stump[1][lane],
                self.config.penalty,
                self.max_leaves,
            )
            if self._beats_best(gain, root):
                self.best_gain, self.best_root = gain, root
        return self.clock.tick(20 * self.splits.size * self.plan.layout.n_channels)
