"""Dropping from a fitted model the category levels that it treats as unseen anyway."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.splits.chains import MAX_SINGLE_LEVELS

CodesByColumn = dict[int, NDArray[np.intp]]


def forget_levels(
    tree: Tree, columns: Columns, needed: CodesByColumn
) -> tuple[Tree, Columns, CodesByColumn]:
    """Of each column of many levels, keep those that are ``needed`` or a test names.

    Also gives, for those columns, the old code of each new one.
    """
    crowded = [
        c for c, names in columns.levels.items() if len(names) > MAX_SINGLE_LEVELS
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
        if isinstance(names[0], str) != isinstance(names[-1], str):
            is_kept[[0, -2]] = True  # They tell predict that both types are welcome.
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
