"""Size a tree for the breast cancer data by cross-validation, then prove one."""

from skgrove import DL85Classifier, DL85ClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

data = load_breast_cancer()
X, y = data.data, data.target_names[data.target]
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

model = DL85ClassifierCV().fit(X_train, y_train)
print(f"Chosen by cross-validation: {model.best_params_}")
print(model.to_text(feature_names=data.feature_names))
print(f"accuracy on {len(y_test)} new rows: {model.score(X_test, y_test):.1%}")

optimal = DL85Classifier(max_depth=3).fit(X, y)
greedy = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y)
print("\nThe fewest training errors at depth 3:")
print(f"status: {optimal.status_}")
print(f"seconds: {optimal.statistics_['duration']:.2f}")
print(f"kernel: {optimal.statistics_['kernel']}")
for name, tree in [("skgrove", optimal), ("CART", greedy)]:
    print(f"{name}: {(tree.predict(X) != y).sum()} training errors in {len(y)} rows")
