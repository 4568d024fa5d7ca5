"""One column as small integers, and how its bins are joined or cut further."""

import sys
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.splits import Bins
from skgrove.tree_search.splits._binning import ColumnReader, renumber_bins

LARGEST = sys.float_info.max
"""The last edge of a column whose last bin may hold any value."""


class BinnedColumn(NamedTuple):
    """Bin ``b`` holds the codes above ``edges[b - 1]``, up to ``edges[b]``. The missing
    values have the bin after the last edge. A category's edges are all its codes.

    A column that is neither exact nor sampled may be cut only at its edges.
    """

    bins: Bins
    edges: NDArray[np.float64]
    is_exact: bool = False
    """Whether every row of a bin has the value of its edge."""
    is_sampled: bool = False
    """Whether the edges come from a sample, so that a better cut may lie between."""
    parts_all_values: bool = False
    """Whether a column that is not exact has an edge between any two of its values."""

    def count_missing(self) -> int:
        return int(np.count_nonzero(self.bins == len(self.edges)))

    def cuts_bins(self, cuts: NDArray[np.float64]) -> NDArray[np.intp]:
        """The bins that may have rows on both sides of one of these cuts."""
        if self.is_exact:
            return np.empty(0, dtype=np.intp)
        places = self.edges.searchsorted(cuts)
        return places[self.edges[places] != cuts]

    def cut_only_at(
        self, cuts: NDArray[np.float64], reader: ColumnReader, column: int
    ) -> "BinnedColumn":
        """The column with these rising edges. Only the bins that they cut are read."""
        edges = np.append(cuts, LARGEST)
        numbers = np.append(edges.searchsorted(self.edges), len(edges))
        bins = renumber_bins(self, numbers.astype(np.int32), len(edges) + 1)
        reader.spend(len(bins))
        for number in set(self.cuts_bins(cuts).tolist()):
            rows = np.flatnonzero(self.bins == number).astype(np.int32)
            bins[rows] = edges.searchsorted(reader.values(column, rows))
        return BinnedColumn(bins, edges)
