"""A tree's leaves, checked on rows that it was not fitted to."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.export import _text
from skgrove.tree_search.export._leaves import Figures
from skgrove.tree_search.export._model import Model
from skgrove.tree_search.table import check_length, check_weights
from sklearn.utils import check_scalar


def leaf_report(
    estimator: Any, X: Any, y: Any, sample_weight: Any, confidence: float
) -> dict[str, NDArray[Any]]:
    check_confidence(confidence)
    model = Model.of(estimator)
    leaves, outcomes, weights = read_rows(estimator, X, y, sample_weight)
    tree = model.tree
    # Both shares are of the same thing: a class_weight must not look like drift.
    trained = (
        tree.n_node_samples if sample_weight is None else tree.weighted_n_node_samples
    )
    records = []
    for leaf, conditions in model.paths():
        rows = np.flatnonzero((leaves == leaf) & (weights > 0))
        records.append(
            {
                "leaf": leaf,
                "conditions": _text.conjunction(model, conditions),
                "rows": len(rows),
                "share": weights[rows].sum() / weights.sum(),
                "training_share": trained[leaf] / trained[0],
                **model.leaves.check(leaf, outcomes[rows], weights[rows], confidence),
            }
        )
    return {name: _column([r[name] for r in records]) for name in records[0]}


def read_rows(
    estimator: Any, X: Any, y: Any, sample_weight: Any
) -> tuple[NDArray[np.intp], NDArray[Any], NDArray[np.float64]]:
    """Each row's leaf, outcome and weight."""
    fitted = estimator._exported_tree()
    leaves, outcomes = fitted.apply(X), fitted._read_outcomes(X, y)
    check_length("y", outcomes, len(leaves))
    return leaves, outcomes, check_weights(sample_weight, len(leaves))


def check_confidence(confidence: float) -> None:
    check_scalar(confidence, "confidence", Real)
    if not 0 < confidence < 1:
        raise ValueError(
            f"confidence must lie between 0 and 1, such as 0.95; got {confidence}."
        )


def read_report(estimator: Any, report: Any) -> dict[int, Figures] | None:
    """By leaf, the entries of a ``leaf_report`` of this tree, or of a frame of one."""
    if report is None:
        return None
    model = Model.of(estimator)
    no_rows = np.zeros(0)
    expected = {
        leaf: {"conditions": _text.conjunction(model, conditions), "rows": 0}
        | model.leaves.check(leaf, no_rows, no_rows, 0.5)
        for leaf, conditions in model.paths()
    }
    names = ["leaf", *next(iter(expected.values()))]
    try:
        columns = [np.asarray(report[name]).tolist() for name in names]
        rows = list(zip(*columns, strict=True))
    except Exception as error:  # Each library of frames has its own for an absent name.
        raise ValueError(
            f"report must be what leaf_report returns, with the columns {names}."
        ) from error
    found = {row[0]: dict(zip(names, row, strict=True)) for row in rows}
    if found.keys() != expected.keys() or not all(
        _agrees(found[leaf], figures) for leaf, figures in expected.items()
    ):
        raise ValueError(
            "report does not have the leaves and predictions of this tree. Pass all "
            "that its own leaf_report returns."
        )
    return found


def _agrees(found: Figures, expected: Figures) -> bool:
    predictions = [name for name in expected if name.startswith("predicted")]
    return found["conditions"] == expected["conditions"] and np.allclose(
        [found[name] for name in predictions],
        [expected[name] for name in predictions],
        atol=1e-2,  # A report may have been rounded.
        rtol=1e-2,
        equal_nan=True,
    )


def _column(values: list[Any]) -> NDArray[Any]:
    return np.array(values, dtype=object if isinstance(values[0], str) else None)
