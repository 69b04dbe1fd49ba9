"""A fixed, scattered share of the baskets: the same ones whatever their order, the partitions and the backend."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
import pyarrow as pa

from freqpairs.kernels.baskets import sort_by_group
from freqpairs.kernels.encoding import hash_rows
from freqpairs.kernels.jit import Array, offsets_of
from freqpairs.stages.rows import Baskets, Rows
from freqpairs.stages.sorting import places_in_runs
from freqpairs.stages.split import Split

# Regrouping hashes the keys too. With another seed, the share has nothing to do with the partitions.
SEED = 1009


def scattered(share: Fraction) -> Split:
    """It goes by a hash of each basket's key, and of its first time, which tells the sessions of one key apart."""
    bound = np.uint64(int(share * (1 << 64)))

    def is_chosen(rows: Rows) -> Array:
        return hash_rows([*rows.basket_key, pa.array(_first_times(rows))], SEED) < bound

    return is_chosen


def with_keys(baskets: Baskets) -> Baskets:
    """Give baskets that have no key one that does not depend on their order: their contents, and which copy they are.

    By contents alone, all copies of a basket would land on one side. To be numbered, they must meet in one task.
    """
    ways = max(1, baskets.rows.partitions)
    by_contents = baskets.rows.flat_map(partial(_keyed_by_contents, ways)).shuffle(ways)
    return baskets._replace(rows=by_contents.map_partitions(_with_copy_numbers))


def _keyed_by_contents(ways: int, rows: Rows) -> Iterator[tuple[int, Rows]]:
    # A sum does not depend on the order of a basket's items. It may wrap around.
    running_sums = offsets_of(hash_rows([rows.items]).take(rows.codes), np.uint64)
    sums = np.diff(running_sums.take(rows.offsets))
    contents = hash_rows([pa.array(sums), *rows.basket_key, pa.array(_first_times(rows))])
    rows = replace(rows, keys=(pa.array(contents),))
    order, bounds = sort_by_group((contents % np.uint64(ways)).astype(np.uint32), ways)
    for way in range(ways):
        chosen = order[bounds[way] : bounds[way + 1]]
        if way == 0:
            yield way, replace(rows.take(chosen).compacted(), counters=rows.counters)
        elif len(chosen):
            yield way, rows.take(chosen).compacted()


def _with_copy_numbers(partition: Iterable[Rows]) -> Iterator[Rows]:
    blocks = list(partition)
    if not blocks:
        return
    contents = np.concatenate([np.asarray(rows.keys[0]) for rows in blocks])
    order = np.argsort(contents)
    copy_numbers = np.empty(len(contents), np.int64)
    copy_numbers[order] = places_in_runs(contents[order])
    start = 0
    for rows in blocks:
        yield replace(rows, keys=(*rows.keys, pa.array(copy_numbers[start : start + len(rows)])))
        start += len(rows)


def _first_times(rows: Rows) -> Array:
    """It is 0 for a basket with no times."""
    first_times = np.zeros(len(rows), np.int64)
    if rows.times is not None:
        has_events = np.diff(rows.offsets) > 0
        first_times[has_events] = rows.times[rows.offsets[:-1][has_events]]
    return first_times
