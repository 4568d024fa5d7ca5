"""How far to search, worked out from the size of the problem and never by the clock."""


def choose_discrepancy(n_rows: int, n_splits: int, max_depth: int) -> int | None:
    """The limit of a ``DiscrepancyRule``, or None if a proof is cheap."""
    if max_depth <= 2 or n_splits**max_depth <= 50**4:
        return None
    return 6 if max_depth <= 4 else 2 if max_depth <= 6 else 1
