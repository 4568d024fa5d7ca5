"""Good trees early: short searches, each of one subtree of the best tree so far.

A depth-first proof can spend hours under its first split, so these come before it. Each
function yields its searches in an order that does not depend on the clock, and looks at
the tree again after each.
"""

import math
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from skgrove.tree_search.solver import costs
from skgrove.tree_search.solver.jobs import ANY, LEAF, Path
from skgrove.tree_search.solver.strategies.additive.incumbent import Incumbent

_GROWTH = 4
"""Each round of widening may try this many times the paths of the round before."""

_DESCENT_GROWTH = 7
"""Each descent tries this many times the splits of a node that the one before did."""


class Attempt(NamedTuple):
    """A search of one subtree, with a budget of discrepancies."""

    incumbent: Incumbent
    path: Path
    budget: float
    is_greedy_below: bool = False
    depth: int = ANY


def improve_tree(
    best: Incumbent, levels: range, root_budget: Callable[[], float] = lambda: math.inf
) -> Iterator[Attempt | None]:
    """All the searches that precede a proof, of the subtrees at these levels.

    None says to wait until the rules' budget at the root has grown.
    """
    if 0 in levels and _is_proof_quick(best):
        return
    if 0 in levels and _branching_levels(best) > 2:
        yield from _descend(best)
    yield from _widen(best, levels, root_budget)


def deepen(best: Incumbent, proven: Callable[[int], None]) -> Iterator[Attempt | None]:
    """Do what a search of each smaller depth would, so that none finds more.

    ``proven(depth)`` hears that no tree of that depth beats the best.
    """
    start = best.tree.splits
    for depth in range(2, best.depth):
        shallow = Incumbent(best.engine, start, depth, best.leaves)
        yield from improve_tree(shallow, all_levels(shallow))
        yield Attempt(best, (), math.inf, depth=depth)
        proven(depth)
        start = shallow.tree.splits


def all_levels(best: Incumbent) -> range:
    """Where a subtree may be worth a search."""
    return range(_branching_levels(best) + bool(best.engine.config.free_levels))


def _branching_levels(best: Incumbent) -> int:
    return best.depth - best.engine.config.free_levels


def _is_proof_quick(best: Incumbent) -> bool:
    engine, n_levels = best.engine, _branching_levels(best)
    n_rows = engine.config.loss.statistics.n_rows
    return engine.config.has_depth_two and costs.is_proof_quick(
        engine.width, n_levels, engine.n_splits, n_rows
    )


def _descend(best: Incumbent) -> Iterator[Attempt]:
    """From the top down, keep the split whose greedy completion is best.

    Each descent tries more splits at a node. It starts afresh, because a new top split
    with greedy subtrees would seldom beat subtrees that have been improved.
    """
    leaf, most = np.array([LEAF], dtype=np.int32), best.engine.width
    for width in (_DESCENT_GROWTH**number for number in count()):
        width = most if 3 * width > most else width
        trial = Incumbent(best.engine, leaf, best.depth, best.leaves)
        for level in range(_branching_levels(best) if width > 1 else 1):
            if not (paths := trial.tree.paths_at(level)):
                break
            for path in paths:
                yield Attempt(trial, path, width - 1, is_greedy_below=True)
        best.offer(trial.tree)
        if width == most:
            return


def _widen(
    best: Incumbent, levels: range, root_budget: Callable[[], float]
) -> Iterator[Attempt | None]:
    """Round by round, search each subtree from the top down along more paths."""
    n_levels, width = _branching_levels(best), best.engine.width
    done: dict[Path, float] = {}
    # A round tries only a small share of the paths that the proof will.
    n_paths, most_paths = 1, costs.paths_of_proof(width, n_levels) / costs.PRUNING
    while n_levels >= 2 and levels and n_paths <= most_paths:
        while root_budget() <= _largest_budget(n_levels, n_paths, width) < math.inf:
            yield None
        for level in levels:
            if not (paths := best.tree.paths_at(level)):
                break
            budget = _largest_budget(n_levels - level, n_paths, width)
            for path in reversed(paths):
                if done.get(path, -1) < budget:
                    yield Attempt(best, path, budget)
                    done[path] = budget
        n_paths *= _GROWTH


def _largest_budget(n_levels: int, n_paths: int, width: int) -> float:
    """The most discrepancies that allow no more paths than this."""
    if width**n_levels <= n_paths:
        return math.inf
    estimate = math.exp((math.log(n_paths) + math.lgamma(n_levels + 1)) / n_levels)
    budget = max(0, int(estimate) - n_levels - 1)
    while math.comb(budget + 1 + n_levels, n_levels) <= n_paths:
        budget += 1
    return budget
