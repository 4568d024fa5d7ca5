"""The candidate splits, as the solver reads them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bins = NDArray[np.integer[Any]]
"""Each row's bin in one column: contiguous, and uint8, uint16 or int32."""

IN_BITS = -1
"""In place of a chain's column, says that the chain is the next bit of ``bits``."""


def bin_type(n_bins: int) -> type[np.integer[Any]]:
    """The narrowest type for a column with so many bins."""
    return np.uint8 if n_bins <= 2**8 else np.uint16 if n_bins <= 2**16 else np.int32


@dataclass(frozen=True)
class Splits:
    """The candidate splits of a binned table, as chains of nested row sets.

    A chain is one way to order the bins of a column, which gives each bin a rank. Its
    cut ``t`` sends left the rows whose rank is at most ``t``. Chains share columns: a
    numeric column with gaps has one for each side that the missing values may take, and
    a set of levels is a chain of one cut. Splits are numbered chain by chain, cut by
    cut; lower numbers win ties.

    No array is ever written, so many problems may share them.
    """

    n_cuts: NDArray[np.int32]
    """Cuts in each chain, at least one."""

    bits: NDArray[np.uint8]
    """Shape (rows, bytes). For the chains ``IN_BITS``, in order, whether each row goes
    left at their one cut: ``np.packbits(goes_left, axis=1, bitorder="little")``."""

    columns: tuple[Bins, ...]
    """Their bins may be finer than the chains need."""

    chain_columns: NDArray[np.int32]
    """For each chain, its place in ``columns``, or ``IN_BITS``."""

    ranks: tuple[NDArray[np.int32], ...]
    """For the chains that have a column, in order, the rank of each bin of that column,
    from 0 to the chain's ``n_cuts``."""

    @property
    def n_rows(self) -> int:
        return len(self.bits)

    @property
    def n_splits(self) -> int:
        return int(self.n_cuts.sum())

    @property
    def n_bits(self) -> int:
        return len(self.n_cuts) - len(self.ranks)

    @property
    def nbytes(self) -> int:
        """The size of the data that is held for each row."""
        return self.bits.nbytes + sum(column.nbytes for column in self.columns)

    @cached_property
    def places(self) -> NDArray[np.intp]:
        """For each chain, the number of its bit or its place in ``ranks``."""
        is_bit = self.chain_columns == IN_BITS
        return np.where(is_bit, is_bit.cumsum(), (~is_bit).cumsum()).astype(np.intp) - 1

    @cached_property
    def merged_bins(self) -> dict[int, NDArray[np.int32]]:
        """For each column in use, a number for each bin. Bins share a number if no
        chain tells them apart, and the numbers rise along the column's first chain."""
        by_column: dict[int, list[NDArray[np.int32]]] = {}
        used = self.chain_columns[self.chain_columns != IN_BITS].tolist()
        for column, ranks in zip(used, self.ranks, strict=True):
            by_column.setdefault(column, []).append(ranks)
        return {
            column: own[0] if len(own) == 1 else _number_distinct(np.array(own))
            for column, own in by_column.items()
        }

    def unpacked_bits(self) -> NDArray[np.uint8]:
        """Shape (rows, chains ``IN_BITS``)."""
        return np.unpackbits(self.bits, axis=1, count=self.n_bits, bitorder="little")

    def codes_of(
        self, chain: int, rows: NDArray[np.intp] | slice = slice(None)
    ) -> NDArray[np.int32]:
        """The rank of each of these rows in a chain."""
        place, column = int(self.places[chain]), int(self.chain_columns[chain])
        if column != IN_BITS:
            return self.ranks[place].take(self.columns[column][rows])
        goes_right = self.bits[:, place // 8][rows] & (1 << place % 8) == 0
        return goes_right.astype(np.int32)

    def goes_left(self, split: int, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether a split sends each of these rows left."""
        ends = self.n_cuts.cumsum()
        chain = int(ends.searchsorted(split, side="right"))
        cut = int(split - (ends[chain] - self.n_cuts[chain]))
        return self.codes_of(chain, rows) <= cut

    def of_rows(self, rows: NDArray[np.intp]) -> "Splits":
        columns = tuple(column.take(rows) for column in self.columns)
        return replace(self, bits=self.bits[rows], columns=columns)

    def keeping(self, numbers: NDArray[np.intp]) -> "Splits":
        """The splits of these sorted numbers, which include all chains ``IN_BITS``."""
        ends = self.n_cuts.cumsum()
        n_cuts = np.diff(np.searchsorted(numbers, ends), prepend=0).astype(np.int32)
        kept = np.split(numbers, n_cuts.cumsum())
        ranks = tuple(
            np.searchsorted(
                kept[chain] - (ends[chain] - self.n_cuts[chain]), own
            ).astype(np.int32)
            for chain, own in zip(
                np.flatnonzero(self.chain_columns != IN_BITS), self.ranks, strict=True
            )
            if n_cuts[chain]
        )
        is_kept = n_cuts > 0
        return Splits(
            n_cuts[is_kept], self.bits, self.columns, self.chain_columns[is_kept], ranks
        )


def _number_distinct(keys: NDArray[np.int32]) -> NDArray[np.int32]:
    """For each column of ``keys``, its place among the distinct ones when sorted."""
    order = np.lexsort(keys[::-1])
    is_new = np.diff(keys[:, order], axis=1).any(axis=0)
    numbers = np.zeros(len(order), dtype=np.int32)
    numbers[order[1:]] = is_new.cumsum()
    return numbers
