# The small records of the steered search; branching.pxd describes their fields.

cimport cython
from libc.math cimport INFINITY

import numpy as np


@cython.final
cdef class Terms:
    def __init__(self, steering, state, firsts, double unit):
        prices, forced = steering.prices(state) / unit, state.forced
        by_chain = prices[steering.columns[firsts[: len(firsts) - 1]]]
        is_open = by_chain < INFINITY
        self.state, self.prices, self.following = state, prices, {}
        self.least_price = by_chain.min(initial=INFINITY)
        self.most_price = by_chain[is_open].max(initial=0)
        most, widest = steering.interactions.most, max(map(len, state.groups))
        is_one_set = len(state.groups) == 1 and widest <= (most or widest)
        self.is_plain = is_one_set and not self.most_price
        self.is_forced, self.least_leaves = forced is not None, 1
        if self.is_forced:
            self.least_depth, self.least_leaves = forced.depth, forced.n_leaves
            is_wanted = np.zeros(len(steering.columns), dtype=np.uint8)
            is_wanted[list(forced.tests)] = True
            self.is_wanted = is_wanted
        self.chains = np.flatnonzero(is_open)


@cython.final
@cython.no_gc
cdef class Answer:
    pass


cdef Answer new_answer(double cost, tuple tree):
    cdef Answer answer = Answer.__new__(Answer)
    answer.lower = answer.cost = cost
    answer.tree = tree
    return answer


cdef inline int most_leaves(int depth) noexcept nogil:
    return 1 << min(depth, 30)
