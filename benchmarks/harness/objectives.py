"""Costs and survival: their data, what each package takes as y, and the errors.

For costs, y has a column for each action. For survival it has the event and the time.
"""

import numpy as np
from scipy.special import xlogy


def simulated_costs(labels: np.ndarray) -> np.ndarray:
    """Predict either class or refer the row, which is cheap; each row has a stake."""
    rng = np.random.default_rng(0)
    costs = np.array([[0, 5, 1], [2, 0, 0.5]])[labels]
    return costs * rng.lognormal(size=(len(labels), 1))


def simulated_lifetimes(labels: np.ndarray) -> np.ndarray:
    """One class has three times the hazard of the other; censoring is independent."""
    ends, censored = np.random.default_rng(0).exponential(size=(2, len(labels)))
    ends /= 1 + 2 * labels
    return np.column_stack([ends < censored, np.minimum(ends, censored)])


def as_records(y: np.ndarray) -> np.ndarray:
    return np.rec.fromarrays([y[:, 0] > 0, y[:, 1]], names="event,time")


def total_cost(actions: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    return float(y[np.arange(len(y)), actions].sum())


def survival_deviance(risks: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    """Of the groups of equal risk, since the packages scale their risks differently."""
    events, places = y[:, 0], np.unique(y[:, 1], return_inverse=True)[1]
    at_risk = np.bincount(places)[::-1].cumsum()[::-1]
    hazards = (np.bincount(places, events) / at_risk).cumsum()[places]
    groups = np.unique(risks, return_inverse=True)[1]
    seen, expected = np.bincount(groups, events), np.bincount(groups, hazards)
    merits = xlogy(seen, seen) - xlogy(seen, expected)
    return -2 * float(xlogy(events, hazards).sum() + merits.sum())
