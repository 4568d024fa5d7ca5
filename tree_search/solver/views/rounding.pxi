"""Rounding a node's rows for the screen, and bounding what that loses.

A leaf's score (see `Formula` in kernels.h) is convex and grows in proportion to its sums. So the
score of a sum is at most the sum of the scores, and each row's remainder can be scored alone,
once for all trees. Under SQUARED the root of a tree's score is a norm, which bounds more tightly.
"""

cimport cython
from libc.math cimport M_LN2, ceil, fabs, frexp, ldexp, log, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from skgrove.tree_search.solver.kernels.dispatch cimport (
    FLOAT64,
    LARGEST,
    LOG_RATIO,
    MANY_NUMBERS,
    ONE_CLASS,
    ONE_NUMBER,
    SIGNED,
    SQUARED,
    TWO_NUMBERS,
    Layout,
    n_groups,
)
from skgrove.tree_search.solver.objectives.statistics cimport Part

cdef enum:
    BATCH_ROWS = 256

# Half of what an int32 holds. The other half is for rounding up, by at most 1 a row.
cdef double LARGEST_SUM = 2.0 ** 30
# Scaling a smaller sum up to that would overflow its square.
cdef double SMALLEST_SUM = 1e-100
cdef double FLOAT32_STEP = 2.0 ** -23
# The kernels' polynomial for the logarithm is within 1e-5; the rest is for the rounding around it.
cdef double LOG_ERROR = 2.2e-5
cdef double LARGEST_EXACT_FLOAT32 = 2.0 ** 24


@cython.final
cdef class Rounding:
    def __init__(self, SearchConfig config):
        self.config = config
        config.new_plan(&self.plan)
        config.loss.plan_table(config.all_sums, config.min_sup, config.min_weight, &self.plan)
        cdef int n_channels = self.plan.layout.n_channels
        self.most_channels, self.most_numbers = n_channels, 1
        if config.statistics.is_one_hot:
            self.most_channels += 1
            self.rows.classes = <uint8_t*>config.memory.take(config.n_rows, 1)
        elif n_channels > 2 or self.plan.layout.formula == LARGEST:
            self.most_numbers = 4 * n_groups(n_channels, 4)
        self.all_numbers = <int32_t*>config.memory.take(config.n_rows, 4 * self.most_numbers)
        if self.plan.layout.formula != SIGNED and self.most_numbers == 1:
            self.all_weights = <int32_t*>config.memory.take(config.n_rows, 4)
        self.batch = <int32_t*>config.memory.take(2 * BATCH_ROWS, 4)
        self.total = <int32_t*>config.memory.take(self.most_channels, 4)
        self.centres = <double*>config.memory.take(self.most_channels, 8)
        self.scales = <double*>config.memory.take(self.most_channels, 8)
        self.below = <double*>config.memory.take(self.most_channels, 8)
        self.values = <double*>config.memory.take(self.most_channels, 8 * BATCH_ROWS)

    cdef void round(
        self, const int32_t* rows, const Py_ssize_t* starts, const double* sums
    ) noexcept nogil:
        cdef const Layout* layout = &self.plan.layout
        cdef Py_ssize_t batch, at, n
        cdef int stratum
        self.config.loss.plan_table(sums, self.config.min_sup, self.config.min_weight, &self.plan)
        cdef int n_channels = layout.n_channels
        cdef bint is_pair = n_channels == 2 and layout.min_sup == 1
        memset(self.total, 0, 4 * self.most_channels)
        memset(self.centres, 0, 8 * self.most_channels)
        self.growth, self.root_margin, self.margin, self.lost_weight = 1, 0, 0, 0
        self.keeps_every_value = True
        self.rows.numbers, self.rows.weights = self.all_numbers, NULL
        self.scoring = Scoring(
            layout.formula, n_channels, layout.first_value, layout.n_values, False, 0, 0
        )
        if layout.formula == SQUARED:
            self.growth += (n_channels + 8) * FLOAT32_STEP
        if layout.formula == SIGNED:
            self.scoring.first_value, self.scoring.n_values = 0, 1
        elif self.config.statistics.is_one_hot:
            if not (layout.formula == SQUARED and is_pair):
                self._round_classes(rows, starts, sums)
                self._choose_least_size()
                return
            # The Gini impurity of two classes is twice the squared error of one.
            self.scoring.first_value = self.scoring.n_values = 1

        self.rows.form = ONE_NUMBER if n_channels == 1 else TWO_NUMBERS
        self.rows.n_channels, self.rows.n_numbers = n_channels, 1
        if self.most_numbers > 1:
            self.rows.form, self.rows.n_numbers = MANY_NUMBERS, 4 * n_groups(n_channels, 4)
        elif n_channels == 2:
            if layout.formula != SQUARED or not self.config.statistics.common_weight:
                self.rows.weights = self.all_weights
        self._choose_scales(rows, starts, sums)
        for stratum in range(self.config.statistics.n_strata):
            for batch in range(n_groups(starts[stratum + 1] - starts[stratum], BATCH_ROWS)):
                at = starts[stratum] + batch * BATCH_ROWS
                n = min(BATCH_ROWS, starts[stratum + 1] - at)
                self._read(rows + at, n, stratum)
                if self.rows.form == TWO_NUMBERS:
                    self._round_batch(self.batch, 2, n)
                    keep_pairs(self.batch, n, &self.rows, at)
                else:
                    at *= self.rows.n_numbers
                    self._round_batch(self.rows.numbers + at, self.rows.n_numbers, n)
        self.root_margin = sqrt(self.root_margin)
        self._choose_least_size()

    cdef void _round_classes(
        self, const int32_t* rows, const Py_ssize_t* starts, const double* sums
    ) noexcept nogil:
        """Weights are rounded down. A remainder of one class scores no more than its weight."""
        cdef const Part* part
        cdef Py_ssize_t at
        cdef int k, channel, n_channels = self.plan.layout.n_channels + 1
        cdef double weight = self.config.statistics.weight(sums), scale = power_to_fit(weight)
        cdef bint counts = self.plan.layout.min_sup > 1
        cdef int32_t number
        self.scoring.n_channels, self.scoring.first_value = n_channels, 1
        self.scoring.sums_classes = True
        self.rows.form, self.rows.n_channels, self.rows.n_numbers = ONE_CLASS, n_channels, 1
        self.rows.counts = counts
        for k in range(self.config.statistics.n_strata):
            part = self.config.statistics.parts + k
            channel = self.plan.channel[part.sum] + 1
            memset(self.rows.classes + starts[k], channel, starts[k + 1] - starts[k])
            number = 0
            for at in range(starts[k], starts[k + 1]):
                self.rows.numbers[at] = <int32_t>(
                    scale * part.weight * (part.values[rows[at]] if part.values else 1)
                )
                number += self.rows.numbers[at]
            self.total[channel] += number
            self.total[0] += number
        if counts:
            self.total[n_channels - 1] = <int32_t>starts[self.config.statistics.n_strata]
        for k in range(n_channels):
            self.scales[k] = scale
        self.unit = 1 / scale
        self.lost_weight = weight * scale - self.total[0]
        self.margin = self.lost_weight + scoring_error(&self.plan.layout, weight) * scale

    cdef void _choose_scales(
        self, const int32_t* rows, const Py_ssize_t* starts, const double* sums
    ) noexcept nogil:
        cdef int k, stratum, first = self.scoring.first_value, end = first + self.scoring.n_values
        cdef Py_ssize_t batch, at, n
        cdef double all_sizes = 0, largest = 0
        self._read_sums(sums)
        cdef double weight = self.values[0]
        for k in range(first, end if self.scoring.formula == SQUARED else first):
            self.centres[k] = self.values[k * BATCH_ROWS] / weight
        # For now, `scales` holds the sums of the values above zero, and `below` of the others.
        for k in range(first, end):
            self.scales[k] = self.below[k] = 0
        for stratum in range(self.config.statistics.n_strata):
            for batch in range(n_groups(starts[stratum + 1] - starts[stratum], BATCH_ROWS)):
                at = starts[stratum] + batch * BATCH_ROWS
                n = min(BATCH_ROWS, starts[stratum + 1] - at)
                self._read(rows + at, n, stratum)
                for k in range(first, end):
                    sum_by_sign(self.values + k * BATCH_ROWS, n, self.scales + k, self.below + k)
        for k in range(first, end):
            all_sizes += self.scales[k] + self.below[k]
            largest = max(largest, self.scales[k], self.below[k])

        cdef double scale = power_to_fit(largest)
        if self.scoring.formula == SQUARED and largest > SMALLEST_SUM:
            # Centred values are not whole anyway, so they may fill an int32 but for their rounding.
            scale = (2 * LARGEST_SUM - 1024 - starts[self.config.statistics.n_strata]) / largest
        for k in range(self.scoring.n_channels):
            self.scales[k] = power_to_fit(weight) if k < first else scale if k < end else 1
        self.unit = (0.5 if self.scoring.formula == SIGNED else 1) / scale
        if self.scoring.formula == SQUARED:
            self.unit *= (1 + self.config.statistics.is_one_hot) * self.scales[0] / scale
        self.margin = scoring_error(&self.plan.layout, all_sizes) * scale

    cdef void _read(self, const int32_t* rows, Py_ssize_t n, int stratum) noexcept nogil:
        """Fill `values` with what some rows of one stratum add to each channel."""
        cdef int k, channel, n_strata = self.config.statistics.n_strata
        cdef const Part* part
        cdef const double* given
        cdef double* out
        cdef double factor
        cdef Py_ssize_t i
        for channel in range(self.plan.layout.n_channels):
            memset(self.values + channel * BATCH_ROWS, 0, 8 * n)
        for k in range(self.config.statistics.n_parts // n_strata):
            part = self.config.statistics.parts + k * n_strata + stratum
            channel, given = self.plan.channel[part.sum], part.values
            if channel < 0:
                continue
            out, factor = self.values + channel * BATCH_ROWS, self.plan.sign[part.sum] * part.weight
            for i in range(n):
                out[i] += factor * given[rows[i]] if given else factor
        self._centre(n)

    cdef void _centre(self, Py_ssize_t n) noexcept nogil:
        """Under SQUARED, a shift of the targets changes no gain, and keeps the numbers small."""
        cdef double* weights = self.values
        cdef double* values
        cdef double centre
        cdef Py_ssize_t i, k
        if self.scoring.formula != SQUARED or self.scoring.sums_classes:
            return
        for i in range(n if self.config.statistics.is_one_hot else 0):
            weights[i] += weights[BATCH_ROWS + i]
        for k in range(1, 1 + self.scoring.n_values):
            values, centre = self.values + k * BATCH_ROWS, self.centres[k]
            for i in range(n):
                values[i] -= centre * weights[i]

    cdef void _round_batch(self, int32_t* out, Py_ssize_t stride, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i, k
        cdef int first = self.scoring.first_value, end = first + self.scoring.n_values
        cdef const double* weights = self.values
        cdef const double* values
        cdef double value, weight, scale, weight_scale = self.scales[0]
        cdef double margin = 0, squares = 0, lost = 0
        cdef int32_t number, total
        if self.rows.form == MANY_NUMBERS:
            memset(out, 0, 4 * n * stride)
        for i in range(n if first else 0):
            out[i * stride] = <int32_t>(weights[i] * weight_scale)
        for i in range(n if end < self.scoring.n_channels else 0):
            out[i * stride + end] = 1
        for k in range(first, end):
            values, scale = self.values + k * BATCH_ROWS, self.scales[k]
            for i in range(n):
                value = values[i] * scale
                if self.scoring.formula == SQUARED:
                    number = nearest(value)
                    if out[i * stride]:
                        squares += (value - number) * (value - number) / out[i * stride]
                    else:  # A row whose weight rounds to nothing is all remainder.
                        number = 0
                        margin += value * value / (weights[i] * weight_scale)
                elif self.scoring.formula == LOG_RATIO:
                    # Some count is left over only with half a step of weight or more.
                    number, weight = <int32_t>value, weights[i] * weight_scale
                    out[i * stride] = <int32_t>(weight - 0.5 if value > number else weight)
                    if out[i * stride] == 0 and value > 0:
                        number = 0
                        margin += value * max(log(value / weight), 0)
                    margin += M_LN2 * (value - number)
                    self.keeps_every_value &= number > 0 or value == 0
                elif self.scoring.formula == LARGEST:
                    number = nearest(value)
                    number += number < value
                else:
                    number = nearest(value)
                    margin += fabs(value - number)
                out[i * stride + k] = number
        for i in range(n if first and self.plan.layout.min_weight > 0 else 0):
            lost += weights[i] * weight_scale - out[i * stride]
        for k in range(self.scoring.n_channels):
            total = 0
            for i in range(n):
                total += out[i * stride + k]
            self.total[k] += total
        self.margin += margin
        self.root_margin += squares
        self.lost_weight += lost

    cdef void _choose_least_size(self) noexcept nogil:
        """The kernels heed one limit on a leaf. Ignoring others only loosens the bounds."""
        cdef const Layout* layout = &self.plan.layout
        cdef double least = 0
        if layout.min_sup > 1:
            self.scoring.size_channel, least = self.scoring.n_channels - 1, layout.min_sup
        elif layout.min_weight > 0:
            least = ceil(layout.min_weight * self.scales[0] * (1 - 1e-12) - self.lost_weight)
        elif layout.needs_value and self.keeps_every_value:
            self.scoring.size_channel, least = 1, 1
        self.scoring.least_size = <int32_t>min(max(least, 0), LARGEST_SUM)

    cdef void _read_sums(self, const double* sums) noexcept nogil:
        """As `_read`, for one set of rows."""
        cdef int k, channel, shift = self.scoring.sums_classes
        for k in range(self.scoring.n_channels):
            self.values[k * BATCH_ROWS] = 0
        for k in range(self.config.statistics.n_sums):
            channel = self.plan.channel[k]
            if channel >= 0:
                self.values[(channel + shift) * BATCH_ROWS] += self.plan.sign[k] * sums[k]
        if self.scoring.sums_classes:
            self.values[0] = self.config.statistics.weight(sums)
        self._centre(1)

    cdef double score(self, const double* sums) noexcept nogil:
        cdef int k, first = self.scoring.first_value
        cdef double value, score = 0
        self._read_sums(sums)
        cdef double weight = self.values[0] * self.scales[0]
        for k in range(first, first + self.scoring.n_values):
            value = self.values[k * BATCH_ROWS] * self.scales[k]
            if self.scoring.formula == SQUARED:
                score += value * value / weight
            elif self.scoring.formula == LOG_RATIO:
                score += value * log(value / weight) if value > 0 else 0
            else:
                score = max(score, fabs(value) if self.scoring.formula == SIGNED else value)
        return score

    cdef double most_gain(self, double of_tree, double of_leaf) noexcept nogil:
        if self.scoring.formula == SQUARED:
            of_tree = sqrt(max(of_tree, 0) * self.growth) + self.root_margin
            of_tree *= of_tree
        return max(of_tree + self.margin - of_leaf, 0) * self.unit + 2 * self.config.loss.slack


cdef inline void keep_pairs(
    const int32_t* pairs, Py_ssize_t n, RoundedRows* rows, Py_ssize_t start
) noexcept nogil:
    cdef Py_ssize_t i
    rows.common_weight = pairs[0]
    for i in range(n):
        rows.numbers[start + i] = pairs[2 * i + 1]
    for i in range(n if rows.weights else 0):
        rows.weights[start + i] = pairs[2 * i]


cdef inline double scoring_error(const Layout* layout, double all_values) noexcept nogil:
    """The most by which float32 moves a tree's score. That of SQUARED is in `growth`."""
    if layout.formula == LOG_RATIO:
        return (LOG_ERROR + 4 * FLOAT32_STEP * layout.n_values) * all_values
    if layout.formula == SQUARED or (layout.type != FLOAT64 and all_values < LARGEST_EXACT_FLOAT32):
        return 0
    return 8 * FLOAT32_STEP * all_values


cdef inline double power_to_fit(double total) noexcept nogil:
    """A power of two, so that whole numbers lose nothing when they are scaled by it."""
    cdef int exponent
    frexp(max(total, SMALLEST_SUM), &exponent)
    return ldexp(LARGEST_SUM, -exponent)


cdef inline int32_t nearest(double value) noexcept nogil:
    # The sum has no bits left for a fraction. Not every processor has an instruction for this.
    return <int32_t>((value + 6755399441055744.0) - 6755399441055744.0)


cdef inline void sum_by_sign(
    const double* values, Py_ssize_t n, double* above, double* below
) noexcept nogil:
    """Add the values above zero to one sum, and the magnitudes of the others to the other."""
    cdef double total = 0, magnitudes = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += values[i]
        magnitudes += fabs(values[i])
    above[0] += (magnitudes + total) / 2
    below[0] += (magnitudes - total) / 2
