"""From sets of rows to the packed words and terms that the kernels sum."""

cimport cython
from libc.stdint cimport int32_t, uint16_t

from skgrove.tree_search.solver.kernels.dispatch cimport (
    BATCH_WORDS,
    LANES,
    LISTED_TOGETHER,
    WORD_ROWS,
    n_groups,
)
from skgrove.tree_search.solver.objectives.statistics cimport Part


@cython.final
cdef class Packing:
    def __init__(self, SearchConfig config):
        self.config = config
        cdef int n_strata = config.statistics.n_strata
        cdef double n_words = config.n_rows // WORD_ROWS + 2 * n_strata + 1
        cdef double n_lanes = n_groups(config.n_splits, LANES) * LANES
        self.packed.rows = <int32_t*>config.memory.take(n_words * WORD_ROWS + LISTED_TOGETHER, 4)
        self.packed.lanes = <uint16_t*>config.memory.take(n_words * n_lanes, 2)
        self.starts = <Py_ssize_t*>config.memory.take(2 * n_strata + 1, 8)
        cdef double parts_per_stratum = n_groups(config.statistics.n_parts, n_strata)
        self.terms = <Term*>config.memory.take(
            parts_per_stratum * (2 * n_strata + n_words / BATCH_WORDS + 1), sizeof(Term)
        )

    cdef void pack(
        self,
        const uint64_t* rows,
        const uint64_t* before,
        const uint32_t* matrix,
        int n_strips,
    ) noexcept nogil:
        cdef int sign, stratum, n_strata = self.config.statistics.n_strata
        cdef size_t n = 0
        self.n_signs = 1 if before == NULL else 2
        for sign in range(self.n_signs):
            for stratum in range(n_strata):
                n += self.config.kernels.list_rows(
                    before if sign else rows,
                    rows if sign else before,
                    self.config.statistics.stratum_starts[stratum],
                    self.config.statistics.stratum_starts[stratum + 1],
                    self.packed.rows + n,
                )
                while n % WORD_ROWS:
                    self.packed.rows[n] = <int32_t>self.config.n_rows
                    n += 1
                self.starts[sign * n_strata + stratum + 1] = n // WORD_ROWS
        self.packed.n_words, self.packed.n_strips = n // WORD_ROWS, n_strips
        self.config.kernels.pack(&self.packed, matrix)

    cdef int make_terms(self, const TablePlan* plan) noexcept nogil:
        cdef const Part* part
        cdef Term* term = NULL
        cdef Py_ssize_t at, end, length
        cdef int k, sign, channel, n_terms = 0, n_strata = self.config.statistics.n_strata
        cdef double weight
        for k in range(self.config.statistics.n_parts):
            part = self.config.statistics.parts + k
            channel = plan.channel[part.sum]
            for sign in range(self.n_signs if channel >= 0 else 0):
                weight = (1 - 2 * sign) * plan.sign[part.sum] * part.weight
                at = self.starts[sign * n_strata + part.stratum]
                end = self.starts[sign * n_strata + part.stratum + 1]
                while at < end:
                    if not (
                        n_terms
                        and term.first_word + term.n_words == at
                        and term.n_words < BATCH_WORDS
                        and term.channel == channel
                        and term.weight == weight
                        and term.values == part.values
                    ):
                        term = self.terms + n_terms
                        term[0] = Term(at, 0, channel, weight, part.values)
                        n_terms += 1
                    length = min(end - at, BATCH_WORDS - term.n_words)
                    term.n_words += length
                    at += length
        return n_terms
