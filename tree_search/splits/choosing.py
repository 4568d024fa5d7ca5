"""Choosing the candidate splits of a binned table, within the time and the memory."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.jobs import Settings
from skgrove.tree_search.splits.binned_table import BinnedTable, Spreader
from skgrove.tree_search.splits.binning import DEFAULT_MAX_THRESHOLDS, stopping
from skgrove.tree_search.splits.candidates import Candidates
from skgrove.tree_search.splits.categories import (
    MAX_SINGLE_LEVELS,
    Category,
    SimpleCategory,
)
from skgrove.tree_search.splits.chains import (
    Chain,
    LevelChain,
    ThresholdChain,
    further_sets,
    threshold_chains,
)
from skgrove.tree_search.splits.edges import LARGE_TABLE_CELLS
from skgrove.tree_search.splits.greedy import GreedyTree, Grower, NodeErrors
from skgrove.tree_search.splits.memory import check_chains_fit
from skgrove.tree_search.splits.questions import Question, by_column
from skgrove.tree_search.splits.target import SplitTarget

_SMALL_BIT_TABLE = 1 << 25
_SHALLOW = 4
_TINY_BIT_TABLE = 1 << 19
"""On a table of bits that is small and shallow, or tiny, the solver's kernels build the
greedy tree sooner, and soon improve on CART's."""


def choose_candidates(
    binned: BinnedTable,
    target: SplitTarget,
    settings: Settings,
    *,
    node_errors: NodeErrors | None = None,
    deadline: float | None = None,
    simple_sets: bool = False,
    required: Sequence[Question] = (),
    columns: Collection[int] | None = None,
) -> Candidates:
    """Choose the splits that a search for this target may use.

    With ``node_errors``, large greedy trees are pruned for ``settings.leaf_penalty``;
    the candidates then suit that penalty and any higher one.

    With a ``deadline``, by ``time.perf_counter`` and possibly infinite, it and Ctrl-C
    end the work early, and the caller must heed ``Candidates.stopped``.

    With ``simple_sets``, a set of levels is short and must gain more than chance would
    give it, and an ordered category offers only the cuts of its order.

    The ``required`` questions are candidates whatever they gain, and a tree shows their
    thresholds unchanged. With ``columns``, only those and the required ones are used.
    """
    if required:
        pinned = {(q.column, q.threshold) for q in required if not q.levels}
        binned = replace(binned, pinned=frozenset(pinned))
    if binned.stopped:
        return Candidates.of_tree(binned, [None], binned.stopped, required)
    if required or columns is not None:
        kept = range(len(binned.columns)) if columns is None else columns
        binned = binned.of_columns(list(kept), [q.column for q in required])
    chooser = _Chooser(binned, target, settings, node_errors, simple_sets, required)
    with stopping(binned.reader, deadline) as statuses:
        return chooser.choose()
    trees = chooser.finish_trees()
    tree = trees[0].questions() if trees else [None]
    return Candidates.of_tree(binned, tree, statuses[0], required)


class _Chooser:
    """Grows the greedy trees first, so that there is soon a tree to fall back on."""

    def __init__(
        self,
        binned: BinnedTable,
        target: SplitTarget,
        settings: Settings,
        node_errors: NodeErrors | None,
        simple_sets: bool,
        required: Sequence[Question],
    ) -> None:
        self._binned, self._target, self._settings = binned, target, settings
        self._simple_sets, self._required = simple_sets, required
        self._grower = Grower(binned, target, settings, node_errors)
        self._trees: list[GreedyTree] | None = None
        self._categories: dict[int, Category] = {}
        self._exhaustive = binned.are_bits_exhaustive and not binned.columns.rounded
        self._coarse: dict[tuple[int, bool], NDArray[np.float64]] = {}

    def choose(self) -> Candidates:
        binned, settings = self._binned, self._settings
        # Under other rankings, the greedy tree depends on the candidates.
        ranks_by_gain = settings.always_sort and settings.heuristic != "none"
        small = _SMALL_BIT_TABLE if settings.max_depth <= _SHALLOW else _TINY_BIT_TABLE
        n_bits = binned.n_rows * len(binned.bit_tests.columns)
        check_chains_fit(binned, {}, self._target, settings)
        if binned.binned_columns or (ranks_by_gain and n_bits > small):
            self._grow_trees()
        trees = self.finish_trees()
        chains = self._all_chains(trees) if binned.binned_columns else {}
        if chains:
            check_chains_fit(binned, chains, self._target, settings)
        candidates = Candidates.of_chains(binned, chains)
        candidates.exhaustive = self._exhaustive
        if self._coarse:
            candidates.coarse = self._coarse_splits(candidates)
        if trees and ranks_by_gain:
            greedy = self._grower.trees[-1]
            candidates.start = candidates.greedy = candidates.numbered(
                greedy.questions()
            )
            if trees[0] is not greedy:
                candidates.start = candidates.numbered(trees[0].questions())
        return candidates

    def finish_trees(self) -> list[GreedyTree]:
        """The greedy trees so far, the best first."""
        if self._trees is None:
            self._trees = self._grower.finish()
        return self._trees

    def _grow_trees(self) -> None:
        """CART's tree, and then the heuristic's if that is another."""
        binned, columns = self._binned, self._binned.columns
        with_order = []
        for column in binned.binned_columns:
            if column not in columns.levels or column in columns.ordered:
                with_order.append(column)
            if column in columns.levels and not (
                self._simple_sets and column in columns.ordered
            ):
                kind = SimpleCategory if self._simple_sets else Category
                self._categories[column] = kind(binned, column, self._target)
        if not self._settings.max_depth:
            return
        self._grower.prepare(with_order, self._categories)
        by_entropy = self._target.has_classes and self._settings.heuristic in (
            "information_gain",
            "weighted_entropy",
        )
        is_large = binned.n_rows * len(with_order) > LARGE_TABLE_CELLS
        if not (by_entropy and is_large):
            self._grower.grow(entropy=False)
        if by_entropy:
            self._grower.grow(entropy=True)

    def _all_chains(self, trees: list[GreedyTree]) -> dict[int, list[Chain]]:
        binned, target = self._binned, self._target
        of_trees = (q for tree in trees for q in (*tree.questions(), *tree.ties))
        asked = by_column([*of_trees, *self._required])
        spreader = Spreader(binned, target.weights, target.targets)
        chains: dict[int, list[Chain]] = {}
        for column in binned.binned_columns:
            if column in binned.columns.levels:
                chains[column] = self._category_chains(column, asked[column], spreader)
            else:
                chains[column] = [
                    *self._numeric_chains(column, asked[column], spreader)
                ]
        return chains

    def _numeric_chains(
        self, column: int, asked: list[Question], spreader: Spreader
    ) -> list[ThresholdChain]:
        binned, has_missing = self._binned, self._has_missing(column)
        limit = binned.limit_of(column)
        first_limit = limit or (
            None if column in binned.given else DEFAULT_MAX_THRESHOLDS
        )
        cuts, n_cuts = spreader.spread(column, first_limit)
        chains = threshold_chains(column, cuts, has_missing, asked)
        own = binned.binned_columns[column]
        self._exhaustive &= own.is_exact or own.parts_all_values
        if len(cuts) == n_cuts:
            return chains
        if limit is None:
            self._coarse.update({(column, c.missing_left): c.values for c in chains})
            every, _ = spreader.spread(column, None)
            return threshold_chains(column, every, has_missing, asked)
        # The greedy trees may have asked for all those that were left out.
        self._exhaustive = self._exhaustive and all(
            np.isfinite(chain.values).sum() >= n_cuts for chain in chains
        )
        return chains

    def _has_missing(self, column: int) -> bool:
        """Whether these rows have both missing values and others."""
        binned = self._binned
        if not binned.columns.has_missing[column]:
            return False
        return 0 < binned.binned_columns[column].count_missing() < binned.n_rows

    def _category_chains(
        self, column: int, asked: list[Question], spreader: Spreader
    ) -> list[Chain]:
        columns = self._binned.columns
        limit = self._binned.max_thresholds or DEFAULT_MAX_THRESHOLDS
        cuts, n_cuts = np.empty(0), 0.0
        if column in columns.ordered:
            cuts, n_cuts = spreader.spread(column, max(limit, MAX_SINGLE_LEVELS))
        sets: list[LevelChain] = []
        if category := self._categories.get(column):
            self._exhaustive &= category.has_every_set
            # At depth 1 there is time for every cut, and one of them is the best set.
            sets = category.chains(None if self._settings.max_depth == 1 else limit)
        else:
            self._exhaustive &= n_cuts <= 1
        # In this order, the test that is plainest to read wins a tie.
        return [
            *threshold_chains(column, cuts, self._has_missing(column), asked),
            *sets,
            *further_sets(asked, sets, len(columns.levels[column])),
        ]

    def _coarse_splits(self, candidates: Candidates) -> NDArray[np.intp]:
        is_coarse = np.ones(candidates.splits.n_splits, dtype=bool)
        by_chain = np.split(is_coarse, candidates.splits.n_cuts.cumsum())
        for number, chain in candidates.chains.items():
            if isinstance(chain, ThresholdChain):
                kept = self._coarse.get(
                    (chain.column, chain.missing_left), chain.values
                )
                by_chain[number][:] = False
                by_chain[number][chain.values.searchsorted(kept)] = True
        return np.flatnonzero(is_coarse)
