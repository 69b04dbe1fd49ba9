import random
import subprocess
import sys

import numpy as np
import pytest

from freqpairs.kernels.baskets import digest, drop_repeats
from freqpairs.kernels.bitmap import Bitmap, add_to_buckets
from freqpairs.kernels.jit import index_type, offsets_of
from freqpairs.kernels.pairs import Matrix, PairCounter, SparseRows
from freqpairs.kernels.ranked import halve, rank_baskets, route
from freqpairs.kernels.selection import among_best_of_runs, best_of_runs, contenders
from tests import naive


def packed(baskets, ranks):
    codes = np.array([item for basket in baskets for item in basket], np.uint32)
    kept = np.empty(len(codes), index_type(ranks))
    offsets = drop_repeats(offsets_of(np.array(list(map(len, baskets))), np.int32), codes, ranks, kept)
    return offsets, kept[: offsets[-1]]


def ranked(baskets, ranks):
    """Each item is its own rank."""
    return rank_baskets(*packed(baskets, ranks), np.arange(ranks, dtype=np.uint32), np.ones(ranks, bool))[0]


def matrix(ranks, mirrored=False, count_type=np.uint32):
    return Matrix(np.zeros(ranks, int), np.full(ranks, ranks) if mirrored else np.arange(ranks), mirrored, count_type)


def as_dict(batches):
    entries = [
        entry
        for found in batches
        for entry in zip(
            found.partners.tolist(), found.rows.repeat(found.lengths).tolist(), found.counts.tolist(), strict=True
        )
    ]
    result = {(partner, row): count for partner, row, count in entries}
    assert len(result) == len(entries)
    return result


@pytest.mark.parametrize("items", [5, 60, 7000])  # dense rows, sparse rows, and ranks past 16 bits
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("owners", [1, 3])
def test_routed_baskets_count_as_the_naive_method(items, mirrored, owners):
    baskets, ranks = naive.random_baskets(items + owners, items=items), 10 * items
    copies = route(ranked(baskets, ranks), np.arange(ranks) % owners, owners, 1 << 30, whole=mirrored)
    found = []
    for owner, copy in enumerate(copies):
        rows = np.arange(owner, ranks, owners)
        found += PairCounter(matrix(ranks, mirrored), [copy], rows).count(rows, 2)
    expected = naive.pair_counts(baskets, 2)
    assert as_dict(found) == expected | ({(b, a): count for (a, b), count in expected.items()} if mirrored else {})


@pytest.mark.parametrize("seed", range(3))
def test_partial_counts_add_to_baskets(seed):
    baskets, rows = naive.random_baskets(seed), np.arange(600)
    partials = [
        found.narrowed()
        for part in (baskets[:100], baskets[100:200])
        for found in PairCounter(matrix(600), [ranked(part, 600)], rows).count(rows)
    ]
    counter = PairCounter(matrix(600), [ranked(baskets[200:], 600)], rows, partials)
    assert as_dict(counter.count(rows, 3)) == naive.pair_counts(baskets, 3)


@pytest.mark.parametrize(("each", "count_type"), [(2**30 + 5, np.uint32), (2**32 - 1, np.uint64)])
def test_counts_past_31_and_32_bits(each, count_type):
    partial = SparseRows(np.uint32([1]), np.uint32([1]), np.uint16([0]), np.uint32([each]))
    counter = PairCounter(matrix(2, count_type=count_type), [ranked([[0, 1]], 2)], np.arange(2), [partial] * 3)
    assert as_dict(counter.count(np.arange(2), 2**31)) == {(0, 1): 3 * each + 1}


def test_output_comes_in_bounded_batches():
    rows = np.arange(1500)
    batches = list(PairCounter(matrix(1500), [ranked([rows.tolist()], 1500)], rows).count(rows))
    assert len(batches) > 1
    assert sum(len(found.counts) for found in batches) == 1500 * 1499 // 2


@pytest.mark.parametrize("buckets", [1, 50, 20_000])
def test_the_bitmap_keeps_every_frequent_pair(buckets):
    baskets, rows = naive.random_baskets(buckets), np.arange(600)
    [found] = PairCounter(matrix(600), [ranked(baskets, 600)], rows).count(rows)
    totals = np.zeros(buckets, np.uint8)
    add_to_buckets(totals, found, 5)
    kept = as_dict([Bitmap(np.packbits(totals >= 5, bitorder="little"), buckets).filter(found)])
    frequent = naive.pair_counts(baskets, 5)
    assert frequent.items() <= kept.items()
    assert (len(kept) < 1.5 * len(frequent)) == (buckets == 20_000)


def test_the_digest_sees_baskets_but_no_order():
    def of(*baskets):
        return digest(*packed(baskets, 4), np.uint64([11, 222, 3333, 44444]))

    assert of([0, 1], [2, 3]) == of([3, 2], [1, 0]) != of([0, 2], [1, 3])


def test_best_of_runs_breaks_ties():
    groups, scores, ties = np.array([4, 4, 4, 1, 1]), np.array([1.0, 2.0, 2.0, 0.0, np.inf]), np.array([0, 9, 3, 0, 0])
    assert best_of_runs(groups, scores, ties, 2).tolist() == [2, 1, 4, 3]


def test_kernels_never_import_spark():
    modules = "import freqpairs.kernels.bitmap, freqpairs.kernels.ranked, freqpairs.kernels.tokens"
    subprocess.run([sys.executable, "-c", f"{modules}, sys; assert 'pyspark' not in sys.modules"], check=True)


@pytest.mark.parametrize("ranks", [150, 70_000])
@pytest.mark.parametrize("mirrored", [False, True])
def test_prefixes_of_every_length_around_a_line(ranks, mirrored):
    rng = random.Random(ranks)
    items = rng.sample(range(ranks), 150)
    baskets, rows = [rng.sample(items, length) for length in range(140)], np.sort(items)
    found = PairCounter(matrix(ranks, mirrored), [ranked(baskets, ranks)], rows).count(rows)
    expected = naive.pair_counts(baskets)
    assert as_dict(found) == expected | ({(b, a): count for (a, b), count in expected.items()} if mirrored else {})


def test_a_basket_longer_than_the_kernels_buffer():
    rows = np.array([9998, 9999])
    found = PairCounter(matrix(10_000), [ranked([list(range(10_000))] * 2, 10_000)], rows).count(rows)
    assert as_dict(found) == {(partner, row): 2 for row in (9998, 9999) for partner in range(row)}


def test_each_segment_has_its_own_span_and_threshold():
    baskets = [[0, 1, 2], [0, 1], [3, 4, 5], [3, 5], [3, 5]]
    segments, rows = Matrix(np.repeat([0, 3], 3), np.arange(6), False, np.uint32), np.arange(6)
    found = PairCounter(segments, [ranked(baskets, 6)], rows).count(rows, np.repeat([2, 3], 3))
    assert as_dict(found) == {(0, 1): 2, (3, 5): 3}


@pytest.mark.parametrize(("min_count", "expected"), [(0, {(0, 2): 1}), (2**32 - 1, {}), (2**32 + 1, {})])
def test_thresholds_outside_the_range_of_counts(min_count, expected):
    rows = np.arange(3)
    assert as_dict(PairCounter(matrix(3), [ranked([[0, 2]], 3)], rows).count(rows, min_count)) == expected


def test_routing_measures_first_when_room_is_short():
    baskets, owner_of_rank = ranked(naive.random_baskets(1), 600), np.arange(600) % 7
    roomy = [copy.tolist() for copy in route(baskets, owner_of_rank, 7, 1 << 30, whole=False)]
    needed = sum(map(len, roomy))
    assert [copy.tolist() for copy in route(baskets, owner_of_rank, 7, needed, whole=False)] == roomy
    assert route(baskets, owner_of_rank, 7, needed - 1, whole=False) is None


def test_halves_share_an_edge():
    assert [half.tolist() for half in halve(ranked([[0, 1], [1, 2]], 3))] == [[3, 0, 1, 3], [3, 1, 2, 3]]


@pytest.mark.parametrize("most", [1, 2, 5, 100])
def test_selections_agree_with_sorting(most):
    rng = np.random.default_rng(most)
    groups, scores, ties = np.sort(rng.integers(0, 20, 400)), rng.integers(1, 9, 400), rng.permutation(400)
    runs = [np.flatnonzero(groups == group).tolist() for group in range(20)]
    best = [i for run in runs for i in sorted(run, key=lambda i: (-scores[i], ties[i]))[:most]]
    assert best_of_runs(groups, scores, ties, most).tolist() == best
    assert among_best_of_runs(groups, scores, ties, most).tolist() == sorted(best)

    unbeaten = [i for run in runs for i in run[::-1] if sum(scores[j] > scores[i] for j in run if j > i) < most]
    partners = np.arange(400)
    assert contenders(groups, partners, scores, 400 - partners, most).tolist() == unbeaten
    assert sorted(contenders(groups, partners, scores, partners, most).tolist()) == partners.tolist()
