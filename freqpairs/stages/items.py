"""Stage 1, the paper's first pass: `mapPartitions` counts items, `reduceByKey` merges, a filter keeps the frequent."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD

from freqpairs import limits
from freqpairs.errors import UsageError
from freqpairs.kernels.baskets import count_codes, sort_by_group
from freqpairs.kernels.encoding import encode, hash_rows, positions_in, spans_of
from freqpairs.kernels.jit import Array
from freqpairs.stages.blocks import Block, Census, require_unchanged
from freqpairs.stages.frequent import FrequentItems, Threshold, places
from freqpairs.stages.runtime import Run, prepare_worker
from freqpairs.stages.tally import Tally
from freqpairs.stages.tuning import Tuning

NO_BASKETS = "the input has no baskets"


class Shard(NamedTuple):
    """The counts of the items with one hash. Each shard gets the census too, to turn a support into a count."""

    items: Tally
    census: Census


@dataclass(frozen=True)
class Query:
    """Which items to bring to the driver."""

    threshold: Threshold
    containing: pa.Array | None = None  # only the pairs of these items are wanted
    floors: Array | None = None  # further thresholds, by segment
    most: int | None = None  # about so many of the commonest of each segment, besides those in `containing`
    histogram: bool = False


class ItemCounts(NamedTuple):
    frequent: FrequentItems
    census: Census
    distinct_items: int
    next_counts: Array  # by segment, the count of the commonest frequent item that `most` cut off, or 0
    lookalikes: list[str]  # two items that differ only by letter case or kind of space, if there are any
    histogram: Counter[int]  # how many items have each count, if asked for


class _Answer(NamedTuple):
    items: pa.Array
    counts: Array
    segment_of: Array
    next_counts: Array
    distinct_items: int
    lookalikes: list[str]
    histogram: Counter[int]
    digest: int
    census: Census | None


def count_items(run: Run, blocks: RDD[Block], shards: int, tuning: Tuning) -> RDD[tuple[int, Shard]]:
    counted = blocks.mapPartitions(partial(_count_partition, shards=shards, most=tuning.task_bytes // 64))
    return run.reduce_by_key(counted, _merge, shards)


def frequent_items(shards: RDD[tuple[int, Shard]], query: Query) -> ItemCounts:
    shard_count = shards.getNumPartitions()
    answers = shards.map(lambda shard: _filter(*shard, query, shard_count)).collect()
    census = next((answer.census for answer in answers if answer.census), Census())
    if not census.lengths:
        reasons = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in census.left_out.items())
        raise UsageError(NO_BASKETS + (f" (left out: {reasons}). Check the columns and filters" if reasons else ""))
    for answer in answers:
        require_unchanged(census.digest, answer.digest)

    segments, baskets, min_counts = _segments(census, query)
    items = pa.concat_arrays([answer.items for answer in answers])
    counts = np.concatenate([answer.counts for answer in answers], dtype=np.int64)
    segment_of = np.concatenate([answer.segment_of for answer in answers])
    alphabetical, pinned = places(items), _pinned(items, query)
    order = np.lexsort((alphabetical, -counts, pinned, segment_of))
    is_row = np.ones(len(order), bool) if query.containing is None else pinned[order]
    frequent = FrequentItems(
        items.take(order), counts[order], segment_of[order], is_row, alphabetical[order], segments, baskets, min_counts
    )
    return ItemCounts(
        frequent,
        census,
        sum(answer.distinct_items for answer in answers),
        np.max([answer.next_counts for answer in answers], axis=0),
        min((answer.lookalikes for answer in answers if answer.lookalikes), default=[]),
        sum((answer.histogram for answer in answers), Counter()),
    )


def _count_partition(blocks: Iterable[Block], shards: int, most: int) -> Iterator[tuple[int, Shard]]:
    """The paper's mapper."""
    prepare_worker()
    tally, census = Tally(), Census()
    for block in blocks:
        if tally.size > most:
            yield from _deal(tally, Census(), shards)
            tally = Tally()
        tally.add(Tally(block.items, count_codes(block.codes, len(block.items[0]))))
        census.add(block.census)
    if tally:
        census.baskets.merged()
        yield from _deal(tally, census, shards)


def _deal(tally: Tally, census: Census, shards: int) -> Iterator[tuple[int, Shard]]:
    columns, counts = tally.merged()
    # Items that look alike go to one shard, which can then report them.
    hashes = hash_rows([_at_a_glance(columns[0])]) >> np.uint64(32)
    order, bounds = sort_by_group(hashes.astype(np.uint32) % np.uint32(shards), shards)
    counts = counts.astype(np.min_scalar_type(counts.max(initial=0)))
    for shard in range(shards):
        chosen = order[bounds[shard] : bounds[shard + 1]]
        yield shard, Shard(Tally(tuple(column.take(chosen) for column in columns), counts[chosen]), census)


def _merge(shard: Shard, other: Shard) -> Shard:
    """The paper's reducer."""
    return Shard(shard.items.add(other.items), shard.census.add(other.census))


def _filter(number: int, shard: Shard, query: Query, shard_count: int) -> _Answer:
    """The paper's filter."""
    prepare_worker()
    (items, *segment), counts = shard.items.merged()
    counts = counts.astype(np.int64, copy=False)
    segments, _, min_counts = _segments(shard.census, query)
    segment_of = positions_in([segments], segment) if segment else np.zeros(len(items), np.uint32)
    chosen = np.flatnonzero(counts >= min_counts[segment_of])
    next_counts = np.zeros(len(min_counts), np.int64)
    if query.most is not None:
        pinned = _pinned(items.take(chosen), query)
        others = chosen[~pinned]
        others = others[np.lexsort((-counts[others], segment_of[others]))]
        places_in_segment = np.arange(len(others)) - np.searchsorted(segment_of[others], segment_of[others])
        share = -(-query.most // shard_count)
        first_cut = others[places_in_segment == share]
        next_counts[segment_of[first_cut]] = counts[first_cut]
        chosen = np.append(others[places_in_segment < share], chosen[pinned])
    if len(chosen) > 1000 and len(chosen) * shard_count > limits.FREQUENT_ITEMS:
        raise UsageError(f"over {limits.FREQUENT_ITEMS:,} items are frequent, which is the limit. Raise --min-count")

    distinct = items.take(encode(items).firsts) if segment else items
    histogram: Counter[int] = Counter()
    if query.histogram:
        histogram.update(dict(zip(*(part.tolist() for part in np.unique(counts, return_counts=True)), strict=True)))
    return _Answer(
        items.take(chosen),
        counts[chosen],
        segment_of[chosen],
        next_counts,
        len(distinct),
        _lookalikes(distinct),
        histogram,
        shard.census.digest,
        shard.census if number == 0 else None,
    )


def _segments(census: Census, query: Query) -> tuple[pa.Array, Array, Array]:
    """The segments in order, with their baskets and thresholds."""
    (segments,), baskets = census.baskets.merged()
    order = pc.sort_indices(segments).to_numpy()
    min_counts = query.threshold.counts(baskets[order])
    if query.floors is not None:
        require_unchanged(len(query.floors), len(min_counts))
        min_counts = np.maximum(min_counts, query.floors)
    return segments.take(order) if census.segmented else None, baskets[order], min_counts


def _pinned(items: pa.Array, query: Query) -> Array:
    if query.containing is None:
        return np.zeros(len(items), bool)
    return np.asarray(pc.is_in(items, query.containing))


def _at_a_glance(items: pa.Array) -> pa.Array:
    """Items as they look at a glance: in lower case, and with ordinary spaces."""
    if not pa.types.is_string(items.type):
        return items
    if spans_of(items).data.max(initial=0) < 128:
        return pc.ascii_lower(items)
    return pc.replace_substring(pc.utf8_lower(items), "\N{NO-BREAK SPACE}", " ")


def _lookalikes(items: pa.Array) -> list[str]:
    lower = _at_a_glance(items)
    if lower.equals(items):
        return []
    codes, firsts = encode(lower)
    twins = pa.table({"lower": lower, "item": items}).filter(count_codes(codes, len(firsts))[codes] > 1)
    return list(twins.sort_by([("lower", "ascending"), ("item", "ascending")])["item"][:2].to_pylist())
