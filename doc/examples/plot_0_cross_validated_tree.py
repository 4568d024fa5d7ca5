"""
A tree that chooses its own size
================================

With no arguments, cross-validation picks the number of leaves and the shrinkage.
"""

import matplotlib.pyplot as plt
from skgrove import DL85RegressorCV
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

model = DL85RegressorCV().fit(X_train, y_train)
print(model.best_params_)
print(f"R² on new rows: {model.score(X_test, y_test):.2f}")
model.plot()

# %%
# Past a few leaves the trees fit noise. Shrinkage limits the harm.

model.plot_validation()
plt.show()
