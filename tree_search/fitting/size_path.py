"""The best tree of each size, from searches that share one cache."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from skgrove.tree_search.fitting.training import Result, Training
from skgrove.tree_search.solver import AnySearch, Search
from skgrove.tree_search.solver.monotone.search import MonotoneSearch
from sklearn.utils import Bunch

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PATH_LEAVES = 128


class SizePath(Bunch):
    """The best tree of each size, as ``size_path`` returns it.

    The four entries have one length, and go from the smallest tree to the largest.

    Attributes
    ----------
    n_leaves : ndarray of int
        The leaves of each tree. Sizes that gain nothing are left out.
    errors : ndarray of float
        Each tree's ``train_error_``.
    status : ndarray of str
        Each tree's ``status_``: "optimal" if no tree of at most its size is better.
    estimators : list
        The fitted trees.
    """

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the training error against the number of leaves.

        Parameters
        ----------
        ax : matplotlib Axes or None, default=None
            Where to draw; by default, in a new figure.

        Returns
        -------
        matplotlib Axes
            The axes drawn on.
        """
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(layout="constrained")[1]
        ax.plot(self.n_leaves, self.errors, color="C0")
        is_proven = self.status == "optimal"
        for shown, label, face in (
            (is_proven, "proven", "C0"),
            (~is_proven, "not proven", "w"),
        ):
            if shown.any():
                points = self.n_leaves[shown], self.errors[shown]
                ax.plot(*points, "o", color="C0", markerfacecolor=face, label=label)
        ax.set(xlabel="leaves", ylabel="training error")
        ax.locator_params(axis="x", integer=True)
        ax.legend(title="best of its size")
        return ax


def largest_size(max_depth: int, max_leaves: int | None, parameter: str) -> int:
    """The last size of a path. ``parameter`` is the name of the limit on leaves."""
    largest = min(2**max_depth, max_leaves or 2**max_depth)
    if largest > MAX_PATH_LEAVES:
        raise ValueError(
            f"size_path goes up to {MAX_PATH_LEAVES} leaves. Set {parameter} to that "
            "or less, or lower max_depth."
        )
    return largest


def search_sizes(
    training: Training, largest: int, run: Callable[[AnySearch, float], None]
) -> dict[int, Result]:
    """The result for each limit on leaves, up to the first whose tree is good enough.

    ``run(search, max_time)`` must advance a search until ``training.seconds`` is that.
    """
    settings = replace(training.settings, max_leaves=largest, all_sizes=True)
    whole = training.new_search(settings)
    assert isinstance(whole, Search | MonotoneSearch)
    searches: dict[int, Search | MonotoneSearch] = {}
    try:
        # Each size first gets a share of the time, and leaves the rest what it saves.
        for size in range(1, largest + 1):
            search = searches[size] = whole.with_max_leaves(size)
            if size > 1:
                search.offer(searches[size - 1].tree)
            now = training.seconds
            run(search, now + (training.max_time - now) / (largest + 1 - size))
            if search.status in ("error_bound_reached", "interrupted"):
                break
        for size, search in searches.items():
            if search.status == "time_limit":
                search.offer(searches[max(size - 1, 1)].tree)
                run(search, training.max_time)
        return {size: training.result_of(search) for size, search in searches.items()}
    finally:
        for search in whole, *searches.values():
            search.close()


def gather_path(models: list[Any], leaf_penalty: float) -> SizePath:
    """The models that beat every smaller one."""
    kept: list[Any] = []
    least = np.inf
    # Of two trees of one size the better comes first, and of equal ones the proven.
    for model in sorted(
        models,
        key=lambda m: (m.get_n_leaves(), m.train_error_, m.status_ != "optimal"),
    ):
        objective = model.train_error_ + leaf_penalty * model.get_n_leaves()
        if objective < least * (1 - 1e-12):
            kept.append(model)
            least = objective
    return SizePath(
        n_leaves=np.array([model.get_n_leaves() for model in kept]),
        errors=np.array([model.train_error_ for model in kept]),
        status=np.array([model.status_ for model in kept]),
        estimators=kept,
    )
