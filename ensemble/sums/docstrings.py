"""The documentation that the two tree sums share."""

from skgrove.tree_search.splits import DEFAULT_MAX_THRESHOLDS

_SUMMARY = """\
A *term* is one split, or one slope on a numeric column. Terms are added one by one,
cross-validation chooses how many to keep, and the exact search then solves each tree
again with the others fixed. The sum as a whole is not proven optimal. Read more in
the :doc:`guide </guide/sums>`."""

_PARAMETERS = f"""\
max_terms : int, default=20
    The most terms. Cross-validation chooses within this limit.
max_depth : int or None, default=2
    The most tests on a path of a tree; a slope within a leaf counts as one more.
    1 gives an additive model. Above 2, the exact search takes much longer.
max_trees : int or None, default=None
    The most trees. Slopes that hold for all rows belong to none.
slopes : bool, default=True
    If False, the sum has only trees.
cv : int, splitter, iterable or None, default=5
    The folds that choose the number of terms and the shrinkage. None takes
    ``max_terms`` terms, or as many as lower the error.
shrinkage : float or None, default=None
    How strongly the points are drawn towards zero, those of doubtful terms most.
    0 gives the values of least training error. None lets cross-validation choose
    from 0.1 to 3, and is 0.3 with ``cv=None``.
exact : bool, default=True
    If False, the trees are only grown greedily, which is quicker.
monotonic_cst : array-like of int, dict or None, default=None
    For each column, or by column name: 1 if the prediction must never fall as the
    column rises, -1 if it must never rise, 0 for neither. It holds on any input. A
    classifier needs two classes, and constrains the probability of the second.
interaction_cst : list of lists, "pairwise", "no_interactions" or None, default=None
    The sets of columns, by name or position, that may act together in a term. The
    columns that no set names form one more.
forced_splits : dict or None, default=None
    The top of the first tree, written as for `DL85Classifier`. These splits are always
    kept, and count as terms.
feature_costs : dict, array-like or None, default=None
    The cost of each column for a row, in the units of the error: squared error, log
    loss or Poisson deviance. A column enters the sum only with a term that lowers the
    mean training error by more than that, and its further terms are free.
thresholds : dict, "round" or None, default="round"
    A dict gives the only thresholds of some columns, by name or position, such as
    ``{{"Income": [50, 100]}}``. ``"round"`` offers only numbers that a person would
    write. Slopes bend only at thresholds too.
max_thresholds : int or None, default={DEFAULT_MAX_THRESHOLDS}
    How many thresholds of a numeric column to try. None tries them all.
categorical_features : "from_dtype", array-like or None, default="from_dtype"
    The categorical columns, as names, positions or a boolean mask.
    ``"from_dtype"`` takes those with a category dtype and those of strings.
max_time : float or None, default=600.0
    Seconds that the search may take before it settles for the sum so far.
n_jobs : int or None, default=None
    Threads for the folds and the exact search. The model does not depend on it.
random_state : int, RandomState or None, default=0
    Deals the rows into folds, if ``cv`` is a number."""

_ATTRIBUTES = """\
intercept_ : ndarray of shape (n_scores,)
    The base value of each score.
trees_ : list of Tree
    The trees. ``value[leaf, :, 0]`` is what a leaf adds to each score.
slopes_ : list of Slope
    The slopes.
n_terms_ : int
    The number of splits and slopes.
shrinkage_ : float
    The shrinkage that was used.
status_ : str
    ``"converged"`` if solving a tree again improves none, which on a very long or wide
    table is tried on a part of it, or ``"grown"`` with ``exact=False``.
    An unfinished search gives ``"time_limit"``, ``"memory_limit"``
    or ``"interrupted"``.
cv_results_ : dict of ndarray
    For each ``param_n_terms`` and ``param_shrinkage``, the ``mean_test_score``: the
    share of a constant's held-out squared error, or Poisson deviance, that the sum
    removes. The arrays are empty if no fold was scored.
feature_importances_ : ndarray of shape (n_features_in_,)
    Each column's share of the spread of the points.
n_features_in_ : int
    The number of columns in ``fit``.
feature_names_in_ : ndarray of shape (n_features_in_,)
    Their names, if ``X`` had names that are all strings."""

PARTS = {
    "{summary}": _SUMMARY,
    "{sum_parameters}": _PARAMETERS,
    "{sum_attributes}": _ATTRIBUTES,
}
