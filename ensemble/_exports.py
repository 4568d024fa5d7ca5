"""The methods with which an ensemble of skgrove trees is read and shipped."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.export import _text
from skgrove.tree_search.export._dialects import find_dialect
from skgrove.tree_search.export._sql import check_output

from . import _plots, _sql
from ._trees import as_sum, require_trees, tree_members


class TreeExportsMixin:
    """Exports for a `GreedyEnsemble`, or for an estimator that holds one."""

    def _named_ensemble(self) -> tuple[Any, list[str]]:
        """Return the `GreedyEnsemble`, and what an error calls each of its models."""
        raise NotImplementedError

    def _trees(self, export: str) -> Any:
        ensemble, names = self._named_ensemble()
        require_trees(ensemble, names, export)
        return ensemble

    def to_text(
        self,
        feature_names: Iterable[str] | None = None,
        class_names: Iterable[str] | None = None,
        *,
        precision: int | None = None,
    ) -> str:
        """Write each member, which must be a skgrove tree, as indented conditions.

        Parameters
        ----------
        feature_names, class_names : list or dict of str, default=None
            A name for each column of the whole table, and for each of ``classes_``.
        precision : int, default=None
            The decimals to round numbers to, as in `DL85Classifier.to_text`.

        Returns
        -------
        str
            The trees with their weights, heaviest first.
        """
        ensemble = self._trees("to_text")
        members = tree_members(ensemble, feature_names, class_names, precision)
        rule = "Predicts the weighted mean of the trees' values."
        if ensemble.cost_matrix_ is not None:
            rule = (
                "Predicts the class of least expected cost under the weighted mean "
                "rates in the trees."
            )
        elif ensemble.classes_ is not None:
            rule = (
                "Predicts the class whose weighted mean rate in the trees is highest."
            )
        trees = [f"{member.title}\n{_text.to_text(member.model)}" for member in members]
        return "\n\n".join([rule, *trees])

    def to_sql(
        self,
        feature_names: Iterable[str] | None = None,
        *,
        output: str = "prediction",
        dialect: str | None = None,
    ) -> Any:
        """Write SQL that gives what the ensemble does; members must be skgrove trees.

        The leaves' values are multiplied by their tree's weight already.

        Parameters
        ----------
        feature_names : list or dict of str, default=None
            A name for each column of the whole table.
        output : {"prediction", "proba", "leaf"}, default="prediction"
            What ``predict``, ``predict_proba`` or each tree's ``apply`` returns.
        dialect : str
            The database, as in `DL85Classifier.to_sql`. Required.

        Returns
        -------
        str, dict or list
            One expression. For ``"proba"``, a dict with one for each class; for
            ``"leaf"``, a list with one for each tree, heaviest first.
        """
        ensemble = self._trees("to_sql")
        check_output(output)
        costs = None if output == "proba" else ensemble.cost_matrix_
        total = as_sum(ensemble, feature_names, costs)
        return _sql.to_sql(total, output, find_dialect(dialect))

    def to_onnx(
        self, feature_names: Iterable[str] | None = None, *, missing_text: str = ""
    ) -> Any:
        """Convert to an ONNX model; the members must be skgrove trees.

        Parameters
        ----------
        feature_names : list or dict of str, default=None
            A name for each column of the whole table.
        missing_text : str, default=""
            The string that stands for a missing value, since ONNX has no null.

        Returns
        -------
        onnx.ModelProto
            Its inputs are as in `DL85Classifier.to_onnx`. Its outputs ``prediction``
            and ``proba`` (of a classifier) are ``predict`` and ``predict_proba``.
        """
        from ._onnx import to_onnx

        ensemble = self._trees("to_onnx")
        costs = ensemble.cost_matrix_
        rates = None if costs is None else as_sum(ensemble, feature_names, None)
        return to_onnx(as_sum(ensemble, feature_names, costs), missing_text, rates)

    def plot(
        self,
        *,
        ax: Any = None,
        max_depth: int | None = None,
        feature_names: Iterable[str] | None = None,
        class_names: Iterable[str] | None = None,
        precision: int | None = None,
    ) -> Any:
        """Draw the members, which must be skgrove trees, at one scale.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure of the size that the trees need.
        max_depth : int, default=None
            Draw only this many levels of tests.
        feature_names, class_names : list or dict of str, default=None
            A name for each column of the whole table, and for each of ``classes_``.
        precision : int, default=None
            The decimals to round numbers to, as in `DL85Classifier.plot`.

        Returns
        -------
        matplotlib Axes
            The axes drawn on. Its ``child_axes`` hold the trees, heaviest first.
        """
        members = tree_members(
            self._trees("plot"), feature_names, class_names, precision
        )
        return _plots.plot_trees(members, max_depth, ax)

    @property
    def feature_importances_(self) -> NDArray:
        """The weighted mean of the members' importances; they must be skgrove trees."""
        members = self._trees("feature_importances_").members_
        mean = np.sum([w * model.feature_importances_ for w, model in members], axis=0)
        return mean / mean.sum() if mean.any() else mean  # a lone leaf has none
