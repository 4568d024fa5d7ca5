"""A whole fit: grow the sum, choose its size, and solve its trees again."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.selection.folds import Fold
from skgrove.tree_search.solver.costs import MIB, default_max_memory
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.splits.edges import sample_rows

from .grid import Rows
from .growth import grow
from .improving import improvements
from .limits import Limits
from .losses import Floats
from .proposals import forced_tree, propose_trees, solved_again
from .terms import Split, Term, features_of
from .values import Fit

SHRINKAGES = (0.1, 0.3, 1.0, 3.0)
"""Those that cross-validation chooses from."""

DEFAULT_SHRINKAGE = 0.3
"""For when there is no cross-validation."""

SEARCH_ROWS, FOLD_ROWS = 100_000, 16_000
"""The most rows on which the terms are found, and that the folds share. A longer table
is sampled, but its values come from every row."""

_SAMPLE_TOLERANCE = 2e-4
"""On a sample, a new tree must lower the error by this share. Less may be chance."""

_PRICE_OF_A_TERM = 2e-4
"""Each term must lower the held-out error by this share."""


class _Stage(NamedTuple):
    """A sum on the way to the largest, without its rows."""

    terms: tuple[Term, ...]
    coefficients: Floats
    deviance: float
    dispersion: float


class Training:
    """However ``run`` ends, it gives a sum with values from all the rows."""

    def __init__(self, rows: Rows, limits: Limits, shrinkage: float | None) -> None:
        self._rows, self._limits = rows, limits
        self.shrinkages = SHRINKAGES if shrinkage is None else (shrinkage,)
        self.shrinkage = DEFAULT_SHRINKAGE if shrinkage is None else shrinkage
        self.status = "converged" if limits.is_exact else "grown"
        self.fold_errors: list[Floats] = []
        """For each fold that was finished, its held-out error by size and shrinkage."""
        self._stages: list[_Stage] = []
        self._forced = forced_tree(rows, limits)
        self._latest: Fit | None = None
        self._greedy_terms: tuple[Term, ...] = ()
        self._proposals: list[list[Split]] = []

    def run(self, folds: Callable[[NDArray[np.intp]], list[Fold]] | None) -> Fit:
        """``folds`` gives the folds of some of the rows; None takes the largest sum."""
        sample = self._sample(SEARCH_ROWS)[1]
        try:
            self._grow(sample)
            if folds is not None:
                self._validate(folds)
            self._latest = self._chosen(sample, folds is not None)
            if self._limits.is_exact:
                tolerance = 0.0 if sample is self._rows else _SAMPLE_TOLERANCE
                for fit in improvements(
                    self._latest, self._limits, self.shrinkage, tolerance
                ):
                    self._latest = fit
        except OutOfTime:
            self.status = "time_limit"
        except MemoryError:
            self.status = "memory_limit"
        except KeyboardInterrupt:
            self.status = "interrupted"
        return self._on(self._rows, self._latest or self._chosen(sample, bool(folds)))

    def _on(self, rows: Rows, fit: Fit) -> Fit:
        if fit.rows is rows:
            return fit
        return Fit.of(rows, fit.terms, fit.coefficients).shrunk(self.shrinkage)

    def _sample(self, count: int) -> tuple[NDArray[np.intp], Rows]:
        """About so many rows. Rare classes give more than their share, and the weights
        make up for it."""
        rows = self._rows
        if len(rows) <= count:
            return np.arange(len(rows)), rows
        strata = [np.arange(len(rows))]
        if rows.loss.link == "logit":
            strata = [np.flatnonzero(rows.targets[0] == label) for label in (0, 1)]
        elif rows.loss.link == "softmax":
            strata = [np.flatnonzero(own) for own in rows.targets]
        strata = [stratum for stratum in strata if len(stratum)]
        least = count // (2 * len(strata)) + 1
        parts = [
            stratum[
                sample_rows(len(stratum), max(count * len(stratum) // len(rows), least))
            ]
            for stratum in strata
        ]
        sizes = np.array([len(part) for part in parts])
        factors = np.array([len(stratum) for stratum in strata]) / sizes
        numbers = np.concatenate(parts)
        order = numbers.argsort()
        sample = rows.take(numbers[order])
        sample.weights[:] *= (factors / factors.min()).repeat(sizes)[order]
        return numbers[order], sample

    def _grow(self, rows: Rows) -> None:
        """Greedily, and once more if the exact search then proposes whole trees."""
        limits = self._limits
        for fit in grow(rows, limits, self._forced):
            self._stages.append(_stage_of(fit))
        if not limits.is_exact or min(limits.max_depth, limits.max_terms) < 2:
            return
        self._greedy_terms = self._stages[-1].terms
        # A tree would enter a full sum only in place of its last terms.
        gains = -np.diff([stage.deviance for stage in self._stages[-4:]])
        least = (
            gains.mean() / fit.dispersion if len(fit.terms) == limits.max_terms else 0
        )
        proposals = propose_trees(rows, limits, self._greedy_terms, least)
        if proposals:
            stages = [
                _stage_of(fit) for fit in grow(rows, limits, self._forced, proposals)
            ]
            if stages[-1].terms != self._greedy_terms:
                self._stages = stages
                keys = {term.key for term in stages[-1].terms}
                self._proposals = [
                    p for p in proposals if all(t.key in keys for t in p)
                ]

    def _validate(self, folds_of: Callable[[NDArray[np.intp]], list[Fold]]) -> None:
        numbers, sample = self._sample(FOLD_ROWS)
        folds = folds_of(numbers)
        limits = replace(self._limits, n_threads=1)

        def score(fold: Fold) -> Floats:
            train, test = (sample.take(numbers.searchsorted(side)) for side in fold)
            return self._held_out_errors(train, test, limits)

        if self._limits.n_threads == 1:
            self.fold_errors.extend(map(score, folds))
            return
        with ThreadPoolExecutor(self._limits.n_threads, "skgrove") as pool:
            try:
                self.fold_errors.extend(pool.map(score, folds))
            except BaseException:
                limits.is_cancelled.set()
                raise

    def _held_out_errors(self, train: Rows, test: Rows, limits: Limits) -> Floats:
        """A fold grows as the whole table did. Its trees are not solved again."""
        proposals = solved_again(self._proposals, self._greedy_terms, train, limits)
        by_size = []
        for fit in grow(train, limits, self._forced, proposals):
            by_size.append([fit.roughly_shrunk(s) for s in self.shrinkages])
        features = features_of(fit.terms, test)
        errors = [
            [
                test.loss.held_out_error(test.targets, own @ features[: size + 1])
                @ test.weights
                for own in by_shrinkage
            ]
            for size, by_shrinkage in enumerate(by_size)
        ]
        # A fold that stopped early keeps its largest sum.
        return np.array(errors)[np.minimum(range(len(self._stages)), len(errors) - 1)]

    def _chosen(self, rows: Rows, may_shorten: bool) -> Fit:
        """The sum of the best size, by the folds that there are."""
        stages, least = self._stages, len(self._forced)
        if len(stages) <= least:
            return Fit.of(rows, self._forced).shrunk(self.shrinkage)
        size = len(stages) - 1
        if self.fold_errors:
            errors = np.sum(self.fold_errors, axis=0)
            # Further terms can always make certain probabilities more certain.
            floor = 0.5 if rows.loss.link in ("logit", "softmax") else 1e-8
            price = _PRICE_OF_A_TERM * max(errors.min(), floor * errors[0, 0])
            priced = errors + price * np.arange(len(errors))[:, None]
            priced[:least] = np.inf
            best = np.argmax(priced <= priced.min() * (1 + 1e-9))
            size, amount = divmod(int(best), len(self.shrinkages))
            self.shrinkage = self.shrinkages[amount]
        elif may_shorten:
            # With no time for a fold, a term must gain twice what noise would.
            last = stages[-1]
            chances = [len(rows.targets) + term.cost for term in last.terms]
            fits = np.array([stage.deviance for stage in stages]) / last.dispersion
            size = least + int(np.argmin((fits + 2 * np.cumsum([0, *chances]))[least:]))
        terms, coefficients, *_ = stages[size]
        return Fit.of(rows, terms, coefficients).shrunk(self.shrinkage)


def check_size(n_rows: int, n_columns: int, n_outputs: int, max_terms: int) -> None:
    """Refuse a fit whose own arrays would not fit in the machine's memory."""
    # There are three copies of the searched rows' bins, and a few of each row's floats.
    needed = 3 * min(n_rows, SEARCH_ROWS) * n_columns
    needed += 8 * n_rows * (min(max_terms, n_rows) + 6 * n_outputs)
    room = 4 * default_max_memory() * MIB  # The default is a quarter of the machine's.
    if needed > room:
        raise ValueError(
            f"A tree sum of {n_rows:,} rows and {n_columns:,} columns needs about "
            f"{needed / 2**30:.1f} GiB, and this machine has {room / 2**30:.1f}. Use "
            "fewer rows, columns or classes, or lower max_terms."
        )


def tabulate(
    fold_errors: Sequence[Floats], shrinkages: Sequence[float]
) -> dict[str, NDArray[np.generic]]:
    """The estimators' ``cv_results_``."""
    errors = np.zeros((0, len(shrinkages)))
    if fold_errors:
        errors = np.sum(fold_errors, axis=0)
        errors /= errors[0, 0] or 1
    return {
        "param_n_terms": np.arange(len(errors)).repeat(len(shrinkages)),
        "param_shrinkage": np.tile(shrinkages, len(errors)),
        "mean_test_score": 1 - errors.ravel(),
    }


def _stage_of(fit: Fit) -> _Stage:
    return _Stage(fit.terms, fit.coefficients, fit.deviance, fit.dispersion)
