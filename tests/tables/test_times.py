"""Dates, times and durations are columns like any other, in any unit and zone."""

import pickle
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from skgrove import DL85Classifier, DL85Cluster

PARIS = ZoneInfo("Europe/Paris")
INDIA = timezone(timedelta(hours=5, minutes=30))


def frame(values, dtype=None):
    return pd.DataFrame({"t": pd.Series(values, dtype=dtype)})


def fit(values, dtype=None):
    return DL85Classifier().fit(frame(values, dtype), [0, 1])


def threshold(model):
    return model._columns.temporal_value(0, model.tree_.threshold[0])


@pytest.mark.parametrize("dtype", [None, object])
@pytest.mark.parametrize(
    ("below", "above", "expected"),
    [
        (date(2020, 1, 1), date(2020, 1, 2), date(2020, 1, 1)),
        (datetime(1950, 1, 1), datetime(1950, 1, 9), date(1950, 1, 5)),
        (date(2020, 1, 1), date.max, date(6009, 12, 31)),
        (datetime(2020, 1, 1, 7, 3), datetime(2020, 1, 2, 19), datetime(2020, 1, 2)),
        (
            datetime(2020, 6, 1, 9, tzinfo=PARIS),
            datetime(2020, 6, 2, 14, tzinfo=PARIS),
            datetime(2020, 6, 2, tzinfo=PARIS),
        ),
        (
            datetime(2020, 6, 1, 9, 10, tzinfo=INDIA),
            datetime(2020, 6, 1, 11, tzinfo=INDIA),
            datetime(2020, 6, 1, 10, tzinfo=INDIA),
        ),
        (time(8, 10), time(8, 21, 7), time(8, 16)),
        (timedelta(hours=-5), timedelta(minutes=-50), timedelta(hours=-3)),
    ],
)
def test_a_threshold_is_a_round_time_near_the_middle(below, above, expected, dtype):
    found = threshold(pickle.loads(pickle.dumps(fit([below, above], dtype))))
    assert (found, str(found)) == (expected, str(expected))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.sampled_from(
        [
            st.dates(),
            st.times(),
            st.datetimes(datetime(1700, 1, 1), datetime(2250, 1, 1)),
            st.timedeltas(timedelta(-90_000), timedelta(90_000)),
        ]
    ).flatmap(lambda values: st.lists(values, min_size=3, max_size=3, unique=True))
)
def test_the_threshold_as_a_value_routes_rows_as_predict_does(values):
    below, between, above = sorted(values)
    model = fit([below, above], object)
    cut = threshold(model)
    if type(cut) is not type(below):  # Datetimes that happen to be at midnight.
        cut = datetime.combine(cut, time())
    cells = [below, between, cut, above]
    assert below <= cut < above
    assert_array_equal(model.predict(frame(cells, object)), [x > cut for x in cells])


@pytest.mark.parametrize("kind", ["M8", "m8"])
@pytest.mark.parametrize("unit", ["W", "D", "h", "15m", "s", "ms", "us", "ns"])
def test_any_unit_at_predict(kind, unit):
    weeks = np.array([[-70], [-3], [5], ["NaT"]], object).astype(f"{kind}[W]")
    model = DL85Classifier().fit(weeks.astype(f"{kind}[s]"), [0, 1, 2, 3])
    assert_array_equal(model.predict(weeks.astype(f"{kind}[{unit}]")), [0, 1, 2, 3])
    scalars = [[value] for value in weeks.astype(f"{kind}[{unit}]")[:, 0]]
    assert_array_equal(model.predict(np.array(scalars, object)), [0, 1, 2, 3])


def test_a_nanosecond_past_the_threshold_is_past_it():
    model = fit([date(2020, 1, 1), date(2020, 1, 3)])
    texts = ["2020-01-02", "2020-01-02 00:00:00.000000001"]
    stamps = frame(np.array(texts, "M8[ns]"))
    for X in stamps, stamps.astype(object), frame(texts):
        assert_array_equal(model.predict(X), [0, 1])


@pytest.mark.parametrize("dtype", [None, object])
def test_times_within_a_microsecond_are_not_all_tried(dtype):
    stamps = pd.to_datetime([1, 2, 5000], unit="ns")
    assert not fit(stamps[:2], dtype).exhaustive_splits_
    assert fit(stamps[1:], dtype).exhaustive_splits_


def test_any_zone_at_predict_and_the_hour_that_repeats():
    twice = [datetime(2020, 10, 25, 2, 30, tzinfo=PARIS, fold=fold) for fold in (0, 1)]
    model = fit(twice, object)
    instants = pd.DatetimeIndex([moment.astimezone(UTC) for moment in twice])
    for zone in "UTC", "Europe/Paris", "Asia/Tokyo":
        assert_array_equal(model.predict(frame(instants.tz_convert(zone))), [0, 1])


SORTS = {
    "numbers": [1, 2],
    "naive": [datetime(2020, 1, 1), datetime(2020, 1, 2)],
    "zoned": [datetime(2020, 1, day, tzinfo=UTC) for day in (1, 2)],
    "times": [time(1), time(2)],
    "durations": [timedelta(1), timedelta(2)],
}


@pytest.mark.parametrize("dtype", [None, object])
@pytest.mark.parametrize("fitted", SORTS)
def test_times_of_another_sort_are_refused(fitted, dtype):
    model = fit(SORTS[fitted])
    others = [values for sort, values in SORTS.items() if sort != fitted]
    for values in *others, ["01/02/2020"]:
        with pytest.raises(ValueError, match="Column 't'"):
            model.predict(frame(values, dtype))
    for missing in [None], [np.nan], [pd.NaT], pd.to_timedelta([None]):
        assert model.predict(frame(missing, dtype)) == [1]


def test_naive_and_zoned_times_do_not_mix():
    with pytest.raises(ValueError, match=r"Column 't' .* time zone"):
        fit([SORTS["naive"][0], SORTS["zoned"][1]], object)


@pytest.mark.parametrize("sort", list(SORTS)[1:])
def test_times_are_clustered_only_by_x_error(sort):
    X = frame(SORTS[sort] * 2)
    with pytest.raises(ValueError, match=r"Column 't' .*X_error"):
        DL85Cluster().fit(X)
    model = DL85Cluster(max_depth=1).fit(X, X_error=[[0], [5], [0], [5]])
    assert_array_equal(model.labels_, [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("utc", 0), ("+05", 5), ("-03:30", -3.5), ("+0100", 1), ("Not/Installed", 0)],
)
def test_any_zone_that_arrow_names(zone, hours):
    pa = pytest.importorskip("pyarrow")
    X = pa.table({"t": pa.array([0, 10**6], pa.timestamp("s", zone))})
    model = DL85Classifier().fit(X, [0, 1])
    assert threshold(model).utcoffset() == timedelta(hours=hours)
    for table in X, pd.DataFrame({"t": pd.arrays.ArrowExtensionArray(X["t"])}):
        assert_array_equal(model.predict(table), [0, 1])


@pytest.mark.parametrize(
    "texts",
    [
        ["PT9H", "PT9H0.000001S"],
        ["-P1W", "P0DT9H30M0S"],
        ["P-1DT23H", "PT540.5M"],
        ["0 days", "1 days"],
        [" 9:00:00", "9:00:01 "],
    ],
)
def test_durations_as_text_at_predict(texts):
    model = fit([timedelta(hours=8), timedelta(hours=10)])
    assert_array_equal(model.predict(frame(texts)), [0, 1])
