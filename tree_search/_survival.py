"""The optimal survival tree."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._supervised import BaseSupervisedTree
from skgrove.tree_search.export import Leaves, RiskLeaves
from skgrove.tree_search.export._kaplan_meier import leaf_curves
from skgrove.tree_search.fitting.declaring import estimator
from skgrove.tree_search.fitting.targets import Lifetimes, Target
from skgrove.tree_search.fitting.training import TargetMaker
from skgrove.tree_search.table import Table, check_length, check_weights
from skgrove.tree_search.table.outcomes import read_lifetimes
from sklearn.utils import Tags

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@estimator
class DL85Survival(BaseSupervisedTree):
    """The decision tree that best parts rows by their risk of an event.

    A leaf's hazard is the baseline, the Nelson-Aalen estimate for all rows, times the
    leaf's risk: its events over those that the baseline expects. The error is the
    deviance of that model. Times may be right-censored.

    Parameters
    ----------
    {parameters}
    {shrinkage}
    {max_leaf_nodes}

    Attributes
    ----------
    unique_times_ : ndarray of shape (n_times,)
        The different training times, sorted.
    baseline_hazard_ : ndarray of shape (n_times,)
        The cumulative hazard of all training rows at those times.
    {attributes}

    References
    ----------
    M. LeBlanc and J. Crowley, "Relative Risk Trees for Censored Survival Data",
    Biometrics, 1992.

    Examples
    --------
    >>> from skgrove import DL85Survival
    >>> X, y = [[80], [80], [40], [40]], [[1, 2.0], [1, 2.0], [1, 9.0], [0, 9.0]]
    >>> model = DL85Survival(max_depth=1).fit(X, y)
    >>> model.predict([[90], [20]]).tolist()
    [2.0, 0.5]
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the tree of least deviance.

        Ctrl-C raises ``KeyboardInterrupt`` and leaves the best tree so far fitted.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : structured array of shape (n_samples,), or array-like (n_samples, 2)
            Two fields, as in scikit-survival, or two columns: whether the event was
            seen, and the time of the event or of the censoring.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.

        Returns
        -------
        self
            The fitted estimator.
        """
        return super().fit(X, y, sample_weight)

    def _read_target(
        self, table: Table, y: Any, weights: NDArray[np.float64], is_refit: bool
    ) -> TargetMaker:
        events, times = read_lifetimes(self, y)
        check_length("y", times, table.n_rows)
        return partial(Lifetimes, events, times)

    def _describe_leaves(
        self, table: Table, target: Target, leaves: NDArray[np.intp]
    ) -> None:
        assert isinstance(target, Lifetimes)
        self.unique_times_, self.baseline_hazard_ = target.times, target.baseline
        events, times = target.targets.T
        curves = leaf_curves(leaves, events, times, target.weights)
        self._curves = {leaf: curve.thinned() for leaf, curve in curves.items()}

    def _upgrade(self, state: dict[str, Any]) -> dict[str, Any]:
        if "tree_" in state:  # Before format 3, a tree had no Kaplan-Meier curves.
            state = {"_curves": None} | state
        return super()._upgrade(state)

    def _read_outcomes(self, X: Any, y: Any) -> NDArray[np.float64]:
        return np.column_stack(read_lifetimes(self, y))

    def _export_leaves(self) -> Leaves:
        return RiskLeaves(
            self.tree_, self.unique_times_, self.baseline_hazard_, self._curves
        )

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict the risk of each row.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            The hazard as a multiple of the baseline. Higher means sooner.
        """
        leaves = self.apply(X)
        return self.tree_.value[:, 0, 0].take(leaves)

    def predict_survival_function(
        self, X: Any, return_array: bool = False
    ) -> NDArray[Any]:
        """Predict each row's chance of having had no event, by time.

        It is ``exp(-risk * baseline_hazard_)``: 1 before the first training time, and
        level after the last.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        return_array : bool, default=False
            Whether to give the chances at ``unique_times_``, and not functions.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_times)
            A function of time for each row, with its steps as ``x`` and ``y``. Or, with
            ``return_array``, the chances.
        """
        risks, places = np.unique(self.predict(X), return_inverse=True)
        chances = np.exp(-risks[:, None] * self.baseline_hazard_)
        if return_array:
            return chances[places]
        return np.array([SurvivalCurve(self.unique_times_, y) for y in chances])[places]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give Harrell's concordance index.

        Among the pairs where one row is known to have had its event first, it is the
        share where that row has the higher risk. Equal risks count a half.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        y : structured array of shape (n_samples,), or array-like (n_samples, 2)
            Their events and times, in any form that ``fit`` takes.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A pair counts the product of its weights.

        Returns
        -------
        float
            0.5 for chance, and 1 for a perfect order.
        """
        risks = self.predict(X)
        events, times = read_lifetimes(self, y)
        check_length("y", times, len(risks))
        return _concordance(
            events, times, risks, check_weights(sample_weight, len(risks))
        )

    def plot_survival(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        confidence: float = 0.95,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw each leaf's Kaplan-Meier curve with its band, with matplotlib.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix, default=None
            Held-out rows. By default the curves are those of the training rows, which
            make the leaves look further apart than they are.
        y : structured array or array-like of shape (n_samples, 2), default=None
            Their events and times, in any form that ``fit`` takes.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each of them counts.
        confidence : float, default=0.95
            The chance that a band covers the true curve at any one time.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on. The legend names each leaf by its conditions.
        """
        from skgrove.tree_search.export._plot_survival import plot_survival

        return plot_survival(self, X, y, sample_weight, confidence, ax)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


@dataclass(frozen=True, eq=False)
class SurvivalCurve:
    """A step function of time: 1 at first, and ``y[k]`` from time ``x[k]`` on."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]

    def __call__(self, times: Any) -> Any:
        if np.isnan(times).any():
            raise ValueError("A time must be a number; got NaN.")
        steps = np.searchsorted(self.x, times, side="right")
        return np.where(steps > 0, self.y[steps - 1], 1.0)[()]


def _concordance(
    events: NDArray[np.bool_],
    times: NDArray[np.float64],
    risks: NDArray[np.float64],
    weights: NDArray[np.float64],
) -> float:
    """One pass for each different risk, of which a tree has few."""
    # A row that is censored at the time of an event has outlived it.
    places = 2 * np.unique(times, return_inverse=True)[1] + ~events
    weights = weights / (weights.max() or 1)
    firsts = weights * events
    concordant = comparable = 0.0
    for risk in np.unique(risks):
        by_place = np.bincount(places, weights * (risks == risk), places.max() + 2)
        pairs = firsts * by_place[::-1].cumsum()[::-1][places + 1]
        comparable += pairs.sum()
        concordant += pairs[risks > risk].sum() + pairs[risks == risk].sum() / 2
    if not comparable:
        raise ValueError(
            "The concordance index needs a row that outlives another's event, and y "
            "has none."
        )
    return float(concordant / comparable)
