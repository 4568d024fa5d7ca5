# The nodes and splits of all the trees that may be within a budget.
#
# A node is a set of rows with a depth and, if leaves are limited, an exact number of them.
# The deepest limits go first, so a node has heard from all its parents before it is opened.

cimport cython
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcmp, memcpy, memset

from skgrove.tree_search.solver.runtime.row_sets cimport hash_rows, list_rows
from skgrove.tree_search.solver.search_config cimport ANY, SearchConfig

import numpy as np

from skgrove.tree_search.solver.runtime.memory import OverBudget

cdef enum:
    # What each comes to take, at most, while Python makes a graph of it.
    BYTES_PER_NODE = 160
    BYTES_PER_EDGE = 240


# A node of the graph, apart from its rows.
cdef struct Vertex:
    uint64_t hash
    double budget
    int32_t depth
    int32_t leaves


cdef struct Edge:
    int32_t node
    int32_t split
    int32_t sides[2]


@cython.final
cdef class Explorer:
    """It raises ``OverBudget`` rather than take more than ``room`` bytes.

    With ``skips_pure``, the weights must be by class, and a node of one class is not split.
    """

    cdef ChoiceLister lister
    cdef SearchConfig config
    cdef double room
    cdef bint skips_pure
    cdef Vertex* nodes
    cdef uint64_t* rows  # of each node
    cdef int32_t* slots  # twice as many as there is room for nodes
    cdef Edge* edges
    cdef uint64_t* sides
    cdef readonly Py_ssize_t n_nodes
    cdef Py_ssize_t n_edges, node_capacity, edge_capacity

    def __init__(self, ChoiceLister lister, double room, bint skips_pure):
        self.skips_pure = skips_pure
        self.lister, self.config, self.room = lister, lister.config, room
        self.sides = <uint64_t*>resized(NULL, 16 * self.config.n_words)

    def __dealloc__(self):
        free(self.nodes)
        free(self.rows)
        free(self.slots)
        free(self.edges)
        free(self.sides)

    def explore(self, int depth, sizes, double budget):
        """Start from a root for each number of leaves in ``sizes``; they get the first numbers."""
        cdef Py_ssize_t node
        cdef int level
        for leaves in sizes:
            self._find(self.config.all_rows, depth, leaves, budget)
        with nogil:
            for level in range(depth, 0, -1):
                for node in range(self.n_nodes):
                    if self.nodes[node].depth == level:
                        self._open(node)

    def describe_nodes(self):
        """Each node's depth, and whether it may be a leaf."""
        cdef int32_t[::1] depths = np.empty(self.n_nodes, dtype=np.int32)
        cdef unsigned char[::1] is_free = np.empty(self.n_nodes, dtype=np.uint8)
        cdef Py_ssize_t node
        for node in range(self.n_nodes):
            depths[node], is_free[node] = self.nodes[node].depth, self.nodes[node].leaves == ANY
        return np.asarray(depths), np.asarray(is_free).view(bool)

    def take_edges(self):
        """Four rows: each edge's node, split, left node and right node. Only once."""
        if not self.n_edges:
            return np.empty((4, 0), dtype=np.int32)
        edges = np.asarray(<int32_t[:self.n_edges, :4]><int32_t*>self.edges).T.copy()
        free(self.edges)
        self.edges, self.n_edges, self.edge_capacity = NULL, 0, 0
        return edges

    def sums(self, Py_ssize_t start, Py_ssize_t end):
        """The sums of a range of nodes, of which the last counts the rows."""
        cdef double[:, ::1] out = np.empty((end - start, self.config.statistics.n_sums))
        cdef Py_ssize_t node
        for node in range(start, end):
            self.config.statistics.sum_rows(
                self._rows_of(node), &out[node - start, 0], &self.lister.scratch
            )
        return np.asarray(out)

    def list_rows(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t total):
        """The caller's row numbers in a range of nodes, which have ``total`` in all."""
        cdef int32_t[::1] out = np.empty(total, dtype=np.int32)
        cdef Py_ssize_t node, n = 0
        for node in range(start, end):
            n += list_rows(self._rows_of(node), NULL, 0, self.config.n_rows, &out[n])
        return self.config.statistics.order[np.asarray(out)]

    def ranges(self, const int32_t[::1] nodes, column):
        """In each node, a column's lowest value, its highest, and whether any is missing."""
        cdef const double[::1] values = column[self.config.statistics.order]
        cdef double[:, ::1] out = np.empty((3, nodes.shape[0]))
        cdef int32_t* listed = self.lister.scratch.rows
        cdef Py_ssize_t k, row, n
        cdef double low, high
        cdef bint has_missing
        for k in range(nodes.shape[0]):
            low, high, has_missing = INFINITY, -INFINITY, False
            n = list_rows(self._rows_of(nodes[k]), NULL, 0, self.config.n_rows, listed)
            for row in listed[:n]:
                low = values[row] if values[row] < low else low
                high = values[row] if values[row] > high else high
                has_missing |= isnan(values[row]) != 0
            out[0, k], out[1, k], out[2, k] = low, high, has_missing
            self.lister.clock.tick(3 * n)
        return np.asarray(out)

    cdef inline uint64_t* _rows_of(self, Py_ssize_t node) noexcept nogil:
        return self.rows + node * self.config.n_words

    cdef bint _is_pure(self, Py_ssize_t node) noexcept nogil:
        cdef int k, n_classes = 0
        self.config.statistics.sum_rows(self._rows_of(node), self.lister.sums, &self.lister.scratch)
        for k in range(self.config.statistics.n_weights):
            n_classes += self.lister.sums[k] > 0
        return n_classes == 1

    cdef int _open(self, Py_ssize_t number) except -1 nogil:
        if self.skips_pure and self._is_pure(number):
            return 0
        cdef Vertex node = self.nodes[number]
        cdef Py_ssize_t k, n_words = self.config.n_words
        cdef Py_ssize_t n = self.lister.list_choices(
            self._rows_of(number), node.depth, node.leaves, node.budget
        )
        cdef Choice choice
        cdef Edge edge
        cdef int side
        for k in range(n):
            choice = self.lister.choices[k]
            for side in range(2 if node.leaves != ANY else 0):
                choice.lower[side] = max(
                    choice.lower[side], choice.leaves[side] * self.config.penalty
                )
            if choice.lower[0] + choice.lower[1] > node.budget:
                continue
            self.lister.clock.tick(8 * n_words + 200)
            self.lister.source.split_rows(
                choice.split, self._rows_of(number), self.sides, self.sides + n_words
            )
            edge.node, edge.split = <int32_t>number, choice.split
            for side in range(2):
                edge.sides[side] = self._find(
                    self.sides + side * n_words,
                    node.depth - 1,
                    choice.leaves[side],
                    node.budget - choice.lower[1 - side],
                )
            if self.n_edges == self.edge_capacity:
                self._grow_edges()
            self.edges[self.n_edges] = edge
            self.n_edges += 1
        return self._check_room()

    cdef int _find(
        self, const uint64_t* rows, int depth, int leaves, double budget
    ) except -1 nogil:
        """The number of a node, which is added if it is new, and given at least this budget."""
        cdef Py_ssize_t n_words = self.config.n_words
        depth = min(depth, leaves - 1) if budget >= 2 * self.config.penalty else 0
        if leaves == 1:
            leaves = ANY
        cdef uint64_t hash = hash_rows(rows, n_words, <uint64_t>depth << 32 | leaves)
        cdef Vertex* node
        if self.n_nodes == self.node_capacity:
            self._grow_nodes()
        cdef size_t mask = 2 * self.node_capacity - 1, slot = hash & mask
        while self.slots[slot] >= 0:
            node = self.nodes + self.slots[slot]
            if node.hash == hash and node.depth == depth and node.leaves == leaves:
                if not memcmp(self._rows_of(self.slots[slot]), rows, 8 * n_words):
                    node.budget = max(node.budget, budget)
                    return self.slots[slot]
            slot = (slot + 1) & mask
        self.slots[slot] = <int32_t>self.n_nodes
        self.nodes[self.n_nodes] = Vertex(hash, budget, depth, leaves)
        memcpy(self._rows_of(self.n_nodes), rows, 8 * n_words)
        self.n_nodes += 1
        return self.slots[slot]

    cdef int _check_room(self) except -1 nogil:
        cdef double per_node = BYTES_PER_NODE + 8 * (
            self.config.n_words + 2 * self.config.statistics.n_sums
        )
        cdef double needed = self.n_nodes * per_node + <double>self.n_edges * BYTES_PER_EDGE
        if needed > self.room or max(self.n_nodes, self.n_edges) >= 1 << 28:
            with gil:
                raise OverBudget(needed)
        return 0

    cdef int _grow_edges(self) except -1 with gil:
        self._check_room()
        cdef Py_ssize_t capacity = max(2 * self.edge_capacity, 256)
        self.edges = <Edge*>resized(self.edges, capacity * sizeof(Edge))
        self.edge_capacity = capacity
        return 0

    cdef int _grow_nodes(self) except -1 with gil:
        self._check_room()
        cdef Py_ssize_t node, capacity = max(2 * self.node_capacity, 16)
        cdef size_t slot, mask = 2 * capacity - 1
        self.nodes = <Vertex*>resized(self.nodes, capacity * sizeof(Vertex))
        self.rows = <uint64_t*>resized(self.rows, capacity * 8 * self.config.n_words)
        self.slots = <int32_t*>resized(self.slots, 2 * capacity * sizeof(int32_t))
        self.node_capacity = capacity
        memset(self.slots, -1, 2 * capacity * sizeof(int32_t))
        for node in range(self.n_nodes):
            slot = self.nodes[node].hash & mask
            while self.slots[slot] >= 0:
                slot = (slot + 1) & mask
            self.slots[slot] = <int32_t>node
        return 0


cdef void* resized(void* block, size_t size) except NULL:
    block = realloc(block, size)
    if block == NULL:
        raise MemoryError("The set of trees could not grow. Lower max_memory.")
    return block
