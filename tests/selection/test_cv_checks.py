"""The cross-validated trees pass scikit-learn's checks."""

import pytest
from skgrove import DL85ClassifierCV, DL85RegressorCV
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_sample_weight_equivalence_on_dense_data,
    parametrize_with_checks,
)

KINDS = [DL85ClassifierCV, DL85RegressorCV]
QUICK = [kind(cv=2, max_leaf_nodes=4, search="narrow") for kind in KINDS]


@parametrize_with_checks(QUICK)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", QUICK, ids=lambda e: type(e).__name__)
def test_column_name_checks(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("kind", KINDS)
def test_weights_count_as_repeated_rows_by_default(kind):
    check_sample_weight_equivalence_on_dense_data(kind.__name__, kind())
