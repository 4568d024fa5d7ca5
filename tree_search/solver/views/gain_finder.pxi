"""The gains of a depth-two table: by a kernel if the loss names one, else by its error.

A formula that is slow in full precision is first estimated in vectors, and only the stumps
whose estimates come near the best are then worked out.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int16_t, int32_t
from libc.string cimport memset

from skgrove.tree_search.solver.kernels.dispatch cimport (
    ESTIMATE_ERROR,
    INT16,
    INT32,
    LANES,
    LOG_RATIO,
    NO_FORMULA,
    CellKernels,
    CellType,
)
from skgrove.tree_search.solver.runtime.memory cimport Memory

# One by one, this many lanes take about as long as all together.
cdef int MOST_LANES_SETTLED = 6

# The sets of channels.
cdef enum:
    LEFT, RIGHT, NODE, FIRST_LEAF, SECOND_LEAF, N_SETS


@cython.final
cdef class GainFinder:
    def __init__(self, Loss loss, Clock clock, Memory memory, Py_ssize_t most_inner_splits):
        self.loss, self.clock = loss, clock
        self.estimates = <float*>memory.take(most_inner_splits, 2 * LANES * sizeof(float))
        self.channels = <double*>memory.take(N_SETS * loss.statistics.n_sums, sizeof(double))
        self.sums = <double*>memory.take(loss.statistics.n_sums, sizeof(double))

    cdef int find(
        self,
        const TablePlan* plan,
        const Strip* strip,
        bint is_first,
        Goal goal,
        Gains* gains,
        Gains* relaxed,
    ) except -1 nogil:
        if plan.layout.largest_value and goal.net_gain > -INFINITY and relaxed == NULL:
            self._bound_then_settle(&plan.layout, strip, goal, gains)
            return 0
        if plan.layout.formula != NO_FORMULA and plan.layout.formula != LOG_RATIO:
            self.loss.kernels.cells[<int>plan.layout.type].find_gains(
                &plan.layout, strip, gains, relaxed
            )
            return 0
        self.plan, self.layout, self.strip = plan, plan.layout, strip
        self._find(is_first, goal, gains)
        if relaxed != NULL:
            self.layout.min_sup, self.layout.min_weight, goal.net_gain = 1, 0, INFINITY
            self.layout.needs_value = False
            self._find(is_first, goal, relaxed)
        return 0

    cdef void _bound_then_settle(
        self, const Layout* layout, const Strip* strip, Goal goal, Gains* gains
    ) noexcept nogil:
        cdef const CellKernels* kernels = &self.loss.kernels.cells[<int>layout.type]
        cdef double net[32]
        cdef int k, lane, n_settled = 0, top = 0
        kernels.bound_gains(layout, strip, gains)
        for lane in range(LANES):
            net[lane] = net_of_lane(gains, lane, goal.penalty, 4)
            top = lane if net[lane] > net[top] else top
        for k in range(LANES):
            lane = (top + k) % LANES
            if net[lane] < goal.net_gain:
                continue
            if n_settled == MOST_LANES_SETTLED:
                memset(gains.stump, 0, sizeof(gains.stump))
                kernels.find_gains(layout, strip, gains, NULL)
                return
            kernels.settle_stumps(layout, strip, lane, gains.stump)
            n_settled += 1
            goal.net_gain = max(
                goal.net_gain, net_of_lane(gains, lane, goal.penalty, goal.max_leaves)
            )

    cdef int _find(self, bint is_first, Goal goal, Gains* gains) except -1 nogil:
        cdef float most[2][32]
        cdef double bound[2][32]
        cdef double net[32]
        cdef int k, lane, side, top = 0
        if is_first:
            self._score_roots(gains)
        if self.layout.formula == NO_FORMULA:
            self.tolerance = INFINITY
            for lane in range(LANES):
                self._score_stumps(lane, NULL, gains)
            return 0

        self.loss.kernels.cells[<int>self.layout.type].estimate_scores(
            &self.layout, self.strip, self.estimates, most
        )
        self.tolerance = 0
        for k in range(self.layout.first_value, self.layout.first_value + self.layout.n_values):
            self.tolerance += ESTIMATE_ERROR * read(self.strip.total, self.layout.type, k * LANES)
        for lane in range(LANES):
            for side in range(2):
                bound[side][lane] = max(
                    gains.stump[side][lane],
                    most[side][lane] + self.tolerance - gains.score[side][lane],
                )
            net[lane] = net_gain(gains.root[lane], bound[0][lane], bound[1][lane], goal.penalty, 4)
            top = lane if net[lane] > net[top] else top

        # The likeliest root goes first, to raise the goal.
        for k in range(LANES):
            lane = (top + k) % LANES
            if net[lane] < goal.net_gain:
                gains.stump[0][lane], gains.stump[1][lane] = bound[0][lane], bound[1][lane]
                continue
            self._score_stumps(lane, &most[0][0], gains)
            if goal.net_gain > -INFINITY:
                goal.net_gain = max(
                    goal.net_gain, net_of_lane(gains, lane, goal.penalty, goal.max_leaves)
                )
        return self.clock.tick(50 * self.strip.n_inner * self.layout.n_channels)

    cdef inline void _read_sides(self, int lane) noexcept nogil:
        cdef int k, n = self.layout.n_channels
        cdef double left, node
        for k in range(n):
            left = read(self.strip.outer, self.layout.type, k * LANES + lane)
            node = read(self.strip.total, self.layout.type, k * LANES)
            self.channels[LEFT * n + k], self.channels[RIGHT * n + k] = left, node - left
            self.channels[NODE * n + k] = node

    cdef void _score_roots(self, Gains* gains) noexcept nogil:
        cdef int lane, side, n = self.layout.n_channels
        cdef double* left = self.channels + LEFT * n
        cdef double* right = self.channels + RIGHT * n
        self._read_sides(0)
        cdef double of_node = self._score(self.channels + NODE * n)
        for lane in range(LANES):
            self._read_sides(lane)
            for side in range(2):
                gains.score[side][lane] = self._score(self.channels + side * n)
            gains.root[lane] = -INFINITY
            if self._is_allowed(left) and self._is_allowed(right):
                gains.root[lane] = (gains.score[0][lane] + gains.score[1][lane]) - of_node

    cdef int _score_stumps(self, int lane, const float* most, Gains* gains) except -1 nogil:
        cdef int side, k, n = self.layout.n_channels
        cdef Py_ssize_t j, at, stride = n * LANES
        cdef double* first = self.channels + FIRST_LEAF * n
        cdef double* second = self.channels + SECOND_LEAF * n
        cdef double best, corner, needed = -INFINITY
        cdef CellType type = self.layout.type
        self._read_sides(lane)
        for side in range(2):
            best = gains.score[side][lane] + gains.stump[side][lane]
            if most != NULL:
                needed = max(best, most[side * LANES + lane] - self.tolerance) - self.tolerance
                if most[side * LANES + lane] < needed:
                    continue
            best = -INFINITY
            for j in range(self.strip.n_inner):
                if most != NULL and self.estimates[(2 * j + side) * LANES + lane] < needed:
                    continue
                for k in range(n):
                    at = j * stride + k * LANES + lane
                    corner = read(self.strip.cells, type, at)
                    if self.strip.whole != NULL:
                        corner = read(self.strip.whole, type, at) - corner
                    if side:
                        at = j // LANES * stride + k * LANES + j % LANES
                        corner = read(self.strip.inner, type, at) - corner
                    first[k], second[k] = corner, self.channels[side * n + k] - corner
                if self._is_allowed(first) and self._is_allowed(second):
                    best = max(best, self._score(first) + self._score(second))
            gains.stump[side][lane] = max(gains.stump[side][lane], best - gains.score[side][lane])
        return self.clock.tick(self.strip.n_inner * (2 if most != NULL else 40 * n))

    cdef inline bint _is_allowed(self, const double* channels) noexcept nogil:
        cdef double weight = 0
        cdef int k
        if self.layout.min_sup > 1 and channels[self.layout.n_channels - 1] < self.layout.min_sup:
            return False
        if self.layout.needs_value and channels[self.plan.channel[self.loss.needed_sum]] <= 0:
            return False
        for k in range(self.layout.n_weights if self.layout.min_weight > 0 else 0):
            weight += channels[k]
        return weight >= self.layout.min_weight

    cdef inline double _score(self, const double* channels) noexcept nogil:
        cdef bint is_empty = True
        cdef int k, channel
        for k in range(self.loss.statistics.n_sums):
            channel = self.plan.channel[k]
            self.sums[k] = channels[channel] if channel >= 0 else 0
            is_empty &= self.sums[k] == 0
        if is_empty:
            return 0
        if self.layout.formula == NO_FORMULA:
            return -self.loss.error(self.sums)
        return self.loss.leaf_score(self.sums)


cdef inline double net_of_lane(
    const Gains* gains, int lane, double penalty, int max_leaves
) noexcept nogil:
    return net_gain(
        gains.root[lane], gains.stump[0][lane], gains.stump[1][lane], penalty, max_leaves
    )


cdef inline double read(const void* cells, CellType type, Py_ssize_t at) noexcept nogil:
    if type == INT16:
        return (<const int16_t*>cells)[at]
    return (<const int32_t*>cells)[at] if type == INT32 else (<const double*>cells)[at]
