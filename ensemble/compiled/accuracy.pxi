# Weighted accuracy, from margins.
#
# A member's margin over a rival class is its value for the true class minus its value
# for the rival. A row comes out right if the candidate's margins make up for what the
# chosen members lack. Margins are kept as 16-bit integers, side by side for all members,
# and have two uses: their range shows the rows that no candidate can change, and one
# sweep over the other rows bounds every candidate at once.

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport int16_t, int32_t

from skgrove.ensemble.compiled.kernels cimport STRIDE

import numpy as np

cdef enum:
    MAX_MARGIN = 32000


@cython.final
cdef class Accuracy(BoundedMetric):
    """Members hold a column per class, or the second class's probability alone.

    All values lie between ``low`` and ``high``.
    """

    cdef const Py_ssize_t[::1] labels
    cdef const double[::1] weight
    cdef const int32_t[::1] whole_weight
    cdef double weight_sum, weight_scale
    cdef Py_ssize_t n_rows, n_columns, n_rivals
    cdef double origin, scale  # A value's level is int((value - origin) * scale).
    cdef double rounding  # Each chosen member may add this to a margin's error.
    cdef int16_t[:, :, ::1] margins  # Indexed by row, rival and member.
    cdef int16_t[:, ::1] least, most  # The range of the margins over the members.
    # All members give these rows the same values. Margins cannot settle a tie there.
    cdef unsigned char[::1] is_unanimous

    # For the present total: the rows in doubt, the weight of those surely right, and
    # for each member the whole weight of the rows in doubt that it may get right.
    cdef Py_ssize_t[::1] open_rows
    cdef Py_ssize_t n_open
    cdef double secured
    cdef int32_t[::1] credit

    cdef int32_t[::1] rivals
    cdef int16_t[::1] needed, passes

    def __init__(self, arrays, labels, weight, double low, double high):
        super().__init__(arrays)
        self.labels = labels
        self.weight = weight
        self.weight_sum = weight.sum()
        self.whole_weight, self.weight_scale = whole_weights(weight)
        self.n_rows = len(labels)
        self.n_columns = self.length // self.n_rows
        self.n_rivals = max(self.n_columns - 1, 1)
        if self.n_columns == 1:
            low, high = min(low, 0.5), max(high, 0.5)
        self.origin = 0.5 if self.n_columns == 1 else low
        self.scale = <double>MAX_MARGIN / max(high - low, 1e-290)
        self.rounding = 8 * DBL_EPSILON * max(-low, high) * self.scale

        padded = self.n_members + (STRIDE - self.n_members % STRIDE) % STRIDE
        self.margins = np.empty((self.n_rows, self.n_rivals, padded), dtype=np.int16)
        self.least, self.most = np.empty((2, self.n_rows, self.n_rivals), np.int16)
        self.open_rows = np.empty(self.n_rows, dtype=np.intp)
        self.credit = np.empty(padded, dtype=np.int32)
        self.passes = np.empty(padded, dtype=np.int16)
        self.rivals = np.empty(self.n_rivals, dtype=np.int32)
        self.needed = np.empty(self.n_rivals, dtype=np.int16)
        self.tabulate_margins()
        self.find_unanimous_rows()

    cdef find_unanimous_rows(self):
        is_alike = np.equal(self.least, self.most).all(axis=1)
        rows = np.flatnonzero(is_alike)
        first = self.arrays[0].reshape(self.n_rows, -1)[rows]
        for array in self.arrays if len(rows) else ():
            is_alike[rows] &= (array.reshape(self.n_rows, -1)[rows] == first).all(axis=1)
        self.is_unanimous = is_alike.view(np.uint8)

    cdef tabulate_margins(self):
        """Transpose the pool in tiles of STRIDE members by about BLOCK values."""
        cdef Py_ssize_t n_columns = self.n_columns, padded = self.margins.shape[2]
        cdef Py_ssize_t tile_rows = max(BLOCK // n_columns, 1)
        cdef Py_ssize_t i, j, r, first, n_values, stop, start = 0
        # The padding keeps the runs from falling into the same cache sets.
        cdef Py_ssize_t pitch = tile_rows * n_columns + 2 * STRIDE
        cdef int16_t[:, ::1] runs = np.zeros((STRIDE, pitch), dtype=np.int16)
        cdef int16_t[:, ::1] groups = np.empty((pitch, STRIDE), dtype=np.int16)
        with nogil:
            while start < self.n_rows:
                stop = min(start + tile_rows, self.n_rows)
                n_values = (stop - start) * n_columns
                first = 0
                while first < padded:
                    for j in range(first, min(first + STRIDE, self.n_members)):
                        self.levels(j, start * n_columns, n_values, &runs[j - first, 0])
                    self.kernels.interleave(&runs[0, 0], pitch, n_values, &groups[0, 0])
                    for i in range(start, stop):
                        self.kernels.write_margins(
                            &groups[(i - start) * n_columns, 0], n_columns,
                            self.labels[i], padded, &self.margins[i, 0, first],
                        )
                    first += STRIDE
                for i in range(start, stop):
                    for r in range(self.n_rivals):
                        self.kernels.margin_range(
                            &self.margins[i, r, 0], self.n_members,
                            &self.least[i, r], &self.most[i, r],
                        )
                start = stop

    cdef void levels(
        self, Py_ssize_t member, Py_ssize_t start, Py_ssize_t n_values, int16_t* out
    ) noexcept nogil:
        cdef Py_ssize_t count, done = 0
        while done < n_values:
            count = min(<Py_ssize_t>BLOCK, n_values - done)
            self.kernels.quantise(
                self.read(member, start + done, count), self.origin, self.scale, count,
                out + done,
            )
            done += count

    cdef void reset(self) noexcept nogil:
        BoundedMetric.reset(self)
        self.settle_rows()

    cdef void add(self, Py_ssize_t member, double copies) noexcept nogil:
        BoundedMetric.add(self, member, copies)
        self.settle_rows()

    cdef inline double slack(self) noexcept nogil:
        """How far a stored margin may be from the one that decides."""
        return 1 + self.rounding * (self.size + 1)

    cdef inline double lack(self, Py_ssize_t row, Py_ssize_t rival) noexcept nogil:
        """The margin needed to tie with a rival; rivals are the other classes."""
        cdef const double* total = &self.total[row * self.n_columns]
        cdef Py_ssize_t label = self.labels[row]
        if self.n_columns == 1:
            return (0.5 * self.size - total[0]) * (2 * label - 1) * self.scale
        return (total[rival + (rival >= label)] - total[label]) * self.scale

    cdef void settle_rows(self) noexcept nogil:
        """Set aside the rows that no member can change."""
        cdef double lack, past_least, past_most, slack = self.slack(), secured = 0
        cdef Py_ssize_t i, r, n_open = 0
        cdef int is_secure
        for i in range(self.n_rows):
            if self.is_unanimous[i]:
                secured += self.is_right(self.members[0], i) * self.weight[i]
                continue
            past_least = past_most = -INFINITY
            for r in range(self.n_rivals):
                lack = self.lack(i, r)
                past_least = max(past_least, lack - self.least[i, r])
                past_most = max(past_most, lack - self.most[i, r])
            # Every row is written and only open ones kept, as a branch would mispredict.
            is_secure = past_least < -slack
            secured += is_secure * self.weight[i]
            self.open_rows[n_open] = i
            n_open += (past_most <= slack) - is_secure
        self.n_open = n_open
        self.secured = secured

    cdef void credit_open_rows(self) noexcept nogil:
        cdef double lack, slack = self.slack()
        cdef Py_ssize_t k, i, r, n_threats
        for i in range(self.credit.shape[0]):
            self.credit[i] = 0
        for k in range(self.n_open):
            i = self.open_rows[k]
            n_threats = 0
            for r in range(self.n_rivals):
                lack = self.lack(i, r)
                self.rivals[n_threats] = <int32_t>r
                self.needed[n_threats] = <int16_t>min(
                    max(lack - slack, -1.0 * MAX_MARGIN), 1.0 * MAX_MARGIN
                )
                n_threats += lack - self.least[i, r] >= -slack
            self.kernels.credit_row(
                &self.margins[i, 0, 0], &self.rivals[0], &self.needed[0], n_threats,
                self.whole_weight[i], self.credit.shape[0], &self.passes[0],
                &self.credit[0],
            )

    cdef void bound(self, const Py_ssize_t[::1] candidates) noexcept nogil:
        cdef Py_ssize_t j
        self.credit_open_rows()
        for j in range(self.n_members):
            self.bounds[j] = (
                self.secured + self.credit[j] / self.weight_scale
            ) / self.weight_sum

    cdef double score_with(self, Py_ssize_t member) except? -1 nogil:
        cdef Member source = self.members[member]
        cdef double right = self.secured
        cdef Py_ssize_t k, i
        for k in range(self.n_open):
            i = self.open_rows[k]
            right += self.is_right(source, i) * self.weight[i]
        return min(right / self.weight_sum, 1.0)

    cdef inline bint is_right(self, Member source, Py_ssize_t row) noexcept nogil:
        # The division is not redundant: its rounding makes ties, as it does in NumPy.
        cdef Py_ssize_t r, at, first = row * self.n_columns, label = self.labels[row]
        cdef const double* total = &self.total[0]
        cdef double own, other, size = self.size + 1
        cdef int wins = 1
        if self.n_columns == 1:
            return ((total[row] + value_at(source, row)) / size > 0.5) == label
        own = (total[first + label] + value_at(source, first + label)) / size
        for r in range(self.n_rivals):
            at = first + r + (r >= label)
            other = (total[at] + value_at(source, at)) / size
            wins &= (own > other) | ((own >= other) & (r >= label))
        return wins
