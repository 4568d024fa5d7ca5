"""The least sum of the leaves' errors, where the best tree is made of best subtrees."""
