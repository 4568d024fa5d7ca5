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
_MAX_ARGUMENTS = 100  # SQLite allows a function 127.


def to_sql(
    members: Sequence[TreeMember],
    classes: NDArray | None,
    costs: NDArray | None,
    output: str,
    dialect: Dialect,
) -> Any:
    check_output(output)
    if output == "leaf":
        return [tree_to_sql(member.model, output, dialect) for member in members]
    terms = [member.terms(None if output == "proba" else costs) for member in members]
    if classes is None:
        if output == "proba":
            raise ValueError("output='proba' needs a classification ensemble.")
        return _sum(members, terms, dialect)
    sums = [
        _sum(members, [own[:, column] for own in terms], dialect)
        for column in range(len(classes))
    ]
    if output == "proba":
        return dict(zip(classes.tolist(), sums, strict=True))
    labels = [dialect.literal(label, "class label") for label in classes]
    return _argmax(sums, labels, dialect)


def _sum(members: Sequence[TreeMember], terms: list[NDArray], dialect: Dialect) -> str:
    """The products and their order are ``predict``'s, so ties fall the same way."""
    cases = (
        case_expression(m.model, own, dialect)
        for m, own in zip(members, terms, strict=True)
    )
    return "(" + "\n+ ".join(cases) + ")"


def _argmax(sums: list[str], labels: list[str], dialect: Dialect) -> str:
    """The label of the first of the greatest sums."""
    if len(labels) == 1:
        return f"CASE WHEN 1 = 1 THEN {labels[0]} END"
    greatest = _GREATEST.get(dialect.title)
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
