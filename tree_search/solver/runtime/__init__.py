"""The clock, memory, sets of rows and the platform."""
