"""A sum of trees and slopes as SQL."""

from typing import Any

from skgrove.tree_search.export._dialect import Dialect
from skgrove.tree_search.export._sql import case_expression, number_expression
from skgrove.tree_search.export._sql_columns import check_names

from ._sum import NO_TREE, Slope, Sum

_MAX_ARGUMENTS = 100  # SQLite allows a function 127.


def to_sql(total: Sum, output: str, dialect: Dialect) -> Any:
    """``output`` is "prediction", "proba", "leaf" or "score"."""
    models = [tree.model for tree in total.trees]
    used = [m.feature_names[column] for m in models for column in m.tested_columns]
    check_names(used, total.feature_names, dialect)
    if output == "leaf":
        return [case_expression(m, range(m.tree.node_count), dialect) for m in models]
    scores = [_score(total, k, dialect) for k in range(total.n_scores)]
    if total.classes is None:
        if output == "proba":
            raise ValueError(
                "output='proba' needs a classifier, which has predict_proba."
            )
        is_linked = total.link == "log" and output == "prediction"
        return f"EXP{scores[0]}" if is_linked else scores[0]
    classes = total.classes.tolist()
    if output == "score":
        return (
            scores[0]
            if total.link == "logit"
            else dict(zip(classes, scores, strict=True))
        )
    if output == "proba":
        return dict(zip(classes, _probabilities(scores, total.link), strict=True))
    labels = [dialect.literal(label, "class label") for label in total.classes]
    return _argmax(["0", *scores] if total.link == "logit" else scores, labels, dialect)


def _score(total: Sum, k: int, dialect: Dialect) -> str:
    parts = [] if total.intercept is None else [dialect.double(total.intercept[k])]
    parts += (case_expression(m, points[:, k], dialect) for m, points in total.trees)
    parts += (_slope(total, slope, k, dialect) for slope in total.slopes)
    return "(" + "\n+ ".join(parts) + ")"


def _slope(total: Sum, slope: Slope, k: int, dialect: Dialect) -> str:
    rate = dialect.double(slope.rates[k])
    if slope.tree != NO_TREE:
        model = total.trees[slope.tree].model
        rate = case_expression(model, slope.rates_by_node(model.tree)[:, k], dialect)
    names = total.feature_names
    x = number_expression(names[slope.column], names, dialect)
    low, high, fill, center = map(
        dialect.double, (slope.low, slope.high, slope.fill_in_range, slope.center)
    )
    clipped = (
        f"CASE WHEN {x} < {low} THEN {low} WHEN {x} > {high} THEN {high} "
        f"ELSE COALESCE({x}, {fill}) END"
    )
    return f"{rate} * ({clipped} - ({center}))"


def _probabilities(scores: list[str], link: str) -> list[str]:
    if link == "logit":
        return [f"(1 / (1 + EXP({sign}{scores[0]})))" for sign in ("", "-")]
    if link == "softmax":
        odds = [f"EXP{score}" for score in scores]
        return [f"({own} / ({' + '.join(odds)}))" for own in odds]
    return scores


def _argmax(sums: list[str], labels: list[str], dialect: Dialect) -> str:
    """The label of the first of the greatest sums."""
    if len(labels) == 1:
        return f"CASE WHEN 1 = 1 THEN {labels[0]} END"
    greatest = dialect.greatest
    if greatest and len(labels) > 2:
        head, tests = f"CASE {_nested(greatest, sums)}", sums[:-1]
    else:
        head = "CASE"
        tests = [
            " AND ".join(f"{own} >= {later}" for later in sums[k + 1 :])
            for k, own in enumerate(sums[:-1])
        ]
    whens = (f"WHEN {t} THEN {label}" for t, label in zip(tests, labels, strict=False))
    return "\n".join([head, *whens, f"ELSE {labels[-1]}", "END"])


def _nested(function: str, arguments: list[str]) -> str:
    """Each call has at least two arguments, as MAX of one would be an aggregate."""
    if len(arguments) > _MAX_ARGUMENTS:
        half = len(arguments) // 2
        halves = arguments[:half], arguments[half:]
        arguments = [_nested(function, part) for part in halves]
    return f"{function}({', '.join(arguments)})"
