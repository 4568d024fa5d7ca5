"""The solver's splits, made without a table."""

import numpy as np
from skgrove.tree_search.solver.splits import IN_BITS, Splits, bin_type


def splits_of_codes(n_cuts, bits, codes):
    """Chains of one cut are in ``bits``; ``codes`` has each other's rank by row."""
    is_long = n_cuts > 1
    sizes = (n_cuts[is_long] + 1).tolist()
    return Splits(
        n_cuts,
        bits,
        tuple(c.astype(bin_type(n)) for c, n in zip(codes, sizes, strict=True)),
        np.where(is_long, is_long.cumsum() - 1, IN_BITS).astype(np.int32),
        tuple(np.arange(n, dtype=np.int32) for n in sizes),
    )
