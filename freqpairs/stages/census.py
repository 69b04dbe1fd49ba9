"""The census: what is known of the baskets as a whole once they are packed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.backends.base import Data
from freqpairs.errors import RunError, UsageError
from freqpairs.kernels.jit import Array
from freqpairs.stages.rows import Counters, Timing
from freqpairs.stages.tally import Tally

LARGEST_BASKETS = 5
# A census may name every segment, so the driver is sent no more than this many.
MOST_AT_THE_DRIVER = 64
# While the values add up to less than this, whatever their signs, no sum of some of them can overflow.
VALUE_LIMIT = 1 << 63


class Totals(NamedTuple):
    """For each segment, three sums over its baskets, where a basket has n items."""

    baskets: Array  # of 1
    occurrences: Array  # of n
    ordered_pairs: Array  # of n(n - 1)

    @classmethod
    def of_no_segments(cls) -> "Totals":
        return cls(*np.zeros((3, 0), np.int64))


@dataclass
class Census:
    """Figures that add up over blocks. They travel with the data, as accumulators count a retried task twice."""

    # Each segment has a row: its `Totals`, and then those of its marked baskets if there are marks. Without segments,
    # all baskets are in one null segment.
    totals: Tally = field(default_factory=Tally)
    lengths: Counter[int] = field(default_factory=Counter)  # how many baskets have each length
    marked_lengths: Counter[int] = field(default_factory=Counter)  # how many marked baskets have each length
    largest: list[tuple[int, str]] = field(default_factory=list)  # lengths, each with the key or the first items
    counters: Counters = field(default_factory=Counters)
    digest: int = 0  # a checksum of the baskets, by which a later pass knows that it read the same ones
    segmented: bool = False
    nbytes: int = 0  # the size of the blocks
    item_bytes: int = 0  # the memory that merging the blocks' items takes
    timing: Timing = field(default_factory=Timing)
    period: tuple[int, ...] = ()  # the times of the oldest event and the newest, if there are times
    longest_time: int = 0  # the longest time from a basket's first event to its last
    companions: int = 0  # with `timing.within`, about how many ordered pairs of items are that near
    absolute_value: int | None = None  # the values added up without their signs, if the rows have values
    value_bytes: int = 0  # the size of one value in the block that has the widest

    def add(self, other: "Census") -> "Census":
        """Add the other census to this one, and return this one. The other is never changed."""
        self.totals.add(other.totals)
        self.lengths.update(other.lengths)
        self.marked_lengths.update(other.marked_lengths)
        self.largest = sorted(self.largest + other.largest, reverse=True)[:LARGEST_BASKETS]
        self.counters.update(other.counters)
        self.digest += other.digest
        self.segmented |= other.segmented
        self.nbytes += other.nbytes
        self.item_bytes += other.item_bytes
        if other.timing.has_windows:
            self.timing = other.timing
        if other.period:
            times = self.period + other.period
            self.period = min(times), max(times)
        self.longest_time = max(self.longest_time, other.longest_time)
        self.companions += other.companions
        self.value_bytes = max(self.value_bytes, other.value_bytes)
        if other.absolute_value is not None:
            self.absolute_value = (self.absolute_value or 0) + other.absolute_value
        return self

    @property
    def paired_lengths(self) -> Counter[int]:
        """For estimates of work: the lengths of plain baskets that hold about as many items and pairs as these."""
        if self.timing.within is None:
            return self.lengths
        occurrences = sum(length * count for length, count in self.lengths.items())
        length = 1 + -(-self.companions // occurrences)
        return Counter({length: -(-occurrences // length)})

    @property
    def left_out(self) -> dict[str, int]:
        """How much was left out for each reason. What is counted under an empty reason is not reported."""
        reasons = sorted(key for key, count in self.counters.items() if isinstance(key, str) and key and count)
        return {reason: self.counters[reason] for reason in reasons}

    def segments(self) -> tuple[pa.Array | None, Array]:
        """Return the segments in order, and how many baskets each has."""
        segments, totals, _ = self.totals_by_segment()
        return segments, totals.baskets

    def totals_by_segment(self) -> tuple[pa.Array | None, Totals, Totals | None]:
        """Return the segments in order, their totals, and those of their marked baskets if there are marks."""
        (segments,), rows = self.totals.merged()
        order = pc.sort_indices(segments).to_numpy()
        columns = np.ascontiguousarray(rows[order].T)
        marked_totals = Totals(*columns[3:]) if len(columns) > 3 else None
        return segments.take(order) if self.segmented else None, Totals(*columns[:3]), marked_totals


def total_census(parts: Data[Census]) -> Census:
    """Add up the censuses of all blocks. Values whose sums could overflow are refused."""
    parts = parts.map_partitions(_added_up)
    if parts.partitions > MOST_AT_THE_DRIVER:
        numbered = parts.map_numbered(lambda number, each: ((number % MOST_AT_THE_DRIVER, one) for one in each))
        parts = numbered.shuffle(MOST_AT_THE_DRIVER).map_partitions(_added_up)
    [census] = _added_up(parts.collect())
    if (census.absolute_value or 0) >= VALUE_LIMIT:
        raise UsageError(
            "the values of --value-col are so large that their sum would overflow. Check that the column holds "
            "amounts and not ids, or give it in larger units"
        )
    return census


def require_unchanged(expected_digest: int, digest: int) -> None:
    """Spark rebuilds a lost block from the source, which must then give the baskets that it gave before."""
    if (expected_digest - digest) % (1 << 64):
        raise RunError(
            "the input changed while it was being mined. Run again when it is complete; "
            "if it is a DataFrame that differs each time it is evaluated, save or checkpoint it first"
        )


def _added_up(parts: Iterable[Census]) -> list[Census]:
    census = reduce(Census.add, parts, Census())
    if census.totals:
        census.totals.merged()  # This makes it smaller before it is sent.
    return [census]
