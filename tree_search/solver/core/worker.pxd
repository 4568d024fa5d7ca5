cimport cython
from libc.stdint cimport uint64_t

from skgrove.tree_search.solver.core.cache cimport Cache, Task
from skgrove.tree_search.solver.core.frame cimport Frame
from skgrove.tree_search.solver.objectives.statistics cimport Scratch
from skgrove.tree_search.solver.runtime.clock cimport Clock, Signals
from skgrove.tree_search.solver.search_config cimport MAX_DEPTH, SearchConfig
from skgrove.tree_search.solver.search_rules cimport Node
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.views.screen cimport Screen
from skgrove.tree_search.solver.views.view cimport DepthTwo, View


# Applies the rules for one worker. Budget 0 is the subtree search's, a discrepancy in the
# order of visit; budget k is that of rule k - 1.
cdef class RuleBudgets:
    cdef SearchConfig config
    cdef tuple rule_owners
    cdef void* rules[16]
    cdef int n_budgets
    cdef bint is_timed
    cdef bint needs_gil
    cdef double patience
    cdef double first_progress

    cdef void begin_job(self, double patience) noexcept
    cdef void describe(
        self, NodeSplits splits, int level, double leaf_cost, Node* node
    ) noexcept nogil
    # Whether the split at a position may be tried. If so, sets its sides' budgets; if not,
    # notes the task's shortfall.
    cdef bint admits(
        self,
        Task* task,
        const Node* node,
        NodeSplits splits,
        Py_ssize_t position,
        Task* sides,
    ) except -1 nogil
    # Called after each solved node. Raises Restart if a rule ends the pass.
    cdef int note_progress(self) except -1 nogil


@cython.final
cdef class Worker:
    cdef SearchConfig config
    cdef View source
    cdef Cache cache
    cdef Signals signals
    cdef readonly Clock clock
    cdef RuleBudgets rule_budgets
    cdef DepthTwo depth_two
    cdef readonly Screen screen  # None if the search has none
    cdef list frame_owners
    cdef void* frames[MAX_DEPTH + 3][2]  # by level and side; each is made when first needed
    cdef Task root
    cdef Task other_size
    cdef bint is_greedy_below_root
    cdef object on_tree

    cdef Scratch scratch
    cdef double* sums
    cdef uint64_t* sides[2]
    cdef readonly uint64_t nodes, cache_hits, depth_two_solves, bound_prunes
    cdef readonly double frame_bytes

    # Solve both sides of a loaded frame's candidate, or raise the sum of their budgeted_lower
    # to `upper` at least. The frame need not be this worker's.
    cdef int solve_sides(
        self,
        Frame frame,
        Task* task,
        Py_ssize_t candidate,
        int left_leaves,
        int right_leaves,
        double upper,
    ) except -1 nogil

    cdef int _make_frame(self, int level, int side) except -1 with gil
    cdef void* _frame_for(self, const Task* task, int side) except NULL nogil
    cdef object _partial_tree(self)
    cdef int _announce(self) except -1 with gil
    cdef double _on_grid(self, double bound) noexcept nogil
    cdef int _solve_root(self, int depth, int leaves, double upper) except -1 nogil
    cdef void _limit(self, Task* task, int depth, int leaves, int useful) noexcept nogil
    cdef void _recall(
        self, Task* task, double lower, double small_cost, int n_small
    ) noexcept nogil
    cdef double _least_cost(self, const Task* task, int n_leaves) noexcept nogil
    cdef void _clear_shortfalls(self, Task* task) noexcept nogil
    cdef void _settle(self, Task* task, double cost) noexcept nogil
    cdef int _solve(
        self, Task* task, Frame above, View parent, double upper, int side
    ) except -1 nogil
    cdef double _leaf_cost(self, const Task* task) except -1 nogil
    cdef int _solve_depth_two(self, Task* task, View parent) except -1 nogil
    cdef bint _needs_few_leaves(
        self, Task* task, View parent, double leaf_cost, double upper
    ) except -1 nogil
    cdef int _branch(
        self, Frame frame, Task* task, double leaf_cost, double upper
    ) except -1 nogil
    cdef int _look_ahead(self, Frame frame, const Task* task) except -1 nogil
    cdef int _visit_all(self, Frame frame, Task* task) except -1 nogil
    cdef bint _sides_are_depth_two(self, const Task* task) noexcept nogil
    cdef int _bound_all(self, Frame frame, Task* task) except -1 nogil
    cdef double _side_bound(
        self, Frame frame, int side, int leaves, Py_ssize_t candidate
    ) noexcept nogil
    cdef bint _is_ruled_out(self, Frame frame, Task* task, Py_ssize_t position) noexcept nogil
    cdef double _cost_to_beat(self, Frame frame, Py_ssize_t position) noexcept nogil
    cdef int _visit(
        self, Frame frame, Task* task, Py_ssize_t position, bint may_put_off
    ) except -1 nogil
    cdef int _try(
        self, Frame frame, Task* task, Py_ssize_t position, int left_leaves, int right_leaves
    ) except -1 nogil
    cdef void _open_sides(
        self, Frame frame, Py_ssize_t candidate, int depth, const int* leaves
    ) noexcept nogil
