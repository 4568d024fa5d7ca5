"""Declaring an estimator: its constructor, and the documentation that it shares."""

import inspect
from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

from skgrove.tree_search._messages import name_inherited_methods
from skgrove.tree_search.splits import DEFAULT_MAX_THRESHOLDS

_THRESHOLDS = """\
thresholds : dict, "round" or None, default=None
    A dict gives the only thresholds of some columns, by name or position, such as
    ``{"Income": [50, 100]}``. ``"round"`` offers only numbers that a person would
    write, such as 950 in place of 941.5."""

_INTERACTION_CST = """\
interaction_cst : list of lists, "pairwise", "no_interactions" or None, default=None
    The sets of columns, by name or position, that may share a path. The columns that
    no set names form one more. ``"pairwise"`` allows any two columns on a path, and
    ``"no_interactions"`` only one."""

_STEERING = f"""\
forced_splits : dict or None, default=None
    The top of the tree, which is never pruned: a ``"column"``, with the
    ``"threshold"`` up to which rows go left, or the ``"levels"`` that do, or neither
    for the best test of that column. ``"left"`` and ``"right"`` may hold such dicts
    too. ``"missing"`` may name the side of the missing values.
{_INTERACTION_CST}
feature_costs : dict, array-like or None, default=None
    The cost of each column, in the units of the error. A row pays, times its weight,
    once for each distinct column on its path. These fees are part of the objective."""

_PARAMETERS = f"""\
max_depth : int or None, default=3
    The most tests on a path, from 0 (one leaf) to 64. None is 64, and leaves the size
    to ``leaf_penalty`` or the limit on leaves.
min_sup : int or float, default=1
    The fewest rows in a leaf or, below 1, their share of all rows. Rows are
    counted, not weighed, and those of weight zero are left out.
leaf_penalty : float, default=0.0
    What each leaf adds to the objective, in the units of the error.
max_time : float or None, default=600.0
    Seconds that ``fit`` may take before it settles for the best tree so far.
max_error : float or None, default=None
    Stop as soon as a tree's error is no higher than this. If no tree gets there,
    the search ends with the optimum.
max_memory : float or None, default=None
    MiB that the search may use; None is a quarter of the machine's memory. When the
    cache is full, entries are evicted.
max_thresholds : int or None, default={DEFAULT_MAX_THRESHOLDS}
    How many thresholds of a numeric column to try, besides those that greedy
    trees use. None tries them all.
{_THRESHOLDS}
{_STEERING}
categorical_features : "from_dtype", array-like or None, default="from_dtype"
    The categorical columns, as names, positions or a boolean mask.
    ``"from_dtype"`` takes those with a category dtype and those of strings.
level_sets : {{"all", "justified"}}, default="all"
    With ``"justified"``, a test may use a set of levels only if the set is short and
    gains more than chance would, and an ordered category is only cut in its order.
    That fits less noise, so the cross-validated trees do it.
heuristic : str, default="information_gain"
    The order in which a node tries its splits: ``"information_gain"``, ``"gini"``,
    ``"weighted_entropy"``, or ``"none"`` for column order. Without classes, the
    first three all rank by the squared error that a split removes.
always_sort : bool, default=True
    Rank the splits again at each node. If False, the root's order is kept.
fast_d2 : bool, default=True
    Give the last two levels to a specialised exact solver, which ignores rules.
similarity_lb : bool, default=True
    Bound a node's error by that of solved nodes with similar rows. Off with rules.
dynamic_branching : bool, default=True
    Search first the child that is likelier to rule a split out. Off with rules.
discrepancy : DiscrepancyRule or None, default=None
    Search paths of low summed rank first.
topk : TopKRule or None, default=None
    Search each node's best-ranked splits first.
gain : GainRule or None, default=None
    Search paths that lose little heuristic score first.
purity : PurityRule or None, default=None
    Put off splitting the purer nodes.
restart : RestartRule or None, default=None
    Limit the time of each pass.
rules : list of Rule or None, default=None
    Rules of your own.
n_jobs : int or None, default=None
    Threads for the search; -1 is one for each processor. None is 1, unless
    :class:`joblib.parallel_config` says otherwise.
warm_start : bool, default=False
    Keep the search in memory, so that fitting the same problem again resumes it.
    Only ``max_time``, ``max_error``, ``n_jobs``, ``client``, ``verbose`` and
    ``shrinkage`` may differ; other data or parameters start a new search. Pickles and
    clones do not carry it. With an ``error_function``, only the best tree is carried
    over.
verbose : int, default=0
    If positive, show a progress bar with the best error and the lower bound. Otherwise
    it appears only after a few seconds, in a terminal or a notebook.
client : distributed.Client, str or None, default=None
    A Dask client, or its scheduler's address, whose workers share the search. Each
    uses ``max_memory``, and all of its threads unless ``n_jobs`` is set. Clones share
    a client; pickles leave it out."""

_SHRINKAGE = """\
shrinkage : float, default=0.0
    Draws each node's prediction towards its ancestors': the step from a node of
    weight ``w`` (its rows, without weights) to a child is divided by
    ``1 + shrinkage / w``. Predictions and exports change; the search and
    ``train_error_`` do not."""

_MAX_LEAF_NODES = """\
max_leaf_nodes : int or None, default=None
    The most leaves. The tree is the best of all within ``max_depth`` that have
    no more."""

_MONOTONIC_CST = """\
monotonic_cst : array-like of int, dict or None, default=None
    For each column, or by column name: 1 if the prediction must never fall as the
    column rises, -1 if it must never rise, 0 for neither. A classifier needs two
    classes, and constrains the probability of ``pos_label``, or else
    ``classes_[1]``."""

_ATTRIBUTES = """\
tree_ : Tree
    The fitted tree as flat arrays, named as in scikit-learn.
train_error_ : float
    The tree's weighted error on the training rows, without penalties or fees.
lower_bound_ : float
    No tree over the candidate splits has a lower error plus penalties and fees.
status_ : str
    Why the search ended: ``"optimal"`` (proven, over the candidate splits),
    ``"time_limit"``, ``"budget_exhausted"`` (a rule's limit, or memory),
    ``"error_bound_reached"`` or ``"interrupted"``. After ``refit_leaves``, it is
    ``"refitted"``. With a constraint's ``confidence``, ``"certified"`` stands in place
    of ``"optimal"``.
exhaustive_splits_ : bool
    False if some thresholds or sets of levels were not among the candidates.
history_ : dict of ndarray
    The ``seconds``, ``error``, ``lower_bound`` and ``pass`` of each better tree.
statistics_ : dict
    Counters of the search, among them ``passes``, ``nodes``, ``cache_size``,
    ``cache_hits``, ``duration`` and ``kernel``.
feature_importances_ : ndarray of shape (n_features_in_,)
    Each column's share of the impurity that the tree's tests remove.
n_features_in_ : int
    The number of columns in ``fit``.
feature_names_in_ : ndarray of shape (n_features_in_,)
    Their names, if ``X`` had names that are all strings."""

_SHARED = {
    "{parameters}": _PARAMETERS,
    "{thresholds}": _THRESHOLDS,
    "{steering}": _STEERING,
    "{interaction_cst}": _INTERACTION_CST,
    "{shrinkage}": _SHRINKAGE,
    "{max_leaf_nodes}": _MAX_LEAF_NODES,
    "{monotonic_cst}": _MONOTONIC_CST,
    "{attributes}": _ATTRIBUTES,
}

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator(cls: type[T]) -> type[T]:
    """Give a class a constructor for the parameters that it and its bases declare.

    Also fill in the shared parts of its docstring, such as ``{parameters}``.
    """
    dataclass(cls, kw_only=True, eq=False, repr=False, match_args=False)
    # Working the signature out anew in each get_params is most of the time of a clone.
    cls.__init__.__signature__ = inspect.signature(cls.__init__)  # type: ignore[attr-defined]
    fill_docstring(cls, _SHARED)
    name_inherited_methods(cls)
    return cls


def fill_docstring(cls: type, parts: dict[str, str]) -> None:
    text = inspect.cleandoc(cls.__doc__ or "")
    for placeholder, part in parts.items():
        text = text.replace(placeholder, part)
    cls.__doc__ = text
