from libc.stdint cimport uint64_t


cdef extern from "runtime/platform.h" nogil:
    void PREFETCH(const void* address)
    void yield_core()
    int lowest_bit(uint64_t word)
    uint64_t atomic_read(uint64_t* cell)
    void atomic_write(uint64_t* cell, uint64_t value)
    # Writes the value only if the cell holds zero; says whether it did.
    bint atomic_claim(uint64_t* cell, uint64_t value)
