"""The loops over the options of a graph; graph.py describes its arrays.

Counts are doubles while those are exact, and Python integers beyond.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from skgrove.tree_search.solver.runtime.row_sets cimport mix

import numpy as np

ctypedef fused count_t:
    double
    object

cdef int64_t NO_TREE = <int64_t>1 << 60

cdef enum:
    MOST_SORTED_IN_PLACE = 32


def find_regrets(graph, const int64_t[::1] costs):
    """From each option's own cost, its regret; and the least cost of the root."""
    cdef const int64_t[::1] first = graph.first
    cdef const int32_t[::1] left = graph.left, right = graph.right
    cdef int64_t[::1] regrets = np.array(costs)
    cdef int64_t[::1] least = np.empty(first.shape[0] - 1, dtype=np.int64)
    cdef Py_ssize_t node, option
    cdef int64_t best = NO_TREE
    for node in range(least.shape[0]):
        best = NO_TREE
        for option in range(first[node], first[node + 1]):
            if left[option] >= 0:
                regrets[option] += least[left[option]] + least[right[option]]
            best = min(best, regrets[option])
        for option in range(first[node], first[node + 1]):
            regrets[option] -= best
        least[node] = best
    return np.asarray(regrets), best


def find_slacks(graph, const int64_t[::1] regrets, int64_t slack):
    """The most that is left of the root's slack at each node; negative if none is."""
    cdef const int64_t[::1] first = graph.first
    cdef const int32_t[::1] left = graph.left, right = graph.right
    cdef Py_ssize_t node, option, root = first.shape[0] - 2
    cdef int64_t[::1] slacks = np.full(root + 1, -1, dtype=np.int64)
    slacks[root] = slack
    for node in range(root, -1, -1):
        for option in range(first[node], first[node + 1]):
            if left[option] >= 0:
                slack = slacks[node] - regrets[option]
                slacks[left[option]] = max(slacks[left[option]], slack)
                slacks[right[option]] = max(slacks[right[option]], slack)
    return np.asarray(slacks)


def make_histograms(
    graph,
    const int64_t[::1] regrets,
    int64_t slack,
    count_t[::1] counts,
    double most_entries,
    double most_work,
):
    """For each node but the root, how many of its trees have each regret that matters.

    ``counts`` gives their type. Returns each node's start, the rising regrets and their
    counts; or None, rather than exceed a limit.
    """
    cdef const int64_t[::1] first = graph.first, slacks = find_slacks(graph, regrets, slack)
    cdef const int32_t[::1] left = graph.left, right = graph.right
    cdef int64_t[::1] starts = np.zeros(first.shape[0] - 1, dtype=np.int64)
    cdef int64_t[::1] keys = np.empty(counts.shape[0], dtype=np.int64)
    cdef int64_t[::1] slots = np.empty(0, dtype=np.int64)
    cdef Py_ssize_t node, option, i, j, n_pairs, n_keys, end = 0
    cdef int64_t key, rest
    cdef size_t slot, mask
    for node in range(starts.shape[0] - 1):
        PyErr_CheckSignals()
        # 1. Make room for as many regrets as there can be.
        n_pairs = 1
        for option in range(first[node], first[node + 1]):
            rest = slacks[node] - regrets[option]
            if left[option] >= 0 and rest >= 0:
                j = starts[right[option] + 1]
                for i in range(starts[left[option]], starts[left[option] + 1]):
                    while j > starts[right[option]] and keys[i] + keys[j - 1] > rest:
                        j -= 1
                    n_pairs += j - starts[right[option]]
        most_work -= n_pairs
        n_keys = <Py_ssize_t>min(n_pairs, slacks[node] + 2, max(most_entries - end, 0) + 1)
        if most_work < 0:
            return None
        if end + n_keys > keys.shape[0]:
            keys = extended(np.asarray(keys), end, 2 * (end + n_keys))
            counts = extended(counts.base, end, keys.shape[0])
        mask = 1
        while mask < 2 * <size_t>n_keys:
            mask = 2 * mask + 1
        if mask >= <size_t>slots.shape[0]:
            slots = np.empty(mask + 1, dtype=np.int64)
        memset(&slots[0], -1, (mask + 1) * sizeof(int64_t))

        # 2. Add up the pairs of subtrees, by regret.
        for option in range(first[node], first[node + 1]):
            rest = slacks[node] - regrets[option]
            if rest < 0:
                continue
            if left[option] < 0:
                slot = find_slot(&slots[0], mask, &keys[0], regrets[option])
                if slots[slot] < 0:
                    slots[slot], keys[end], counts[end] = end, regrets[option], 0
                    end += 1
                counts[slots[slot]] = counts[slots[slot]] + 1
                continue
            for i in range(starts[left[option]], starts[left[option] + 1]):
                for j in range(starts[right[option]], starts[right[option] + 1]):
                    if keys[i] + keys[j] > rest:
                        break
                    key = regrets[option] + keys[i] + keys[j]
                    slot = find_slot(&slots[0], mask, &keys[0], key)
                    if slots[slot] < 0:
                        if end >= most_entries:
                            return None
                        slots[slot], keys[end], counts[end] = end, key, 0
                        end += 1
                    counts[slots[slot]] = counts[slots[slot]] + counts[i] * counts[j]
        if end > most_entries:
            return None

        # 3. Sort them.
        starts[node + 1] = end
        if end - starts[node] > MOST_SORTED_IN_PLACE:
            sort_together(keys.base[starts[node] : end], counts.base[starts[node] : end])
            continue
        for i in range(starts[node] + 1, end):
            while i > starts[node] and keys[i - 1] > keys[i]:
                keys[i - 1], keys[i] = keys[i], keys[i - 1]
                counts[i - 1], counts[i] = counts[i], counts[i - 1]
                i -= 1
    return np.asarray(starts), keys.base[:end], counts.base[:end]


def count_options(
    graph,
    const int64_t[::1] regrets,
    const int64_t[::1] starts,
    const int64_t[::1] keys,
    count_t[::1] counts,
    Py_ssize_t node,
    int64_t low,
    int64_t high,
):
    """For each option of a node, its trees with a regret from ``low`` to ``high``."""
    cdef const int32_t[::1] left = graph.left, right = graph.right
    cdef Py_ssize_t option, i, begin, end, last
    cdef count_t window, total
    cdef list totals = []
    for option in range(graph.first[node], graph.first[node + 1]):
        if left[option] < 0:
            totals.append(int(low <= regrets[option] <= high))
            continue
        # As the left regret falls, a window slides up the right ones.
        begin = end = starts[right[option]]
        last, window, total = starts[right[option] + 1], 0, 0
        for i in range(starts[left[option] + 1] - 1, starts[left[option]] - 1, -1):
            while end < last and regrets[option] + keys[i] + keys[end] <= high:
                window += counts[end]
                end += 1
            while begin < end and regrets[option] + keys[i] + keys[begin] < low:
                window -= counts[begin]
                begin += 1
            total += counts[i] * window
        totals.append(total)
    return np.array(totals, dtype=counts.base.dtype)


cdef inline size_t find_slot(
    const int64_t* slots, size_t mask, const int64_t* keys, int64_t key
) noexcept:
    cdef size_t slot = mix(<uint64_t>key) & mask
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


cdef object extended(array, Py_ssize_t n_kept, Py_ssize_t size):
    longer = np.empty(size, dtype=array.dtype)
    longer[:n_kept] = array[:n_kept]
    return longer


cdef int sort_together(keys, counts) except -1:
    order = keys.argsort()
    keys[:], counts[:] = keys[order], counts[order]
    return 0
