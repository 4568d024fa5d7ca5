"""The bases of the losses; loss.pxd has the interface."""

from libc.math cimport INFINITY, ceil

from skgrove.tree_search.solver.kernels.dispatch cimport FLOAT64, NO_FORMULA

from skgrove.tree_search.solver.objectives.exact_sums import TOLERANCE, grid_step

# The steps of the grid by which rounding can move a tree's cost.
cdef double SLACK = 256


cdef class Loss:
    def __init__(
        self,
        Statistics statistics,
        *,
        bint from_sums,
        bint is_superadditive=False,
        bint is_monotone=False,
        double slope=INFINITY,
    ):
        self.statistics, self.kernels = statistics, statistics.kernels
        self.laws = Laws(from_sums, is_superadditive, is_monotone or is_superadditive, slope)
        self.unit = statistics.weight_unit
        self.cuts_for_bits = 48
        self.is_tuned, self.needed_sum = True, -1
        self.row_bases = statistics.row_weights
        if from_sums and statistics.weight_rounding:
            self.weight_rounding = statistics.weight_rounding * slope

    @property
    def kernel(self):
        return self.kernels.name.decode()

    def measure(self, rows):
        """The error of a leaf in the user's units, straight from the caller's rows."""
        raise NotImplementedError

    def least_error(self, int n_leaves):
        """No way to put the rows into so many leaves has less error, in the user's units."""
        return 0.0

    def resolves(self, double cost):
        """Whether the grid is fine enough to tell trees of about this cost apart.

        An outlier can make the root's error so large that good trees all round alike.
        """
        return cost >= max(TOLERANCE * self.scale, self.weight_rounding / TOLERANCE)

    def rescaled(self, double largest):
        """A loss with the same best trees, on a grid that resolves a cost of ``largest``.

        That is in the user's units, above zero, and no less than the best tree's cost.
        None if there is nothing quicker than to measure each leaf.
        """
        return None

    cdef void set_scale(self, double scale) noexcept:
        self.scale = scale
        self.quantum = grid_step(scale)
        self.slack = SLACK * self.quantum

    cdef double leaf_error(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil:
        return self.error(sums)

    cdef double purity(self, const double* sums, double node, double root) noexcept nogil:
        return self.statistics.purity(sums, node, root)

    cdef double error(self, const double* sums) noexcept nogil:
        return 0

    cdef void tune_table(
        self, const double* sums, bint has_minimum, TablePlan* plan
    ) noexcept nogil:
        pass

    cdef double leaf_score(self, const double* sums) noexcept nogil:
        return -self.error(sums)

    cdef int bound_leaves(
        self,
        const uint64_t* rows,
        const uint32_t* matrix,
        Py_ssize_t n_splits,
        double** out,
        Scratch* scratch,
        Clock clock,
    ) except -1 nogil:
        return 0

    cdef void bound_cuts(
        self, const uint64_t* rows, const Cuts* cuts, Scratch* scratch
    ) noexcept nogil:
        pass

    cdef void plan_table(
        self, const double* sums, int min_sup, double min_weight, TablePlan* plan
    ) noexcept nogil:
        cdef int last = self.statistics.n_sums - 1
        cdef double common_weight = self.statistics.common_weight
        plan_every_sum(self.statistics, sums, plan)
        if self.is_tuned:
            self.tune_table(sums, min_sup > 1 or min_weight > 0, plan)
        if min_weight > 0 and not plan.holds_weight:  # The formula's table cannot size a leaf.
            plan_every_sum(self.statistics, sums, plan)

        # Rows of equal weight need no channel to count them.
        if min_sup > 1 and common_weight and plan.holds_weight:
            min_sup, min_weight = 1, max(min_weight, min_sup * common_weight)
        plan.layout.min_sup, plan.layout.needs_value = min_sup, self.needed_sum >= 0
        plan.layout.min_weight = min_weight if plan.layout.type == FLOAT64 else ceil(min_weight)
        if (
            plan.layout.n_channels != 2
            or min_sup > 1
            or not self.statistics.has_integer_weights
            or self.statistics.weight(sums) >= 2.0 ** 24
        ):
            plan.layout.largest_value = 0
        if min_sup > 1:
            plan.channel[last] = plan.layout.n_channels
            plan.layout.n_channels += 1


cdef void plan_every_sum(Statistics statistics, const double* sums, TablePlan* plan) noexcept nogil:
    cdef int k, last = statistics.n_sums - 1
    for k in range(last + 1):
        plan.channel[k], plan.sign[k] = k if k < last else -1, 1
    plan.layout.type, plan.layout.formula = statistics.cell_type(sums), NO_FORMULA
    plan.layout.n_channels, plan.layout.n_weights = last, statistics.n_weights
    plan.holds_weight, plan.base_share, plan.layout.largest_value = True, 0, 0


cdef class RowLoss(Loss):
    def __init__(self, Statistics statistics, **laws):
        super().__init__(statistics, from_sums=False, **laws)
        self.cuts_for_bits = 256

    def resolves(self, double cost):
        return cost == 0 or Loss.resolves(self, cost)
