cimport cython
from libc.stdint cimport int32_t, uint64_t

from skgrove.tree_search.solver.core.cache cimport Task
from skgrove.tree_search.solver.objectives.statistics cimport Scratch
from skgrove.tree_search.solver.search_config cimport ANY, SearchConfig
from skgrove.tree_search.solver.search_rules cimport Node
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.views.view cimport DepthTwo, View


# What was proved under one side of one of the parent's candidates.
cdef struct Record:
    int32_t node  # twice the candidate, plus the side
    int depth
    double weight
    double lower  # on its best tree
    # By the parent's candidate: the weight that goes left, and a bound on each side.
    double* weight_left
    double* bounds[2]


# Bounds that the nodes under one parent, on either side of any split, pass on to each other.
@cython.final
cdef class Siblings:
    cdef SearchConfig config
    cdef Record* records  # a ring
    cdef Py_ssize_t capacity
    cdef Py_ssize_t n_opened
    cdef Record* current

    # Of the parent.
    cdef uint64_t n_loads
    cdef Py_ssize_t n_candidates

    # Forget all if the parent's view has been loaded anew.
    cdef void follow(self, uint64_t n_loads, Py_ssize_t n_candidates) noexcept nogil
    # Raise the bounds of a node whose view was loaded from the parent's.
    cdef int open(self, int node, int depth, View view, NodeSplits splits) except -1 nogil
    # Keep what the search of that node has proved.
    cdef void close(self, View view, NodeSplits splits, double lower) noexcept nogil

    cdef double _shared_weight(self, const Record* other) noexcept nogil
    cdef int _take_similar(self, const Record* other, View view) except -1 nogil


# A node that a worker has open: its table, its splits and the bounds on their sides. The
# bounds stay, so a later visit to the same rows and depth starts from them.
@cython.final
cdef class Frame:
    cdef SearchConfig config
    cdef View view
    cdef NodeSplits splits
    cdef uint64_t* keys
    cdef double* overlaps
    cdef Siblings children  # None if they have no bounds to pass on

    cdef bint is_loaded
    cdef bint is_sorted
    # Every split whose bound is below this cost has had the screen's bounds.
    cdef double screened_below
    # between[chain + k] bounds the error of the rows between candidates k - 1 and k of a chain,
    # or is -1 if that is unknown. NULL if this frame never has such slices.
    cdef double* between
    cdef double sliced_error  # of the known slices as leaves
    cdef double kept_error  # the sum of their bounds
    cdef int depth
    cdef int height
    # The view that this one was loaded from, and its count of loads then.
    cdef void* parent
    cdef uint64_t parent_loads

    # Of the visit in hand.
    cdef int leaves
    cdef double n_tried  # splits, since the node was loaded or a screen was last weighed
    cdef Py_ssize_t candidate  # whose sides these are
    cdef Task sides[2]
    cdef int32_t* put_off  # positions in the order of visit
    cdef Node node
    cdef double best_cost  # or the cost to beat
    cdef Py_ssize_t best_position

    cdef int load(
        self, const Task* task, View parent, const double* sums, Scratch* scratch
    ) except -1 nogil
    # Take the bounds of the other nodes under `above`, of whose candidate this is a side. If
    # that can be done, the result is true, and `pass_on` must follow the search.
    cdef bint inherit(self, Frame above, int side) except -1 nogil
    cdef void pass_on(self, Frame above, double lower) noexcept nogil
    # Bound each side by its best tree of two leaves, since a larger one pays more penalties.
    cdef int look_ahead(self, DepthTwo depth_two) except -1 nogil
    cdef void sort(self) noexcept nogil
    # The positions in an order that moves few rows from each split to the next, which a
    # table that is updated repays. NULL if the order of visit is as good.
    cdef const int32_t* order_along_chains(self) noexcept nogil
    # The positions with the split of lowest bound in front.
    cdef const int32_t* order_lowest_first(self, int leaves) noexcept nogil
    cdef Py_ssize_t count_open(self, int leaves) noexcept nogil
    # Carry the bounds along a candidate's chain, adding those of the slices on the way.
    cdef void add_slices(self, Py_ssize_t candidate) noexcept nogil
    # The slices, from run[0] up to run[1], across which a candidate's sides have their bounds.
    cdef void find_run(self, Py_ssize_t candidate, Py_ssize_t* run) noexcept nogil
    # Keep what `sides` now say of a candidate whose sides had so many leaves, and bound the
    # other candidates by it.
    cdef int learn(self, Py_ssize_t candidate, const int* leaves) except -1 nogil


# Whether a node's splits are ranked or bounded by their sums, and not merely counted.
cdef inline bint needs_sums(SearchConfig config, int height) noexcept nogil:
    return (
        config.laws.from_sums
        or config.min_weight > 0
        or height > (1 if config.free_levels else 0)
    )


# Of a frame's bounds: one for each number of leaves that a side may be given.
cdef inline int count_layers(SearchConfig config, int depth) noexcept nogil:
    if config.max_leaves == ANY or depth == ANY:
        return 1
    return min(config.max_leaves, 1 << min(depth - 1, 30))
