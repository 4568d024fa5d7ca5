"""What a fitted sum does: its scores, its explanations and its exports."""

from dataclasses import replace
from html import escape
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from skgrove.ensemble import _sql
from skgrove.ensemble._sum import ScoringTree, Slope, Sum
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.export._dialects import find_dialect
from skgrove.tree_search.export._explanation import explanation
from skgrove.tree_search.export._leaves import NumberLeaves
from skgrove.tree_search.export._model import Model, read_names
from skgrove.tree_search.export._notebook import NotebookMixin
from skgrove.tree_search.export._text import printable
from skgrove.tree_search.fitting.assembly import find_leaves
from skgrove.tree_search.table import Table, encode_table
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from .assembly import lone_leaf
from .losses import Floats
from .plot import heading_of, plot_groups
from .scorecard import Group, groups_of
from .text import to_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from onnx import ModelProto

_SQL_OUTPUTS = ("prediction", "proba", "score", "leaf")

_STOPS = {
    "time_limit": "max_time ran out",
    "memory_limit": "The exact search ran out of memory",
    "interrupted": "The fit was interrupted",
}


class SumReadingMixin(NotebookMixin):
    """For an estimator that has the attributes of a fitted sum."""

    intercept_: Floats
    trees_: list[Tree]
    slopes_: list[Slope]
    n_terms_: int
    status_: str
    feature_importances_: Floats
    _columns: Columns
    _link: str
    _is_largest: bool
    """Whether cross-validation chose as many terms as it could."""

    def _sum(self, feature_names: Any = None, precision: int | None = None) -> Sum:
        check_is_fitted(self)
        columns = self._columns
        names = list(columns.names or (f"x{i}" for i in range(len(columns))))
        if feature_names is not None:
            names = read_names(
                feature_names, "feature_names", names, columns.other_names
            )
        trees = [
            ScoringTree(
                Model(NumberLeaves(tree), columns, names, precision),
                tree.value[:, :, 0],
            )
            for tree in self.trees_
        ]
        classes = getattr(self, "classes_", None)
        return Sum(names, trees, self.slopes_, self.intercept_, self._link, classes)

    def _groups(self, total: Sum) -> list[Group]:
        return groups_of(total, self._columns, self.feature_importances_)

    def _class_names(self, given: Any) -> list[str]:
        classes = getattr(self, "classes_", None)
        if classes is None:
            if given is not None:
                name = type(self).__name__
                raise ValueError(f"class_names must be None: {name} predicts numbers.")
            return []
        names = classes.tolist()
        if given is not None:
            names = read_names(given, "class_names", names)
        return [
            printable(repr(x) if isinstance(x, str) else f"class {x}") for x in names
        ]

    def _walk(self, X: Any) -> tuple[Table, list[NDArray[np.intp]]]:
        """The rows as codes, and their leaves in each tree."""
        check_is_fitted(self)
        read: list[Any] = [
            [slope.column for slope in self.slopes_],
            *(t.feature for t in self.trees_),
        ]
        table = encode_table(
            self, X, self._columns, np.concatenate(read).astype(np.intp)
        )
        if table.pending_check is not None:
            table.pending_check()
            table.pending_check = None
        return table, [find_leaves(tree, table) for tree in self.trees_]

    def _scores(self, X: Any) -> Floats:
        table, leaves = self._walk(X)
        scores = np.tile(self.intercept_, (table.n_rows, 1))
        for points in self._sum().parts(table, leaves):
            scores += points
        return scores

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Find the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples, n_trees)
            Site numbers in each of ``trees_``.
        """
        table, leaves = self._walk(X)
        return np.array(leaves, dtype=np.intp).reshape(len(leaves), table.n_rows).T

    def explain(self, X: Any, feature_names: Any = None) -> dict[str, NDArray[Any]]:
        """Give each row's points from each group of the scorecard, largest first.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        feature_names : list or dict of str, default=None
            A name for each column, or a dict from some of their own names to others.

        Returns
        -------
        dict of ndarray
            The columns ``row``, ``output``, ``rank``, ``reason`` and ``points``, ready
            for a DataFrame. Rank 0 is the base value. The points of a row and an output
            add up to its score: ``decision_function``, the prediction or, for the
            Poisson loss, its logarithm.
        """
        total = self._sum(feature_names)
        table, leaves = self._walk(X)
        groups = self._groups(total)
        homes: dict[Any, int] = {
            part: place
            for place, group in enumerate(groups)
            for part in (*group.trees, *group.slopes)
        }
        points = np.zeros((table.n_rows, len(groups), total.n_scores))
        parts = [*range(len(total.trees)), *total.slopes]
        for part, own in zip(parts, total.parts(table, leaves), strict=True):
            points[:, homes[part]] += own
        reasons = np.empty((table.n_rows, len(groups)), dtype=object)
        for place, group in enumerate(groups):
            reasons[:, place] = group.reasons(table, leaves)
        outputs = np.array(["score" if self._link == "log" else "prediction"])
        if total.classes is not None:
            outputs = total.classes[-total.n_scores :]
        return explanation(outputs, self.intercept_, reasons, points)

    def to_text(
        self,
        feature_names: Any = None,
        class_names: Any = None,
        *,
        precision: int | None = None,
    ) -> str:
        """Write the sum as a scorecard, with the terms on one column merged.

        Parameters
        ----------
        feature_names, class_names : list or dict of str, default=None
            A name for each column or class, or a dict from some of their own names to
            others.
        precision : int, default=None
            The decimals of the points and, where no training row would change sides, of
            the thresholds. By default the largest points have three digits.

        Returns
        -------
        str
            The base value, then a group of lines for each column and each interaction.
        """
        if precision is not None:
            precision = int(check_scalar(precision, "precision", Integral, min_val=0))
        total = self._sum(feature_names, precision)
        status = f"{self.n_terms_} term{'' if self.n_terms_ == 1 else 's'}."
        if self.status_ in _STOPS:
            status += f" {_STOPS[self.status_]}, so the search is unfinished."
        elif self._is_largest:
            status += " A higher max_terms may predict better."
        names = self._class_names(class_names)
        return to_text(total, self._groups(total), names, precision, status)

    def _fitted_html(self) -> str:
        return f"<pre>{escape(self.to_text())}</pre>"

    def plot(
        self,
        *,
        ax: "Axes | None" = None,
        feature_names: Any = None,
        class_names: Any = None,
    ) -> "Axes":
        """Draw each column's effect and each interaction at one scale, with matplotlib.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, a new figure of the size that the panels need.
        feature_names, class_names : list or dict of str, default=None
            As in ``to_text``.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on. Its ``child_axes`` are the panels.
        """
        total, names = self._sum(feature_names, 2), self._class_names(class_names)
        heading = heading_of(self._link, self.intercept_, names)
        score_names = []
        if self._link == "softmax":
            bases = zip(names, self.intercept_.tolist(), strict=True)
            score_names = [f"{name}, base value {base:+.2f}" for name, base in bases]
        return plot_groups(self._groups(total), heading, score_names, ax)

    def to_sql(
        self,
        feature_names: Any = None,
        *,
        output: str = "prediction",
        dialect: str | None = None,
    ) -> Any:
        """Write SQL that gives what the model does.

        Parameters
        ----------
        feature_names : list or dict of str, default=None
            As in ``to_text``.
        output : {"prediction", "proba", "score", "leaf"}, default="prediction"
            What ``predict``, ``predict_proba``, the sum before its link, or ``apply``
            gives.
        dialect : str
            The database, as in `DL85Classifier.to_sql`. Required.

        Returns
        -------
        str, dict or list
            One expression. For ``"proba"``, and the scores of more than two classes, a
            dict with one for each class; for ``"leaf"``, a list with one for each tree.
        """
        total = self._sum(feature_names)
        if not isinstance(output, str) or output not in _SQL_OUTPUTS:
            known = ", ".join(map(repr, _SQL_OUTPUTS))
            raise ValueError(f"output must be one of {known}; got {output!r}.")
        return _sql.to_sql(total, output, find_dialect(dialect))

    def to_onnx(
        self, feature_names: Any = None, *, missing_text: str = ""
    ) -> "ModelProto":
        """Convert to an ONNX model, with the package onnx.

        Parameters
        ----------
        feature_names : list or dict of str, default=None
            As in ``to_text``.
        missing_text : str, default=""
            The string that stands for a missing value, since ONNX has no null.

        Returns
        -------
        onnx.ModelProto
            Its inputs are as in `DL85Classifier.to_onnx`. Its outputs ``prediction``
            and ``proba`` (of a classifier) are ``predict`` and ``predict_proba``.
        """
        from skgrove.ensemble._onnx import to_onnx

        total = self._sum(feature_names)
        if not self.n_terms_:  # A graph needs a tree to count the rows by.
            leaves = NumberLeaves(lone_leaf(self._columns))
            model = Model(leaves, self._columns, total.feature_names, None)
            total = replace(
                total, trees=[ScoringTree(model, np.zeros((1, total.n_scores)))]
            )
        return to_onnx(total, missing_text)
