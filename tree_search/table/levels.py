"""Dropping from a fitted model the category levels that it treats as unseen anyway."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.table.spelling import likeness, marks_missing, meaning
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


def _keep_witnesses(names: tuple[Level, ...], is_kept: NDArray[np.bool_]) -> None:
    """Also keep the levels without which ``predict`` would misjudge a cell.

    They are those that resemble a kept level or a missing value, and one of each sort.
    """
    kept = [names[code] for code in np.flatnonzero(is_kept)]
    if not kept:
        return
    lookalikes = {likeness(name) for name in kept}
    sorts = {(isinstance(name, str), meaning(name)[0]) for name in kept}
    for code, name in enumerate(names):
        sort = isinstance(name, str), meaning(name)[0]
        if sort not in sorts or likeness(name) in lookalikes or marks_missing(name):
            is_kept[code] = True
            sorts.add(sort)
