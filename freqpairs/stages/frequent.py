"""The frequent items: what stage 1 finds and stage 2 is given."""

from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
import pyarrow as pa

from freqpairs.kernels.encoding import Lookup
from freqpairs.kernels.jit import Array
from freqpairs.kernels.pairs import Matrix
from freqpairs.kernels.windows import ANTECEDENT, CONSEQUENT
from freqpairs.lazy import cached_property
from freqpairs.stages.rows import Timing
from freqpairs.stages.tally import Columns


@dataclass(frozen=True)
class Threshold:
    count: int = 1
    support: Fraction = Fraction(0)

    def counts(self, baskets: Array) -> Array:
        """The threshold as a count, for each number of baskets, in exact arithmetic.

        >>> Threshold(support=Fraction("0.07")).counts(np.array([100, 101])).tolist()
        [7, 8]
        """
        top, bottom = self.support.as_integer_ratio()
        return np.array([max(self.count, -(-top * n // bottom)) for n in baskets.tolist()], np.int64)


@dataclass(frozen=True)
class FrequentItems:
    """Items by rank: segment by segment, the commonest first, but after the others those whose pairs are wanted."""

    items: pa.Array
    counts: Array
    segment_of: Array
    is_row: Array  # whether the item's pairs are wanted
    alphabetical: Array  # the item's place among all of them by value, which orders a pair and breaks ties
    # By segment. Without segments, there is one, and `segments` is None.
    segments: pa.Array | None
    baskets: Array
    min_counts: Array
    timing: Timing = field(default_factory=Timing)
    role_counts: tuple[Array, Array] | None = None  # `counts` are then the baskets that have the item in either role

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def antecedent_counts(self) -> Array:
        return self.role_counts[0] if self.role_counts else self.counts

    @property
    def consequent_counts(self) -> Array:
        return self.role_counts[1] if self.role_counts else self.counts

    @cached_property
    def roles(self) -> Array:
        """The roles in which each item can be in a wanted pair, which is no commoner than the item in that role."""
        least = self.min_counts[self.segment_of]
        leads, follows = self.is_row & (self.antecedent_counts >= least), self.consequent_counts >= least
        return (leads * ANTECEDENT | follows * CONSEQUENT).astype(np.uint8)

    def ranks(self, items: Columns) -> Array:
        """The rank of each of a block's items, or `len(self)` if it is not frequent."""
        return self._lookup.positions(items)

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup([self.items] if self.segments is None else [self.items, self.segments.take(self.segment_of)])

    def matrix(self, *, mirrored: bool) -> Matrix:
        first, mirrored = np.searchsorted(self.segment_of, self.segment_of), mirrored or self.timing.directed
        stop = np.searchsorted(self.segment_of, self.segment_of, "right") if mirrored else np.arange(len(self))
        # No pair is commoner than its items.
        return Matrix(first, stop, mirrored, np.uint32 if self.counts.max(initial=0) < 1 << 32 else np.uint64)
