"""
An optimal tree beside CART
===========================

At each depth, how many errors does the search save over the greedy tree, and how much
of that carries over to new rows?
"""

import matplotlib.pyplot as plt
from skgrove import DL85Classifier
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold, validation_curve
from sklearn.tree import DecisionTreeClassifier

cancer = load_breast_cancer(as_frame=True)
X, y = cancer.data, cancer.target_names[cancer.target]

tree = DL85Classifier(max_depth=3, min_sup=5).fit(X, y)
print(f"{tree.status_}: {tree.train_error_:.0f} errors in {len(y)} rows")
tree.plot()

# %%
# The search promises the training error only. The held-out error may go either way.

depths = [1, 2, 3]
folds = StratifiedKFold(5, shuffle=True, random_state=0)
models = {"optimal": DL85Classifier(), "CART": DecisionTreeClassifier(random_state=0)}

_, axes = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True, layout="constrained")
for name, model in models.items():
    curves = validation_curve(
        model, X, y, param_name="max_depth", param_range=depths, cv=folds
    )
    for ax, scores, rows in zip(axes, curves, ["training", "held-out"], strict=True):
        ax.plot(depths, 100 * (1 - scores.mean(axis=1)), "o-", label=name)
        ax.set(title=f"{rows} rows", xlabel="max_depth", xticks=depths)
axes[0].set(ylabel="errors (%)", ylim=(0, None))
axes[0].legend()
plt.show()
