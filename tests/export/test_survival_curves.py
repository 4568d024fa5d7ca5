import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from skgrove import DL85Survival, DL85SurvivalCV


def draw_patients(seed, n_rows, decimals=1):
    rng = np.random.default_rng(seed)
    x = np.arange(n_rows) % 2
    time, end = rng.exponential(4 / (1 + 3 * x)), rng.exponential(9, n_rows)
    return x[:, None], np.column_stack(
        [time <= end, np.minimum(time, end).round(decimals)]
    )


@pytest.mark.filterwarnings("ignore:The best size")
@pytest.mark.parametrize("model", [DL85Survival(), DL85SurvivalCV(cv=2)])
@pytest.mark.parametrize("held_out", [False, True])
def test_curves_bands_and_medians_are_those_of_scikit_survival(model, held_out):
    estimator = pytest.importorskip("sksurv.nonparametric").kaplan_meier_estimator
    X, y = draw_patients(0, 200)
    leaves, rows = model.fit(X, y).to_rules(), ()
    if held_out:
        rows = X, y = draw_patients(1, 150)
        report = model.leaf_report(X, y)
        leaves = [{name: report[name][k] for name in report} for k in range(2)]
    ax = model.plot_survival(*rows, confidence=0.9, ax=Figure().subplots())
    for k, (leaf, line, band) in enumerate(
        zip(leaves, ax.lines, ax.collections, strict=True)
    ):
        events, times = y[k::2].T
        steps, chances, ends = estimator(
            events == 1, times, conf_level=0.9, conf_type="log-log"
        )
        assert leaf["events"] == events.sum()
        assert leaf["median_time"] == steps[chances <= 0.5][0]
        drawn = line.get_xdata().searchsorted(steps, "right") - 1
        assert_allclose(line.get_ydata()[drawn], chances)
        corners = band.get_paths()[0].vertices[:, 1]
        assert np.abs(corners[:, None] - ends.ravel()).min(axis=0).max() < 1e-9


def test_weights_count_as_repeated_rows_in_the_curve():
    X, y = draw_patients(0, 80)
    weights = np.arange(80) % 3
    weighted = DL85Survival().fit(X, y, weights)
    repeated = DL85Survival().fit(X.repeat(weights, 0), y.repeat(weights, 0))
    first, second = (
        m.plot_survival(ax=Figure().subplots()) for m in (weighted, repeated)
    )
    assert_allclose(first.lines[0].get_xydata(), second.lines[0].get_xydata())


def test_a_model_keeps_few_steps_of_a_long_curve():
    X, y = draw_patients(0, 5000, decimals=9)
    model = pickle.loads(pickle.dumps(DL85Survival().fit(X, y)))
    kept = model.plot_survival(ax=Figure().subplots()).lines[0]
    times, chances = (
        model.plot_survival(X, y, ax=Figure().subplots()).lines[0].get_data()
    )
    assert len(kept.get_xdata()) < 210 < len(times)
    drawn = kept.get_ydata()[kept.get_xdata().searchsorted(times, "right") - 1]
    assert_allclose(drawn, chances, atol=0.005)


def test_leaves_say_whose_median_they_show():
    X, y = [[0], [0], [1], [1], [1]], [[1, 2], [1, 3], [1, 9], [0, 9], [0, 10]]
    model = DL85Survival().fit(X, y)
    assert "2 events, median time 2)" in model.to_text()
    assert "1 event, median time over 10)" in model.to_text()
    with pytest.raises(ValueError, match="both X and y"):
        model.plot_survival(X)

    old, state = DL85Survival(), model.__getstate__()
    del state["_curves"]
    old.__setstate__(state | {"format_version": 2})
    assert "the model's median time 3)" in old.to_text()
    assert old.plot_survival(ax=Figure().subplots()).get_title() == "The model's curves"
    assert len(old.plot_survival(X, y, ax=Figure().subplots()).collections) == 2
