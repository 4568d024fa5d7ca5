"""Candidate splits of a plain matrix, and what they do to its rows."""

import numpy as np
from skgrove import DL85Classifier
from skgrove.tree_search.solver.jobs import Settings
from skgrove.tree_search.splits import SplitTarget, bin_table, choose_candidates
from skgrove.tree_search.table import read_table


def binned_of(X, limit=32, categorical=None, **options):
    return bin_table(*read_table(DL85Classifier(), X, categorical), limit, **options)


def target_of(y, weights=None):
    return SplitTarget(y, np.ones(len(y)) if weights is None else weights.astype(float))


def candidates_of(X, y, limit, weights=None, categorical=None, errors=None, **settings):
    binned, target = binned_of(X, limit, categorical), target_of(y, weights)
    return choose_candidates(binned, target, Settings(**settings), node_errors=errors)


def questions_of(candidates):
    return candidates.questions(np.arange(candidates.splits.n_splits))


def left_rows(splits):
    """A row for each split, read from what the solver gets."""
    chains = enumerate(splits.n_cuts)
    return np.vstack([splits.codes_of(chain) <= np.c_[:n] for chain, n in chains])


def goes_left(X, question):
    x = X[:, question.column]
    if question.levels:
        present = np.isin(np.unique(x).searchsorted(x), question.levels)
    else:
        present = x <= question.threshold
    return np.where(np.isnan(x), question.missing_left, present)


def mixed_table(rng, n_rows):
    """Columns 0 and 5 are meant as categories."""
    X = rng.integers(0, [4, 2, 1000, 1, 2, 9, 3, 1000, 1], (n_rows, 9)).astype(float)
    X[:, 4:][rng.random((n_rows, 5)) < 0.2] = np.nan
    return X


def awkward_columns(rng, n_rows):
    X = np.c_[
        rng.normal(size=(n_rows, 2)),
        rng.integers(0, [2, 7, 300], (n_rows, 3)),
        rng.lognormal(0, 30, n_rows) * rng.choice([-1, 1], n_rows),
        rng.normal(size=n_rows) * (rng.random(n_rows) < 0.2),
        rng.choice([-1.7e308, -5e-324, 0, 5e-324, 1e-323, 1e300], n_rows),
    ]
    for column in 1, 3, 6:
        X[rng.random(n_rows) < 0.1, column] = np.nan
    return X
