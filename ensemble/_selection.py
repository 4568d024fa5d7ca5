"""Greedy ensemble selection on stored predictions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skgrove.tree_search.table import check_weights
from skgrove.tree_search.table.containers import as_array
from sklearn.metrics import get_scorer
from sklearn.utils import check_random_state

from ._inputs import Pool, check_classes, check_count, check_pool
from ._metrics import (
    Scoring,
    Truth,
    check_takes_weights,
    function_scoring,
    named_scoring,
)
from ._rounds import Run, run_rounds
from .compiled.greedy import own_scores


@dataclass(frozen=True)
class Plan:
    """How to select; see `greedy_selection`."""

    n_rounds: int
    n_init: int
    n_bags: int
    bag_fraction: float | None
    random_state: Any
    max_members: int | None

    def __post_init__(self) -> None:
        for name, least in [("n_rounds", 1), ("n_init", 0), ("n_bags", 1)]:
            check_count(getattr(self, name), name, least)
        if self.max_members is not None:
            check_count(self.max_members, "max_members", 1)
            if self.n_init > self.max_members:
                raise ValueError(
                    f"n_init={self.n_init} keeps more models than "
                    f"max_members={self.max_members} allows."
                )
        share: Any = self.bag_fraction
        if share is not None and not (
            isinstance(share, Real) and 0 < float(share) <= 1
        ):
            raise ValueError(f"bag_fraction must be in (0, 1] or None, got {share!r}.")
        check_random_state(self.random_state)

    def bags(self, n_members: int) -> Iterable[NDArray]:
        """Yield the members of each bag, in ascending order."""
        share = self.bag_fraction or (1.0 if self.n_bags == 1 else 0.5)
        size = max(round(share * n_members), 1)
        if size == n_members:
            yield np.arange(n_members)
            return
        random = check_random_state(self.random_state)
        for _ in range(self.n_bags):
            yield np.sort(random.permutation(n_members)[:size]).astype(np.intp)


@dataclass(frozen=True)
class Selection:
    weights: NDArray
    score: float
    order: list[int]
    # These three have an entry for each bag, with one value for each round.
    round_picks: list[list[int]]
    round_scores: list[NDArray]
    round_members: list[NDArray]  # The number of distinct members so far.
    own_scores: NDArray | None


def select(
    pool: Pool,
    scoring_for: Callable[[Pool], Scoring],
    plan: Plan,
    *,
    with_own_scores: bool = False,
) -> Selection:
    """Select in each bag, and average the bags."""
    n_members = len(pool.arrays)
    scoring = scoring_for(pool)
    own = own_scores(scoring.metric) if with_own_scores or plan.n_init else None

    def select_in(bags: Iterable[NDArray]) -> tuple[list[Run], NDArray]:
        runs = []
        for bag in bags:
            initial = bag[:0]
            if own is not None:
                scored = bag[~np.isnan(own[bag])]
                initial = scored[np.argsort(-own[scored], kind="stable")[: plan.n_init]]
            run = run_rounds(
                scoring.metric, bag, initial, plan.n_rounds, plan.max_members
            )
            if run.order:
                runs.append(run)
        if not runs:
            raise ValueError("The scorer gave nothing but NaN scores.")
        shares = (
            np.bincount(r.order, minlength=n_members) / len(r.order) for r in runs
        )
        return runs, np.divide(sum(shares), len(runs))

    runs, weights = select_in(plan.bags(n_members))
    if plan.max_members is not None and np.count_nonzero(weights) > plan.max_members:
        # Each bag kept to the limit, but together they pass it.
        heaviest = np.argsort(-weights, kind="stable")[: plan.max_members]
        runs, weights = select_in([np.sort(heaviest)])
    if len(runs) == 1:
        score = scoring.to_score(runs[0].score)
    else:
        blend = scoring_for(pool.blend(weights))
        score = blend.to_score(own_scores(blend.metric)[0])
    return Selection(
        weights,
        float(score),
        [member for run in runs for member in run.order],
        [run.picks for run in runs],
        [scoring.to_score(np.array(run.round_scores)) for run in runs],
        [run.round_members for run in runs],
        None if own is None else scoring.to_score(own),
    )


def greedy_selection(
    predictions: Iterable[ArrayLike],
    y_true: ArrayLike,
    scorer: str | Callable[..., float],
    *,
    n_rounds: int = 25,
    decode: Callable[[NDArray], Any] | None = None,
    sample_weight: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    max_members: int | None = None,
    n_init: int = 0,
    n_bags: int = 1,
    bag_fraction: float | None = None,
    random_state: int | np.random.RandomState | None = None,
) -> tuple[NDArray, float, list[int]]:
    """Weight a pool of models by greedy selection on their validation predictions.

    Every round adds the model, new or already chosen, with which the mean prediction
    scores best; the lowest index wins a tie. The shortest run of rounds that reaches
    the best score is kept. The method is that of Caruana, Niculescu-Mizil, Crew and
    Ksikes, "Ensemble selection from libraries of models", ICML 2004.

    Parameters
    ----------
    predictions : sequence of array-like
        One array per model, all of shape (n_samples,) or all of shape
        (n_samples, n_classes). With two classes, a single column is the second
        class's probability.
    y_true : array-like of shape (n_samples,)
        The labels or targets.
    scorer : str or callable
        A scikit-learn scorer name, or ``f(y_true, y_pred)`` where higher is better.
        These names run compiled: ``"accuracy"``, ``"balanced_accuracy"``,
        ``"neg_log_loss"``, ``"neg_brier_score"``, ``"roc_auc"``,
        ``"neg_mean_squared_error"``, ``"neg_root_mean_squared_error"``,
        ``"neg_mean_absolute_error"`` and ``"r2"``.
    n_rounds : int, default=25
        Number of greedy rounds, not counting the ``n_init`` members.
    decode : callable, default=None
        Turns the mean prediction into the scorer's ``y_pred``. A scorer name needs
        none, and does not run compiled with one.
    sample_weight : array-like of shape (n_samples,), default=None
        Row weights. A callable scorer receives them under this keyword.
    classes : array-like, default=None
        The label of each column, for a scorer name. By default, the sorted labels of
        ``y_true``.
    max_members : int, default=None
        The most distinct models to use. Once there are that many, the rounds go on
        among them; then each is swapped for another wherever that raises the score.
        If bags choose more between them, a last selection is made among the heaviest.
    n_init : int, default=0
        Start from this many of the best single models, and keep them all.
    n_bags : int, default=1
        Select in this many random subsets of the pool, and average the weights.
    bag_fraction : float, default=None
        Share of the pool in a bag. By default, all for one bag and half for more.
    random_state : int, RandomState instance or None, default=None
        Draws the bags.

    Returns
    -------
    weights : ndarray of shape (n_models,)
        Each model's share of the ensemble; they sum to 1.
    score : float
        The ensemble's score. With neither ``n_init`` nor bags, it is at least that
        of the best single model.
    order : list of int
        The kept members, in the order of their choice, bag after bag. A model that
        was swapped in stands where the other stood.

    Examples
    --------
    >>> from skgrove import greedy_selection
    >>> greedy_selection([[1.0], [-1.0]], [0.0], "neg_mean_squared_error")
    (array([0.5, 0.5]), 0.0, [0, 1])
    """
    plan = Plan(n_rounds, n_init, n_bags, bag_fraction, random_state, max_members)
    if not (isinstance(scorer, str) or callable(scorer)):
        raise ValueError(f"scorer must be a name or a function, got {scorer!r}.")
    if isinstance(scorer, type(get_scorer("r2"))):
        raise ValueError(
            f"scorer={scorer!r} scores a model, not predictions. Pass its name, or a "
            "function f(y_true, y_pred)."
        )
    if not (decode is None or callable(decode)):
        raise ValueError(f"decode must be a function or None, got {decode!r}.")
    if sample_weight is not None:
        check_takes_weights(scorer)
    pool = check_pool(predictions)
    y = as_array(y_true)
    if y.ndim == 0 or (decode is None and len(y) != pool.shape[0]):
        raise ValueError(
            f"y_true has shape {y.shape}, but the predictions have {pool.shape}."
        )
    truth = Truth(
        y,
        None
        if sample_weight is None
        else check_weights(sample_weight, len(y), allow_large_sum=True),
        None if classes is None else check_classes(classes),
    )
    if isinstance(scorer, str):
        scoring = partial(named_scoring, truth=truth, name=scorer, decode=decode)
    else:
        scoring = partial(function_scoring, truth=truth, scorer=scorer, decode=decode)
    selection = select(pool, scoring, plan)
    return selection.weights, selection.score, selection.order
