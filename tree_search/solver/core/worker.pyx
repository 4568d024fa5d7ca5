"""The search: depth-first branch and bound over a cache (DL8.5; Aglin et al., 2020).

The best tree of a task is the first of least cost in the order of visit. That depends on
its rows, limits and budgets alone, and not on bounds, the cache or other threads. So every
thread runs this same search from the root, putting off the splits that another has marked
(ABDADA; Weill, 1996), and whichever finishes first has the one answer.
"""

cimport cython
from libc.math cimport INFINITY, floor
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from skgrove.tree_search.solver.core.cache cimport tree_size
from skgrove.tree_search.solver.core.frame cimport needs_sums
from skgrove.tree_search.solver.runtime.memory cimport copy_to_array
from skgrove.tree_search.solver.runtime.row_sets cimport hash_rows, mix
from skgrove.tree_search.solver.search_config cimport ANY, LEAF
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits

import numpy as np

from skgrove.tree_search.solver.jobs import Outcome

cdef enum:
    # Along a chain this long, both sides' costs are worth knowing for the neighbours' sake.
    LONG_CHAIN = 8
    # A pass of the rules tries about this many more splits of a node than the last did.
    SPLITS_PER_VISIT = 8
    # A node with fewer splits than this is treated as if it had so many.
    FEWEST_SPLITS_WORTH_BOUNDING = 48
    # A node that may try fewer splits than this would not repay looking ahead.
    FEWEST_SPLITS_WORTH_LOOKING_AHEAD = 3
    PUT_OFF = 1

# The share of a proof that is done once its root has been screened.
cdef double SHARE_OF_SCREEN = 0.9


@cython.final
cdef class Worker:
    """All that one thread needs to search."""

    def __init__(self, View source, screening, Cache cache, Signals signals, rules):
        cdef SearchConfig config = source.config
        self.config, self.source, self.cache = config, source, cache
        self.signals, self.clock = signals, Clock(signals)
        self.rule_budgets = RuleBudgets(config, rules)
        self.root.rows, self.root.tree = config.new_rows(), config.new_tree()
        self.other_size.tree = config.new_tree()
        self.sides[0], self.sides[1] = config.new_rows(), config.new_rows()
        self.sums = config.new_sums()
        config.new_scratch(&self.scratch, False)
        self.frame_owners = []
        if config.max_depth > (2 if config.has_depth_two else 0):
            self._make_frame(0, 0)
        if config.has_depth_two and config.max_depth >= 2:
            room = min(config.memory.left / 4, 2**27) if config.max_depth > 2 else 0
            self.screen = None if screening is None else Screen(screening, self.clock)
            self.depth_two = source.new_depth_two(self.clock, self.screen, room)

    def run(self, job, on_tree):
        """Do a job. ``on_tree(partial_tree)`` hears of each better tree at its top node."""
        cdef Task* root = &self.root
        cdef double upper = job.upper
        cdef int depth = job.depth, leaves = job.leaves
        memcpy(root.rows, self.config.all_rows, 8 * self.config.n_words)
        for split, side in job.path:
            self.source.split_rows(split, root.rows, self.sides[0], self.sides[1])
            memcpy(root.rows, self.sides[side], 8 * self.config.n_words)
        root.level = len(job.path)
        for k, budget in enumerate(job.budgets):
            root.budgets[k] = budget
        self.rule_budgets.begin_job(job.patience)
        if self.screen is not None:
            self.screen.share_done = 0
        self.is_greedy_below_root, self.on_tree = job.is_greedy_below, on_tree
        try:
            with nogil:
                self._solve_root(depth, leaves, upper)
        finally:
            self.on_tree = None
        found = root.is_solved and root.budgeted_lower < upper
        shortfalls = [root.shortfalls[k] for k in range(len(job.budgets))]
        return Outcome(
            self._partial_tree() if found else None, root.budgeted_lower, root.lower, shortfalls
        )

    def bound_on_splitting(self, int depth, int leaves):
        """No tree within these limits that splits the root costs less, as far as is known."""
        cdef Frame top = top_frame(self, depth, leaves)
        if top is None:
            return 0.0
        return self._on_grid(top.splits.least_bound(ANY if top.height == 1 else top.leaves))

    def share_done(self, int depth, int leaves):
        """How much of the proof for these limits is done, going by the root's splits."""
        cdef Frame top = top_frame(self, depth, leaves)
        cdef double share = 0
        if self.screen is not None and self.root.level == 0 and self.root.height == depth:
            share = SHARE_OF_SCREEN * self.screen.share_done
        if top is None or top.splits.size == 0:
            return share
        cdef double n_open = top.count_open(ANY if top.height == 1 else top.leaves)
        return max(share, 1 - n_open / top.splits.size)

    cdef int _make_frame(self, int level, int side) except -1 with gil:
        before = self.config.memory.taken
        frame = Frame(self.source, self.clock, level)
        self.frame_bytes = max(self.frame_bytes, self.config.memory.taken - before)
        self.frame_owners.append(frame)
        self.frames[level][side] = <void*>frame
        return 0

    cdef inline void* _frame_for(self, const Task* task, int side) except NULL nogil:
        # A side is visited again for each share of the leaves, or after the other side's screen.
        # Then each side needs a frame of its own, to keep its bounds.
        if self.config.max_leaves == ANY and not (task.height == 3 and has_triples(self)):
            side = 0
        if self.frames[task.level][side] == NULL:
            self._make_frame(task.level, side)
        return self.frames[task.level][side]

    cdef object _partial_tree(self):
        return copy_to_array(self.root.tree, tree_size(self.root.tree), np.int32)

    cdef int _announce(self) except -1 with gil:
        self.on_tree(self._partial_tree())
        return 0

    cdef inline double _on_grid(self, double bound) noexcept nogil:
        return floor(bound / self.config.loss.quantum) * self.config.loss.quantum

    cdef int _solve_root(self, int depth, int leaves, double upper) except -1 nogil:
        cdef Task* root = &self.root
        cdef double leaf_cost = INFINITY
        cdef Py_ssize_t n_words = self.config.n_words
        cdef Py_ssize_t n_rows = self.config.kernels.count_bits(root.rows, NULL, n_words)
        if self.config.prunes_by_penalty:
            self.config.statistics.sum_rows(root.rows, self.sums, &self.scratch)
            leaf_cost = self.config.leaf_cost(root.rows, self.sums, &self.scratch)
        self._limit(root, depth, leaves, self.config.useful_leaves(n_rows, leaf_cost))
        if self.is_greedy_below_root:
            root.limits += <uint64_t>1 << 62  # Its answer is not that of a task with its budgets.
        root.hash = hash_rows(root.rows, n_words, root.limits)
        self._recall(root, 0, INFINITY, 0)
        if not root.is_solved and root.budgeted_lower < upper:
            self._solve(root, None, self.source, upper, 0)
        return 0

    cdef inline void _limit(self, Task* task, int depth, int leaves, int useful) noexcept nogil:
        """Set a task's limits. Those that cannot bind are dropped, so that more tasks are equal."""
        if useful <= leaves < ANY:
            depth, leaves = min(depth, useful - 1), ANY
        if depth < 30 and leaves >= 1 << depth:
            leaves = ANY
        task.height = min(depth, leaves - 1)
        if self.config.prunes_by_penalty and leaves == ANY and depth >= useful - 1:
            depth, task.height = ANY, min(useful - 1, self.config.max_depth)
        task.depth, task.leaves = depth, leaves
        # A rule may price a node by its level.
        if not self.config.has_rules and depth != ANY:
            depth, leaves = task.height, leaves if task.height > 1 else ANY
        task.limits = <uint64_t>depth << 31 | leaves

    cdef void _recall(
        self, Task* task, double lower, double small_cost, int n_small
    ) noexcept nogil:
        """Fill in what is known of a task, given its rows, limits, hash and budgets.

        No tree of at most ``n_small`` leaves costs less than ``small_cost``.
        """
        task.lower, task.budgeted_lower, task.relaxed_lower = lower, 0, 0
        task.is_solved, task.n_visits = False, 0
        self._clear_shortfalls(task)
        if self.cache.recall(task):
            self.cache_hits += 1
        else:
            task.lower = max(task.lower, min(small_cost, self._least_cost(task, n_small + 1)))
        if task.is_solved:
            task.lower = min(task.lower, task.budgeted_lower)
        task.budgeted_lower = max(task.budgeted_lower, task.lower)

    cdef inline double _least_cost(self, const Task* task, int n_leaves) noexcept nogil:
        """Of a tree with at least so many leaves."""
        return n_leaves * self.config.penalty + self.config.forced_error(task.rows)

    cdef inline void _clear_shortfalls(self, Task* task) noexcept nogil:
        cdef int k
        for k in range(self.rule_budgets.n_budgets):
            task.shortfalls[k] = INFINITY

    cdef inline void _settle(self, Task* task, double cost) noexcept nogil:
        """The task's tree, of this cost, is the best of all."""
        task.lower = task.budgeted_lower = cost
        task.is_solved = True
        self._clear_shortfalls(task)

    cdef int _solve(
        self, Task* task, Frame above, View parent, double upper, int side
    ) except -1 nogil:
        """Solve a task, or raise its budgeted_lower to ``upper`` at least."""
        cdef void* frame
        cdef bint has_siblings
        self.nodes += 1
        self.clock.tick(self.config.n_words + 200)
        self._clear_shortfalls(task)

        # 1. The node as a leaf.
        cdef double leaf_cost = self._leaf_cost(task)
        cdef bint is_best = leaf_cost <= task.lower or self.config.is_final(leaf_cost, self.sums)
        if task.height == 0 or is_best:
            task.tree[0] = LEAF
            self._settle(task, leaf_cost)
            if self.config.laws.from_sums:
                return 0

        # 2. The last two levels at once.
        elif task.height == 2 and self.config.has_depth_two:
            if self.screen is not None:
                self.screen.is_at_top, self.screen.next_side = task == &self.root, -1
                if above is not None:
                    self.screen.expect_side(above.splits, above.candidate, side)
            self._solve_depth_two(task, parent)

        # 3. Split by split, unless the penalties leave room for depth two only.
        elif not self._needs_few_leaves(task, parent, leaf_cost, upper):
            frame = self._frame_for(task, side)
            (<Frame>frame).load(task, parent, self.sums, &self.scratch)
            has_siblings = above is not None and task.budgets[0] == INFINITY
            has_siblings = has_siblings and (<Frame>frame).inherit(above, side)
            self._branch(<Frame>frame, task, leaf_cost, upper)
            if has_siblings:
                (<Frame>frame).pass_on(above, task.lower)

        self.cache.store(task)
        return self.rule_budgets.note_progress()

    cdef inline double _leaf_cost(self, const Task* task) except -1 nogil:
        """Also sets ``sums``, or at least their count of rows."""
        cdef double* n_rows = self.sums + self.config.statistics.n_sums - 1
        if needs_sums(self.config, task.height):
            self.config.statistics.sum_rows(task.rows, self.sums, &self.scratch)
        else:
            n_rows[0] = self.config.kernels.count_bits(task.rows, NULL, self.config.n_words)
        if self.config.loss.work_per_row:
            self.clock.tick(<Py_ssize_t>n_rows[0] * self.config.loss.work_per_row)
        return self.config.leaf_cost(task.rows, self.sums, &self.scratch)

    cdef int _solve_depth_two(self, Task* task, View parent) except -1 nogil:
        cdef int leaves = min(task.leaves, 4)
        cdef Task* other = &self.other_size
        self.depth_two_solves += 1
        self.depth_two.solve(parent, task.rows, self.sums, leaves)
        self._settle(task, self.depth_two.best_tree(leaves, task.tree))
        task.relaxed_lower = self.depth_two.leaf_cost - self.depth_two.relaxed_gain
        if self.config.max_leaves == ANY or task.depth == ANY:
            return 0
        if not self.depth_two.solves_all_sizes:
            return 0
        other.rows = task.rows
        self._limit(other, 2, 3 + 4 - leaves, ANY)
        other.hash = hash_rows(other.rows, self.config.n_words, other.limits)
        self._settle(other, self.depth_two.best_tree(3 + 4 - leaves, other.tree))
        return self.cache.store(other)

    cdef bint _needs_few_leaves(
        self, Task* task, View parent, double leaf_cost, double upper
    ) except -1 nogil:
        """Whether it would take three leaves or fewer to beat ``upper``, and no split does.

        If so, that is noted in the task.
        """
        if not (self.config.prunes_by_penalty and self.config.has_depth_two and task.height > 2):
            return False
        cdef double four_leaves = self._least_cost(task, 4)
        if not four_leaves - self.config.penalty < min(upper, leaf_cost) <= four_leaves:
            return False
        self.depth_two_solves += 1
        if self.screen is not None:
            self.screen.is_at_top, self.screen.next_side = False, -1
        self.depth_two.solve(parent, task.rows, self.sums, 4)
        cdef double shallow = self.depth_two.best_tree(4, task.tree)
        if task.tree[0] != LEAF:
            shallow -= self.config.loss.slack
        task.lower = max(task.lower, min(shallow, four_leaves))
        task.budgeted_lower, task.is_solved = task.lower, task.lower >= leaf_cost
        return task.is_solved or task.lower >= upper

    cdef int _branch(
        self, Frame frame, Task* task, double leaf_cost, double upper
    ) except -1 nogil:
        cdef int leaves = task.leaves if task.height > 1 else ANY
        cdef double least
        task.tree[0], task.is_solved, task.budgeted_lower = LEAF, leaf_cost < upper, leaf_cost
        frame.best_cost, frame.best_position = min(leaf_cost, upper), -1
        self._look_ahead(frame, task)

        least = self._on_grid(frame.splits.least_bound(leaves))
        if least < frame.best_cost:
            frame.sort()
            self.rule_budgets.describe(frame.splits, task.level, leaf_cost, &frame.node)
            self._visit_all(frame, task)
            least = self._on_grid(frame.splits.least_bound(leaves))
        else:
            task.budgeted_lower = min(leaf_cost, least)

        task.lower = max(task.lower, min(leaf_cost, least))
        if task.is_solved:
            task.budgeted_lower = frame.best_cost
            task.lower = min(task.lower, task.budgeted_lower)
        task.budgeted_lower = max(task.budgeted_lower, task.lower)
        return 0

    cdef int _look_ahead(self, Frame frame, const Task* task) except -1 nogil:
        if self.config.has_depth_two and task.height > 2:
            if task.budgets[0] >= FEWEST_SPLITS_WORTH_LOOKING_AHEAD - 1:
                frame.look_ahead(self.depth_two)
        return 0

    cdef int _visit_all(self, Frame frame, Task* task) except -1 nogil:
        cdef Py_ssize_t k, position, head = 0, tail = 0
        cdef const int32_t* order = NULL
        screen_at_once_if_it_pays(self, frame, task)
        cdef bint was_screened = frame.best_cost <= frame.screened_below
        if was_screened:
            order = frame.order_lowest_first(task.leaves)
        elif task.height == 3 and self.config.has_depth_two and not self.config.has_rules:
            order = frame.order_along_chains() if task.budgets[0] == INFINITY else NULL
        for k in range(frame.splits.size):
            position = k if order == NULL else order[k]
            if not was_screened and frame.best_cost <= frame.screened_below:
                return self._visit_all(frame, task)  # The new bounds give a better order.
            # Another thread's result may lower the cost to beat, so it is taken early.
            while head < tail and self._visit(frame, task, frame.put_off[head], True) != PUT_OFF:
                head += 1
            if self._visit(frame, task, position, True) == PUT_OFF:
                frame.put_off[tail] = <int32_t>position
                tail += 1
        for position in range(head, tail):
            self._visit(frame, task, frame.put_off[position], False)

        # Each pass of the rules searches a node again, to try a few more of its splits. When
        # those searches have cost about as much as trying every split, try every split, for
        # the bounds alone: they mostly rule the node out for all later passes.
        if task.n_visits == SCREENED:
            return 0
        task.n_visits += 1
        if self._sides_are_depth_two(task) and task != &self.root:
            if task.n_visits * SPLITS_PER_VISIT >= max(
                frame.splits.size, FEWEST_SPLITS_WORTH_BOUNDING
            ):
                task.n_visits = 0
                self._bound_all(frame, task)
        return 0

    cdef inline bint _sides_are_depth_two(self, const Task* task) noexcept nogil:
        return task.depth == 3 and task.leaves == ANY and self.config.has_depth_two

    cdef int _bound_all(self, Frame frame, Task* task) except -1 nogil:
        cdef double upper = frame.best_cost
        cdef Py_ssize_t position, candidate
        screen_late_if_it_pays(self, frame, task, INFINITY)
        for position in range(frame.splits.size):
            candidate = frame.splits.visit_order[position]
            if frame.splits.bound(candidate, ANY) < upper:
                self.solve_sides(frame, task, candidate, ANY, ANY, upper)
                upper = min(upper, frame.sides[0].budgeted_lower + frame.sides[1].budgeted_lower)
        return 0

    cdef inline double _side_bound(
        self, Frame frame, int side, int leaves, Py_ssize_t candidate
    ) noexcept nogil:
        cdef double bound = frame.splits.side_bound(side, leaves, candidate)[0]
        return self._on_grid(bound) if self.config.loss.slack > 0 else bound

    cdef inline double _cost_to_beat(self, Frame frame, Py_ssize_t position) noexcept nogil:
        # An earlier split wins a tie, even if it was put off.
        if position < frame.best_position:
            return frame.best_cost + self.config.loss.quantum
        return frame.best_cost

    cdef inline bint _is_ruled_out(
        self, Frame frame, Task* task, Py_ssize_t position
    ) noexcept nogil:
        cdef int leaves = task.leaves if task.height > 1 else ANY
        cdef double bound = frame.splits.bound(frame.splits.visit_order[position], leaves)
        bound = max(bound, task.lower)
        if bound < self._cost_to_beat(frame, position):
            return False
        self.bound_prunes += 1
        task.budgeted_lower = min(task.budgeted_lower, self._on_grid(bound))
        return True

    cdef int _visit(
        self, Frame frame, Task* task, Py_ssize_t position, bint may_put_off
    ) except -1 nogil:
        """Settle one split of a node, or put it off."""
        cdef Py_ssize_t candidate = frame.splits.visit_order[position]
        cdef int left, leaves = task.leaves if task.height > 1 else ANY
        cdef int shares[2]

        # 1. Bounds, which hold under any budget.
        if self._is_ruled_out(frame, task, position):
            return 0

        # 2. Rules. One in Python may take any time.
        if self.rule_budgets.needs_gil:
            self.clock.tick(1 << 30)
        if not self.rule_budgets.admits(task, &frame.node, frame.splits, position, frame.sides):
            return 0
        if self.is_greedy_below_root:
            frame.sides[0].budgets[0] = frame.sides[1].budgets[0] = 0
        if screen_late_if_it_pays(self, frame, task, 1):
            if self._is_ruled_out(frame, task, position):
                return 0

        # 3. Other threads.
        cdef uint64_t mark = mix(task.hash + candidate) | 1
        cdef bint is_mine = False
        if self.cache.is_shared and task.height > 1:
            is_mine = self.signals.set_mark(mark)
            if may_put_off and not is_mine and self.signals.is_marked(mark):
                return PUT_OFF

        # 4. The two sides, with each way to share the leaves between them.
        if has_slices(self, frame, task):
            bound_by_slices(self, frame, task, candidate, self._cost_to_beat(frame, position))
            bound_with_neighbour(self, frame, task, candidate, self._cost_to_beat(frame, position))
        if leaves == ANY:
            self._try(frame, task, position, ANY, ANY)
        else:
            frame.splits.share_leaves(candidate, leaves, shares)
            for left in range(shares[0], shares[1] + 1):
                self._try(frame, task, position, left, leaves - left)
                frame.splits.bound(candidate, leaves)
        if is_mine:
            self.signals.clear_mark(mark)
        return 0

    cdef int _try(
        self, Frame frame, Task* task, Py_ssize_t position, int left_leaves, int right_leaves
    ) except -1 nogil:
        cdef Py_ssize_t candidate = frame.splits.visit_order[position]
        cdef Task* sides = frame.sides
        cdef double cost, upper = self._cost_to_beat(frame, position)
        cdef int k
        sides[0].lower = self._side_bound(frame, 0, left_leaves, candidate)
        sides[1].lower = self._side_bound(frame, 1, right_leaves, candidate)
        if frame.splits.sides_are_leaves:
            for k in range(2):
                sides[k].tree[0] = LEAF
                self._settle(sides + k, sides[k].lower)
        elif sides[0].lower + sides[1].lower < upper:
            self.solve_sides(frame, task, candidate, left_leaves, right_leaves, upper)

        # A rule's cut below matters unless the bounds rule the split out.
        if sides[0].lower + sides[1].lower >= upper:
            task.budgeted_lower = min(task.budgeted_lower, sides[0].lower + sides[1].lower)
            return 0
        cost = sides[0].budgeted_lower + sides[1].budgeted_lower
        task.budgeted_lower = min(task.budgeted_lower, cost)
        for k in range(self.rule_budgets.n_budgets):
            task.shortfalls[k] = min(
                task.shortfalls[k], sides[0].shortfalls[k], sides[1].shortfalls[k]
            )
        if cost < upper:
            frame.best_cost, frame.best_position = cost, position
            join(task, frame.splits.split[candidate], sides)
            if task == &self.root:
                self._announce()
        return 0

    cdef int solve_sides(
        self,
        Frame frame,
        Task* task,
        Py_ssize_t candidate,
        int left_leaves,
        int right_leaves,
        double upper,
    ) except -1 nogil:
        cdef Task* sides = frame.sides
        cdef Py_ssize_t span[2]
        cdef int leaves[2]
        cdef int k, side, depth = 0 if task.height == 1 else task.depth - (task.depth != ANY)
        leaves[0], leaves[1], frame.candidate = left_leaves, right_leaves, candidate
        self.clock.tick(2 * self.config.n_words + 100)
        frame.view.split_rows(
            frame.splits.split[candidate], task.rows, sides[0].rows, sides[1].rows
        )
        self._open_sides(frame, candidate, depth, leaves)

        cdef bint needs_both = self._sides_are_depth_two(task)
        if needs_both:
            frame.splits.find_chain(candidate, span)
            needs_both = span[1] - span[0] >= LONG_CHAIN
        cdef int first = self.config.dynamic_branching and costlier_side(frame.splits, candidate)
        if has_triples(self):
            bound_sides(self, frame, first, upper)
        if self.config.dynamic_branching and frame.splits.n_small == 2 and depth > 2:
            first = 1 - bound_cheaper_side(self, frame, candidate, upper)
        for k in range(2):
            side = first ^ k
            if not sides[side].is_solved and (
                sides[0].budgeted_lower + sides[1].budgeted_lower < upper or (k and needs_both)
            ):
                self._solve(
                    sides + side, frame, frame.view, upper - sides[1 - side].budgeted_lower, side
                )
        frame.learn(candidate, leaves)
        return 0

    cdef inline void _open_sides(
        self, Frame frame, Py_ssize_t candidate, int depth, const int* leaves
    ) noexcept nogil:
        cdef Task* task
        cdef int side, useful
        cdef double** leaf_cost = frame.splits.leaf_cost
        for side in range(2):
            task = frame.sides + side
            useful = self.config.useful_leaves(
                frame.splits.side_rows(side, candidate), leaf_cost[side][candidate]
            )
            self._limit(task, depth, leaves[side], useful)
            task.hash = hash_rows(task.rows, self.config.n_words, task.limits)
        self.cache.expect(frame.sides)
        for side in range(2):
            task = frame.sides + side
            if task.height == 0 and leaf_cost[side][candidate] < INFINITY:
                task.tree[0], task.relaxed_lower = LEAF, 0
                self._settle(task, leaf_cost[side][candidate])
                continue
            self._recall(
                task,
                self._side_bound(frame, side, leaves[side], candidate),
                self._on_grid(frame.splits.small_cost[side][candidate]),
                frame.splits.n_small,
            )


cdef Frame top_frame(Worker worker, int depth, int leaves):
    """The root's frame, if its bounds hold for trees within these limits; else None."""
    if worker.frames[0][0] == NULL:
        return None
    cdef Frame top = <Frame>worker.frames[0][0]
    return top if top.is_loaded and top.depth >= depth and top.leaves >= leaves else None


cdef inline int costlier_side(NodeSplits splits, Py_ssize_t candidate) noexcept nogil:
    """The side that is likelier to use up, by itself, all that may be spent."""
    if splits.config.laws.from_sums:
        return splits.leaf_cost[1][candidate] > splits.leaf_cost[0][candidate]
    return 2 * splits.n_left[candidate] < splits.n_rows


cdef int bound_cheaper_side(
    Worker worker, Frame frame, Py_ssize_t candidate, double upper
) except -1 nogil:
    """Try to show that the side which seems cheaper costs half of ``upper``; return it.

    Work grows steeply with the cost to rule out, since that pays for more leaves. So two
    halves are far less work than nearly the whole on one side.
    """
    cdef double** small_cost = frame.splits.small_cost
    cdef int side = small_cost[1][candidate] < small_cost[0][candidate]
    cdef Task* own = frame.sides + side
    cdef Task* other = frame.sides + 1 - side
    cdef double part = max(upper / 2, upper - small_cost[1 - side][candidate])
    part = min(worker._on_grid(part), upper - other.budgeted_lower)
    if not (own.is_solved or other.is_solved) and own.budgeted_lower < part:
        worker._solve(own, frame, frame.view, part, side)
    return side


cdef void join(Task* task, int split, const Task* sides) noexcept nogil:
    cdef Py_ssize_t n_left = tree_size(sides[0].tree)
    task.tree[0], task.is_solved = split, True
    memcpy(task.tree + 1, sides[0].tree, n_left * sizeof(int))
    memcpy(task.tree + 1 + n_left, sides[1].tree, tree_size(sides[1].tree) * sizeof(int))


include "rule_budgets.pxi"
include "screen_use.pxi"
include "part_worker.pxi"
