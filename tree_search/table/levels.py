"""What a fitted tree keeps of its category levels, and where it sends missing ones."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.table.spelling import likeness, marks_missing
from skgrove.tree_search.table.values import Level

_MAX_KEPT_LEVELS = 64
"""A column with more levels than this may be one that identifies rows."""

CodesByColumn = dict[int, NDArray[np.intp]]


def forget_levels(
    tree: Tree, columns: Columns, needed: CodesByColumn
) -> tuple[Tree, Columns, CodesByColumn]:
    """Of each column of many levels, keep those that are ``needed`` or a test names.

    An ordered column keeps all, since a test also covers those that it does not name.
    Also gives, for the columns that lose levels, the old code of each new one.
    """
    tree = _send_missing_with_marks(tree, columns)
    crowded = [
        column
        for column, names in columns.levels.items()
        if len(names) > _MAX_KEPT_LEVELS and column not in columns.ordered
    ]
    if not crowded:
        return tree, columns, {}
    sides = np.split(tree.level_goes_left, tree.level_offsets[1:-1])
    levels, kept = dict(columns.levels), {}
    for column in crowded:
        names, nodes = levels[column], np.flatnonzero(tree.feature == column).tolist()
        # The last code, that of unseen levels, stays.
        is_kept = np.arange(len(names) + 1) == len(names)
        is_kept[needed.get(column, [])] = True
        for node in nodes:
            is_kept |= sides[node] != sides[node][-1]
        if nodes or is_kept[:-1].any():
            _keep_witnesses(names, is_kept[:-1])
        for node in nodes:
            sides[node] = sides[node][is_kept]
        kept[column] = np.flatnonzero(is_kept)
        levels[column] = tuple(names[code] for code in kept[column][:-1])
    tree = replace(
        tree,
        level_offsets=np.cumsum([0, *map(len, sides)], dtype=np.intp),
        level_goes_left=np.concatenate(sides),
    )
    return tree, replace(columns, levels=levels), kept


def _send_missing_with_marks(tree: Tree, columns: Columns) -> Tree:
    """Where ``fit`` saw a level such as "NA" and no missing value, those go with it.

    One reader of CSV files leaves such text as it is, and another makes it missing.
    """
    for column in columns.levels.keys() & set(tree.feature.tolist()):
        marks = [] if columns.has_missing[column] else _marks(columns.levels[column])
        if not marks:
            continue
        nodes = np.flatnonzero(tree.feature == column)
        goes_left = tree.missing_go_to_left.copy()
        goes_left[nodes] = tree.level_goes_left[tree.level_offsets[nodes] + marks[0]]
        tree = replace(tree, missing_go_to_left=goes_left)
    return tree


def _marks(names: tuple[Level, ...]) -> list[int]:
    return [code for code, name in enumerate(names) if marks_missing(name)]


def _keep_witnesses(names: tuple[Level, ...], is_kept: NDArray[np.bool_]) -> None:
    """Also keep the levels without which ``predict`` would misjudge a cell.

    They are those that resemble a kept level or a missing value, and one of each sort.
    """
    keys = list(map(likeness, names))
    kept = np.flatnonzero(is_kept).tolist()
    lookalikes = {keys[code] for code in kept}
    sorts = {(isinstance(names[code], str), keys[code][0]) for code in kept}
    for code, (name, key) in enumerate(zip(names, keys, strict=True)):
        sort = isinstance(name, str), key[0]
        if sort not in sorts or key in lookalikes or marks_missing(name):
            is_kept[code] = True
            sorts.add(sort)
