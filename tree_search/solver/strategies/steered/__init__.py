"""The best tree among those that obey forced splits, interactions and costs."""
