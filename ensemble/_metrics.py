"""From a scorer or its name to a metric that the loop can run."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.table import plain_labels
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.utils import assert_all_finite, column_or_1d

from ._decision import negated_costs
from ._inputs import Pool, as_floats, check_pool, columns_of, finite_range
from .compiled.greedy import (
    AbsoluteError,
    Accuracy,
    LogLoss,
    Metric,
    PythonMetric,
    RocAuc,
    SquaredError,
)

_REGRESSION_PREFIXES = (
    "d2_absolute",
    "explained_variance",
    "max_error",
    "neg_max_error",
    "neg_mean_",
    "neg_median_",
    "neg_root_mean_",
    "r2",
)


@dataclass(frozen=True)
class Truth:
    """What predictions are scored against."""

    y: NDArray
    sample_weight: NDArray | None = None
    classes: NDArray | None = None
    costs: NDArray | None = None  # With costs, the cheapest class is predicted.

    @property
    def weight(self) -> NDArray:
        """The row weights, scaled so that their sums and products stay in range."""
        if self.sample_weight is None:
            return np.ones(len(self.y))
        return self.sample_weight / self.sample_weight.max()

    @property
    def keywords(self) -> dict[str, NDArray]:
        weight = self.sample_weight
        return {} if weight is None else {"sample_weight": weight}


@dataclass(frozen=True)
class Scoring:
    """A metric, and the increasing map from its values to the user's scores."""

    metric: Metric
    to_score: Callable[[Any], Any] = lambda value: value


def is_regression_scorer(name: str) -> bool:
    return name.startswith(_REGRESSION_PREFIXES)


def check_takes_weights(scorer: str | Callable) -> None:
    if isinstance(scorer, str):
        return
    try:
        inspect.signature(scorer).bind_partial(sample_weight=None)
    except TypeError:
        raise ValueError(
            f"sample_weight was given, but the scorer {scorer!r} takes no weights. "
            "Give it a sample_weight parameter."
        ) from None


def function_scoring(
    pool: Pool, truth: Truth, scorer: Callable, decode: Callable | None
) -> Scoring:
    """Score with ``scorer(y_true, y_pred)``."""

    def score(mean: NDArray) -> float:
        y_pred = mean if decode is None else decode(mean)
        return scorer(truth.y, y_pred, **truth.keywords)

    return Scoring(PythonMetric(pool.arrays, score))


def named_scoring(
    pool: Pool, truth: Truth, name: str, decode: Callable | None = None
) -> Scoring:
    """Score as the scikit-learn scorer of this name does, compiled if possible."""
    if decode is None and name in _COMPILED:
        scoring = _COMPILED[name](pool, truth)
        if scoring is not None:
            return scoring
    scorer = get_scorer(name)
    if is_regression_scorer(name):
        classes = None
    elif decode is None:
        classes = _encode_labels(pool, truth)[0]
    else:
        classes = np.unique(truth.y) if truth.classes is None else truth.classes
    truth = replace(truth, classes=classes)
    return estimator_scoring(pool, truth, scorer, decode=decode)


def estimator_scoring(
    pool: Pool,
    truth: Truth,
    scorer: Callable,
    *,
    X: Any = None,
    decode: Callable | None = None,
) -> Scoring:
    """Score with ``scorer(estimator, X, y)``, on a model that replays the mean."""

    def score(mean: NDArray) -> float:
        model: _Replay
        if truth.classes is None:
            model = _ReplayRegressor(mean, decode)
        else:
            model = _ReplayClassifier(mean, decode, truth.classes, truth.costs)
        return scorer(model, mean if X is None else X, truth.y, **truth.keywords)

    return Scoring(PythonMetric(pool.arrays, score))


class _Replay(BaseEstimator):
    def __init__(self, mean: NDArray, decode: Callable | None) -> None:
        self.mean = mean
        self.decode = decode

    def predict(self, X: Any) -> NDArray:
        return self.mean if self.decode is None else np.asarray(self.decode(self.mean))


class _ReplayRegressor(RegressorMixin, _Replay):
    pass


class _ReplayClassifier(ClassifierMixin, _Replay):
    def __init__(
        self,
        mean: NDArray,
        decode: Callable | None,
        classes: NDArray,
        costs: NDArray | None,
    ) -> None:
        super().__init__(mean, decode)
        self.classes = classes
        self.costs = costs
        # scikit-learn's metrics take the columns to be in sorted order.
        self.classes_ = np.sort(classes)

    def _columns(self) -> NDArray:
        values = super().predict(None).reshape(len(self.mean), -1)
        if values.shape[1] == 1 and len(self.classes) == 2:
            return np.hstack([1 - values, values])
        return values

    def predict(self, X: Any) -> NDArray:
        if self.decode is not None:
            return super().predict(X)
        return self.classes[negated_costs(self._columns(), self.costs).argmax(axis=1)]

    def predict_proba(self, X: Any) -> NDArray:
        return self._columns()[:, np.argsort(self.classes)]


def _encode_labels(pool: Pool, truth: Truth) -> tuple[NDArray, NDArray]:
    """Return the classes, and each row's position among them."""
    y = column_or_1d(truth.y)
    assert_all_finite(y, input_name="y_true")
    if y.dtype == object:
        y = plain_labels(y)
    classes, labels = np.unique(y, return_inverse=True)
    if truth.classes is not None:
        labels = columns_of(classes, truth.classes, "y_true")[labels]
        classes = truth.classes
    lone_column = pool.n_columns == 1 and len(classes) == 2
    if len(classes) != pool.n_columns and not lone_column:
        raise ValueError(
            f"The predictions have shape {pool.shape}, but there are {len(classes)} "
            "classes. Give one column per class (or, for two classes, the second "
            "one's alone), and name the columns with classes= if y_true lacks some."
        )
    if len(classes) == 1 and truth.classes is None:
        raise ValueError(
            "y_true has one class, so what the predictions stand for is unclear: "
            "name the classes with classes=."
        )
    return classes, labels


def _accuracy(pool: Pool, truth: Truth, balanced: bool = False) -> Scoring | None:
    classes, labels = _encode_labels(pool, truth)
    if len(classes) == 1:
        return None
    if pool.n_columns == 1:
        pool.require_probabilities("Accuracy")
    if truth.costs is not None:
        pool = check_pool(negated_costs(array, truth.costs) for array in pool.arrays)
    weight = truth.weight
    if balanced:
        class_total = np.bincount(labels, weight)[labels]
        weight = weight / np.where(class_total > 0, class_total, 1)
    return Scoring(Accuracy(pool.arrays, labels, weight, *pool.range))


def _log_loss(pool: Pool, truth: Truth) -> Scoring:
    classes, labels = _encode_labels(pool, truth)
    pool.require_probabilities("Log loss")
    if pool.n_columns == 1:
        flipped = (labels < len(classes) - 1).astype(np.float64)
        return Scoring(LogLoss(pool.arrays, flipped, truth.weight))
    true_class = np.arange(len(labels)) * pool.n_columns + labels
    is_single = all(array.dtype == np.float32 for array in pool.arrays)
    table = np.empty((len(pool.arrays), len(labels)), "f4" if is_single else "f8")
    for row, array in zip(table, pool.arrays, strict=True):
        # Only with a mode other than "raise" does NumPy write straight into `out`.
        array.astype(table.dtype, copy=False).take(true_class, out=row, mode="clip")
    if pool.range[0] < 0:  # The metric would read a negative value as a flipped one.
        table.clip(0, None, out=table)
    return Scoring(LogLoss(list(table), np.zeros(len(labels)), truth.weight))


def _brier(pool: Pool, truth: Truth) -> Scoring:
    classes, labels = _encode_labels(pool, truth)
    pool.require_probabilities("The Brier score")
    width = pool.n_columns
    target = labels[:, None] == np.arange(len(classes))[-width:]
    metric = SquaredError(
        pool.arrays, target.ravel().astype(np.float64), truth.weight.repeat(width)
    )
    # The metric averages over columns. The score sums them, and halves a binary sum.
    factor = width if width > 2 else 1
    return Scoring(metric, lambda value: factor * value)


def _roc_auc(pool: Pool, truth: Truth) -> Scoring:
    classes, labels = _encode_labels(pool, truth)
    if len(classes) > 2:
        raise ValueError(
            f"roc_auc is for two classes, but there are {len(classes)}; use "
            "roc_auc_ovr or roc_auc_ovo."
        )
    weight = truth.weight
    negatives, positives = (
        np.flatnonzero((labels == c) & (weight > 0)) for c in (0, 1)
    )
    if not (len(negatives) and len(positives)):
        raise ValueError("roc_auc needs rows of both classes, with non-zero weight.")
    rows = np.concatenate([negatives, positives])
    # A class's scale cancels in the score; left alone, a light class could underflow.
    weight = np.concatenate(
        [weight[c] / weight[c].max() for c in (negatives, positives)]
    )
    last_column = (rows + 1) * pool.n_columns - 1
    return Scoring(
        RocAuc(pool.arrays, last_column, len(negatives), weight, *pool.range)
    )


def _flat_targets(pool: Pool, truth: Truth) -> tuple[NDArray, NDArray]:
    """Return one target and one weight for each value of a member."""
    target = as_floats(truth.y, "y_true").astype(np.float64)
    if target.size != pool.arrays[0].size:
        raise ValueError(
            f"The predictions have shape {pool.shape}, but y_true has {target.shape}."
        )
    finite_range(target, "y_true")
    return target.ravel(), truth.weight.repeat(pool.n_columns)


def _absolute_error(pool: Pool, truth: Truth) -> Scoring:
    return Scoring(AbsoluteError(pool.arrays, *_flat_targets(pool, truth)))


def _squared_error(pool: Pool, truth: Truth) -> Scoring:
    return Scoring(SquaredError(pool.arrays, *_flat_targets(pool, truth)))


def _root_squared_error(pool: Pool, truth: Truth) -> Scoring | None:
    if pool.n_columns > 1:
        return None
    metric = _squared_error(pool, truth).metric
    return Scoring(metric, lambda value: 0 - np.sqrt(-value))


def _r2(pool: Pool, truth: Truth) -> Scoring | None:
    target, weight = _flat_targets(pool, truth)
    mean = np.average(target, weights=weight)
    variance = np.average((target - mean) ** 2, weights=weight)
    if pool.n_columns > 1 or not 0 < variance < np.inf:
        return None
    metric = SquaredError(pool.arrays, target, weight)
    return Scoring(metric, lambda value: 1 + value / variance)


# A function returns None for input on which the compiled metric cannot give the score.
_COMPILED: dict[str, Callable[[Pool, Truth], Scoring | None]] = {
    "accuracy": _accuracy,
    "balanced_accuracy": lambda pool, truth: _accuracy(pool, truth, balanced=True),
    "neg_brier_score": _brier,
    "neg_log_loss": _log_loss,
    "neg_mean_absolute_error": _absolute_error,
    "neg_mean_squared_error": _squared_error,
    "neg_root_mean_squared_error": _root_squared_error,
    "r2": _r2,
    "roc_auc": _roc_auc,
}
