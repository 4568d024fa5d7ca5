"""The plain engines that bound a steered search, and solve what it leaves free."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.core.engine import Engine
from skgrove.tree_search.solver.costs import MIB
from skgrove.tree_search.solver.driver.strategy import Run
from skgrove.tree_search.solver.jobs import ANY, LEAF, Job, Path
from skgrove.tree_search.solver.problem import Problem
from skgrove.tree_search.solver.runtime.memory import OverBudget
from skgrove.tree_search.solver.splits import IN_BITS, Splits
from skgrove.tree_search.solver.steering import State, Steering

Relaxed = tuple[float, tuple[int, ...] | None]
"""A lower bound on a subtree, and a tree of that cost if one was found."""

_NO_BOUND: Relaxed = 0.0, None

_MOST_GROUP_ENGINES = 8

_SHARE_FOR_GROUPS = 1 / 3
"""The share of the engines' memory that those of the groups have between them."""

_LEAST_SHARE_OF_SPLITS = 0.6
"""The engine of all columns is asked only if a path may use this share of the splits.
Otherwise its bound is weak, and takes longer than the steered search would."""


class _Plain:
    """An engine over some of the splits, with their numbers in the whole problem."""

    def __init__(self, engine: Engine, problem: Problem, numbers: NDArray[np.intp]):
        self.engine, self.problem = engine, problem
        self._whole_numbers = np.append(numbers, LEAF)
        self._own_numbers = {split: own for own, split in enumerate(numbers.tolist())}

    def solve(
        self, run: Run, path: Path, depth: int, leaves: int, upper: float
    ) -> Relaxed:
        engine, config = self.engine, self.engine.config
        depth = min(depth, engine.n_splits - len(path))
        # An engine has room only for the trees that could be best without steering.
        if not 0 < depth <= config.max_depth - len(path):
            return _NO_BOUND
        leaves = ANY if config.max_leaves == ANY else min(leaves, config.max_leaves)
        path = tuple((self._own_numbers[split], side) for split, side in path)
        upper = math.ceil(max(upper, 0) / config.loss.quantum) * config.loss.quantum
        job = Job(path, depth, leaves, upper, [math.inf])
        outcome = engine.run(job, lambda _: None, run.report)
        if outcome.partial_tree is None:
            return outcome.budgeted_lower, None
        tree = engine.builder.complete(outcome.partial_tree, depth, path)
        return tree.cost, tuple(self._whole_numbers[tree.splits].tolist())


class Engines:
    """One engine has all the columns. A few groups get their own when first needed."""

    def __init__(
        self, problem: Problem, steering: Steering, mebibytes: float, deadline: float
    ) -> None:
        groups, self._steering = steering.interactions.groups, steering
        self._waiting = set(groups if 1 < len(groups) <= _MOST_GROUP_ENGINES else ())
        for_groups = mebibytes * _SHARE_FOR_GROUPS * bool(self._waiting)
        self._group_mebibytes = for_groups / len(groups)
        settings = replace(problem.settings, max_memory=mebibytes - for_groups)
        plain = replace(problem, settings=settings, rules=tuple, steering=None)
        room, splits = settings.max_memory * MIB, problem.splits
        self.whole = Engine(splits, problem.new_loss(), settings, (), room, deadline)
        self._whole = _Plain(self.whole, plain, np.arange(splits.n_splits))
        self._by_group: dict[frozenset[int], _Plain] = {}
        counts = np.bincount(steering.columns, minlength=len(steering.costs))
        least = _LEAST_SHARE_OF_SPLITS * splits.n_splits
        self._wide_groups = {own for own in groups if counts[list(own)].sum() >= least}
        self._working: tuple[Run, ExitStack, set[_Plain]] | None = None

    @contextmanager
    def working(self, run: Run) -> Iterator[None]:
        """Within this, ``relax`` uses the engines, with threads and a cluster."""
        with ExitStack() as stack:
            stack.enter_context(run.working(self.whole, self._whole.problem))
            self._working = run, stack, {self._whole}
            try:
                yield
            finally:
                self._working = None

    def relax(
        self, path: Path, state: State, depth: int, leaves: int, upper: float
    ) -> Relaxed:
        """The best subtree below ``upper`` if columns cost nothing and mix freely."""
        if self._working is None:
            return _NO_BOUND
        run, stack, started = self._working
        plain = self._plain_for(state, depth, run.control.deadline)
        if plain is None:
            return _NO_BOUND
        if plain not in started:
            stack.enter_context(run.working(plain.engine, plain.problem))
            started.add(plain)
        return plain.solve(run, path, depth, leaves, upper)

    def counters(self) -> Counter[str]:
        counters: Counter[str] = Counter()
        for plain in self._whole, *self._by_group.values():
            counters.update(plain.engine.counters())
        return counters

    def close(self) -> None:
        for plain in self._whole, *self._by_group.values():
            plain.engine.close()

    def _plain_for(self, state: State, depth: int, deadline: float) -> _Plain | None:
        if len(state.groups) == 1:
            (group,) = state.groups
            if group in self._waiting:
                self._build(group, deadline)
            if group in self._by_group:
                return self._by_group[group]
        most = self._steering.interactions.most or ANY
        is_wide = not self._wide_groups.isdisjoint(state.groups)
        return self._whole if is_wide and len(state.used) + depth <= most else None

    def _build(self, group: frozenset[int], deadline: float) -> None:
        whole = self._whole.problem
        is_kept = np.isin(self._steering.columns, list(group))
        splits = _of_chains(whole.splits, is_kept[whole.splits.n_cuts.cumsum() - 1])
        settings = replace(whole.settings, max_memory=self._group_mebibytes)
        problem = replace(
            whole, splits=splits, settings=settings, start=None, coarse=None
        )
        loss, room = self.whole.config.loss, settings.max_memory * MIB
        try:
            engine = Engine(splits, loss, settings, (), room, deadline)
            self._by_group[group] = _Plain(engine, problem, np.flatnonzero(is_kept))
        except OverBudget:
            pass  # The steered search can do without it.
        self._waiting.remove(group)


def _of_chains(splits: Splits, is_kept: NDArray[np.bool_]) -> Splits:
    is_bit = splits.chain_columns == IN_BITS
    bits = splits.unpacked_bits()[:, is_kept[is_bit]]
    return Splits(
        splits.n_cuts[is_kept],
        np.ascontiguousarray(np.packbits(bits, axis=1, bitorder="little")),
        splits.columns,
        splits.chain_columns[is_kept],
        tuple(splits.ranks[k] for k in np.flatnonzero(is_kept[~is_bit])),
    )
