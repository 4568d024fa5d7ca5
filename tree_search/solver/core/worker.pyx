"""The search: depth-first branch and bound over a cache (DL8.5; Aglin et al., 2020).

The best tree of a task is the first of least cost in the order of visit. That depends on
its rows, depth and budgets alone, and not on bounds, the cache or other threads. So every
thread runs this same search from the root, putting off the splits that another has marked
(ABDADA; Weill, 1996), and whichever finishes first has the one answer.
"""

cimport cython
from libc.math cimport INFINITY, floor
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcmp, memcpy

from skgrove.tree_search.solver.core.cache cimport Cache, Task, tree_size
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.runtime.clock cimport Clock, Signals
from skgrove.tree_search.solver.search_config cimport LEAF, SearchConfig
from skgrove.tree_search.solver.objectives.objective cimport Scratch
from skgrove.tree_search.solver.core.rule_budgets cimport RuleBudgets
from skgrove.tree_search.solver.runtime.row_sets cimport hash_rows, mix
from skgrove.tree_search.solver.search_rules cimport Node
from skgrove.tree_search.solver.views.view cimport DepthTwo, View

import numpy as np

from skgrove.tree_search.solver.problem import Outcome

cdef enum:
    # Along a chain this long, both sides' costs are worth knowing for the neighbours' sake.
    LONG_CHAIN = 8
    SPLITS_PER_VISIT = 8
    PUT_OFF = 1


@cython.final
cdef class Frame:
    """The node that a worker has open at one depth."""

    cdef View view
    cdef NodeSplits candidates
    cdef bint is_loaded  # with view.rows; its bounds then hold for a later visit too
    cdef Task sides[2]
    cdef int32_t* put_off  # positions in the order of visit
    cdef Node node
    cdef double best_cost  # or the cost to beat
    cdef Py_ssize_t best_position

    def __init__(self, View source, Clock clock, int depth):
        cdef SearchConfig config = source.config
        self.view, self.candidates = source.new_view(clock), NodeSplits(config)
        self.put_off = <int32_t*>config.memory.take(config.n_splits, sizeof(int32_t))
        for side in range(2):
            self.sides[side].rows = config.new_rows()
            self.sides[side].tree = config.new_tree(depth - 1)
            self.sides[side].depth = depth - 1


@cython.final
cdef class Worker:
    """All that one thread needs to search."""

    cdef SearchConfig config
    cdef View source
    cdef Cache cache
    cdef Signals signals
    cdef readonly Clock clock
    cdef RuleBudgets rule_budgets
    cdef DepthTwo depth_two
    cdef list frame_owners
    cdef void* frames[65]  # by depth
    cdef Task root
    cdef object on_tree

    cdef Scratch scratch
    cdef double* sums
    cdef uint64_t* keys
    cdef double* overlaps
    cdef uint64_t* sides[2]
    cdef readonly uint64_t nodes, cache_hits, depth_two_solves, bound_prunes

    def __init__(
        self, View source, depth_two_type, Cache cache, Signals signals, rules, root_error
    ):
        cdef SearchConfig config = source.config
        self.config, self.source, self.cache = config, source, cache
        self.signals, self.clock = signals, Clock(signals)
        self.rule_budgets = RuleBudgets(config, rules, root_error)
        self.root.rows, self.root.tree = config.new_rows(), config.new_tree(config.max_depth)
        self.sides[0], self.sides[1] = config.new_rows(), config.new_rows()
        self.sums = config.new_sums()
        config.new_scratch(&self.scratch)
        self.keys = <uint64_t*>config.memory.take(config.n_splits, 2 * sizeof(uint64_t))
        self.overlaps = <double*>config.memory.take(config.n_splits, sizeof(double))
        uses_depth_two = config.has_depth_two and config.max_depth >= 2
        self.frame_owners = []
        for depth in range(3 if uses_depth_two else 1, config.max_depth + 1):
            frame = Frame(source, self.clock, depth)
            self.frame_owners.append(frame)
            self.frames[depth] = <void*>frame
        if uses_depth_two:
            room = min(config.memory.left / 4, 2**27) if config.max_depth > 2 else 0
            self.depth_two = depth_two_type(source, self.clock, room)

    def run(self, job, on_tree):
        """Do a job. ``on_tree(partial_tree)`` hears of each better tree at its top node."""
        cdef Task* root = &self.root
        cdef double upper = job.upper
        memcpy(root.rows, self.config.all_rows, 8 * self.config.n_words)
        for split, side in job.path:
            self.source.split_rows(split, root.rows, self.sides[0], self.sides[1])
            memcpy(root.rows, self.sides[side], 8 * self.config.n_words)
        root.depth = self.config.max_depth - len(job.path)
        for k, budget in enumerate(job.budgets):
            root.budgets[k] = budget
        self.rule_budgets.begin_job(job.patience)
        self.on_tree = on_tree
        try:
            with nogil:
                self._recall(root, 0)
                if not root.is_solved and root.floor < upper:
                    self._solve(root, self.source, upper)
        finally:
            self.on_tree = None
        found = root.is_solved and root.floor < upper
        shortfalls = [root.shortfalls[k] for k in range(len(job.budgets))]
        return Outcome(self._partial_tree() if found else None, root.floor, root.lower, shortfalls)

    def bound_on_splitting(self):
        """No tree that splits the root costs less, as far as this worker knows."""
        cdef void* top = self.frames[self.config.max_depth]
        if top == NULL or not (<Frame>top).is_loaded:
            return 0.0
        return self._on_grid((<Frame>top).candidates.least_bound())

    cdef object _partial_tree(self):
        return np.array(<int[:tree_size(self.root.tree)]>self.root.tree)

    cdef int _announce(self) except -1 with gil:
        self.on_tree(self._partial_tree())
        return 0

    cdef inline double _on_grid(self, double bound) noexcept nogil:
        return floor(bound / self.config.objective.quantum) * self.config.objective.quantum

    cdef void _recall(self, Task* task, double lower) noexcept nogil:
        """Fill in what is known of a task, given its rows, depth and budgets."""
        cdef int k
        task.hash = hash_rows(task.rows, self.config.n_words, task.depth)
        task.lower, task.floor, task.is_solved, task.n_visits = lower, 0, False, 0
        for k in range(self.rule_budgets.n_budgets):
            task.shortfalls[k] = INFINITY
        if self.cache.recall(task):
            self.cache_hits += 1
        else:
            task.lower = max(task.lower, self.config.least_cost(task.rows))
        if task.is_solved:
            task.lower = min(task.lower, task.floor)
        task.floor = max(task.floor, task.lower)

    cdef int _solve(self, Task* task, View parent, double upper) except -1 nogil:
        """Solve a task, or raise its floor to ``upper`` at least."""
        cdef int k
        self.nodes += 1
        self.clock.tick(self.config.n_words + 200)
        for k in range(self.rule_budgets.n_budgets):
            task.shortfalls[k] = INFINITY

        # 1. The node as a leaf.
        if self.config.objective.ignores_sums and not self._ranks(task.depth):
            self.sums[self.config.guide.n_sums - 1] = self.config.kernels.count_bits(
                task.rows, NULL, self.config.n_words
            )
        else:
            self.config.guide.sum_rows(task.rows, self.sums, &self.scratch)
        cdef double leaf_cost = self.config.leaf_cost(task.rows, self.sums, &self.scratch)
        if not self.config.is_additive:
            self.clock.tick(self.config.row_error_work(self.sums))
        if (
            task.depth == 0
            or leaf_cost <= task.lower
            or self.config.is_final(leaf_cost, self.sums)
        ):
            task.lower = task.floor = leaf_cost
            task.tree[0], task.is_solved = LEAF, True
            if self.config.is_additive:
                return 0

        # 2. The last two levels at once.
        elif task.depth == 2 and self.config.has_depth_two:
            self.depth_two_solves += 1
            task.lower = task.floor = self.depth_two.solve(parent, task.rows, self.sums, task.tree)
            task.is_solved = True

        # 3. Split by split.
        else:
            self._load(<Frame>self.frames[task.depth], task, parent, leaf_cost)
            self._branch(<Frame>self.frames[task.depth], task, leaf_cost, upper)

        self.cache.store(task)
        return self.rule_budgets.note_progress()

    cdef inline bint _ranks(self, int depth) noexcept nogil:
        """Ranks are no use on a last level that no rule restricts."""
        return depth > (1 if self.config.free_levels else 0)

    cdef int _load(self, Frame frame, Task* task, View parent, double leaf_cost) except -1 nogil:
        if frame.is_loaded and not memcmp(frame.view.rows, task.rows, 8 * self.config.n_words):
            return 0
        frame.is_loaded = False
        cdef bint is_last = task.depth == 1, is_additive = self.config.is_additive
        frame.candidates.begin(
            self.sums, is_last and is_additive, is_additive or self._ranks(task.depth)
        )
        frame.view.load(parent, task.rows, frame.candidates)
        if is_last and not is_additive:
            frame.view.bound_leaves(frame.candidates, &self.scratch)
        frame.candidates.sort(self.keys)
        self.rule_budgets.describe(frame.candidates, task.depth, leaf_cost, &frame.node)
        frame.is_loaded = True
        return 0

    cdef int _branch(
        self, Frame frame, Task* task, double leaf_cost, double upper
    ) except -1 nogil:
        cdef Py_ssize_t position, head = 0, tail = 0
        task.tree[0], task.is_solved, task.floor = LEAF, leaf_cost < upper, leaf_cost
        frame.best_cost, frame.best_position = min(leaf_cost, upper), -1
        for position in range(frame.candidates.size):
            # Another thread's result may lower the cost to beat, so it is taken early.
            while head < tail and self._visit(frame, task, frame.put_off[head], True) != PUT_OFF:
                head += 1
            if self._visit(frame, task, position, True) == PUT_OFF:
                frame.put_off[tail] = <int32_t>position
                tail += 1
        for position in range(head, tail):
            self._visit(frame, task, frame.put_off[position], False)

        # Pass after pass comes back for a few more splits. Once that has cost about as much
        # as trying them all, do so for the bounds alone: they mostly rule the node out.
        task.n_visits += 1
        if task.depth == 3 and self.config.has_depth_two and task != &self.root:
            if task.n_visits * SPLITS_PER_VISIT >= max(frame.candidates.size, 48):
                task.n_visits = 0
                self._bound_all(frame, task)

        task.lower = max(task.lower, self._on_grid(min(leaf_cost, frame.candidates.least_bound())))
        if task.is_solved:
            task.floor = frame.best_cost
            task.lower = min(task.lower, task.floor)
        task.floor = max(task.floor, task.lower)
        return 0

    cdef int _bound_all(self, Frame frame, Task* task) except -1 nogil:
        cdef double upper = frame.best_cost
        cdef double lower[2]
        cdef Py_ssize_t position, candidate
        for position in range(frame.candidates.size):
            candidate = frame.candidates.visit_order[position]
            self._read_bounds(frame.candidates, candidate, lower)
            if lower[0] + lower[1] < upper:
                self._solve_sides(frame, task, candidate, lower, upper)
                upper = min(upper, frame.sides[0].floor + frame.sides[1].floor)
        return 0

    cdef inline void _read_bounds(
        self, NodeSplits candidates, Py_ssize_t candidate, double* lower
    ) noexcept nogil:
        cdef int side
        for side in range(2):
            lower[side] = candidates.lower[side][candidate]
            if self.config.objective.slack > 0:
                lower[side] = self._on_grid(lower[side])

    cdef int _visit(
        self, Frame frame, Task* task, Py_ssize_t position, bint may_put_off
    ) except -1 nogil:
        """Settle one split of a node, or put it off."""
        cdef Py_ssize_t candidate = frame.candidates.visit_order[position]
        cdef Task* sides = frame.sides
        cdef double lower[2]
        cdef int side
        # An earlier split wins a tie, even if it was put off.
        cdef double upper = frame.best_cost
        if position < frame.best_position:
            upper += self.config.objective.quantum

        # 1. Bounds, which hold under any budget.
        self._read_bounds(frame.candidates, candidate, lower)
        if max(lower[0] + lower[1], task.lower) >= upper:
            self.bound_prunes += 1
            task.floor = min(task.floor, max(lower[0] + lower[1], task.lower))
            return 0

        # 2. Rules. One in Python may take any time.
        if self.rule_budgets.needs_gil:
            self.clock.tick(1 << 30)
        if not self.rule_budgets.admits(task, &frame.node, frame.candidates, position, sides):
            return 0

        # 3. The two sides.
        cdef uint64_t mark = mix(task.hash + candidate) | 1
        cdef bint is_mine = False
        if frame.candidates.sides_are_leaves:
            for side in range(2):
                self._take_leaf(sides + side, lower[side])
        else:
            if self.cache.is_shared and task.depth > 1:
                is_mine = self.signals.set_mark(mark)
                if may_put_off and not is_mine and self.signals.is_marked(mark):
                    return PUT_OFF
            self._solve_sides(frame, task, candidate, lower, upper)
            if is_mine:
                self.signals.clear_mark(mark)

        # 4. What that says of the node. A cut matters unless the bounds rule the split out.
        if sides[0].lower + sides[1].lower >= upper:
            task.floor = min(task.floor, sides[0].lower + sides[1].lower)
            return 0
        task.floor = min(task.floor, sides[0].floor + sides[1].floor)
        for side in range(self.rule_budgets.n_budgets):
            task.shortfalls[side] = min(
                task.shortfalls[side], sides[0].shortfalls[side], sides[1].shortfalls[side]
            )
        if sides[0].floor + sides[1].floor < upper:
            frame.best_cost, frame.best_position = sides[0].floor + sides[1].floor, position
            join(task, frame.candidates.split[candidate], sides)
            if task == &self.root:
                self._announce()
        return 0

    cdef inline void _take_leaf(self, Task* task, double cost) noexcept nogil:
        cdef int k
        task.lower = task.floor = cost
        task.tree[0], task.is_solved = LEAF, True
        for k in range(self.rule_budgets.n_budgets):
            task.shortfalls[k] = INFINITY

    cdef int _solve_sides(
        self, Frame frame, Task* task, Py_ssize_t candidate, const double* lower, double upper
    ) except -1 nogil:
        """Solve both sides, or raise the sum of their floors to ``upper`` at least."""
        cdef Task* sides = frame.sides
        cdef Py_ssize_t span[2]
        cdef int k, side
        self.clock.tick(2 * self.config.n_words + 100)
        frame.view.split_rows(
            frame.candidates.split[candidate], task.rows, sides[0].rows, sides[1].rows
        )
        for side in range(2):
            self._recall(sides + side, lower[side])
        frame.candidates.find_chain(candidate, span)
        cdef bint needs_both = (
            task.depth == 3 and self.config.has_depth_two and span[1] - span[0] >= LONG_CHAIN
        )
        # The side with the higher bound is the likelier to use up what may be spent.
        cdef int first = self.config.dynamic_branching and sides[1].floor > sides[0].floor
        for k in range(2):
            side = first ^ k
            if not sides[side].is_solved and (
                sides[0].floor + sides[1].floor < upper or (k and needs_both)
            ):
                self._solve(sides + side, frame.view, upper - sides[1 - side].floor)

        for side in range(2):
            frame.candidates.lower[side][candidate] = sides[side].lower
        if self.config.is_additive and (sides[0].lower > lower[0] or sides[1].lower > lower[1]):
            self._spread_bounds(frame, candidate, span)
        return 0

    cdef void _spread_bounds(
        self, Frame frame, Py_ssize_t candidate, Py_ssize_t* span
    ) noexcept nogil:
        """Bound the other splits by this one: all of them, or only those of its chain."""
        cdef const double* weight_left = frame.candidates.weight_left
        cdef Py_ssize_t k
        if self.config.similarity_lb:
            span[0], span[1] = 0, frame.candidates.size
            frame.view.find_overlaps(frame.candidates, candidate, self.overlaps)
        else:
            for k in range(span[0], span[1]):
                self.overlaps[k] = min(weight_left[k], weight_left[candidate])
        frame.candidates.spread(candidate, span, self.overlaps)


cdef void join(Task* task, int split, const Task* sides) noexcept nogil:
    cdef Py_ssize_t n_left = tree_size(sides[0].tree)
    task.tree[0], task.is_solved = split, True
    memcpy(task.tree + 1, sides[0].tree, n_left * sizeof(int))
    memcpy(task.tree + 1 + n_left, sides[1].tree, tree_size(sides[1].tree) * sizeof(int))
