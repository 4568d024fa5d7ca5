# The engine's screen, read column by column, so that its bounds heed what is allowed and paid.
#
# The screen scores the four boxes of every pair of splits. With one split of a pair at the top
# and the other on one of its sides, both columns are known, and so is the second one's price.
# That makes the bounds of depth two close. At depth three, only the last level goes unsteered.

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memset

from skgrove.tree_search.solver.kernels.dispatch cimport NO_SCORE_BYTE

cdef extern from *:
    """
    /* Raise `by_lane` to one + two, lane by lane, and give the largest of three + four. */
    static inline float raise_sums(float *by_lane, const float *one, const float *two,
                                   const float *three, const float *four, Py_ssize_t start,
                                   Py_ssize_t end, float most) {
        #pragma omp simd reduction(max : most)
        for (Py_ssize_t k = start; k < end; k++) {
            const float theirs = one[k] + two[k], own = three[k] + four[k];
            by_lane[k] = theirs > by_lane[k] ? theirs : by_lane[k];
            most = own > most ? own : most;
        }
        return most;
    }
    """
    float raise_sums(
        float*, const float*, const float*, const float*, const float*,
        Py_ssize_t, Py_ssize_t, float,
    ) noexcept nogil

cdef enum:
    # Reading by column pays only if the average column has so many splits.
    SPLITS_PER_COLUMN = 4
    # The planes of a box's best stump follow those of the four boxes as leaves.
    AS_STUMP = 4


@cython.final
cdef class PricedScreen:
    def __init__(self, Screen model, Clock clock, columns):
        cdef SearchConfig config = model.config
        self.config, self.screen = config, Screen(model.screening, clock)
        self.columns, places = np.unique(columns, return_inverse=True)
        self.places = places.astype(np.intp)
        self.run_ends = <Py_ssize_t*>config.memory.take(config.n_splits, sizeof(Py_ssize_t))
        self.lane_places = <Py_ssize_t*>config.memory.take(config.n_splits, sizeof(Py_ssize_t))
        if len(self.columns) * SPLITS_PER_COLUMN <= config.n_splits:
            self.best = <float*>config.memory.take(6 * len(self.columns), 4 * config.n_splits)

    cdef bint takes(self, int depth) noexcept:
        return depth == 2 or (depth == 3 and self.screen.screening.has_triples)

    cdef int raise_bounds(self, SteeredSearch search, Level node) except -1:
        cdef Screen screen = self.screen
        cdef int axis, depth = node.task.depth
        if depth == 3 or self.best == NULL:
            screen.find_gains(node.task.rows, node.splits, depth, ANY, INFINITY)
        else:
            screen.lay_out(node.task.rows, node.splits, depth, ANY, INFINITY)
        if self.best == NULL:
            screen.raise_bounds(node.splits, depth, depth)
            return 0
        self._begin(node.splits, depth)
        for axis in range(screen.n_axes):
            if depth == 2:  # Here the axes take turns with one room for their scores.
                screen.score_pairs(axis)
            self._read_axis(screen.axes + axis, depth)
        return self._convert(search, node)

    cdef inline float* _best(self, int size, Py_ssize_t place, int side) noexcept:
        return self.best + (2 * (size * self.columns.shape[0] + place) + side) * self.screen.n_lanes

    cdef void _begin(self, NodeSplits splits, int depth) noexcept:
        cdef Py_ssize_t lane, n_lanes = self.screen.n_lanes
        cdef Py_ssize_t n_best = (6 if depth == 3 else 2) * self.columns.shape[0] * n_lanes
        memset(self.best, NO_SCORE_BYTE, n_best * sizeof(float))
        for lane in reversed(range(n_lanes)):
            self.lane_places[lane] = self.places[splits.split[self.screen.candidates[lane]]]
            self.run_ends[lane] = lane + 1
            if lane + 1 < n_lanes and self.lane_places[lane] == self.lane_places[lane + 1]:
                self.run_ends[lane] = self.run_ends[lane + 1]

    cdef void _read_axis(self, const Axis* axis, int depth) noexcept:
        """Each of its splits with each later one, either of them on top."""
        cdef Py_ssize_t lane, start, stride = axis.stride
        cdef const float* planes
        cdef float* own
        cdef int side, shape, size, first, second
        for lane in range(axis.first_split, axis.first_split + axis.n_splits):
            planes = axis.scores + (lane - axis.first_split) * axis.n_planes * stride
            planes -= axis.first_split
            # The two bits of a shape say which of a side's two boxes are split again.
            for shape in range(4 if depth == 3 else 1):
                first, second = AS_STUMP * (shape & 1), AS_STUMP * (shape >> 1)
                size = (shape + 1) // 2
                for side in range(2):
                    start = axis.first_split
                    while start < self.screen.n_lanes:
                        own = self._best(size, self.lane_places[start], side) + lane
                        own[0] = raise_sums(
                            self._best(size, self.lane_places[lane], side),
                            planes + (first + side) * stride,
                            planes + (second + side + 2) * stride,
                            planes + (first + 2 * side) * stride,
                            planes + (second + 2 * side + 1) * stride,
                            start,
                            self.run_ends[start],
                            own[0],
                        )
                        start = self.run_ends[start]

    cdef int _convert(self, SteeredSearch search, Level node) except -1:
        """From the best scores to bounds on both sides of each split."""
        cdef NodeSplits splits = node.splits
        cdef Py_ssize_t lane, k, candidate, place, n_sums = self.config.statistics.n_sums
        cdef int side, size, layer, n_sizes = 3 if node.task.depth == 3 else 1
        cdef double least[4]  # with at most 1, 2, 3 and 4 leaves
        cdef double* sums = self.screen.side_sums
        cdef double* lower
        cdef double of_leaf, weight, fee, gain, most_gain, best
        cdef Terms terms
        for lane in range(self.screen.n_lanes):
            candidate = self.screen.candidates[lane]
            if lane == 0 or self.run_ends[lane - 1] == lane:
                terms = search.after(node.terms, splits.split[candidate], 0)
            for side in range(2):
                for k in range(n_sums):
                    sums[k] = splits.left_sums[candidate * n_sums + k]
                    sums[k] = splits.sums[k] - sums[k] if side else sums[k]
                of_leaf = self.screen.rounding.score(sums)
                weight = search.least_ratio * self.config.statistics.weight(sums)
                least[0] = splits.leaf_cost[side][candidate]
                for size in range(n_sizes):
                    most_gain = 0
                    for place in range(self.columns.shape[0]):
                        fee = terms.prices[self.columns[place]]
                        best = self._best(size, place, side)[lane]
                        if fee < INFINITY:
                            gain = self.screen.rounding.most_gain(best, of_leaf) - fee * weight
                            most_gain = max(most_gain, gain)
                    gain = most_gain - (size + 1) * self.config.penalty
                    least[size + 1] = min(least[size], least[0] - gain)
                for layer in range(splits.n_layers):
                    size = n_sizes if node.task.leaves == ANY else min(layer, n_sizes)
                    lower = splits.lower[side] + layer * splits.stride + candidate
                    lower[0] = max(lower[0], least[size])
        return 0
