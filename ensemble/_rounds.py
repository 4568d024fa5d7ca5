"""One run of selection: greedy rounds, their best prefix, and swaps under a limit."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .compiled.greedy import Metric, best_swap, grow, score_of

# A relative gain below this is taken for rounding.
_NOISE = 1e-12
# Swaps settle within a few sweeps. The cap is for a scorer that is random.
_MAX_SWEEPS = 20


@dataclass(frozen=True)
class Run:
    """The kept picks, none if every score was NaN, and the rounds that led to them."""

    order: list[int]
    score: float
    picks: list[int]
    round_scores: list[float]

    @property
    def round_members(self) -> NDArray:
        """The number of distinct members after each round."""
        first_rounds = np.sort(np.unique(self.picks, return_index=True)[1])
        return np.searchsorted(first_rounds, np.arange(len(self.picks)), side="right")

    def is_beaten_by(self, score: float) -> bool:
        scales = [
            abs(s) for s in (self.round_scores[0], self.score) if math.isfinite(s)
        ]
        return score > self.score + _NOISE * max(scales, default=0)


def run_rounds(
    metric: Metric,
    bag: NDArray,
    initial: NDArray,
    n_rounds: int,
    max_members: int | None,
) -> Run:
    """Select among the ascending members in ``bag``, keeping the ``initial`` ones."""

    def rounds_among(candidates: NDArray) -> Run:
        picks, scores = grow(metric, candidates, initial, n_rounds, max_members)
        length = _best_prefix(picks, scores, shortest=len(initial))
        return Run(picks[:length], scores[length - 1] if length else 0, picks, scores)

    run = rounds_among(bag)
    n_picked = len(set(run.picks))
    if n_picked != max_members or n_picked == len(bag):
        return run
    for _ in range(_MAX_SWEEPS):
        swapped = _swap_each(metric, run, bag, initial)
        if swapped is run:
            break
        # A newcomer inherits a weight, and new rounds may find it a better one.
        fresh = rounds_among(np.unique(np.array(swapped.order, dtype=np.intp)))
        run = swapped
        if fresh.order and run.is_beaten_by(fresh.score):
            run = replace(run, order=fresh.order, score=fresh.score)
    return run


def _swap_each(metric: Metric, run: Run, bag: NDArray, fixed: NDArray) -> Run:
    """Give each member's weight to the best outsider, where that raises the score."""
    for leaving in np.setdiff1d(run.order, fixed):
        order = np.array(run.order, dtype=np.intp)
        members, counts = np.unique(order, return_counts=True)
        stays = members != leaving
        shares = counts[stays] / counts[~stays]
        outsiders = np.setdiff1d(bag, members)
        newcomer, score = best_swap(metric, outsiders, members[stays], shares)
        if newcomer >= 0 and run.is_beaten_by(score):
            # Shares and picks round differently, so the swap is scored again as picks.
            order[order == leaving] = newcomer
            score = score_of(metric, order)
            if run.is_beaten_by(score):
                run = replace(run, order=order.tolist(), score=score)
    return run


def _best_prefix(members: list[int], scores: list[float], shortest: int) -> int:
    """Return the length of the shortest prefix with the best score; 0 if none has one.

    Rounding may move a score by any amount, through a tie or a cancellation, so a
    prefix with the proportions of an earlier one is passed over whatever it scores.
    """
    counts: Counter[int] = Counter()
    seen = set()
    best_length, to_beat, magnitude = 0, -math.inf, 0.0
    for length, (member, score) in enumerate(zip(members, scores, strict=True), 1):
        counts[member] += 1
        if length < shortest or math.isnan(score):
            continue
        divisor = math.gcd(*counts.values())
        proportions = tuple(count // divisor for count in counts.values())
        if proportions not in seen and (score > to_beat or not best_length):
            # The first score sets the scale for later ones that cancel to about zero.
            if not magnitude and math.isfinite(score):
                magnitude = abs(score)
            best_length = length
            to_beat = score + _NOISE * min(max(magnitude, abs(score)), 1e308)
        seen.add(proportions)
    return best_length
