"""Kernels, threads, memory and the clock change the effort, and never the answer."""

import gc
import multiprocessing
import os
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from search.problems import (
    ADDITIVE,
    RULES,
    WEIGHTS,
    Problem,
    close_to,
    draw_bits,
    draw_numbers,
    draw_problem,
    draw_rules,
    noise,
    pick,
    shape_of,
)
from skgrove import DiscrepancyRule, DL85Classifier, RestartRule, TopKRule
from skgrove.tree_search.solver import kernels
from sklearn.exceptions import ConvergenceWarning

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")
unsanitized = pytest.mark.skipif(
    "san.so" in os.environ.get("LD_PRELOAD", "") or "QEMU_CPU" in os.environ,
    reason="a sanitizer or an emulator has its own use for the address space",
)


def draw_larger_problem(rng, objective, weights=None):
    """Long enough for threads to join in."""
    is_slow = objective not in ADDITIVE
    if rng.random() < 0.5:
        X, depth = draw_bits(rng, 150, 12 if is_slow else 35), 4
    else:
        X, depth = draw_numbers(rng, 100, 3, 8 if is_slow else 40), 3
    return draw_problem(rng, objective, X, weights, max_depth=depth, fast_d2=True)


def in_a_fork(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def process_bytes(name):
    words = Path("/proc/self/status").read_text().split()
    return 1024 * int(words[words.index(f"{name}:") + 1])


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("objective", [*ADDITIVE, "distance"])
def test_the_same_tree_on_every_kernel(objective, weights, path, rng, request):
    active = kernels.active_kernel()
    request.addfinalizer(lambda: kernels.use_kernel(active))
    problem = draw_larger_problem(rng, objective, weights)
    expected = shape_of(problem.fit(max_depth=3))
    for kernel in kernels.available_kernels():
        kernels.use_kernel(kernel)
        model = problem.fit(max_depth=3)
        assert model.statistics_["kernel"] == kernel
        assert shape_of(model) == expected


@pytest.mark.parametrize("rule", [None, "limit", *RULES[:-1]])
@pytest.mark.parametrize("objective", ["classes", "regression", "distance"])
def test_the_same_tree_on_any_number_of_threads(objective, rule, path, rng):
    problem = draw_larger_problem(rng, objective)
    if rule == "limit":
        rules = {"discrepancy": DiscrepancyRule(limit=6)}
    else:
        rules = draw_rules(rng, [rule] if rule else [])
    alone, n_threads = problem.fit(**rules), threading.active_count()
    for n_jobs in (2, 5):
        model = problem.fit(n_jobs=n_jobs, **rules)
        assert (model.status_, shape_of(model)) == (alone.status_, shape_of(alone))
    assert threading.active_count() <= n_threads


@pytest.mark.parametrize("n_jobs", [1, pytest.param(3, marks=pytest.mark.threads)])
@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"discrepancy": DiscrepancyRule(step_strategy="exponential")},
        {"topk": TopKRule(limit=4)},
        {"restart": RestartRule(1e-5)},
    ],
    ids=str,
)
def test_a_full_cache_evicts_and_goes_on(rules, n_jobs):
    X, y = noise(300, 14)
    roomy = DL85Classifier(max_depth=6, **rules).fit(X, y)
    tight = DL85Classifier(max_depth=6, max_memory=0.2, n_jobs=n_jobs, **rules).fit(
        X, y
    )
    assert roomy.statistics_["evictions"] == 0 < tight.statistics_["evictions"]
    assert (tight.status_, tight.train_error_) == (roomy.status_, roomy.train_error_)
    assert "restart" in rules or shape_of(tight) == shape_of(roomy)


@pytest.mark.parametrize("objective", ADDITIVE)
@pytest.mark.threads
def test_any_max_memory_gives_the_optimum_or_a_refusal(objective, path, rng):
    problem = draw_problem(rng, objective, draw_bits(rng, 60, 7), max_depth=4)
    refused = []
    for max_memory in np.geomspace(1e-3, 1, 40):
        try:
            problem.check_solved(max_memory=max_memory, n_jobs=pick(rng, (1, 2)))
        except ValueError as error:
            assert "max_memory" in str(error)
            refused.append(max_memory)
    assert 1e-3 <= max(refused) < 0.8


def fit_in_little_address_space(X, y, params):
    import resource

    limit = process_bytes("VmSize") + 2**25
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    DL85Classifier(**params).fit(X, y)


@on_linux
@unsanitized
@pytest.mark.parametrize(
    ("max_memory", "error", "message"),
    [(8, ValueError, "Raise max_memory"), (1e6, MemoryError, "could not allocate")],
)
def test_a_search_too_large_is_refused_or_fails_cleanly(max_memory, error, message):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 2, (1000, 4000), dtype=np.uint8), np.arange(1000) % 400
    params = {"max_depth": 64, "max_memory": max_memory}
    with pytest.raises(error, match=message):
        in_a_fork(fit_in_little_address_space, X, y, params)


@on_linux
@unsanitized
def test_a_cache_that_cannot_grow_is_a_memory_error():
    params = {"max_depth": 9, "fast_d2": False, "max_memory": 1e6}
    with pytest.raises(MemoryError, match="cache"):
        in_a_fork(fit_in_little_address_space, *noise(20_000, 20), params)


def shape_on_threads():
    return shape_of(DL85Classifier(max_depth=4, n_jobs=2).fit(*noise(300, 40)))


@on_linux
def test_threads_work_after_a_fork():
    assert shape_on_threads() == in_a_fork(shape_on_threads)


@on_linux
@unsanitized
def test_a_thousand_fits_leak_nothing():
    X, y = noise(200, 12)
    kinds = [
        {},
        {"n_jobs": 2, "max_depth": 4},
        {"topk": TopKRule()},
    ]

    def fail_on_few_rows(counts):
        return 1 / int(sum(counts) > 30) * min(counts), 0

    def size_after(n_rounds):
        for _ in range(n_rounds):
            for params in kinds:
                assert DL85Classifier(**params).fit(X, y).status_ == "optimal"
            with pytest.raises(ValueError, match="max_memory"):
                DL85Classifier(max_memory=0.001).fit(X, y)
            with pytest.raises(ZeroDivisionError):
                DL85Classifier(error_function=fail_on_few_rows).fit(X, y)
        gc.collect()
        # The interpreter's cache of attribute look-ups holds a varying number of names.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        return np.array([process_bytes("VmRSS"), sys.getallocatedblocks()])

    before = size_after(20)
    n_bytes, n_objects = size_after(200) - before
    assert n_bytes < 2**21
    assert n_objects < 100


@pytest.mark.parametrize(
    ("shape", "depth"), [((3000, 100), 6), ((20_000, 1500), 3)], ids=str
)
def test_a_search_out_of_time_is_no_worse_than_greedy(shape, depth):
    X, y = noise(*shape)
    problem = Problem("classes", X, y, np.ones(len(y)), {"max_depth": depth})
    greedy = problem.fit(topk=TopKRule(limit=0), fast_d2=False)
    with pytest.warns(ConvergenceWarning):
        model = problem.fit(max_time=0.1)
    assert model.status_ == "time_limit"
    assert model.lower_bound_ < problem.cost(model) <= greedy.train_error_


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("objective", [*ADDITIVE, "distance"])
@pytest.mark.threads
def test_no_false_claim_wherever_the_clock_stops(objective, path, rng):
    problem = draw_larger_problem(rng, objective)
    solved = problem.fit()
    problem.optimum = problem.cost(solved)
    for max_time in np.geomspace(1e-6, 0.03, 10):
        rules = draw_rules(rng, pick(rng, [(), RULES[:1]]))
        model = problem.fit(max_time=max_time, n_jobs=pick(rng, (1, 2)), **rules)
        problem.check_bounds(model)
        is_best = problem.cost(model) == close_to(problem.optimum)
        assert model.status_ == "time_limit" or is_best


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("objective", ["classes", "regression"])
@pytest.mark.threads
def test_a_search_in_many_sittings_ends_at_the_optimum(objective, path, rng):
    problem = draw_larger_problem(rng, objective)
    problem.optimum = problem.cost(problem.fit())
    model = problem.fit(warm_start=True, max_time=1e-6)
    while model.status_ == "time_limit":
        model.set_params(max_time=2 * model.max_time, n_jobs=pick(rng, (1, 3)))
        problem.check_bounds(model.fit(problem.X, problem.y, problem.weights))
    assert (model.status_, problem.cost(model)) == (
        "optimal",
        close_to(problem.optimum),
    )
