"""Sums beside the count agree with a naive loop, on every plan and however the rows lie."""

import random
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest

from freqpairs.backends.local import LocalBackend
from freqpairs.errors import UsageError
from freqpairs.kernels import pair_sums
from freqpairs.kernels.jit import offsets_of
from freqpairs.measures.sums import WEIGHT_UNIT, Sum
from freqpairs.spark import launch
from freqpairs.stages import engine as engine_module
from freqpairs.stages.engine import Engine
from freqpairs.stages.frequent import Threshold
from freqpairs.stages.items import Query
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.plan import Plan
from freqpairs.stages.rows import Baskets, Rows
from freqpairs.stages.split import marked
from freqpairs.stages.timeline import whole_baskets
from freqpairs.stages.top import top_rounds
from freqpairs.stages.tuning import Tuning
from tests import naive

PLANS = [{}, {"plan": "merge-counts"}, {"plan": "route-baskets"}, {"bitmap": True, "buckets": 500}]
SUMS = [list(Sum), [Sum.WEIGHT], [Sum.MARKED], [Sum.PARTNER_VALUE], [Sum.MARKED, Sum.MARKED_ROW_VALUE]]


def random_lines(seed, segments=1, items=60):
    """Each line is a key, a segment, an item and a value. The baskets whose keys divide by 3 get marked."""
    rng = random.Random(seed)
    baskets = [*naive.random_baskets(seed, count=150, items=items), range(70)]
    # Values that fit 32 bits are held in those, so all blocks, some or none may be narrow.
    wide_keys = [0, 1, len(baskets)][seed % 3]
    lines = [
        (key, key % segments, item, rng.randint(-(10**9), 10**9) * (1000 if key < wide_keys else 1))
        for key, basket in enumerate(baskets)
        for item in [*basket, *list(basket)[: key % 2]]
    ]
    rng.shuffle(lines)
    return lines


def engine_of(backend, lines, tuning, *, segmented=False):
    def rows_of(part):
        keys, segments, items, values = zip(*part, strict=True)
        encoded = pa.array(items).dictionary_encode()
        offsets = offsets_of(np.ones(len(part), int), np.int32)
        rows = Rows(offsets, np.asarray(encoded.indices).astype(np.uint32), encoded.dictionary, (pa.array(keys),))
        return replace(rows, segment=pa.array(segments) if segmented else None, values=np.array(values, np.int64))

    blocks = [rows_of(lines[start : start + 100]) for start in range(0, len(lines), 100)]
    baskets = whole_baskets(backend, Baskets(backend.parallelize([blocks[::2], blocks[1::2]]), True, 10**4), tuning)
    return Engine(backend, marked(baskets, lambda rows: np.asarray(rows.keys[0]) % 3 == 0), tuning, None)


def naive_baskets(lines):
    baskets = defaultdict(Counter)
    for key, segment, item, value in lines:
        baskets[segment, key][item] += value
    return [(segment, key % 3 == 0, values) for (segment, key), values in baskets.items()]


def naive_sums(lines, min_count, names):
    totals = defaultdict(Counter)
    for segment, mark, values in naive_baskets(lines):
        for row, partner in permutations(values, 2):
            totals[segment, row, partner].update(
                count=1,
                weight=WEIGHT_UNIT // (len(values) - 1),
                marked=int(mark),
                row_value=values[row],
                partner_value=values[partner],
                marked_row_value=mark * values[row],
                marked_partner_value=mark * values[partner],
            )
    return {
        pair: [sums[name] for name in ["count", *names]] for pair, sums in totals.items() if sums["count"] >= min_count
    }


def as_dict(counted, names):
    items = counted.items.value
    pairs = Pairs.concatenate(counted.pairs.collect())
    if not counted.mirrored:
        pairs = pairs.turned(np.arange(len(pairs)) % 2 == 0)
        pairs = Pairs.concatenate([pairs, Pairs.none(), pairs.swapped()])
    ids = np.asarray(items.items)
    keys = zip(
        items.segment_of[pairs.rows].tolist(), ids[pairs.rows].tolist(), ids[pairs.partners].tolist(), strict=True
    )
    return dict(zip(keys, np.stack([pairs.counts, *map(pairs.sum, names)], axis=1).tolist(), strict=True))


def check_sums(backend, seed, tuning):
    rng = random.Random(seed)
    segments, min_count, names = rng.choice([1, 3]), rng.choice([1, 3]), SUMS[seed % 5]
    lines = random_lines(seed, segments, rng.choice([8, 60, 2000]))
    engine = engine_of(backend, lines, tuning, segmented=segments > 1)
    items = engine.items(Query(Threshold(min_count)))
    for mirrored in (False, True):
        assert as_dict(engine.pairs(items, mirrored=mirrored, sums=names), names) == naive_sums(lines, min_count, names)


@pytest.fixture
def local():
    return LocalBackend()


@pytest.mark.parametrize("seed", range(20))
def test_sums_on_every_plan(local, seed):
    task_bytes = [2 << 10, 16 << 10, 256 << 20][seed % 3]
    check_sums(local, seed, Tuning(task_bytes, partitions=seed % 7 or None, **PLANS[seed % 4]))


@pytest.mark.parametrize("seed", [0, 1])
def test_sums_from_a_merged_head_and_a_routed_tail(backend, on_spark, request, monkeypatch, seed):
    monkeypatch.setattr(engine_module, "choose_plan", lambda *_: Plan("route-baskets", 4, 2))
    running = launch.backend_of(request.getfixturevalue("spark")) if on_spark else LocalBackend()
    check_sums(running, seed, Tuning(16 << 10, partitions=2))
    running.release()


@pytest.mark.parametrize("seed", range(8))
def test_sums_that_are_added_up_in_a_table(local, monkeypatch, seed):
    monkeypatch.setattr("freqpairs.kernels.pair_table.BATCH", [1, 50, 1 << 19][seed % 3])
    plan = Plan("route-baskets", [4, 10_000][seed % 2], 3, uses_table=True)
    monkeypatch.setattr(engine_module, "choose_plan", lambda *_: plan)
    check_sums(local, seed, Tuning(4 << 10, partitions=2, bitmap=seed == 7))


@pytest.mark.parametrize("seed", range(3))
def test_counts_too_large_to_share_a_word(local, monkeypatch, seed):
    monkeypatch.setattr(pair_sums, "_LARGEST_ADDENDS", dict.fromkeys([Sum.WEIGHT, Sum.MARKED], 1 << 62))
    check_sums(local, seed, Tuning(16 << 10, **PLANS[seed]))


def test_sums_of_the_top_pairs_and_of_named_items(local):
    lines, names = random_lines(1, items=2000), list(Sum)
    engine = engine_of(local, lines, Tuning(1 << 20))
    expected = naive_sums(lines, 1, names)
    *_, final = top_rounds(engine, Query(Threshold()), 9, lambda _, pairs: pairs, names)
    top = as_dict(final.counted, names)
    assert len(top) == 18
    assert top == {pair: expected[pair] for pair in top}
    items = engine.items(Query(Threshold(), containing=pa.array([3, 10])))
    named = {pair: sums for pair, sums in expected.items() if {3, 10} & set(pair[1:])}
    assert as_dict(engine.pairs(items, sums=names), names) == named


@pytest.mark.parametrize("segments", [1, 4])
def test_item_counts_and_totals_of_each_side(local, segments):
    lines = random_lines(2, segments)
    engine = engine_of(local, lines, Tuning(8 << 10), segmented=segments > 1)
    items = engine.items(Query(Threshold(2))).frequent
    baskets = naive_baskets(lines)
    marked_baskets = [(segment, mark, values) for segment, mark, values in baskets if mark]
    counts = Counter((segment, item) for segment, _, values in marked_baskets for item in values)
    keys = zip(items.segment_of.tolist(), items.items.to_pylist(), strict=True)
    assert items.marked_counts.tolist() == [counts[key] for key in keys]
    assert engine.census.marked_lengths == Counter(len(values) for _, _, values in marked_baskets)
    for totals, side in [(items.totals, baskets), (items.marked_totals, marked_baskets)]:
        for number in range(segments):
            sizes = [len(values) for segment, _, values in side if segment == number]
            assert [column[number] for column in totals] == [len(sizes), sum(sizes), sum(n * (n - 1) for n in sizes)]


def test_values_are_exact_up_to_the_limit_and_refused_beyond_it(local):
    lines = [(1, 0, 5, -(1 << 62)), (2, 0, 5, 2 - (1 << 62)), (1, 0, 6, 1), (2, 0, 6, 0)]
    engine = engine_of(local, lines, Tuning(1 << 20))
    counted = engine.pairs(engine.items(Query(Threshold())), sums=[Sum.ROW_VALUE])
    assert as_dict(counted, [Sum.ROW_VALUE]) == {(0, 5, 6): [2, 2 - (1 << 63)], (0, 6, 5): [2, 1]}
    with pytest.raises(UsageError, match="overflow"):
        engine_of(local, [*lines, (2, 0, 6, 1)], Tuning(1 << 20))
