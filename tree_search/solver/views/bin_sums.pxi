"""Exact histograms of a set of rows; histogram_view.pxd has the interface."""

cimport cython
from libc.string cimport memset

from skgrove.tree_search.solver.kernels.dispatch cimport LISTED_TOGETHER, n_groups

cdef enum:
    # Rows are listed this many at a time, so that their values stay in the first cache.
    BATCH_ROWS = 512


@cython.final
cdef class BinSums:
    def __init__(self, Bundles bundles, Clock clock):
        cdef SearchConfig config = bundles.config
        cdef double n_bins = bundles.first_bin[bundles.size]
        cdef Py_ssize_t n_parts = config.statistics.n_parts // config.statistics.n_strata
        self.config, self.bundles, self.clock = config, bundles, clock
        self.sums = <double*>config.memory.take(n_bins, 8 * config.statistics.n_sums)
        self.left = config.new_sums()
        self.valued = <const Part**>config.memory.take(n_parts, sizeof(Part*))
        self.cells = <double*>config.memory.take(n_bins, 8 * (n_parts + 3))
        self.bundle_cells = <double**>config.memory.take(bundles.size, sizeof(double*))
        self.rows = <int32_t*>config.memory.take(2 * BATCH_ROWS + LISTED_TOGETHER, 4)
        self.values = <double*>config.memory.take(2 * BATCH_ROWS, 8 * (n_parts + 3))

    cdef void clear(self, const TablePlan* plan) noexcept nogil:
        self.plan, self.chain = plan, -1
        memset(self.sums, 0, 8 * count_all_bins(self.bundles) * plan.layout.n_channels)

    cdef int add(self, const uint64_t* rows, const uint64_t* without, double sign) except -1 nogil:
        cdef Py_ssize_t start, end, n
        cdef int stratum
        cdef bint has_begun
        self.chain = -1
        for stratum in range(self.config.statistics.n_strata):
            start, n, has_begun = self.config.statistics.stratum_starts[stratum], 0, False
            end = self.config.statistics.stratum_starts[stratum + 1]
            while start < end:
                n += self.config.kernels.list_rows(
                    rows, without, start, min(start + BATCH_ROWS, end), self.rows + n
                )
                start += BATCH_ROWS
                if n >= BATCH_ROWS or (n and start >= end):
                    if not has_begun:
                        self._begin_stratum(stratum)
                    self._add_batch(n)
                    n, has_begun = 0, True
            if has_begun:
                self._end_stratum(stratum, sign)
        return 0

    cdef void _begin_stratum(self, int stratum) noexcept nogil:
        cdef int k, n_strata = self.config.statistics.n_strata
        cdef const Part* part
        cdef bint counts = False
        self.n_valued = 0
        for k in range(self.config.statistics.n_parts // n_strata):
            part = self.config.statistics.parts + k * n_strata + stratum
            if self.plan.channel[part.sum] >= 0:
                self.valued[self.n_valued] = part
                self.n_valued += part.values != NULL
                counts |= part.values == NULL
        self.width = max(self.n_valued + counts, 1)
        if self.width > 2:
            self.width = 4 * n_groups(self.width, 4)
        memset(self.cells, 0, 8 * count_all_bins(self.bundles) * self.width)
        for k in range(self.bundles.size):
            self.bundle_cells[k] = self.cells + <Py_ssize_t>self.bundles.first_bin[k] * self.width

    cdef int _add_batch(self, Py_ssize_t n) except -1 nogil:
        cdef Py_ssize_t i, k
        cdef int width = self.width
        cdef const int32_t* rows = self.rows
        cdef const double* given
        cdef double* out
        for k in range(width):
            out, given = self.values + k, self.valued[k].values if k < self.n_valued else NULL
            for i in range(n):
                out[i * width] = given[rows[i]] if given else 1
        self.config.kernels.add_exact_rows(
            self.bundle_cells, self.bundles.bins, self.bundles.size, rows, n, self.values, width
        )
        return self.clock.tick(n * (self.bundles.size + width))

    cdef void _end_stratum(self, int stratum, double sign) noexcept nogil:
        cdef int k, n_valued = 0, n_strata = self.config.statistics.n_strata
        cdef Py_ssize_t bin, width = self.width, n_channels = self.plan.layout.n_channels
        cdef const Part* part
        cdef const double* cells
        cdef double* sums
        cdef double factor
        for k in range(self.config.statistics.n_parts // n_strata):
            part = self.config.statistics.parts + k * n_strata + stratum
            if self.plan.channel[part.sum] < 0:
                continue
            cells = self.cells + (n_valued if part.values else self.n_valued)
            sums = self.sums + self.plan.channel[part.sum]
            factor = sign * self.plan.sign[part.sum] * part.weight
            n_valued += part.values != NULL
            for bin in range(count_all_bins(self.bundles)):
                sums[bin * n_channels] += factor * cells[bin * width]

    cdef const double* left_of(self, int split) noexcept nogil:
        cdef Py_ssize_t at, k, n_channels = self.plan.layout.n_channels
        cdef Py_ssize_t end = self.bundles.ends[split]
        cdef int chain = self.bundles.chain_of[split]
        cdef Py_ssize_t first_bin = self.bundles.first_bin[self.bundles.bundle_of[chain]]
        cdef const double* own
        cdef double* left = self.left
        if chain != self.chain or end < self.end:
            self.chain, self.end = chain, self.bundles.starts[chain]
            memset(left, 0, 8 * n_channels)
        for at in range(self.end, end):
            own = self.sums + (first_bin + self.bundles.left_bins[at]) * n_channels
            for k in range(n_channels):
                left[k] += own[k]
        self.end = end
        return left


cdef inline Py_ssize_t count_all_bins(Bundles bundles) noexcept nogil:
    return bundles.first_bin[bundles.size]
