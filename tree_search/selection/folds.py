"""Which rows each fold trains on, and which it is scored on."""

from collections.abc import Iterator
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils import check_random_state

DEFAULT_FOLDS = 5


class Fold(NamedTuple):
    """Row numbers in the user's table. A splitter may repeat a row."""

    train: NDArray[np.intp]
    test: NDArray[np.intp]


def make_folds(
    cv: Any,
    X: Any,
    y: Any,
    params: dict[str, Any],
    kept: NDArray[np.intp],
    is_stratified: bool,
    random_state: Any,
    most: int | None = None,
) -> list[Fold]:
    """The folds that have rows on both sides. Only the ``kept`` rows count.

    ``params`` are for the splitter, such as ``groups``. Only the first ``most`` folds
    are made.
    """
    if len(kept) < 2:
        raise ValueError("Cross-validation needs 2 rows or more, but got 1 sample.")
    rng = check_random_state(random_state)
    if cv is None:
        n_groups = len(np.unique(params["groups"])) if params else DEFAULT_FOLDS
        cv = max(min(n_groups, DEFAULT_FOLDS), 2)
    if not isinstance(cv, Integral):
        pairs = check_cv(cv).split(X, y, **params)
    elif cv < 2:
        raise ValueError(f"cv must be at least 2 folds, or a splitter; got {cv!r}.")
    elif params:
        pairs = GroupKFold(cv, shuffle=True, random_state=rng).split(y, **params)
    else:
        pairs = _dealt(kept, y if is_stratified else None, int(cv), rng)
    rows, folds = np.arange(len(y)), []
    is_kept = np.bincount(kept, minlength=len(y)) > 0
    for pair in islice(pairs, most):
        train, test = (rows[side][is_kept[side]] for side in pair)
        if len(train) and len(test):
            folds.append(Fold(train, test))
    if not folds:
        raise ValueError(
            "cv gave no fold with rows of positive weight both to train on and to test."
        )
    return folds


def _dealt(
    rows: NDArray[np.intp],
    labels: NDArray[Any] | None,
    n_folds: int,
    rng: np.random.RandomState,
) -> Iterator[Fold]:
    """Shuffle the rows and deal them out in turn, one class after another.

    Unlike ``StratifiedKFold``, this takes classes of any size.
    """
    order = rng.permutation(len(rows))
    if labels is not None:
        order = order[np.argsort(labels[rows[order]], kind="stable")]
    hands = np.arange(len(order)) % n_folds
    by_row = np.empty_like(hands)
    by_row[order] = hands
    for hand in range(min(n_folds, len(rows))):
        yield Fold(rows[by_row != hand], rows[by_row == hand])
