"""How threads share the screen of a job's top node: each takes the next first axis."""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from skgrove.tree_search.solver.runtime.platform cimport (
    atomic_claim,
    atomic_read,
    atomic_write,
    yield_core,
)

cdef enum:
    NANOSECONDS_OF_A_YIELD = 20_000


@cython.final
cdef class Screening:
    """Depth three is screened if ``screen_work`` is given and one screen fits in ``room``."""

    def __init__(self, Bundles bundles, screen_work, split_work, double room):
        self.bundles = bundles
        if screen_work is not None:
            self.screen_work, self.split_work = screen_work._asdict(), split_work._asdict()
            self.has_triples = bytes_for_triples(bundles) <= room

    @property
    def shared_bytes(self):
        """What ``share`` would take."""
        return 0 if self.scores else 4 * count_shared_scores(self.bundles, self.has_triples)

    def share(self):
        """Get ready for several threads."""
        if self.scores == NULL:
            self.scores = <float*>self.bundles.config.memory.take(self.shared_bytes, 1)

    def begin_job(self, bint has_threads):
        """No thread may be running."""
        self.is_shared = has_threads and self.scores != NULL
        self.lock = self.node = self.n_taken = self.n_done = 0

    cdef bint join(self, uint64_t node) noexcept nogil:
        if self.is_shared:
            atomic_claim(&self.node, node | 1)
        return self.is_shared and atomic_read(&self.node) == node | 1

    cdef int take_axis(self) noexcept nogil:
        acquire(&self.lock)
        cdef int axis = self.n_taken
        self.n_taken += 1
        atomic_write(&self.lock, 0)
        return axis

    cdef int exchange(
        self, float* scores, Py_ssize_t size, int n_own, int n_axes, Clock clock
    ) except -1 nogil:
        cdef float* shared = self.scores
        cdef Py_ssize_t k
        if n_own:
            acquire(&self.lock)
            if self.n_done == 0:
                memcpy(shared, scores, 4 * size)
            else:
                for k in range(size):
                    shared[k] = max(shared[k], scores[k])
            atomic_write(&self.n_done, self.n_done + n_own)
            atomic_write(&self.lock, 0)
        while atomic_read(&self.n_done) < <uint64_t>n_axes:
            yield_core()
            clock.tick(NANOSECONDS_OF_A_YIELD)
        memcpy(scores, shared, 4 * size)
        return 0


cdef inline void acquire(uint64_t* lock) noexcept nogil:
    while not atomic_claim(lock, 1):
        yield_core()
