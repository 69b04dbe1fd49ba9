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
from freqpairs.kernels.encoding import encode, groups_of, positions_in
from freqpairs.kernels.jit import Array
from freqpairs.stages.blocks import Block
from freqpairs.stages.census import Census, require_unchanged
from freqpairs.stages.frequent import FrequentItems, Threshold
from freqpairs.stages.lookalikes import hashes_at_a_glance, lookalikes
from freqpairs.stages.sorting import order_by, places, places_in_runs
from freqpairs.stages.tally import Columns, Tally


class Shard(NamedTuple):
    """The counts of the items whose hashes fall in one share, which one task merges."""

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
    """What the first query finds out about all items, frequent or not."""

    distinct_items: int
    lookalikes: list[str]


class ItemCounts(NamedTuple):
    """The result of stage 1."""

    frequent: FrequentItems
    census: Census
    survey: ItemSurvey
    reaching: int  # how many items reach their thresholds, also those that `most` cut off
    next_counts: Array  # by segment, the count of the commonest item that `most` cut off, or 0
    histogram: Counter[int]  # how many items have each count, if asked for


class _Question(NamedTuple):
    """What the driver asks of every shard."""

    query: Query
    segments: pa.Array | None
    min_counts: Array
    shards: int
    with_survey: bool
    allowance: float  # of the limits, the share that one shard may send


class _Chosen(NamedTuple):
    items: pa.Array
    counts: Array  # a row for each item, as `Block.item_counts` describes
    segment_of: Array


class _Answer(NamedTuple):
    """What one shard sends back."""

    chosen_items: int
    chosen_bytes: int
    chosen: _Chosen | None  # It is None if it would pass the shard's allowance.
    reaching: int
    cut_segments: Array  # the segments in which `most` cut items off
    next_counts: Array  # for each of those, the count of the commonest item that was cut off
    survey: ItemSurvey
    histogram: Counter[int]
    digest: int


def count_items(blocks: Data[Block], shards: int, batch_bytes: int) -> Data[Shard]:
    counted = blocks.map_partitions(partial(_count_partition, shards=shards, batch_bytes=batch_bytes))
    return counted.reduce_by_key(_merge, shards)


def frequent_items(
    backend: Backend, shards: Data[Shard], census: Census, query: Query, survey: ItemSurvey | None
) -> ItemCounts:
    """Bring the items that the query asks for to the driver, and rank them. The survey is made if none is given."""
    segments, totals, marked_totals = census.totals_by_segment()
    min_counts = query.threshold.counts(totals.baskets)
    if query.floors is not None:
        min_counts = np.maximum(min_counts, query.floors)
    # No more than twice the limits comes to the driver at first, however many items are frequent.
    for allowance in (2 / shards.partitions, 1):
        question = _Question(query, segments, min_counts, shards.partitions, survey is None, allowance)
        answers = shards.map(partial(_filter, backend.share(question))).collect()
        _require_within_limits(sum(each.chosen_items for each in answers), sum(each.chosen_bytes for each in answers))
        if all(answer.chosen for answer in answers):
            break
    next_counts = np.zeros(len(min_counts), np.int64)
    for answer in answers:
        require_unchanged(census.digest, answer.digest)
        np.maximum.at(next_counts, answer.cut_segments, answer.next_counts)

    parts = [answer.chosen for answer in answers if answer.chosen]
    items = pa.concat_arrays([part.items for part in parts])
    counts = np.concatenate([part.counts for part in parts])
    segment_of = np.concatenate([part.segment_of for part in parts])
    alphabetical = places(items)
    is_named = _is_named(items, query)
    order = order_by([segment_of, is_named, -counts[:, 0], alphabetical])
    frequent = FrequentItems(
        items=take(items, order),
        counts=counts[order, 0],
        segment_of=segment_of[order],
        is_row=np.ones(len(order), bool) if query.containing is None else is_named[order],
        alphabetical=alphabetical[order],
        segments=segments,
        baskets=totals.baskets,
        min_counts=min_counts,
        timing=census.timing,
        role_counts=(counts[order, 1], counts[order, 2]) if census.timing.has_roles else None,
        totals=totals,
        marked_counts=None if marked_totals is None else counts[order, -1],
        marked_totals=marked_totals,
    )
    survey = survey or ItemSurvey(
        sum(answer.survey.distinct_items for answer in answers),
        min((answer.survey.lookalikes for answer in answers if answer.survey.lookalikes), default=[]),
    )
    histogram = sum((answer.histogram for answer in answers), Counter[int]())
    return ItemCounts(frequent, census, survey, sum(answer.reaching for answer in answers), next_counts, histogram)


def _count_partition(blocks: Iterable[Block], shards: int, batch_bytes: int) -> Iterator[tuple[int, Shard]]:
    """The paper's mapper. It sends its counts on whenever they fill a batch, and the digest with the last one."""
    tally, digest = Tally(), 0
    for block in blocks:
        if tally and tally.nbytes + block.census.item_bytes > batch_bytes:
            yield from _by_shard(tally, 0, shards)
            tally = Tally()
        tally.add(Tally(block.items, block.item_counts()))
        digest += block.census.digest
    if tally:
        yield from _by_shard(tally, digest, shards)


def _by_shard(tally: Tally, digest: int, shards: int) -> Iterator[tuple[int, Shard]]:
    columns, counts = tally.merged()
    # Items that look alike go to one shard, which can then report them.
    hashes = hashes_at_a_glance(columns[0])
    shard_of = groups_of(hashes, shards)
    # A block may name items that none of its baskets holds. Those are put in one more group, which is not sent.
    basket_counts = counts if counts.ndim == 1 else counts[:, 0]
    shard_of[basket_counts == 0] = shards
    order, bounds = sort_by_group(shard_of, shards + 1)
    return enumerate(Shard(share, digest) for share in tally.shares(order, bounds[:-1], hashes))


def _merge(shard: Shard, other: Shard) -> Shard:
    """The paper's reducer."""
    return Shard(shard.items.add(other.items), shard.digest + other.digest)


def _filter(shared: Shared[_Question], shard: Shard) -> _Answer:
    """The paper's filter."""
    question = shared.value
    query, min_counts = question.query, question.min_counts
    tally, rare_items = shard.items.without_rare(1 if query.histogram else int(min_counts.min()))
    columns, count_rows = tally.merged()
    if count_rows.ndim == 1:
        count_rows = count_rows[:, None]
    count_rows = count_rows.astype(np.int64, copy=False)
    items, counts = columns[0], count_rows[:, 0]
    if question.segments is None:
        segment_of = np.zeros(len(items), np.uint32)
        reaching = np.flatnonzero(counts >= min_counts[0])
    else:
        segment_of = positions_in([question.segments], columns[1:])
        # A segment that the census did not see means that the input has changed since.
        require_unchanged(0, int(np.count_nonzero(segment_of == len(min_counts))))
        reaching = np.flatnonzero(counts >= min_counts[segment_of])

    chosen, first_cut = reaching, reaching[:0]
    if query.most is not None:
        is_exempt = _is_named(items, query)
        if query.also is not None:
            is_exempt = is_exempt | (positions_in(query.also, columns) < len(query.also[0]))
        competing = reaching[~is_exempt[reaching]]
        competing = competing[order_by([segment_of[competing], -counts[competing]])]
        places_in_segment = places_in_runs(segment_of[competing])
        share = -(-query.most // question.shards)
        first_cut = competing[places_in_segment == share]
        chosen = np.append(competing[places_in_segment < share], reaching[is_exempt[reaching]])

    chosen_bytes = int(text_lengths(items, chosen).sum(dtype=np.int64))
    fits = (
        len(chosen) <= question.allowance * limits.FREQUENT_ITEMS
        and chosen_bytes <= question.allowance * limits.FREQUENT_TEXT_BYTES
    )
    survey = ItemSurvey(0, [])
    if question.with_survey:
        distinct = items if question.segments is None else items.take(encode(items).firsts)
        survey = ItemSurvey(len(distinct) + rare_items, lookalikes(distinct))
    histogram: Counter[int] = Counter()
    if query.histogram:
        distinct_counts, frequencies = np.unique(counts, return_counts=True)
        histogram.update(dict(zip(distinct_counts.tolist(), frequencies.tolist(), strict=True)))
    return _Answer(
        chosen_items=len(chosen),
        chosen_bytes=chosen_bytes,
        chosen=_Chosen(take(items, chosen), count_rows[chosen], segment_of[chosen]) if fits else None,
        reaching=len(reaching),
        cut_segments=segment_of[first_cut],
        next_counts=counts[first_cut],
        survey=survey,
        histogram=histogram,
        digest=shard.digest,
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


def _is_named(items: pa.Array, query: Query) -> Array:
    """Whether each item is one of the query's `containing`."""
    if query.containing is None:
        return np.zeros(len(items), bool)
    return np.asarray(pc.is_in(items, query.containing))
