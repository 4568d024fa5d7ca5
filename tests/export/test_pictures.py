import itertools
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib.transforms import Bbox
from skgrove import DL85Classifier, DL85Regressor


@pytest.fixture(autouse=True)
def figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def full_tree(depth):
    """A tree with a class for each row of bits, so that no leaf can be pruned."""
    X = np.array(list(itertools.product([0, 1], repeat=depth)) * 3)
    return DL85Classifier(max_depth=depth).fit(X, X @ 2 ** np.arange(depth))


def svg_lines(svg):
    return [t.text for t in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def notebook_lines(model):
    html = model._repr_mimebundle_()["text/html"]
    return svg_lines(html[html.rindex("<svg xmlns") : html.rindex("</div>")])


def test_users_text_stays_text_in_notebooks(hostile):
    text, _, model = hostile
    assert text in notebook_lines(model)
    assert "</svg><script>" not in model._repr_html_()


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_users_text_stays_text_in_graphviz(hostile):
    text, _, model = hostile
    dot = model.to_dot().encode()
    drawn = subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, check=True)
    assert sorted(svg_lines(drawn.stdout)) == sorted(notebook_lines(model))
    assert text in svg_lines(drawn.stdout)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_users_text_stays_text_in_plots(hostile):
    text, _, model = hostile
    ax = model.plot()
    ax.figure.canvas.draw()  # reading the text as a formula would raise here
    assert text in [drawn.get_text() for drawn in ax.texts]


def test_dot_edges_lead_where_the_answers_do():
    model = DL85Classifier().fit([[0], [1]], ['a"\\', "b"])
    dot = model.to_dot(["p&q"])
    assert r'0 [label="50% b\n2 rows = 100%\np&amp;q <= 0.5"' in dot
    assert '0 -> 1 [label="yes"]' in dot
    assert r'1 [label="a\"\\\n0% b\nleaf 1\n1 row = 50%"' in dot


@pytest.mark.parametrize("figsize", [None, (12, 9)])
def test_depth_four_is_legible(figsize):
    names = ["age", "MONTHLY INCOME AFTER TAX AND RENT IN EUROS", "W" * 30, "n"]
    ax = plt.subplots(figsize=figsize)[1] if figsize else None
    ax = full_tree(4).plot(ax=ax, feature_names=names)
    ax.figure.canvas.draw()
    boxes = [patch.get_window_extent() for patch in ax.patches]
    assert len(boxes) == 31
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    for text in ax.texts:
        extent = text.get_window_extent()
        assert text.get_fontsize() >= 8
        assert all(ax.bbox.contains(*corner) for corner in extent.corners())
        if text.get_text() not in ("yes", "no"):
            assert any(all(b.contains(*c) for c in extent.corners()) for b in boxes)


def test_every_estimator_draws_all_its_nodes(fit_any, mixed_table):
    rng = np.random.default_rng(0)
    model = fit_any(mixed_table(rng, 40), rng.normal(size=40), max_depth=2)
    ax = model.plot()
    assert len(ax.patches) == model.tree_.node_count
    assert [text.get_text() for text in ax.texts] == notebook_lines(model)


def test_large_trees_are_cut_short():
    model = full_tree(7)
    assert notebook_lines(model).count("more tests...") == 64
    assert len(model.plot(max_depth=2).patches) == 7
    with pytest.raises(ValueError, match="max_depth"):
        model.plot(max_depth=-1)


def test_history_ends_at_the_result():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 2, (100, 10)), rng.integers(0, 2, 100)
    model = DL85Classifier().fit(X, y)
    errors, bounds = model.plot_history().lines
    assert errors.get_ydata()[:-1].tolist() == model.history_["error"].tolist()
    assert errors.get_ydata()[-1] == bounds.get_ydata()[-1] == model.train_error_
    assert (np.diff(errors.get_xdata()) >= 0).all()


def test_notebooks_follow_the_display_setting():
    assert "DL85Classifier" in DL85Classifier()._repr_html_()
    model = full_tree(1)
    with sklearn.config_context(display="text"):
        assert not hasattr(model, "_repr_html_")
        assert model._repr_mimebundle_() == {"text/plain": repr(model)}


def test_notebooks_show_the_status():
    assert "status: refitted" in full_tree(1).refit_leaves([[0]], [0])._repr_html_()
    assert (
        "status: optimal; leaves: 2; training error: 0<" in full_tree(1)._repr_html_()
    )
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 6)), rng.integers(2, size=200)
    html = DL85Classifier(max_depth=1, max_thresholds=2).fit(X, y)._repr_html_()
    assert "status: optimal over the candidate splits" in html
    html = DL85Classifier(max_depth=4, max_error=150).fit(X, y)._repr_html_()
    assert re.search("status: error_bound_reached;[^<]*lower bound: ", html)


def words(ax):
    return [text.get_text() for text in ax.texts]


def fills(ax):
    """By node, for trees whose every yes goes left."""
    return np.array([patch.get_facecolor()[:3] for patch in ax.patches])


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("rare, usual", [("bad", "good"), ("yes", "no")])
def test_the_riskier_a_node_the_darker(rare, usual, class_weight):
    x = np.repeat(np.arange(4), 100)
    y = np.where(np.arange(400) % 100 < np.array([1, 20, 5, 10])[x], rare, usual)
    model = DL85Classifier(criterion="gini", class_weight=class_weight)
    ax = model.fit(x[:, None], y).plot()
    risks = model.tree_.value[:, 0, model.classes_.tolist().index(rare)]
    assert model.get_n_leaves() == 4
    assert (np.diff(fills(ax).sum(axis=1)[np.argsort(risks)]) < 0).all()
    assert sum(f"% {rare}" in text for text in words(ax)) == model.tree_.node_count
    assert sum("rows = " in text for text in words(ax)) == model.tree_.node_count
    assert {f"leaf {leaf}" for leaf in model.apply(x[:, None])} <= set(words(ax))


@pytest.mark.parametrize("layout", ["left-right", "top-down"])
@pytest.mark.parametrize("figsize", [(12, 4), (5, 9)])
def test_the_tree_fills_the_given_axes(layout, figsize):
    ax = plt.subplots(figsize=figsize)[1]
    given = ax.get_position().size
    full_tree(2).plot(ax=ax, layout=layout).figure.canvas.draw()
    boxes = [patch.get_window_extent() for patch in ax.patches]
    assert ax.get_position().size == pytest.approx(given)
    # Each of the four leaves is in the middle of its quarter.
    assert (Bbox.union(boxes).size > 0.75 * ax.bbox.size).all()
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    root, leaf = boxes[0], boxes[-1]
    assert root.y0 > leaf.y1 if layout == "top-down" else root.x1 < leaf.x0


def test_colours_can_be_chosen():
    X, red, green, blue = np.arange(3)[:, None], [1, 0, 0], [0, 1, 0], [0, 0, 1]
    three = DL85Classifier().fit(X, list("abc"))
    leaves = three.apply(X)
    for colors in ["red", "lime", "blue"], {"c": "blue", "b": "lime", "a": "red"}:
        assert fills(three.plot(colors=colors))[leaves].tolist() == [red, green, blue]
    two = DL85Classifier().fit(X, list("abb"))
    assert fills(two.plot(colors={"b": "blue", "a": "red"}))[1:].tolist() == [red, blue]
    numbers = DL85Regressor().fit(X[:2], [0, 1])
    for colors in "bwr", ["blue", "red"]:
        assert fills(numbers.plot(colors=colors))[1:].tolist() == [blue, red]
    for colors, cause in ("reddish", "'reddish'"), (["red"], "3 colors"):
        with pytest.raises(ValueError, match=cause):
            three.plot(colors=colors)
    with pytest.raises(ValueError, match="layout must be"):
        three.plot(layout="vertical")


@pytest.mark.filterwarnings("error")
def test_one_rows_path_stands_out():
    X = pd.DataFrame({"job": list("aabb"), "age": [1, 2, 1, None]})
    model = DL85Classifier().fit(X, range(4))
    for k in range(4):
        row = X.iloc[k]
        for form in row, X[k : k + 1], row[::-1].to_dict(), row.tolist():
            patches = model.plot(highlight=form).patches
            bold = [p for p in patches if p.get_edgecolor() == (0, 0, 0, 1)]
            assert len(bold) == model.decision_path(X[k : k + 1]).sum()
            texts = patches[0].axes.texts
            (own,) = (t for t in texts if t.get_text() == f"class {k}")
            assert bold[-1].get_bbox().contains(*own.get_position())
            plt.close()
    for wrong, cause in (0, "X.iloc"), (X, "has 4"), ({"job": "a"}, "lacks.*age"):
        with pytest.raises(ValueError, match=cause):
            model.plot(highlight=wrong)


def test_only_plots_need_matplotlib():
    script = (
        "import sys; sys.modules['matplotlib'] = None; import skgrove;"
        "model = skgrove.DL85Classifier().fit([[0], [1]], [0, 1]);"
        "model.to_dot(); print('<svg' in model._repr_html_()); model.plot()"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    )
    assert result.stdout.strip() == "True"
    assert "matplotlib" in result.stderr.splitlines()[-1]
