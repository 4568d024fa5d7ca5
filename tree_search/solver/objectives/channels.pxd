from skgrove.tree_search.solver.objectives.statistics cimport Statistics, TablePlan


# The weight, then one sum for each real channel, then the row count.
cdef class Channels(Statistics):
    cdef const double[:, ::1] values  # [sum][row], with the weights but not the count
    # By sum, the most that a row adds or takes; infinite unless all add counted integers.
    cdef const double[::1] integer_limits
    cdef double largest_square  # of a row's ranked values, per unit of its weight

    # Choose the narrowest cells for a plan's channels, over any subset of these rows.
    cdef void narrow_cells(self, const double* sums, TablePlan* plan) noexcept nogil
