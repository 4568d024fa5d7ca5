"""Finding the rows that no split tells apart."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport UINT32_MAX, int32_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

from skgrove.tree_search.solver.runtime.binned_rows cimport Chain, bin_column, bin_of
from skgrove.tree_search.solver.runtime.row_sets cimport mix

import numpy as np

cdef enum:
    BYTES_BETWEEN_SIGNALS = 1 << 20


def number_equal_rows(splits, const uint8_t[:, ::1] further, Py_ssize_t most):
    """Each row's group, and each group's first row; None if there are more than ``most``.

    The rows of a group are equal in their ``further`` bytes too.
    """
    cdef const uint8_t[:, ::1] bits = np.ascontiguousarray(splits.bits)
    merged = splits.merged_bins
    cdef Py_ssize_t n_columns = len(merged)
    # Each column is read as one chain, whose ranks are its merged bins.
    cdef uint8_t[::1] room = np.empty((n_columns + 1) * sizeof(Chain), dtype=np.uint8)
    cdef Chain* columns = <Chain*>&room[0]
    cdef Py_ssize_t row, k, first, n_groups = 0, work = 0, n_rows = bits.shape[0]
    cdef Py_ssize_t n_bytes = bits.shape[1], n_further = further.shape[1]
    cdef Py_ssize_t[::1] groups = np.empty(n_rows, dtype=np.intp)
    cdef Py_ssize_t[::1] firsts = np.empty(most, dtype=np.intp)
    # 32 bits of hash, then the group plus one.
    cdef uint64_t[::1] slots = np.zeros(2 << int(most).bit_length(), dtype=np.uint64)
    cdef uint64_t hash, slot, mask = slots.shape[0] - 1
    for k, (column, numbers) in enumerate(merged.items()):
        columns[k].column = bin_column(splits.columns[column])
        columns[k].ranks = <const int32_t*>bin_column(numbers).bins
    for row in range(n_rows):
        hash = hash_bytes(&further[row, 0] if n_further else NULL, n_further, 0)
        hash = hash_bytes(&bits[row, 0] if n_bytes else NULL, n_bytes, hash)
        for k in range(n_columns):
            hash = mix(hash + rank_of(columns + k, row) + 1)
        hash = mix(hash)
        slot = hash & mask
        while slots[slot]:
            if slots[slot] >> 32 == hash >> 32:
                first = firsts[(slots[slot] & UINT32_MAX) - 1]
                if are_equal(bits, first, row) and are_equal(further, first, row):
                    for k in range(n_columns):
                        if rank_of(columns + k, first) != rank_of(columns + k, row):
                            break
                    else:
                        break
            slot = (slot + 1) & mask
        if not slots[slot]:
            if n_groups == most:
                return None
            firsts[n_groups] = row
            n_groups += 1
            slots[slot] = hash >> 32 << 32 | n_groups
        groups[row] = (slots[slot] & UINT32_MAX) - 1
        work += 16 + n_bytes + n_further + 4 * n_columns
        if work > BYTES_BETWEEN_SIGNALS:
            work = PyErr_CheckSignals()
    return np.asarray(groups), np.asarray(firsts[:n_groups])


cdef inline int32_t rank_of(const Chain* chain, Py_ssize_t row) noexcept:
    return chain.ranks[bin_of(&chain.column, row)]


cdef inline uint64_t hash_bytes(const uint8_t* data, Py_ssize_t n, uint64_t hash) noexcept:
    cdef uint64_t word = 0
    cdef Py_ssize_t k
    for k in range(n // 8):
        memcpy(&word, data + 8 * k, 8)
        hash = mix(hash + word + 1)
    word = 0
    for k in range(n - n % 8, n):
        word = word << 8 | data[k]
    return mix(hash + word + 1)


cdef inline bint are_equal(const uint8_t[:, ::1] rows, Py_ssize_t a, Py_ssize_t b) noexcept:
    return rows.shape[1] == 0 or not memcmp(&rows[a, 0], &rows[b, 0], rows.shape[1])
