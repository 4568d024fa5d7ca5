cimport cython

from skgrove.tree_search.solver.kernels.dispatch cimport Gains, Layout, Strip
from skgrove.tree_search.solver.objectives.loss cimport Loss
from skgrove.tree_search.solver.objectives.statistics cimport TablePlan
from skgrove.tree_search.solver.runtime.clock cimport Clock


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

    # Sets root and merit, and raises stump. The first call for a strip's outer splits must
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
    cdef double _merit(self, const double* channels) noexcept nogil


cdef inline double net_gain(
    double root, double left, double right, double penalty, int max_leaves
) noexcept nogil:
    """What a root and its stumps remove of a leaf's cost, with 3 or 4 leaves at most."""
    left, right = max(left - penalty, 0), max(right - penalty, 0)
    return (root - penalty) + (left + right if max_leaves == 4 else max(left, right))
