from libc.stdint cimport uint32_t, uint64_t

from skgrove.tree_search.solver.search_config cimport SearchConfig


# A subproblem, and what is known of it.
cdef struct Task:
    uint64_t* rows
    int level  # the tests above it
    int depth  # the most tests below it, or ANY
    int leaves  # the most leaves, or ANY
    int height  # the most levels that a tree within those limits can use
    uint64_t limits  # depth and leaves in one number, equal for tasks with equal answers
    uint64_t hash
    double budgets[16]  # what each rule may still spend

    double lower  # no tree at all costs less
    # No tree within the budgets costs less. That holds too as long as no budget has grown
    # by its shortfall; a shortfall is infinite if its rule cut nothing.
    double budgeted_lower
    double shortfalls[16]
    bint is_solved  # `tree` costs `budgeted_lower`, and is the first such in the order of visit
    int* tree
    int n_visits  # searches of it so far
    double relaxed_lower  # see DepthTwo.relaxed_gain; not kept in the cache


cdef struct Entry:
    uint64_t hash
    uint64_t limits
    double lower
    double budgeted_lower
    uint32_t n_words  # with what follows: rows, budgets and shortfalls, tree
    uint32_t tree_size
    unsigned char height
    unsigned char n_budgets
    unsigned char is_live
    unsigned char is_cut
    int n_visits


cdef struct Shard:
    uint64_t lock
    uint64_t* index  # 32 bits of hash, then 32 of address plus one
    size_t n_slots
    size_t n_entries
    uint64_t** blocks
    size_t n_blocks
    size_t end  # the address of the next entry
    size_t n_evicted
    char own_cache_line[64]


cdef class Cache:
    cdef SearchConfig config
    cdef Shard* shards
    cdef int n_shards
    cdef int n_budgets
    cdef size_t block_words  # a power of two
    cdef int block_shift
    cdef double shard_bytes
    cdef size_t max_blocks
    cdef public bint is_shared  # between running threads
    # If other machines are to hear of new entries, a small cache that gets a copy of each.
    cdef Cache news

    # Start to fetch what recalling two tasks will read, so that the waits overlap.
    cdef void expect(self, const Task* tasks) noexcept nogil
    # Fill in what is known of a task; says whether there was an entry.
    cdef bint recall(self, Task* task) noexcept nogil
    cdef int store(self, const Task* task) except -1 nogil

    cdef int _lay_out(self, double room) except -1
    cdef Shard* _shard_of(self, uint64_t hash) noexcept nogil
    cdef Shard* _lock(self, uint64_t hash) noexcept nogil
    cdef void _unlock(self, Shard* shard) noexcept nogil
    cdef Entry* _entry(self, Shard* shard, size_t address) noexcept nogil
    cdef uint64_t* _find(self, Shard* shard, const Task* task) noexcept nogil
    cdef int _store_locked(self, const Task* task) except -1 nogil
    cdef bint _store(self, Shard* shard, const Task* task) noexcept nogil
    cdef int _make_room(self, Shard* shard, size_t n_words) noexcept nogil
    cdef size_t _fit(self, Shard* shard, size_t address, size_t n_words) noexcept nogil
    cdef size_t _next(self, Shard* shard, size_t address) noexcept nogil
    cdef void _evict(self, Shard* shard) noexcept nogil
    cdef void _reindex(self, Shard* shard) noexcept nogil
    cdef void _clear(self) noexcept nogil


cdef inline Py_ssize_t tree_size(const int* tree) noexcept nogil:
    cdef Py_ssize_t size = 0, n_open = 1
    while n_open:
        n_open += 1 if tree[size] >= 0 else -1
        size += 1
    return size
