"""A histogram of one node's rows for each chain; split_sums.pxd has the interface."""

cimport cython
from libc.string cimport memset

from skgrove.tree_search.solver.objectives.statistics cimport Part, Statistics
from skgrove.tree_search.solver.runtime.row_sets cimport list_rows

import numpy as np


@cython.final
cdef class SplitSums:
    """``further`` has arrays of amounts by the caller's row, to be summed as well."""

    def __init__(self, View source, splits, further=()):
        cdef SearchConfig config = source.config
        self.config, self.width = config, config.statistics.n_sums + len(further)
        self.firsts = np.append(0, splits.n_cuts.cumsum()).astype(np.intp)
        self.both, self.listed = config.new_rows(), <int32_t*>config.memory.take(config.n_rows, 4)
        config.new_scratch(&self.scratch)
        self._read_amounts(further)
        self._read_chains(source, splits)

    cdef int _read_amounts(self, further) except -1:
        cdef Statistics statistics = self.config.statistics
        cdef Py_ssize_t k, row, n_rows = self.config.n_rows
        cdef const Py_ssize_t[::1] starts = statistics.stratum_starts
        cdef const Part* part
        self.amounts = <double*>self.config.memory.take(n_rows, 8 * self.width)
        for k in range(statistics.n_parts):
            part = statistics.parts + k
            for row in range(starts[part.stratum], starts[part.stratum + 1]):
                self.amounts[row * self.width + part.sum] += part.weight * (
                    1 if part.values == NULL else part.values[row]
                )
        by_row = np.asarray(<double[:n_rows, :self.width]>self.amounts)
        for k, amounts in enumerate(further):
            by_row[:, statistics.n_sums + k] = amounts[statistics.order]
        return 0

    cdef int _read_chains(self, View source, splits) except -1:
        cdef SearchConfig config = self.config
        cdef Py_ssize_t chain, first, n_cuts
        self.slots = <int32_t**>config.memory.take(config.n_chains, sizeof(void*))
        self.goes_left = <uint64_t**>config.memory.take(config.n_chains, sizeof(void*))
        for chain in range(config.n_chains):
            first, n_cuts = self.firsts[chain], self.firsts[chain + 1] - self.firsts[chain]
            if n_cuts == 1:
                self.goes_left[chain] = config.new_rows()
                source.split_rows(<int>first, config.all_rows, self.goes_left[chain], self.both)
                continue
            self.slots[chain] = <int32_t*>config.memory.take(config.n_rows, 4)
            codes = splits.codes_of(chain, config.statistics.order)
            # The rows that no cut sends left go to the place of the totals, which come last.
            np.asarray(<int32_t[:config.n_rows]>self.slots[chain])[:] = np.where(
                codes < n_cuts, first + codes, config.n_splits
            )
        return 0

    cdef double* new_table(self) except NULL:
        return <double*>self.config.memory.take(self.config.n_splits + 1, 8 * self.width)

    cdef void fill(
        self, const uint64_t* rows, const Py_ssize_t[::1] chains, double* table
    ) noexcept nogil:
        cdef Py_ssize_t at, chain, k, start, end, width = self.width
        cdef Py_ssize_t n = list_rows(rows, NULL, 0, self.config.n_rows, self.listed)
        for at in range(chains.shape[0]):
            chain = chains[at]
            start, end = self.firsts[chain] * width, self.firsts[chain + 1] * width
            if self.slots[chain] == NULL:
                for k in range(self.config.n_words):
                    self.both[k] = rows[k] & self.goes_left[chain][k]
                self._total(self.both, table + start)
                continue
            memset(table + start, 0, 8 * (end - start))
            # A constant width lets the compiler unroll the usual cases.
            if width == 3:
                add_rows(table, self.slots[chain], self.amounts, 3, self.listed, n)
            elif width == 5:
                add_rows(table, self.slots[chain], self.amounts, 5, self.listed, n)
            else:
                add_rows(table, self.slots[chain], self.amounts, width, self.listed, n)
            for k in range(start + width, end):
                table[k] += table[k - width]
        self._total(rows, table + self.config.n_splits * width)

    cdef void _total(self, const uint64_t* rows, double* out) noexcept nogil:
        cdef Py_ssize_t k, at, n, n_sums = self.config.statistics.n_sums
        cdef double total
        self.config.statistics.sum_rows(rows, out, &self.scratch)
        if self.width == n_sums:
            return
        n = list_rows(rows, NULL, 0, self.config.n_rows, self.scratch.rows)
        for k in range(n_sums, self.width):
            total = 0
            for at in range(n):
                total += self.amounts[self.scratch.rows[at] * self.width + k]
            out[k] = total

    cdef void subtract(
        self, const double* whole, const double* part, const Py_ssize_t[::1] chains, double* out
    ) noexcept nogil:
        cdef Py_ssize_t at, k, width = self.width
        for at in range(chains.shape[0]):
            for k in range(self.firsts[chains[at]] * width, self.firsts[chains[at] + 1] * width):
                out[k] = whole[k] - part[k]
        for k in range(self.config.n_splits * width, (self.config.n_splits + 1) * width):
            out[k] = whole[k] - part[k]

    cdef bint allows(self, const double* sums) noexcept nogil:
        return (
            sums[self.config.statistics.n_sums - 1] >= self.config.min_sup
            and (
                self.config.min_weight == 0
                or self.config.statistics.weight(sums) >= self.config.min_weight
            )
            and self.config.loss.allows_leaf(sums)
        )


cdef inline void add_rows(
    double* table,
    const int32_t* slots,
    const double* amounts,
    Py_ssize_t width,
    const int32_t* rows,
    Py_ssize_t n_rows,
) noexcept nogil:
    cdef Py_ssize_t at, k
    cdef double* cell
    cdef const double* own
    for at in range(n_rows):
        cell, own = table + slots[rows[at]] * width, amounts + rows[at] * width
        for k in range(width):
            cell[k] += own[k]
