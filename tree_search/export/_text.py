"""Trees in words: the phrases that all readable exports share, text, and rules."""

from collections.abc import Iterator
from typing import Any

from skgrove.tree_search.export._conditions import (
    Condition,
    Question,
    in_words,
    names_missing,
)
from skgrove.tree_search.export._model import Model
from skgrove.tree_search.export._numbers import counted, number, percentage


def to_text(model: Model) -> str:
    """One line for each branch, indented by depth."""

    def branches(question: Question, depth: int) -> Iterator[str]:
        for child, condition in question.answers:
            line = "|   " * depth + statement(model, condition)
            if following := model.question(child):
                yield line
                yield from branches(following, depth + 1)
            else:
                yield f"{line}: {leaf(child)}"

    def leaf(node: int) -> str:
        notes = [
            rows(model, node),
            weight(model, node),
            ", ".join(details(model, node)),
        ]
        text = f"{prediction(model, node)} ({'; '.join(filter(None, notes))})"
        if model.report is None:
            return text
        size, *findings = held_out(model, node)
        return "; ".join(filter(None, [f"{text}, {size}", ", ".join(findings)]))

    root = model.question(0)
    return "\n".join(branches(root, 0)) if root else leaf(0)


def to_rules(model: Model) -> list[dict[str, Any]]:
    """One record for each leaf, with one condition for each column on its path."""
    tree, predictions = model.tree, model.leaves.predictions.tolist()
    return [
        {
            "leaf": leaf,
            "conditions": conjunction(model, conditions),
            "prediction": predictions[leaf],
            "support": int(tree.n_node_samples[leaf]),
            "share": float(tree.n_node_samples[leaf] / tree.n_node_samples[0]),
            "weight": float(tree.weighted_n_node_samples[leaf]),
            **model.leaves.record(leaf),
        }
        for leaf, conditions in model.paths()
    ]


def statement(model: Model, condition: Condition, max_levels: int | None = None) -> str:
    """A condition in words."""
    name = model.feature_names[condition.column]
    return printable(in_words(condition, model.columns, name, max_levels))


def prediction(model: Model, node: int) -> str:
    """What a leaf predicts."""
    return printable(model.leaves.title(node, model.precision))


def rows(model: Model, node: int) -> str:
    """How many training rows reach a node, and their share of all rows."""
    count, total = model.tree.n_node_samples[[node, 0]].tolist()
    return f"{counted(count, 'row')} = {percentage(count / total)}"


def weight(model: Model, node: int) -> str:
    """Like ``rows``, for their weight. Empty if the rows had no weights."""
    weights = model.tree.weighted_n_node_samples
    if (weights == model.tree.n_node_samples).all():
        return ""
    share = percentage(float(weights[node] / weights[0]))
    return f"weight {number(weights[node], None)} = {share}"


def details(model: Model, node: int, in_picture: bool = False) -> list[str]:
    """What a leaf's training rows are like, such as their class rates."""
    if not model.tree.n_node_samples[node]:
        return []
    say = model.leaves.captions if in_picture else model.leaves.details
    phrases = list(map(printable, say(node, model.precision)))
    if phrases and weight(model, node):
        phrases[-1] += " by weight"
    return phrases


def held_out(model: Model, leaf: int, in_picture: bool = False) -> list[str]:
    """The rows of the report that reach a leaf, and what is observed in them."""
    if model.report is None:
        return []
    figures = model.report[leaf]
    count, total = figures["rows"], sum(x["rows"] for x in model.report.values())
    size = f"held out: {counted(count, 'row')} = {percentage(count / total)}"
    if not count:
        return [size]
    findings = model.leaves.findings(leaf, figures, model.precision, in_picture)
    return [size, *map(printable, findings)]


def status(estimator: Any) -> str:
    """How the search ended, and what that says of the tree."""
    words = f"status: {estimator.status_}"
    if estimator.status_ == "narrow_by_design":
        words += " (near the greedy tree, which fits less noise)"
    if estimator.status_ == "optimal" and not estimator.exhaustive_splits_:
        words += " over the candidate splits"
    words += f"; leaves: {estimator.tree_.n_leaves}"
    words += f"; training error: {number(estimator.train_error_, None)}"
    if estimator.status_ not in ("optimal", "narrow_by_design", "refitted"):
        bounded = " with leaf penalties" if estimator.leaf_penalty else ""
        words += f"; lower bound{bounded}: {number(estimator.lower_bound_, None)}"
    return words


def printable(text: str) -> str:
    """Spell out line breaks and control characters, which no format shows as text."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def conjunction(model: Model, conditions: list[Condition]) -> str:
    """Conditions that all hold, in words."""
    if len(conditions) == 1:
        return statement(model, conditions[0])
    parts = [
        f"({statement(model, c)})"
        if names_missing(c, model.columns)
        else statement(model, c)
        for c in conditions
    ]
    return " and ".join(parts) or "all rows"
