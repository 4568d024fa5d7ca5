"""The compiled metrics against scikit-learn's, and the loop against a plain one."""

import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from skgrove.ensemble import greedy_selection
from skgrove.ensemble._inputs import check_pool
from skgrove.ensemble._metrics import Truth, named_scoring
from skgrove.ensemble.compiled.greedy import PythonMetric, best_swap, grow, score_of
from sklearn import metrics

pytestmark = pytest.mark.filterwarnings(
    "ignore:y_pred contains classes not in y_true",
    "ignore:The y_pr.* do not sum to one",
)


def columns(p):
    return np.column_stack([1 - p, p]) if p.ndim == 1 else p


def brier(y, p, **weight):
    if p.ndim == 1:
        return -metrics.brier_score_loss(y, p, **weight)
    squares = ((p - np.eye(p.shape[1])[y]) ** 2).sum(axis=1)
    halved = 2 if p.shape[1] == 2 else 1
    return -np.average(squares, weights=weight["sample_weight"]) / halved


def negated(metric):
    return lambda y, p, **weight: -metric(y, p, **weight)


def on_labels(metric):
    return lambda y, p, **weight: metric(y, columns(p).argmax(axis=1), **weight)


CLASSIFICATION = {
    "accuracy": on_labels(metrics.accuracy_score),
    "balanced_accuracy": on_labels(metrics.balanced_accuracy_score),
    "neg_log_loss": negated(metrics.log_loss),
    "neg_brier_score": brier,
    "roc_auc": lambda y, p, **w: metrics.roc_auc_score(y, columns(p)[:, 1], **w),
}
REGRESSION = {
    "neg_mean_squared_error": negated(metrics.mean_squared_error),
    "neg_root_mean_squared_error": negated(metrics.root_mean_squared_error),
    "neg_mean_absolute_error": negated(metrics.mean_absolute_error),
    "r2": metrics.r2_score,
}
REFERENCE = CLASSIFICATION | REGRESSION
STYLES = ["smooth", "tenths", "votes", "saturated", "constant"]


def probabilities(rng, n_members, y, n_classes, style):
    shape = (n_members, len(y), n_classes)
    logits = rng.normal(size=shape) + rng.normal(size=shape[1:]) + np.eye(n_classes)[y]
    p = softmax(logits * (200 if style == "saturated" else 1), axis=2)
    if style == "tenths":
        return rng.multinomial(10, p) / 10
    if style == "votes":
        return np.eye(n_classes)[p.argmax(axis=2)]
    return np.full(shape, 1 / n_classes) if style == "constant" else p


def make_problem(name, seed, n_members, n_rows, width, style, weights, dtype="f8"):
    """A width of 1 gives flat predictions. Every class has a row of some weight."""
    rng = np.random.default_rng(seed)
    n_classes = 2 if name == "roc_auc" else max(width, 2)
    if name in CLASSIFICATION:
        y = rng.integers(n_classes, size=n_rows)
        y[:n_classes] = range(n_classes)
        pool = probabilities(rng, n_members, y, n_classes, style)
        pool = pool[:, :, 1] if width == 1 else pool
    else:
        y = rng.normal(size=n_rows)
        pool = y + rng.normal(size=(n_members, n_rows)) + rng.normal(size=n_rows)
        pool = pool if style == "smooth" else pool.round()
    weight = {
        "none": None,
        "whole": rng.integers(0, 4, n_rows).astype(float),
        "wide": rng.lognormal(0, 5, n_rows),
    }[weights]
    if weight is not None:
        weight[:n_classes] += 1
    return list(pool.astype(dtype)), y, weight


def run_loop(metric, n_rounds):
    everyone = np.arange(metric.n_members)
    return grow(metric, everyone, everyone[:0], n_rounds)


def check_every_round(name, pool, y, weight, n_rounds, reference, offset=0.0):
    """Each pick must be a best one, given the picks before it, and be scored right."""
    shifted = check_pool([member + offset for member in pool] if offset else pool)
    scoring = named_scoring(shifted, Truth(y + offset if offset else y, weight), name)
    assert not isinstance(scoring.metric, PythonMetric)
    order, values = run_loop(scoring.metric, n_rounds)
    assert len(order) == n_rounds
    total = np.zeros(pool[0].shape)
    counts_exactly = name in ("accuracy", "roc_auc") and weight is None
    for size, (pick, value) in enumerate(zip(order, values, strict=True), 1):
        scores = np.array(
            [reference(y, (total + p) / size, sample_weight=weight) for p in pool]
        )
        assert scoring.to_score(value) == pytest.approx(scores[pick], 1e-9, 1e-12)
        assert scores[pick] == pytest.approx(scores.max(), 1e-9, 1e-12)
        if counts_exactly:
            assert pick == np.argmax(scores > scores.max() - 1e-12)
        total += pool[pick]


@pytest.mark.parametrize("name", REFERENCE)
@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32),
    n_members=st.integers(1, 5),
    n_rows=st.sampled_from([5, 17, 64, 300, 1300]),
    width=st.integers(1, 4),
    style=st.sampled_from(STYLES),
    weights=st.sampled_from(["none", "whole", "wide"]),
    dtype=st.sampled_from(["f4", "f8"]),
)
def test_rounds_agree_with_scikit_learn(
    name, seed, n_members, n_rows, width, style, weights, dtype
):
    pool, y, weight = make_problem(
        name, seed, n_members, n_rows, width, style, weights, dtype
    )
    if name == "neg_log_loss" and width == 1:
        # scikit-learn takes 1 - mean, which keeps no digit of a miss near 1e-16.
        pool = [np.where(p > 1 - 1e-6, 1, p) for p in pool]
    check_every_round(name, pool, y, weight, 4, REFERENCE[name])


def plain_auc(y, p, sample_weight):
    weight = np.ones(len(y)) if sample_weight is None else sample_weight
    _, rank = np.unique(columns(p)[:, 1], return_inverse=True)
    negative, positive = (np.bincount(rank, weight * (y == c)) for c in (0, 1))
    below = negative.cumsum() - negative / 2
    return positive @ below / positive.sum() / negative.sum()


def plain_accuracy(y, p, sample_weight):
    return np.average(columns(p).argmax(axis=1) == y, weights=sample_weight)


def plain_squared_error(y, p, sample_weight):
    return -np.average((y - p) ** 2, weights=sample_weight)


@pytest.mark.parametrize("weights", ["none", "wide"])
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("name", "width", "reference"),
    [
        ("accuracy", 1, plain_accuracy),
        ("accuracy", 2, plain_accuracy),
        ("accuracy", 6, plain_accuracy),
        ("roc_auc", 2, plain_auc),
        ("neg_mean_squared_error", 1, plain_squared_error),
    ],
)
def test_short_cuts_hold_over_many_rounds(name, width, reference, style, weights):
    pool, y, weight = make_problem(name, 0, 37, 700, width, style, weights)
    check_every_round(name, pool, y, weight, 25, reference)


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-9, 0), (1e-305, 0), (1e200, -1e200), (1e-15, 1), (0, 7)]
)
@pytest.mark.parametrize(
    ("name", "reference"), [("accuracy", plain_accuracy), ("roc_auc", plain_auc)]
)
def test_bounds_hold_at_any_scale(name, reference, scale, shift):
    pool, y, _ = make_problem(name, 1, 20, 400, 2, "smooth", "none")
    check_every_round(name, [p * scale + shift for p in pool], y, None, 12, reference)


@pytest.mark.parametrize("weights", ["none", "whole", "wide"])
@pytest.mark.parametrize("style", [*STYLES, "alike"])
@pytest.mark.parametrize(("width", "n_rows"), [(1, 5), (1, 700), (3, 17_000)])
def test_the_bound_on_log_loss_changes_no_pick(width, n_rows, style, weights):
    pool, y, weight = make_problem("neg_log_loss", 0, 12, n_rows, width, style, weights)
    if style == "alike":  # Exact levels, and scores that float32 cannot tell apart.
        pool = [pool[0].round(3) * (1 - 1e-9 * p) for p in pool]
    metric = named_scoring(check_pool(pool), Truth(y, weight), "neg_log_loss").metric
    order, values = run_loop(metric, 12)
    for k, (pick, value) in enumerate(zip(order, values, strict=True)):
        scores = [score_of(metric, np.array([*order[:k], j])) for j in range(len(pool))]
        assert (pick, value) == (np.argmax(scores), max(scores))


def test_accuracy_with_more_classes_than_a_block_holds():
    pool, y, _ = make_problem("accuracy", 0, 3, 1100, 1100, "votes", "none", "f4")
    pool[1][::2] = np.eye(1100)[y[::2]]
    check_every_round("accuracy", pool, y, None, 3, plain_accuracy)


def test_auc_with_more_tied_values_than_the_table_holds():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20_000)
    pool = rng.integers(3000, size=(3, len(y))) + 500.0 * y
    check_every_round("roc_auc", list(pool), y, rng.random(len(y)), 3, plain_auc)


def test_auc_of_scores_spread_over_every_magnitude():
    rng = np.random.default_rng(0)
    pool = rng.choice([-1, 1], (3, 5000)) * 10 ** rng.uniform(-320, 280, (3, 5000))
    pool[:, :100] = rng.choice([0.0, -0.0], (3, 100))
    check_every_round(
        "roc_auc", list(pool), rng.integers(2, size=5000), None, 3, plain_auc
    )


def test_gram_rows_are_recycled_when_rows_are_few():
    pool, y, _ = make_problem("r2", 0, 150, 24, 1, "smooth", "none")
    pool = [p - np.mean(pool, axis=0) + y for p in pool]
    check_every_round("neg_mean_squared_error", pool, y, None, 60, plain_squared_error)


@pytest.mark.parametrize("name", REGRESSION)
def test_targets_far_from_zero_lose_nothing(name):
    pool, y, weight = make_problem(name, 0, 6, 200, 1, "smooth", "whole")
    offset = 1e9
    pool, y = [p + offset - offset for p in pool], y + offset - offset
    check_every_round(name, pool, y, weight, 8, REFERENCE[name], offset)


@pytest.mark.parametrize("name", REGRESSION)
def test_several_outputs(name):
    rng = np.random.default_rng(0)
    y = rng.normal(size=(30, 3)) * [1, 5, 20]
    pool = y + rng.normal(size=(4, 30, 3))
    options = {"n_rounds": 5, "sample_weight": rng.random(30)}
    _, score, order = greedy_selection(pool, y, name, **options)
    _, expected, expected_order = greedy_selection(pool, y, REFERENCE[name], **options)
    assert (score, order) == (pytest.approx(expected), expected_order)


def test_r2_of_a_constant_target():
    assert greedy_selection([[1, 3], [2, 2]], [2, 2], "r2")[1:] == (1.0, [1])
    assert greedy_selection([[9, 9], [3, 3]], [2, 2], "r2")[1:] == (0.0, [0])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_r2_that_overflows_is_not_returned_as_nan():
    with pytest.raises(ValueError, match="NaN"):
        greedy_selection([[1e200, 0]], [2e200, 0], "r2")


def test_a_member_whose_squares_overflow_just_loses():
    pool = [[1e200, -1e200], [1, 1], [-1, -1]]
    assert greedy_selection(pool, [0, 0], "neg_mean_squared_error")[1:] == (0, [1, 2])


@pytest.mark.parametrize("name", REFERENCE)
def test_layout_and_mixed_dtypes_change_nothing(name):
    pool, y, weight = make_problem(name, 0, 5, 90, 2, "smooth", "whole", "f4")
    clean = [p.astype("f8") for p in pool]
    frozen = clean[2].copy()
    frozen.flags.writeable = False
    strided = clean[3].repeat(2, axis=0)[::2]
    odd = [pool[0], np.asfortranarray(clean[1]), frozen, strided, pool[4].astype(">f8")]
    expected = greedy_selection(clean, y, name, sample_weight=weight)[1:]
    assert greedy_selection(odd, y, name, sample_weight=weight)[1:] == expected
    assert greedy_selection(pool, y, name, sample_weight=weight)[1:] == expected


@pytest.mark.parametrize("name", REFERENCE)
@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**1020])
def test_the_scale_of_the_weights_changes_nothing(name, scale):
    pool, y, weight = make_problem(name, 0, 5, 90, 2, "smooth", "whole")
    expected = greedy_selection(pool, y, name, sample_weight=weight)[1:]
    assert greedy_selection(pool, y, name, sample_weight=weight * scale)[1:] == expected


@pytest.mark.parametrize("name", REFERENCE)
@pytest.mark.parametrize(("width", "dtype"), [(1, "f8"), (1, "f4"), (3, "f4")])
def test_extra_memory_stays_within_the_pool(name, width, dtype):
    pool, y, _ = make_problem(name, 0, 200, 5000, width, "smooth", "none", dtype)
    tracemalloc.start()
    greedy_selection(pool, y, name, n_rounds=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sum(p.nbytes for p in pool)


def test_threads_can_share_a_pool():
    pool, y, _ = make_problem("roc_auc", 0, 20, 2000, 2, "smooth", "none", "f4")
    found = {}

    def work(name):
        found[name] = greedy_selection(pool, y, name)[1:]

    threads = [threading.Thread(target=work, args=[name]) for name in CLASSIFICATION]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == {n: greedy_selection(pool, y, n)[1:] for n in CLASSIFICATION}


def test_a_large_pool_takes_few_passes_and_the_same_picks():
    rng = np.random.default_rng(0)
    y = rng.normal(size=5300)  # more than one tile of rows
    noise = rng.standard_normal((1100, len(y)), dtype="f4")
    pool = (
        y + rng.normal(size=len(y)) + rng.uniform(0.5, 1, (1100, 1)) * noise
    ).astype("f4")
    metric = named_scoring(check_pool(pool), Truth(y), "r2").metric
    order, _ = run_loop(metric, 40)
    residuals, total = pool - y, np.zeros(len(y))
    norms = np.square(residuals).sum(axis=1)
    for pick in order:
        assert pick == np.argmin(2 * (residuals @ total) + norms)
        total += residuals[pick]
    assert len(set(order)) == 40
    assert metric.n_batches <= 6  # of eight rows each


@pytest.mark.parametrize("name", REFERENCE)
@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("weights", ["none", "wide"])
def test_a_swap_finds_the_best_member_at_any_shares(name, width, weights):
    pool, y, weight = make_problem(name, 0, 9, 300, width, "smooth", weights)
    scoring = named_scoring(check_pool(pool), Truth(y, weight), name)
    shares = np.array([1 / 7, 2.5, 0.3])
    newcomer, value = best_swap(scoring.metric, np.arange(3, 9), np.arange(3), shares)
    total = np.tensordot(shares, pool[:3], 1)
    scores = [
        REFERENCE[name](y, (total + p) / (shares.sum() + 1), sample_weight=weight)
        for p in pool
    ]
    assert scoring.to_score(value) == pytest.approx(scores[newcomer], 1e-9)
    assert scores[newcomer] == pytest.approx(max(scores[3:]), 1e-9)
