import itertools
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
import sklearn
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
    assert r'0 [label="p&amp;q <= 0.5\n2 rows = 100%"' in dot
    assert '0 -> 1 [label="yes"]' in dot
    assert r'1 [label="a\"\\\n1 row = 50%\n100% a\"\\"' in dot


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
    assert (
        "status: optimal; leaves: 2; training error: 0<" in full_tree(1)._repr_html_()
    )
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 6)), rng.integers(2, size=200)
    html = DL85Classifier(max_depth=1, max_thresholds=2).fit(X, y)._repr_html_()
    assert "status: optimal over the candidate splits" in html
    html = DL85Classifier(max_depth=4, max_error=150).fit(X, y)._repr_html_()
    assert re.search("status: error_bound_reached;[^<]*lower bound: ", html)


def test_colours_follow_the_prediction():
    X = np.arange(4)[:, None]
    for model in DL85Classifier(), DL85Regressor():
        patches = model.fit(X, [0, 1, 0, 1]).plot().patches
        assert len({patch.get_facecolor() for patch in patches}) == 3  # with white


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
