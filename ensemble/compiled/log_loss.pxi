# Log loss.
#
# Each probability is also kept as a 16-bit level, rounded up. A float32 pass over the
# levels reads a quarter of the bytes and bounds every candidate closely, so that only
# one or two a round are scored in float64.

from libc.float cimport DBL_EPSILON
from libc.stdint cimport uint16_t

from skgrove.ensemble.compiled.kernels cimport LEVEL_OF_ONE, LOG_GROUP

import numpy as np

cdef enum:
    BOUND_ROWS = 16384  # A tile of this many rows of `past` stays in the cache.


cdef class LogLoss(MeanLoss):
    """Members hold one probability per row: the true class's, or 1 minus it if flipped.

    A flipped row's total is lowered by 1 per member, so that in every row the size of
    total + value is the summed probability of the true class. No weight is above 1.
    """

    cdef const double[::1] flipped
    cdef bint is_weighted

    # These are padded to whole groups with rows that add nothing to a bound.
    cdef uint16_t[:, ::1] levels  # The true class's probability, by member and row.
    cdef float[::1] past  # The chosen members' summed probability, measured in levels.
    cdef float[::1] single_weight

    def __init__(self, arrays, flipped, weight):
        super().__init__(arrays, weight)
        self.flipped = flipped
        self.is_weighted = (weight != 1).any()
        padded = self.length + (LOG_GROUP - self.length % LOG_GROUP) % LOG_GROUP
        self.levels = np.zeros((self.n_members, padded), dtype=np.uint16)
        self.past = np.empty(padded, dtype=np.float32)
        single_weight = np.zeros(padded, dtype=np.float32)
        # Weights that would be subnormal, and slow, are dropped. That raises the bound.
        single_weight[: self.length] = np.where(weight > 1e-25, weight, 0)
        self.single_weight = single_weight
        with nogil:
            self.tabulate_levels()

    cdef void tabulate_levels(self) noexcept nogil:
        cdef Py_ssize_t member, start, count
        for member in range(self.n_members):
            start = 0
            while start < self.length:
                count = min(<Py_ssize_t>BLOCK, self.length - start)
                self.kernels.round_up_levels(
                    self.read(member, start, count), &self.flipped[start], count,
                    &self.levels[member, start],
                )
                start += count

    cdef void reset(self) noexcept nogil:
        cdef Py_ssize_t i
        self.size = 0
        for i in range(self.length):
            self.total[i] = -self.flipped[i]

    cdef void add(self, Py_ssize_t member, double copies) noexcept nogil:
        cdef Member source = self.members[member]
        cdef Py_ssize_t i
        self.size += copies
        for i in range(self.length):
            self.total[i] += copies * (value_at(source, i) - self.flipped[i])

    cdef double block_loss(
        self, const double* values, Py_ssize_t start, Py_ssize_t count
    ) noexcept nogil:
        cdef double size = self.size + 1
        cdef const double* past = &self.total[start]
        if self.is_weighted:
            return -self.kernels.weighted_log_sum(
                past, values, size, &self.weight[start], count
            )
        return -self.kernels.log_sum(past, values, size, count)

    cdef void bound(self, const Py_ssize_t[::1] candidates) noexcept nogil:
        cdef double mean, size = self.size + 1, whole = size * <double>LEVEL_OF_ONE
        cdef Py_ssize_t i, c, count, start = 0, padded = self.past.shape[0]
        cdef const uint16_t* levels
        for i in range(self.length):
            # The added epsilon stands for the clipping of probabilities near zero.
            self.past[i] = <float>(
                abs(self.total[i] + self.flipped[i]) * <double>LEVEL_OF_ONE
                + DBL_EPSILON * whole
            )
        self.past[self.length :] = <float>whole
        self.bounds[:] = 0
        while start < padded:
            count = min(<Py_ssize_t>BOUND_ROWS, padded - start)
            for c in range(candidates.shape[0]):
                levels = &self.levels[candidates[c], start]
                if self.is_weighted:
                    self.bounds[candidates[c]] += self.kernels.rough_weighted_log_sum(
                        &self.past[start], levels, whole, &self.single_weight[start], count
                    )
                else:
                    self.bounds[candidates[c]] += self.kernels.rough_log_sum(
                        &self.past[start], levels, whole, count
                    )
            start += count
        # The margins cover float32's rounding, which loops.h gives for each kernel.
        for c in range(candidates.shape[0]):
            mean = self.bounds[candidates[c]] / self.weight_sum
            if self.is_weighted:
                mean += 1e-6 + 1e-6 * abs(mean)
            else:
                mean += 2e-7 * padded / self.length
            self.bounds[candidates[c]] = mean
