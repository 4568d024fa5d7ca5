"""The ways to search, one for each kind of goal. The driver runs them all."""
