"""The bases of the objectives; objectives.pxd has the interface."""

from libc.stdint cimport int16_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from skgrove.tree_search.solver.kernels.dispatch cimport (
    INT16,
    INT32,
    LANES,
    cell_size,
    chosen_kernels,
)
from skgrove.tree_search.solver.runtime.row_sets cimport list_rows, range_mask

from skgrove.tree_search.solver.objectives.exact_sums import TOLERANCE


cdef class Objective:
    def __cinit__(self):
        self.kernels = chosen_kernels()

    @property
    def kernel(self):
        return self.kernels.name.decode()

    def resolves(self, double cost):
        """Whether the grid is fine enough to tell trees of about this cost apart.

        An outlier can make the root's error so large that good trees all round alike.
        """
        return cost >= max(TOLERANCE * self.scale, self.weight_rounding / TOLERANCE)

    def finer(self, double cost, n_nodes):
        """This objective on a grid that suits a tree of this cost and size."""
        raise NotImplementedError

    cdef double leaf_error(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil:
        raise NotImplementedError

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


cdef class Additive(Objective):
    def __dealloc__(self):
        free(self.parts)

    def unavoidable_errors(self, groups):
        """Each row's share of the error of its group, were that group a leaf."""
        raise NotImplementedError

    cdef int _allocate_parts(self, int n_parts) except -1:
        self.parts = <Part*>calloc(n_parts, sizeof(Part))
        if self.parts == NULL:
            raise MemoryError()
        self.n_parts = n_parts
        return 0

    cdef double leaf_error(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil:
        return self.error(sums)

    cdef void sum_rows(
        self, const uint64_t* rows, double* sums, Scratch* scratch
    ) noexcept nogil:
        cdef Py_ssize_t start, end, k, n = 0
        cdef int listed = -1
        cdef const Part* part
        cdef double total
        for k in range(self.n_sums):
            sums[k] = 0
        for part in self.parts[:self.n_parts]:
            start = self.stratum_starts[part.stratum]
            end = self.stratum_starts[part.stratum + 1]
            if part.values == NULL:
                total = count_rows(self.kernels, rows, start, end)
            else:
                if listed != part.stratum:
                    listed = part.stratum
                    n = list_rows(rows, NULL, start, end, scratch.rows)
                total = sum_values(part.values, scratch.rows, n)
            sums[part.sum] += part.weight * total

    cdef double weight(self, const double* sums) noexcept nogil:
        cdef double total = 0
        cdef int k
        for k in range(self.n_weights):
            total += sums[k]
        return total

    cdef double error(self, const double* sums) noexcept nogil:
        return 0

    cdef double score(
        self, const double* left, const double* right, Heuristic heuristic
    ) noexcept nogil:
        return 0

    cdef double purity(self, double node, double root, double unit) noexcept nogil:
        return 0

    cdef void plan_table(self, const double* sums, int min_sup, Plan* plan) noexcept nogil:
        pass

    cdef void write_totals(self, const Plan* plan, const double* sums, void* out) noexcept nogil:
        cdef int k, lane, first
        cdef double value
        memset(out, 0, plan.layout.n_channels * LANES * cell_size(plan.layout.type))
        for k in range(self.n_sums):
            if plan.channel[k] < 0:
                continue
            first, value = plan.channel[k] * LANES, plan.sign[k] * sums[k]
            if plan.layout.type == INT16:
                for lane in range(LANES):
                    (<int16_t*>out + first)[lane] += <int16_t>value
            elif plan.layout.type == INT32:
                for lane in range(LANES):
                    (<int32_t*>out + first)[lane] += <int32_t>value
            else:
                for lane in range(LANES):
                    (<double*>out + first)[lane] += value


cdef inline double sum_values(
    const double* values, const int32_t* rows, Py_ssize_t n
) noexcept nogil:
    # Four sums, so that the additions overlap.
    cdef double a = 0, b = 0, c = 0, d = 0
    cdef Py_ssize_t k
    for k in range(0, n - 3, 4):
        a += values[rows[k]]
        b += values[rows[k + 1]]
        c += values[rows[k + 2]]
        d += values[rows[k + 3]]
    for k in range(n - n % 4, n):
        a += values[rows[k]]
    return a + b + c + d


cdef inline Py_ssize_t count_rows(
    const Kernels* kernels, const uint64_t* rows, Py_ssize_t start, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t first = start >> 6, last = (end - 1) >> 6
    cdef uint64_t edges[2]
    edges[0] = rows[first] & range_mask(first, start, end)
    edges[1] = rows[last] & range_mask(last, start, end) if last > first else 0
    return kernels.count_bits(edges, NULL, 2) + kernels.count_bits(
        rows + first + 1, NULL, last - first - 1
    )
