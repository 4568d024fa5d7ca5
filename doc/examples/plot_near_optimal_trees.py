"""
Many trees are almost as good as the best
=========================================

This finds every tree within 10% of the optimum, and shows which columns they rely on.
It then asks whether a few of them predict better together than the best one alone.
"""

import matplotlib.pyplot as plt
import pandas as pd
from skgrove import DL85Classifier, EnsembleSelectionClassifier
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import train_test_split

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
model = DL85Classifier(max_depth=2, criterion="gini", leaf_penalty=2, max_thresholds=8)

trees = model.near_optimal_trees(X, y, tolerance=0.1)
print(trees)
trees.plot()
plt.show()

# %%
# A wider set has more to choose from. It is found on half of the rows, a sample is
# weighted on a quarter, and the last quarter gives the scores. To be fair, the one best
# tree is fitted on both of the first two parts. A lower Brier score is better.

scores = []
for seed in range(5):
    X_seen, X_test, y_seen, y_test = train_test_split(X, y, random_state=seed)
    X_fit, X_select, y_fit, y_select = train_test_split(
        X_seen, y_seen, test_size=1 / 3, random_state=seed
    )
    sample = model.near_optimal_trees(X_fit, y_fit, tolerance=0.5).sample(40, seed)
    pool = [(f"tree {number}", tree) for number, tree in enumerate(sample)]
    ensemble = EnsembleSelectionClassifier(pool, cv="prefit", scoring="neg_brier_score")
    fitted = {
        "best tree": model.fit(X_seen, y_seen),
        "ensemble": ensemble.fit(X_select, y_select),
    }
    scores.append(
        {
            name: brier_score_loss(y_test, each.predict_proba(X_test)[:, 1])
            for name, each in fitted.items()
        }
    )
print(pd.DataFrame(scores).agg(["mean", "std"]).round(4))
