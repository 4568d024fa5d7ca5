"""The cross-validated trees pass scikit-learn's checks."""

import pytest
from skgrove import DL85ClassifierCV, DL85RegressorCV
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

QUICK = [kind(cv=2, max_leaf_nodes=4) for kind in (DL85ClassifierCV, DL85RegressorCV)]


@parametrize_with_checks(QUICK)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", QUICK, ids=lambda e: type(e).__name__)
def test_column_name_checks(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
