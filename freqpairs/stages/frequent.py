"""The frequent items: what stage 1 finds and stage 2 is given."""

from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
import pyarrow as pa

from freqpairs.kernels.encoding import Lookup
from freqpairs.kernels.jit import Array
from freqpairs.kernels.pairs import Matrix
from freqpairs.kernels.windows import ANTECEDENT, CONSEQUENT
from freqpairs.lazy import cached_property
from freqpairs.measures.sums import Sum
from freqpairs.stages.census import Totals
from freqpairs.stages.rows import Timing
from freqpairs.stages.tally import Columns


@dataclass(frozen=True)
class Threshold:
    """An item or a pair is frequent if it reaches both the count and the share of the baskets."""

    count: int = 1
    support: Fraction = Fraction(0)

    def counts(self, baskets: Array) -> Array:
        """The threshold as a count, for each number of baskets, in exact arithmetic.

        >>> Threshold(support=Fraction("0.07")).counts(np.array([100, 101])).tolist()
        [7, 8]
        """
        numerator, denominator = self.support.as_integer_ratio()
        return np.array([max(self.count, -(-numerator * n // denominator)) for n in baskets.tolist()], np.int64)


@dataclass(frozen=True)
class FrequentItems:
    """The frequent items in order of rank. Ranks go segment by segment, and in each from the commonest item on.

    If only the pairs of some items are wanted, those items come last in their segment, so that their rows hold them.
    """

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
    totals: Totals = field(default_factory=Totals.of_no_segments)
    # If baskets are marked, these are each item's count among the marked ones, and the totals of those.
    marked_counts: Array | None = None
    marked_totals: Totals | None = None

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
        min_count = self.min_counts[self.segment_of]
        can_lead = self.is_row & (self.antecedent_counts >= min_count)
        can_follow = self.consequent_counts >= min_count
        return (can_lead * ANTECEDENT | can_follow * CONSEQUENT).astype(np.uint8)

    @cached_property
    def trends(self) -> Array | None:
        """If baskets are marked: for each item, the root of its count among them over what its whole count suggests.

        One is added to both, which keeps the ratio near 1 for a rare item.
        """
        if self.marked_counts is None or self.marked_totals is None:
            return None
        marked_share = self.marked_totals.occurrences[self.segment_of] / self.totals.occurrences[self.segment_of]
        trends: Array = np.sqrt((self.marked_counts + 1) / (self.counts * marked_share + 1))
        return trends

    @cached_property
    def sides(self) -> tuple["FrequentItems", "FrequentItems"]:
        """The same items with the counts and totals of the unmarked baskets, and with those of the marked ones."""
        assert self.marked_counts is not None and self.marked_totals is not None

        def side(counts: Array, totals: Totals) -> "FrequentItems":
            return replace(
                self, counts=counts, baskets=totals.baskets, totals=totals, marked_counts=None, marked_totals=None
            )

        unmarked_totals = Totals(*map(np.subtract, self.totals, self.marked_totals))
        return side(self.counts - self.marked_counts, unmarked_totals), side(self.marked_counts, self.marked_totals)

    def ranks(self, items: Columns) -> Array:
        """The rank of each of a block's items, or `len(self)` if it is not frequent."""
        return self._lookup.positions(items)

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup([self.items] if self.segments is None else [self.items, self.segments.take(self.segment_of)])

    def matrix(self, *, mirrored: bool, sums: tuple[Sum, ...] = ()) -> Matrix:
        """The shape of the pair matrix. A row spans its whole segment if it is mirrored or pairs have a direction."""
        mirrored = mirrored or self.timing.directed
        first = np.searchsorted(self.segment_of, self.segment_of)
        stop = np.searchsorted(self.segment_of, self.segment_of, "right") if mirrored else np.arange(len(self))
        largest_count = int(self.counts.max(initial=0))  # No pair is commoner than its items.
        count_type = np.uint32 if largest_count < 1 << 32 else np.uint64
        return Matrix(first, stop, mirrored, count_type, sums, largest_count)
