cdef class Memory:
    cdef readonly double limit
    cdef readonly double taken
    cdef public double set_aside  # for the cache, which allocates as it grows
    cdef list blocks

    # A zeroed block, aligned for vectors, that lives as long as this object.
    cdef void* take(self, double count, size_t item_size) except NULL


# Far quicker, for a few numbers, than by way of a memoryview.
cdef object copy_to_array(const void* values, Py_ssize_t n, dtype)
