"""The histogram view and the screen change no tree, whatever the loss or limits."""

import numpy as np
import oracle
import pytest
from chains import splits_of_codes
from skgrove import DiscrepancyRule
from skgrove.tree_search.solver import (
    Additive,
    Control,
    Problem,
    Settings,
    Splits,
    kernels,
    solve,
    solve_sizes,
)
from skgrove.tree_search.solver.objectives.leaf_losses import (
    Gini,
    LeastCost,
    LogLoss,
    Misclassification,
    Poisson,
    SquaredError,
)
from skgrove.tree_search.solver.objectives.statistics import ClassWeights, Moments
from skgrove.tree_search.solver.splits import IN_BITS, bin_type
from solver.plans import PLANS, force_plan
from solver.test_losses import LOSSES, draw_case

FROM_SUMS = [name for name in LOSSES if name not in ("distance", "pinball")]
each_loss = pytest.mark.parametrize("name", FROM_SUMS)


def draw_table(rng, n_rows, n_columns, most_bins):
    """Splits of bits, numbers, gaps, categories and copies, and each chain's ranks."""
    n_cuts, bits, columns, chain_columns, ranks = [], [], [], [], []
    for _ in range(n_columns):
        kind, n_bins = rng.integers(5), int(rng.integers(3, most_bins + 1))
        if kind == 0:
            bits.append(rng.random(n_rows) < rng.uniform(0.1, 0.9))
            n_cuts.append(1), chain_columns.append(IN_BITS)
            continue
        bins, rising = rng.integers(n_bins, size=n_rows), np.arange(n_bins)
        if kind == 4 and columns:
            bins = n_bins - 1 - columns[-1].astype(int) % n_bins
        chains = [rising // rng.integers(1, 3)]
        if kind == 2:
            chains = [rising, np.append(rising[:-1], 0)]
        elif kind == 3:
            chains = [*(rising != level for level in range(3)), rng.permutation(n_bins)]
        for chain in chains:
            n_cuts.append(int(chain.max())), chain_columns.append(len(columns))
            ranks.append(chain.astype(np.int32))
        columns.append(bins.astype(bin_type(n_bins) if kind != 1 else np.int32))
    packed = np.packbits(
        np.reshape(bits, (-1, n_rows)).T > 0, axis=1, bitorder="little"
    )
    splits = Splits(
        np.array(n_cuts, dtype=np.int32),
        np.ascontiguousarray(packed),
        tuple(columns),
        np.array(chain_columns, dtype=np.int32),
        tuple(ranks),
    )
    return splits, np.transpose([splits.codes_of(k) for k in range(len(n_cuts))])


def draw_settings(rng, case, depths):
    n_rows = len(case.weights)
    return Settings(
        max_depth=int(rng.choice(depths)),
        max_leaves=rng.choice([None, None, None, 3, 4, 5, 6]),
        min_sup=int(rng.choice([1, 1, 2, n_rows // 8 + 1])),
        min_weight=rng.choice([0, 0, 0.08]) * case.weights.sum(),
        leaf_penalty=rng.choice([0, 0, 0.003, 0.04]) * case.error(np.arange(n_rows)),
    )


def search(splits, loss, settings, rules=(), n_threads=1):
    problem = Problem(splits, lambda: loss, settings, Additive, lambda: rules)
    solution = solve(problem, Control(n_threads=n_threads))
    return solution.status, solution.tree.tolist(), solution.objective


@each_loss
@pytest.mark.parametrize("plan", PLANS[1:], ids=str)
def test_optimum_is_that_of_exhaustive_search(name, plan, monkeypatch):
    force_plan(monkeypatch, *plan)
    rng = np.random.default_rng(PLANS.index(plan))
    for _ in range(6):
        n_rows = int(rng.integers(6, 16))
        splits, X = draw_table(rng, n_rows, 3, 4)
        case, depth = draw_case(name, rng, n_rows), int(rng.integers(1, 5))
        min_sup, loss = int(rng.choice([1, 1, 2])), case.make()
        loss.is_tuned = rng.random() < 0.8
        expected = oracle.Oracle(X, case.error, case.weights, min_sup).optimum(depth)
        status, _, found = search(splits, loss, Settings(depth, min_sup))
        assert status == "optimal"
        assert found == pytest.approx(expected, rel=1e-7, abs=1e-12)


@each_loss
@pytest.mark.parametrize("seed", range(12))
def test_tree_is_the_same_on_every_view_kernel_and_thread_count(
    name, seed, monkeypatch
):
    rng = np.random.default_rng([seed, FROM_SUMS.index(name)])
    is_wide = seed % 3 == 0
    n_rows = int(rng.choice([40, 150, 700]))
    splits, _ = draw_table(rng, n_rows, *((7, 45) if is_wide else (5, 7)))
    case = draw_case(name, rng, n_rows)
    settings = draw_settings(rng, case, [2, 3] if is_wide else [2, 3, 4, 4])
    own_rules = [DiscrepancyRule(3).build()] if seed % 4 == 1 else []
    active, results = kernels.active_kernel(), []
    try:
        for plan in PLANS:
            force_plan(monkeypatch, *plan)
            kernels.use_kernel(rng.choice(kernels.available_kernels()))
            n_threads = int(rng.integers(1, 4))
            results.append(search(splits, case.make(), settings, own_rules, n_threads))
    finally:
        kernels.use_kernel(active)
    first = (
        1 if own_rules else 0
    )  # Closer bounds may prove a tree that a rule has cut short.
    assert all(result[first:] == results[0][first:] for result in results)


@each_loss
@pytest.mark.parametrize("least_share", [0, 0.1])
def test_the_screen_leaves_few_splits_to_solve(name, least_share, monkeypatch):
    force_plan(monkeypatch, "histogram", 0)
    rng = np.random.default_rng(FROM_SUMS.index(name))
    splits, _ = draw_table(rng, 1500, 8, 20)
    case = draw_case(name, rng, 1500)
    problem = Problem(
        splits, case.make, Settings(3, int(least_share * 1500) + 1), Additive
    )
    solution = solve(problem)
    assert solution.status == "optimal"
    # Without the screen, nearly both sides of every split are solved.
    assert 0 < solution.statistics["depth_two_solves"] < splits.n_splits / 2


@each_loss
@pytest.mark.parametrize("seed", range(3))
def test_slices_hide_no_tree_of_depth_four(name, seed, monkeypatch):
    """The rows are many, and a slice's screen is made to seem quick."""
    rng = np.random.default_rng([seed, FROM_SUMS.index(name)])
    bins = rng.integers(12, size=(3, 3000))
    case = draw_case(name, rng, 3000)
    signal = [case.error(np.array([0, row])) for row in range(1, 3000)]
    bins[0, 1:][np.array(signal) > np.median(signal)] //= 2
    no_bits = np.zeros((3000, 0), dtype=np.uint8)
    splits = splits_of_codes(np.full(3, 11, np.int32), no_bits, bins)
    penalty = (seed == 1) * 1e-3 * case.error(np.arange(3000))
    settings, results = Settings(4, leaf_penalty=penalty), []
    for plan in ("bits", None), ("histogram", 1):
        force_plan(monkeypatch, *plan)
        results.append(search(splits, case.make(), settings, n_threads=1 + seed // 2))
    assert results[0] == results[1]


def draw_hard_loss(rng, n_rows, bins):
    """Weights and targets of many magnitudes, which strain the screen's rounding."""
    weights = [
        np.ones(n_rows),
        10 ** rng.uniform(-6, 0, n_rows),
        np.where(rng.random(n_rows) < 0.02, 1e6, 1) * rng.uniform(1, 2, n_rows),
        rng.integers(1, 10**6, n_rows).astype(float),
    ][rng.integers(4)]
    y = rng.normal(size=n_rows) + [0, 1, 300][rng.integers(3)] * (bins > bins.mean())
    y[rng.integers(n_rows)] += rng.choice([0, 1000])
    n_classes = int(rng.choice([2, 3, 12]))
    classes = rng.geometric(0.6, n_rows).clip(max=n_classes).astype(np.intp) - 1
    counts = np.exp(y.clip(-9, 9)) * (rng.random(n_rows) < 0.7)
    costs = np.abs(y[:, None] * rng.normal(size=(n_rows, min(n_classes, 5))))
    return [
        lambda: SquaredError(Moments(y[:, None], weights)),
        lambda: SquaredError(Moments(np.column_stack([y, classes / 1e3]), weights)),
        lambda: Gini(ClassWeights(classes, n_classes, weights)),
        lambda: LogLoss(ClassWeights(classes, n_classes, weights)),
        lambda: Misclassification(ClassWeights(classes, n_classes, weights)),
        lambda: Poisson(counts * weights, weights, weights, True),
        lambda: LeastCost(costs * weights[:, None], weights),
    ][rng.integers(7)], weights


@pytest.mark.parametrize("seed", range(40))
def test_rounding_hides_no_tree(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    n_rows, is_wide = int(rng.choice([30, 200, 1200])), seed % 10 == 0
    splits, X = draw_table(rng, n_rows, *((2, 256) if is_wide else (4, 9)))
    make, weights = draw_hard_loss(rng, n_rows, X[:, 0])
    settings = Settings(
        max_depth=int(rng.integers(2, 4 if is_wide else 5)),
        min_sup=int(rng.choice([1, 1, 4])),
        min_weight=rng.choice([0, 0, 1e-7, 0.05]) * weights.sum(),
    )
    results = []
    for plan in ("bits", None), ("histogram", 0):
        force_plan(monkeypatch, *plan)
        results.append(search(splits, make(), settings))
    assert results[0] == results[1]


@pytest.mark.parametrize("seed", [1227, 2585, *range(6)])
def test_trees_of_each_size_tie_alike_in_any_order_of_visit(seed, monkeypatch):
    """Two trees with the same leaves have costs that differ only by rounding."""
    rng = np.random.default_rng(seed + 7000)
    n_rows = int(rng.choice([60, 400, 2500]))
    splits, _ = draw_table(rng, n_rows, 3, 10)
    case = draw_case(FROM_SUMS[seed % 8], rng, n_rows)
    problem = Problem(splits, case.make, Settings(4, 2, max_leaves=6), Additive)
    paths = []
    for plan in ("bits", None), ("histogram", 1):
        force_plan(monkeypatch, *plan)
        paths.append(
            [found.tree.tolist() for _, found in solve_sizes(problem, Control())]
        )
    assert paths[0] == paths[1]
