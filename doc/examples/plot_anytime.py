"""
Good trees before the proof
===========================

Depth 6 on the digits is too deep to prove. Given a second, the search starts from
the greedy tree and improves on it. A rule changes which trees it tries first, and may
or may not find better ones sooner.
"""

import warnings

import matplotlib.pyplot as plt
from skgrove import DiscrepancyRule, DL85Classifier, TopKRule
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

warnings.simplefilter("ignore", ConvergenceWarning)  # running out of time is the plan
pixels, y = load_digits(return_X_y=True)
X = pixels > 7

rules = {
    "no rule": {},
    "DiscrepancyRule()": {"discrepancy": DiscrepancyRule()},
    "TopKRule()": {"topk": TopKRule()},
}
_, axes = plt.subplots(1, 3, figsize=(9, 3.2), sharey=True, layout="constrained")
for ax, (name, rule) in zip(axes, rules.items(), strict=True):
    tree = DL85Classifier(max_depth=6, max_time=1, **rule).fit(X, y)
    tree.plot_history(ax=ax).set_title(name)
    first, last = tree.history_["error"][[0, -1]]
    print(f"{name:18} {first:.0f} -> {last:.0f} errors, {tree.status_}")
plt.show()
