"""What is known of each subproblem, by its exact rows and limits, in bounded memory.

Each shard appends its entries to blocks of one size, so the heap does not fragment. An
entry holds its whole subtree, so that evicting another entry cannot harm it.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport UINT32_MAX
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcmp, memcpy, memmove, memset

from skgrove.tree_search.solver.runtime.platform cimport (
    PREFETCH,
    atomic_claim,
    atomic_write,
    yield_core,
)
from skgrove.tree_search.solver.search_config cimport MAX_DEPTH

from skgrove.tree_search.solver.runtime.memory import OverBudget

cdef enum:
    HEADER_WORDS = 6
    FIRST_SLOTS = 16
    NEWS_BYTES = 1 << 25

cdef enum:
    HAS_ROOM
    IS_FULL
    ALLOCATION_FAILED


@cython.final
@cython.no_gc
cdef class Cache:
    def __init__(self, SearchConfig config, int n_budgets):
        self.config, self.n_budgets = config, n_budgets

    def lay_out(self):
        """Choose blocks and shards for the memory that is left."""
        self._lay_out(self.config.memory.left)
        self.set_room(self.config.memory.left)

    cdef int _lay_out(self, double room) except -1:
        cdef SearchConfig config = self.config
        cdef size_t usual_words = HEADER_WORDS + config.n_words + 2 * self.n_budgets + 16
        self.block_shift = 6
        while <size_t>1 << self.block_shift < max(4 * usual_words, min(room / 256, 4096)):
            self.block_shift += 1
        self.block_words = <size_t>1 << self.block_shift
        # Many, so that threads seldom meet, and small, so that eviction is brief.
        cdef double wanted = min(room / (8 * 16 * self.block_words), max(128, room / 2**24))
        cdef int n_shards = <int>min(max(wanted, 1), 2**14)
        self.shards = <Shard*>config.memory.take(n_shards, sizeof(Shard))
        self.n_shards = n_shards
        return 0

    def __dealloc__(self):
        self._clear()

    def set_room(self, double room):
        """Keep within this many bytes from now on."""
        if room < self.n_shards * 8 * (self.block_words + 2 * FIRST_SLOTS + 1):
            raise OverBudget(0)
        self.shard_bytes = room / self.n_shards
        self.max_blocks = UINT32_MAX // self.block_words - 1

    def clear(self):
        with nogil:
            self._clear()

    def record_new_entries(self, bint is_on):
        """Start or stop keeping them for ``take_new_entries``. No job may be running."""
        self.news = None
        if is_on:
            room = max(<double>NEWS_BYTES, 256.0 * self.config.n_words)
            self.news = Cache(self.config, self.n_budgets)
            self.news._lay_out(room)
            self.news.set_room(room)
            self.news.is_shared = True

    def take_new_entries(self, double most_bytes):
        """Those since the last call, or the deepest of them. No job may be running."""
        cdef Cache news = self.news
        cdef Shard* shard
        cdef Entry* entry
        cdef size_t address
        entries = bytearray()
        for shard in news.shards[:news.n_shards]:
            while 8 * shard.end * news.n_shards > most_bytes and shard.n_entries > 1:
                news._evict(shard)
            address = 0
            while address < shard.end:
                entry = news._entry(shard, address)
                if entry.is_live:
                    entries += (<char*>entry)[:8 * entry.n_words]
                address = news._next(shard, address)
        news._clear()
        return bytes(entries)

    def add_entries(self, bytes entries, int least_height=0):
        """Store what an equal engine's ``take_new_entries`` gave. No job may be running."""
        cdef char* at = entries
        cdef char* end = at + len(entries)
        cdef Task task
        with nogil:
            while at < end:
                if (<Entry*>at).height >= least_height:
                    unpack(<Entry*>at, self.config.n_words, &task)
                    self._store_locked(&task)
                at += 8 * (<Entry*>at).n_words

    def counters(self):
        """The entries, the entries evicted, and the bytes in use."""
        cdef size_t n_entries = 0, n_evicted = 0, n_words = 0
        cdef Shard* shard
        for shard in self.shards[:self.n_shards]:
            n_entries += shard.n_entries
            n_evicted += shard.n_evicted
            n_words += shard.n_blocks * self.block_words + shard.n_slots
        return n_entries, n_evicted, 8 * n_words

    cdef void _clear(self) noexcept nogil:
        cdef Shard* shard
        cdef size_t block
        for shard in self.shards[:self.n_shards]:
            for block in range(shard.n_blocks):
                free(shard.blocks[block])
            free(shard.blocks)
            free(shard.index)
            memset(shard, 0, sizeof(Shard))

    cdef inline Shard* _shard_of(self, uint64_t hash) noexcept nogil:
        return self.shards + ((hash & UINT32_MAX) * self.n_shards >> 32)

    cdef inline Shard* _lock(self, uint64_t hash) noexcept nogil:
        cdef Shard* shard = self._shard_of(hash)
        while self.is_shared and not atomic_claim(&shard.lock, 1):
            yield_core()
        return shard

    cdef inline void _unlock(self, Shard* shard) noexcept nogil:
        if self.is_shared:
            atomic_write(&shard.lock, 0)

    cdef inline Entry* _entry(self, Shard* shard, size_t address) noexcept nogil:
        return <Entry*>(
            shard.blocks[address >> self.block_shift] + (address & (self.block_words - 1))
        )

    cdef uint64_t* _find(self, Shard* shard, const Task* task) noexcept nogil:
        """The task's slot in the index, or the empty one where it belongs."""
        cdef size_t mask = shard.n_slots - 1, slot = task.hash >> 32 & mask
        cdef Entry* entry
        while shard.index[slot]:
            if shard.index[slot] >> 32 == task.hash >> 32:
                entry = self._entry(shard, (shard.index[slot] & UINT32_MAX) - 1)
                if entry.limits == task.limits and not memcmp(
                    <uint64_t*>entry + HEADER_WORDS, task.rows, 8 * self.config.n_words
                ):
                    break
            slot = (slot + 1) & mask
        return shard.index + slot

    cdef void expect(self, const Task* tasks) noexcept nogil:
        cdef Shard* shard
        cdef char* entry
        cdef uint64_t slot
        cdef int k
        for k in range(0 if self.is_shared else 2):
            shard = self._shard_of(tasks[k].hash)
            slot = shard.index[tasks[k].hash >> 32 & (shard.n_slots - 1)] if shard.n_slots else 0
            if slot and slot >> 32 == tasks[k].hash >> 32:
                entry = <char*>self._entry(shard, (slot & UINT32_MAX) - 1)
                PREFETCH(entry)
                PREFETCH(entry + 64)

    cdef bint recall(self, Task* task) noexcept nogil:
        cdef Shard* shard = self._lock(task.hash)
        cdef uint64_t slot = self._find(shard, task)[0] if shard.n_slots else 0
        if slot:
            read(self._entry(shard, (slot & UINT32_MAX) - 1), self.config.n_words, task)
        self._unlock(shard)
        return slot != 0

    cdef int store(self, const Task* task) except -1 nogil:
        if self.news is not None:
            self.news._store_locked(task)
        return self._store_locked(task)

    cdef int _store_locked(self, const Task* task) except -1 nogil:
        cdef Shard* shard = self._lock(task.hash)
        cdef bint succeeded = self._store(shard, task)
        self._unlock(shard)
        return 0 if succeeded else report_failed_allocation()

    cdef bint _store(self, Shard* shard, const Task* task) noexcept nogil:
        cdef int k, room
        cdef int n_budgets = self.n_budgets if task.height > self.config.free_levels else 0
        cdef size_t size = tree_size(task.tree) if task.is_solved else 0
        cdef size_t n_words = (
            HEADER_WORDS + self.config.n_words + 2 * n_budgets + (size + 1) // 2
        )
        cdef double lower = task.lower
        cdef bint is_cut = False
        cdef Entry* entry = NULL
        cdef uint64_t* slot = self._find(shard, task) if shard.n_slots else NULL
        for k in range(n_budgets):
            is_cut |= task.shortfalls[k] < INFINITY

        if slot != NULL and slot[0]:
            entry = self._entry(shard, (slot[0] & UINT32_MAX) - 1)
            lower = entry.lower = max(entry.lower, lower)
            if entry.tree_size and not entry.is_cut and (is_cut or not size):
                return True
        if entry == NULL or entry.n_words < n_words:
            room = self._make_room(shard, n_words)
            if room != HAS_ROOM:
                shard.n_evicted += 1
                return room != ALLOCATION_FAILED
            slot = self._find(shard, task)
            if slot[0]:
                self._entry(shard, (slot[0] & UINT32_MAX) - 1).is_live = False
            else:
                shard.n_entries += 1
            slot[0] = task.hash >> 32 << 32 | (shard.end + 1)
            entry = self._entry(shard, shard.end)
            entry.n_words = <uint32_t>n_words
            shard.end += n_words
        entry.lower, entry.is_cut = lower, is_cut
        entry.n_budgets, entry.tree_size = n_budgets, <uint32_t>size
        write(entry, self.config.n_words, task)
        return True

    cdef int _make_room(self, Shard* shard, size_t n_words) noexcept nogil:
        """See that an entry fits at shard.end, and in the index."""
        cdef size_t n_slots, n_blocks
        cdef int attempt
        cdef void* grown
        for attempt in range(2):
            n_slots = max(shard.n_slots, FIRST_SLOTS)
            n_slots *= 2 if 2 * (shard.n_entries + 1) > n_slots else 1
            n_blocks = (self._fit(NULL, shard.end, n_words) >> self.block_shift) + 1
            if (
                n_words <= self.block_words
                and n_blocks <= self.max_blocks
                and 8.0 * (n_blocks * (self.block_words + 1) + n_slots) <= self.shard_bytes
            ):
                break
            if attempt or n_words > self.block_words:
                return IS_FULL
            self._evict(shard)

        if n_blocks > shard.n_blocks:
            grown = realloc(shard.blocks, n_blocks * sizeof(uint64_t*))
            if grown == NULL:
                return ALLOCATION_FAILED
            shard.blocks = <uint64_t**>grown
            shard.blocks[shard.n_blocks] = <uint64_t*>malloc(8 * self.block_words)
            if shard.blocks[shard.n_blocks] == NULL:
                return ALLOCATION_FAILED
            shard.n_blocks += 1
        if n_slots > shard.n_slots:
            grown = calloc(n_slots, 8)
            if grown == NULL:
                return ALLOCATION_FAILED
            rehash(shard.index, shard.n_slots, <uint64_t*>grown, n_slots)
            free(shard.index)
            shard.index, shard.n_slots = <uint64_t*>grown, n_slots
        shard.end = self._fit(shard, shard.end, n_words)
        return HAS_ROOM

    cdef size_t _fit(self, Shard* shard, size_t address, size_t n_words) noexcept nogil:
        """The first address from this one on where an entry does not straddle blocks.

        Given a shard, marks the gap that this leaves.
        """
        cdef size_t rest = self.block_words - (address & (self.block_words - 1))
        if n_words <= rest:
            return address
        if shard != NULL and rest >= HEADER_WORDS:
            self._entry(shard, address).n_words = <uint32_t>rest
            self._entry(shard, address).is_live = False
        return address + rest

    cdef inline size_t _next(self, Shard* shard, size_t address) noexcept nogil:
        return self._fit(NULL, address + self._entry(shard, address).n_words, HEADER_WORDS)

    cdef void _evict(self, Shard* shard) noexcept nogil:
        """Drop half of the words: the shallowest entries, which are cheapest to redo."""
        cdef size_t words_by_depth[MAX_DEPTH + 1]
        cdef size_t address = 0, following, end = 0, n_words, to_drop = 0
        cdef int depth = 0
        cdef Entry* entry
        memset(words_by_depth, 0, sizeof(words_by_depth))
        while address < shard.end:
            entry = self._entry(shard, address)
            if entry.is_live:
                words_by_depth[entry.height] += entry.n_words
                to_drop += entry.n_words
            address = self._next(shard, address)
        to_drop = (to_drop + 1) // 2
        while to_drop > words_by_depth[depth]:
            to_drop -= words_by_depth[depth]
            depth += 1

        address = 0
        while address < shard.end:
            entry, following = self._entry(shard, address), self._next(shard, address)
            n_words, address = entry.n_words, following
            if not entry.is_live:
                continue
            if entry.height < depth or (entry.height == depth and to_drop > 0):
                to_drop -= min(to_drop, n_words) if entry.height == depth else 0
                shard.n_entries -= 1
                shard.n_evicted += 1
                continue
            end = self._fit(shard, end, n_words)
            memmove(self._entry(shard, end), entry, 8 * n_words)
            end += n_words
        shard.end = end
        while shard.n_blocks > (end >> self.block_shift) + 1:
            shard.n_blocks -= 1
            free(shard.blocks[shard.n_blocks])
        self._reindex(shard)

    cdef void _reindex(self, Shard* shard) noexcept nogil:
        cdef size_t address = 0
        cdef Entry* entry
        if shard.n_slots:
            memset(shard.index, 0, 8 * shard.n_slots)
        while address < shard.end:
            entry = self._entry(shard, address)
            if entry.is_live:
                insert(shard.index, shard.n_slots, entry.hash >> 32 << 32 | (address + 1))
            address = self._next(shard, address)


cdef int report_failed_allocation() except -1 with gil:
    raise MemoryError("The search's cache could not grow. Lower max_memory.")


cdef inline void insert(uint64_t* index, size_t n_slots, uint64_t value) noexcept nogil:
    cdef size_t slot = value >> 32 & (n_slots - 1)
    while index[slot]:
        slot = (slot + 1) & (n_slots - 1)
    index[slot] = value


cdef void rehash(
    const uint64_t* old, size_t n_old, uint64_t* new, size_t n_new
) noexcept nogil:
    cdef size_t slot
    for slot in range(n_old):
        if old[slot]:
            insert(new, n_new, old[slot])


cdef void write(Entry* entry, size_t n_row_words, const Task* task) noexcept nogil:
    cdef uint64_t* rows = <uint64_t*>entry + HEADER_WORDS
    cdef uint64_t* budgets = rows + n_row_words
    entry.hash, entry.budgeted_lower = task.hash, task.budgeted_lower
    entry.limits, entry.height = task.limits, task.height
    entry.is_live, entry.n_visits = True, task.n_visits
    memcpy(rows, task.rows, 8 * n_row_words)
    memcpy(budgets, task.budgets, 8 * entry.n_budgets)
    memcpy(budgets + entry.n_budgets, task.shortfalls, 8 * entry.n_budgets)
    memcpy(budgets + 2 * entry.n_budgets, task.tree, entry.tree_size * sizeof(int))


cdef void unpack(Entry* entry, size_t n_row_words, Task* task) noexcept nogil:
    """The reverse of ``write``. The task's rows and tree point into the entry."""
    task.rows = <uint64_t*>entry + HEADER_WORDS
    cdef uint64_t* budgets = task.rows + n_row_words
    task.hash, task.limits, task.height = entry.hash, entry.limits, entry.height
    task.lower, task.budgeted_lower = entry.lower, entry.budgeted_lower
    task.is_solved, task.n_visits = entry.tree_size > 0, entry.n_visits
    memcpy(task.budgets, budgets, 8 * entry.n_budgets)
    memcpy(task.shortfalls, budgets + entry.n_budgets, 8 * entry.n_budgets)
    task.tree = <int*>(budgets + 2 * entry.n_budgets)


cdef void read(const Entry* entry, size_t n_row_words, Task* task) noexcept nogil:
    cdef const double* budgets = <const double*>entry + HEADER_WORDS + n_row_words
    cdef const double* shortfalls = budgets + entry.n_budgets
    cdef double growth[16]
    cdef int k
    task.lower, task.n_visits = max(task.lower, entry.lower), entry.n_visits
    # A result from larger budgets would be a better tree than these allow. Whether it is
    # at hand depends on the timing of threads, so it is not used.
    for k in range(entry.n_budgets):
        growth[k] = 0 if task.budgets[k] == budgets[k] else task.budgets[k] - budgets[k]
        if growth[k] < 0 or INFINITY > shortfalls[k] <= growth[k]:
            return
    if not entry.tree_size and entry.budgeted_lower <= task.lower:
        return
    for k in range(entry.n_budgets):
        task.shortfalls[k] = shortfalls[k] - (growth[k] if shortfalls[k] < INFINITY else 0)
    task.budgeted_lower, task.is_solved = entry.budgeted_lower, entry.tree_size > 0
    memcpy(task.tree, shortfalls + entry.n_budgets, entry.tree_size * sizeof(int))
