"""The driver: the clock, the history and the status of a search of any strategy."""
