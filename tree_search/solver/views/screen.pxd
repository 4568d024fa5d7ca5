# The screen bounds every shallow tree of a node at once, from histograms of its binned rows.

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t

from skgrove.tree_search.solver.kernels.dispatch cimport Axis, Kernels, Panel, RoundedRows, Scoring
from skgrove.tree_search.solver.objectives.statistics cimport TablePlan
from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits

cdef enum:
    MOST_BINS = 256


# The table at one byte a cell, with the rows in the solver's order. A bundle is one column, or
# several of few bins whose combinations are its bins. All threads read it.
@cython.final
cdef class Bundles:
    cdef SearchConfig config
    cdef object splits  # whose arrays may be in use
    cdef readonly int size
    cdef const uint8_t** bins  # [bundle][row]
    cdef int32_t* first_bin  # of each bundle among those of all, and past the last
    # Bins that no split tells apart count once in these two.
    cdef readonly Py_ssize_t n_merged_bins
    cdef int most_bins  # of a bundle
    cdef int most_splits

    cdef int32_t* bundle_of  # each chain
    cdef int32_t* chain_of  # each split
    # A split sends left the bins in left_bins[starts[its chain]:ends[split]].
    cdef uint8_t* left_bins
    cdef Py_ssize_t n_left_bins
    cdef Py_ssize_t* starts
    cdef Py_ssize_t* ends

    # Set goes_left[bin] to 1 or 0 for the bins of a split's bundle, and return that bundle.
    cdef int mark_left_bins(self, int split, uint8_t* goes_left) noexcept nogil

    cdef inline int n_bins(self, int bundle) noexcept nogil:
        return self.first_bin[bundle + 1] - self.first_bin[bundle]


# A node's rows as small integers, and the way back from their scores to bounds on true gains.
@cython.final
cdef class Rounding:
    cdef SearchConfig config
    cdef TablePlan plan
    cdef RoundedRows rows
    cdef Scoring scoring
    cdef int32_t* total  # by channel
    cdef int most_channels
    cdef int most_numbers  # of a row
    # Room for `rows`, whose own pointers change as the screen moves the rows.
    cdef int32_t* all_numbers
    cdef int32_t* all_weights
    cdef int32_t* batch

    # A channel's number is (its sum - centre * weight) * scale.
    cdef double* centres
    cdef double* scales
    cdef double* below
    cdef double* values  # [channel][row of a batch]
    cdef double unit  # the cost that a score of 1 stands for
    # A true score is at most (sqrt(score * growth) + root_margin) ** 2 + margin.
    cdef double growth, root_margin, margin
    cdef double lost_weight
    cdef bint keeps_every_value  # whether no value above zero was rounded to zero

    # Round the rows that are listed, each stratum from its place in `starts` on.
    cdef void round(
        self, const int32_t* rows, const Py_ssize_t* starts, const double* sums
    ) noexcept nogil
    # The true score of a leaf with these sums.
    cdef double score(self, const double* sums) noexcept nogil
    # The most cost that a tree of this rounded score removes from a leaf of that true score.
    cdef double most_gain(self, double of_tree, double of_leaf) noexcept nogil

    cdef void _round_classes(
        self, const int32_t* rows, const Py_ssize_t* starts, const double* sums
    ) noexcept nogil
    cdef void _choose_scales(
        self, const int32_t* rows, const Py_ssize_t* starts, const double* sums
    ) noexcept nogil
    cdef void _read(self, const int32_t* rows, Py_ssize_t n, int stratum) noexcept nogil
    cdef void _read_sums(self, const double* sums) noexcept nogil
    cdef void _centre(self, Py_ssize_t n) noexcept nogil
    cdef void _round_batch(self, int32_t* out, Py_ssize_t stride, Py_ssize_t n) noexcept nogil
    cdef void _choose_least_size(self) noexcept nogil


# Rough nanoseconds for a node of n rows and s splits; see `costs.NodeWork`.
cdef struct NodeWork:
    double per_row
    double per_pair
    double per_row_and_pair
    double per_triple


# What the screens of all threads share. At the top node of a job they also share the work.
@cython.final
cdef class Screening:
    cdef Bundles bundles
    cdef readonly bint has_triples  # whether depth three is screened, and not only depth two
    cdef NodeWork screen_work
    cdef NodeWork split_work  # of solving both sides of one split at depth two

    cdef float* scores  # the best of all threads; NULL with one thread
    cdef bint is_shared
    cdef uint64_t lock
    cdef uint64_t node  # a hash of the splits that are being screened; 0 before that
    cdef int n_taken
    cdef uint64_t n_done

    # Whether the screen of the node with this hash is shared.
    cdef bint join(self, uint64_t node) noexcept nogil
    cdef int take_axis(self) noexcept nogil
    # Bring in the scores from so many axes, wait for all others, and take the best of all.
    cdef int exchange(
        self, float* scores, Py_ssize_t size, int n_own, int n_axes, Clock clock
    ) except -1 nogil


@cython.final
cdef class Screen:
    cdef SearchConfig config
    cdef const Kernels* kernels
    cdef Screening screening
    cdef Bundles bundles
    cdef Clock clock
    cdef Rounding rounding
    cdef bint is_at_top  # whether the node is a job's top node, which every thread screens
    cdef readonly double share_done  # of the last screen of a top node

    # The result: gains[(2 * (leaves - 2) + side) * n_splits + candidate] is the most error that
    # a tree of so many leaves removes from that side. It is infinite if it was not screened.
    cdef double* gains

    # While `scores` holds a screen of depth three: its node's splits, and their count of loads.
    cdef void* screened
    cdef uint64_t screened_loads
    cdef Py_ssize_t n_screened_lanes
    # The side of one of those splits that is about to be solved: twice the candidate, plus the
    # side; or -1.
    cdef Py_ssize_t next_side

    # The node in hand.
    cdef Py_ssize_t n_rows
    cdef Py_ssize_t n_lanes
    cdef int n_axes
    cdef Axis* axes
    cdef int32_t* candidates  # by lane
    cdef int32_t* lanes  # by candidate
    cdef int32_t* axis_of  # each lane
    cdef int32_t* bundle_of  # each axis
    cdef uint8_t* bin_maps  # [axis][the bundle's bin]: the axis's bin
    cdef uint16_t* steps
    cdef Py_ssize_t slices[MOST_BINS + 1]  # where each bin's rows start, once they are sorted
    cdef Panel panel

    # Working space.
    cdef uint64_t* keys  # by bundle
    cdef int32_t* next_lanes  # by bundle
    cdef int32_t* divided
    cdef int32_t* places  # by row
    cdef Py_ssize_t* stratum_starts
    cdef uint32_t** columns  # room for every four axes' bins, and once more
    cdef int32_t* spare_column
    cdef int32_t* spare_numbers  # for rows of many numbers
    cdef int32_t* all_spare_numbers
    cdef int32_t* pair_cells
    cdef Py_ssize_t pair_width
    cdef int32_t* pairs
    cdef int32_t* triple_cells
    cdef float* scores
    cdef Py_ssize_t n_scores  # that are kept; at depth two the axes take turns, and none is
    cdef float* best  # [leaves - 2][side][lane]
    cdef double* side_sums

    # Fill `gains` for trees of this depth, 2 or 3, with each split at their top. Splits whose
    # bound, with so many leaves, is `upper` or more may be left out.
    cdef int find_gains(
        self, const uint64_t* rows, NodeSplits splits, int depth, int leaves, double upper
    ) except -1 nogil
    # The first step of that: make the axes and read the rows. Returns how many axes are open.
    cdef int lay_out(
        self, const uint64_t* rows, NodeSplits splits, int depth, int leaves, double upper
    ) except -1 nogil
    # The next: score the boxes of one axis with itself and with each later one.
    cdef int score_pairs(self, int first) except -1 nogil
    # Raise the bounds of a node with this limit on depth from the gains of `screened` levels.
    cdef void raise_bounds(self, NodeSplits splits, int screened, int depth) noexcept nogil
    # Say that the next solve of depth two is for a side of a candidate.
    cdef void expect_side(self, NodeSplits splits, Py_ssize_t candidate, int side) noexcept nogil
    # If `next_side` is set: the most cost that a tree with another candidate at its top removes
    # from that side, given the side's true score.
    cdef double most_net_gain(self, Py_ssize_t other, double of_leaf, int leaves) noexcept nogil
    # How many of a node's splits can be solved one by one in the time of a screen of depth 3.
    cdef double splits_worth(self, double n_rows, double n_splits) noexcept nogil
    cdef double nanoseconds(self, double n_rows, double n_splits) noexcept nogil

    cdef int _begin_panel(self, const Axis* inner, int start) noexcept nogil
    cdef int _add_rows(
        self, int32_t* cells, int start, int end, const Axis* minor, Py_ssize_t low, Py_ssize_t high
    ) except -1 nogil
    cdef int _score_triples(self, int first, int second) except -1 nogil
    cdef int _fill_cube(self, int first, int second, int start, int end) except -1 nogil
    cdef void _convert(self, NodeSplits splits, int depth, int n_screened) noexcept nogil
