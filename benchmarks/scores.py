"""Figures of a fitted model. They come from ``predict``, as some solvers misreport."""

from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.base import is_classifier
from sklearn.metrics import f1_score, recall_score

from .data import Data

Figures = dict[str, Any]

FAIRNESS_LIMIT = 0.01


def nothing(model: Any, data: Data) -> Figures:
    return {}


def errors(model: Any, data: Data) -> Figures:
    return {"error": np.sum(model.predict(data.X) != data.y)}


def penalised(model: Any, data: Data) -> Figures:
    if hasattr(model, "regularization"):
        penalty = model.regularization * len(data.y) * model.n_leaves_
    else:
        penalty = model.leaf_penalty * model.get_n_leaves()
    return {"error": errors(model, data)["error"] + penalty}


def squared_error(model: Any, data: Data) -> Figures:
    return {"error": np.square(model.predict(data.X) - data.y).sum()}


def gini(model: Any, data: Data) -> Figures:
    """With two classes, this is the squared error of a regressor on a 0/1 target."""
    truth = data.y[:, None] == model.classes_
    return {"error": np.square(model.predict_proba(data.X) - truth).sum() / 2}


def f1(model: Any, data: Data) -> Figures:
    return {"error": 1 - f1_score(data.y, model.predict(data.X))}


def parity(model: Any, data: Data, counted: Any = True) -> Figures:
    """The errors, if the groups' rates on the counted rows are within the limit."""
    predicted, groups = model.predict(data.X), data.test.X
    first, second = (predicted[counted & (groups == g)].mean() for g in (0, 1))
    is_fair = abs(first - second) <= FAIRNESS_LIMIT + 1e-9
    return errors(model, data) if is_fair else {"error": np.inf}


def opportunity(model: Any, data: Data) -> Figures:
    return parity(model, data, data.y == 1)


def total_cost(model: Any, data: Data) -> Figures:
    return {"error": data.test.y[np.arange(len(data.X)), model.predict(data.X)].sum()}


def deviance(model: Any, data: Data) -> Figures:
    """Rows are grouped by their risk, since the packages scale risks differently."""
    events = data.y["event"].astype(float)
    places = np.unique(data.y["time"], return_inverse=True)[1]
    at_risk = np.bincount(places)[::-1].cumsum()[::-1]
    hazards = (np.bincount(places, events) / at_risk).cumsum()[places]
    leaves = np.unique(model.predict(data.X), return_inverse=True)[1]
    seen, expected = np.bincount(leaves, events), np.bincount(leaves, hazards)
    gains = xlogy(seen, seen) - xlogy(seen, expected)
    return {"error": -2 * (xlogy(events, hazards).sum() + gains.sum())}


def own_error(model: Any, data: Data) -> Figures:
    """For the adaptors of `models`, which score every package by the same code."""
    return {"error": model.error(data.X, data.y)}


def size(model: Any) -> Figures:
    """The splits and slopes of a tree or a sum, also in a pipeline or search."""
    model = model[-1] if hasattr(model, "steps") else model
    if hasattr(model, "n_terms_"):
        return {"terms": model.n_terms_}
    model = getattr(model, "best_estimator_", model)
    if hasattr(model, "complexity_"):
        return {"terms": model.complexity_}
    return {"terms": model.tree_.node_count // 2} if hasattr(model, "tree_") else {}


def skill(model: Any, data: Data) -> Figures:
    """Held-out Brier skill or R², against the training rows' class shares or mean."""
    train, test = data.y, data.test.y
    if is_classifier(model):
        classes = np.unique(train)
        train, test = (y[:, None] == classes for y in (train, test))
        predicted = model.predict_proba(data.test.X)
    else:
        predicted = model.predict(data.test.X)
    baseline = np.square(test - train.mean(axis=0)).sum()
    return {"skill": 1 - np.square(test - predicted).sum() / baseline} | size(model)


def concordance(model: Any, data: Data) -> Figures:
    """Harrell's index on the held-out rows."""
    risk, y = model.predict(data.test.X), data.test.y
    is_earlier = y["event"][:, None] & (y["time"][:, None] < y["time"])
    agreement = np.sign(risk[:, None] - risk)[is_earlier].mean()
    return {"skill": (1 + agreement) / 2} | size(model)


def policy_gain(model: Any, data: Data) -> Figures:
    """The share of the best policy's gain over the better single action."""
    effect = data.test.y
    single = max(effect.mean(), 0)
    gain = (effect * model.predict(data.test.X).astype(int)).mean() - single
    return {"skill": gain / (effect.clip(0).mean() - single)} | size(model.tree)


def recall(model: Any, data: Data) -> Figures:
    predicted, y = model.predict(data.test.X), data.test.y
    return {"recall": recall_score(y, predicted), "accuracy": np.mean(predicted == y)}
