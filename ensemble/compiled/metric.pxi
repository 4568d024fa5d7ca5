# What the selection loop asks of a metric, and what the metrics share.

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport INFINITY, isnan

from skgrove.ensemble.compiled.kernels cimport SelectionKernels, selection_kernels

import numpy as np

from skgrove.tree_search.solver.kernels import active_kernel

cdef enum:
    BLOCK = 1024  # `Metric.read` returns at most this many values at a time.


cdef struct Member:
    # One model's flat predictions, which stay in the caller's array.
    const void* values
    bint is_float32


cdef inline double value_at(Member member, Py_ssize_t index) noexcept nogil:
    if member.is_float32:
        return (<const float*>member.values)[index]
    return (<const double*>member.values)[index]


cdef class Metric:
    """Scores a growing multiset of members: C-contiguous float arrays of one size.

    Higher is better, and NaN never wins. A subclass defines `score_with`, and overrides
    `best` if it knows a short cut. One thread at a time may use an instance.
    """

    cdef const SelectionKernels* kernels
    cdef list arrays  # The list owns the memory that `members` points to.
    cdef Member* members
    cdef readonly Py_ssize_t n_members
    cdef Py_ssize_t length  # The number of values in one member.
    cdef double size  # The number of members chosen so far, repeats included.
    cdef double[::1] total  # Their sum, unless a subclass says otherwise.
    cdef double[BLOCK] widened

    def __init__(self, arrays):
        cdef const float[::1] singles
        cdef const double[::1] doubles
        cdef Py_ssize_t j
        self.kernels = selection_kernels(active_kernel() == "portable")
        self.arrays = [array.reshape(-1) for array in arrays]
        self.n_members = len(self.arrays)
        self.length = len(self.arrays[0])
        self.total = np.zeros(self.length)
        self.members = <Member*>PyMem_Malloc(self.n_members * sizeof(Member))
        if self.members == NULL:
            raise MemoryError
        for j, array in enumerate(self.arrays):
            if array.dtype == np.float32:
                singles = array
                self.members[j] = Member(&singles[0], True)
            else:
                doubles = array
                self.members[j] = Member(&doubles[0], False)

    def __dealloc__(self):
        PyMem_Free(self.members)

    cdef const double* read(
        self, Py_ssize_t member, Py_ssize_t start, Py_ssize_t count
    ) noexcept nogil:
        """Up to BLOCK of a member's values as doubles, valid until the next call."""
        cdef Member source = self.members[member]
        if not source.is_float32:
            return <const double*>source.values + start
        self.kernels.widen(<const float*>source.values + start, count, self.widened)
        return self.widened

    cdef void reset(self) noexcept nogil:
        """Forget the chosen members."""
        cdef Py_ssize_t i
        self.size = 0
        for i in range(self.length):
            self.total[i] = 0

    cdef void add(self, Py_ssize_t member, double copies) noexcept nogil:
        """Choose one more member, which may count for a fraction."""
        cdef Member source = self.members[member]
        cdef double* total = &self.total[0]
        cdef Py_ssize_t i
        self.size += copies
        for i in range(self.length):
            total[i] += copies * value_at(source, i)

    cdef double score_with(self, Py_ssize_t member) except? -1 nogil:
        """The score of the mean of the chosen members and this one."""
        with gil:
            raise NotImplementedError

    cdef Py_ssize_t best(
        self, const Py_ssize_t[::1] candidates, double* score
    ) except -2 nogil:
        """The first of the ascending candidates with the top score; -1 if all are NaN.

        The winner's `score_with` is written to ``score``.
        """
        cdef Py_ssize_t c, winner = -1
        cdef double value
        for c in range(candidates.shape[0]):
            value = self.score_with(candidates[c])
            if not isnan(value) and (winner < 0 or value > score[0]):
                winner = candidates[c]
                score[0] = value
        return winner


cdef class BoundedMetric(Metric):
    """A metric that is slow to compute and quick to bound.

    `best` scores only the candidates whose bound leaves them a chance, so a loose bound
    costs time and never changes the choice.
    """

    cdef double[::1] bounds  # One for each member.

    def __init__(self, arrays):
        super().__init__(arrays)
        self.bounds = np.full(self.n_members, INFINITY)

    cdef void bound(self, const Py_ssize_t[::1] candidates) noexcept nogil:
        """Set each candidate's bound to its `score_with` or more."""

    cdef Py_ssize_t best(
        self, const Py_ssize_t[::1] candidates, double* score
    ) except -2 nogil:
        cdef Py_ssize_t c, member, winner, favourite = candidates[0]
        cdef double value
        self.bound(candidates)
        for c in range(candidates.shape[0]):
            if self.bounds[candidates[c]] > self.bounds[favourite]:
                favourite = candidates[c]
        winner = favourite
        score[0] = self.score_with(favourite)
        for c in range(candidates.shape[0]):
            member = candidates[c]
            if member != favourite and beats(
                self.bounds[member], member, score[0], winner
            ):
                value = self.score_with(member)
                if beats(value, member, score[0], winner):
                    winner = member
                    score[0] = value
        return winner


cdef inline bint beats(
    double score, Py_ssize_t member, double top, Py_ssize_t holder
) noexcept nogil:
    return score > top or (score == top and member < holder)


cdef class PythonMetric(Metric):
    """Calls ``function(mean)``, with a fresh array that it may keep or change."""

    cdef object function, shape, total_array

    def __init__(self, arrays, function):
        super().__init__(arrays)
        self.function = function
        self.shape = arrays[0].shape
        self.total_array = np.asarray(self.total)

    cdef double score_with(self, Py_ssize_t member) except? -1 nogil:
        with gil:
            mean = self.total_array + self.arrays[member]
            mean /= self.size + 1
            return float(self.function(mean.reshape(self.shape)))


cdef whole_weights(weight):
    """Scale by a power of two and round up, to integers whose sum fits 31 bits.

    Returns them and the scale. Equal weights of 1 lose nothing, so that a bound made
    from these can meet the score exactly.
    """
    scale = 2.0 ** (29 - np.frexp(weight.sum())[1])
    return np.ceil(weight * scale).astype(np.int32), scale


cdef class MeanLoss(BoundedMetric):
    """The negated weighted mean of one loss per value."""

    cdef const double[::1] weight
    cdef double weight_sum

    def __init__(self, arrays, weight):
        super().__init__(arrays)
        self.weight = weight
        self.weight_sum = weight.sum()

    cdef double block_loss(
        self, const double* values, Py_ssize_t start, Py_ssize_t count
    ) noexcept nogil:
        """The weighted loss of some rows, if a member with these values joined."""
        return 0

    cdef double score_with(self, Py_ssize_t member) except? -1 nogil:
        cdef Py_ssize_t count, start = 0
        cdef double loss = 0
        while start < self.length:
            count = min(<Py_ssize_t>BLOCK, self.length - start)
            loss += self.block_loss(self.read(member, start, count), start, count)
            start += count
        return 0 - loss / self.weight_sum  # The subtraction avoids -0.0.
