"""The screen's own copy of a node's rows, which it sorts by one axis after another."""

from libc.string cimport memcpy, memset

from skgrove.tree_search.solver.kernels.dispatch cimport ONE_CLASS, n_groups


cdef int read_rows(Screen screen, const uint64_t* rows, const double* sums) except -1 nogil:
    """Give each axis the bins of the node's rows alone, and round those rows."""
    cdef const Py_ssize_t* edges = &screen.config.statistics.stratum_starts[0]
    cdef Py_ssize_t k, n = 0
    for k in range(screen.config.statistics.n_strata):
        n += screen.kernels.list_rows(rows, NULL, edges[k], edges[k + 1], screen.places + n)
        screen.stratum_starts[k + 1] = n
    screen.n_rows = n
    screen.rounding.round(screen.places, screen.stratum_starts, sums)
    # The last axes fill a whole word, as they are moved most often.
    cdef Py_ssize_t place, n_idle = -screen.n_axes & 3
    cdef const uint8_t* bins[4]
    cdef const uint8_t* merged[4]
    for place in range(n_idle + screen.n_axes):
        k = max(place - n_idle, 0)
        screen.axes[k].bins, screen.axes[k].shift = screen.columns[place // 4], place % 4 * 8
        bins[place % 4] = screen.bundles.bins[screen.bundle_of[k]]
        merged[place % 4] = screen.bin_maps + k * MOST_BINS
        if place % 4 == 3:
            gather_bins(bins, merged, screen.places, n, screen.axes[k].bins)
            screen.clock.tick(3 * n)
    screen.spare_column = <int32_t*>screen.columns[n_groups(screen.n_axes, 4)]
    screen.spare_numbers = screen.all_spare_numbers
    return 0


cdef int sort_rows(Screen screen, int first) except -1 nogil:
    """By the first axis's bins, so that each slice of a cube is filled in the first cache."""
    cdef RoundedRows* rounded = &screen.rounding.rows
    cdef const uint32_t* bins = screen.axes[first].bins
    cdef int32_t* places = screen.places
    cdef int32_t counts[MOST_BINS]
    cdef uint32_t* moved = NULL
    cdef Py_ssize_t k, at, n = screen.n_rows
    cdef int shift = screen.axes[first].shift
    memset(counts, 0, sizeof(counts))
    for k in range(n):
        at = bins[k] >> shift & 255
        places[k] = counts[at]
        counts[at] = places[k] + 1
    for k in range(screen.axes[first].n_bins):
        screen.slices[k + 1] = screen.slices[k] + counts[k]
    for k in range(n):
        places[k] += <int32_t>screen.slices[bins[k] >> shift & 255]
    if rounded.form == ONE_CLASS:
        memcpy(screen.spare_column, rounded.classes, n)
        move_bytes(<uint8_t*>screen.spare_column, places, n, rounded.classes)
    for k in range(first + 1, screen.n_axes):
        if k == first + 1 or screen.axes[k].shift == 0:
            moved = <uint32_t*>move_column(screen, <int32_t*>screen.axes[k].bins)
            screen.clock.tick(n)
        screen.axes[k].bins = moved
    if rounded.weights != NULL:
        rounded.weights = move_column(screen, rounded.weights)
    if rounded.n_numbers == 1:
        rounded.numbers = move_column(screen, rounded.numbers)
    else:
        move_numbers(rounded.numbers, rounded.n_numbers, places, n, screen.spare_numbers)
        rounded.numbers, screen.spare_numbers = screen.spare_numbers, rounded.numbers
    return 0


cdef int32_t* move_column(Screen screen, int32_t* column) noexcept nogil:
    """Put the rows in their `places` in the spare column, which this one then becomes."""
    cdef int32_t* moved = screen.spare_column
    cdef const int32_t* places = screen.places
    cdef Py_ssize_t k
    for k in range(screen.n_rows):
        moved[places[k]] = column[k]
    screen.spare_column = column
    return moved


cdef void gather_bins(
    const uint8_t** bins, const uint8_t** merged, const int32_t* rows, Py_ssize_t n, uint32_t* out
) noexcept nogil:
    """Four axes at once."""
    cdef Py_ssize_t k, row
    for k in range(n):
        row = rows[k]
        out[k] = (
            merged[0][bins[0][row]]
            | merged[1][bins[1][row]] << 8
            | merged[2][bins[2][row]] << 16
            | <uint32_t>merged[3][bins[3][row]] << 24
        )


cdef void move_bytes(
    const uint8_t* values, const int32_t* places, Py_ssize_t n, uint8_t* out
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        out[places[k]] = values[k]


cdef void move_numbers(
    const int32_t* numbers, Py_ssize_t width, const int32_t* places, Py_ssize_t n, int32_t* out
) noexcept nogil:
    cdef Py_ssize_t k, at
    for k in range(n):
        for at in range(width // 4):
            memcpy(out + width * places[k] + 4 * at, numbers + width * k + 4 * at, 16)
