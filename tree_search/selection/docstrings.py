"""The parts of their documentation that the cross-validated trees share."""

from typing import TypeVar

from skgrove.tree_search.fitting.declaring import fill_docstring

_PARAMETERS = """\
cv : int, splitter, iterable of (train, test) or None, default=None
    A number gives shuffled folds, among which each class is shared out evenly; a
    class may have fewer rows than there are folds. None is five such folds, but a long
    table scores only as many as hold out about 10,000 rows. For rows in time order,
    pass :class:`~sklearn.model_selection.TimeSeriesSplit`. A fold is left out if its
    training rows lack what the tree needs, such as any event.
scoring : str, callable or None, default=None
    A scikit-learn scorer, or its name. None is minus the task's own mean error: by
    default the squared error, which for class probabilities is the Brier score. With
    that, and no ``groups``, the choice also heeds a penalty on leaves, so it need not
    have the best mean score.
max_depth : int or None, default=4
    The most tests on a path. None leaves the depth to ``max_leaf_nodes``.
max_leaf_nodes : int or None, default=None
    The largest size to try, up to 128. None is what ``max_depth`` allows, up to 32.
min_sup : int, float or None, default=None
    The fewest rows in a leaf or, below 1, their share of the training rows. None is
    one for each 60 rows of the table, up to 5.
max_thresholds : int or None, default=8
    How many thresholds of a numeric column to try, besides those that greedy
    trees use. None tries them all.
thresholds : dict, "round" or None, default="round"
    ``"round"`` offers only numbers that a person would write, such as 950 in place of
    941.5. A dict gives the only thresholds of some columns, by name or position, such
    as ``{"Income": [50, 100]}``. With that or None, any other number may be one.
{steering}
categorical_features : "from_dtype", array-like or None, default="from_dtype"
    The categorical columns, as names, positions or a boolean mask.
    ``"from_dtype"`` takes those with a category dtype and those of strings.
level_sets : {"justified", "all"}, default="justified"
    With ``"justified"``, a test may use a set of levels only if the set is short and
    gains more than chance would, and an ordered category is only cut in its order.
search : {"auto", "narrow", "exact"}, default="auto"
    ``"narrow"`` stays near the greedy tree, which fits less noise. ``"exact"`` proves
    every tree, which may take minutes. ``"auto"`` tries the narrow search and one as
    wide as a few seconds' work allows, and takes that if it scores clearly better.
    With ``monotonic_cst``, a constraint, F1 or quantiles, it is ``"narrow"``.
max_time : float or None, default=600.0
    Seconds for the whole ``fit``. If they run out, there is a warning, and the
    result may differ between runs.
max_memory : float or None, default=None
    MiB that a search may use; None is a quarter of the machine's memory.
n_jobs : int or None, default=None
    Threads; -1 is one for each processor. The result does not depend on it.
verbose : int, default=0
    If positive, show a progress bar. Otherwise it appears only after a few seconds, in
    a terminal or a notebook.
random_state : int, RandomState or None, default=0
    Shuffles the rows when ``cv`` is a number. Nothing else is random.
client : distributed.Client, str or None, default=None
    A Dask client, or its scheduler's address, whose workers share each long search."""

_ATTRIBUTES = """\
best_estimator_ : estimator
    The chosen tree, fitted on all the rows. A clone of it fits the same tree.
best_params_ : dict
    Its ``max_leaf_nodes`` and ``shrinkage``.
best_index_ : int
    Their position in ``cv_results_``.
best_score_ : float
    Their mean score over the folds; NaN if ``max_time`` allowed no fold.
cv_results_ : dict
    As in :class:`~sklearn.model_selection.GridSearchCV`: ``params``, ``param_*``,
    ``split*_test_score``, and the ``mean``, ``std`` and ``rank`` of ``test_score``.
search_ : str
    The search that found the tree: ``"narrow"``, ``"wide"`` or ``"exact"``.
n_splits_ : int
    The number of folds that were scored.
tree_ : Tree
    The chosen tree as flat arrays, named as in scikit-learn.
status_ : str
    ``"optimal"`` if no tree of its size over the candidate splits has less training
    error; ``"narrow_by_design"`` if the search stayed near the greedy tree, which fits
    less noise; ``"certified"`` under a constraint with a ``confidence``;
    ``"time_limit"``; or ``"budget_exhausted"`` if memory ran out.
feature_importances_ : ndarray of shape (n_features_in_,)
    Each column's share of the impurity that the tree's tests remove.
n_features_in_ : int
    The number of columns in ``fit``.
feature_names_in_ : ndarray of shape (n_features_in_,)
    Their names, if ``X`` had names that are all strings."""

T = TypeVar("T", bound=type)


def with_cv_docs(cls: T) -> T:
    """Fill in the parameters and attributes that these estimators share."""
    fill_docstring(cls, {"{parameters}": _PARAMETERS, "{attributes}": _ATTRIBUTES})
    return cls
