"""
A few optimal trees in place of a forest
========================================

Forty optimal trees are fitted, each on a random part of the rows and columns, and
ensemble selection keeps a weighted six. This compares them, on held-out rows, with one
tree and with random forests, and then shows all there is to the ensemble.
"""

import matplotlib.pyplot as plt
import pandas as pd
from skgrove import DL85Regressor, EnsembleSelectionRegressor
from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold, cross_val_score

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)

tree = DL85Regressor(max_depth=2, min_sup=0.05)
ensemble = EnsembleSelectionRegressor(tree, n_draws=40, max_members=6, random_state=0)
models = {
    "one optimal tree": tree,
    "six selected optimal trees": ensemble,
    "forest of six trees of depth 2": RandomForestRegressor(
        6, max_depth=2, random_state=0
    ),
    "forest of 100 full trees": RandomForestRegressor(random_state=0),
}

# %%
# The selection happens inside each training fold, so the scores are held out. The
# whiskers show their standard deviation over the folds.

folds = KFold(4, shuffle=True, random_state=0)
scores = pd.DataFrame(
    {name: cross_val_score(model, X, y, cv=folds) for name, model in models.items()}
)
print(scores.mean().round(3).to_string())

_, ax = plt.subplots(figsize=(7, 2.5), layout="constrained")
ax.barh(scores.columns, scores.mean(), xerr=scores.std())
ax.set_xlabel("held-out R², higher is better")
ax.invert_yaxis()
plt.show()

# %%
# A prediction is the weighted mean of these trees' values. ``to_text()`` and
# ``to_sql()`` write the same trees.

ensemble.fit(X, y).plot(precision=1)
plt.show()

# %%
# What each further tree gains on the training rows, and the weights:

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
ensemble.plot_history(left)
ensemble.plot_weights(right)
plt.show()
