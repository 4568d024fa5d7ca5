"""
Clusters that explain themselves
================================

Each cluster is a leaf, so its description is the path that leads to it. Distances are
measured on standardised columns, while the tests keep their centimetres.
"""

import matplotlib.pyplot as plt
from skgrove import DL85Cluster
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

X = load_iris(as_frame=True).data[["petal length (cm)", "sepal width (cm)"]]
clusters = DL85Cluster(max_depth=2, criterion="squared", min_sup=10)
clusters.fit(X, X_error=scale(X))

_, (points, picture) = plt.subplots(
    1, 2, figsize=(10, 3.2), width_ratios=[2, 3], layout="constrained"
)
colors = ["tab:blue", "tab:orange", "tab:green", "tab:purple"]  # the leaves' hues
for label, members in X.groupby(clusters.labels_):
    points.scatter(
        *members.to_numpy().T, s=14, c=colors[label], label=f"cluster {label}"
    )
points.set(xlabel=X.columns[0], ylabel=X.columns[1])
points.legend()
clusters.plot(ax=picture)
plt.show()
