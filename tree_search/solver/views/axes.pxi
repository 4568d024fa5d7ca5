"""A node's splits as the screen's axes: one for each bundle, with the fewest bins that do."""

from libc.math cimport INFINITY
from libc.stdint cimport UINT32_MAX
from libc.string cimport memset

from skgrove.tree_search.solver.kernels.dispatch cimport ENDS_SPLIT, STARTS_CHAIN


cdef int lay_out_axes(Screen screen, NodeSplits splits, int leaves, double upper) noexcept nogil:
    """One for each bundle with a split. Those that `upper` leaves open come first, and their
    number is returned. Triples of the other axes alone need no score."""
    cdef const int32_t* bundle_of_chain = screen.bundles.bundle_of
    cdef uint64_t is_closed, key
    cdef Py_ssize_t k, at, n_bins = 0
    cdef int bundle, n_open = 0
    cdef uint16_t* steps = screen.steps
    cdef Axis* axis
    memset(screen.keys, 255, 8 * screen.bundles.size)
    memset(screen.next_lanes, 0, 4 * screen.bundles.size)
    for k in range(splits.size):
        bundle = bundle_of_chain[splits.chain[k]]
        is_closed = upper < INFINITY and splits.bound(k, leaves) >= upper
        screen.keys[bundle] = min(screen.keys[bundle], is_closed << 32 | splits.score[k])
        screen.next_lanes[bundle] += 1
    screen.n_axes = screen.n_lanes = 0
    for bundle in range(screen.bundles.size):
        if screen.next_lanes[bundle]:
            at, key = screen.n_axes, screen.keys[bundle]
            while at and screen.keys[screen.bundle_of[at - 1]] > key:
                screen.bundle_of[at] = screen.bundle_of[at - 1]
                at -= 1
            screen.bundle_of[at] = bundle
            screen.n_axes += 1
            n_open += key <= UINT32_MAX

    for k in range(screen.n_axes):
        axis, bundle = screen.axes + k, screen.bundle_of[k]
        axis.first_split, axis.n_splits = screen.n_lanes, screen.next_lanes[bundle]
        screen.next_lanes[bundle] = <int32_t>screen.n_lanes
        screen.n_lanes += axis.n_splits
        for at in range(axis.first_split, screen.n_lanes):
            screen.axis_of[at] = <int32_t>k
    for k in range(splits.size):
        bundle = bundle_of_chain[splits.chain[k]]
        screen.lanes[k] = screen.next_lanes[bundle]
        screen.candidates[screen.lanes[k]] = <int32_t>k
        screen.next_lanes[bundle] += 1
    for k in range(screen.n_axes):
        steps = make_steps(screen, <int>k, splits, steps)
        screen.axes[k].first_bin = n_bins
        n_bins += screen.axes[k].n_bins
    return n_open


cdef uint16_t* make_steps(
    Screen screen, int number, NodeSplits splits, uint16_t* out
) noexcept nogil:
    """Merge the bins that none of an axis's splits tell apart, and write its steps."""
    cdef Axis* axis = screen.axes + number
    cdef const int32_t* candidates = screen.candidates + axis.first_split
    cdef const uint8_t* left_bins = screen.bundles.left_bins
    cdef uint8_t* merged = screen.bin_maps + number * MOST_BINS
    cdef int32_t* divided = screen.divided  # by group of bins, the part that a split took off
    cdef int32_t groups[MOST_BINS]
    cdef int32_t last_split[MOST_BINS]
    cdef Py_ssize_t span[2]
    cdef Py_ssize_t k, at, bin
    cdef int32_t first_new, n_made = 1
    cdef int flag
    memset(groups, 0, sizeof(groups))
    divided[0] = 0
    for k in range(axis.n_splits):
        find_new_bins(screen.bundles, splits, candidates, k, span)
        first_new = n_made
        for at in range(span[0], span[1]):
            bin = left_bins[at]
            if divided[groups[bin]] < first_new:
                divided[groups[bin]], divided[n_made] = n_made, 0
                n_made += 1
            groups[bin] = divided[groups[bin]]

    memset(divided, -1, 4 * n_made)
    axis.n_bins = 0
    for bin in range(screen.bundles.n_bins(screen.bundle_of[number])):
        if divided[groups[bin]] < 0:
            divided[groups[bin]], last_split[axis.n_bins] = axis.n_bins, -1
            axis.n_bins += 1
        merged[bin] = <uint8_t>divided[groups[bin]]

    axis.steps = out
    for k in range(axis.n_splits):
        flag = STARTS_CHAIN if find_new_bins(screen.bundles, splits, candidates, k, span) else 0
        for at in range(span[0], span[1]):
            bin = merged[left_bins[at]]
            if last_split[bin] != k:
                last_split[bin], out[0], flag = <int32_t>k, <uint16_t>(bin | flag), 0
                out += 1
        (out - 1)[0] |= ENDS_SPLIT
    axis.n_steps = <int>(out - axis.steps)
    return out


cdef inline bint find_new_bins(
    Bundles bundles, NodeSplits splits, const int32_t* candidates, Py_ssize_t k, Py_ssize_t* span
) noexcept nogil:
    """The span of `left_bins` that a candidate adds to the one before; true if it starts anew."""
    cdef int chain = splits.chain[candidates[k]]
    cdef bint is_first = k == 0 or splits.chain[candidates[k - 1]] != chain
    span[0] = bundles.starts[chain] if is_first else bundles.ends[splits.split[candidates[k - 1]]]
    span[1] = bundles.ends[splits.split[candidates[k]]]
    return is_first
