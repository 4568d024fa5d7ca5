# The splits that a view leaves out because they repeat another on a node's rows.
#
# A set of rows is hashed as a sum over its rows. So the cuts of a chain are hashed by a
# running sum, and a right side's hash is the node's less the left side's.

cimport cython
from libc.string cimport memcmp, memset

from skgrove.tree_search.solver.runtime.row_sets cimport list_rows, mix

import numpy as np


@cython.final
cdef class EqualSplits:
    def __init__(self, View source, splits):
        cdef SearchConfig config = source.config
        cdef Py_ssize_t k, n_long = np.count_nonzero(splits.n_cuts > 1), n_words = config.n_words
        self.config, self.source, self.n_cuts = config, source, splits.n_cuts
        self.codes = <int32_t*>config.memory.take(n_long, 4 * config.n_rows)
        self.goes_left = <uint64_t*>config.memory.take(config.n_chains - n_long, 8 * n_words)
        self.factors = config.new_rows()
        config.new_scratch(&config.scratch)  # Only this class lists a node's rows in it.
        self.hashes = <uint64_t*>config.memory.take(config.n_splits, 8)
        self.repeats = <bint*>config.memory.take(config.n_splits, sizeof(bint))
        self.matches = <int32_t*>config.memory.take(config.n_splits, 4)
        self.slots = <int32_t*>config.memory.take(4 * config.n_splits + 4, 4)
        self.sides = <uint64_t*>config.memory.take(4, 8 * n_words)
        for k in range(n_words):
            self.factors[k] = mix(mix(k + 1)) | 1
        for k, chain in enumerate(np.flatnonzero(splits.n_cuts > 1).tolist()):
            codes = np.asarray(<int32_t[:config.n_rows]>(self.codes + k * config.n_rows))
            codes[:] = splits.codes_of(chain, config.statistics.order)
        firsts = splits.n_cuts.cumsum() - splits.n_cuts
        for k, split in enumerate(firsts[splits.n_cuts == 1].tolist()):
            source.split_rows(split, config.all_rows, self.goes_left + k * n_words, self.sides)

    cdef void match(self, const uint64_t* rows, const int32_t* given, Py_ssize_t n) noexcept nogil:
        cdef uint64_t key, total = self._hash_splits(rows)
        cdef size_t slot, mask = 3
        cdef Py_ssize_t k
        cdef int split, side
        while mask < 2 * <size_t>n:
            mask = 2 * mask + 1
        memset(self.slots, -1, (mask + 1) * sizeof(int32_t))
        for k in range(n):
            slot = mix(either_side(self.hashes[given[k]], total)) & mask
            while self.slots[slot] >= 0:
                slot = (slot + 1) & mask
            self.slots[slot] = <int32_t>k

        for split in range(self.config.n_splits):
            self.matches[split] = self.matches[split - 1] if self.repeats[split] else -1
            key = either_side(self.hashes[split], total)
            slot = mix(key) & mask
            while not self.repeats[split] and self.slots[slot] >= 0:
                k = self.slots[slot]
                if key == either_side(self.hashes[given[k]], total):
                    side = self._compare(rows, split, given[k])
                    if side >= 0:
                        self.matches[split] = <int32_t>(2 * k + side)
                        break
                slot = (slot + 1) & mask

    cdef uint64_t _hash_splits(self, const uint64_t* rows) noexcept nogil:
        """Fill ``hashes`` and ``repeats``, and return the hash of the node."""
        cdef Py_ssize_t chain, k, row, n_cuts, first = 0, n_listed = -1
        cdef Py_ssize_t n_words = self.config.n_words
        cdef const uint64_t* goes_left = self.goes_left
        cdef const int32_t* codes = self.codes
        cdef int32_t* listed = self.config.scratch.rows
        for chain in range(self.config.n_chains):
            n_cuts = self.n_cuts[chain]
            if n_cuts == 1:
                self.hashes[first] = hash_both(rows, goes_left, self.factors, n_words)
                goes_left += n_words
                first += 1
                continue
            if n_listed < 0:
                n_listed = list_rows(rows, NULL, 0, self.config.n_rows, listed)
            for k in range(first, first + n_cuts):
                self.hashes[k], self.repeats[k] = 0, k > first
            for row in listed[:n_listed]:
                if codes[row] < n_cuts:
                    self.hashes[first + codes[row]] += self.factors[row >> 6] << (row & 63)
                    self.repeats[first + codes[row]] = False
            for k in range(first + 1, first + n_cuts):
                self.hashes[k] += self.hashes[k - 1]
            codes += self.config.n_rows
            first += n_cuts
        return hash_both(rows, rows, self.factors, n_words)

    cdef int _compare(self, const uint64_t* rows, int split, int other) noexcept nogil:
        """Which side of ``other`` is the left side of ``split``; -1 for neither."""
        cdef Py_ssize_t n_words = self.config.n_words
        cdef uint64_t* others = self.sides + 2 * n_words
        cdef int side
        if split == other:
            return 0
        self.source.split_rows(split, rows, self.sides, self.sides + n_words)
        self.source.split_rows(other, rows, others, others + n_words)
        for side in range(2):
            if not memcmp(self.sides, others + side * n_words, 8 * n_words):
                return side
        return -1


cdef inline uint64_t either_side(uint64_t side, uint64_t total) noexcept nogil:
    return min(side, total - side)


cdef inline uint64_t hash_both(
    const uint64_t* first, const uint64_t* second, const uint64_t* factors, Py_ssize_t n_words
) noexcept nogil:
    """The hash of the rows that are in both sets."""
    cdef uint64_t total = 0
    cdef Py_ssize_t word
    for word in range(n_words):
        total += (first[word] & second[word]) * factors[word]
    return total
