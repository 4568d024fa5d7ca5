"""Models saved in each format version still open and give the same answers."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import skgrove
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

FILES = sorted((Path(__file__).parent / "pickles").glob("*/*.pickle"))

pytestmark = [
    pytest.mark.parametrize(
        ("version", "name"),
        [pytest.param(f.parent, f.stem, id=f"{f.parent.name}-{f.stem}") for f in FILES],
    ),
    pytest.mark.filterwarnings("error"),
]


class PlainUnpickler(pickle.Unpickler):
    """Refuses the classes of other packages, whose pickles may change."""

    def find_class(self, module, name):
        assert module.split(".")[0] in ("skgrove", "numpy", "builtins"), (module, name)
        return super().find_class(module, name)


@pytest.fixture
def saved(version, name):
    with open(version / f"{name}.pickle", "rb") as file:
        return PlainUnpickler(file).load()


@pytest.fixture
def model(saved):
    """An estimator; of a set of trees, its best."""
    model = saved["model"]
    return model[0] if isinstance(model, skgrove.TreeSet) else model


def test_same_answers(saved, name):
    assert type(saved["model"]) is getattr(skgrove, name.partition("-")[0])
    assert saved["answers"].keys() & {"predict", "prediction_range"}
    for method, expected in saved["answers"].items():
        answer = np.asarray(getattr(saved["model"], method)(saved["rows"]))
        if expected.dtype.kind == "f":
            assert_allclose(answer, expected, rtol=1e-12, atol=1e-15)
        else:
            assert_array_equal(answer, expected)


def test_trees_still_export(model, version):
    if hasattr(model, "n_terms_"):
        assert "base value" in model.to_text()
        assert "CASE" in model.to_sql(dialect="standard")
        return
    members = getattr(getattr(model, "ensemble_", model), "members_", [(1, model)])
    for _, member in members:
        tree = getattr(member, "estimator_", member)
        assert len(re.findall(r"\(\d+ rows? = ", tree.to_text())) == tree.get_n_leaves()
        # Format 1 does not say how far a threshold may be rounded.
        rules, rounded = tree.to_rules(), tree.to_rules(precision=0)
        assert rounded == rules or version.name != "v1"
        assert (
            str(tree.to_sql(dialect="standard")).count("THEN")
            >= tree.get_n_leaves() - 1
        )


def test_has_every_parameter_of_today(model):
    assert clone(model).get_params().keys() == model.get_params().keys()


@pytest.mark.filterwarnings("ignore:The best size is the largest")
def test_fits_again(model, saved):
    """On its own predictions, which are a target of the right kind."""
    rows = np.tile(saved["rows"], (3, 1))
    y = model.predict(rows)
    if hasattr(model, "classes_"):
        y[: len(model.classes_)] = model.classes_
    elif "Policy" in type(model).__name__:
        y = np.c_[y, 1 - y]
    elif "Survival" in type(model).__name__:
        y = np.c_[y > 0, 1 / (y + 1)]
    assert len(clone(model).fit(rows, y).predict(rows)) == len(rows)
