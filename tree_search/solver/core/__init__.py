"""The branch and bound, its cache, and the rules' budgets."""
