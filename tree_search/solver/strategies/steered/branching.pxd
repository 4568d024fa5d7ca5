cimport cython
from libc.stdint cimport uint8_t, uint64_t

from skgrove.tree_search.solver.core.cache cimport Task
from skgrove.tree_search.solver.core.worker cimport RuleBudgets
from skgrove.tree_search.solver.kernels.dispatch cimport Axis
from skgrove.tree_search.solver.objectives.statistics cimport Scratch
from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.search_rules cimport Node
from skgrove.tree_search.solver.strategies.steered.split_sums cimport SplitSums
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.views.screen cimport Screen
from skgrove.tree_search.solver.views.view cimport View


# A `State` of steering.py, in the form that the loops read.
@cython.final
cdef class Terms:
    cdef object state
    cdef bint is_forced
    cdef bint is_plain  # whether a plain search of some columns would obey, and pay nothing
    cdef int least_depth, least_leaves
    cdef const Py_ssize_t[::1] chains  # those that the node may test
    cdef const uint8_t[::1] is_wanted  # by split, if the node is forced
    # By column, in the loss's units: what a unit of weight pays; infinite if not allowed.
    cdef const double[::1] prices
    cdef double least_price, most_price
    cdef dict following  # the terms of the sides, by twice the column plus the side


# What is known of a subtree.
@cython.final
@cython.no_gc
cdef class Answer:
    cdef readonly double lower  # no tree that obeys costs less
    cdef readonly double cost  # no tree within the budgets of the rules costs less
    cdef readonly tuple tree  # one of that cost, or None
    cdef double of_supersets  # a bound that also holds for any rows that include these


# The node that is open at one level.
@cython.final
cdef class Level:
    cdef SearchConfig config
    cdef SplitSums split_sums
    cdef const Py_ssize_t[::1] columns  # by split
    cdef double most_ratio  # as the search's
    cdef NodeSplits splits
    cdef uint64_t* keys
    cdef double* table
    cdef Task sides[2]

    cdef Task* task
    cdef Terms terms
    cdef tuple path
    cdef double weight  # that pays
    cdef double upper  # the cost to beat
    cdef bint is_screened
    cdef Answer answer

    cdef int list_splits(self, double leaf_cost) except -1
    cdef double bound(self, Py_ssize_t candidate, int left_leaves) noexcept
    cdef void put_lowest_first(self, int first, int last) noexcept
    cdef void spread(self, Py_ssize_t candidate, int side, int leaves, Answer answer) noexcept


# Bounds both sides of all the splits of a shallow node at once.
@cython.final
cdef class PricedScreen:
    cdef SearchConfig config
    cdef Screen screen
    cdef const Py_ssize_t[::1] columns  # those that have a split
    cdef const Py_ssize_t[::1] places  # by split, its column's place among them
    cdef Py_ssize_t* lane_places
    cdef Py_ssize_t* run_ends  # by lane, the next lane of another column
    # [leaves - 2][place][side][lane]: the best score of that side with that column at its top.
    # NULL if there are too many columns; the bounds then heed only the node's own terms.
    cdef float* best

    cdef bint takes(self, int depth) noexcept
    cdef int raise_bounds(self, SteeredSearch search, Level node) except -1
    cdef float* _best(self, int size, Py_ssize_t place, int side) noexcept
    cdef void _begin(self, NodeSplits splits, int depth) noexcept
    cdef void _read_axis(self, const Axis* axis, int depth) noexcept
    cdef int _convert(self, SteeredSearch search, Level node) except -1


@cython.final
cdef class SteeredSearch:
    cdef PricedScreen screen  # None if the engine has none
    cdef SearchConfig config
    cdef View source
    cdef SplitSums split_sums
    cdef RuleBudgets rule_budgets
    cdef readonly Clock clock
    cdef object steering, relax, on_tree
    cdef const Py_ssize_t[::1] columns  # by split
    cdef const double[::1] weights
    cdef double common_weight  # of every row; 0 if they differ
    cdef double least_ratio, most_ratio  # of a row's weight that pays to that in the statistics
    cdef int max_depth, max_leaves
    cdef readonly double margin  # by which a cost must fall, to be more than rounding
    cdef readonly double root_lower  # the engine's bound in the last run, even an unfinished one
    cdef readonly uint64_t n_nodes, n_stumps
    cdef uint64_t n_cuts  # rises whenever a rule's budget limits an answer

    cdef dict known_terms, answers, budgeted_answers
    cdef double room, taken
    cdef list levels
    cdef Task top
    cdef bint takes_first
    cdef object unmet
    cdef double* side_tables[2]
    cdef double* sums
    cdef Scratch scratch

    cdef Terms root_terms(self)
    cdef Terms after(self, Terms terms, int split, int side)
    # What these rows pay for a test; infinite if it is not allowed.
    cdef double fee(self, Terms terms, int split, const uint64_t* rows) noexcept
    # The best subtree of these rows, or a bound of about `upper` at least.
    cdef Answer solve_at(
        self, const uint64_t* rows, Terms terms, tuple path, int depth, int leaves, double upper
    )

    cdef Terms _terms(self, state)
    cdef Level _level(self, int number)
    cdef void _make_room(self, double n_bytes) noexcept
    cdef double _weight(self, const uint64_t* rows) noexcept
    cdef double _leaf_cost(self, const uint64_t* rows) except -1
    cdef tuple _price(self, splits, const uint64_t* rows, Terms terms, int level)
    cdef bint _is_budgeted(self, const Task* task) noexcept
    cdef Answer _solve(self, Task* task, Terms terms, tuple path, double upper)
    cdef Answer _search(self, Task* task, Terms terms, tuple path, double leaf_cost, double upper)
    cdef int _take(self, Level node, double cost, tuple tree) except -1
    cdef int _ask_engine(self, Level node) except -1
    cdef int _branch(self, Level node, double leaf_cost) except -1
    cdef int _recall_engine_bounds(self, Level node, int leaves) except -1
    cdef bint _admits(self, Level node, const Node* described, Py_ssize_t position) except -1
    cdef double _try(self, Level node, Py_ssize_t candidate, const int* leaves) except -1
    cdef int _fill_side_tables(self, Level node, Py_ssize_t candidate) except -1
    cdef Answer _stump(self, const uint64_t* rows, Terms terms, const double* table)
