"""Every way for a tree to label a few rows, for goals that tie leaves together."""

from functools import cache

import numpy as np
from oracle import every_split
from skgrove import DemographicParity, MinRecall


def every_labelling(X, max_depth, min_sup=1):
    """Each tree's predictions, and the fewest leaves that give them."""
    splits = every_split(X)

    @cache
    def reachable(rows, depth):
        masks, leaves = [np.array([0, rows])], [np.array([1, 1])]
        for left in {rows & split for split in splits} if depth else ():
            right = rows & ~left
            if min(left.bit_count(), right.bit_count()) >= min_sup:
                (a, m), (b, n) = reachable(left, depth - 1), reachable(right, depth - 1)
                masks.append((a[:, None] | b).ravel())
                leaves.append((m[:, None] + n).ravel())
        masks, leaves = np.concatenate(masks), np.concatenate(leaves)
        order = leaves.argsort()
        masks, firsts = np.unique(masks[order], return_index=True)
        return masks, leaves[order][firsts]

    masks, leaves = reachable((1 << len(X)) - 1, max_depth)
    return masks[:, None] >> np.arange(len(X)) & 1, leaves


def rate(constraint, predicted, y, groups, weights):
    def share(rows):
        return predicted[..., rows] @ weights[rows] / weights[rows].sum()

    if isinstance(constraint, MinRecall):
        return share(y == 1)
    counted = (y == 1) | isinstance(constraint, DemographicParity)
    return abs(share(counted & (groups == 0)) - share(counted & (groups == 1)))


def holds(constraint, rates):
    if isinstance(constraint, MinRecall):
        return rates >= constraint.limit - 1e-11
    return rates <= constraint.limit + 1e-11


def f1_error(predicted, y, weights):
    return (predicted != y) @ weights / ((predicted + y) @ weights)
