import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from skgrove import DL85Classifier, DL85Regressor


def test_importances_are_shares_of_the_error_removed():
    X = [[0, 0, 7], [0, 1, 7], [1, 0, 7], [1, 1, 7]]
    model = DL85Regressor(max_depth=2).fit(X, [0, 1, 3, 4])
    assert_allclose(model.feature_importances_, [0.9, 0.1, 0])
    assert (
        not DL85Regressor(max_depth=0).fit(X, [0, 1, 3, 4]).feature_importances_.any()
    )


def test_a_newer_format_is_refused():
    tree = DL85Classifier().fit([[0], [1]], [0, 1]).tree_
    state = tree.__getstate__()
    assert state["format_version"] == 3
    with pytest.raises(ValueError, match="format version 4"):
        copy.copy(tree).__setstate__(state | {"format_version": 4})


@pytest.mark.parametrize(
    "array",
    [
        "children_left",
        "children_right",
        "feature",
        "level_offsets",
        "level_goes_left",
        "missing_go_to_left",
    ],
)
def test_a_damaged_tree_is_refused_on_loading(array):
    X = pd.DataFrame({"size": [0, 1, 0, 1], "pet": ["cat", "cat", "dog", "dog"]})
    model = DL85Regressor().fit(X, [0, 1, 3, 4])
    tree, whole = model.tree_, getattr(model.tree_, array)
    damaged = [whole[:-1]]
    for position in range(len(whole)):
        for entry in -9, 99:
            damaged.append(whole.copy())
            damaged[-1][position] = np.array(entry).astype(whole.dtype)
    for entries in damaged:
        model.tree_ = replace(tree, **{array: entries})
        with pytest.raises(ValueError, match=r"damaged: tree_\."):
            pickle.loads(pickle.dumps(model))


class Stump(DL85Regressor):
    def __init__(self, min_sup=2):
        super().__init__(max_depth=1, min_sup=min_sup)


def test_an_old_pickle_of_a_subclass_gets_the_new_parameters():
    X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    state = Stump().fit(X, y).__getstate__() | {"format_version": 1}
    del state["shrinkage"]
    loaded = Stump.__new__(Stump)
    loaded.__setstate__(state)
    assert (loaded.shrinkage, loaded.max_depth, loaded.min_sup) == (0.0, 1, 2)
    assert loaded.fit(X, y).predict(X).tolist() == y
