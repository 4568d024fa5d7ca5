"""A tree as SQL ``CASE`` expressions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from skgrove.tree_search._columns import BOOLEAN, NUMERIC, TEMPORAL
from skgrove.tree_search.export._conditions import Condition, listed_levels
from skgrove.tree_search.export._dialects import Dialect
from skgrove.tree_search.export._leaves import NO_PROBABILITIES, LabelLeaves
from skgrove.tree_search.export._model import Model

_OUTPUTS = ("prediction", "proba", "leaf")

# From here on, not every integer is a float64.
_FIRST_ROUNDED_INTEGER = 2**53


def to_sql(model: Model, output: str, dialect: Dialect) -> str | dict[Any, str]:
    check_output(output)
    leaves = model.leaves
    if output == "leaf":
        return case_expression(model, range(model.tree.node_count), dialect)
    if output == "prediction":
        role = "class label" if isinstance(leaves, LabelLeaves) else "prediction"
        return case_expression(model, leaves.predictions, dialect, role)
    if not isinstance(leaves, LabelLeaves) or leaves.probabilities is None:
        raise ValueError(NO_PROBABILITIES)
    by_class = zip(leaves.classes.tolist(), leaves.probabilities.T, strict=True)
    return {label: case_expression(model, rates, dialect) for label, rates in by_class}


def check_output(output: str) -> None:
    if not isinstance(output, str) or output not in _OUTPUTS:
        known = ", ".join(map(repr, _OUTPUTS))
        raise ValueError(f"output must be one of {known}; got {output!r}.")


def case_expression(
    model: Model,
    values: Sequence[Any] | np.ndarray,
    dialect: Dialect,
    role: str = "prediction",
) -> str:
    """The expression that gives ``values[leaf]``. ``role`` names them in an error.

    It has one WHEN for each leaf, since databases limit how deeply CASEs may nest. The
    first true WHEN wins and yes comes before no, so a leaf needs only the questions
    that its path answers with yes. Nothing is negated, so NULL safely acts as no.
    """

    def leaves(node: int, path: list[str]) -> Iterator[tuple[list[str], str]]:
        if question := model.question(node):
            predicate = _predicate(model, question.if_yes, dialect)
            yield from leaves(question.yes, [*path, predicate])
            yield from leaves(question.no, path)
        else:
            yield path, dialect.literal(values[node], role)

    *cases, (_, otherwise) = leaves(0, [])
    whens = [f"  WHEN {' AND '.join(path)} THEN {value}" for path, value in cases]
    if not whens:
        return f"CASE WHEN 1 = 1 THEN {otherwise} END"
    return "\n".join(["CASE", *whens, f"  ELSE {otherwise}", "END"])


def _predicate(model: Model, condition: Condition, dialect: Dialect) -> str:
    column = dialect.name(model.feature_names[condition.column])
    tests = []
    if not condition.is_only_missing:
        tests.append(_comparison(model, condition, column, dialect))
    if condition.missing:
        tests.append(f"{column} IS NULL")
        if dialect.is_nan and model.columns.kinds[condition.column] == NUMERIC:
            tests.append(dialect.is_nan.format(column))
    return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"


def _comparison(
    model: Model, condition: Condition, column: str, dialect: Dialect
) -> str:
    name = model.feature_names[condition.column]
    kind = model.columns.kinds[condition.column]
    if condition.codes is not None:
        listed = listed_levels(condition, model.columns)
        if isinstance(listed[0], str):
            column = dialect.as_exact_text.format(column)
        role = f"level of column {name!r}"
        return f"{column} IN ({', '.join(dialect.literal(x, role) for x in listed)})"
    if kind == BOOLEAN:
        return dialect.is_true.format(column)
    if kind in TEMPORAL:
        moment = model.columns.temporal_value(condition.column, condition.high)
        return f"{dialect.as_moment.format(column)} <= {dialect.moment(moment, name)}"
    if abs(condition.high) >= _FIRST_ROUNDED_INTEGER:
        # A database may compare an integer exactly, where predict rounds it first.
        column = dialect.as_double.format(column)
    return f"{column} <= {dialect.double(condition.high)}"
