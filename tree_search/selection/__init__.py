"""Trees whose size and shrinkage are chosen by cross-validation."""
