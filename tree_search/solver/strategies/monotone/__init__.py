"""The best tree whose leaf values rise or fall with some of the columns."""
