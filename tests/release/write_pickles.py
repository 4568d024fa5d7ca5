"""Write the fixtures of a new pickle format: ``python write_pickles.py VERSION``.

A released version's fixtures never change: they stand for the files that users hold.
To write those of an unreleased version again, delete its folder first.
The ensembles' members are our own trees, since scikit-learn's estimators are not
promised to open in another version of scikit-learn.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import skgrove
from skgrove import DL85Classifier, DL85Cluster, DL85Regressor

METHODS = ["predict", "predict_proba", "apply", "prediction_range"]


def fitted_models():
    """Yield each model, with rows to try it on."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3)).round(2)
    X[:, 2] = rng.integers(4, size=len(X))
    target = X[:, 0] * X[:, 1] + (X[:, 2] % 2) + rng.normal(0, 0.3, len(X))
    labels = np.array(["low", "middle", "high"])[np.digitize(target, [0, 1])]
    mixed = X.astype(object)
    mixed[:, 2] = np.array(["ash", "elm", "fir", "oak"])[X[:, 2].astype(int)]
    mixed[::7, 0] = np.nan

    classifier = DL85Classifier(
        categorical_features=[2],
        discrepancy=skgrove.DiscrepancyRule(limit=3),
        topk=skgrove.TopKRule(initial_value=2),
        gain=skgrove.GainRule(epsilon=0.1),
        purity=skgrove.PurityRule(min_purity=0.9),
        restart=skgrove.RestartRule(limit=60.0),
    )
    yield classifier.fit(mixed, labels), mixed
    yield DL85Regressor(categorical_features=[2]).fit(mixed, target), mixed
    yield DL85Cluster(max_depth=2).fit(X), X

    def pool(tree):
        return [(f"depth {depth}", tree(max_depth=depth)) for depth in (1, 2, 3)]

    voters = skgrove.EnsembleSelectionClassifier(pool(DL85Classifier), cv=3)
    yield voters.fit(X, labels), X
    yield (
        skgrove.EnsembleSelectionRegressor(pool(DL85Regressor), cv=3).fit(X, target),
        X,
    )
    members = [tree.fit(X, labels) for _, tree in pool(DL85Classifier)]
    yield skgrove.GreedyEnsemble(members, [1, 2, 3], classes=voters.classes_), X
    yield from models_since_version_2(mixed, X, labels, target)
    yield from models_since_version_3(mixed, X, labels, target)


def models_since_version_2(mixed, X, labels, target):
    table = {"categorical_features": [2], "max_depth": 2}
    is_high = labels == "high"
    for model in (
        DL85Classifier(
            cost_matrix=1 - np.eye(3) + np.tri(3, k=-1), shrinkage=5, **table
        ),
        skgrove.DL85ClassifierCV(cv=3, **table),
    ):
        yield model.fit(mixed, labels), mixed
    recalling = DL85Classifier(constraint=skgrove.MinRecall(0.9), **table)
    yield recalling.fit(mixed, is_high), mixed
    yield skgrove.DL85RegressorCV(cv=3, **table).fit(mixed, target), mixed
    median = DL85Regressor(criterion="quantile", max_leaf_nodes=3, **table)
    yield median.fit(mixed, target), mixed
    yield skgrove.DL85Policy(**table).fit(mixed, np.c_[target, -target]), mixed
    lifetimes = np.c_[is_high, np.exp(target)]
    yield skgrove.DL85Survival(**table).fit(mixed, lifetimes), mixed
    yield DL85Regressor(max_depth=2, monotonic_cst=[1, 0, -1]).fit(X, target), X
    yield DL85Classifier(max_depth=2).near_optimal_trees(X, is_high, tolerance=0.1), X
    drawn = skgrove.EnsembleSelectionClassifier(
        DL85Classifier(max_depth=2), n_draws=6, max_members=3, random_state=0
    )
    yield drawn.fit(X, labels), X


def models_since_version_3(mixed, X, labels, target):
    table = {"categorical_features": [2], "max_depth": 2}
    rewards, lifetimes = np.c_[target, -target], np.c_[target > 0, np.exp(target)]
    steered = DL85Classifier(
        thresholds={0: [0, 1]},
        forced_splits={"column": 1},
        interaction_cst=[[0, 1], [1, 2]],
        feature_costs={0: 0.01},
        **table,
    )
    recall = skgrove.MinRecall(0.6, confidence=0.8, pos_label="high")
    for model, y in (
        (steered, labels),
        (
            DL85Classifier(constraint=recall, **table),
            np.where(target > 0, "high", "low"),
        ),
        (DL85Regressor(**table), rewards),
        (skgrove.DL85Policy(max_share={0: 0.3}, **table), rewards),
        (skgrove.DL85PolicyCV(cv=3, **table), rewards),
        (skgrove.DL85SurvivalCV(cv=3, **table), lifetimes),
        (skgrove.TreeSumClassifier(**table), labels),
        (skgrove.TreeSumRegressor(**table), target),
    ):
        yield model.fit(mixed, y), mixed
    yield steered.refit_leaves(mixed[:20], labels[:20]), mixed
    dated = mixed.copy()
    dated[:, 1] = [
        f"2020-01-{day % 28 + 1:02}" for day in target.argsort().argsort() // 5
    ]
    yield DL85Regressor(max_depth=2).fit(dated, target), dated
    shrunk = DL85Classifier(max_depth=2, shrinkage=5, criterion="gini")
    yield shrunk.near_optimal_trees(X, target > 0, tolerance=0.01), X


def main(version):
    folder = Path(__file__).parent / "pickles" / f"v{int(version)}"
    models = list(fitted_models())
    folder.mkdir(parents=True)  # Fails rather than replace a version's fixtures.
    for number, (model, X) in enumerate(models):
        rows = X[:40]
        answers = {
            m: np.asarray(getattr(model, m)(rows)) for m in METHODS if hasattr(model, m)
        }
        if isinstance(model, DL85Cluster):
            answers["score"] = np.array(model.score(rows))
        fixture = {"model": model, "rows": rows, "answers": answers}
        content = pickle.dumps(fixture, protocol=4)
        (folder / f"{type(model).__name__}-{number}.pickle").write_bytes(content)


if __name__ == "__main__":
    main(*sys.argv[1:])
