"""The greedy loop, the swaps that follow it, and the metrics' common ground."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport NAN, isnan

from skgrove.ensemble.compiled.kernels cimport selection_kernels

import numpy as np

from skgrove.tree_search.solver.kernels import active_kernel


cdef class Metric:
    """Base of the metrics, over C-contiguous float arrays of one size."""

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
        cdef Member source = self.members[member]
        if not source.is_float32:
            return <const double*>source.values + start
        self.kernels.widen(<const float*>source.values + start, count, self.widened)
        return self.widened

    cdef void reset(self) noexcept nogil:
        cdef Py_ssize_t i
        self.size = 0
        for i in range(self.length):
            self.total[i] = 0

    cdef void add(self, Py_ssize_t member, double copies) noexcept nogil:
        cdef Member source = self.members[member]
        cdef double* total = &self.total[0]
        cdef Py_ssize_t i
        self.size += copies
        for i in range(self.length):
            total[i] += copies * value_at(source, i)

    cdef double score_with(self, Py_ssize_t member) except? -1 nogil:
        with gil:
            raise NotImplementedError

    cdef Py_ssize_t best(
        self, const Py_ssize_t[::1] candidates, double* score
    ) except -2 nogil:
        cdef Py_ssize_t c, winner = -1
        cdef double value
        for c in range(candidates.shape[0]):
            value = self.score_with(candidates[c])
            if not isnan(value) and (winner < 0 or value > score[0]):
                winner = candidates[c]
                score[0] = value
        return winner


cdef class BoundedMetric(Metric):
    def __init__(self, arrays):
        super().__init__(arrays)
        self.bounds = np.empty(self.n_members)

    cdef void bound(self, const Py_ssize_t[::1] candidates) noexcept nogil:
        pass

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


def whole_weights(weight):
    """Scale by a power of two and round up, to integers whose sum fits 31 bits.

    Returns them and the scale. Equal weights of 1 lose nothing, so that a bound made
    from these can meet the score exactly.
    """
    scale = 2.0 ** (29 - np.frexp(weight.sum())[1])
    return np.ceil(weight * scale).astype(np.int32), scale


def own_scores(Metric metric not None):
    """Score each member alone."""
    cdef double[::1] scores = np.empty(metric.n_members)
    cdef Py_ssize_t member
    with nogil:
        metric.reset()
        for member in range(metric.n_members):
            scores[member] = metric.score_with(member)
    return np.asarray(scores)


def grow(
    Metric metric not None,
    const Py_ssize_t[::1] candidates,
    const Py_ssize_t[::1] initial,
    Py_ssize_t n_rounds,
    max_members=None,
):
    """Take the initial members, then the best candidate in each round.

    Once there are ``max_members`` distinct members, only those are candidates.
    Returns the members in order and the score after each. A round in which every
    candidate scores NaN has nothing to add, and ends the run.
    """
    cdef Py_ssize_t step, member
    cdef double score = NAN
    order, scores, chosen = [], [], set()
    with nogil:
        metric.reset()
    for step in range(initial.shape[0] + n_rounds):
        with nogil:
            if step < initial.shape[0]:
                member = initial[step]
                score = metric.score_with(member)
            else:
                member = metric.best(candidates, &score)
            if member < 0:
                break
            metric.add(member, 1)
        order.append(member)
        scores.append(score)
        chosen.add(member)
        if len(chosen) == max_members:
            candidates = np.array(sorted(chosen), dtype=np.intp)
        PyErr_CheckSignals()
    return order, scores


def best_swap(
    Metric metric not None,
    const Py_ssize_t[::1] candidates,
    const Py_ssize_t[::1] staying,
    const double[::1] shares,
):
    """Find the candidate that does best in the place of a member that leaves.

    ``shares`` are the weights of the members that stay, over the weight of the one that
    leaves. Returns the candidate and its score; -1 if all score NaN.
    """
    cdef Py_ssize_t k, newcomer
    cdef double score = NAN
    with nogil:
        metric.reset()
        for k in range(staying.shape[0]):
            metric.add(staying[k], shares[k])
        newcomer = metric.best(candidates, &score)
    return newcomer, score


def score_of(Metric metric not None, const Py_ssize_t[::1] order):
    """The score of these members, rounded as if `grow` had taken them in this order."""
    cdef Py_ssize_t k, last = order.shape[0] - 1
    cdef double score
    with nogil:
        metric.reset()
        for k in range(last):
            metric.add(order[k], 1)
        score = metric.score_with(order[last])
    return score
