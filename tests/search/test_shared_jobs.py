"""Jobs that several engines share. tests/release/test_client.py has the real Dask."""

import pickle
from concurrent.futures import Future
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from goals import CONSTRAINTS, check_f1, check_monotone, check_rate
from search.problems import (
    ADDITIVE,
    OBJECTIVES,
    RULES,
    close_to,
    draw_bits,
    draw_numbers,
    draw_problem,
    draw_rules,
    noise,
    pick,
    shape_of,
)
from skgrove import DiscrepancyRule, DL85Classifier, DL85Regressor, GainRule, TopKRule
from skgrove.tree_search._policy import DL85Policy
from skgrove.tree_search._survival import DL85Survival
from skgrove.tree_search.fitting import running
from skgrove.tree_search.solver import costs
from skgrove.tree_search.solver.distributed import job_sharing, remote

pytest.importorskip("distributed")


class DirectClient:
    """Runs each task at once, in this process.

    It loses ``lost_share`` of the turns, and spills the engine before as many.
    """

    status = "running"

    def __init__(self, rng):
        self.rng, self.n_workers, self.lost_share = rng, 3, 0.0

    def nthreads(self):
        return dict.fromkeys(map(str, range(self.n_workers)), 1)

    def submit(self, function, *args, **options):
        value = function(*(getattr(arg, "value", arg) for arg in args))
        return SimpleNamespace(value=value, status="finished", release=lambda: None)

    def get_executor(self, **options):
        return SimpleNamespace(submit=self._take_turn)

    def _take_turn(self, _, hosted, turn):
        future, turn = Future(), pickle.loads(pickle.dumps(turn))
        if self.rng.random() < self.lost_share:
            hosted.value = pickle.loads(pickle.dumps(hosted.value))
        is_lost = self.rng.random() < self.lost_share
        report = remote.take_turn(hosted.value.engine, turn, lambda: False)
        future.set_result(None if is_lost else report)
        return future


@pytest.fixture
def client(monkeypatch, rng):
    """Every fit with ``client="direct"`` shares all the jobs that can be shared."""
    direct = DirectClient(rng)
    monkeypatch.setattr(
        running, "connected", lambda name, _: nullcontext(name and direct)
    )
    monkeypatch.setattr(job_sharing._JobSharing, "_try_alone", lambda *_: None)
    monkeypatch.setattr(job_sharing, "_TURN_SECONDS", 0)
    monkeypatch.setattr(
        "skgrove.tree_search.solver.distributed.team._SECONDS_BETWEEN_ROLL_CALLS", 0
    )
    return direct


def draw(rng, objective, **params):
    if rng.random() < 0.6:
        X = draw_bits(rng, rng.integers(25, 45), 6)
    else:
        X = draw_numbers(rng, 16, 2, 6)
    params.setdefault("max_depth", pick(rng, (3, 3, 4)))
    return draw_problem(rng, objective, X, **params)


def check_shared(problems, **params):
    n_remote_nodes = 0
    for problem in problems:
        model = problem.check_solved(client="direct", **params)
        # The first tree without any error ends a search, so the clock may pick it.
        if "restart" not in params and model.train_error_ > 0:
            assert shape_of(model) == shape_of(problem.fit(**params))
        n_remote_nodes += model.statistics_.get("remote_nodes", 0)
    assert n_remote_nodes > 0


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_optimum_and_the_tree_of_one_machine(objective, client, rng):
    check_shared(draw(rng, objective) for _ in range(3))


@pytest.mark.parametrize("objective", ADDITIVE)
def test_limits_on_leaves_and_none_on_depth(objective, client, rng):
    check_shared(
        draw(rng, objective, **limits)
        for limits in (
            {"max_leaf_nodes": 4},
            {"max_leaf_nodes": 5},
            {"max_leaf_nodes": 6, "max_depth": None},
            {"leaf_penalty": 0.3, "max_depth": None},
        )
    )


@pytest.mark.parametrize(
    "check",
    [check_f1, check_monotone, *(partial(check_rate, kind=k) for k in CONSTRAINTS)],
)
def test_goals_that_tie_the_leaves_together(check, client, rng, monkeypatch):
    monkeypatch.setattr(costs, "FEW_FRONT_CELLS", -1)
    models = [check(rng, client="direct", fast_d2=False) for _ in range(8)]
    assert sum(model.statistics_.get("remote_nodes", 0) for model in models) > 0


@pytest.mark.parametrize("rule", RULES)
def test_rules_go_on_to_a_proof(rule, client, rng):
    problems = (draw(rng, pick(rng, ADDITIVE), leaf_penalty=0.0) for _ in range(4))
    check_shared(problems, **draw_rules(rng, [rule]))


@pytest.mark.parametrize(
    "rule",
    [
        {"discrepancy": DiscrepancyRule(limit=2)},
        {"topk": TopKRule(limit=1)},
        {"gain": GainRule(limit=0.01, epsilon=0.005)},
    ],
)
def test_a_rule_with_a_limit_stops_where_it_does_alone(rule, client):
    X, y = noise(200, 12)
    alone = DL85Classifier(max_depth=4, **rule).fit(X, y)
    shared = DL85Classifier(max_depth=4, client="direct", **rule).fit(X, y)
    assert shared.status_ == alone.status_ == "budget_exhausted"
    assert shape_of(shared) == shape_of(alone)
    assert shared.statistics_["remote_nodes"] > 0


@pytest.mark.parametrize("objective", ["regression", "distance"])
def test_workers_follow_the_client_to_a_finer_grid(objective, client, rng):
    X = np.column_stack([draw_bits(rng, 30, 5), np.arange(30) == 0])
    problem = draw_problem(rng, objective, X, max_depth=4, min_sup=1, leaf_penalty=0.0)
    problem.y[0] = 1e13
    check_shared([problem])


@pytest.mark.parametrize("task", [*DL85Regressor._criteria, "policy", "survival"])
def test_workers_rebuild_the_loss_of_every_task(task, client, rng):
    X, y = draw_bits(rng, 60, 7), rng.poisson(2.0, 60)
    if task == "policy":
        model, y = DL85Policy(), rng.normal(size=(60, 3))
    elif task == "survival":
        model = DL85Survival()
        y = np.rec.fromarrays([y > 0, rng.exponential(size=60)], names="event,time")
    else:
        model = DL85Regressor(criterion=task)
    alone = shape_of(model.set_params(max_depth=4).fit(X, y))
    model.set_params(client="direct").fit(X, y)
    assert (model.status_, shape_of(model)) == ("optimal", alone)
    assert model.statistics_["remote_nodes"] > 0


def test_workers_search_the_coarse_thresholds_too(client, rng):
    X, y = rng.normal(size=(90, 2)), rng.integers(0, 2, 90)
    alone = DL85Classifier(max_thresholds=None).fit(X, y)
    shared = DL85Classifier(max_thresholds=None, client="direct").fit(X, y)
    assert (shared.status_, shape_of(shared)) == ("optimal", shape_of(alone))


def test_lost_turns_and_caches_cost_only_time(client, rng):
    client.lost_share = 0.3
    check_shared(draw(rng, objective) for objective in ADDITIVE)


@pytest.mark.threads
def test_workers_with_threads(client):
    X, y = noise(300, 30)
    alone = DL85Classifier(max_depth=4).fit(X, y)
    shared = DL85Classifier(max_depth=4, client="direct", n_jobs=3).fit(X, y)
    assert (shared.status_, shape_of(shared)) == ("optimal", shape_of(alone))


def test_a_small_cache_changes_nothing(client):
    X, y = noise(300, 14)
    model = DL85Classifier(max_depth=5, max_memory=0.25)
    alone = shape_of(model.fit(X, y))
    model.set_params(client="direct").fit(X, y)
    assert model.statistics_["evictions"] > 0
    assert (model.status_, shape_of(model)) == ("optimal", alone)


@pytest.mark.parametrize("params", [{}, {"topk": TopKRule(8, limit=8)}])
def test_little_is_solved_twice(params, client, monkeypatch):
    """Without each other's entries, workers would solve both orders of two tests."""
    monkeypatch.setattr(job_sharing, "_TURN_SECONDS", 100)
    monkeypatch.setattr(job_sharing, "_PART_GROWTH", 0)
    X, y = noise(300, 40)
    alone = DL85Classifier(max_depth=4, **params).fit(X, y).statistics_
    model = DL85Classifier(max_depth=4, client="direct", **params).fit(X, y)
    shared = model.statistics_
    assert shared["depth_two_solves"] < 1.3 * alone["depth_two_solves"]
    assert shared["remote_nodes"] > 0.8 * shared["nodes"]


def test_size_path(client):
    X, y = noise(80, 8)
    alone = DL85Classifier(max_depth=3).size_path(X, y)
    shared = DL85Classifier(max_depth=3, client="direct").size_path(X, y)
    assert shared.errors.tolist() == close_to(alone.errors.tolist())
    assert set(shared.status) == {"optimal"}
    assert shared.estimators[-1].statistics_["remote_nodes"] > 0


def test_a_worker_with_another_version_is_refused(client, monkeypatch):
    real = remote.fingerprint
    monkeypatch.setattr(
        remote, "fingerprint", lambda e: real(e) | {"version of skgrove": "0.0"}
    )
    with pytest.raises(ValueError, match=r"'client' has another version of skgrove"):
        DL85Classifier(max_depth=3, client="direct").fit(*noise(50, 6))
