"""The optimal classification tree."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.constraints import RateConstraint
from skgrove.tree_search.export import ClassLeaves, Leaves
from skgrove.tree_search.fitting.base import Callback
from skgrove.tree_search.fitting.docstrings import with_shared_docs
from skgrove.tree_search.fitting.label_goals import check_goal, goal_name, read_groups
from skgrove.tree_search.fitting.parameters import (
    check_callback,
    check_error_function,
    check_length,
    check_weights,
)
from skgrove.tree_search.fitting.supervised import BaseSupervisedTree
from skgrove.tree_search.fitting.targets import CLASS_CRITERIA, Classes, CostedClasses
from skgrove.tree_search.fitting.targets.labelled import (
    F1Classes,
    LabelledClasses,
    RateClasses,
)
from skgrove.tree_search.fitting.training import Result, Training
from skgrove.tree_search.rules import Rule
from skgrove.tree_search.splits import DEFAULT_MAX_THRESHOLDS
from skgrove.tree_search.table import Table, plain_labels, read_labels
from skgrove.tree_search.table.outcomes import read_costs
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags


@with_shared_docs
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
        tree's error is one minus the F1 score of ``classes_[1]``.
    constraint : MinRecall, DemographicParity, EqualOpportunity or None, default=None
        For two classes: find the fewest errors among the trees that keep a rate within
        its limit on the training rows. The tree does so however the search ends.
        With this or ``"f1"``, a leaf may predict its rarer class.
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

    _criteria = (*CLASS_CRITERIA, "f1")

    def __init__(
        self,
        *,
        max_depth: int | None = 3,
        min_sup: float = 1,
        leaf_penalty: float = 0.0,
        max_time: float | None = 600.0,
        max_error: float | None = None,
        max_memory: float = 2048,
        max_thresholds: int | None = DEFAULT_MAX_THRESHOLDS,
        categorical_features: Any = "from_dtype",
        heuristic: str = "information_gain",
        always_sort: bool = True,
        fast_d2: bool = True,
        similarity_lb: bool = True,
        dynamic_branching: bool = True,
        discrepancy: Rule | None = None,
        topk: Rule | None = None,
        gain: Rule | None = None,
        purity: Rule | None = None,
        restart: Rule | None = None,
        rules: Sequence[Any] | None = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
        verbose: int = 0,
        client: Any = None,
        error_function: Callable[..., Any] | None = None,
        error_function_input: str = "class_counts",
        class_weight: dict[Any, float] | str | None = None,
        min_weight_fraction_leaf: float = 0.0,
        shrinkage: float = 0.0,
        max_leaf_nodes: int | None = None,
        criterion: str = "misclassification",
        constraint: RateConstraint | None = None,
        cost_matrix: Any = None,
        monotonic_cst: Any = None,
    ) -> None:
        super().__init__(
            max_depth=max_depth,
            min_sup=min_sup,
            leaf_penalty=leaf_penalty,
            max_time=max_time,
            max_error=max_error,
            max_memory=max_memory,
            max_thresholds=max_thresholds,
            categorical_features=categorical_features,
            heuristic=heuristic,
            always_sort=always_sort,
            fast_d2=fast_d2,
            similarity_lb=similarity_lb,
            dynamic_branching=dynamic_branching,
            discrepancy=discrepancy,
            topk=topk,
            gain=gain,
            purity=purity,
            restart=restart,
            rules=rules,
            n_jobs=n_jobs,
            warm_start=warm_start,
            verbose=verbose,
            client=client,
            shrinkage=shrinkage,
            max_leaf_nodes=max_leaf_nodes,
        )
        self.error_function = error_function
        self.error_function_input = error_function_input
        self.class_weight = class_weight
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.criterion = criterion
        self.cost_matrix = cost_matrix
        self.constraint = constraint
        self.monotonic_cst = monotonic_cst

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

    def fit_anytime(
        self,
        X: Any,
        y: Any,
        callback: Callback,
        sample_weight: Any = None,
        *,
        sensitive_features: Any = None,
    ) -> Self:
        """Fit, and report each better tree as it is found.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : array-like of shape (n_samples,)
            The labels.
        callback : callable
            Called as ``callback(error, seconds, status)``: for each better tree with
            the status ``"budget_exhausted"``, and once more with the final status.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.
        sensitive_features : array-like of shape (n_samples,), default=None
            As in ``fit``.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_callback(callback)
        return self._fit(
            X,
            y,
            callback,
            sample_weight=sample_weight,
            sensitive_features=sensitive_features,
        )

    def _require_additive(self, method: str) -> None:
        if name := goal_name(self):
            raise ValueError(f"{method} cannot be used with {name}.")

    def _read(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        **_: Any,
    ) -> tuple[Table, Classes]:
        check_goal(self)
        takes_counts = self.error_function_input == "class_counts"
        if self.error_function is None and not takes_counts:
            raise ValueError("error_function_input='indices' needs an error_function.")
        check_error_function(self, "misclassification")
        table = self._read_table(X)
        self.classes_, labels = read_labels(self, y)
        self.n_classes_ = len(self.classes_)
        check_length("y", labels, table.n_rows)
        weights = check_weights(sample_weight, table.n_rows)
        groups = read_groups(self.constraint, sensitive_features, table.n_rows)
        if self.constraint is not None:
            factors = self._class_factors(labels, weights)
            return table, RateClasses(labels, factors, weights, self.constraint, groups)
        if self.class_weight is not None:
            weights *= self._class_factors(labels, weights)[labels]
        if self.criterion == "f1":
            return table, F1Classes(labels, self.n_classes_, weights, "criterion='f1'")
        if self.cost_matrix is not None:
            costs = read_costs(self.cost_matrix, self.classes_)
            share = float(self.min_weight_fraction_leaf)
            return table, CostedClasses(labels, costs, weights, self.criterion, share)
        return table, Classes(
            labels,
            self.n_classes_,
            weights,
            self.criterion,
            self.error_function,
            takes_counts,
            float(self.min_weight_fraction_leaf),
        )

    def _adopt(self, training: Training, result: Result) -> None:
        target = training.target
        if isinstance(target, LabelledClasses) and result.labels is not None:
            target = target.with_labels(result.labels)
        super()._adopt(replace(training, target=target), result)
        self.__dict__.pop("train_rate_", None)
        if isinstance(target, RateClasses):
            self.train_rate_ = target.rate()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = goal_name(self) is None
        return tags

    def _class_factors(
        self, labels: NDArray[np.intp], weights: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        if self.class_weight is None:
            return np.ones(self.n_classes_)
        if self.class_weight == "balanced":
            totals = np.bincount(labels, weights)
            share = totals.sum() / max(1, int(np.count_nonzero(totals)))
            return share / np.where(totals > 0, totals, 1.0)
        # Not compute_class_weight, which looks up the label "1" under the key 1.
        given: Any = self.class_weight
        classes = self.classes_.tolist()
        unknown = [key for key in given if key not in classes]
        # A fold may lack a class; an unknown key beside an unweighted class is a slip.
        if unknown and not all(label in given for label in classes):
            raise ValueError(
                f"class_weight names {unknown[0]!r}, which is not a class of y."
            )
        return np.array([given.get(label, 1) for label in classes], dtype=np.float64)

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
        return super().score(X, plain_labels(y), sample_weight)
