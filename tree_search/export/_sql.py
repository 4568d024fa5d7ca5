"""A tree as SQL ``CASE`` expressions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from skgrove.tree_search.export._dialect import Dialect
from skgrove.tree_search.export._leaves import NO_PROBABILITIES, LabelLeaves
from skgrove.tree_search.export._model import Model
from skgrove.tree_search.export._sql_columns import (
    NumberColumn,
    check_names,
    sql_column,
)

_OUTPUTS = ("prediction", "proba", "leaf")


def to_sql(model: Model, output: str, dialect: Dialect) -> str | dict[Any, str]:
    check_output(output)
    leaves = model.leaves
    if output == "leaf":
        return case_expression(model, range(model.tree.node_count), dialect)
    if output == "proba":
        if not isinstance(leaves, LabelLeaves) or leaves.probabilities is None:
            raise ValueError(NO_PROBABILITIES)
        named = zip(leaves.classes.tolist(), leaves.probabilities.T, strict=True)
    elif leaves.output_names is not None:
        named = zip(leaves.output_names, leaves.predictions.T, strict=True)
    else:
        role = "class label" if isinstance(leaves, LabelLeaves) else "prediction"
        return case_expression(model, leaves.predictions, dialect, role)
    return {name: case_expression(model, values, dialect) for name, values in named}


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
    names = {column: model.feature_names[column] for column in model.tested_columns}
    check_names(names.values(), model.feature_names, dialect)
    readers = {c: sql_column(model.columns, c, names[c], dialect) for c in names}

    def leaves(node: int, path: list[str]) -> Iterator[tuple[list[str], str]]:
        if question := model.question(node, is_exact=True):
            predicate = readers[question.if_yes.column].predicate(question.if_yes)
            yield from leaves(question.yes, [*path, predicate])
            yield from leaves(question.no, path)
        else:
            yield path, dialect.literal(values[node], role)

    *cases, (_, otherwise) = leaves(0, [])
    if not cases:
        return f"CASE WHEN 1 = 1 THEN {otherwise} END"
    clauses = [clause for reader in readers.values() for clause in reader.refusals]
    clauses += [f"WHEN {' AND '.join(path)} THEN {value}" for path, value in cases]
    return "\n  ".join(["CASE", *clauses, f"ELSE {otherwise}"]) + "\nEND"


def number_expression(name: str, all_names: Sequence[str], dialect: Dialect) -> str:
    """A numeric column as a double, which is NULL where the value is missing."""
    check_names([name], all_names, dialect)
    column = NumberColumn(name, dialect)
    if column.value == column.cell:
        return f"CAST({column.cell} AS DOUBLE PRECISION)"
    if not column.refusals:
        return column.value
    return f"CASE {' '.join(column.refusals)} ELSE {column.value} END"
