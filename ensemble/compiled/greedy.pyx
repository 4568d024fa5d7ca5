"""The greedy loop and the swaps that follow it. Each metric is an included file."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN

import numpy as np

include "metric.pxi"
include "accuracy.pxi"
include "log_loss.pxi"
include "residuals.pxi"
include "roc_auc.pxi"


def own_scores(Metric metric not None):
    """Score each member alone."""
    cdef double[::1] scores = np.empty(metric.n_members)
    cdef Py_ssize_t member
    with nogil:
        metric.reset()
        for member in range(metric.n_members):
            scores[member] = metric.score_with(member)
    return np.asarray(scores)


def grow(
    Metric metric not None,
    const Py_ssize_t[::1] candidates,
    const Py_ssize_t[::1] initial,
    Py_ssize_t n_rounds,
    max_members=None,
):
    """Take the initial members, then the best candidate in each round.

    Once there are ``max_members`` distinct members, only those are candidates.
    Returns the members in order and the score after each. A round in which every
    candidate scores NaN has nothing to add, and ends the run.
    """
    cdef Py_ssize_t step, member
    cdef double score = NAN
    order, scores, chosen = [], [], set()
    with nogil:
        metric.reset()
    for step in range(initial.shape[0] + n_rounds):
        with nogil:
            if step < initial.shape[0]:
                member = initial[step]
                score = metric.score_with(member)
            else:
                member = metric.best(candidates, &score)
            if member < 0:
                break
            metric.add(member, 1)
        order.append(member)
        scores.append(score)
        chosen.add(member)
        if len(chosen) == max_members:
            candidates = np.array(sorted(chosen), dtype=np.intp)
        PyErr_CheckSignals()
    return order, scores


def best_swap(
    Metric metric not None,
    const Py_ssize_t[::1] candidates,
    const Py_ssize_t[::1] staying,
    const double[::1] shares,
):
    """Find the candidate that does best in the place of a member that leaves.

    ``shares`` are the weights of the members that stay, over the weight of the one that
    leaves. Returns the candidate and its score; -1 if all score NaN.
    """
    cdef Py_ssize_t k, newcomer
    cdef double score = NAN
    with nogil:
        metric.reset()
        for k in range(staying.shape[0]):
            metric.add(staying[k], shares[k])
        newcomer = metric.best(candidates, &score)
    return newcomer, score


def score_of(Metric metric not None, const Py_ssize_t[::1] order):
    """The score of these members, rounded as if `grow` had taken them in this order."""
    cdef Py_ssize_t k, last = order.shape[0] - 1
    cdef double score
    with nogil:
        metric.reset()
        for k in range(last):
            metric.add(order[k], 1)
        score = metric.score_with(order[last])
    return score
