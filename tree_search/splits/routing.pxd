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
