# The one definition of which way a row goes at a test. `Tree` describes it for users.

from libc.stdint cimport uint8_t


cdef inline bint goes_left(
    double x, double threshold, bint missing_left, const uint8_t* level_goes_left
) noexcept nogil:
    """``level_goes_left`` is NULL unless the test is of a category."""
    if level_goes_left != NULL and x == x:
        return level_goes_left[<Py_ssize_t>x]
    # There is no branch on a number, as it would be mispredicted for every second row.
    return (x <= threshold) | ((x != x) & missing_left)


cdef inline const uint8_t* sides_of_levels(
    const Py_ssize_t* level_offsets, const uint8_t* level_goes_left
) noexcept nogil:
    """The last argument of ``goes_left``, for the test whose offset is given."""
    return level_goes_left + level_offsets[0] if level_offsets[1] > level_offsets[0] else NULL
