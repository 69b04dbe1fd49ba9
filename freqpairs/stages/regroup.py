"""Bring together the rows of each basket, when the input has an item a row."""

import contextlib
import errno
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs import limits
from freqpairs.backends.base import Backend, Data
from freqpairs.errors import RunError, UsageError
from freqpairs.kernels.baskets import sort_by_group, sum_by_code
from freqpairs.kernels.encoding import encode, groups_of, hash_rows
from freqpairs.kernels.jit import Array, offsets_of
from freqpairs.stages.key_order import KeyOrder, survey_order, without_ends
from freqpairs.stages.rows import Baskets, Rows, concatenate, runs_within
from freqpairs.stages.tuning import Tuning

# More partitions would cut each block into very small pieces. Past this, a partition spills instead.
MOST_WAVES = 32
SPILL_FILES = 16
# Rows that stay together through this many spills share one key, and cannot be parted.
DEEPEST_SPILL = 4
# If fewer rows than this would be joined to their neighbours, copying the keys would not pay. A sample decides.
LEAST_SHARE_TO_JOIN = 0.1
SAMPLE_ROWS = 1 << 14

# This gives a folder for spills. It is None for a backend that keeps everything in memory.
Scratch = Callable[[], str] | None


def regroup(backend: Backend, baskets: Baskets, tuning: Tuning) -> Data[Rows]:
    """Shuffle packed pieces by the hash of their keys. In the result, each row is a whole basket."""
    cluster, scratch = backend.cluster, backend.scratch_folder
    blocks, ends = KeyOrder(baskets.rows, None) if scratch else survey_order(baskets, tuning)
    if ends is None:
        wanted = min(baskets.nbytes / tuning.regroup_bytes, MOST_WAVES * cluster.slots)
        partitions = tuning.partitions or cluster.whole_waves(wanted)
        pieces = blocks.flat_map(lambda rows: _scatter(rows, partitions, seed=0))
    else:
        # The rows are in order, so whole blocks are merely dealt out to the partitions in turn.
        partitions = tuning.partitions or cluster.slots
        pieces = blocks.map_numbered(lambda first, each: ((n % partitions, rows) for n, rows in enumerate(each, first)))
    release = None if blocks is baskets.rows else blocks.uncache

    def gather(partition: int, arrived: Iterable[Rows]) -> Iterator[Rows]:
        if release:
            release()  # The shuffle has the rows now, and frees them as they are read.
        if ends is None:
            yield from _gather(arrived, tuning, scratch)
            return
        yield from map(without_ends, arrived)
        if partition == 0:
            yield from _gather(ends, tuning, scratch)

    return pieces.shuffle(partitions).map_numbered(gather)


def run_starts(columns: Sequence[pa.Array]) -> Array:
    """Whether each row differs from the one above it. A null differs from everything."""
    starts = np.zeros(len(columns[0]), bool)
    if not len(starts):
        return starts
    starts[0] = True
    for column in columns:
        starts[1:] |= pc.not_equal(column[1:], column[:-1]).fill_null(True).to_numpy(zero_copy_only=False)
    return starts


def join_neighbours(rows: Rows) -> Rows:
    """Make one row of neighbours with the same key. Most exports list a basket's rows together."""
    if len(rows) < 2:
        return rows
    if _share_of_repeats(rows.basket_key) < LEAST_SHARE_TO_JOIN:
        return rows
    bounds = np.append(np.flatnonzero(run_starts(rows.basket_key)), len(rows))
    return rows.with_keys_of(bounds[:-1], offsets=rows.offsets[bounds])


def _share_of_repeats(columns: Sequence[pa.Array]) -> float:
    """Estimate the share of rows that equal the one above, from a run of rows in the middle."""
    start = max(0, (len(columns[0]) - SAMPLE_ROWS) // 2)
    return 1 - float(run_starts([column.slice(start, SAMPLE_ROWS) for column in columns]).mean())


def _scatter(rows: Rows, ways: int, seed: int) -> Iterator[tuple[int, Rows]]:
    """Cut the rows into pieces by the hash of their keys. There is always a first piece, which has the counters."""
    order, bounds = sort_by_group(groups_of(hash_rows(rows.basket_key, seed), ways), ways)
    filled = np.flatnonzero(np.diff(bounds)).tolist() or [0]
    for way in filled:
        piece = rows.take(order[bounds[way] : bounds[way + 1]]).compacted()
        yield way, replace(piece, counters=rows.counters) if way == filled[0] else piece


def _gather(pieces: Iterable[Rows], tuning: Tuning, scratch: Scratch, depth: int = 0) -> Iterator[Rows]:
    """Join the rows of each key. Pieces that are too many for a task are spilled, and joined a part at a time."""
    held = []
    size = entries = 0
    pieces = iter(pieces)
    for piece in pieces:
        held.append(piece)
        size += piece.nbytes
        entries += len(piece.codes)
        if depth == DEEPEST_SPILL and entries > limits.BASKET_ROWS:
            raise UsageError(f"a basket has over {limits.BASKET_ROWS:,} rows, which is the limit. Check --basket-col")
        # A partition that is larger than guessed is cut by key again.
        if size > tuning.regroup_bytes * 3 // 2 and depth < DEEPEST_SPILL and len(held) > SPILL_FILES:
            parts = (part for rows in _drained(held, pieces) for part in _scatter(rows, SPILL_FILES, seed=depth + 1))
            for share in _on_disk(parts, scratch()) if scratch else _in_memory(parts):
                yield from _gather(share, tuning, scratch, depth + 1)
            return
    if held:
        rows = concatenate(held)
        held.clear()
        yield from _joined_by_key(rows, tuning.block_items)


def _drained(held: list[Rows], rest: Iterable[Rows] = ()) -> Iterator[Rows]:
    """Yield the held rows and then the rest. Each is taken off the list, so that its memory is freed after use."""
    while held:
        yield held.pop()
    yield from rest


def _in_memory(parts: Iterable[tuple[int, Rows]]) -> Iterator[Iterator[Rows]]:
    shares: list[list[Rows]] = [[] for _ in range(SPILL_FILES)]
    for way, piece in parts:
        shares[way].append(piece)
    return map(_drained, shares)


def _on_disk(parts: Iterable[tuple[int, Rows]], folder: str) -> Iterator[Iterator[Rows]]:
    try:
        with contextlib.ExitStack() as stack:
            files = [stack.enter_context(tempfile.TemporaryFile(dir=folder)) for _ in range(SPILL_FILES)]
            written = [0] * SPILL_FILES
            for way, piece in parts:
                pickle.dump(piece, files[way], pickle.HIGHEST_PROTOCOL)
                written[way] += 1
            for file, count in zip(files, written, strict=True):
                file.seek(0)
                yield (pickle.load(file) for _ in range(count))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise RunError(
            f"the disk of Spark's scratch folder {folder} is full. Free some space, or move it with SPARK_LOCAL_DIRS "
            "or spark.local.dir"
        ) from None


def _joined_by_key(rows: Rows, block_items: int) -> Iterator[Rows]:
    """Make one row of all those with the same key, and yield them in blocks of about `block_items` entries."""
    baskets, firsts = encode(*rows.basket_key)
    order, bounds = sort_by_group(baskets, len(firsts))
    if rows.has_one_entry_per_row:
        basket_offsets = bounds
    else:
        basket_offsets = offsets_of(sum_by_code(baskets, np.diff(rows.offsets), len(firsts)))
    for start, stop in runs_within(basket_offsets, block_items):
        block = rows.take(order[bounds[start] : bounds[stop]], joined_at=bounds[start : stop + 1] - bounds[start])
        yield replace(block, counters=rows.counters) if start == 0 else block
