"""What the tree estimators share: parameters, targets and one ``fit``."""
