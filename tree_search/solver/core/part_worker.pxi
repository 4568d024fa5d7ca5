"""Searches some of the splits of a job's top node, so that machines can share the job."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from skgrove.tree_search.solver.core.cache cimport Task
from skgrove.tree_search.solver.core.frame cimport Frame

import numpy as np

from skgrove.tree_search.solver.jobs import Lead


@cython.final
cdef class PartWorker:
    """Holds one job's top node open in a worker, which must run no other job meanwhile.

    A split is named by its position in the order of visit. Nothing is stored for the
    top node itself: only what is learned below it reaches the cache.
    """

    cdef Worker worker
    cdef Frame frame
    cdef readonly object is_settled
    """For each position of the last part, also if that was stopped."""

    def __init__(self, Worker worker):
        self.worker, self.is_settled = worker, False

    @property
    def clock(self):
        return self.worker.clock

    def open(self, job, bint even_if_solved=False):
        """Load and sort the job's top node. False if the search does not branch there."""
        cdef Worker worker = self.worker
        cdef Task* task = &worker.root
        cdef double leaf_cost
        self.frame = None
        worker.run(job._replace(upper=-INFINITY), None)  # It only fills in the task.
        if task.height <= (2 if worker.config.has_depth_two else 1):
            return False
        if task.is_solved and not even_if_solved:
            return False
        if worker.frames[task.level][0] == NULL:
            worker._make_frame(task.level, 0)
        cdef Frame frame = <Frame>worker.frames[task.level][0]
        with nogil:
            leaf_cost = worker._leaf_cost(task)
            frame.load(task, worker.source, worker.sums, &worker.scratch)
            worker._look_ahead(frame, task)
            frame.sort()
            worker.rule_budgets.describe(frame.splits, task.level, leaf_cost, &frame.node)
        frame.best_cost, frame.best_position = min(leaf_cost, job.upper), -1
        self.frame = frame
        return True

    def run(self, part, on_tree):
        """Settle a part's splits, as ``Worker.run`` does a job."""
        # This machine may have solved the node, and the client not have heard of it.
        if not self.open(part.job, even_if_solved=True):
            raise ValueError("This job cannot be divided.")
        cdef Worker worker = self.worker
        cdef Frame frame = self.frame
        cdef const Py_ssize_t[::1] positions = part.positions
        if part.positions.max() >= frame.splits.size:
            raise ValueError("The machines of a search disagree on a node's splits.")
        self.is_settled = np.zeros(len(positions), dtype=bool)
        cdef uint8_t[::1] is_settled = self.is_settled.view(np.uint8)
        cdef Py_ssize_t k, attempt
        self.raise_bounds(part.bounds)
        frame.best_cost, frame.best_position = part.lead
        worker.on_tree = on_tree
        try:
            with nogil:
                # The first attempt puts off the splits that other threads are working on.
                for attempt in range(2):
                    for k in range(positions.shape[0]):
                        if not is_settled[k]:
                            is_settled[k] = not worker._visit(
                                frame, &worker.root, positions[k], attempt == 0
                            )
        finally:
            worker.on_tree = None

    @property
    def is_open(self):
        return self.frame is not None

    @property
    def lead(self):
        return Lead(self.frame.best_cost, self.frame.best_position)

    @property
    def tree(self):
        """The tree of ``lead``, if the last part improved on the lead that it was given."""
        return self.worker._partial_tree()

    def could_beat(self, lead):
        """For each position, whether the bounds leave its split a chance."""
        cdef Frame frame = self.frame
        cdef uint8_t[::1] could = np.zeros(frame.splits.size, dtype=np.uint8)
        cdef Py_ssize_t position
        frame.best_cost, frame.best_position = lead
        for position in range(frame.splits.size):
            could[position] = (
                frame.splits.bound(frame.splits.visit_order[position], frame.leaves)
                < self.worker._cost_to_beat(frame, position)
            )
        return np.asarray(could).view(bool)

    def bounds(self):
        """The proven bounds on the sides, by side, layer and split number."""
        cdef Frame frame = self.frame
        cdef double[:, :, ::1] bounds = np.zeros((2, frame.splits.n_layers, frame.config.n_splits))
        cdef int side, layer
        cdef Py_ssize_t k
        for side in range(2):
            for layer in range(frame.splits.n_layers):
                for k in range(frame.splits.size):
                    bounds[side, layer, frame.splits.split[k]] = (
                        frame.splits.side_bound(side, layer + 1, k)[0]
                    )
        return np.asarray(bounds)

    def raise_bounds(self, const double[:, :, ::1] bounds):
        """Take in the ``bounds`` that another worker has for the same job."""
        cdef Frame frame = self.frame
        cdef int side, layer
        cdef Py_ssize_t k
        cdef double* known
        if bounds.shape[1] != frame.splits.n_layers or bounds.shape[2] != frame.config.n_splits:
            raise ValueError("These bounds are another job's.")
        for side in range(2):
            for layer in range(frame.splits.n_layers):
                known = frame.splits.side_bound(side, layer + 1, 0)
                for k in range(frame.splits.size):
                    known[k] = max(known[k], bounds[side, layer, frame.splits.split[k]])

    def note_progress(self):
        """Raises Restart if a rule ends the pass."""
        self.worker.rule_budgets.note_progress()
