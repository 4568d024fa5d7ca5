# A stable sort of numbers, in about linear time.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from skgrove.tree_search.solver.runtime.clock cimport Clock

cdef enum:
    MAX_BUCKETS = 4096
    FEW_ITEMS = 24


cdef struct Item:
    double value  # finite
    int32_t position
    int32_t bucket  # the sort's own


cdef inline int sort_items(Item* items, Item* spare, Py_ssize_t n, Clock clock) except -1 nogil:
    cdef int32_t[MAX_BUCKETS + 1] counts
    cdef Py_ssize_t i, j
    cdef Item item
    if n > FEW_ITEMS:
        sort_roughly(items, spare, n, counts, clock)
    for i in range(1, n):
        item, j = items[i], i
        while j and items[j - 1].value > item.value:
            items[j] = items[j - 1]
            j -= 1
        items[j] = item
    return 0


cdef inline int sort_roughly(
    Item* items, Item* spare, Py_ssize_t n, int32_t* counts, Clock clock
) except -1 nogil:
    """Deal into buckets of equal width, until each has one value or few items.

    The least and the greatest value never share a bucket, so this ends.
    """
    cdef Py_ssize_t i, start = 0, n_buckets = min(n, <Py_ssize_t>MAX_BUCKETS)
    cdef double least = items[0].value, most = least
    for i in range(n):
        least, most = min(least, items[i].value), max(most, items[i].value)
    if least == most:
        return 0
    cdef double scale = 1 if most - least < INFINITY else 0.5
    cdef double origin = least * scale, span = most * scale - origin, last = n_buckets - 1
    memset(counts, 0, (n_buckets + 1) * sizeof(int32_t))
    for i in range(n):
        items[i].bucket = <int32_t>((items[i].value * scale - origin) / span * last)
        counts[items[i].bucket + 1] += 1
    clock.tick(5 * n)
    for i in range(n_buckets):
        counts[i + 1] += counts[i]
    for i in range(n):
        spare[counts[items[i].bucket]] = items[i]
        counts[items[i].bucket] += 1
    clock.tick(5 * n)
    memcpy(items, spare, n * sizeof(Item))
    for i in range(1, n + 1):
        if i == n or items[i].bucket != items[start].bucket:
            if i - start > FEW_ITEMS:
                sort_roughly(items + start, spare, i - start, counts, clock)
            start = i
    return 0
