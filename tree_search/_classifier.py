"""The optimal classification tree."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._supervised import BaseSupervisedTree
from skgrove.tree_search.constraints import RateConstraint
from skgrove.tree_search.export import ClassLeaves, Leaves
from skgrove.tree_search.fitting.base import Callback
from skgrove.tree_search.fitting.certifying import Certification, warn_of_one_label
from skgrove.tree_search.fitting.declaring import estimator
from skgrove.tree_search.fitting.goals import (
    class_factors,
    find_positive_class,
    read_sensitive,
    with_pos_label,
)
from skgrove.tree_search.fitting.parameters import check_parameters, check_refit
from skgrove.tree_search.fitting.size_path import SizePath, largest_size
from skgrove.tree_search.fitting.targets import (
    CLASS_CRITERIA,
    Classes,
    CostedClasses,
    Target,
)
from skgrove.tree_search.fitting.targets.labelled import (
    F1Classes,
    Groups,
    RateClasses,
)
from skgrove.tree_search.fitting.training import TargetMaker
from skgrove.tree_search.table import (
    Table,
    accuracy,
    check_length,
    encode_labels,
    read_labels,
)
from skgrove.tree_search.table.labels import required
from skgrove.tree_search.table.outcomes import read_costs
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import Tags


@estimator
class DL85Classifier(ClassifierMixin, BaseSupervisedTree):
    """The decision tree of a given depth or size with the least training error.

    The search is DL8.5: branch and bound over a cache of solved nodes. If it is
    stopped early, it returns its best tree and a bound on the optimum.

    Parameters
    ----------
    {parameters}
    error_function : callable or None, default=None
        Your own error for a leaf, as ``f(data) -> (error, prediction)``. The error
        is finite and not negative; the prediction is a position in ``classes_``.
    error_function_input : {"class_counts", "indices"}, default="class_counts"
        The list that ``error_function`` gets: the count or, with weights, the weight
        of each class in the leaf; or the numbers of the leaf's rows in ``X``.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weights of each class's rows. ``"balanced"`` gives all
        classes the same total weight.
    min_weight_fraction_leaf : float, default=0.0
        The least share of all weight in a leaf, up to 0.5. It keeps rows of little
        weight from getting leaves of their own.
    {shrinkage}
    {max_leaf_nodes}
    criterion : {"misclassification", "gini", "log_loss", "f1"}, \
            default="misclassification"
        A leaf's error: the weight of its wrong rows; its weight times its Gini
        impurity; or minus the natural logarithm of each row's class share, summed by
        weight. The last two give better probabilities. ``train_error_`` and
        ``leaf_penalty`` are in these units. With ``"f1"``, for two classes, the
        tree's error is one minus the F1 score of the positive class.
    constraint : MinRecall, DemographicParity, EqualOpportunity or None, default=None
        For two classes: find the fewest errors, or the least cost, among the trees that
        keep a rate within its limit. The tree does so however the search ends.
        With this or ``"f1"``, a leaf may predict its rarer class. With the constraint's
        ``confidence``, the limit is for new rows, and the tree is not proven best.
    pos_label : label or None, default=None
        The positive class, for ``"f1"``, a ``constraint`` or ``monotonic_cst``. F1 and
        a recall need it, unless the labels are booleans, 0 and 1, or -1 and 1.
    cost_matrix : array-like of shape (n_classes, n_classes) or None, default=None
        ``cost_matrix[true, predicted]`` is what a row costs, at least 0, in the order
        of ``classes_``; a pandas frame is read by its labels. Each leaf predicts its
        cheapest class, and ``predict_proba`` stays the class shares. The error is the
        total cost, unless ``criterion`` names another.
    {monotonic_cst}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes_,)
        The sorted labels.
    n_classes_ : int
        The number of labels.
    train_rate_ : float
        Only with a ``constraint``: the recall, or the gap between the groups, on the
        training rows.
    {attributes}

    References
    ----------
    G. Aglin, S. Nijssen and P. Schaus, "Learning Optimal Decision Trees Using Caching
    Branch-and-Bound Search", AAAI 2020.

    Examples
    --------
    >>> from skgrove import DL85Classifier
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> model = DL85Classifier(max_depth=2).fit(X, ["same", "differ", "differ", "same"])
    >>> model.status_, model.train_error_
    ('optimal', 0.0)
    >>> model.predict([[1, 0]]).tolist()
    ['differ']
    """

    error_function: Callable[..., Any] | None = None
    error_function_input: str = "class_counts"
    class_weight: dict[Any, float] | str | None = None
    min_weight_fraction_leaf: float = 0.0
    criterion: str = "misclassification"
    constraint: RateConstraint | None = None
    pos_label: Any = None
    cost_matrix: Any = None
    monotonic_cst: Any = None

    _criteria = (*CLASS_CRITERIA, "f1")

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sensitive_features: Any = None,
    ) -> Self:
        """Search for the tree of least training error.

        Ctrl-C raises ``KeyboardInterrupt`` and leaves the best tree so far fitted.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.
        sensitive_features : array-like of shape (n_samples,), default=None
            Each row's group, of two, for ``DemographicParity`` and
            ``EqualOpportunity``. The tree tests it only if it is in ``X`` too.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(
            X,
            y,
            None,
            sample_weight=sample_weight,
            sensitive_features=sensitive_features,
        )

    def _read_target(
        self,
        table: Table,
        y: Any,
        weights: NDArray[np.float64],
        is_refit: bool,
        sensitive_features: Any = None,
    ) -> TargetMaker:
        takes_counts = self.error_function_input == "class_counts"
        if not takes_counts and self.error_function is None:
            raise ValueError("error_function_input='indices' needs an error_function.")
        if not is_refit:
            self.classes_, labels = read_labels(self, y)
            self.n_classes_ = len(self.classes_)
        else:
            check_refit(self.error_function, takes_counts)
            labels = encode_labels(y, self.classes_)
        check_length("y", labels, table.n_rows)
        costs = self.cost_matrix
        costs = None if costs is None else read_costs(costs, self.classes_)
        positive = find_positive_class(self)
        groups = read_sensitive(self.constraint, sensitive_features, table.n_rows)
        make_target = partial(self._make_target, labels, costs, positive, groups)
        if self.constraint is None or self.constraint.confidence is None:
            return partial(make_target, self.constraint)
        return Certification(self.constraint, make_target, weights).search_target

    def _make_target(
        self,
        labels: NDArray[np.intp],
        costs: NDArray[np.float64] | None,
        positive: int,
        groups: Groups | None,
        constraint: RateConstraint | None,
        weights: NDArray[np.float64],
    ) -> Any:
        share = float(self.min_weight_fraction_leaf)
        factors = class_factors(self.class_weight, self.classes_, labels, weights)
        if constraint is not None:
            costs = 1 - np.eye(2) if costs is None else costs
            return RateClasses(
                labels, weights, share, positive, factors, costs, constraint, groups
            )
        if self.class_weight is not None:
            weights = weights * factors[labels]
        if self.criterion == "f1":
            return F1Classes(labels, weights, share, positive, "criterion='f1'")
        if costs is not None:
            return CostedClasses(labels, costs, weights, self.criterion, share)
        return Classes(
            labels,
            self.n_classes_,
            weights,
            self.criterion,
            self.error_function,
            self.error_function_input == "class_counts",
            share,
        )

    def _describe_leaves(
        self, table: Table, target: Target, leaves: NDArray[np.intp]
    ) -> None:
        self.__dict__.pop("train_rate_", None)
        if not isinstance(target, RateClasses):
            return
        if (certification := target.certification) is not None:
            tree, leaves = certification.certified(self.tree_, table, self.shrinkage)
            self._set_tree(tree)
            self.statistics_["n_samples"] = len(leaves)
            # The search proved its bounds for other rows, and for another limit.
            self.lower_bound_ = 0.0
            self.history_["lower_bound"] = np.zeros(len(self.history_["error"]))
            if self.status_ in ("optimal", "budget_exhausted"):
                self.status_ = "certified"
            target = certification.whole
        self.train_rate_ = target.rate(self.tree_.label[leaves])

    def _fit(self, X: Any, y: Any, callback: Callback | None, **params: Any) -> Self:
        warn_of_one_label(super()._fit(X, y, callback, **params))
        return self

    def _refit_leaves(self, X: Any, y: Any, sample_weight: Any, **params: Any) -> Self:
        refitted = super()._refit_leaves(X, y, sample_weight, **params)
        warn_of_one_label(refitted)
        return refitted

    def _size_path(self, X: Any, y: Any, **params: Any) -> SizePath:
        """The sizes share a constraint's risk, so that any of them may be picked."""
        constraint = self.constraint
        if not isinstance(constraint, RateConstraint) or constraint.confidence is None:
            return super()._size_path(X, y, **params)
        check_parameters(self, self._criteria)
        # A tree of one leaf keeps the limit for certain.
        risk = constraint.risk() / max(largest_size(self, "max_leaf_nodes") - 1, 1)
        surer = clone(self).set_params(constraint__confidence=1 - risk)
        return BaseSupervisedTree._size_path(surer, X, y, **params)

    def _upgrade(self, state: dict[str, Any]) -> dict[str, Any]:
        return super()._upgrade(with_pos_label(state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        is_labelled = self.constraint is not None or self.criterion == "f1"
        tags.classifier_tags.multi_class = not is_labelled
        return tags

    def _read_outcomes(self, X: Any, y: Any) -> NDArray[np.intp]:
        return encode_labels(required(self, y), self.classes_)

    def _export_leaves(self) -> Leaves:
        error_name = None if self.error_function is None else "mean error"
        if self.cost_matrix is not None and self.criterion == "misclassification":
            error_name = "mean cost"
        return ClassLeaves(self.tree_, self.classes_, error_name=error_name)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the class of each row.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        leaves = self.apply(X)
        return self.classes_[self.tree_.label].take(leaves)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give the share of each class, by training weight, in each row's leaf.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples, n_classes_)
            The shares, in the order of ``classes_``.
        """
        leaves = self.apply(X)
        return self.tree_.value[:, 0].take(leaves, axis=0)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of the rows whose class is predicted rightly.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        y : array-like of shape (n_samples,)
            Their labels, in any form that ``fit`` takes.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts.

        Returns
        -------
        float
            The accuracy.
        """
        leaves = self.apply(X)
        return accuracy(self.tree_.label[leaves], y, self.classes_, sample_weight)
