"""A batch of frequent pairs: what stage 2 gives, and what selections work on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from freqpairs.kernels.jit import Array
from freqpairs.measures.sums import Sum


@dataclass(frozen=True)
class Pairs:
    """Pairs of ranks with their counts. Stage 2 keeps the pairs of one row together, in one batch."""

    rows: Array
    partners: Array
    counts: Array
    counters: Counter[str] = field(default_factory=Counter)  # figures for the summary, which add up over batches
    sums: Mapping[Sum, Array] = field(
        default_factory=dict
    )  # Each is int64. A batch whose counts are all 0 may have none.

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, chosen: Array | slice) -> "Pairs":
        sums = {name: column[chosen] for name, column in self.sums.items()}
        return Pairs(self.rows[chosen], self.partners[chosen], self.counts[chosen], self.counters, sums)

    def sum(self, name: Sum) -> Array:
        """Return one of the sums that stage 2 was asked for, which is 0 for a pair that is in no basket."""
        if name not in self.sums and not self.counts.any():
            return np.zeros(len(self), np.int64)
        return self.sums[name]

    def swapped(self) -> "Pairs":
        """Return the same pairs the other way round. They have no counters, so that none is added twice."""
        sums = {name.turned: column for name, column in self.sums.items()}
        return Pairs(self.partners, self.rows, self.counts, sums=sums)

    def turned(self, where: Array) -> "Pairs":
        """Return the same pairs, with the two items changing places wherever `where` is true."""
        rows = np.where(where, self.partners, self.rows)
        partners = np.where(where, self.rows, self.partners)
        sums = {
            name: column if name.turned == name else np.where(where, self.sums[name.turned], column)
            for name, column in self.sums.items()
        }
        return Pairs(rows, partners, self.counts, self.counters, sums)

    @staticmethod
    def concatenate(batches: Sequence["Pairs"]) -> "Pairs":
        names = {name for batch in batches for name in batch.sums}
        return Pairs(
            rows=np.concatenate([batch.rows for batch in batches], dtype=np.uint32, casting="unsafe"),
            partners=np.concatenate([batch.partners for batch in batches], dtype=np.uint32, casting="unsafe"),
            counts=np.concatenate([batch.counts for batch in batches], dtype=np.int64, casting="unsafe"),
            counters=sum((batch.counters for batch in batches), Counter()),
            sums={name: np.concatenate([batch.sum(name) for batch in batches]) for name in names},
        )

    @staticmethod
    def none(counters: Counter[str] | None = None) -> "Pairs":
        return Pairs(np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0, np.int64), counters or Counter())
