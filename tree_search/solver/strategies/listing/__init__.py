"""All the trees within a bound, as a graph of shared subtrees."""
