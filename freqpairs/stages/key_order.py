"""Find out whether the rows are in order of their key, as most exports are, and so need no shuffle.

Only the first and the last basket of a block can then have rows in another block.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.backends.base import Data
from freqpairs.stages.rows import Baskets, Rows
from freqpairs.stages.tuning import Tuning


class _OutOfOrder(Exception):
    """Stops the survey of a large input at the first sign that it is not in order."""


class KeyOrder(NamedTuple):
    blocks: Data[Rows]  # These are cached if the survey read them all.
    ends: list[Rows] | None  # Each block's first and last row, or None unless all other rows are whole baskets.


def survey_order(baskets: Baskets, tuning: Tuning) -> KeyOrder:
    """Read and cache the rows, and check their order. This is for a backend on which caching costs nothing.

    On a large input it gives up if a partition does not even begin in order. That input is then read again from its
    start, rather than held twice.
    """
    blocks = baskets.rows
    is_large = baskets.nbytes > tuning.regroup_bytes
    cached = (blocks.map_partitions(_unless_out_of_order) if is_large else blocks).cache()
    try:
        ends = cached.flat_map(_ends).collect()
    except _OutOfOrder:
        return KeyOrder(blocks, None)
    ordered_ends = [each for each in ends if each is not None]
    if len(ordered_ends) < len(ends) or sum(len(each.codes) for each in ordered_ends) > tuning.block_items:
        return KeyOrder(cached, None)
    spans = sorted((_sort_key(each.keys[0][0]), _sort_key(each.keys[0][-1])) for each in ordered_ends)
    overlap = any(last > first for (_, last), (first, _) in itertools.pairwise(spans))
    return KeyOrder(cached, None if overlap else ordered_ends)


def without_ends(rows: Rows) -> Rows:
    return replace(rows.take(np.arange(1, len(rows) - 1)), counters=rows.counters)


def _ends(rows: Rows) -> Iterator[Rows | None]:
    """Yield the block's first and last row, or None if it is out of order. An empty block yields nothing."""
    if not len(rows):
        return
    if _is_in_order(rows):
        yield rows.take(np.unique([0, len(rows) - 1])).compacted()
    else:
        yield None


def _unless_out_of_order(blocks: Iterable[Rows]) -> Iterator[Rows]:
    for number, rows in enumerate(blocks):
        if number == 0 and not _is_in_order(rows):
            raise _OutOfOrder
        yield rows


def _is_in_order(rows: Rows) -> bool:
    """Whether the first key column rises strictly. Shorter text comes first, so that numbers in text are in order."""
    keys = rows.keys[0]
    if keys.type != pa.string() and not pa.types.is_integer(keys.type):
        return False
    rises = pc.less(keys[:-1], keys[1:])
    if keys.type == pa.string():
        lengths = pc.binary_length(keys)
        rises = pc.if_else(pc.equal(lengths[:-1], lengths[1:]), rises, pc.less(lengths[:-1], lengths[1:]))
    return not rises.false_count


def _sort_key(key: pa.Scalar) -> Any:
    """A Python value that sorts as `_is_in_order` compares."""
    value = key.as_py()
    return (len(value.encode()), value.encode()) if isinstance(value, str) else value
