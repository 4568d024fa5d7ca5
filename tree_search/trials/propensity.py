"""Each row's chance of each action, as the user gives it or as it is estimated."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._messages import warn
from skgrove.tree_search.fitting.parameters import check_numbers
from skgrove.tree_search.table import check_length, column_names, find_level
from skgrove.tree_search.table.containers import frame_column, series_library
from skgrove.tree_search.trials.models import Floats, propensity_models
from sklearn.model_selection import cross_val_predict

_LEAST_CHANCE = 0.01
"""A score divides by a chance. Below this, one row's noise outweighs a hundred rows."""

_MOST_SHARE_RAISED = 0.02
"""Estimates stray, so this share of the rows may be raised to the least chance."""

_ROUNDING = 0.011
"""Chances that were typed with two decimals, such as 0.33, need not add up to 1."""

_ERRORS_OF_SURPRISE = 5


def read_chances(
    propensity: Any, actions: NDArray[Any], taken: NDArray[np.intp]
) -> Floats:
    """The ``propensity`` argument, in shape (rows, actions)."""
    given = _by_action(propensity, actions, len(taken))
    chances = np.zeros((len(taken), len(actions)))
    for action, values in given.items():
        own = check_numbers("propensity", [values] if np.isscalar(values) else values)
        if not np.isscalar(values):
            check_length("propensity", own.ravel(), len(taken))
        if len(strays := own[(own < 0) | (own > 1)]):
            raise ValueError(f"propensity must be from 0 to 1; got {strays[0]:g}.")
        chances[:, action] = own.ravel()
    left_out = [action for action in range(len(actions)) if action not in given]
    if len(left_out) > 1:
        raise ValueError(
            f"propensity lacks the actions {actions[left_out].tolist()}. Only one "
            "action may be left out, to take the chance that remains."
        )
    chances[:, left_out] = (1 - chances.sum(axis=1, keepdims=True)).clip(min=0)
    sums = chances.sum(axis=1)
    if len(strays := sums[np.abs(sums - 1) > _ROUNDING]):
        raise ValueError(
            f"A row's chances in propensity must add up to 1; got {strays[0]:g}."
        )
    chances /= sums[:, None]
    _check_overlap(chances, actions, "propensity", 0)
    _compare_with_counts(chances, actions, taken)
    return chances


def estimate_chances(
    X: Floats, actions: NDArray[Any], taken: NDArray[np.intp], folds: list[Any]
) -> Floats:
    """Cross-fitted chances, from the simplest model that no other clearly beats."""
    estimates = [
        cross_val_predict(model, X, taken, cv=folds, method="predict_proba")
        for model in propensity_models(taken)
    ]
    own = np.array([each[np.arange(len(taken)), taken] for each in estimates])
    losses = -np.log(own.clip(min=1e-6))
    behind = losses - losses[losses.mean(axis=1).argmin()]
    is_close = behind.mean(axis=1) <= behind.std(axis=1) / np.sqrt(len(taken))
    chances = estimates[is_close.argmax()]
    _check_overlap(chances, actions, "The estimated propensity", _MOST_SHARE_RAISED)
    return chances.clip(min=_least_chance(actions))


def _by_action(propensity: Any, actions: NDArray[Any], n_rows: int) -> dict[int, Any]:
    """A number or a column, by the position of each action that is given."""
    names = column_names(propensity)
    if names is not None and len(names) > 1:
        propensity = {x: frame_column(propensity, k) for k, x in enumerate(names)}
    elif series_library(propensity) == "pandas" and len(propensity) <= len(actions):
        propensity = propensity.to_dict()
    if isinstance(propensity, Mapping):
        return {find_level(k, actions, "propensity"): x for k, x in propensity.items()}
    is_number = np.isscalar(propensity)
    values = check_numbers("propensity", [propensity] if is_number else propensity)
    if values.shape in ((len(actions),), (n_rows, len(actions))):
        return dict(enumerate(values.T))
    if is_number and abs(values[0] * len(actions) - 1) <= _ROUNDING:
        return dict.fromkeys(range(len(actions)), values[0])
    if values.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"propensity has shape {values.shape}, but there are {n_rows} rows and "
            f"{len(actions)} actions."
        )
    if sorted(actions.tolist()) not in ([0, 1], [-1, 1]):
        raise ValueError(
            f"propensity does not say which of the actions {actions.tolist()} it is "
            f"the chance of. Give a dict, such as {{{actions.tolist()[-1]!r}: ...}}."
        )
    return {int(actions.argmax()): values[0] if is_number else values}


def _least_chance(actions: NDArray[Any]) -> float:
    """With many actions, even equal chances are small."""
    return min(_LEAST_CHANCE, 0.1 / len(actions))


def _check_overlap(
    chances: Floats, actions: NDArray[Any], subject: str, most_share: float
) -> None:
    least = _least_chance(actions)
    is_rare = chances < least * (1 - 1e-9)
    if is_rare.any(axis=1).mean() > most_share:
        action = int(is_rare.sum(axis=0).argmax())
        raise ValueError(
            f"{subject} of the action {actions.tolist()[action]!r} is near 0 (below "
            f"{least:g}) in {is_rare[:, action].sum()} of {len(chances)} rows, such as "
            f"row {chances[:, action].argmin()}. Rows like those hardly ever took it, "
            "so the data cannot tell what it would do for them. Leave them out, or "
            "drop any column of X that only records the action."
        )


def _compare_with_counts(
    chances: Floats, actions: NDArray[Any], taken: NDArray[np.intp]
) -> None:
    """Warn of chances that the rows contradict, as when two actions are swapped."""
    seen, expected = np.bincount(taken), chances.sum(axis=0)
    surprises = np.abs(seen - expected) / np.sqrt((chances * (1 - chances)).sum(axis=0))
    if surprises[action := int(surprises.argmax())] > _ERRORS_OF_SURPRISE:
        warn(
            f"By propensity, about {expected[action]:.0f} rows would take the action "
            f"{actions.tolist()[action]!r}, but {seen[action]} did. Check which action "
            "each chance belongs to."
        )
