"""Depth two on a SortedView.

After Briţa, van der Linden and Demirović, "Optimal Classification Trees for Continuous
Feature Data Using Dynamic Programming with Branch-and-Bound", AAAI 2025: one sweep along
each chain finds the best stumps on both sides of a root split, and the roots that were
tried bound those between them. Here a sweep serves 32 roots at once, one in each lane.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.kernels.dispatch cimport (
    FLOAT64,
    LANES,
    CellKernels,
    Gains,
    Run,
    Strip,
    cell_size,
)
from skgrove.tree_search.solver.views.view cimport Goal
from skgrove.tree_search.solver.views.view cimport DepthTwo, View

cdef enum:
    L1_BYTES = 24_000
    LONGEST_STRETCH = L1_BYTES // (2 * 32)


# A place between the rows of a chain. Each chain also has one at either end.
cdef struct Cut:
    double weight  # of the rows before it
    # Once it has been tried, bounds on its sides that hold for leaves of any size. Until then,
    # side[0] is the base of the rows before it.
    double side[2]


# The cuts from `first` to `last` are open; `before` and `after` have been tried.
cdef struct Interval:
    int32_t chain
    int32_t before
    int32_t first
    int32_t last
    int32_t after


@cython.final
cdef class Sweep(DepthTwo):
    cdef SortedView view
    cdef bint adds_by_class  # each row to one of several channels
    cdef const CellKernels* sums
    cdef double total_base

    # For each chain, view.stride apart.
    cdef Cut* cuts
    cdef int32_t* n_before  # each cut
    cdef int32_t* inner_ends  # the rows before each cut that is tried as an inner split
    cdef uint8_t* closes  # the same, as a flag on the last of those rows
    cdef int32_t* n_inner  # by chain
    cdef int stretch_size  # inner splits whose cells are made together
    cdef int32_t* class_changes  # up to each row of one chain

    cdef Interval* queue  # a ring
    cdef Py_ssize_t capacity, head, tail

    cdef int n_lanes
    cdef int32_t lane_chain[32]
    cdef int32_t lane_cut[32]
    cdef uint32_t* goes_left  # by row, a bit for each lane

    cdef char* values  # [channel][row]
    cdef int32_t* channels  # by row, for classes
    cdef char* cells
    cdef char* inner
    cdef char* outer
    cdef char* total
    cdef char* running
    cdef double* running_sums

    def __init__(self, SortedView source, Clock clock):
        cdef SearchConfig config = source.config
        super().__init__(config, clock, LONGEST_STRETCH)
        self.view = source.new_view(clock)
        cdef double n_places = <double>config.n_chains * source.stride
        cdef size_t margin = config.statistics.n_sums * LANES * sizeof(double)
        self.cuts = <Cut*>config.memory.take(n_places, sizeof(Cut))
        self.n_before = <int32_t*>config.memory.take(n_places, 4)
        self.closes = <uint8_t*>config.memory.take(n_places, 1)
        self.inner_ends = <int32_t*>config.memory.take(n_places, 4)
        self.class_changes = <int32_t*>config.memory.take(config.n_rows, 4)
        self.channels = <int32_t*>config.memory.take(config.n_rows, 4)
        self.n_inner = <int32_t*>config.memory.take(config.n_chains, 4)
        self.capacity = config.n_splits // 2 + config.n_chains + 2 * LANES
        self.queue = <Interval*>config.memory.take(self.capacity, sizeof(Interval))
        self.goes_left = <uint32_t*>config.memory.take(config.n_rows, 4)
        self.values = <char*>config.memory.take(config.n_rows, 8 * config.statistics.n_sums)
        self.cells = <char*>config.memory.take(L1_BYTES + (LANES + 1.0) * margin, 1)
        self.inner = <char*>config.memory.take(L1_BYTES + 2.0 * margin, 1)
        self.outer = <char*>config.memory.take(1, margin)
        self.total = <char*>config.memory.take(1, margin)
        self.running = <char*>config.memory.take(1, margin)
        self.running_sums = config.new_sums()

    cdef int find_gains(
        self, View parent, const uint64_t* rows, const double* sums
    ) except -1 nogil:
        cdef Gains gains
        cdef Gains relaxed
        cdef int chain
        self.view.narrow(<SortedView>parent, rows)
        self.plan_table(sums)
        self.adds_by_class = self.config.statistics.is_one_hot and self._n_summed() > 1
        self.config.statistics.write_totals(&self.plan, sums, self.total)
        self.sums = &self.config.kernels.cells[<int>self.plan.layout.type]
        self.stretch_size = max(LANES, L1_BYTES // self._margin_bytes())
        self._write_values()
        self.head = self.tail = 0
        for chain in range(self.config.n_chains):
            self._find_cuts(chain)
            self.clock.tick(5 * self.view.n_rows)

        while self._choose_roots(self.leaf_cost - self.goal(self.max_leaves).net_gain):
            self._mark_sides()
            self._sweep(&gains, &relaxed if self.config.has_minimum else NULL)
            self._record(&relaxed if self.config.has_minimum else &gains)
            self.pick(&gains)
        return 0

    cdef inline int _n_summed(self) noexcept nogil:
        """The channels before the one that counts rows."""
        return self.plan.layout.n_channels - (self.plan.layout.min_sup > 1)

    cdef inline Py_ssize_t _margin_bytes(self) noexcept nogil:
        return self.plan.layout.n_channels * LANES * cell_size(self.plan.layout.type)

    cdef int split_of(self, int lane) noexcept nogil:
        lane = min(lane, self.n_lanes - 1)  # A spare lane divides nothing, and never wins.
        cdef Py_ssize_t start = self.lane_chain[lane] * self.view.stride
        cdef Py_ssize_t last_left = start + self.n_before[start + self.lane_cut[lane]] - 1
        return self.view.first_split[self.lane_chain[lane]] + self.view.sorted_codes[last_left]

    cdef void _write_values(self) noexcept nogil:
        """What each row adds to each channel. All classes share the first set of values."""
        cdef Py_ssize_t k, row, at, n_rows = self.config.n_rows
        cdef int channel, last_channel
        cdef double value = 0
        for k in range(self.view.n_rows):
            row = self.view.sorted_rows[k]
            if self.plan.layout.min_sup > 1:
                self._write_value(self._n_summed() * n_rows + row, 1)
            last_channel = -1
            for at in range(row * self.view.n_values, (row + 1) * self.view.n_values):
                channel = self.plan.channel[self.view.row_sums[at]]
                if channel < 0:
                    continue
                if channel != last_channel:
                    value, last_channel = 0, channel
                value += self.plan.sign[self.view.row_sums[at]] * self.view.row_values[at]
                self.channels[row] = channel
                self._write_value((0 if self.adds_by_class else channel) * n_rows + row, value)

    cdef inline void _write_value(self, Py_ssize_t at, double value) noexcept nogil:
        if self.plan.layout.type == FLOAT64:
            (<double*>self.values)[at] = value
        else:
            (<int32_t*>self.values)[at] = <int32_t>value

    cdef void _find_cuts(self, int chain) noexcept nogil:
        """List a chain's cuts, and queue them all as one interval."""
        cdef Py_ssize_t k, n = 1, n_rows = self.view.n_rows, start = chain * self.view.stride
        cdef const int32_t* rows = self.view.sorted_rows + start
        cdef const int32_t* codes = self.view.sorted_codes + start
        cdef const double* weights = &self.config.statistics.row_weights[0]
        cdef const double* bases = &self.config.loss.row_bases[0]
        cdef Cut* cuts = self.cuts + start
        cdef int32_t* n_before = self.n_before + start
        cdef double weight = 0, base = 0
        cdef bint is_cut
        for k in range(n_rows):
            weight += weights[rows[k]]
            base += bases[rows[k]]
            is_cut = k + 1 < n_rows and codes[k] != codes[k + 1]
            cuts[n].weight, cuts[n].side[0], n_before[n] = weight, base, <int32_t>k + 1
            n += is_cut
        self.total_base = base
        cuts[0].weight = 0
        for k in range(2):
            cuts[0].side[k] = cuts[n].side[k] = self.config.penalty
        self._choose_inner_splits(chain, n - 1)

        cdef int32_t first = 1, last = <int32_t>n - 1
        while first <= last and n_before[first] < self.config.min_sup:
            first += 1
        while first <= last and n_rows - n_before[last] < self.config.min_sup:
            last -= 1
        self._push(Interval(chain, 0, first, last, <int32_t>n))

    cdef void _choose_inner_splits(self, int chain, Py_ssize_t n_cuts) noexcept nogil:
        """Among rows of one class a stump's gain is convex, so the cuts there are left out."""
        cdef Py_ssize_t k, n = 0, start = chain * self.view.stride
        cdef const int32_t* rows = self.view.sorted_rows + start
        cdef const int32_t* n_before = self.n_before + start
        cdef const int32_t* classes = self.view.row_sums
        cdef int32_t* changes = self.class_changes
        cdef int32_t* ends = self.inner_ends + start
        cdef int32_t n_changes = 0
        cdef bint takes_all = self.config.has_minimum or not (
            self.config.statistics.is_one_hot and self.config.laws.is_superadditive
        )
        for k in range(1, 0 if takes_all else self.view.n_rows):
            n_changes += classes[rows[k]] != classes[rows[k - 1]]
            changes[k] = n_changes
        for k in range(1, n_cuts + 1):
            ends[n] = n_before[k]
            n += takes_all | (changes[n_before[k + 1] - 1] != changes[n_before[k - 1]])
        self.n_inner[chain] = <int32_t>n
        memset(self.closes + start, 0, self.view.n_rows)
        for k in range(n):
            self.closes[start + ends[k] - 1] = True

    cdef inline void _push(self, Interval interval) noexcept nogil:
        if interval.first <= interval.last:
            self.queue[self.tail % self.capacity] = interval
            self.tail += 1

    cdef bint _choose_roots(self, double best_cost) noexcept nogil:
        """Deal the lanes out over the oldest open intervals; false if there are none."""
        cdef Interval taken[32]
        cdef Interval rest
        cdef int k, j, n_taken = 0, share
        cdef int32_t cut
        while n_taken < LANES and self.head < self.tail:
            taken[n_taken] = self.queue[self.head % self.capacity]
            self.head += 1
            n_taken += self._narrow(&taken[n_taken], best_cost)
        self.n_lanes = 0
        for k in range(n_taken):
            rest = taken[k]
            share = min((LANES - self.n_lanes) // (n_taken - k), rest.last - rest.first + 1)
            for j in range(share):
                cut = rest.first + (rest.last - rest.first + 1 - (share - j)) // (share - j + 1)
                self.lane_chain[self.n_lanes], self.lane_cut[self.n_lanes] = rest.chain, cut
                self.n_lanes += 1
                self._push(Interval(rest.chain, rest.before, rest.first, cut - 1, cut))
                rest.before, rest.first = cut, cut + 1
            self._push(rest)
        return n_taken > 0

    cdef bint _narrow(self, Interval* interval, double best_cost) noexcept nogil:
        """Drop the cuts that cannot beat the best cost; false if that is all of them.

        The bound is convex along the chain, so they lie at the ends.
        """
        cdef const Cut* cuts = self.cuts + interval.chain * self.view.stride
        cdef const Cut* before = cuts + interval.before
        cdef const Cut* after = cuts + interval.after
        cdef double slope = self.config.laws.slope, slack = self.config.loss.slack
        cdef double goal = best_cost + slack
        if best_cost <= 2 * self.config.penalty + slack / 16:
            return False
        if before.side[0] + after.side[1] >= goal:
            return False
        while bound(before, after, cuts[interval.first].weight, slope) >= goal:
            interval.first += 1
            if interval.first > interval.last:
                return False
        while bound(before, after, cuts[interval.last].weight, slope) >= goal:
            interval.last -= 1
        return True

    cdef void _mark_sides(self) noexcept nogil:
        """Fill goes_left, in one pass for the lanes that rise along one chain."""
        cdef Py_ssize_t k, at, end, start
        cdef const int32_t* rows = self.view.sorted_rows
        cdef uint32_t* goes_left = self.goes_left
        cdef uint32_t lanes
        cdef int lane, first = 0, last
        for k in range(self.view.n_rows):
            goes_left[rows[k]] = 0
        while first < self.n_lanes:
            last = first + 1
            while (
                last < self.n_lanes
                and self.lane_chain[last] == self.lane_chain[first]
                and self.lane_cut[last] > self.lane_cut[last - 1]
            ):
                last += 1
            start = at = self.lane_chain[first] * self.view.stride
            for lane in range(first, last):
                lanes = <uint32_t>((<uint64_t>1 << last) - (<uint64_t>1 << lane))
                end = start + self.n_before[start + self.lane_cut[lane]]
                for k in range(at, end):
                    goes_left[rows[k]] |= lanes
                at = end
            first = last

    cdef int _sweep(self, Gains* gains, Gains* relaxed) except -1 nogil:
        cdef Goal every_root = Goal(-INFINITY, self.config.penalty, 4)
        cdef Strip strip = Strip(self.cells, NULL, self.outer, self.inner, self.total, 0)
        cdef Run run = Run(self.view.sorted_rows, self.view.n_rows, NULL, NULL, 0, self.goes_left)
        cdef Py_ssize_t chain, start, at, end, done
        memset(gains.stump, 0, sizeof(gains.stump))
        if relaxed != NULL:
            memset(relaxed.stump, 0, sizeof(relaxed.stump))
        memset(self.outer, 0, self._margin_bytes())
        memset(self.running_sums, 0, self.plan.layout.n_channels * sizeof(double))
        self._add_run(&run, self.outer)
        # With no inner split, this still scores the roots.
        self.finder.find(&self.plan, &strip, True, every_root, gains, relaxed)
        for chain in range(self.config.n_chains):
            start, at, done = chain * self.view.stride, 0, 0
            memset(self.running, 0, self._margin_bytes())
            memset(self.running_sums, 0, self.plan.layout.n_channels * sizeof(double))
            while done < self.n_inner[chain]:
                strip.n_inner = <int>min(self.stretch_size, self.n_inner[chain] - done)
                run.ends, run.start = self.inner_ends + start + done, at
                run.rows, run.closes = self.view.sorted_rows + start + at, self.closes + start + at
                end = run.ends[strip.n_inner - 1]
                run.n_rows = end - at
                self._add_run(&run, self.running)
                self.finder.find(&self.plan, &strip, False, every_root, gains, relaxed)
                self.clock.tick(run.n_rows * self._margin_bytes() // 16)
                at, done = end, done + strip.n_inner
        return 0

    cdef void _add_run(self, const Run* run, char* running) noexcept nogil:
        cdef Py_ssize_t k, lanes = LANES * cell_size(self.plan.layout.type)
        cdef Py_ssize_t value_size = 8 if self.plan.layout.type == FLOAT64 else 4
        cdef int n_classes = 0
        if self.adds_by_class:
            n_classes = self._n_summed()
            self.sums.add_class_run(
                run,
                self.values,
                self.channels,
                n_classes,
                running,
                self.running_sums,
                self.cells,
                self.inner,
                self.plan.layout.n_channels,
            )
        for k in range(n_classes, self.plan.layout.n_channels):
            self.sums.add_run(
                run,
                self.values + k * self.config.n_rows * value_size,
                running + k * lanes,
                self.running_sums + k,
                self.cells + k * lanes,
                self.inner + k * lanes,
                self.plan.layout.n_channels,
            )

    cdef void _record(self, const Gains* gains) noexcept nogil:
        cdef double penalty = self.config.penalty
        cdef double base[2]
        cdef Cut* cut
        cdef int lane, side
        for lane in range(self.n_lanes):
            cut = self.cuts + self.lane_chain[lane] * self.view.stride + self.lane_cut[lane]
            base[0], base[1] = cut.side[0], self.total_base - cut.side[0]
            for side in range(2):
                cut.side[side] = (
                    self.plan.base_share * base[side] - gains.score[side][lane] + penalty
                ) - max(gains.stump[side][lane] - penalty, 0)
                if not self.config.laws.is_monotone:
                    cut.side[side] = penalty  # It says nothing of the cuts nearby.


cdef inline double bound(
    const Cut* before, const Cut* after, double weight, double slope
) noexcept nogil:
    """No root between two cuts, with this weight on its left, costs less."""
    return max(before.side[0], after.side[0] - slope * (after.weight - weight)) + max(
        after.side[1], before.side[1] - slope * (weight - before.weight)
    )
