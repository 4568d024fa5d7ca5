"""The set that ``near_optimal_trees`` returns."""

import itertools
import operator
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._format import FORMAT_VERSION, check_format_version
from skgrove.tree_search.fitting.base import objective_of, with_tree
from skgrove.tree_search.fitting.shrinkage import shrink
from skgrove.tree_search.fitting.targets import Target
from skgrove.tree_search.solver.strategies.listing.counting import Count
from skgrove.tree_search.solver.strategies.listing.graph import Pick
from skgrove.tree_search.solver.strategies.listing.ranking import Ranking
from skgrove.tree_search.solver.strategies.listing.strategy import ROUNDING
from skgrove.tree_search.table import column_index, encode_table
from skgrove.tree_search.tree_sets._reach import Reach
from skgrove.tree_search.tree_sets.building import Contents
from skgrove.tree_search.tree_sets.parts import build_tree
from skgrove.tree_search.tree_sets.pickling import as_plain, from_plain
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A tree further on than this from those already listed is found by counting.
_MOST_RANKS_TO_LIST = 2000
_MOST_COLUMNS_DRAWN = 30
_ROWS_AT_A_TIME = 4096


class TreeSet:
    """All the trees whose objective is within a bound, best first.

    ``near_optimal_trees`` makes it. Iteration, indexing and slices give ordinary fitted
    estimators, each made when it is asked for. Their ``objective_`` is ``train_error_``
    plus ``leaf_penalty`` for each leaf, and their ``status_`` is ``"optimal"`` or
    ``"near_optimal"``. The summaries never list the trees.

    Attributes
    ----------
    complete : bool
        Whether the set is proven to hold every tree that was asked for.
    max_objective : float or None
        The set holds all trees up to this objective. It is below the bound asked for if
        time or memory ran out. It is None if no bound could be finished, and then the
        set holds just the best tree that was found.
    optimum : float or None
        The least objective of any tree, whichever columns it tests; None if unproven.

    Examples
    --------
    >>> from skgrove import DL85Classifier
    >>> X, y = [[0, 0], [0, 0], [1, 1], [1, 0], [1, 1]], [0, 0, 1, 1, 1]
    >>> trees = DL85Classifier(max_depth=1).near_optimal_trees(X, y, max_objective=1)
    >>> trees.count, [tree.objective_ for tree in trees]
    (2, [0.0, 1.0])
    >>> trees.without([0])[0].objective_
    1.0
    """

    def __init__(
        self,
        contents: Contents,
        best: Any,
        labeller: Target | None,
        max_objective: float | None,
        complete: bool,
    ) -> None:
        self._contents, self._best, self._labeller = contents, best, labeller
        self.max_objective, self.complete = max_objective, complete
        self.optimum = objective_of(best) if best.status_ == "optimal" else None

    @property
    def count(self) -> int | None:
        """The exact number of trees.

        It is None if the objectives are real numbers of too many different values; see
        ``count_bounds``.
        """
        low, high = self.count_bounds
        return low if low == high else None

    @property
    def count_bounds(self) -> tuple[int, int]:
        """Proven bounds on the number of trees; both are ``count`` if that is known."""
        return self._count.bounds if self else (0, 0)

    def __bool__(self) -> bool:
        return not self._contents.graph.is_empty

    def __len__(self) -> int:
        if self.count is None:
            raise TypeError("This TreeSet has no exact length; see count_bounds.")
        return self.count

    def __iter__(self) -> Iterator[Any]:
        picks = map(Ranking(self._contents.graph).by_rank, itertools.count())
        return map(self._estimator, itertools.takewhile(bool, picks))  # type: ignore[arg-type]

    @overload
    def __getitem__(self, index: slice) -> Sequence[Any]: ...
    @overload
    def __getitem__(self, index: int) -> Any: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return _Slice(self, self._ranks(index))
        rank = operator.index(index)
        rank += self._exact_count() if rank < 0 else 0
        pick = self._pick(rank) if rank >= 0 else None
        if pick is None:
            raise IndexError(f"This TreeSet has no tree number {index}.")
        return self._estimator(pick)

    def sample(self, n: int, random_state: Any = None) -> list[Any]:
        """Draw trees uniformly and independently, so that one may come twice.

        Parameters
        ----------
        n : int
            How many to draw.
        random_state : int, RandomState or None, default=None
            The seed.

        Returns
        -------
        list
            Fitted estimators.
        """
        if not isinstance(n, Integral) or isinstance(n, bool) or n < 0:
            raise ValueError(f"n must be an integer of at least 0; got {n!r}.")
        self._require_trees()
        # Python's generator draws integers of any size.
        draw = random.Random(check_random_state(random_state).bytes(16)).randrange
        graph, histogram = self._contents.graph, self._count.histogram
        picks = (histogram.by_number(draw(histogram.total)) for _ in itertools.count())
        # A histogram of rounded costs also holds a few trees from beyond the bound.
        within = (pick for pick in picks if graph.regret_of(pick) <= graph.slack)
        return [self._estimator(pick) for pick in itertools.islice(within, n)]

    def without(self, columns: Any) -> "TreeSet":
        """Keep the trees that never test these columns.

        Parameters
        ----------
        columns : str, int or list of them
            Names or positions.

        Returns
        -------
        TreeSet
            Those trees, under the same bound. It may be empty.
        """
        is_one = isinstance(columns, str) or not isinstance(columns, Iterable)
        known = self._contents.columns
        positions = [
            column_index(c, known, "columns")
            for c in ([columns] if is_one else columns)
        ]
        graph = self._contents.graph.without(np.isin(self._option_columns, positions))
        contents = self._contents._replace(graph=graph)
        return TreeSet(
            contents, self._best, self._labeller, self.max_objective, self.complete
        )

    def feature_usage(self) -> NDArray[np.float64]:
        """Give, for each column, the share of the trees that test it.

        If ``count`` is None, the shares are those of a set that is larger by at most
        the width of ``count_bounds``. Shares of 0 and 1 are still exact.

        Returns
        -------
        ndarray of shape (n_features,)
            The shares, in the order of the columns.
        """
        self._require_trees()
        usage, columns = np.zeros(self._best.n_features_in_), self._option_columns
        for column in np.unique(columns[columns >= 0]).tolist():
            usage[column] = self._count.share_with(columns == column)
        return usage

    def prediction_range(
        self, X: Any
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Give each row's lowest and highest prediction over all the trees.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that the trees were fitted on.

        Returns
        -------
        low, high : ndarray
            Shaped as the result of a classifier's ``predict_proba``, or of a
            regressor's ``predict``. For a policy, they are each action's mean reward.
        """
        self._require_trees()
        graph, nodes, tests, columns, _ = self._contents
        table = encode_table(self._best, X, columns, self._option_columns)
        if table.pending_check is not None:
            table.pending_check()
        reach = Reach(graph, nodes, tests, self._best.shrinkage)
        used, positions = np.unique(tests.feature.clip(0), return_inverse=True)
        parts = []
        for _, block, where in table.row_blocks(used):
            for start in range(0, len(block), _ROWS_AT_A_TIME):
                codes = block[start : start + _ROWS_AT_A_TIME, where]
                parts.append(reach.ranges(np.array(codes, float, order="C"), positions))
        ranges = np.concatenate(parts, axis=1)
        low, high = (
            ranges
            if is_classifier(self._best) or ranges.shape[2] > 1
            else ranges[:, :, 0]
        )
        return low, high

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw ``feature_usage`` for the most used columns, up to 30 of them.

        Parameters
        ----------
        ax : matplotlib Axes or None, default=None
            Where to draw; by default, in a new figure.

        Returns
        -------
        matplotlib Axes
            The axes drawn on.
        """
        usage = self.feature_usage()
        shown = np.argsort(-usage, kind="stable")[:_MOST_COLUMNS_DRAWN]
        if ax is None:
            from matplotlib import pyplot

            size = 6.4, 1.2 + 0.25 * len(shown)
            ax = pyplot.subplots(figsize=size, layout="constrained")[1]
        names = self._contents.columns.names or [f"x{k}" for k in range(len(usage))]
        bars = ax.barh(range(len(shown)), 100 * usage[shown])
        ax.bar_label(bars, list(map(_percent, usage[shown])), padding=3)
        ax.set_yticks(range(len(shown)), [names[k] for k in shown], parse_math=False)
        ax.set(xlim=(0, 112), ylim=(len(shown) - 0.4, -0.6), title=self._size())
        ax.set_xlabel("trees that test the column (%)")
        return ax

    def __repr__(self) -> str:
        graph, words = self._contents.graph, [self._size()]
        if self:
            words.append(f"objective from {graph.least * self._contents.step:.6g}")
        if self.max_objective is not None:
            words.append(f"bound {self.max_objective:.6g}")
        words.append("complete" if self.complete else "incomplete")
        return f"TreeSet({', '.join(words)})"

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "contents": as_plain(self._contents),
            "best": self._best,
            "labeller": self._labeller,
            "max_objective": self.max_objective,
            "complete": self.complete,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        check_format_version(state.pop("format_version"))
        TreeSet.__init__(self, from_plain(state.pop("contents")), **state)

    @cached_property
    def _count(self) -> Count:
        return Count(self._contents.graph)

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self._contents.graph)

    @property
    def _option_columns(self) -> NDArray[np.intp]:
        return self._contents.tests.feature[self._contents.graph.test]

    def _size(self) -> str:
        low, high = self.count_bounds
        if low != high:
            return f"{low:,} to {high:,} trees"
        return "1 tree" if low == 1 else f"{low:,} trees"

    def _require_trees(self) -> None:
        if not self:
            raise ValueError("This TreeSet is empty.")

    def _exact_count(self) -> int:
        if self.count is None:
            raise ValueError(
                "This TreeSet has no exact count, so it cannot be indexed from its end."
            )
        return self.count

    def _ranks(self, index: slice) -> range:
        ranks = range(*index.indices(1 << 4096))
        is_from_start = (index.start or 0) >= 0 and ranks.step > 0
        if is_from_start and 0 < ranks.stop <= _MOST_RANKS_TO_LIST:
            n_trees = ranks.stop
        elif is_from_start and ranks.stop <= self.count_bounds[0]:
            return ranks
        else:
            return range(self._exact_count())[index]
        while n_trees and self._pick(n_trees - 1) is None:
            n_trees -= 1
        return range(n_trees)[index]

    def _pick(self, rank: int) -> Pick | None:
        if rank - self._ranking.n_listed <= _MOST_RANKS_TO_LIST:
            return self._ranking.by_rank(rank)
        if rank >= self.count_bounds[1]:
            return None
        counted = self._count.is_exact
        return (self._count.histogram if counted else self._ranking).by_rank(rank)

    def _estimator(self, pick: Pick) -> Any:
        graph, nodes, tests, columns, step = self._contents
        tree = build_tree(graph, pick, nodes, tests)
        if self._labeller is not None:
            tree = shrink(tree, self._best.shrinkage, self._labeller)
        model = with_tree(self._best, tree, columns)
        model.objective_ = (graph.least + graph.regret_of(pick)) * step
        if self.optimum is not None and model.objective_ > self.optimum * (
            1 + ROUNDING
        ):
            model.status_ = "near_optimal"
        model.lower_bound_ = min(model.lower_bound_, model.objective_)
        model.history_ = {name: x[-1:].copy() for name, x in model.history_.items()}
        model.history_["error"][:] = model.train_error_
        return model


class _Slice(Sequence[Any]):
    """Some trees of a set, each made when it is asked for."""

    def __init__(self, trees: TreeSet, ranks: range) -> None:
        self._trees, self._ranks = trees, ranks

    def __len__(self) -> int:
        return len(self._ranks)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Slice(self._trees, self._ranks[index])
        return self._trees[self._ranks[index]]

    def __repr__(self) -> str:
        return f"<trees {self._ranks} of {self._trees}>"


def _percent(share: float) -> str:
    """Never rounded to none or to all."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"
