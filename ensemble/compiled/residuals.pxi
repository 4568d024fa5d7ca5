# Absolute and squared error, which are losses of the residuals.

from libc.math cimport INFINITY, isnan

from skgrove.ensemble.compiled.kernels cimport GRAM_BATCH

import numpy as np

cdef enum:
    GRAM_BLOCK = 320  # A batch of residuals this long stays in the first-level cache.
    # A large pool comes from memory, which is fast only for a few long runs at a time.
    TILE_MEMBERS = 8
    TILE_BLOCKS = 16
    MAX_GRAM_ROWS = 1024
    CACHE_LINE = 64
    LOOKAHEAD_POOL = 512  # Pools of at least this many members use a lookahead.
    SHORTLIST_SHARE = 16  # The lookahead's shortlist holds one member in this many.
    MAX_SHORTLIST = 96
    MAX_LOOKAHEAD_ROUNDS = 32


cdef aligned_zeros(Py_ssize_t n_rows, Py_ssize_t n_columns):
    """Zeros that start on a cache line, since a vector across two costs two loads."""
    n_bytes = n_rows * n_columns * sizeof(double)
    room = np.zeros(n_bytes + CACHE_LINE, dtype=np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    return room[start : start + n_bytes].view(np.float64).reshape(n_rows, n_columns)


cdef class ResidualLoss(MeanLoss):
    """The total is a sum of residuals: a sum of predictions far from zero would round
    the errors away."""

    cdef const double[::1] target

    def __init__(self, arrays, target, weight):
        super().__init__(arrays, weight)
        self.target = target

    cdef void add(self, Py_ssize_t member, double copies) noexcept nogil:
        cdef Member source = self.members[member]
        cdef double* total = &self.total[0]
        cdef const double* target = &self.target[0]
        cdef Py_ssize_t i
        self.size += copies
        for i in range(self.length):
            total[i] += copies * (value_at(source, i) - target[i])


cdef class AbsoluteError(ResidualLoss):
    cdef double block_loss(
        self, const double* values, Py_ssize_t start, Py_ssize_t count
    ) noexcept nogil:
        return self.kernels.absolute_sum(
            &self.total[start], values, &self.target[start], &self.weight[start], count
        ) / (self.size + 1)


cdef class SquaredError(ResidualLoss):
    """Chooses from inner products of residuals, without a pass over the rows.

    With T the total and r a candidate's residuals, |T + r|^2 = |T|^2 + 2 T.r + |r|^2,
    and T.r grows by one row of the Gram matrix per chosen member. The whole matrix
    would be quadratic in the pool, so rows are made on demand, a batch at a time: the
    one that is needed and those most likely to be needed next.

    In a large pool many members look as likely, and most of a batch would be wasted.
    There a lookahead plays the next rounds on a shortlist, and its picks fill the batch.
    It decides only which rows are made early, never which member is chosen.
    """

    cdef double[::1] norms  # |r|^2, by member
    cdef double[::1] growth  # 2 T.r + |r|^2, by member; infinite outside the candidates
    cdef double[:, ::1] gram
    cdef Py_ssize_t[::1] gram_row  # Each member's row of `gram`, or -1.
    cdef Py_ssize_t n_gram_rows
    cdef double[:, ::1] batch_residuals, batch_products
    cdef double[::1] overlap  # T.r, by member
    cdef readonly Py_ssize_t n_batches  # Each batch is one pass over the pool.

    cdef SquaredError lookahead  # It borrows this metric's members.
    cdef Py_ssize_t[::1] shortlist, places

    def __init__(self, arrays, target, weight):
        cdef Py_ssize_t member
        super().__init__(arrays, target, weight)
        # The cap keeps the matrix smaller than the pool.
        n_rows = min(self.n_members, self.length // 4, <Py_ssize_t>MAX_GRAM_ROWS)
        self.gram = np.empty((n_rows + GRAM_BATCH, self.n_members))
        self.gram_row = np.full(self.n_members, -1, dtype=np.intp)
        self.batch_residuals = aligned_zeros(TILE_BLOCKS * GRAM_BATCH, GRAM_BLOCK)
        self.batch_products = np.empty((self.n_members, GRAM_BATCH))
        self.norms, self.growth, self.overlap = np.zeros((3, self.n_members))
        with nogil:
            for member in range(self.n_members):
                self.norms[member] = -self.score_with(member)
        if self.n_members >= LOOKAHEAD_POOL:
            count = min(self.n_members // SHORTLIST_SHARE, <Py_ssize_t>MAX_SHORTLIST)
            self.lookahead = SquaredError(arrays[:count], target, weight)
            self.shortlist, self.places = np.arange(count), np.arange(count)

    cdef double block_loss(
        self, const double* values, Py_ssize_t start, Py_ssize_t count
    ) noexcept nogil:
        cdef double size = self.size + 1
        return self.kernels.squared_sum(
            &self.total[start], values, &self.target[start], &self.weight[start], count
        ) / (size * size)

    cdef void reset(self) noexcept nogil:
        cdef Py_ssize_t j
        ResidualLoss.reset(self)
        for j in range(self.n_members):
            self.overlap[j] = 0
            self.growth[j] = self.norms[j]

    cdef void add(self, Py_ssize_t member, double copies) noexcept nogil:
        ResidualLoss.add(self, member, copies)
        self.add_overlaps(member, copies)

    cdef void add_overlaps(self, Py_ssize_t member, double copies) noexcept nogil:
        cdef Py_ssize_t j
        if self.gram_row[member] < 0:
            self.make_gram_rows(member, copies)
        for j in range(self.n_members):
            self.overlap[j] += copies * self.gram[self.gram_row[member], j]

    cdef Py_ssize_t best(
        self, const Py_ssize_t[::1] candidates, double* score
    ) except -2 nogil:
        cdef Py_ssize_t winner = self.least_growth(candidates)
        # The score is summed from the rows, since the expansion loses digits near zero.
        score[0] = self.score_with(winner)
        return winner

    cdef Py_ssize_t least_growth(self, const Py_ssize_t[::1] candidates) noexcept nogil:
        cdef Py_ssize_t c, j, winner = candidates[0]
        for j in range(self.n_members):
            self.growth[j] = INFINITY
        for c in range(candidates.shape[0]):
            j = candidates[c]
            self.growth[j] = 2 * self.overlap[j] + self.norms[j]
            if isnan(self.growth[j]) or self.norms[j] == INFINITY:  # overflow
                self.growth[j] = INFINITY
            if self.growth[j] < self.growth[winner]:
                winner = j
        return winner

    cdef void forget_gram_rows(self) noexcept nogil:
        self.n_gram_rows = 0
        self.gram_row[:] = -1

    cdef void start_lookahead(self, Py_ssize_t member, double copies) noexcept nogil:
        """Shortlist this member and those of least growth, and add this one."""
        cdef Py_ssize_t j, at, count = 1, last = self.lookahead.n_members - 1
        self.shortlist[0] = member
        for j in range(self.n_members):  # An insertion sort that drops its tail.
            if j == member or (
                count > last and self.growth[j] >= self.growth[self.shortlist[last]]
            ):
                continue
            at = min(count, last)
            while at > 1 and self.growth[j] < self.growth[self.shortlist[at - 1]]:
                self.shortlist[at] = self.shortlist[at - 1]
                at -= 1
            self.shortlist[at] = j
            count += 1
        for at in range(last + 1):
            j = self.shortlist[at]
            self.lookahead.members[at] = self.members[j]
            self.lookahead.norms[at] = self.norms[j]
            self.lookahead.overlap[at] = self.overlap[j]
            self.lookahead.growth[at] = self.growth[j]
        self.lookahead.forget_gram_rows()
        self.lookahead.add_overlaps(0, copies)

    cdef Py_ssize_t next_without_row(self, Py_ssize_t* rounds_left) noexcept nogil:
        """The lookahead's next pick that has no Gram row here; -1 if none comes."""
        cdef Py_ssize_t pick
        while rounds_left[0] > 0:
            rounds_left[0] -= 1
            pick = self.lookahead.least_growth(self.places)
            self.lookahead.add_overlaps(pick, 1)
            if self.gram_row[self.shortlist[pick]] < 0:
                return self.shortlist[pick]
        return -1

    cdef Py_ssize_t likeliest_without_row(self) noexcept nogil:
        cdef Py_ssize_t j, found = -1
        for j in range(self.n_members):
            if self.gram_row[j] < 0 and (
                found < 0 or self.growth[j] < self.growth[found]
            ):
                found = j
        return found

    cdef Py_ssize_t choose_batch(
        self, Py_ssize_t member, double copies, Member* batch
    ) noexcept nogil:
        """Give rows to this member and the likeliest next ones; return their number."""
        cdef Py_ssize_t n_batch = 0, rounds_left = 0
        if self.n_gram_rows + GRAM_BATCH > self.gram.shape[0]:
            self.forget_gram_rows()
        if self.lookahead is not None:
            self.start_lookahead(member, copies)
            rounds_left = MAX_LOOKAHEAD_ROUNDS
        while member >= 0:
            batch[n_batch] = self.members[member]
            self.gram_row[member] = self.n_gram_rows + n_batch
            n_batch += 1
            if n_batch == GRAM_BATCH:
                break
            member = self.next_without_row(&rounds_left)
            if member < 0:
                member = self.likeliest_without_row()
        return n_batch

    cdef void make_gram_rows(self, Py_ssize_t member, double copies) noexcept nogil:
        cdef Member[GRAM_BATCH] batch
        cdef Py_ssize_t j, k, first, last, stop, start = 0
        cdef Py_ssize_t n_batch = self.choose_batch(member, copies, batch)
        self.n_batches += 1
        self.batch_products[:, :] = 0
        while start < self.length:
            stop = min(start + TILE_BLOCKS * GRAM_BLOCK, self.length)
            for k in range(n_batch):
                self.lay_out_residuals(batch[k], k, start, stop)
            first = 0
            while first < self.n_members:
                last = min(first + TILE_MEMBERS, self.n_members)
                self.multiply_tile(first, last, start, stop)
                first = last
            start = stop

        for k in range(n_batch):
            for j in range(self.n_members):
                self.gram[self.n_gram_rows + k, j] = (
                    self.batch_products[j, k] / self.weight_sum
                )
        self.n_gram_rows += n_batch

    cdef void lay_out_residuals(
        self, Member source, Py_ssize_t place, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        """Write one batch member's weighted residuals, block by block."""
        cdef Py_ssize_t i
        cdef double* line = &self.batch_residuals[place, 0]
        while start < stop:
            for i in range(min(<Py_ssize_t>GRAM_BLOCK, stop - start)):
                line[i] = self.weight[start + i] * (
                    value_at(source, start + i) - self.target[start + i]
                )
            line += GRAM_BATCH * GRAM_BLOCK
            start += GRAM_BLOCK

    cdef void multiply_tile(
        self, Py_ssize_t first, Py_ssize_t last, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        """Add the products of the batch with some members, over some of the rows."""
        cdef const double* residuals = &self.batch_residuals[0, 0]
        cdef Member upcoming
        cdef Py_ssize_t j, count, item_size, ahead
        while start < stop:
            count = min(<Py_ssize_t>GRAM_BLOCK, stop - start)
            for j in range(first, last):
                upcoming = self.members[j + 1 if j + 1 < last else first]
                ahead = start if j + 1 < last else min(start + count, self.length - count)
                item_size = sizeof(float) if upcoming.is_float32 else sizeof(double)
                self.kernels.add_dot_products(
                    self.read(j, start, count), &self.target[start], residuals,
                    GRAM_BLOCK, count, <const char*>upcoming.values + ahead * item_size,
                    item_size, &self.batch_products[j, 0],
                )
            residuals += GRAM_BATCH * GRAM_BLOCK
            start += count
