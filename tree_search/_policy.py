"""The optimal policy tree."""

from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._supervised import BaseSupervisedTree
from skgrove.tree_search.export import ActionLeaves, Leaves
from skgrove.tree_search.fitting.declaring import estimator
from skgrove.tree_search.fitting.targets.costs import LimitedRewards, Rewards
from skgrove.tree_search.fitting.training import TargetMaker
from skgrove.tree_search.table import Table, check_length, check_weights, find_level
from skgrove.tree_search.table.labels import required
from skgrove.tree_search.table.outcomes import in_fitted_order, read_rewards
from sklearn.utils import Tags


@estimator
class DL85Policy(BaseSupervisedTree):
    """The decision tree whose actions earn the greatest total reward.

    Each training row has a reward for each action, and each leaf takes one action. The
    error is the regret: how much less the rows earn than if each had its own best
    action. ``leaf_penalty`` and ``max_error`` are in those units.

    Parameters
    ----------
    {parameters}
    {shrinkage}
    {max_leaf_nodes}
    max_share : dict or None, default=None
        A budget, for two actions: ``{"treat": 0.2}`` finds the best of the trees that
        give ``"treat"`` to at most a fifth of the training rows, by weight. The tree
        keeps to that however the search ends.

    Attributes
    ----------
    actions_ : ndarray of shape (n_actions,)
        The column names of the rewards if they had any, else 0, 1, ...
    {attributes}

    References
    ----------
    Z. Zhou, S. Athey and S. Wager, "Offline Multi-Action Policy Learning:
    Generalization and Optimization", Operations Research, 2023.

    Examples
    --------
    >>> from skgrove import DL85Policy
    >>> X, rewards = [[20], [30], [60], [70]], [[0, 4], [0, 2], [0, -3], [0, 1]]
    >>> policy = DL85Policy(max_depth=1).fit(X, rewards)
    >>> policy.predict([[25], [65]]).tolist()
    [1, 0]
    >>> policy.score(X, rewards), policy.train_error_
    (1.5, 1.0)
    """

    max_share: Mapping[Any, float] | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the tree of greatest total reward.

        Ctrl-C raises ``KeyboardInterrupt`` and leaves the best tree so far fitted.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : array-like or DataFrame of shape (n_samples, n_actions)
            The reward of each action in each row, of any sign. Negate costs.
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
        if is_refit:
            rewards = self._read_like_fit(y, table.n_rows)
        else:
            rewards, names = read_rewards(self, y)
            check_length("y", rewards, table.n_rows)
            if rewards.shape[1] == 1:
                raise ValueError(
                    "y has one column of rewards, so there is no action to choose. If "
                    "it is the effect of a treatment, put a column of zeros before it, "
                    "for no treatment."
                )
            self._has_action_names = names is not None
            self.actions_ = np.arange(rewards.shape[1]) if names is None else names
        if (budget := self._read_budget()) is None:
            return partial(Rewards, rewards)
        return partial(LimitedRewards, rewards, *budget)

    def _read_budget(self) -> tuple[int, float] | None:
        """The action that ``max_share`` limits, if it limits any, and its share."""
        shares = self.max_share
        if shares is None:
            return None
        if not (isinstance(shares, Mapping) and all(map(_is_share, shares.values()))):
            example = {self.actions_.tolist()[-1]: 0.2}
            raise ValueError(
                "max_share must be None, or a dict from an action to a share from 0 to "
                f"1, such as {example}; got {shares!r}."
            )
        budgets = [
            (find_level(action, self.actions_, "max_share"), float(share))
            for action, share in shares.items()
        ]
        if budgets and len(self.actions_) > 2:
            raise ValueError(
                f"max_share works with two actions, but y has {len(self.actions_)}: "
                f"{self.actions_.tolist()}."
            )
        budgets = [budget for budget in budgets if budget[1] < 1]
        if len(budgets) > 1:
            raise ValueError(
                "max_share can limit only one of the two actions, since the other rows "
                f"need an action too; got {shares!r}."
            )
        return budgets[0] if budgets else None

    def _read_like_fit(self, y: Any, n_rows: int) -> NDArray[np.float64]:
        rewards, names = read_rewards(self, y)
        check_length("y", rewards, n_rows)
        fitted = self.actions_ if self._has_action_names else None
        return in_fitted_order(rewards, names, len(self.actions_), fitted, "actions")

    def _read_outcomes(self, X: Any, y: Any) -> NDArray[np.float64]:
        return self._read_like_fit(y, len(required(self, y)))

    def _export_leaves(self) -> Leaves:
        return ActionLeaves(self.tree_, self.actions_)

    def predict(self, X: Any) -> NDArray[Any]:
        """Choose the action for each row.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            Entries of ``actions_``.
        """
        leaves = self.apply(X)
        return self.actions_[self.tree_.label].take(leaves)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the mean reward of the actions that the tree takes.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        y : array-like or DataFrame of shape (n_samples, n_actions)
            Their rewards. If these and those of ``fit`` have names, they are matched.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts.

        Returns
        -------
        float
            The weighted mean.
        """
        leaves = self.apply(X)
        rewards = self._read_like_fit(y, len(leaves))
        earned = rewards[np.arange(len(leaves)), self.tree_.label[leaves]]
        weights = check_weights(sample_weight, len(leaves))
        return float(np.average(earned, weights=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


def _is_share(value: Any) -> bool:
    return (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and 0 <= float(value) <= 1
    )
