"""The candidate splits, as the solver reads them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Splits:
    """The candidate splits of a table, as chains of nested row sets.

    A chain is one way to order the rows, such as a numeric column. Its cut ``t`` sends
    left the rows whose code is at most ``t``. A yes/no test is a chain of one cut.
    Splits are numbered chain by chain, cut by cut; lower numbers win ties.
    """

    n_cuts: NDArray[np.int32]
    """Cuts in each chain, at least one."""

    bits: NDArray[np.uint8]
    """Shape (rows, bytes). For the chains of one cut, in order, whether each row goes
    left: ``np.packbits(goes_left, axis=1, bitorder="little")``."""

    codes: NDArray[np.int32]
    """Shape (longer chains, rows). For the other chains, in order, each row's code,
    from 0 to the chain's ``n_cuts``."""

    @property
    def n_rows(self) -> int:
        return len(self.bits)

    @property
    def n_splits(self) -> int:
        return int(self.n_cuts.sum())

    def unpacked_bits(self) -> NDArray[np.uint8]:
        """Shape (rows, chains of one cut)."""
        count = len(self.n_cuts) - len(self.codes)
        return np.unpackbits(self.bits, axis=1, count=count, bitorder="little")

    def goes_left(self, split: int, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether a split sends each of these rows left."""
        ends = self.n_cuts.cumsum()
        chain = int(ends.searchsorted(split, side="right"))
        n_long = int(np.count_nonzero(self.n_cuts[:chain] > 1))
        if self.n_cuts[chain] > 1:
            cut = split - (ends[chain] - self.n_cuts[chain])
            return self.codes[n_long].take(rows) <= cut
        byte, bit = divmod(chain - n_long, 8)
        return self.bits[:, byte][rows] & (1 << bit) != 0

    def of_rows(self, rows: NDArray[np.intp]) -> "Splits":
        return Splits(self.n_cuts, self.bits[rows], self.codes.take(rows, axis=1))

    def keeping(self, numbers: NDArray[np.intp]) -> "Splits":
        """The splits of these sorted numbers, which include all chains of one cut."""
        ends = self.n_cuts.cumsum()
        chains = np.searchsorted(ends, numbers, side="right")
        n_cuts = np.bincount(chains, minlength=len(ends)).astype(np.int32)
        codes = np.empty_like(self.codes)
        was_long = np.flatnonzero(self.n_cuts > 1)
        for position, chain in enumerate(was_long):
            cuts = numbers[chains == chain] - (ends[chain] - self.n_cuts[chain])
            codes[position] = np.searchsorted(cuts, self.codes[position])
        bits = self.bits
        if (n_cuts[was_long] == 1).any():
            goes_left = np.empty((self.n_rows, len(ends)), dtype=np.uint8)
            goes_left[:, self.n_cuts == 1] = self.unpacked_bits()
            goes_left[:, was_long] = codes.T == 0
            bits = np.packbits(goes_left[:, n_cuts == 1], axis=1, bitorder="little")
        return Splits(n_cuts[n_cuts > 0], bits, codes[n_cuts[was_long] > 1])
