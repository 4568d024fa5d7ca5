# The vector loops; loops/loops.h describes each.

from libc.stdint cimport int16_t, int32_t, uint16_t, uint32_t


cdef extern from "kernels.h" nogil:
    enum:
        STRIDE
        GRAM_BATCH
        FOLDS
        LEVEL_OF_ONE
        LOG_GROUP

    ctypedef struct SelectionKernels:
        void (*widen)(const float*, Py_ssize_t, double*) noexcept nogil
        double (*absolute_sum)(
            const double*, const double*, const double*, const double*, Py_ssize_t
        ) noexcept nogil
        double (*squared_sum)(
            const double*, const double*, const double*, const double*, Py_ssize_t
        ) noexcept nogil
        void (*add_dot_products)(
            const double*, const double*, const double*, Py_ssize_t, Py_ssize_t, const char*,
            Py_ssize_t, double*
        ) noexcept nogil
        double (*weighted_log_sum)(
            const double*, const double*, double, const double*, Py_ssize_t
        ) noexcept nogil
        double (*log_sum)(const double*, const double*, double, Py_ssize_t) noexcept nogil
        void (*round_up_levels)(
            const double*, const double*, Py_ssize_t, uint16_t*
        ) noexcept nogil
        double (*rough_log_sum)(
            const float*, const uint16_t*, double, Py_ssize_t
        ) noexcept nogil
        double (*rough_weighted_log_sum)(
            const float*, const uint16_t*, double, const float*, Py_ssize_t
        ) noexcept nogil
        void (*quantise)(const double*, double, double, Py_ssize_t, int16_t*) noexcept nogil
        void (*interleave)(const int16_t*, Py_ssize_t, Py_ssize_t, int16_t*) noexcept nogil
        void (*write_margins)(
            const int16_t*, Py_ssize_t, Py_ssize_t, Py_ssize_t, int16_t*
        ) noexcept nogil
        void (*margin_range)(const int16_t*, Py_ssize_t, int16_t*, int16_t*) noexcept nogil
        void (*credit_row)(
            const int16_t*, const int32_t*, const int16_t*, Py_ssize_t, int32_t, Py_ssize_t,
            int16_t*, int32_t*
        ) noexcept nogil
        void (*find_cells)(
            const float*, const uint16_t*, float, int32_t, Py_ssize_t, int32_t*
        ) noexcept nogil
        void (*accumulate_bins)(uint32_t*, Py_ssize_t, uint32_t*) noexcept nogil

    const SelectionKernels* selection_kernels(bint is_portable)
