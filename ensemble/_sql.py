"""An ensemble of trees as SQL: sums of the trees' ``CASE`` expressions."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray
from skgrove.tree_search.export._dialects import Dialect
from skgrove.tree_search.export._sql import case_expression, check_output
from skgrove.tree_search.export._sql import to_sql as tree_to_sql

from ._trees import TreeMember

# Where there is no such function, every pair of classes is compared, at greater length.
_GREATEST = {"SQLite": "MAX"} | dict.fromkeys(
    ["DuckDB", "PostgreSQL", "MySQL", "BigQuery"], "GREATEST"
)


def to_sql(
    members: Sequence[TreeMember],
    classes: NDArray | None,
    output: str,
    dialect: Dialect,
) -> Any:
    check_output(output)
    if output == "leaf":
        return [tree_to_sql(member.model, output, dialect) for member in members]
    if classes is None:
        if output == "proba":
            raise ValueError("output='proba' needs a classification ensemble.")
        return _sum(members, None, dialect)
    sums = [_sum(members, column, dialect) for column in range(len(classes))]
    if output == "proba":
        return dict(zip(classes.tolist(), sums, strict=True))
    labels = [dialect.literal(label, "class label") for label in classes]
    return _argmax(sums, labels, dialect)


def _sum(members: Sequence[TreeMember], column: int | None, dialect: Dialect) -> str:
    """The products and their order are ``predict``'s, so ties fall the same way."""
    cases = (case_expression(m.model, m.terms(column), dialect) for m in members)
    return "(" + "\n+ ".join(cases) + ")"


def _argmax(sums: list[str], labels: list[str], dialect: Dialect) -> str:
    """The label of the first of the greatest sums."""
    if len(labels) == 1:
        return f"CASE WHEN 1 = 1 THEN {labels[0]} END"
    greatest = _GREATEST.get(dialect.title)
    if greatest and len(labels) > 2:
        head, tests = f"CASE {greatest}({', '.join(sums)})", sums[:-1]
    else:
        head = "CASE"
        tests = [
            " AND ".join(f"{own} >= {later}" for later in sums[k + 1 :])
            for k, own in enumerate(sums[:-1])
        ]
    whens = (f"WHEN {t} THEN {label}" for t, label in zip(tests, labels, strict=False))
    return "\n".join([head, *whens, f"ELSE {labels[-1]}", "END"])
