"""Scores of draws on the rows that they were not fitted on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ._inputs import Pool, check_pool
from ._metrics import Scoring
from ._selection import Selection
from .compiled.greedy import own_scores


@dataclass(frozen=True)
class OutOfBag:
    """A pool of draws, with the rows that each was fitted on."""

    pool: Pool
    in_bags: Sequence[NDArray]
    scoring_on: Callable[[NDArray], Callable[[Pool], Scoring]]
    """Gives the scoring of the pool's rows at some positions."""

    def rescore(self, selection: Selection) -> Selection:
        """Replace a selection's scores, which are partly training scores."""
        n_members = len(self.in_bags)

        def score_of(picks: Sequence[int]) -> float:
            return self._score(np.bincount(picks, minlength=n_members))

        return replace(
            selection,
            score=self._score(selection.weights),
            own_scores=np.array([score_of([j]) for j in range(n_members)]),
            round_scores=[
                np.array([score_of(picks[: k + 1]) for k in range(len(picks))])
                for picks in selection.round_picks
            ],
        )

    def _score(self, weights: NDArray) -> float:
        """Predict each row by the weighted mean of the members that did not see it."""
        shares = {j: w * ~self.in_bags[j] for j, w in enumerate(weights.tolist()) if w}
        total = np.sum(list(shares.values()), axis=0)
        rows = np.flatnonzero(total)
        # The transposes put the rows last, whether there is one column or several.
        summed = sum(self.pool.arrays[j].T * share for j, share in shares.items())
        mean = (np.take(summed, rows, axis=-1) / total[rows]).T
        try:
            scoring = self.scoring_on(rows)(check_pool([mean]))
            return float(scoring.to_score(own_scores(scoring.metric)[0]))
        except ValueError:  # These rows have no score, as for ROC AUC with one class.
            return np.nan
