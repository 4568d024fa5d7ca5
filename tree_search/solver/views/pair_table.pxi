"""Depth two on a BitView, from the sums over the rows left of each pair of splits.

After Demirović et al., "MurTree", JMLR 2022. One table is held, and is moved from node to
node by the rows in which they differ. With the table of the whole parent beside it, it
serves for its complement too, so that a node's sibling needs no counting.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.search_config cimport ANY, SearchConfig
from skgrove.tree_search.solver.kernels.dispatch cimport (
    BATCH_WORDS,
    BLOCK,
    LANES,
    WORD_ROWS,
    CellKernels,
    Gains,
    Strip,
    Term,
    cell_size,
    n_groups,
)
from skgrove.tree_search.solver.views.view cimport Goal
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.views.view cimport DepthTwo, View

cdef enum:
    WORDS_WORTH_MIRRORING = 6


cdef struct Table:
    char* cells  # [strip][inner][channel][lane]
    char* margins  # [strip][channel][lane]
    bint is_valid


@cython.final
cdef class PairTable(DepthTwo):
    cdef Packing packing
    cdef const CellKernels* sums
    cdef double capacity  # bytes of cells in each table
    cdef Table held
    cdef Table whole
    cdef uint64_t* held_rows
    cdef uint64_t* complement
    cdef char* complement_margins
    cdef char* total

    # Of the node in hand.
    cdef bint is_complement
    cdef bint is_fresh
    cdef int first_outer

    # These describe the parent, as of its load number n_loads.
    cdef void* parent
    cdef uint64_t n_loads
    cdef int n_inner
    cdef int n_terms
    cdef Py_ssize_t margin_bytes  # of a strip
    cdef Py_ssize_t strip_bytes  # between strips; 0 if there is room for one only
    cdef double rows_wasted  # for want of the whole table

    def __init__(self, BitView source, Clock clock, double room):
        """Whole tables are kept only if two fit in ``room`` bytes."""
        cdef SearchConfig config = source.config
        super().__init__(config, clock, config.n_splits)
        self.packing, self.solves_all_sizes = Packing(config), True
        self.held_rows, self.complement = config.new_rows(), config.new_rows()
        self.plan_table(source.sums)
        cdef double n_strips = source.n_strips
        cdef size_t margin = (
            self.plan.layout.n_channels * LANES * cell_size(self.plan.layout.type)
        )
        cdef double one_strip = n_strips * LANES * margin
        self.capacity = max(one_strip, min(n_strips * one_strip, room / 2))
        self.held.cells = <char*>config.memory.take(self.capacity, 1)
        self.whole.cells = <char*>config.memory.take(self.capacity, 1)
        self.held.margins = <char*>config.memory.take(n_strips, margin)
        self.whole.margins = <char*>config.memory.take(n_strips, margin)
        self.complement_margins = <char*>config.memory.take(n_strips, margin)
        self.total = <char*>config.memory.take(1, margin)

    cdef int find_gains(
        self, View parent, const uint64_t* rows, const double* sums
    ) except -1 nogil:
        cdef Gains gains
        cdef Gains relaxed
        cdef double relaxed_gain[2]
        cdef bint relaxes = (
            self.config.has_minimum
            and self.config.similarity_lb
            and self.config.loss.has_tight_slope
        )
        cdef int k, smallest_tree = 4 if self.config.max_leaves == ANY else 3
        relaxed_gain[0] = relaxed_gain[1] = 0
        self._begin_strips(<BitView>parent, rows, sums)
        for k in range((<BitView>parent).n_strips):
            self._score_strip(k, self.goal(smallest_tree), &gains, &relaxed if relaxes else NULL)
            self.pick(&gains)
            if relaxes:
                self.config.kernels.pick_root(&relaxed, self.config.penalty, relaxed_gain)
        self.held.is_valid = self.strip_bytes > 0
        if relaxes:
            self.relaxed_gain = relaxed_gain[1]
        return 0

    cdef int look_ahead(self, View view, NodeSplits splits) except -1 nogil:
        cdef Gains gains
        cdef double gain, penalty = self.config.penalty
        cdef int strip, lane, side
        cdef Py_ssize_t k
        self._begin_strips(<BitView>view, view.rows, view.sums)
        for strip in range((<BitView>view).n_strips):
            self._score_strip(strip, Goal(INFINITY, penalty, 4), &gains, NULL)
            for side in range(2):
                for lane in range(min(LANES, splits.size - strip * LANES)):
                    k, gain = strip * LANES + lane, gains.stump[side][lane] - penalty
                    if gain > -self.config.loss.slack:
                        splits.small_cost[side][k] -= gain + 2 * self.config.loss.slack
        self.held.is_valid = self.strip_bytes > 0
        splits.n_small = 2
        return 0

    cdef int split_of(self, int lane) noexcept nogil:
        return (<BitView>self.parent).split[self.first_outer + lane]

    cdef int _begin_strips(
        self, BitView parent, const uint64_t* rows, const double* sums
    ) except -1 nogil:
        if self.parent != <void*>parent or self.n_loads != parent.n_loads:
            self._adopt(parent)
        self.is_complement = self._choose_rows(parent, rows, sums, &self.is_fresh)
        cdef const uint64_t* counted = rows
        if self.is_complement:
            counted = self.complement
        self._begin_count(parent, &self.held, counted, NULL if self.is_fresh else self.held_rows)
        memcpy(self.held_rows, counted, 8 * self.config.n_words)
        if self.is_complement:
            self.sums.subtract(
                self.complement_margins,
                self.whole.margins,
                self.held.margins,
                parent.n_strips * self.plan.layout.n_channels * LANES,
            )
        self.config.statistics.write_totals(&self.plan, sums, self.total)
        return 0

    cdef inline int _score_strip(
        self, int k, Goal goal, Gains* gains, Gains* relaxed
    ) except -1 nogil:
        cdef Strip strip
        self._count_strip(&self.held, k, self.is_fresh)
        self.first_outer = k * LANES
        strip.cells = self.held.cells + k * self.strip_bytes
        strip.whole = self.whole.cells + k * self.strip_bytes if self.is_complement else NULL
        strip.inner = self.complement_margins if self.is_complement else self.held.margins
        strip.outer = <const char*>strip.inner + k * self.margin_bytes
        strip.total, strip.n_inner = self.total, (<BitView>self.parent).n_columns
        memset(gains.stump, 0, sizeof(gains.stump))
        if relaxed != NULL:
            memset(relaxed.stump, 0, sizeof(relaxed.stump))
        return self.finder.find(&self.plan, &strip, True, goal, gains, relaxed)

    cdef void _adopt(self, BitView parent) noexcept nogil:
        self.parent, self.n_loads = <void*>parent, parent.n_loads
        self.plan_table(parent.sums)
        self.sums = &self.config.kernels.cells[<int>self.plan.layout.type]
        self.n_inner = n_groups(parent.n_columns, BLOCK) * BLOCK
        self.margin_bytes = (
            self.plan.layout.n_channels * LANES * cell_size(self.plan.layout.type)
        )
        self.strip_bytes = self.n_inner * self.margin_bytes
        if <double>self.strip_bytes * parent.n_strips > self.capacity:
            self.strip_bytes = 0
        self.held.is_valid = self.whole.is_valid = False
        self.rows_wasted = 0

    cdef int _choose_rows(
        self, BitView parent, const uint64_t* rows, const double* sums, bint* is_fresh
    ) except -1 nogil:
        """Whether to count the complement, and whether afresh: whichever is least work."""
        cdef Py_ssize_t word, n_words = self.config.n_words
        cdef int k, last = self.config.statistics.n_sums - 1
        cdef double n_parent = parent.sums[last], moved, update
        cdef double work[2]
        cdef bint fresh[2]
        work[0], work[1] = sums[last], n_parent - sums[last]
        fresh[0] = fresh[1] = True
        if self.held.is_valid:
            moved = self.config.kernels.count_bits(rows, self.held_rows, n_words)
            for k in range(2):
                update = n_parent - moved if k else moved
                # An update has twice the strata to pad.
                update += WORD_ROWS // 2 * self.config.statistics.n_strata if update else 0
                fresh[k] = work[k] < update
                work[k] = min(work[k], update)

        cdef bint is_complement = self.strip_bytes > 0 and work[1] < work[0]
        if is_complement and not self.whole.is_valid:
            # Count the parent once that would have paid for itself.
            self.rows_wasted += work[0] - work[1]
            is_complement = self.rows_wasted >= n_parent and n_parent > sums[last]
            if is_complement:
                self._begin_count(parent, &self.whole, parent.rows, NULL)
                for k in range(parent.n_strips):
                    self._count_strip(&self.whole, k, True)
                self.whole.is_valid = True
        for word in range(n_words if is_complement else 0):
            self.complement[word] = parent.rows[word] & ~rows[word]
        is_fresh[0] = fresh[is_complement]
        return is_complement

    cdef void _begin_count(
        self, BitView parent, Table* table, const uint64_t* rows, const uint64_t* before
    ) noexcept nogil:
        """Pack the rows, or their difference from those before, and sum the margins."""
        table.is_valid = False
        self.packing.pack(rows, before, parent.matrix, parent.n_strips)
        self.n_terms = self.packing.make_terms(&self.plan)
        if before == NULL:
            memset(table.margins, 0, parent.n_strips * self.margin_bytes)
        self.sums.add_margins(
            table.margins,
            self.plan.layout.n_channels,
            &self.packing.packed,
            -1,
            self.packing.terms,
            self.n_terms,
        )

    cdef int _mirror_earlier_strips(self, Table* table, int strip) noexcept nogil:
        """The table is symmetric. Returns the inner splits that were copied, not counted."""
        cdef int earlier
        cdef Py_ssize_t block_bytes = LANES * self.margin_bytes
        cdef Py_ssize_t work = self.packing.packed.n_words + self.n_terms
        if not self.strip_bytes or work < WORDS_WORTH_MIRRORING * self.plan.layout.n_channels:
            return 0
        for earlier in range(strip):
            self.sums.mirror(
                table.cells + strip * self.strip_bytes + earlier * block_bytes,
                table.cells + earlier * self.strip_bytes + strip * block_bytes,
                self.plan.layout.n_channels,
                min(LANES, self.n_inner - strip * LANES),
            )
        return strip * LANES

    cdef int _count_strip(self, Table* table, int strip, bint is_fresh) except -1 nogil:
        cdef const Term* term = self.packing.terms
        cdef const Term* last = term + self.n_terms
        cdef Term no_rows = Term(0, 0, 0, 0, NULL)
        cdef int n, channel, n_channels = self.plan.layout.n_channels
        cdef Py_ssize_t n_words
        cdef bint must_clear
        cdef int first_inner = self._mirror_earlier_strips(table, strip)
        for channel in range(n_channels):
            must_clear, no_rows.channel = is_fresh, channel
            while must_clear or (term < last and term.channel == channel):
                n = n_words = 0
                while (
                    term + n < last
                    and term[n].channel == channel
                    and n_words + term[n].n_words <= BATCH_WORDS
                ):
                    n_words += term[n].n_words
                    n += 1
                self.sums.add_pairs(
                    table.cells + strip * self.strip_bytes,
                    n_channels,
                    must_clear,
                    &self.packing.packed,
                    strip,
                    first_inner,
                    self.n_inner,
                    term if n else &no_rows,
                    n,
                )
                self.clock.tick(n_words * self.n_inner * 2)
                term += n
                must_clear = False
        return self.clock.tick(self.n_inner * self.margin_bytes // 32)
