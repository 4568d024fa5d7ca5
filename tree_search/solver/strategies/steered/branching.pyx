"""The best subtree that obeys, by branch and bound over a cache.

A node first asks the engine for its best subtree without the steering. That is a lower bound,
and the answer if it obeys and pays nothing. Otherwise the node tries its allowed splits. The
cuts of a chain bound each other, as their sides are nested and have the same terms. In the
last three levels the screen bounds them all at once, and the engine is seldom needed.

Under the rules' budgets an answer has two bounds: one on all trees, and one within the budgets.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from skgrove.tree_search.solver.core.worker cimport Worker
from skgrove.tree_search.solver.runtime.row_sets cimport list_rows
from skgrove.tree_search.solver.search_config cimport ANY, LEAF

import numpy as np

from skgrove.tree_search.solver.runtime.clock import listening_clock
from skgrove.tree_search.solver.steering import NoTreeObeys

include "terms.pxi"
include "level.pxi"
include "priced_screen.pxi"

cdef enum:
    BYTES_PER_ANSWER = 400
    BYTES_PER_TERMS = 1500


@cython.final
cdef class SteeredSearch:
    """``relax(path, state, depth, leaves, upper)`` gives a bound on a subtree, with the tree
    of that cost or None. Answers are kept while they fit in ``room`` bytes."""

    def __init__(self, Worker worker, problem, relax, double room):
        cdef View source = worker.source
        cdef SearchConfig config = source.config
        self.config, self.source, self.clock = config, source, listening_clock()
        self.steering, self.relax, self.room = problem.steering, relax, room
        self.split_sums = SplitSums(source, problem.splits)
        self.rule_budgets = RuleBudgets(config, problem.rules())
        self.columns = np.ascontiguousarray(self.steering.columns, dtype=np.intp)
        self.weights = weights = self.steering.weights[config.statistics.order]
        self.common_weight = weights[0] if weights.min() == weights.max() else 0
        with np.errstate(divide="ignore"):
            ratios = weights / config.statistics.row_weights[:config.n_rows]
        self.least_ratio, self.most_ratio = ratios.min(), ratios.max()
        self.max_depth = problem.settings.max_depth
        self.max_leaves = problem.settings.max_leaves or ANY
        self.margin = config.loss.slack + 16 * config.loss.quantum
        self.known_terms, self.answers, self.budgeted_answers, self.levels = {}, {}, {}, []
        self.top.rows = config.new_rows()
        self.sums = <double*>config.memory.take(config.statistics.n_sums, 8)
        for side in range(2):
            self.side_tables[side] = self.split_sums.new_table()
        config.new_scratch(&self.scratch)
        # A screen is about as large as the rest of a worker, and the search can do without.
        if worker.screen is not None and config.memory.taken < config.memory.left:
            self.screen = PricedScreen(worker.screen, self.clock, self.steering.columns)

    def least_tree(self):
        """The forced splits alone, or else a leaf."""
        cdef Terms root = self.root_terms()
        self.takes_first = True
        try:
            tree = self.solve_at(
                self.config.all_rows, root, (), root.least_depth, root.least_leaves, INFINITY
            ).tree
        finally:
            self.takes_first = False
            self.answers.clear()
        if tree is None:
            raise NoTreeObeys(
                f"{(self.unmet or self.steering.forced).name} cannot be met: it leaves one side "
                "with no rows, or with less than a leaf needs. Change that split or those above "
                "it, or lower min_sup or min_weight_fraction_leaf."
            )
        return tree

    def price(self, tree):
        """The cost of a tree's leaves, and its fees, which are infinite unless it obeys."""
        return self._price(iter(tree), self.config.all_rows, self.root_terms(), 0)

    def run(self, job, on_tree):
        """Search from the root. Gives the ``Answer``, and the shortfall of each budget."""
        cdef Task root
        root.rows, root.level = self.config.all_rows, 0
        root.depth, root.leaves = job.depth, job.leaves
        for k in range(16):
            root.budgets[k] = job.budgets[k] if k < len(job.budgets) else INFINITY
            self.top.shortfalls[k] = INFINITY
        self.rule_budgets.begin_job(job.patience)
        self.on_tree, self.root_lower = on_tree, 0
        try:
            answer = self._solve(&root, self.root_terms(), (), job.upper)
        finally:
            self.on_tree = None
            self.budgeted_answers.clear()
        return answer, [self.top.shortfalls[k] for k in range(len(job.budgets))]

    def forget(self):
        for terms in self.known_terms.values():
            (<Terms>terms).following.clear()
        self.known_terms, self.answers, self.budgeted_answers, self.taken = {}, {}, {}, 0

    cdef Terms root_terms(self):
        return self._terms(self.steering.root)

    cdef Terms after(self, Terms terms, int split, int side):
        cdef Py_ssize_t column = self.columns[split]
        found = terms.following.get(2 * column + side)
        if found is None:
            found = self._terms(self.steering.after(terms.state, column, side))
            terms.following[2 * column + side] = found
        return found

    cdef double fee(self, Terms terms, int split, const uint64_t* rows) noexcept:
        cdef double price = terms.prices[self.columns[split]]
        if terms.is_forced and not terms.is_wanted[split]:
            return INFINITY
        return price * self._weight(rows) if price else 0

    cdef Answer solve_at(
        self, const uint64_t* rows, Terms terms, tuple path, int depth, int leaves, double upper
    ):
        cdef Task* task = &self.top
        memcpy(task.rows, rows, 8 * self.config.n_words)
        task.level, task.depth, task.leaves = <int>len(path), depth, leaves
        for k in range(16):
            task.budgets[k] = INFINITY
        return self._solve(task, terms, path, upper)

    cdef Terms _terms(self, state):
        terms = self.known_terms.get(state)
        if terms is None:
            self._make_room(BYTES_PER_TERMS + 8 * (len(self.steering.costs) + self.config.n_chains))
            firsts = np.asarray(self.split_sums.firsts)
            terms = Terms(self.steering, state, firsts, self.config.loss.unit)
            self.known_terms[state] = terms
        return terms

    cdef Level _level(self, int number):
        while len(self.levels) <= number:
            leaves = self.root_terms().least_leaves if self.max_leaves == ANY else self.max_leaves
            layers = min(leaves, most_leaves(max(self.max_depth - len(self.levels), 0)))
            # The engine has set its spare memory aside, so a level counts against `room`.
            memory = self.config.memory
            set_aside, before, memory.set_aside = memory.set_aside, memory.taken, 0
            try:
                self.levels.append(Level(self, len(self.levels), layers))
            finally:
                memory.set_aside = max(set_aside - (memory.taken - before), 0)
            self.room -= memory.taken - before
        return self.levels[number]

    cdef void _make_room(self, double n_bytes) noexcept:
        if self.taken > self.room:
            self.forget()
        self.taken += n_bytes

    cdef double _weight(self, const uint64_t* rows) noexcept:
        cdef Py_ssize_t row, n
        cdef double total = 0
        if self.common_weight:
            n = self.config.kernels.count_bits(rows, NULL, self.config.n_words)
            return self.common_weight * n
        n = list_rows(rows, NULL, 0, self.config.n_rows, self.scratch.rows)
        for row in self.scratch.rows[:n]:
            total += self.weights[row]
        return total

    cdef double _leaf_cost(self, const uint64_t* rows) except -1:
        """It leaves the rows' sums in ``sums``."""
        self.config.statistics.sum_rows(rows, self.sums, &self.scratch)
        cdef Py_ssize_t n_rows = <Py_ssize_t>self.sums[self.config.statistics.n_sums - 1]
        self.clock.tick(500 + n_rows * (1 + self.config.loss.work_per_row))
        return self.config.leaf_cost(rows, self.sums, &self.scratch)

    cdef tuple _price(self, splits, const uint64_t* rows, Terms terms, int level):
        cdef int side, split = next(splits)
        if split == LEAF:
            return self._leaf_cost(rows), INFINITY if terms.is_forced else 0.0
        cdef Task* sides = self._level(level).sides
        cost, fees = 0.0, self.fee(terms, split, rows)
        self.source.split_rows(split, rows, sides[0].rows, sides[1].rows)
        for side in range(2):
            if fees < INFINITY:
                below = self.after(terms, split, side)
                own = self._price(splits, sides[side].rows, below, level + 1)
                cost, fees = cost + own[0], fees + own[1]
        return cost, fees

    cdef bint _is_budgeted(self, const Task* task) noexcept:
        cdef int k
        for k in range(self.rule_budgets.n_budgets if task.height > self.config.free_levels else 0):
            if task.budgets[k] < INFINITY:
                return True
        return False

    cdef Answer _solve(self, Task* task, Terms terms, tuple path, double upper):
        """The answer lacks a tree only if none within the budgets costs less than ``upper``."""
        cdef double leaf_cost = self._leaf_cost(task.rows)
        cdef Py_ssize_t n_rows = <Py_ssize_t>self.sums[self.config.statistics.n_sums - 1]
        cdef int useful = ANY if terms.is_forced else self.config.useful_leaves(n_rows, leaf_cost)
        cdef Answer answer
        self.n_nodes += 1
        task.depth = task.height = min(task.depth, task.leaves - 1, useful - 1)
        if task.depth < terms.least_depth or task.leaves < terms.least_leaves:
            return new_answer(INFINITY, None)
        if task.leaves >= min(useful, most_leaves(task.depth)):
            task.leaves = ANY
        if not terms.is_forced and (
            task.depth == 0
            or not terms.chains.shape[0]
            or self.config.is_final(leaf_cost, self.sums)
            or leaf_cost <= 2 * self.config.penalty + terms.least_price * self._weight(task.rows)
        ):
            return new_answer(leaf_cost, (LEAF,))

        cdef bint is_budgeted = self._is_budgeted(task)
        if task.depth == 1 and self.config.laws.from_sums and not (is_budgeted or terms.is_forced):
            self.split_sums.fill(task.rows, terms.chains, self.side_tables[0])
            return self._stump(task.rows, terms, self.side_tables[0])

        key = (<char*>task.rows)[:8 * self.config.n_words], terms.state, task.depth, task.leaves
        answer = self.answers.get(key)
        if answer is not None and (answer.tree is not None or answer.cost >= upper):
            return answer
        cdef uint64_t n_cuts = self.n_cuts
        if is_budgeted:
            budgets = [task.budgets[k] for k in range(self.rule_budgets.n_budgets)]
            budgeted_key = (key, task.level, *budgets)
            answer = self.budgeted_answers.get(budgeted_key)
            if answer is not None and (answer.tree is not None or answer.cost >= upper):
                self.n_cuts += 1
                return answer
        answer = self._search(task, terms, path, leaf_cost, upper)
        self._make_room(BYTES_PER_ANSWER + 8 * self.config.n_words)
        if self.n_cuts == n_cuts:
            self.answers[key] = answer
        else:
            self.budgeted_answers[budgeted_key] = answer
            self.rule_budgets.note_progress()
        return answer

    cdef Answer _search(self, Task* task, Terms terms, tuple path, double leaf_cost, double upper):
        cdef Level node = self._level(task.level)
        cdef Answer answer = new_answer(INFINITY, None)
        node.task, node.terms, node.path, node.answer, node.upper = task, terms, path, answer, upper
        node.weight = self._weight(task.rows)
        cdef bint is_open = not (terms.is_forced or self._is_budgeted(task))
        node.is_screened = is_open and self.screen is not None and self.screen.takes(task.depth)
        answer.lower = 0
        if not terms.is_forced:
            self._take(node, leaf_cost, (LEAF,))
        if is_open and (terms.is_plain or not node.is_screened):
            self._ask_engine(node)
        if answer.lower < node.upper:
            # The whole optimum of a shallow node bounds its neighbours far better.
            if task.depth <= 2 and is_open and self.config.laws.from_sums and not node.is_screened:
                node.upper = answer.cost - self.margin
            self._branch(node, leaf_cost)
        if answer.tree is None or answer.cost - self.margin > node.upper:
            # The best tree in hand is not below `upper`, and better ones were not sought.
            answer.tree, answer.cost = None, max(answer.lower, node.upper)
        answer.lower = min(answer.lower, answer.cost)
        return answer

    cdef int _take(self, Level node, double cost, tuple tree) except -1:
        """Keep a tree if it is the best so far."""
        if cost < node.answer.cost - self.margin:
            node.answer.cost, node.answer.tree = cost, tree
            node.upper = min(node.upper, cost - self.margin)
            if node.task.level == 0 and self.on_tree is not None:
                self.on_tree(tree)
        return 0

    cdef int _ask_engine(self, Level node) except -1:
        cdef Task* task = node.task
        lower, tree = self.relax(node.path, node.terms.state, task.depth, task.leaves, node.upper)
        node.answer.lower = lower
        if task.level == 0:
            self.root_lower = lower
        if tree is not None and len(tree) < 2 * <Py_ssize_t>task.leaves:
            self._take(node, sum(self._price(iter(tree), task.rows, node.terms, task.level)), tree)
        return 0

    cdef int _branch(self, Level node, double leaf_cost) except -1:
        cdef NodeSplits splits = node.splits
        cdef Task* task = node.task
        cdef Py_ssize_t position, candidate
        cdef int left, first = ANY, last = ANY
        cdef int leaves[2]
        cdef double bound, least = node.answer.cost
        cdef bint is_admitted
        cdef Node described
        node.list_splits(leaf_cost)
        self.clock.tick(splits.n_rows * node.terms.chains.shape[0] + 50 * self.config.n_splits)
        if node.terms.is_forced and not splits.size:
            self.unmet = node.terms.state.forced
        if task.leaves != ANY:
            last = min(task.leaves - 1, most_leaves(task.depth - 1))
            first = task.leaves - last
            splits.add_layers(last)
        if node.is_screened and splits.size:
            self.screen.raise_bounds(self, node)
            node.put_lowest_first(first, last)
        elif task.depth > 3 and node.answer.lower > 0:
            self._recall_engine_bounds(node, last)
        self.rule_budgets.describe(splits, task.level, leaf_cost, &described)
        for position in range(splits.size):
            candidate = splits.visit_order[position]
            is_admitted = False
            for left in range(first, last + 1):
                leaves[0], leaves[1] = left, ANY if left == ANY else task.leaves - left
                bound = node.bound(candidate, left)
                if max(bound, node.answer.lower) < node.upper and not is_admitted:
                    is_admitted = self._admits(node, &described, position)
                if max(bound, node.answer.lower) < node.upper and is_admitted:
                    bound = self._try(node, candidate, leaves)
                least = min(least, bound)
                if self.takes_first and node.answer.tree is not None:
                    return 0
        node.answer.lower = max(node.answer.lower, least)
        return 0

    cdef int _recall_engine_bounds(self, Level node, int leaves) except -1:
        """Take what the engine has proven of each side. With no cost to beat, it only looks."""
        cdef int side, split
        cdef Py_ssize_t candidate
        for candidate in range(node.splits.size):
            split = node.splits.split[candidate]
            self.clock.tick(50_000)
            for side in range(2):
                path, state = (*node.path, (split, side)), self.after(node.terms, split, side).state
                lower, _ = self.relax(path, state, node.task.depth - 1, leaves, 0.0)
                node.spread(candidate, side, leaves, new_answer(lower, None))
        return 0

    cdef bint _admits(self, Level node, const Node* described, Py_ssize_t position) except -1:
        """Whether the rules let a split be tried. If so, this sets its sides' budgets."""
        cdef Task* task = node.task
        cdef bint is_admitted, is_budgeted = self._is_budgeted(task)
        cdef int k
        # No rule keeps out the first choice of a forced node.
        if not is_budgeted or (node.terms.is_forced and position == 0):
            for k in range(self.rule_budgets.n_budgets):
                node.sides[0].budgets[k] = task.budgets[k] if is_budgeted else INFINITY
                node.sides[1].budgets[k] = node.sides[0].budgets[k]
            return True
        self.clock.tick(100 + 2000 * self.rule_budgets.needs_gil)
        task.shortfalls = self.top.shortfalls
        is_admitted = self.rule_budgets.admits(task, described, node.splits, position, node.sides)
        self.top.shortfalls = task.shortfalls
        self.n_cuts += not is_admitted
        return is_admitted

    cdef double _try(self, Level node, Py_ssize_t candidate, const int* leaves) except -1:
        """Solve both sides of a split, as far as is needed. Returns a bound on its cost."""
        cdef NodeSplits splits = node.splits
        cdef Task* task = node.task
        cdef int k, side, split = splits.split[candidate]
        cdef int first = splits.side_rows(1, candidate) > splits.side_rows(0, candidate)
        cdef double fee = node.terms.prices[self.columns[split]] * node.weight
        cdef double costs[2]
        cdef bint has_tables = False
        cdef Terms terms
        cdef Answer answer
        for side in range(2 if node.terms.is_forced else 0):
            if leaves[side] < self.after(node.terms, split, side).least_leaves:
                return INFINITY
        trees = [None, None]
        self.source.split_rows(split, task.rows, node.sides[0].rows, node.sides[1].rows)
        for side in range(2):
            costs[side] = splits.side_bound(side, leaves[side], candidate)[0]
        for k in range(2):
            side = first ^ k
            terms = self.after(node.terms, split, side)
            node.sides[side].depth, node.sides[side].leaves = task.depth - 1, leaves[side]
            node.sides[side].height = min(task.depth, leaves[side]) - 1
            if (
                node.sides[side].height == 1
                and self.config.laws.from_sums
                and not (terms.is_forced or self._is_budgeted(node.sides + side))
            ):
                if not has_tables:
                    self._fill_side_tables(node, candidate)
                answer = self._stump(node.sides[side].rows, terms, self.side_tables[side])
                has_tables = True
            elif fee + costs[0] + costs[1] < node.upper or (
                task.depth <= 3
                and not (self.config.has_minimum or terms.is_forced or node.is_screened)
            ):
                # A shallow side is solved in any case, to bound the neighbouring cuts.
                path = (*node.path, (split, side))
                answer = self._solve(
                    node.sides + side, terms, path, node.upper - fee - costs[1 - side]
                )
                has_tables = False
            else:
                break
            costs[side], trees[side] = max(costs[side], answer.cost), answer.tree
            if answer.tree is not None:
                costs[side] = answer.cost
            node.spread(candidate, side, leaves[side], answer)
            if answer.cost == INFINITY:
                return INFINITY
        if trees[0] is not None and trees[1] is not None:
            if fee + costs[0] + costs[1] < node.upper:
                self._take(node, fee + costs[0] + costs[1], (split,) + trees[0] + trees[1])
        return node.bound(candidate, leaves[0])

    cdef int _fill_side_tables(self, Level node, Py_ssize_t candidate) except -1:
        """Sum the smaller side, and subtract it from the node."""
        cdef NodeSplits splits = node.splits
        cdef int side = splits.side_rows(1, candidate) < splits.side_rows(0, candidate)
        cdef Terms below = self.after(node.terms, splits.split[candidate], side)
        cdef const Py_ssize_t[::1] chains = below.chains
        self.split_sums.fill(node.sides[side].rows, chains, self.side_tables[side])
        self.split_sums.subtract(
            node.table, self.side_tables[side], chains, self.side_tables[1 - side]
        )
        return self.clock.tick(splits.side_rows(side, candidate) * chains.shape[0])

    cdef Answer _stump(self, const uint64_t* rows, Terms terms, const double* table):
        """The best tree of at most one test, for a loss from sums."""
        cdef const double* total = self.split_sums.totals(table)
        cdef const double* left
        cdef double* right = self.sums
        cdef Py_ssize_t k, chain, split, best = LEAF, n_sums = self.config.statistics.n_sums
        cdef double least = self.config.loss.error(total) + self.config.penalty, any_size = least
        cdef double fixed, cost, n_before, weight = self._weight(rows) if terms.most_price else 0
        cdef const Py_ssize_t* firsts = &self.split_sums.firsts[0]
        self.n_stumps += 1
        self.clock.tick(500 + 20 * self.config.n_splits)
        for chain in terms.chains:
            fixed = 2 * self.config.penalty + terms.prices[self.columns[firsts[chain]]] * weight
            n_before = 0
            for split in range(firsts[chain], firsts[chain + 1] if fixed < least else 0):
                left = table + split * n_sums
                if left[n_sums - 1] == n_before or left[n_sums - 1] == total[n_sums - 1]:
                    continue
                n_before = left[n_sums - 1]
                for k in range(n_sums):
                    right[k] = total[k] - left[k]
                cost = fixed + self.config.loss.error(left) + self.config.loss.error(right)
                any_size = min(any_size, cost)
                if cost < least - self.margin:
                    if self.split_sums.allows(left) and self.split_sums.allows(right):
                        least, best = cost, split
        cdef Answer answer = new_answer(least, (LEAF,))
        if best != LEAF:
            answer.tree = best, LEAF, LEAF
        if self.config.loss.needed_sum < 0:
            answer.of_supersets = any_size
        return answer
