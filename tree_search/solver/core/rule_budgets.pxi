"""Calling the rules, and keeping their budgets."""

cimport cython
from cpython.time cimport perf_counter
from libc.math cimport INFINITY, floor

from skgrove.tree_search.solver.search_rules cimport SearchRule, Split

from skgrove.tree_search.solver.runtime.clock import Stopped
from skgrove.tree_search.solver.jobs import PRICE_STEP

cdef double STEP = PRICE_STEP
# Finite, because an infinite shortfall means that nothing was cut.
cdef double HIGHEST_PRICE = 1e290


class Restart(Stopped):
    """A rule has ended the pass."""


@cython.final
cdef class RuleBudgets:
    def __init__(self, SearchConfig config, rules):
        cdef SearchRule rule
        self.config, self.rule_owners = config, tuple(rules)
        self.n_budgets = 1
        for rule in self.rule_owners:
            self.rules[self.n_budgets] = <void*>rule
            self.n_budgets += 1
            self.needs_gil |= rule.needs_gil

    cdef void begin_job(self, double patience) noexcept:
        self.patience, self.first_progress = patience, -INFINITY
        self.is_timed = patience < INFINITY and any([rule.timed for rule in self.rule_owners])

    cdef void describe(
        self, NodeSplits splits, int level, double leaf_cost, Node* node
    ) noexcept nogil:
        cdef double error = leaf_cost - self.config.penalty
        node.depth = level
        node.n_rows = splits.n_rows
        node.n_splits = splits.size
        node.error = error * self.config.loss.unit
        cdef double purity = self.config.loss.purity(
            splits.sums, error / splits.weight, self.config.root_error
        )
        node.purity = min(max(purity, 0), 1)

    cdef bint admits(
        self,
        Task* task,
        const Node* node,
        NodeSplits splits,
        Py_ssize_t position,
        Task* sides,
    ) except -1 nogil:
        cdef Py_ssize_t candidate = splits.visit_order[position]
        cdef Split split
        cdef double price, budget
        cdef int k
        if task.height <= self.config.free_levels:
            return True
        split.rank, split.loss = splits.rank[candidate], splits.loss(candidate)
        split.n_left = splits.n_left[candidate]
        split.n_right = node.n_rows - split.n_left
        # One rule's shortfall is enough to keep a split out. The last rules relax in the
        # finest steps, so theirs lets the most passes be skipped.
        for k in reversed(range(self.n_budgets)):
            budget = task.budgets[k]
            if budget < INFINITY:
                price = checked((<SearchRule>self.rules[k]).price(node, &split)) if k else position
                if price > budget:
                    task.shortfalls[k] = min(task.shortfalls[k], price - budget)
                    return False
                if k == 0 or (<SearchRule>self.rules[k]).cumulative:
                    budget -= price
            sides[0].budgets[k] = sides[1].budgets[k] = budget
        return True

    cdef int note_progress(self) except -1 nogil:
        if not self.is_timed:
            return 0
        # Time counts from the first solved node, so that every pass gets further.
        cdef double now = perf_counter()
        cdef int k
        if self.first_progress == -INFINITY:
            self.first_progress = now
        for k in range(1, self.n_budgets):
            if (<SearchRule>self.rules[k]).expired((now - self.first_progress) / self.patience):
                restart()
        return 0


cdef inline double checked(double price) except -1 nogil:
    if not price >= 0:
        refuse(price)
    return floor(min(price, HIGHEST_PRICE) / STEP) * STEP


cdef int refuse(double price) except -1 with gil:
    raise ValueError(f"A rule's price must be at least 0, and not NaN; got {price}.")


cdef int restart() except -1 with gil:
    raise Restart()
