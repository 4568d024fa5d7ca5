from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t

# The types in which a Table holds its codes.
ctypedef fused Cell:
    uint8_t
    int8_t
    int32_t
    int64_t
    float
    double
