from libc.stdint cimport uint64_t


cdef class Signals:
    cdef uint64_t stop
    cdef public double deadline
    cdef uint64_t* marks

    # Threads mark the splits that they are working on, and put off those of others.
    # Marks are hints: a lost or mistaken one costs time, never the result.
    cdef bint is_marked(self, uint64_t mark) noexcept nogil
    cdef bint set_mark(self, uint64_t mark) noexcept nogil
    cdef void clear_mark(self, uint64_t mark) noexcept nogil


cdef class Clock:
    cdef Signals signals
    cdef Py_ssize_t countdown
    cdef object poll
    cdef double next_poll

    # Count work, in rough nanoseconds. Raises Stopped when the job is over.
    cdef int tick(self, Py_ssize_t work) except -1 nogil
    cdef int _call_poll(self) except -1 with gil
