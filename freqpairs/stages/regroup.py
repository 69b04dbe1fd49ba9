"""Bring together the rows of each basket, when the input has an item a row."""

import contextlib
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc
from pyspark import RDD

from freqpairs import limits
from freqpairs.errors import UsageError
from freqpairs.kernels.baskets import sort_by_group
from freqpairs.kernels.encoding import encode, hash_rows
from freqpairs.kernels.jit import offsets_of
from freqpairs.stages.rows import Baskets, Rows, concatenate, runs_within
from freqpairs.stages.runtime import Run, prepare_worker, whole_waves
from freqpairs.stages.tuning import Tuning

# More partitions would cut each block into crumbs. Past this, a partition spills instead.
MOST_WAVES = 32
SPILL_FILES = 16
# Rows that stay together through this many spills share one key, and cannot be parted.
DEEPEST_SPILL = 4


def regroup(run: Run, baskets: Baskets, slots: int, tuning: Tuning) -> RDD[Rows]:
    """Shuffle packed pieces by the hash of their keys. In the result, each row is a whole basket."""
    partitions = tuning.partitions or whole_waves(min(baskets.nbytes / tuning.regroup_bytes, MOST_WAVES * slots), slots)
    pieces = run.shuffle(baskets.rows.flatMap(lambda part: _scatter(part, partitions, seed=0)), partitions)
    return pieces.values().mapPartitions(partial(_gather, tuning=tuning))


def join_neighbours(rows: Rows) -> Rows:
    """Make one row of neighbours with the same key. Most exports list a basket's rows together."""
    if len(rows) < 2:
        return rows
    opens = np.zeros(len(rows) + 1, bool)
    opens[[0, -1]] = True
    for column in rows.basket_key:
        opens[1:-1] |= pc.not_equal(column[1:], column[:-1]).fill_null(True).to_numpy(zero_copy_only=False)
    bounds = np.flatnonzero(opens)
    if len(bounds) > 0.9 * len(rows):
        return rows
    return rows.with_keys_of(bounds[:-1], offsets=rows.offsets[bounds], codes=rows.codes, left_out=rows.left_out)


def _scatter(rows: Rows, ways: int, seed: int) -> Iterator[tuple[int, Rows]]:
    hashes = hash_rows(rows.basket_key, seed) >> np.uint64(32)
    order, bounds = sort_by_group((hashes * np.uint64(ways) >> np.uint64(32)).astype(np.uint32), ways)
    rows = rows.compacted()
    filled = np.flatnonzero(np.diff(bounds)).tolist() or [0]
    for way in filled:
        piece = rows.take(order[bounds[way] : bounds[way + 1]]).compacted()
        yield way, replace(piece, left_out=rows.left_out) if way == filled[0] else piece


def _gather(pieces: Iterable[Rows], tuning: Tuning, depth: int = 0) -> Iterator[Rows]:
    prepare_worker()
    held, size, entries = [], 0, 0
    pieces = iter(pieces)
    for piece in pieces:
        held.append(piece)
        size, entries = size + piece.nbytes, entries + len(piece.codes)
        if depth == DEEPEST_SPILL and entries > limits.BASKET_ROWS:
            raise UsageError(f"a basket has over {limits.BASKET_ROWS:,} rows, which is the limit. Check --basket-col")
        if size > tuning.regroup_bytes * 3 // 2 and depth < DEEPEST_SPILL and len(held) > SPILL_FILES:
            yield from _spill(held, pieces, tuning, depth + 1)
            return
    if held:
        rows = concatenate(held)
        held.clear()
        yield from _whole_baskets(rows, tuning.block_items)


def _spill(held: list[Rows], rest: Iterator[Rows], tuning: Tuning, depth: int) -> Iterator[Rows]:
    """The partition is larger than guessed: cut it by key again, on the local disk."""
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(SPILL_FILES)]
        written = [0] * SPILL_FILES
        while (rows := held.pop() if held else next(rest, None)) is not None:
            for way, piece in _scatter(rows, SPILL_FILES, seed=depth):
                pickle.dump(piece, files[way], pickle.HIGHEST_PROTOCOL)
                written[way] += 1
        for file, count in zip(files, written, strict=True):
            file.seek(0)
            yield from _gather((pickle.load(file) for _ in range(count)), tuning, depth)


def _whole_baskets(rows: Rows, block_items: int) -> Iterator[Rows]:
    baskets, firsts = encode(*rows.basket_key)
    order, bounds = sort_by_group(baskets, len(firsts))
    sizes = np.bincount(baskets, np.diff(rows.offsets), len(firsts)).astype(np.int64)
    for start, stop in runs_within(offsets_of(sizes), block_items):
        block = rows.take(order[bounds[start] : bounds[stop]], joined_at=bounds[start : stop + 1] - bounds[start])
        yield replace(block, left_out=rows.left_out) if start == 0 else block
