# Weighted ROC AUC: the share of (positive, negative) pairs in the right order.
#
# A histogram of the negatives bounds it, by counting every pair that shares a bin as
# right. The few candidates that survive are counted exactly, by a radix partition that
# descends only into buckets holding both classes. Tied scores loosen the bound, so that
# many survive; they are merged first, which leaves little to partition.

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from skgrove.ensemble.compiled.kernels cimport FOLDS

import numpy as np

cdef enum:
    TOP_LEVEL = 65535
    # Candidates' scores differ by about 1 / (round * sqrt(rows)), and the bound is
    # loose by about 1 / bins, so the bins follow that product.
    BINS_PER_ROUND = 5
    BINS_PER_ROW = 8  # More bins would cost as much as counting exactly.
    MIN_BINS = 1024
    MAX_BINS = 262144
    MAX_BUCKETS = 2048
    FEW_PAIRS = 128  # Up to this many pairs are compared one by one.
    # A partition has 16 buckets or more, so it uses up 4 of a key's 64 bits or more.
    MIN_BUCKETS = 16
    MAX_DEPTH = 17
    SLOT_BITS = 11  # The hash table of tied scores has 2 ** SLOT_BITS slots.


cdef struct Item:
    uint64_t key
    double weight


cdef struct Run:
    # One class's items, and a spare buffer of the same size.
    Item* items
    Item* spare
    Py_ssize_t count


cdef class RocAuc(BoundedMetric):
    """Scores are at the flat ``positions``: ``n_negatives`` negatives, then positives.

    All values lie between ``low`` and ``high``.
    """

    cdef const Py_ssize_t[::1] positions
    cdef const double[::1] weight
    cdef const int32_t[::1] whole_weight
    cdef Py_ssize_t n_rows, n_negatives
    cdef double pair_weight, weight_scale, low, span
    cdef uint16_t[:, ::1] levels  # The quantised scores, by member and row.

    cdef float[::1] past  # The total, measured in bins.
    cdef int32_t[::1] cells
    cdef uint32_t[::1] bins, carry
    cdef uint64_t[:, ::1] item_room
    cdef Py_ssize_t[::1] bucket_room

    def __init__(
        self, arrays, positions, Py_ssize_t n_negatives, weight, double low, double high
    ):
        super().__init__(arrays)
        self.positions = positions
        self.n_rows = len(positions)
        self.n_negatives = n_negatives
        self.weight = weight
        self.whole_weight, self.weight_scale = whole_weights(weight)
        self.pair_weight = weight[:n_negatives].sum() * weight[n_negatives:].sum()
        self.low = low
        self.span = max(high - low, 1e-290)
        self.levels = np.empty((self.n_members, self.n_rows), dtype=np.uint16)
        self.past = np.empty(self.n_rows, dtype=np.float32)
        self.cells = np.empty(self.n_rows, dtype=np.int32)
        n_bins = min(MIN_BINS + BINS_PER_ROW * self.n_rows, <Py_ssize_t>MAX_BINS)
        self.bins = np.empty(n_bins, dtype=np.uint32)
        self.carry = np.empty(n_bins // FOLDS, dtype=np.uint32)
        self.item_room = np.empty((2, 2 * self.n_rows), dtype=np.uint64)
        self.bucket_room = np.empty(2 * MAX_BUCKETS * MAX_DEPTH, dtype=np.intp)
        with nogil:
            self.tabulate_levels()

    cdef void tabulate_levels(self) noexcept nogil:
        cdef double scale = <double>TOP_LEVEL / self.span
        cdef Py_ssize_t i, j
        cdef Member member
        for j in range(self.n_members):
            member = self.members[j]
            for i in range(self.n_rows):
                self.levels[j, i] = <uint16_t>(
                    (value_at(member, self.positions[i]) - self.low) * scale
                )

    cdef float place_total(self, double n_bins) noexcept nogil:
        """Express the total in bins, and return the bins per level."""
        cdef double first = INFINITY, last = -INFINITY, position
        cdef Py_ssize_t i
        # Spend the bins where the classes can overlap.
        for i in range(self.n_negatives):
            last = max(last, self.total[self.positions[i]])
        for i in range(self.n_negatives, self.n_rows):
            first = min(first, self.total[self.positions[i]])
        cdef double scale = n_bins / (max(last - first, 0.0) + self.span)
        cdef double step = scale * self.span / <double>TOP_LEVEL
        # Positives are shifted up by the worst rounding error, to keep the bound valid.
        cdef double lead = step + 1e-6 * n_bins + (
            8 * DBL_EPSILON * (self.size + 1) * (abs(self.low) + self.span) * scale
        )
        for i in range(self.n_rows):
            position = (self.total[self.positions[i]] - first) * scale
            if i >= self.n_negatives:
                position += lead
            self.past[i] = <float>min(max(position, -2 * n_bins), 2 * n_bins)
        return <float>step

    cdef void bound(self, const Py_ssize_t[::1] candidates) noexcept nogil:
        cdef double per_round = sqrt(<double>self.n_rows) * BINS_PER_ROUND
        cdef double wanted = max(per_round * (self.size + 1), <double>MIN_BINS)
        cdef int32_t width = <int32_t>min(wanted, <double>self.bins.shape[0]) // FOLDS
        cdef float step = self.place_total(width * FOLDS)
        cdef uint32_t* bins = &self.bins[0]
        cdef int32_t* cells = &self.cells[0]
        cdef const int32_t* weight = &self.whole_weight[0]
        cdef Py_ssize_t c, i, member, n_negatives = self.n_negatives, n = self.n_rows
        cdef uint64_t right
        for c in range(candidates.shape[0]):
            member = candidates[c]
            self.kernels.find_cells(
                &self.past[0], &self.levels[member, 0], step, width, n, cells
            )
            memset(bins, 0, width * FOLDS * sizeof(uint32_t))
            for i in range(n_negatives):
                bins[cells[i]] += weight[i]
            self.kernels.accumulate_bins(bins, width, &self.carry[0])
            right = 0
            for i in range(n_negatives, n):
                right += <uint64_t>weight[i] * bins[cells[i]]
            self.bounds[member] = min(
                right / self.weight_scale / self.weight_scale / self.pair_weight, 1.0
            )

    cdef Run collect(
        self, Py_ssize_t member, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        """One class's rows as items. A tie missed by the table stays two items."""
        cdef Member source = self.members[member]
        cdef Item* items = <Item*>&self.item_room[0, 2 * start]
        cdef const Py_ssize_t* positions = &self.positions[0]
        cdef const double* total = &self.total[0]
        cdef const double* weight = &self.weight[0]
        cdef Py_ssize_t[1 << SLOT_BITS] latest  # An item's place, by its key's hash.
        cdef double size = self.size + 1
        cdef Py_ssize_t i, at, slot, count = 0
        cdef uint64_t key
        memset(latest, 0, sizeof(latest))
        for i in range(start, stop):
            at = positions[i]
            # The division is not redundant: its rounding makes ties, as in NumPy.
            key = sort_key((total[at] + value_at(source, at)) / size)
            slot = <Py_ssize_t>(key * 0x9E3779B97F4A7C15ULL >> (64 - SLOT_BITS))
            if count and items[latest[slot]].key == key:
                items[latest[slot]].weight += weight[i]
            else:
                items[count] = Item(key, weight[i])
                latest[slot] = count
                count += 1
        return Run(items, <Item*>&self.item_room[1, 2 * start], count)

    cdef double score_with(self, Py_ssize_t member) except? -1 nogil:
        cdef double right = ordered_pairs(
            self.collect(member, 0, self.n_negatives),
            self.collect(member, self.n_negatives, self.n_rows),
            &self.bucket_room[0],
        )
        return min(right / self.pair_weight, 1.0)


cdef inline uint64_t sort_key(double value) noexcept nogil:
    """An integer that orders as the value does, with both zeros equal."""
    cdef uint64_t bits, sign = <uint64_t>1 << 63
    memcpy(&bits, &value, sizeof(bits))
    return 0 - bits if bits & sign else bits + sign


cdef double ordered_pairs(
    Run negatives, Run positives, Py_ssize_t* room
) noexcept nogil:
    """The weight of the pairs whose positive has the greater key; ties count half."""
    if negatives.count * <double>positives.count <= <double>FEW_PAIRS:
        return compare_all(negatives, positives)
    cdef uint64_t least = negatives.items[0].key, most = least
    widen_range(negatives, &least, &most)
    widen_range(positives, &least, &most)
    if least == most:
        return 0.5 * weight_of(negatives) * weight_of(positives)

    cdef Py_ssize_t limit = min(
        max(negatives.count + positives.count, <Py_ssize_t>MIN_BUCKETS),
        <Py_ssize_t>MAX_BUCKETS,
    )
    cdef int shift = 0
    while (most - least) >> shift >= <uint64_t>limit:
        shift += 1
    cdef Py_ssize_t b, n_buckets = <Py_ssize_t>((most - least) >> shift) + 1
    cdef Py_ssize_t* negative_ends = room
    cdef Py_ssize_t* positive_ends = room + n_buckets
    partition(negatives, least, shift, n_buckets, negative_ends)
    partition(positives, least, shift, n_buckets, positive_ends)

    cdef Run low, high
    cdef double right = 0, below = 0
    for b in range(n_buckets):
        low = bucket(negatives, negative_ends, b)
        high = bucket(positives, positive_ends, b)
        right += below * weight_of(high)
        below += weight_of(low)
        if low.count and high.count:
            right += ordered_pairs(low, high, room + 2 * n_buckets)
    return right


cdef inline double compare_all(Run negatives, Run positives) noexcept nogil:
    cdef Py_ssize_t n, p
    cdef double below, twice = 0
    cdef uint64_t key
    for p in range(positives.count):
        key = positives.items[p].key
        below = 0
        for n in range(negatives.count):
            below += negatives.items[n].weight * (
                <int>(negatives.items[n].key < key) + (negatives.items[n].key <= key)
            )
        twice += below * positives.items[p].weight
    return 0.5 * twice


cdef inline void widen_range(Run run, uint64_t* least, uint64_t* most) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(run.count):
        least[0] = min(least[0], run.items[i].key)
        most[0] = max(most[0], run.items[i].key)


cdef inline double weight_of(Run run) noexcept nogil:
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(run.count):
        total += run.items[i].weight
    return total


cdef inline void partition(
    Run run, uint64_t least, int shift, Py_ssize_t n_buckets, Py_ssize_t* ends
) noexcept nogil:
    """Move the items to the spare room by bucket, and note where each bucket ends."""
    cdef Py_ssize_t i, b, count, start = 0
    memset(ends, 0, n_buckets * sizeof(Py_ssize_t))
    for i in range(run.count):
        ends[(run.items[i].key - least) >> shift] += 1
    for b in range(n_buckets):
        count = ends[b]
        ends[b] = start
        start += count
    for i in range(run.count):
        b = <Py_ssize_t>((run.items[i].key - least) >> shift)
        run.spare[ends[b]] = run.items[i]
        ends[b] += 1


cdef inline Run bucket(Run run, const Py_ssize_t* ends, Py_ssize_t b) noexcept nogil:
    """One bucket of a partitioned run, whose old place is now the spare room."""
    cdef Py_ssize_t start = ends[b - 1] if b else 0
    return Run(run.spare + start, run.items + start, ends[b] - start)
