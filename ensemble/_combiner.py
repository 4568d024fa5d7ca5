"""The weighted mean of fitted models."""

import copy
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skgrove.tree_search._format import VersionedEstimator
from skgrove.tree_search.table import check_weights, encode_labels
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags

from ._column_subset import ColumnSubset
from ._decision import negated_costs
from ._exports import TreeExportsMixin
from ._inputs import as_floats, check_classes, columns_of
from ._members import check_promises, find_predictors

_IGNORES_COSTS = (
    "It predicts the likeliest class, and so ignores its members' cost_matrix. One "
    "that is fitted or built anew predicts the cheapest."
)


def align_proba(model: Any, X: Any, classes: ArrayLike) -> NDArray:
    """Predict probabilities with one column for each of the given classes.

    Parameters
    ----------
    model : fitted classifier
        Without ``predict_proba``, it gives probability 1 to the class it predicts.
        Without ``classes_``, its columns are taken to be ``classes`` already.
    X : array-like
        Passed to the model as it is.
    classes : array-like of shape (n_classes,)
        The labels of the columns. They must include all of the model's.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        The probabilities, zero for the classes that the model does not know.
    """
    classes = check_classes(classes)
    name = type(model).__name__
    known = getattr(model, "classes_", None)
    columns = columns_of(classes if known is None else known, classes, name)
    if not hasattr(model, "predict_proba"):
        votes = np.asarray(model.predict(X))
        if votes.size != len(votes):
            raise ValueError(f"{name} must predict one label a row, not {votes.shape}.")
        voted = columns_of(votes, classes, name)
        return (voted[:, None] == np.arange(len(classes))).astype(np.float64)
    proba = as_floats(model.predict_proba(X), f"The probabilities of {name}")
    if proba.ndim != 2 or proba.shape[1] != len(columns):
        raise ValueError(
            f"The probabilities of {name} have shape {proba.shape}; expected "
            f"{len(columns)} columns, one for each class."
        )
    aligned = np.zeros((len(proba), len(classes)))
    aligned[:, columns] = proba
    return aligned


def _class_name(model: Any) -> str:
    return type(model.estimator if isinstance(model, ColumnSubset) else model).__name__


def _check_members(
    models: list[Any], weights: NDArray, classes: NDArray | None
) -> NDArray | None:
    used = np.flatnonzero(weights)
    members = [(f"{j} ({_class_name(models[j])})", models[j]) for j in used]
    return check_promises(find_predictors(members), classes)


class GreedyEnsemble(TreeExportsMixin, VersionedEstimator):
    """A weighted mean of fitted models, ready to predict.

    If the members have a ``cost_matrix``, it predicts the cheapest class. Members whose
    promises a mean would break are an error: those with a ``constraint``, an
    ``error_function`` or ``criterion="f1"``, or with unlike costs or ``monotonic_cst``.

    Parameters
    ----------
    models : sequence of fitted models
        Those of weight zero are never called.
    weights : array-like of shape (n_models,)
        Not negative and not all zero. They are scaled to sum to 1.
    task : {"classification", "regression"}, default="classification"
        Whether to average probabilities or predicted values.
    classes : array-like of shape (n_classes,), default=None
        The labels of the probability columns; required for classification.
        scikit-learn's metrics expect them sorted.

    Attributes
    ----------
    members_ : list of (float, model)
        The weights above zero and their models, heaviest first.
    classes_ : ndarray of shape (n_classes,) or None
        The given classes; None for regression.
    cost_matrix_ : ndarray of shape (n_classes, n_classes) or None
        The members' costs, in the order of ``classes_``.

    See Also
    --------
    greedy_selection : Finds the weights.
    """

    def __init__(
        self,
        models: Iterable[Any],
        weights: ArrayLike,
        task: str = "classification",
        classes: ArrayLike | None = None,
    ) -> None:
        if task not in ("classification", "regression"):
            raise ValueError(
                f"task must be 'classification' or 'regression', got {task!r}."
            )
        self.classes_: Any = None
        if task == "classification":
            if classes is None:
                raise ValueError("classes is required for classification.")
            self.classes_ = check_classes(classes)
        self.models = list(models)
        shares = check_weights(
            weights, len(self.models), "weights", allow_large_sum=True
        )
        # Scaling by a power of two is exact, and keeps the sum from overflowing.
        shares = np.ldexp(shares, -np.frexp(shares.max())[1])
        self.weights = shares / shares.sum()
        self.task = task
        self.classes = classes
        self.members_ = [(float(self.weights[j]), self.models[j]) for j in self._used()]
        self.cost_matrix_ = _check_members(self.models, self.weights, self.classes_)

    def _used(self) -> NDArray:
        heaviest_first = np.argsort(-self.weights, kind="stable")
        return heaviest_first[: np.count_nonzero(self.weights)]

    def _named_ensemble(self) -> tuple[Self, list[str]]:
        return self, [str(j) for j in range(len(self.models))]

    def _average(self, predict: Callable[[Any], ArrayLike]) -> NDArray:
        mean: Any = None
        for j in self._used():
            model = self.models[j]
            name = f"The predictions of member {j} ({type(model).__name__})"
            values = as_floats(predict(model), name)
            if not np.isfinite(values).all():
                raise ValueError(f"{name} have a NaN or an infinity.")
            if mean is None:
                mean = np.zeros(values.shape)
            if values.shape != mean.shape:
                raise ValueError(
                    f"{name} have shape {values.shape}, but others have {mean.shape}."
                )
            mean += np.multiply(values, self.weights[j], dtype=np.float64)
        return mean

    def fit(self, X: Any = None, y: Any = None, **fit_params: Any) -> Self:
        """Do nothing; scikit-learn's tools expect the method.

        Parameters
        ----------
        X : object, default=None
            Ignored.
        y : object, default=None
            Ignored.
        **fit_params : dict
            Ignored.

        Returns
        -------
        self
            The unchanged ensemble.
        """
        return self

    def predict_proba(self, X: Any) -> NDArray:
        """Average the members' probabilities.

        Parameters
        ----------
        X : array-like
            Passed to the members as it is.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            One column for each of ``classes_``.
        """
        if self.task != "classification":
            raise RuntimeError("A regression ensemble has no predict_proba.")
        mean = self._average(lambda model: align_proba(model, X, self.classes_))
        return mean.clip(0, 1)

    def predict(self, X: Any) -> NDArray:
        """Predict the likeliest or cheapest class, or the members' mean value.

        Parameters
        ----------
        X : array-like
            Passed to the members as it is.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels or values.
        """
        if self.task == "regression":
            return self._average(lambda model: model.predict(X))
        classes, costs = self.classes_, self.cost_matrix_
        scores = self._average(
            lambda model: negated_costs(align_proba(model, X, classes), costs)
        )
        return classes[scores.argmax(axis=1)]

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Compute the accuracy, or R² for regression.

        Parameters
        ----------
        X : array-like
            Passed to the members as it is.
        y : array-like of shape (n_samples,)
            The true labels or values.
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights.

        Returns
        -------
        float
            The score.
        """
        predicted = self.predict(X)
        if self.task == "regression":
            return float(r2_score(y, predicted, sample_weight=sample_weight))
        true, predicted = (
            encode_labels(labels, self.classes_, allow_new=True)
            for labels in (y, predicted)
        )
        return float(accuracy_score(true, predicted, sample_weight=sample_weight))

    def describe(self) -> list[dict[str, Any]]:
        """List the members, heaviest first.

        Returns
        -------
        list of dict
            ``{"model": class name, "weight": weight}`` for each of ``members_``.
        """
        return [
            {"model": _class_name(model), "weight": weight}
            for weight, model in self.members_
        ]

    def set_params(self, **params: Any) -> Self:
        """Replace some of the constructor's arguments, and check them anew.

        Parameters
        ----------
        **params : dict
            The new values.

        Returns
        -------
        self
            The changed ensemble.
        """
        checked = type(self)(**self.get_params(deep=False) | params)
        self.__dict__.update(checked.__dict__)
        return self

    def _upgrade(self, state: dict[str, Any]) -> dict[str, Any]:
        if "cost_matrix_" in state:
            return state
        # A saved model must open, and go on predicting what it did.
        try:
            costs = _check_members(state["models"], state["weights"], state["classes_"])
            fault = None if costs is None else _IGNORES_COSTS
        except ValueError as error:
            fault = str(error)
        if fault is not None:
            warnings.warn(
                f"This saved ensemble should be replaced. {fault}", stacklevel=2
            )
        return state | {"cost_matrix_": None}

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        parts = (f"{row['model']}:{row['weight']:.2f}" for row in self.describe())
        return f"{type(self).__name__}({', '.join(parts)})"

    def __sklearn_clone__(self) -> Self:
        # The members stay fitted, since nothing would fit them again.
        return copy.copy(self)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.task == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
