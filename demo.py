"""Fit a sum and a tree to the breast cancer data, then prove a tree optimal."""

from skgrove import DL85Classifier, DL85ClassifierCV, TreeSumClassifier
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

data = load_breast_cancer()
X, y = data.data, data.target_names[data.target]
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

for model in TreeSumClassifier(), DL85ClassifierCV():
    print(f"{type(model).__name__}, sized by cross-validation:")
    print(model.fit(X_train, y_train).to_text(feature_names=data.feature_names))
    print(f"accuracy on {len(y_test)} new rows: {model.score(X_test, y_test):.1%}\n")

optimal = DL85Classifier(max_depth=3).fit(X, y)
greedy = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y)
print("The fewest training errors at depth 3:")
print(f"status: {optimal.status_}")
print(f"seconds: {optimal.statistics_['duration']:.2f}")
print(f"kernel: {optimal.statistics_['kernel']}")
for name, tree in [("skgrove", optimal), ("CART", greedy)]:
    print(f"{name}: {(tree.predict(X) != y).sum()} training errors in {len(y)} rows")
