"""Searches for goals that tie the leaves together: F1, and limits on a rate."""
