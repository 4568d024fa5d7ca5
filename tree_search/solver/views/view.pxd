cimport cython
from libc.stdint cimport int32_t, uint64_t

from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.objectives.statistics cimport Scratch, TablePlan
from skgrove.tree_search.solver.objectives.loss cimport Loss
from skgrove.tree_search.solver.kernels.dispatch cimport Gains, Layout, Strip


# The table as one node sees it. A source view holds every row; it is never loaded, and
# all threads read it. view.pyi lists the methods that subclasses add for Python.
cdef class View:
    cdef SearchConfig config
    cdef Clock clock
    cdef uint64_t* rows
    cdef double* sums
    cdef uint64_t n_loads  # tells those who keep tables of this view that they are stale
    # By the parent's candidate: twice the own one that divides the rows alike, plus 1 if its
    # sides are swapped; -1 if there is none. NULL if the view does not keep that.
    cdef int32_t* own_candidates
    cdef bint updates_tables  # whether depth two is quicker after a node with similar rows

    cdef void hold_all_rows(self) noexcept
    # Narrow `parent` to `rows`, and add the splits that remain to `out`.
    cdef int load(self, View parent, const uint64_t* rows, NodeSplits out) except -1 nogil
    # out[k] = the weight that goes left at both `candidate` and candidate k.
    cdef int find_overlaps(
        self, NodeSplits splits, Py_ssize_t candidate, double* out
    ) except -1 nogil
    # With own_candidates, the same by the parent's candidates; a `candidate` of -1 takes all rows.
    cdef const double* weigh_for_parent(self, Py_ssize_t candidate) except NULL nogil
    # If the sides of the splits are leaves of a costly objective, bound them cheaply.
    cdef int bound_leaves(self, NodeSplits splits, Scratch* scratch) except -1 nogil
    # Divide any rows by a split of any view.
    cdef void split_rows(
        self, int split, const uint64_t* rows, uint64_t* left, uint64_t* right
    ) noexcept nogil


# Which roots of a strip need exact gains. The others may get upper bounds on their stumps.
cdef struct Goal:
    double net_gain  # those that might remove this much, less penalties; -inf for all
    double penalty
    int max_leaves  # 3 or 4: a root with so many leaves raises the goal for the rest


# One thread's way from the cells of a depth-two table to gains, for any loss from sums.
@cython.final
cdef class GainFinder:
    cdef Loss loss
    cdef Clock clock
    cdef float* estimates  # [inner][side][lane]
    cdef double* channels  # of the sides, the node and the two leaves of a stump
    cdef double* sums

    # The strip in hand.
    cdef const TablePlan* plan
    cdef Layout layout
    cdef const Strip* strip
    cdef double tolerance  # of the estimates; infinite if there are none

    # Sets root and score, and raises stump. The first call for a strip's outer splits must
    # say so, and a later one needs a goal of -inf. `relaxed` is as for the kernel, but may
    # get upper bounds.
    cdef int find(
        self,
        const TablePlan* plan,
        const Strip* strip,
        bint is_first,
        Goal goal,
        Gains* gains,
        Gains* relaxed,
    ) except -1 nogil

    cdef void _bound_then_settle(
        self, const Layout* layout, const Strip* strip, Goal goal, Gains* gains
    ) noexcept nogil
    cdef int _find(self, bint is_first, Goal goal, Gains* gains) except -1 nogil
    cdef void _read_sides(self, int lane) noexcept nogil
    cdef void _score_roots(self, Gains* gains) noexcept nogil
    cdef int _score_stumps(self, int lane, const float* most, Gains* gains) except -1 nogil
    cdef bint _is_allowed(self, const double* channels) noexcept nogil
    cdef double _score(self, const double* channels) noexcept nogil


cdef inline double net_gain(
    double root, double left, double right, double penalty, int max_leaves
) noexcept nogil:
    """What a root and its stumps remove of a leaf's cost, with 3 or 4 leaves at most."""
    left, right = max(left - penalty, 0), max(right - penalty, 0)
    return (root - penalty) + (left + right if max_leaves == 4 else max(left, right))


# Finds the best tree of depth two without recursion, for any loss from sums.
cdef class DepthTwo:
    cdef SearchConfig config
    cdef Clock clock
    cdef GainFinder finder
    cdef TablePlan plan
    cdef bint solves_all_sizes  # whether a solve for 3 or 4 leaves answers both

    # Of the last solve.
    cdef int max_leaves
    cdef double leaf_cost
    cdef double gain[2]  # the most cost that one level removes from the leaf's, and two
    cdef int root  # the split behind gain[1]
    cdef double gain_of_three  # the same for three leaves, if the search counts leaves
    cdef int root_of_three
    cdef int side_of_three  # the one that is split again
    # With a least size of a leaf: the gain without it, over the parent's splits. Infinite
    # if it was not worked out.
    cdef double relaxed_gain

    # The rows must lie in `parent`; max_leaves is 3 or 4.
    cdef int solve(
        self, View parent, const uint64_t* rows, const double* sums, int max_leaves
    ) except -1 nogil
    # Write the best partial tree of the last solve, and return its cost.
    cdef double best_tree(self, int max_leaves, int* partial_tree) noexcept nogil
    # Where that is cheap, give a loaded view's splits the costs of two leaves on each side.
    cdef int look_ahead(self, View view, NodeSplits splits) except -1 nogil

    # For subclasses: call `pick` on the gains of every root that may be the best.
    cdef int find_gains(
        self, View parent, const uint64_t* rows, const double* sums
    ) except -1 nogil
    cdef int split_of(self, int lane) noexcept nogil
    cdef void pick(self, const Gains* gains) noexcept nogil
    cdef void plan_table(self, const double* sums) noexcept nogil
    # What a root must gain to change the tree of so many leaves.
    cdef Goal goal(self, int max_leaves) noexcept nogil
