"""The table as a node sees it, by bits or sorted, and the depth-two solvers."""
