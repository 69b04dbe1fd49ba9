"""Packing: the one step in which rows become blocks of baskets, which both stages then read."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs import limits
from freqpairs.arrays import python_values, take
from freqpairs.backends.base import Data
from freqpairs.errors import RunError, UsageError, excerpt
from freqpairs.kernels.baskets import count_codes, digest, drop_repeats
from freqpairs.kernels.encoding import encode, encode_code_pairs, hash_rows
from freqpairs.kernels.jit import Array, index_type, offsets_of
from freqpairs.kernels.windows import ANTECEDENT, CONSEQUENT, Events, count_companions
from freqpairs.stages.rows import Counters, Rows, Timing, runs_within
from freqpairs.stages.tally import Columns, Tally, working_bytes

LARGEST_BASKETS = 5
MOST_AT_THE_DRIVER = 64


@dataclass
class Census:
    """What is known of the baskets as a whole. It travels with the data, as accumulators count retried tasks twice."""

    baskets: Tally = field(default_factory=Tally)  # by segment; all in one null segment if there are none
    lengths: Counter[int] = field(default_factory=Counter)  # how many baskets have each length
    largest: list[tuple[int, str]] = field(default_factory=list)  # length, and the key or the first items
    counters: Counters = field(default_factory=Counters)
    digest: int = 0
    segmented: bool = False
    nbytes: int = 0  # of the blocks
    item_bytes: int = 0  # to merge their items
    timing: Timing = field(default_factory=Timing)
    period: tuple[int, ...] = ()  # the times of the oldest event and the newest, if there are times
    longest_time: int = 0  # from a basket's first event to its last
    companions: int = 0  # with `timing.within`, about how many ordered pairs of items are that near

    def add(self, other: "Census") -> "Census":
        """Changes this census, and never the other."""
        self.baskets.add(other.baskets)
        self.lengths.update(other.lengths)
        self.largest = sorted(self.largest + other.largest, reverse=True)[:LARGEST_BASKETS]
        self.counters.update(other.counters)
        self.digest += other.digest
        self.segmented |= other.segmented
        self.nbytes += other.nbytes
        self.item_bytes += other.item_bytes
        self.timing = other.timing if other.timing.has_windows else self.timing
        times = self.period + other.period
        self.period = times and (min(times), max(times))
        self.longest_time = max(self.longest_time, other.longest_time)
        self.companions += other.companions
        return self

    @property
    def paired_lengths(self) -> Counter[int]:
        """For estimates of work: the lengths of plain baskets that hold about as many items and pairs as these."""
        if self.timing.within is None:
            return self.lengths
        items = sum(length * count for length, count in self.lengths.items())
        length = 1 + -(-self.companions // items)
        return Counter({length: -(-items // length)})

    @property
    def left_out(self) -> dict[str, int]:
        return dict(
            sorted((why, count) for why, count in self.counters.items() if isinstance(why, str) and why and count)
        )

    def segments(self) -> tuple[pa.Array | None, Array]:
        """The segments in order, and how many baskets each has."""
        (segments,), baskets = self.baskets.merged()
        order = pc.sort_indices(segments).to_numpy()
        return segments.take(order) if self.segmented else None, baskets[order]


class Block(NamedTuple):
    """Baskets as sets of codes. With segments, an item is a different one in each segment."""

    offsets: Array
    codes: Array
    items: Columns  # what the codes stand for: the item, then its segment if there are any. A few may not occur
    census: Census
    events: Events | None = None  # the same baskets, where times or roles decide their pairs

    def item_counts(self) -> Array:
        """How many baskets hold each item. With roles it is a row: in either role, as antecedent, and as consequent."""
        size, events = len(self.items[0]), self.events
        counts = [count_codes(self.codes, size)]
        if events is None or events.roles is None:
            return counts[0]
        for role in (ANTECEDENT, CONSEQUENT):
            has_role = events.roles & role != 0
            offsets = offsets_of(has_role, np.int32).take(events.offsets)
            counts.append(count_codes(_as_sets(offsets, events.codes[has_role], size)[1], size))
        return np.stack(counts, axis=1)


def pack(rows: Rows, max_basket_size: int | None, text_bytes: int, timing: Timing) -> Iterator[Block]:
    """With segments a block spells out an item for each that it is in, so long texts make for more blocks."""
    entries = len(rows.codes)
    if rows.segment is not None:
        entries = int(text_bytes / max(1, sum(each.nbytes / max(1, len(each)) for each in (rows.items, rows.segment))))
    if entries >= len(rows.codes):
        yield _pack(rows, max_basket_size, timing)
        return
    for start, stop in runs_within(rows.offsets, max(1, entries)):
        some = rows.take(np.arange(start, stop)).compacted()
        yield _pack(replace(some, counters=rows.counters) if start == 0 else some, max_basket_size, timing)


def _as_sets(offsets: Array, codes: Array, item_count: int) -> tuple[Array, Array]:
    kept = np.empty(len(codes), index_type(item_count))
    offsets = drop_repeats(offsets, codes, item_count, kept)
    return offsets, kept[: offsets[-1]]


def _pack(rows: Rows, max_basket_size: int | None, timing: Timing) -> Block:
    offsets, codes = _as_sets(rows.offsets, rows.codes, len(rows.items))
    lengths = np.diff(offsets)
    census = Census(timing=timing) if rows.times is None else _timed_census(rows.offsets, rows.times, timing)
    if not timing.has_windows:
        counters = rows.counters + Counters(repeated_items=len(rows.codes) - len(codes))
        rows = replace(rows, offsets=offsets, codes=codes, counters=counters, times=None)
    if max_basket_size is not None:
        rows, lengths = rows.keep(lengths <= max_basket_size, "large_baskets"), lengths[lengths <= max_basket_size]
    if not lengths.all():
        rows, lengths = rows.keep(lengths > 0, "empty_baskets"), lengths[lengths > 0]
    if 10 * np.count_nonzero(count_codes(rows.codes, len(rows.items))) < 9 * len(rows.items):
        rows = rows.compacted()
    largest = _largest(rows, lengths)
    if largest and largest[0][0] > limits.BASKET_ITEMS:
        raise UsageError(
            f"the basket {excerpt(largest[0][1])} has {largest[0][0]:,} items, and the limit is "
            f"{limits.BASKET_ITEMS:,}. Check --basket-col or the line ends, or leave such baskets out with "
            "--max-basket-size"
        )

    items: Columns
    if rows.segment is None:
        codes, items = rows.codes.astype(index_type(len(rows.items)), copy=False), (rows.items,)
        baskets = Tally((pa.nulls(1, pa.int8()),), np.array([len(rows)]))
    else:
        segment_codes, segment_firsts = encode(rows.segment)
        segments = rows.segment.take(segment_firsts)
        baskets = Tally((segments,), count_codes(segment_codes, len(segments)))
        segment_codes = np.repeat(segment_codes, np.diff(rows.offsets))
        codes, firsts = encode_code_pairs(segment_codes, rows.codes)
        codes = codes.astype(index_type(len(firsts)), copy=False)
        items = take(rows.items, rows.codes[firsts]), take(segments, segment_codes[firsts])

    offsets, events = rows.offsets, None
    if timing.has_windows:
        events = Events(offsets, codes, rows.times, rows.roles)
        offsets, codes = _as_sets(offsets, codes, len(items[0]))
        census.nbytes = events.nbytes
        census.digest = sum(int(values.sum()) for values in rows.of_events(np.asarray).values())
        census.companions = 0 if timing.within is None else count_companions(events, lengths, timing.within)

    histogram = np.bincount(lengths)
    seen = np.flatnonzero(histogram)
    by_length = Counter(dict(zip(seen.tolist(), histogram[seen].tolist(), strict=True)))
    checksum = digest(offsets, codes, hash_rows(items))
    item_bytes = working_bytes(items)
    nbytes = offsets.nbytes + codes.nbytes + sum(column.nbytes for column in items)
    census.add(
        Census(baskets, by_length, largest, rows.counters, checksum, rows.segment is not None, nbytes, item_bytes)
    )
    return Block(offsets, codes, items, census, events)


def _timed_census(offsets: Array, times: Array, timing: Timing) -> Census:
    if not len(times):
        return Census(timing=timing)
    census = Census(timing=timing, period=(int(times.min()), int(times.max())))
    if timing.ordered:
        filled = np.flatnonzero(np.diff(offsets))
        census.longest_time = int((times[offsets[filled + 1] - 1] - times[offsets[filled]]).view(np.uint64).max())
    return census


def take_census(blocks: Data[Block]) -> Census:
    def total(parts: Iterable[Census]) -> list[Census]:
        census = reduce(Census.add, parts, Census())
        if census.baskets:
            census.baskets.merged()
        return [census]

    parts = blocks.map(lambda block: block.census).map_partitions(total)
    if parts.partitions > MOST_AT_THE_DRIVER:  # each may name every segment
        numbered = parts.map_numbered(lambda number, each: ((number % MOST_AT_THE_DRIVER, one) for one in each))
        parts = numbered.shuffle(MOST_AT_THE_DRIVER).map_partitions(total)
    return total(parts.collect())[0]


def require_unchanged(expected: int, found: int) -> None:
    """Spark rebuilds a lost block from the source, which must then give the baskets that it gave before."""
    if (expected - found) % (1 << 64):
        raise RunError(
            "the input changed while it was being mined. Run again when it is complete; "
            "if it is a DataFrame that differs each time it is evaluated, save or checkpoint it first"
        )


def _largest(rows: Rows, lengths: Array) -> list[tuple[int, str]]:
    def describe(row: int) -> str:
        if rows.keys:
            return ", ".join(str(python_values(key[row : row + 1])[0]) for key in rows.keys)[:100]
        first_items = python_values(rows.items.take(rows.codes[rows.offsets[row] : rows.offsets[row + 1]][:5]))
        return ", ".join(map(str, first_items))[:100] + (", ..." if lengths[row] > len(first_items) else "")

    count = min(LARGEST_BASKETS, len(lengths))
    longest = np.argpartition(-lengths, count - 1)[:count].tolist() if count else []
    return sorted(((int(lengths[row]), describe(row)) for row in longest), reverse=True)
