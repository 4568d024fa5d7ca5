"""Sums of any real numbers that a loss gives each row, such as the cost of each action."""

from libc.stdint cimport INT16_MAX, INT32_MAX

from skgrove.tree_search.solver.kernels.dispatch cimport FLOAT64, INT16, INT32

import numpy as np

# A stratum is padded to whole words, so it must have about this many rows to pay.
cdef Py_ssize_t ROWS_PER_STRATUM = 64
cdef Py_ssize_t FEW_STRATA = 4, MOST_STRATA = 32


cdef class Channels(Statistics):
    """``values`` has shape (channels, rows). They are weighted, and on exact grids.

    ``weights`` are the result of ``weights_on_grid``. Splits are ranked by the squared
    error that they remove from the first ``n_ranked`` channels.
    """

    def __init__(self, weights, values, int n_ranked):
        super().__init__(weights)
        self.n_weights, self.n_values, self.n_sums = 1, n_ranked, len(values) + 2
        self.largest_square = np.square(values[:n_ranked] / weights.values).sum(axis=0).max()
        values = np.vstack([weights.values, values])
        strata, is_counted = stratify(values)
        self.is_counted = is_counted[n_ranked]
        self.has_values = not is_counted.all()
        self.stratum_starts = np.append(0, np.bincount(strata).cumsum()).astype(np.intp)
        self.n_strata = len(self.stratum_starts) - 1
        if self.n_strata > 1:
            self.reordering = np.argsort(strata, kind="stable").astype(np.int32)
            values = values[:, self.reordering]
        padded = np.zeros((len(values), self.n_rows + 1))
        padded[:, :self.n_rows] = values
        self.values, self.row_weights = padded, padded[0]
        is_whole = is_counted & (values == np.rint(values)).all(axis=1)
        self.integer_limits = np.where(is_whole, np.abs(values).max(axis=1), np.inf)

        cdef int k, stratum
        cdef Part* part
        self._allocate_parts(self.n_sums * self.n_strata)
        for k in range(self.n_sums):
            for stratum in range(self.n_strata):
                part = self.parts + k * self.n_strata + stratum
                part[0] = Part(stratum, k, 1, NULL)
                if k == self.n_sums - 1:
                    continue
                if is_counted[k]:
                    part.weight = self.values[k, self.stratum_starts[stratum]]
                else:
                    part.values = &self.values[k, 0]

    cdef double variation(self, const double* sums) noexcept nogil:
        return sums[0] * self.largest_square

    cdef void narrow_cells(self, const double* sums, TablePlan* plan) noexcept nogil:
        cdef double most = 1
        cdef int k
        for k in range(self.n_sums - 1):
            if plan.channel[k] >= 0:
                most = max(most, abs(plan.sign[k]) * self.integer_limits[k])
        most *= sums[self.n_sums - 1]
        plan.layout.type = INT16 if most <= INT16_MAX else INT32 if most <= INT32_MAX else FLOAT64


def stratify(values):
    """Each row's stratum, and whether each channel is constant within every stratum."""
    n_rows = values.shape[1]
    most = min(max(n_rows // ROWS_PER_STRATUM, FEW_STRATA), MOST_STRATA)
    strata, is_counted = np.zeros(n_rows, dtype=np.uint8), np.zeros(len(values), dtype=bool)
    for k, channel in enumerate(values):
        # A sample rules out most channels of real numbers, without sorting them.
        if len(np.unique(channel[:4 * MOST_STRATA])) > most:
            continue
        ranks = np.unique(channel, return_inverse=True)[1]
        distinct, finer = np.unique(ranks * MOST_STRATA + strata, return_inverse=True)
        if len(distinct) <= most:
            strata, is_counted[k] = finer.astype(np.uint8), True
    return strata, is_counted
