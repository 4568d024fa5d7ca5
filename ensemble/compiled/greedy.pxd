# What the selection loop asks of a metric.

from skgrove.ensemble.compiled.kernels cimport SelectionKernels


cdef enum:
    BLOCK = 1024  # values that `Metric.read` hands out at a time


cdef struct Member:
    # One model's predictions, flat, where the caller keeps them.
    const void* values
    bint is_float32


cdef inline double value_at(Member member, Py_ssize_t index) noexcept nogil:
    if member.is_float32:
        return (<const float*>member.values)[index]
    return (<const double*>member.values)[index]


cdef class Metric:
    # Scores a growing multiset of a pool's members. Higher is better, and NaN never
    # wins. A subclass defines `score_with`, and overrides `best` if it knows a short
    # cut. One thread at a time may use an instance.

    cdef const SelectionKernels* kernels
    cdef list arrays  # owns what `members` points to
    cdef Member* members
    cdef readonly Py_ssize_t n_members
    cdef Py_ssize_t length  # values in one member
    cdef double size  # members chosen so far, repeats included
    cdef double[::1] total  # their sum, unless a subclass says otherwise
    cdef double[BLOCK] widened

    # Up to BLOCK of a member's values as doubles, valid until the next call.
    cdef const double* read(
        self, Py_ssize_t member, Py_ssize_t start, Py_ssize_t count
    ) noexcept nogil

    # Forget the chosen members; choose one more, which may count for a fraction.
    cdef void reset(self) noexcept nogil
    cdef void add(self, Py_ssize_t member, double copies) noexcept nogil

    # The score of the mean of the chosen members and this one.
    cdef double score_with(self, Py_ssize_t member) except? -1 nogil

    # The first of the ascending candidates with the top `score_with`, which goes to
    # `score`; -1 if all score NaN.
    cdef Py_ssize_t best(
        self, const Py_ssize_t[::1] candidates, double* score
    ) except -2 nogil


cdef class BoundedMetric(Metric):
    # A metric that is dear to compute and cheap to bound. `best` scores only the
    # candidates whose bound leaves them a chance, so a loose bound costs time and
    # never changes the choice.

    cdef double[::1] bounds  # by member

    # Set each candidate's bound to its `score_with` or more.
    cdef void bound(self, const Py_ssize_t[::1] candidates) noexcept nogil
