"""Choosing the candidate splits of a table, within the time and the memory."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search.solver.problem import FREE_WORK, Settings
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.splits._reader import ColumnReader
from skgrove.tree_search.splits.candidates import Candidates
from skgrove.tree_search.splits.categories import MAX_SINGLE_LEVELS, Category
from skgrove.tree_search.splits.chains import (
    Chain,
    LevelChain,
    Question,
    ThresholdChain,
    by_column,
    of_thresholds,
)
from skgrove.tree_search.splits.greedy import GreedyTree, Grower, NodeErrors
from skgrove.tree_search.splits.guide import Guide
from skgrove.tree_search.splits.memory import check_chains_fit, check_table_fits
from skgrove.tree_search.splits.packing import pack_splits
from skgrove.tree_search.splits.thresholds import Thresholds
from skgrove.tree_search.table.table import Table

DEFAULT_MAX_THRESHOLDS = 32

_SMALL_BIT_TABLE = 1 << 25
_SHALLOW = 4
_TINY_BIT_TABLE = 1 << 19
"""On a table of bits that is small and shallow, or tiny, the solver's kernels build the
greedy tree sooner, and soon improve on CART's."""


def find_candidates(
    table: Table,
    columns: Columns,
    guide: Guide,
    settings: Settings,
    max_thresholds: int | None,
    deadline: float | None = None,
    node_errors: NodeErrors | None = None,
) -> Candidates:
    """Choose the splits that the search may use.

    With a ``deadline``, by ``time.perf_counter`` and possibly infinite, it and Ctrl-C
    end the work early, and the caller must heed ``Candidates.stopped``.

    With ``node_errors``, large greedy trees are pruned for ``settings.leaf_penalty``;
    the candidates then suit that penalty and any higher one.
    """
    limit = None if max_thresholds is None else min(int(max_thresholds), 2**30)
    check_table_fits(table, columns, guide, settings, limit)
    chooser = _Chooser(table, columns, guide, settings, limit, node_errors)
    if deadline is None:
        return chooser.choose(math.inf)
    try:
        return chooser.choose(deadline)
    except OutOfTime:
        status = "time_limit"
    except KeyboardInterrupt:
        status = "interrupted"
    return chooser.salvage(status)


def cut_candidates_back(
    chosen: Candidates,
    table: Table,
    columns: Columns,
    guide: Guide,
    settings: Settings,
    status: str,
) -> Candidates:
    """For when setting up a search of them all was stopped, with this status."""
    return _Chooser(table, columns, guide, settings, None, None).cut_back(
        chosen, status
    )


class _Chooser:
    """Grows the greedy trees first, so that there is soon a tree to fall back on."""

    def __init__(
        self,
        table: Table,
        columns: Columns,
        guide: Guide,
        settings: Settings,
        limit: int | None,
        node_errors: NodeErrors | None,
    ) -> None:
        self.reader = ColumnReader(table)
        self._columns, self._guide = columns, guide
        self._settings, self._limit = settings, limit
        self._n_levels = {c: len(levels) for c, levels in columns.levels.items()}
        self._low, self._high = np.zeros((2, table.n_columns))
        self._grower = Grower(self.reader, guide, settings, node_errors)
        self._trees: list[GreedyTree] | None = None
        self._categories: dict[int, Category] = {}
        self._exhaustive = not columns.rounded
        self._coarse: dict[tuple[int, bool], NDArray[np.float64]] = {}

    def choose(self, deadline: float) -> Candidates:
        low, settings = self._low, self._settings
        self.reader.find_two_values(low, self._high)
        for column in self._n_levels:
            low[column] = np.nan
        bit_columns = (low < self._high).nonzero()[0]
        described = np.isnan(low).nonzero()[0].tolist()
        check_chains_fit(np.ones_like(bit_columns), self._guide, settings)
        of_bits = pack_splits(self.reader, low, bit_columns, {})
        # So far this was reading the table, which is not cut short.
        self.reader.clock.set_deadline(deadline, FREE_WORK)
        # Under other rankings, the greedy tree depends on the candidates.
        ranks_by_gain = settings.always_sort and settings.heuristic != "none"
        small = _SMALL_BIT_TABLE if settings.max_depth <= _SHALLOW else _TINY_BIT_TABLE
        if described or (
            ranks_by_gain and self.reader.n_rows * len(bit_columns) > small
        ):
            self._grow_trees(bit_columns, of_bits.bits, described)
        trees = self._finish_trees()

        if described:
            del of_bits
            candidates = self._pack(bit_columns, self._all_chains(described, trees))
        else:
            candidates = Candidates(
                low, self._high, bit_columns, {}, self._n_levels, of_bits
            )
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

    def salvage(self, status: str) -> Candidates:
        """Only the tests of the best tree so far."""
        self.reader.clock.set_deadline(math.inf)
        trees = self._finish_trees()
        return self._only(trees[0].questions() if trees else [None], status)

    def cut_back(self, chosen: Candidates, status: str) -> Candidates:
        """Only the tests of the first tree of candidates that were chosen before."""
        self._low, self._high = chosen.low, chosen.high
        tree = [None] if chosen.start is None else chosen.questions(chosen.start)
        return self._only(tree, status)

    def _only(self, tree: Sequence[Question | None], status: str) -> Candidates:
        bit_columns = []
        chains: list[Chain] = []
        for column, questions in sorted(by_column(filter(None, tree)).items()):
            if math.isnan(self._low[column]):
                chains += _threshold_chains(column, questions, np.empty(0), False)
                chains += self._further_sets(questions, [])
            else:
                bit_columns.append(column)
        candidates = self._pack(np.array(bit_columns, dtype=np.intp), chains, False)
        candidates.start = candidates.greedy = candidates.numbered(tree)
        candidates.stopped = status
        return candidates

    def _grow_trees(
        self,
        bit_columns: NDArray[np.intp],
        bits: NDArray[np.uint8],
        described: list[int],
    ) -> None:
        """CART's tree, and then the heuristic's if that is another."""
        for column, n_levels in self._n_levels.items():
            self._categories[column] = Category(
                self.reader, column, n_levels, self._guide
            )
        if not self._settings.max_depth:
            return
        numeric = np.array(list(filter(self._has_order, described)), dtype=np.intp)
        self._grower.prepare(self._low, bit_columns, bits, numeric, self._categories)
        self._grower.grow(entropy=False)
        by_entropy = self._settings.heuristic in (
            "information_gain",
            "weighted_entropy",
        )
        if by_entropy and self._guide.has_classes:
            self._grower.grow(entropy=True)

    def _finish_trees(self) -> list[GreedyTree]:
        if self._trees is None:
            self._trees = self._grower.finish()
        return self._trees

    def _has_order(self, column: int) -> bool:
        return column not in self._n_levels or column in self._columns.ordered

    def _all_chains(self, described: list[int], trees: list[GreedyTree]) -> list[Chain]:
        asked = by_column(
            question
            for tree in trees
            for question in (*filter(None, tree.questions()), *tree.ties)
        )
        thresholds = Thresholds(self.reader, self._guide, len(self._low))
        chains: list[Chain] = []
        for column in described:
            if column in self._categories:
                chains += self._category_chains(column, asked[column], thresholds)
            else:
                chains += self._numeric_chains(column, asked[column], thresholds)
        return chains

    def _numeric_chains(
        self, column: int, asked: list[Question], thresholds: Thresholds
    ) -> list[ThresholdChain]:
        spread = thresholds.spread(column, self._limit or DEFAULT_MAX_THRESHOLDS)
        has_missing = self._has_missing(column)
        chains = _threshold_chains(column, asked, spread.values, has_missing)
        if self._limit is None:
            if len(spread.values) == spread.n_thresholds:
                return chains
            self._coarse.update({(column, c.missing_left): c.values for c in chains})
            return _threshold_chains(column, [], thresholds.every(column), has_missing)
        # The greedy trees may have asked for all those that were left out.
        self._exhaustive &= all(
            np.isfinite(chain.values).sum() >= spread.n_thresholds for chain in chains
        )
        if spread.is_thin:  # Alone, a cut takes a bit a row; a longer chain takes 32.
            return [
                chain._replace(values=chain.values[cut : cut + 1])
                for chain in chains
                for cut in range(chain.n_cuts)
            ]
        return chains

    def _has_missing(self, column: int) -> bool:
        """Whether these rows have both missing values and others."""
        if not self._columns.has_missing[column]:
            return False
        return 0 < np.isnan(self.reader.values(column)).sum() < self.reader.n_rows

    def _category_chains(
        self, column: int, asked: list[Question], thresholds: Thresholds
    ) -> list[Chain]:
        category, limit = (
            self._categories[column],
            self._limit or DEFAULT_MAX_THRESHOLDS,
        )
        self._exhaustive &= category.has_every_set
        cuts = np.empty(0)
        if column in self._columns.ordered:
            cuts = thresholds.spread(column, max(limit, MAX_SINGLE_LEVELS)).values
        # At depth 1 there is time for every cut, and one of them is the best set.
        sets = category.chains(None if self._settings.max_depth == 1 else limit)
        # In this order, the test that is plainest to read wins a tie.
        return [
            *_threshold_chains(column, asked, cuts, self._has_missing(column)),
            *sets,
            *self._further_sets(asked, sets),
        ]

    def _further_sets(
        self, asked: list[Question], chains: list[LevelChain]
    ) -> list[LevelChain]:
        """The sets of levels that are asked and have no chain to themselves."""
        wanted = {question for question in asked if question.levels}
        if wanted:
            wanted -= {chain.question(0) for chain in chains if chain.n_cuts == 1}
        return [
            LevelChain.asking(question, self._n_levels[question.column])
            for question in sorted(wanted, key=lambda q: (len(q.levels), q))
        ]

    def _pack(
        self, bit_columns: NDArray[np.intp], chains: list[Chain], must_fit: bool = True
    ) -> Candidates:
        if must_fit:
            n_cuts = np.array(
                [1] * len(bit_columns) + [c.n_cuts for c in chains], np.intp
            )
            check_chains_fit(n_cuts, self._guide, self._settings)
        own_columns = np.array([chain.column for chain in chains], dtype=np.intp)
        chain_columns = np.sort(np.concatenate([bit_columns, own_columns]))
        numbers = np.flatnonzero(np.isnan(self._low[chain_columns])).tolist()
        numbered = dict(zip(numbers, chains, strict=True))
        splits = pack_splits(self.reader, self._low, chain_columns, numbered)
        return Candidates(
            self._low, self._high, chain_columns, numbered, self._n_levels, splits
        )

    def _coarse_splits(self, candidates: Candidates) -> NDArray[np.intp]:
        is_coarse = np.ones(candidates.splits.n_splits, dtype=bool)
        by_chain = np.split(is_coarse, candidates.splits.n_cuts.cumsum())
        for number, chain in candidates.chains.items():
            if isinstance(chain, ThresholdChain) and chain.column not in self._n_levels:
                kept = self._coarse.get(
                    (chain.column, chain.missing_left), chain.values
                )
                by_chain[number][:] = False
                by_chain[number][chain.values.searchsorted(kept)] = True
        return np.flatnonzero(is_coarse)


def _threshold_chains(
    column: int, asked: list[Question], values: NDArray[np.float64], has_missing: bool
) -> list[ThresholdChain]:
    """These thresholds and those that are asked, with missing values right, then left.

    With missing values, the first chain also sets them against all others.
    """
    sides = (np.append(values, np.inf), values) if has_missing else (values, values[:0])
    chains = []
    for missing_left, own in zip((False, True), sides, strict=True):
        if further := [q.threshold for q in of_thresholds(asked, missing_left)]:
            own = np.union1d(own, further)
        if len(own):
            chains.append(
                ThresholdChain(column, np.ascontiguousarray(own), missing_left)
            )
    return chains
