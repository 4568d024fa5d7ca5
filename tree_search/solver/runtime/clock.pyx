"""How a job's threads notice the deadline, Ctrl-C and each other."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport perf_counter
from libc.math cimport INFINITY
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from skgrove.tree_search.solver.runtime.platform cimport atomic_claim, atomic_read, atomic_write

cdef enum:
    N_MARKS = 8192
    WORK_BETWEEN_READINGS = 100_000

cdef double SECONDS_BETWEEN_POLLS = 0.02


class Stopped(Exception):
    """Unwinds a job. Unfinished nodes never reach the cache."""


class OutOfTime(Stopped):
    """The deadline has passed."""


cdef int fail(bint out_of_time) except -1 with gil:
    raise OutOfTime() if out_of_time else Stopped()


def _let_others_run():
    """Running any Python code gives the GIL to a thread that waits for it."""


def listening_clock():
    """A clock of its own, which hears Ctrl-C and has no deadline yet."""
    clock = Clock(Signals())
    clock.call_regularly(_let_others_run, 0)
    return clock


@cython.final
cdef class Signals:
    """What the threads of a search share, apart from the cache."""

    def __cinit__(self):
        self.deadline = INFINITY
        self.marks = <uint64_t*>calloc(N_MARKS, sizeof(uint64_t))
        if self.marks == NULL:
            raise MemoryError()

    def __dealloc__(self):
        free(self.marks)

    def end_job(self):
        atomic_write(&self.stop, 1)

    def reset(self):
        """Get ready for the next job. No thread may be running."""
        self.stop = 0
        memset(self.marks, 0, N_MARKS * sizeof(uint64_t))

    cdef bint is_marked(self, uint64_t mark) noexcept nogil:
        return atomic_read(self.marks + mark % N_MARKS) == mark

    cdef bint set_mark(self, uint64_t mark) noexcept nogil:
        return atomic_claim(self.marks + mark % N_MARKS, mark)

    cdef void clear_mark(self, uint64_t mark) noexcept nogil:
        atomic_write(self.marks + mark % N_MARKS, 0)


@cython.final
cdef class Clock:
    """One thread's countdown to its next look at the signals."""

    def __cinit__(self, Signals signals not None):
        self.signals = signals
        self.next_poll = INFINITY

    def call_regularly(self, poll, double delay):
        """Have ``poll()`` called, first after ``delay`` seconds; None ends that."""
        self.poll = poll
        self.next_poll = INFINITY if poll is None else perf_counter() + delay

    def set_deadline(self, double moment, Py_ssize_t free_work=0):
        """For work outside a job. The clock is first read after ``free_work``."""
        self.signals.deadline, self.countdown = moment, free_work

    cdef int tick(self, Py_ssize_t work) except -1 nogil:
        self.countdown -= work
        if self.countdown > 0:
            return 0
        self.countdown = WORK_BETWEEN_READINGS
        cdef double now = perf_counter()
        if now >= self.next_poll:
            self.next_poll = now + SECONDS_BETWEEN_POLLS
            self._call_poll()
        if now >= self.signals.deadline or atomic_read(&self.signals.stop):
            fail(now >= self.signals.deadline)
        return 0

    cdef int _call_poll(self) except -1 with gil:
        PyErr_CheckSignals()
        self.poll()
        return 0
