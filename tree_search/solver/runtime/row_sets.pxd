# A set of rows is an array of 64-bit words with a bit for each row of the table.

from libc.stdint cimport int32_t, uint64_t

from skgrove.tree_search.solver.runtime.platform cimport lowest_bit


cdef inline bint has_row(const uint64_t* rows, size_t row) noexcept nogil:
    return rows[row >> 6] >> (row & 63) & 1


cdef inline uint64_t range_mask(
    Py_ssize_t word, Py_ssize_t start, Py_ssize_t end
) noexcept nogil:
    """The bits of a word, which must meet the range, for the rows from start to end."""
    cdef uint64_t mask = ~(<uint64_t>0)
    if word == start >> 6:
        mask <<= start & 63
    if word == end >> 6:
        mask &= ((<uint64_t>1) << (end & 63)) - 1
    return mask


cdef inline Py_ssize_t list_rows(
    const uint64_t* rows,
    const uint64_t* without,
    Py_ssize_t start,
    Py_ssize_t end,
    int32_t* out,
) noexcept nogil:
    """List and count the rows from start to end. ``without`` may be NULL."""
    cdef Py_ssize_t word, n = 0
    cdef uint64_t bits
    for word in range(start >> 6, (end + 63) >> 6):
        bits = rows[word] & range_mask(word, start, end)
        if without != NULL:
            bits &= ~without[word]
        while bits:
            out[n] = <int32_t>(64 * word + lowest_bit(bits))
            n += 1
            bits &= bits - 1
    return n


cdef inline uint64_t mix(uint64_t value) noexcept nogil:
    value = (value ^ value >> 32) * 0x9E3779B97F4A7C15ULL
    return value ^ value >> 29


cdef inline uint64_t hash_rows(
    const uint64_t* rows, Py_ssize_t n_words, uint64_t seed
) noexcept nogil:
    # Each word is mixed on its own, so that the multiplications overlap.
    cdef uint64_t total = seed, salt = 0
    cdef Py_ssize_t word
    for word in range(n_words):
        salt += 0xD1B54A32D192ED03ULL
        total += mix(rows[word] + salt)
    return mix(mix(total))
