"""Tuned peers, and adaptors that give other calls a ``fit``.

Each imports its package late, since no environment has them all.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, tree
from sklearn.base import is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

SIZES = {"max_leaf_nodes": [2, 3, 4, 6, 8, 12, 16], "min_samples_leaf": [1, 5, 20, 50]}


def encoded(*steps: Any) -> Any:
    """Text becomes one-hot, with at most 50 columns each. NaN stays."""
    one_hot = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, max_categories=50
    )
    text = make_column_selector(dtype_exclude=["number", "bool"])
    encoder = make_column_transformer((one_hot, text), remainder="passthrough")
    return make_pipeline(encoder, FunctionTransformer(np.float64), *steps)


def filled(*steps: Any) -> Any:
    return encoded(SimpleImputer(strategy="median", add_indicator=True), *steps)


def squared_loss(model: Any, X: Any, y: Any) -> float:
    """Unlike scikit-learn's Brier scorer, this takes any labels in every version."""
    if is_classifier(model):
        return -np.square(
            model.predict_proba(X) - (y[:, None] == model.classes_)
        ).mean()
    return -np.square(model.predict(X) - y).mean()


def tuned(model: Any, grid: dict, n_folds: int = 5, scoring: Any = squared_loss) -> Any:
    folds = KFold(n_folds, shuffle=True, random_state=0)
    return GridSearchCV(model, grid, cv=folds, scoring=scoring)


def cart(kind: str, is_tuned: bool = True) -> Any:
    model = getattr(tree, f"DecisionTree{kind}")(max_depth=4, random_state=0)
    return encoded(tuned(model, SIZES) if is_tuned else model)


def linear(kind: str) -> Any:
    if kind == "Regressor":
        model = linear_model.RidgeCV(np.logspace(-2, 4, 13))
    else:
        logistic = linear_model.LogisticRegression(max_iter=1000)
        model = tuned(logistic, {"C": np.logspace(-3, 2, 6)})
    return filled(StandardScaler(), model)


def boosting(kind: str) -> Any:
    model = getattr(ensemble, f"HistGradientBoosting{kind}")
    return encoded(model(early_stopping=True, random_state=0))


def forest(kind: str) -> Any:
    return encoded(getattr(ensemble, f"RandomForest{kind}")(random_state=0))


def figs(kind: str) -> Any:
    class Figs(resolve_name(f"imodels.FIGS{kind}")):
        def predict_proba(self, X: Any) -> np.ndarray:
            """The default, a softmax of the summed shares, has far less skill."""
            return super().predict_proba(X, use_clipped_prediction=True)

    model = Figs(random_state=0)
    return filled(tuned(model, {"max_rules": [3, 6, 12, 20]}, 3))


def ebm(kind: str, outer_bags: int) -> Any:
    model = resolve_name(f"interpret.glassbox.ExplainableBoosting{kind}")
    return model(outer_bags=outer_bags, n_jobs=1)


def survival_tree() -> Any:
    from sksurv.tree import SurvivalTree

    grid = SIZES | {"min_samples_leaf": [20]}
    return filled(tuned(SurvivalTree(max_depth=4, random_state=0), grid, scoring=None))


def streed_survival(**options: Any) -> Any:
    """STreeD uses the events as indices, which NumPy's booleans no longer are."""
    from pystreed import STreeDSurvivalAnalysis

    model = STreeDSurvivalAnalysis(**options)
    baseline = model._compute_baseline_cumulative_hazard_function
    model._compute_baseline_cumulative_hazard_function = lambda events, times: baseline(
        events.astype(int), times
    )
    return model


@dataclass
class Policy:
    """From an experiment's outcomes and treatments to a policy tree."""

    package: str

    def fit(self, X: Any, y: Any) -> None:
        outcome, treatment = y[:, 0], y[:, 1].astype(int)
        if self.package == "skgrove":
            from skgrove import DL85PolicyCV, doubly_robust_scores

            rewards = doubly_robust_scores(X, outcome, treatment)
            self.model = self.tree = DL85PolicyCV().fit(X, rewards)
        else:
            from econml.policy import DRPolicyTree

            self.model = DRPolicyTree(max_depth=4, random_state=0)
            self.tree = self.model.fit(outcome, treatment, X=X).policy_model_

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.model.predict(X))


@dataclass
class TreeCounter:
    """Finds and counts the trees within a bound. Its error is the count."""

    package: str
    depth: int
    penalty: int
    optimum: int
    bound: int

    def fit(self, X: Any, y: Any) -> None:
        if self.package == "skgrove":
            from skgrove import DL85Classifier

            model = DL85Classifier(max_depth=self.depth, leaf_penalty=self.penalty)
            trees = model.near_optimal_trees(
                X, y, max_objective=self.bound, redundant=True
            )
            self.count = len(trees)
        else:
            from praxis import PRAXIS

            model = PRAXIS()
            model.fit(
                X.astype(np.uint8),
                y.astype(np.int32),
                lambda_reg=self.penalty / len(y),
                depth_budget=self.depth,
                rashomon_mult=self.bound / self.optimum - 1,
                lookahead_k=self.depth - 1,  # With less, the count is not exact.
                majority_leaf_only=True,
            )
            self.count = model.count_trees()

    def error(self, X: Any, y: Any) -> float:
        return self.count


def _roc_auc(y: np.ndarray, p: np.ndarray) -> float:
    _, group, count = np.unique(p[:, 1], return_inverse=True, return_counts=True)
    rank, n_positive = (count.cumsum() - count / 2)[group], y.sum()
    return (rank @ y - n_positive**2 / 2) / (n_positive * (len(y) - n_positive))


NUMPY_SCORES = {
    "neg_mean_squared_error": lambda y, p: -np.mean((y - p) ** 2),
    "neg_brier_score": lambda y, p: -np.mean((y - p) ** 2),  # Here y is one-hot.
    "accuracy": lambda y, p: np.mean(p.argmax(axis=1) == y),
    "neg_log_loss": lambda y, p: np.log(p[np.arange(len(y)), y].clip(2**-52, 1)).mean(),
    "roc_auc": _roc_auc,
}


@dataclass
class Selector:
    """Greedy selection from a pool. Its error is the negated score of its weights."""

    package: str
    scoring: str
    limit: float
    n_rounds: int = 50

    def target(self, pool: list, y: np.ndarray) -> np.ndarray:
        return np.eye(pool[0].shape[1])[y] if "brier" in self.scoring else y

    def fit(self, pool: list, y: np.ndarray) -> None:
        module, scorer = resolve_name(self.package), self.scoring
        if self.package != "skgrove":
            y, scorer = self.target(pool, y), NUMPY_SCORES[scorer]
        if hasattr(module, "greedy_selection"):
            self.weights = module.greedy_selection(
                pool, y, scorer, n_rounds=self.n_rounds
            )[0]
            return
        from autogluon.core.metrics import get_metric

        name, kind = self.scoring.removeprefix("neg_"), "multiclass"
        if y.dtype.kind == "f":
            name, kind = "mean_squared_error", "regression"
            pool, y = [p.ravel() for p in pool], y.ravel()
        elif pool[0].shape[1] == 2:
            kind, pool = "binary", [p[:, 1].copy() for p in pool]
        selector = module.EnsembleSelection(self.n_rounds, kind, get_metric(name, kind))
        self.weights = selector.fit(pool, y, time_limit=self.limit).weights_

    def error(self, pool: list, y: np.ndarray) -> float:
        mean = sum(self.weights[j] * pool[j] for j in np.flatnonzero(self.weights))
        return -NUMPY_SCORES[self.scoring](self.target(pool, y), mean)
