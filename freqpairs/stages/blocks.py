"""Packing: the one step in which rows become blocks of baskets, which both stages then read."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs import limits
from freqpairs.arrays import python_values, take
from freqpairs.backends.base import Data
from freqpairs.errors import UsageError, excerpt
from freqpairs.kernels.baskets import add_up_repeats, count_codes, digest, drop_repeats, sum_by_code
from freqpairs.kernels.encoding import encode, encode_code_pairs, hash_rows
from freqpairs.kernels.jit import Array, index_type, offsets_of
from freqpairs.kernels.windows import ANTECEDENT, CONSEQUENT, Events, count_companions
from freqpairs.stages.census import LARGEST_BASKETS, Census, total_census
from freqpairs.stages.rows import Counters, Rows, Timing, runs_within
from freqpairs.stages.tally import Columns, Tally, working_bytes

# A block's dictionary is made anew if less than this share of its items occur.
LEAST_ITEMS_IN_USE = 0.9


class Block(NamedTuple):
    """Baskets as sets of codes. With segments, an item is a different one in each segment."""

    lengths: Array  # The blocks are most of what a run holds, and these take fewer bytes than offsets.
    codes: Array
    items: Columns  # What the codes stand for: the item, then its segment if there are any. A few may not occur.
    census: Census
    events: Events | None = None  # the same baskets, where times or roles decide their pairs
    marks: Array | None = None  # for each basket
    values: Array | None = None  # for each code, unless there are `events`; in 32 bits if all fit

    @property
    def offsets(self) -> Array:
        return offsets_of(self.lengths, np.int32)

    def item_counts(self) -> Array:
        """Return how many baskets hold each item.

        With roles or marks an item has a row of counts. The count of all its baskets comes first. Those as antecedent
        and as consequent follow if there are roles, and that among the marked baskets is last if there are marks.
        """
        size, events = len(self.items[0]), self.events
        counts = [count_codes(self.codes, size)]
        if events is not None and events.roles is not None:
            for role in (ANTECEDENT, CONSEQUENT):
                has_role = events.roles & role != 0
                offsets = offsets_of(has_role, np.int32).take(events.offsets)
                _, codes = _as_sets(offsets, events.codes[has_role], size)
                counts.append(count_codes(codes, size))
        if self.marks is not None:
            is_marked = np.repeat(self.marks, self.lengths)
            counts.append(count_codes(self.codes[is_marked], size))
        return counts[0] if len(counts) == 1 else np.stack(counts, axis=1)


def pack(rows: Rows, max_basket_size: int | None, text_bytes: int, timing: Timing) -> Iterator[Block]:
    """Turn whole baskets into one block, or into several if the text of its items could pass `text_bytes`.

    That can happen only with segments, as a block spells out an item once for each segment that it is in.
    """
    most_entries = len(rows.codes)
    if rows.segment is not None:
        entry_bytes = sum(column.nbytes / max(1, len(column)) for column in (rows.items, rows.segment))
        most_entries = int(text_bytes / max(1, entry_bytes))
    if most_entries >= len(rows.codes):
        yield _pack_one(rows, max_basket_size, timing)
        return
    for start, stop in runs_within(rows.offsets, max(1, most_entries)):
        part = rows.take(np.arange(start, stop)).compacted()
        if start == 0:
            part = replace(part, counters=rows.counters)
        yield _pack_one(part, max_basket_size, timing)


def take_census(blocks: Data[Block]) -> Census:
    return total_census(blocks.map(lambda block: block.census))


def _pack_one(rows: Rows, max_basket_size: int | None, timing: Timing) -> Block:
    census = _census_of_entries(rows, timing)
    rows, lengths = _counted_baskets(rows, max_basket_size, timing)
    census.counters = rows.counters
    census.largest = _largest_baskets(rows, lengths)
    _require_within_limit(census.largest)
    census.lengths = _histogram(lengths)
    if rows.marks is not None:
        census.marked_lengths = _histogram(lengths[rows.marks])

    items: Columns
    if rows.segment is None:
        codes, items = rows.codes, (rows.items,)
        totals = _totals_of_histogram(census.lengths)
        if rows.marks is not None:
            totals += _totals_of_histogram(census.marked_lengths)
        census.totals = Tally((pa.nulls(1, pa.int8()),), np.array([totals], np.int64))
    else:
        segment_of_basket, segment_firsts = encode(rows.segment)
        segments = rows.segment.take(segment_firsts)
        census.segmented = True
        census.totals = Tally((segments,), _totals_by_segment(segment_of_basket, len(segments), lengths, rows.marks))
        segment_of_entry = np.repeat(segment_of_basket, np.diff(rows.offsets))
        codes, firsts = encode_code_pairs(segment_of_entry, rows.codes)
        items = take(rows.items, rows.codes[firsts]), take(segments, segment_of_entry[firsts])
    codes = codes.astype(index_type(len(items[0])), copy=False)

    narrow_lengths = lengths.astype(np.min_scalar_type(max(census.lengths, default=0)))
    if timing.has_windows:
        events = Events(rows.offsets, codes, rows.times, rows.roles)
        offsets, codes = _as_sets(rows.offsets, codes, len(items[0]))
        block = Block(narrow_lengths, codes, items, census, events, rows.marks)
        census.nbytes += events.offsets.nbytes + events.codes.nbytes
        if timing.within is not None:
            census.companions = count_companions(events, lengths, timing.within)
    else:
        offsets = rows.offsets
        if rows.values is not None:
            values = _narrowed(rows.values)
            rows, census.value_bytes = replace(rows, values=values), values.itemsize
        block = Block(narrow_lengths, codes, items, census, None, rows.marks, rows.values)

    census.digest = digest(offsets, block.codes, hash_rows(items))
    census.nbytes += block.lengths.nbytes + block.codes.nbytes + sum(column.nbytes for column in items)
    for column in (*rows.entry_columns.values(), rows.marks):
        if column is not None:
            census.digest += int(column.sum(dtype=np.int64))
            census.nbytes += column.nbytes
    census.item_bytes = working_bytes(items)
    return block


def _counted_baskets(rows: Rows, max_basket_size: int | None, timing: Timing) -> tuple[Rows, Array]:
    """Return the baskets that count, and how many distinct items each has.

    They become sets, unless times or roles decide their pairs.
    """
    offsets, codes = _as_sets(rows.offsets, rows.codes, len(rows.items))
    lengths = np.diff(offsets)
    if not timing.has_windows:
        repeats = len(rows.codes) - len(codes)
        values = rows.values
        if values is not None and repeats:
            values = add_up_repeats(rows.offsets, rows.codes, values, len(rows.items))
        counters = rows.counters + Counters(repeated_items=repeats)
        rows = replace(rows, offsets=offsets, codes=codes, counters=counters, times=None, values=values)
    if max_basket_size is not None:
        fits = lengths <= max_basket_size
        rows, lengths = rows.keep(fits, "large_baskets"), lengths[fits]
    if not lengths.all():
        has_items = lengths > 0
        rows, lengths = rows.keep(has_items, "empty_baskets"), lengths[has_items]
    if np.count_nonzero(count_codes(rows.codes, len(rows.items))) < LEAST_ITEMS_IN_USE * len(rows.items):
        rows = rows.compacted()
    return rows, lengths


def _as_sets(offsets: Array, codes: Array, item_count: int) -> tuple[Array, Array]:
    kept = np.empty(len(codes), index_type(item_count))
    offsets = drop_repeats(offsets, codes, item_count, kept)
    return offsets, kept[: offsets[-1]]


def _narrowed(values: Array) -> Array:
    """Most values fit 32 bits, which halves what is cached, routed and fetched. Joined with wider ones, they widen."""
    narrow = np.iinfo(np.int32)
    fits = narrow.min <= values.min(initial=0) and values.max(initial=0) <= narrow.max
    return values.astype(np.int32) if fits else values


def _census_of_entries(rows: Rows, timing: Timing) -> Census:
    """Begin a census with what must be read from the entries before repeats are merged: their times and values."""
    census = Census(timing=timing if timing.has_windows else Timing())
    offsets, times = rows.offsets, rows.times
    if times is not None and len(times):
        census.period = int(times.min()), int(times.max())
        if timing.ordered:
            filled = np.flatnonzero(np.diff(offsets))
            durations = times[offsets[filled + 1] - 1] - times[offsets[filled]]
            census.longest_time = int(durations.view(np.uint64).max())
    if rows.values is not None:
        # The high and the low halves are added apart, so that this sum cannot overflow itself.
        sizes = np.abs(rows.values).view(np.uint64)
        high = int((sizes >> np.uint64(32)).sum())
        low = int(sizes.astype(np.uint32).sum(dtype=np.uint64))
        census.absolute_value = (high << 32) + low
    return census


def _histogram(lengths: Array) -> Counter[int]:
    frequencies = count_codes(lengths, int(lengths.max(initial=0)) + 1)
    seen = np.flatnonzero(frequencies)
    return Counter(dict(zip(seen.tolist(), frequencies[seen].tolist(), strict=True)))


def _totals_of_histogram(lengths: Counter[int]) -> list[int]:
    occurrences = sum(length * count for length, count in lengths.items())
    ordered_pairs = sum(length * (length - 1) * count for length, count in lengths.items())
    return [lengths.total(), occurrences, ordered_pairs]


def _totals_by_segment(segment_of: Array, segment_count: int, lengths: Array, marks: Array | None) -> Array:
    """Return a row for each segment, as `Census.totals` holds them."""
    lengths = lengths.astype(np.int64)
    terms = [np.ones_like(lengths), lengths, lengths * (lengths - 1)]
    if marks is not None:
        terms += [term * marks for term in terms]
    return np.stack([sum_by_code(segment_of, term, segment_count) for term in terms], axis=1)


def _largest_baskets(rows: Rows, lengths: Array) -> list[tuple[int, str]]:
    """Return the lengths of the largest baskets, each with words by which a user can find it."""

    def describe(row: int) -> str:
        if rows.keys:
            return ", ".join(str(python_values(key[row : row + 1])[0]) for key in rows.keys)[:100]
        first_items = python_values(rows.items.take(rows.codes[rows.offsets[row] : rows.offsets[row + 1]][:5]))
        return ", ".join(map(str, first_items))[:100] + (", ..." if lengths[row] > len(first_items) else "")

    count = min(LARGEST_BASKETS, len(lengths))
    if not count:
        return []
    longest = np.argpartition(-lengths, count - 1)[:count].tolist()
    return sorted(((int(lengths[row]), describe(row)) for row in longest), reverse=True)


def _require_within_limit(largest: list[tuple[int, str]]) -> None:
    for length, description in largest:
        if length > limits.BASKET_ITEMS:
            raise UsageError(
                f"the basket {excerpt(description)} has {length:,} items, and the limit is {limits.BASKET_ITEMS:,}. "
                "Check --basket-col or the line ends, or leave such baskets out with --max-basket-size"
            )
