"""The export methods that the tree estimators share."""

from dataclasses import replace
from html import escape
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from skgrove.tree_search.export import _markup, _sklearn, _sql, _text
from skgrove.tree_search.export._boxes import Style, build_boxes
from skgrove.tree_search.export._checking import CheckingMixin
from skgrove.tree_search.export._colors import read_palette
from skgrove.tree_search.export._dialects import find_dialect
from skgrove.tree_search.export._highlight import leaf_of_row
from skgrove.tree_search.export._leaves import Leaves
from skgrove.tree_search.export._model import Model, Names
from skgrove.tree_search.export._notebook import NotebookMixin
from skgrove.tree_search.export._report import read_report
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import check_scalar

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from onnx import ModelProto

# A notebook shows a tree of more leaves than this down to the given depth only.
_NOTEBOOK_LEAVES, _NOTEBOOK_DEPTH = 64, 6


class ExportMixin(CheckingMixin, NotebookMixin):
    """Exports for a tree estimator. It goes before ``BaseEstimator`` in the bases.

    The estimator has ``tree_`` and ``_columns``, and supplies ``_export_leaves`` and
    ``_read_outcomes``. One that wraps such an estimator overrides ``_exported_tree``.
    """

    def _export_leaves(self) -> Leaves:
        """What the leaves of ``tree_`` return and show."""
        raise NotImplementedError

    def to_text(
        self,
        feature_names: Names | None = None,
        class_names: Names | None = None,
        *,
        precision: int | None = None,
        report: Any = None,
    ) -> str:
        """Write the tree as indented conditions.

        Parameters
        ----------
        feature_names : list or dict of str, default=None
            A name for each column, or a dict from some of their own names to others.
        class_names : list or dict of str, default=None
            A name for each class, cluster or action, or a dict from some to theirs.
        precision : int, default=None
            The decimals to round numbers to. A threshold keeps more where fewer could
            send a training row the other way. By default thresholds are exact, and
            other numbers have about four digits.
        report : dict or DataFrame, default=None
            What ``leaf_report`` returned. Each leaf then also shows its held-out rows,
            and what is observed in them with its interval.

        Returns
        -------
        str
            One line for each branch. A leaf shows its prediction, its share of the
            training rows, and their class rates or spread.
        """
        model = Model.of(self, feature_names, class_names, precision)
        return _text.to_text(replace(model, report=read_report(self, report)))

    def to_rules(
        self,
        feature_names: Names | None = None,
        class_names: Names | None = None,
        *,
        precision: int | None = None,
    ) -> list[dict[str, Any]]:
        """List the leaves as rules, in a form that ``pandas.DataFrame`` accepts.

        Parameters
        ----------
        feature_names : list or dict of str, default=None
            A name for each column, or a dict from some of their own names to others.
        class_names : list or dict of str, default=None
            A name for each class, cluster or action, or a dict from some to theirs.
        precision : int, default=None
            The decimals to round thresholds to. One keeps more where fewer could send
            a training row the other way. By default they are exact.

        Returns
        -------
        list of dict
            For each ``leaf``, numbered as by ``apply``: its ``conditions`` as text,
            one for each column tested; its ``prediction``; its ``support`` in training
            rows, their ``share`` of all rows, their ``weight`` and their ``error``. A
            classifier adds ``proba_<class>``, and a regressor ``mean`` and ``sd``.
        """
        return _text.to_rules(Model.of(self, feature_names, class_names, precision))

    def to_dot(
        self,
        feature_names: Names | None = None,
        class_names: Names | None = None,
        *,
        precision: int | None = None,
    ) -> str:
        """Write the tree in the DOT language of Graphviz.

        Parameters
        ----------
        feature_names : list or dict of str, default=None
            A name for each column, or a dict from some of their own names to others.
        class_names : list or dict of str, default=None
            A name for each class, cluster or action, or a dict from some to theirs.
        precision : int, default=None
            The decimals to round numbers to. A threshold keeps more where fewer could
            send a training row the other way. By default thresholds are exact, and
            other numbers have about four digits.

        Returns
        -------
        str
            A graph whose nodes are numbered as in ``tree_``.
        """
        return _markup.to_dot(
            build_boxes(Model.of(self, feature_names, class_names, precision))
        )

    @overload
    def to_sql(
        self,
        feature_names: Names | None = None,
        *,
        output: Literal["prediction", "leaf"] = "prediction",
        dialect: str | None = None,
    ) -> str: ...

    @overload
    def to_sql(
        self,
        feature_names: Names | None = None,
        *,
        output: Literal["proba"],
        dialect: str | None = None,
    ) -> dict[Any, str]: ...

    def to_sql(
        self,
        feature_names: Names | None = None,
        *,
        output: str = "prediction",
        dialect: str | None = None,
    ) -> str | dict[Any, str]:
        """Write the tree as a SQL ``CASE`` expression.

        Parameters
        ----------
        feature_names : list or dict of str, default=None
            A name for each column, or a dict from some of their own names to others.
        output : {"prediction", "proba", "leaf"}, default="prediction"
            Give what ``predict``, ``predict_proba`` or ``apply`` does.
        dialect : str
            Required: ``"sqlite"``, ``"duckdb"``, ``"postgresql"``, ``"mysql"`` (MariaDB
            too), ``"spark"``, ``"bigquery"``, ``"sqlserver"`` or ``"standard"``.

        Returns
        -------
        str or dict
            The expression, to put in a ``SELECT``. For ``"proba"``, a dict from each
            class to its expression; for several targets, from each one's name.

        Raises
        ------
        ValueError
            If a label is not a string, a number or a boolean, if text holds a NUL
            character, or if the database has no type for a column that is tested or
            would take its name for another's.
        """
        return _sql.to_sql(Model.of(self, feature_names), output, find_dialect(dialect))

    def to_sklearn(
        self, *, encode: bool = False, output: str = "prediction"
    ) -> DecisionTreeClassifier | DecisionTreeRegressor | Pipeline:
        """Convert to a fitted scikit-learn tree, for tools that accept no other.

        Parameters
        ----------
        encode : bool, default=False
            If False, the tree has the same nodes and reads the same numbers.
            scikit-learn rounds them to float32: every training row still reaches its
            leaf, and a new row can differ only within that rounding of a threshold.

            If True, the result is a pipeline that is exact for any table. Its step
            ``"encode"`` makes one column of small numbers from each column, and its
            step ``"tree"`` tests those. This is the way to SHAP values.
        output : {"prediction", "proba"}, default="prediction"
            With ``"proba"``, the tree is a regressor that predicts the probabilities.

        Returns
        -------
        DecisionTreeClassifier, DecisionTreeRegressor or Pipeline
            A clusterer becomes a classifier of its clusters.

        Raises
        ------
        ValueError
            Without ``encode``, if the tree tests a category or a time, or separates
            values that are equal in float32. Without ``output="proba"``, if a leaf
            does not predict its most frequent class.
        """
        if check_scalar(encode, "encode", (bool, np.bool_)):
            return _sklearn.to_pipeline(self._exported_tree(), output)
        return _sklearn.to_sklearn(Model.of(self), output)

    def to_onnx(
        self, feature_names: Names | None = None, *, missing_text: str = ""
    ) -> "ModelProto":
        """Convert to an ONNX model, with the package onnx.

        The model has one input vector for each column that the tree tests. It holds
        strings for a column with text among its levels or with times that were text in
        ``fit``. Else it holds doubles, with NaN for a missing value and microseconds
        for a time.

        Parameters
        ----------
        feature_names : list or dict of str, default=None
            A name for each column, or a dict from some of their own names to others.
        missing_text : str, default=""
            The string that stands for a missing value, since ONNX has no null.

        Returns
        -------
        onnx.ModelProto
            Its outputs ``prediction``, ``proba`` (of a classifier) and ``leaf`` are
            what ``predict``, ``predict_proba`` and ``apply`` give.
        """
        from skgrove.tree_search.export._onnx import to_onnx

        return to_onnx(Model.of(self, feature_names), missing_text)

    def plot(
        self,
        *,
        ax: "Axes | None" = None,
        max_depth: int | None = None,
        feature_names: Names | None = None,
        class_names: Names | None = None,
        precision: int | None = None,
        report: Any = None,
        layout: str = "left-right",
        colors: Any = None,
        highlight: Any = None,
    ) -> "Axes":
        """Draw the tree with matplotlib.

        Every node shows its rate or value and its share of the rows. For two classes,
        the rate is that of the rarer, and a node is darker where it is higher.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            The axes to fill. By default, a new figure of the size that the tree needs.
        max_depth : int, default=None
            Draw only this many levels of tests.
        feature_names : list or dict of str, default=None
            A name for each column, or a dict from some of their own names to others.
        class_names : list or dict of str, default=None
            A name for each class, cluster or action, or a dict from some to theirs.
        precision : int, default=None
            The decimals to round numbers to. A threshold keeps more where fewer could
            send a training row the other way. By default thresholds are exact, and
            other numbers have about four digits.
        report : dict or DataFrame, default=None
            What ``leaf_report`` returned. Each leaf then also shows its held-out rows,
            and what is observed in them with its interval.
        layout : {"left-right", "top-down"}, default="left-right"
            The direction from the root to the leaves. The first holds more leaves.
        colors : str, Colormap, list or dict, default=None
            A matplotlib colormap, or one colour. Or a colour for each class, cluster
            or action, as a list or a dict. For numbers, a list goes from low to high.
        highlight : Series, dict, list or table of one row, default=None
            A row whose path stands out, such as ``X.iloc[0]``.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from skgrove.tree_search.export._plot import plot_model

        if max_depth is not None:
            check_scalar(max_depth, "max_depth", Integral, min_val=0)
        model = Model.of(self, feature_names, class_names, precision)
        if not isinstance(layout, str) or layout not in ("left-right", "top-down"):
            raise ValueError(
                f"layout must be 'left-right' or 'top-down'; got {layout!r}."
            )
        model = replace(model, report=read_report(self, report))
        fitted = self._exported_tree()
        leaf = None if highlight is None else leaf_of_row(fitted, highlight)
        palette = read_palette(fitted._export_leaves(), colors)
        return plot_model(
            model, max_depth, Style(layout == "top-down", palette, leaf), ax
        )

    def plot_history(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the best error and the lower bound against time, with matplotlib.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from skgrove.tree_search.export._plot import plot_history

        return plot_history(self._exported_tree(), ax)

    def _fitted_html(self) -> str:
        model = Model.of(self)
        max_depth = _NOTEBOOK_DEPTH if model.tree.n_leaves > _NOTEBOOK_LEAVES else None
        picture = _markup.to_svg(build_boxes(model, max_depth))
        return f"<p>{escape(_text.status(self._exported_tree()))}</p>{picture}"
