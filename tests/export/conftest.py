import numpy as np
import pandas as pd
import pytest
from export import databases
from skgrove import DL85Classifier, DL85Cluster, DL85Regressor

HOSTILE_TEXTS = [
    "a\"b'; DROP TABLE t;--",
    "<b>$x$\\",
    "&lt;\\N\\l $\\frac$",
    "</svg><script>",
    "größe 年齢",
    "a`b]c{0}%s",
]

MOMENTS = pd.Series(pd.date_range("2024-03-30 20:00", periods=25, freq="30min"))
TEMPORAL_COLUMNS = {
    "date": pd.Series(pd.date_range("1969-12-20", periods=25)).dt.date,
    "midnight": pd.Series(pd.date_range("2024-02-20", periods=25)),
    "datetime": MOMENTS,
    "milliseconds": pd.Series(pd.date_range("2024-01-01", periods=25, freq="10ms")),
    "zoned": MOMENTS.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"),
    "time": MOMENTS.dt.time[8:],
    "duration": MOMENTS - MOMENTS[20],
}


@pytest.fixture(
    scope="session",
    params=[
        "sqlite",
        "duckdb",
        *(
            pytest.param(name, marks=pytest.mark.server)
            for name in ("postgresql", "mariadb", "spark")
        ),
    ],
)
def database(request):
    with getattr(databases, request.param)() as opened:
        yield opened


@pytest.fixture(params=TEMPORAL_COLUMNS)
def temporal(request):
    """A rising column of each kind of time."""
    return TEMPORAL_COLUMNS[request.param]


@pytest.fixture(params=HOSTILE_TEXTS)
def hostile(request):
    """A text, and a table and its tree that use it as name, level and label."""
    text = request.param
    X = pd.DataFrame({text: [text, text, "plain", "plain"]})
    return text, X, DL85Classifier().fit(X, [text, text, "other", "other"])


@pytest.fixture(params=[DL85Classifier, DL85Regressor, DL85Cluster])
def fit_any(request):
    """Fits each kind of tree to the same real-valued target."""

    def fit(X, target, **parameters):
        estimator = request.param(**parameters)
        if request.param is DL85Cluster:
            return estimator.fit(X, X_error=target[:, None])
        if request.param is DL85Classifier:
            target = np.array(["low", "mid", "top"])[np.digitize(target, [-0.4, 0.4])]
        return estimator.fit(X, target)

    return fit


@pytest.fixture
def mixed_table():
    """Draws a table with each kind of column; a new one has unseen levels too."""

    def draw(rng, n_rows, new=False):
        X = pd.DataFrame(
            {
                "size": rng.normal(size=n_rows) * 10.0 ** rng.integers(-9, 9),
                "count": pd.array(rng.integers(-3, 4, n_rows), dtype="Int64"),
                "flag": pd.array(rng.random(n_rows) < 0.5, dtype="boolean"),
                "pet": rng.choice(
                    ["cat", "dog", "o'x", "eel", "fox"][: 4 + new], n_rows
                ),
                "zone": pd.Categorical(rng.integers(0, 14 + 2 * new, n_rows)),
            }
        )
        shares = np.full(5, 0.2) if new else rng.choice([0, 0.3], 5)
        return X.mask(rng.random(X.shape) < shares)

    return draw
