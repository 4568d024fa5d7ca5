# Reading the columns of a `Splits`, whose bins have any of three widths.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, uint8_t, uint16_t


cdef struct BinColumn:
    const void* bins
    Py_ssize_t width  # in bytes


# The result is valid while the array lives.
cdef inline BinColumn bin_column(array) except *:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef BinColumn column = BinColumn(view.buf, view.itemsize)
    PyBuffer_Release(&view)
    return column


cdef inline int32_t bin_of(const BinColumn* column, Py_ssize_t row) noexcept nogil:
    if column.width == 1:
        return (<const uint8_t*>column.bins)[row]
    if column.width == 2:
        return (<const uint16_t*>column.bins)[row]
    return (<const int32_t*>column.bins)[row]


# One chain of a `Splits`. With no `ranks`, the chain is the bit of this number.
cdef struct Chain:
    BinColumn column
    const int32_t* ranks
    Py_ssize_t bit
    Py_ssize_t n_cuts


# Fill a Chain for each chain. They are valid while the splits live.
cdef inline int read_chains(splits, Chain* chains) except -1:
    cdef const int32_t[::1] n_cuts = splits.n_cuts, columns = splits.chain_columns
    cdef Py_ssize_t k, n_bits = 0
    for k in range(n_cuts.shape[0]):
        chains[k].n_cuts, chains[k].bit, chains[k].ranks = n_cuts[k], n_bits, NULL
        if columns[k] < 0:
            n_bits += 1
        else:
            chains[k].column = bin_column(splits.columns[columns[k]])
            chains[k].ranks = <const int32_t*>bin_column(splits.ranks[k - n_bits]).bins
    return 0
