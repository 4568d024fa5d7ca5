from skgrove.tree_search.solver.core.cache cimport Task
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.search_rules cimport Node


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
