"""Which of a column's bins to cut after, if there are too many to cut after each."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.splits._sorting cimport Item, sort_items

import numpy as np

# What a bin has in place of a row that stands for the target of all its rows.
cdef enum:
    NO_ROWS = -1
    MIXED_TARGETS = -2


def spread_cuts(
    Clock clock,
    binned_column,
    const int32_t[::1] rows,
    const double[::1] weights,
    const double[:, ::1] targets,
    Py_ssize_t count,
):
    """The edges of about ``count`` bins, spread evenly by weight, and how many there were
    to choose from. An edge between bins of one and the same target is chosen last.

    Only ``rows`` count, or all rows if that is None. ``weights`` and ``targets``, which
    may be None, have an entry for each row that counts.
    """
    cdef ColumnView column = view_of(binned_column)
    cdef Py_ssize_t i, b, first, n, n_bins = 0, n_borders = 0, size = column.n_edges + 1
    cdef int32_t[ENCODED_ROWS] bins
    memory = np.zeros(size * (2 * sizeof(Item) + 2 * sizeof(double) + 14), dtype=np.uint8)
    cdef Item* items = <Item*>address_of(memory)
    cdef double* bin_weights = <double*>(items + 2 * size)
    cdef double* run_weights = bin_weights + size
    cdef int32_t* examples = <int32_t*>(run_weights + size)
    cdef int32_t* present = examples + size
    cdef int32_t* borders = present + size
    cdef uint8_t* is_cut = <uint8_t*>(borders + size)
    cdef uint8_t* is_border_cut = is_cut + size

    # Step 1. Weigh each bin, and see whether all its rows have one target.
    cdef bint has_targets = targets is not None and column.n_edges > count + 1
    for b in range(size):
        examples[b] = NO_ROWS if has_targets else MIXED_TARGETS
    for first in range(0, weights.shape[0], ENCODED_ROWS):
        n = min(<Py_ssize_t>ENCODED_ROWS, weights.shape[0] - first)
        if rows is None:
            list_bins(&column, first, NULL, n, bins)
        else:
            list_bins(&column, 0, &rows[first], n, bins)
        for i in range(n):
            bin_weights[bins[i]] += weights[first + i]
        for i in range(n if has_targets else 0):
            b = bins[i]
            if examples[b] == NO_ROWS:
                examples[b] = <int32_t>(first + i)
            elif examples[b] >= 0 and differ(targets, examples[b], first + i):
                examples[b] = MIXED_TARGETS
        clock.tick(3 * n)

    # Step 2. Drop the empty bins. Borders part the others into runs of one target.
    for b in range(column.n_edges):
        if bin_weights[b] > 0:
            if n_bins and (
                min(examples[b], examples[n_bins - 1]) < 0
                or differ(targets, examples[b], examples[n_bins - 1])
            ):
                borders[n_borders] = <int32_t>(n_bins - 1)
                n_borders += 1
            run_weights[n_borders] += bin_weights[b]
            present[n_bins], examples[n_bins] = <int32_t>b, examples[b]
            bin_weights[n_bins] = bin_weights[b]
            n_bins += 1

    # Step 3. Choose among the borders or, if they are few, add other cuts to them.
    if n_borders > count:
        mark_even_cuts(run_weights, n_borders + 1, count, is_border_cut, items, clock)
    elif n_bins > count + 1:
        mark_even_cuts(bin_weights, n_bins, count - n_borders, is_cut, items, clock)
    for i in range(n_borders):
        is_cut[borders[i]] |= n_borders <= count or is_border_cut[i]
    n = 0
    for i in range(n_bins - 1):
        bin_weights[n] = column.edges[present[i]]
        n += is_cut[i] or n_bins <= count + 1
    edges = np.empty(n)
    cdef double* chosen = <double*>address_of(edges)
    for i in range(n):
        chosen[i] = bin_weights[i]
    return edges, max(n_bins - 1, 0)


cdef inline bint differ(const double[:, ::1] targets, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(targets.shape[1]):
        if targets[i, k] != targets[j, k]:
            return True
    return False


def even_cuts(Clock clock, const double[::1] weights, Py_ssize_t count):
    """After which of more than ``count`` weights to cut, for ``count + 1`` even parts."""
    cdef Py_ssize_t n = weights.shape[0]
    is_cut, items = np.zeros(n, dtype=np.uint8), np.empty(2 * n * sizeof(Item), dtype=np.uint8)
    mark_even_cuts(
        &weights[0], n, count, <uint8_t*>address_of(is_cut), <Item*>address_of(items), clock
    )
    return np.flatnonzero(is_cut)


cdef int mark_even_cuts(
    const double* weights, Py_ssize_t n, Py_ssize_t count, uint8_t* is_cut, Item* items, Clock clock
) except -1 nogil:
    # A weight above that of a part counts as one part, so that a very common value does
    # not use up the cuts.
    cdef Py_ssize_t i, n_heavy = 0, n_cuts = 0
    cdef double rest = 0, reached = 0, part = INFINITY, heaviest = 0
    for i in range(n):
        rest, heaviest = rest + weights[i], max(heaviest, weights[i])
    if heaviest * (count + 1) <= rest:
        part = rest / (count + 1)
    else:
        for i in range(n):
            items[i] = Item(weights[i], 0, 0)
        sort_items(items, items + n, n, clock)
        rest = 0
        for i in range(n):
            rest, n_heavy = rest + items[i].value, n - 1 - i
            if n_heavy <= count:
                part = min(part, rest / (count + 1 - n_heavy))
    for i in range(n):
        reached += min(weights[i], part)
        while n_cuts < count and reached >= (n_cuts + 1) * part * (1 - 1e-9):
            is_cut[min(i, n - 2)] = True
            n_cuts += 1
    return 0
