"""Stage 1, the paper's first pass: `mapPartitions` counts items, `reduceByKey` merges, a filter keeps the frequent."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs import limits
from freqpairs.arrays import take, text_lengths
from freqpairs.backends.base import Backend, Data, Shared
from freqpairs.errors import TooManyItems
from freqpairs.kernels.baskets import sort_by_group
from freqpairs.kernels.encoding import encode, hash_rows, positions_in
from freqpairs.kernels.jit import Array
from freqpairs.stages.blocks import Block, Census, require_unchanged
from freqpairs.stages.frequent import FrequentItems, Threshold
from freqpairs.stages.lookalikes import at_a_glance, lookalikes
from freqpairs.stages.sorting import order_by, places, places_in_runs
from freqpairs.stages.tally import Columns, Tally


class Shard(NamedTuple):
    """The counts of the items with one hash."""

    items: Tally
    digest: int  # of the baskets that they were counted in


@dataclass(frozen=True)
class Query:
    """Which items to bring to the driver."""

    threshold: Threshold
    containing: pa.Array | None = None  # only the pairs of these items are wanted
    floors: Array | None = None  # further thresholds, by segment
    most: int | None = None  # about so many of the commonest of each segment, besides `containing` and `also`
    also: Columns | None = None  # items, with their segments if there are any
    histogram: bool = False


class ItemSurvey(NamedTuple):
    """What is found out about all items, once."""

    distinct_items: int
    lookalikes: list[str]


class ItemCounts(NamedTuple):
    frequent: FrequentItems
    census: Census
    survey: ItemSurvey
    reaching: int  # how many items reach their thresholds, also those that `most` cut off
    next_counts: Array  # by segment, the count of the commonest item that `most` cut off, or 0
    histogram: Counter[int]  # how many items have each count, if asked for


class _Question(NamedTuple):
    query: Query
    segments: pa.Array | None
    min_counts: Array
    shards: int
    with_survey: bool
    allowance: float  # of the limits, the share that one shard may send


class _Answer(NamedTuple):
    size: tuple[int, int]  # the items that were chosen, and their bytes
    chosen: (
        tuple[pa.Array, Array, Array] | None
    )  # items, rows of counts, and segments, unless that passes the allowance
    reaching: int
    next_counts: tuple[Array, Array]  # segments, and counts
    survey: ItemSurvey
    histogram: Counter[int]
    digest: int


def count_items(blocks: Data[Block], shards: int, batch_bytes: int) -> Data[Shard]:
    counted = blocks.map_partitions(partial(_count_partition, shards=shards, most=batch_bytes))
    return counted.reduce_by_key(_merge, shards)


def frequent_items(
    backend: Backend, shards: Data[Shard], census: Census, query: Query, survey: ItemSurvey | None
) -> ItemCounts:
    segments, baskets = census.segments()
    min_counts = np.maximum(query.threshold.counts(baskets), 0 if query.floors is None else query.floors)
    # No more than twice the limits comes to the driver at first, however many items are frequent.
    for allowance in (2 / shards.partitions, 1):
        question = _Question(query, segments, min_counts, shards.partitions, survey is None, allowance)
        answers = shards.map(partial(_filter, backend.share(question))).collect()
        _require_within_limits(*np.sum([answer.size for answer in answers], axis=0))
        if all(answer.chosen for answer in answers):
            break
    next_counts = np.zeros(len(baskets), np.int64)
    for answer in answers:
        require_unchanged(census.digest, answer.digest)
        np.maximum.at(next_counts, *answer.next_counts)

    parts = list(zip(*(answer.chosen for answer in answers if answer.chosen), strict=True))
    items, by_role, segment_of = pa.concat_arrays(parts[0]), np.concatenate(parts[1]), np.concatenate(parts[2])
    alphabetical, pinned, counts = places(items), _pinned(items, query), by_role[:, 0]
    order = order_by([segment_of, pinned, -counts, alphabetical])
    is_row = np.ones(len(order), bool) if query.containing is None else pinned[order]
    by_rank = take(items, order), counts[order], segment_of[order], is_row, alphabetical[order]
    role_counts = (by_role[order, 1], by_role[order, 2]) if census.timing.has_roles else None
    frequent = FrequentItems(*by_rank, segments, baskets, min_counts, census.timing, role_counts)
    survey = survey or ItemSurvey(
        sum(answer.survey.distinct_items for answer in answers),
        min((answer.survey.lookalikes for answer in answers if answer.survey.lookalikes), default=[]),
    )
    histogram = sum((answer.histogram for answer in answers), Counter[int]())
    return ItemCounts(frequent, census, survey, sum(answer.reaching for answer in answers), next_counts, histogram)


def _count_partition(blocks: Iterable[Block], shards: int, most: int) -> Iterator[tuple[int, Shard]]:
    """The paper's mapper."""
    tally, digest = Tally(), 0
    for block in blocks:
        if tally and tally.nbytes + block.census.item_bytes > most:
            yield from _deal(tally, 0, shards)
            tally = Tally()
        tally.add(Tally(block.items, block.item_counts()))
        digest += block.census.digest
    if tally:
        yield from _deal(tally, digest, shards)


def _deal(tally: Tally, digest: int, shards: int) -> Iterator[tuple[int, Shard]]:
    columns, counts = tally.merged()
    # Items that look alike go to one shard, which can then report them.
    hashes = hash_rows([at_a_glance(columns[0])])
    groups = (hashes >> np.uint64(32)).astype(np.uint32) % np.uint32(shards)
    groups[(counts if counts.ndim == 1 else counts[:, 0]) == 0] = shards  # a block may name items that it lacks
    order, bounds = sort_by_group(groups, shards + 1)
    return enumerate(Shard(share, digest) for share in tally.shares(order, bounds[:-1], hashes))


def _merge(shard: Shard, other: Shard) -> Shard:
    """The paper's reducer."""
    return Shard(shard.items.add(other.items), shard.digest + other.digest)


def _filter(shared: Shared[_Question], shard: Shard) -> _Answer:
    """The paper's filter."""
    query, segments, min_counts, shards, with_survey, allowance = shared.value
    tally, rare = shard.items.without_rare(1 if query.histogram else int(min_counts.min()))
    columns, by_role = tally.merged()
    by_role = (by_role if by_role.ndim > 1 else by_role[:, None]).astype(np.int64, copy=False)
    items, counts = columns[0], by_role[:, 0]
    segment_of = np.zeros(len(items), np.uint32) if segments is None else positions_in([segments], columns[1:])
    require_unchanged(0, int(np.any(segment_of == len(min_counts))))
    chosen = reaching = np.flatnonzero(counts >= (min_counts[0] if segments is None else min_counts[segment_of]))
    first_cut = chosen[:0]
    if query.most is not None:
        is_kept = _pinned(items, query)
        if query.also is not None:
            is_kept = is_kept | (positions_in(query.also, columns) < len(query.also[0]))
        others = chosen[~is_kept[chosen]]
        others = others[order_by([segment_of[others], -counts[others]])]
        places_in_segment, share = places_in_runs(segment_of[others]), -(-query.most // shards)
        first_cut = others[places_in_segment == share]
        chosen = np.append(others[places_in_segment < share], chosen[is_kept[chosen]])

    size = len(chosen), int(text_lengths(items, chosen).sum(dtype=np.int64))
    fits = size[0] <= allowance * limits.FREQUENT_ITEMS and size[1] <= allowance * limits.FREQUENT_TEXT_BYTES
    survey = ItemSurvey(0, [])
    if with_survey:
        distinct = items if segments is None else items.take(encode(items).firsts)
        survey = ItemSurvey(len(distinct) + rare, lookalikes(distinct))
    histogram: Counter[int] = Counter()
    if query.histogram:
        histogram.update(dict(zip(*(part.tolist() for part in np.unique(counts, return_counts=True)), strict=True)))
    found = (take(items, chosen), by_role[chosen], segment_of[chosen]) if fits else None
    return _Answer(
        size, found, len(reaching), (segment_of[first_cut], counts[first_cut]), survey, histogram, shard.digest
    )


def _require_within_limits(items: int, nbytes: int) -> None:
    if items > limits.FREQUENT_ITEMS:
        raise TooManyItems(
            f"{items:,} items are frequent, and the limit is {limits.FREQUENT_ITEMS:,}", "Raise --min-count"
        )
    if nbytes > limits.FREQUENT_TEXT_BYTES:
        raise TooManyItems(
            f"the frequent items are {nbytes >> 20:,} MB of text, and the limit is "
            f"{limits.FREQUENT_TEXT_BYTES >> 20:,} MB",
            "Raise --min-count, or mine shorter ids",
        )


def _pinned(items: pa.Array, query: Query) -> Array:
    if query.containing is None:
        return np.zeros(len(items), bool)
    return np.asarray(pc.is_in(items, query.containing))
