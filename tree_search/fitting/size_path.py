"""The best tree of each size, as ``size_path`` returns it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from skgrove.tree_search.fitting.parameters import depth_limit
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


def largest_size(estimator: Any, parameter: str) -> int:
    """The last size of a path. ``parameter`` is the name of the limit on leaves."""
    most = 2 ** depth_limit(estimator)
    largest = int(min(most, getattr(estimator, parameter) or most))
    if largest > MAX_PATH_LEAVES:
        raise ValueError(
            f"size_path goes up to {MAX_PATH_LEAVES} leaves. Set {parameter} to that "
            "or less, or lower max_depth."
        )
    return largest


def gather_path(models: list[tuple[float, Any]]) -> SizePath:
    """Of these objectives and their models, those that beat every smaller model."""
    kept: list[Any] = []
    least = np.inf
    # Of two trees of one size the better comes first, and of equal ones the proven.
    for objective, model in sorted(
        models, key=lambda m: (m[1].get_n_leaves(), m[0], m[1].status_ != "optimal")
    ):
        if objective < least * (1 - 1e-12):
            kept.append(model)
            least = objective
    return SizePath(
        n_leaves=np.array([model.get_n_leaves() for model in kept]),
        errors=np.array([model.train_error_ for model in kept]),
        status=np.array([model.status_ for model in kept]),
        estimators=kept,
    )
