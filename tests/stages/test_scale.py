"""Inputs that are large in one way: ties, segments, long text, dense baskets, and each limit."""

import random
from unittest import mock

import numpy as np
import pyarrow as pa
import pytest

import freqpairs
from freqpairs import limits
from freqpairs.analysis import profile
from freqpairs.stages import items, regroup, top
from freqpairs.stages.lookalikes import hashes_at_a_glance
from freqpairs.stages.sorting import order_by, places
from tests import naive
from tests.stages.test_engine import arrays, mined


def tied_baskets(seed):
    """A few real pairs among items that all occur equally often, some of them always beside one common item."""
    rng = random.Random(seed)
    ids, times = [f"i{number}" for number in rng.sample(range(10**5), 4000)], rng.choice([1, 1, 2])
    baskets = [ids[start : start + rng.randint(1, 4)] for start in range(0, len(ids), 4)]
    baskets = [[*basket, "common"] if seed % 2 and rng.random() < 0.5 else basket for basket in baskets]
    return baskets * times + [["x", "y"], ["y", "z"]] * 5


@pytest.mark.parametrize("seed", range(8))
def test_a_tie_is_settled_without_the_items_in_it(monkeypatch, seed):
    monkeypatch.setattr(top, "MANY_TIED", 0)
    baskets = tied_baskets(seed)
    with freqpairs.mine(arrays(baskets), top=7, partitions=seed % 3 + 1, task_memory="64k") as result:
        found = {(row["item_a"], row["item_b"]): row["pair_count"] for row in result.pairs.to_pylist()}
        assert found == naive.top_pairs(naive.pair_counts(baskets), 7)
        assert result.summary.frequent_items == len(naive.item_counts(baskets))


def test_more_tied_items_than_may_be_frequent(backend, source, monkeypatch, save):
    monkeypatch.setattr(top, "MANY_TIED", 0)
    monkeypatch.setattr(limits, "FREQUENT_ITEMS", 2400)
    baskets = tied_baskets(0)
    assert len(naive.item_counts(baskets)) > limits.FREQUENT_ITEMS
    expected = naive.top_pairs(naive.pair_counts(baskets), 5)
    assert mined(source(save("b.dat", naive.as_lines(baskets))), top=5) == expected


@pytest.mark.parametrize("options", [{}, {"min_lift": 900}])
def test_ties_in_segments_and_under_filters(monkeypatch, options):
    monkeypatch.setattr(top, "MANY_TIED", 0)
    segments = {"a": tied_baskets(1), "b": tied_baskets(2), None: [["p", "q"]], "c": [["lone"]]}
    table = pa.Table.from_pylist([{"shop": name, "items": each} for name, own in segments.items() for each in own])
    rows = freqpairs.mine(table, segment_col="shop", top=6, **options).pairs.to_pylist()
    for name, baskets in segments.items():
        counts, least = naive.item_counts(baskets), options.get("min_lift", 0)
        pairs = naive.pair_counts(baskets).items()
        passing = {(a, b): n for (a, b), n in pairs if n * len(baskets) >= least * counts[a] * counts[b]}
        found = {(row["item_a"], row["item_b"]): row["pair_count"] for row in rows if row["shop"] == name}
        assert found == naive.top_pairs(passing, 6)


def test_the_limit_on_frequent_items_is_exact_however_they_fall_into_shards(monkeypatch):
    table = pa.table({"shop": range(3000), "items": [["a", "b"]] * 3000})
    monkeypatch.setattr(limits, "FREQUENT_ITEMS", 6000)
    assert freqpairs.mine(table, segment_col="shop", min_count=1, partitions=70).summary.pairs == 3000
    monkeypatch.setattr(limits, "FREQUENT_ITEMS", 5999)
    with pytest.raises(freqpairs.UsageError, match="6,000 items are frequent, and the limit is 5,999"):
        freqpairs.mine(table, segment_col="shop", min_count=1, partitions=70)


@pytest.mark.parametrize(
    ("limit", "size", "words"),
    [
        ("FREQUENT_TEXT_BYTES", 9, "MB of text"),
        ("BASKET_ITEMS", 3, "has 3 items"),
        ("BASKET_FREQUENT_ITEMS", 3, "3 frequent items"),
    ],
)
def test_input_at_a_limit_passes_and_above_it_is_refused(monkeypatch, limit, size, words):
    table = arrays([["egg", "jam", "tea"]])
    monkeypatch.setattr(limits, limit, size)
    assert len(mined(table, min_count=1)) == 3
    monkeypatch.setattr(limits, limit, size - 1)
    with pytest.raises(freqpairs.UsageError, match=words):
        mined(table, min_count=1)


def test_long_text_is_written_in_tables_that_fit_a_task():
    baskets = [[f"{item:>3000}" for item in basket] for basket in naive.random_baskets(1, count=60)]
    table = pa.table({"shop": ["s" * 3000] * len(baskets), "items": baskets})
    result = freqpairs.mine(table, segment_col="shop", min_count=1, task_memory="1m")
    tables = result._answer.rows.tables.collect()
    assert max(each.nbytes for each in tables) < 100_000 < sum(each.nbytes for each in tables) / 10
    assert {(row["item_a"], row["item_b"]): row["pair_count"] for row in result.pairs.to_pylist()} == naive.pair_counts(
        baskets
    )


@pytest.mark.parametrize("command", [freqpairs.mine, freqpairs.rules, freqpairs.recommend])
def test_rows_are_sorted_alike_in_one_range_or_many(backend, source, command):
    baskets = naive.as_text(naive.random_baskets(2))
    table = pa.table({"shop": [number % 3 or None for number in range(len(baskets))], "items": baskets})
    with command(source(table), segment_col="shop", min_count=1, task_memory="32k", partitions=2) as result:
        assert len(result.to_arrow()) > 1000
        assert result.to_arrow().equals(result.head(10**6))


@pytest.mark.parametrize("seed", range(4))
def test_orders(seed):
    rng = random.Random(seed)
    start = "shared " * (seed % 2)
    texts = list({start + "".join(rng.choices("ab\0é", k=rng.randint(0, 14))) for _ in range(500)})
    assert places(pa.array(texts)).tolist() == [sorted(texts).index(text) for text in texts]
    keys = [np.array([rng.randrange(-size, size) for _ in range(300)]) for size in (2, 1 << 20 * seed, 1 << 40)]
    assert order_by(keys).tolist() == sorted(range(300), key=lambda row: [key[row] for key in keys])


@pytest.mark.parametrize("seed", range(3))
def test_a_profile_that_is_dear_counts_down_only_until_it_can_suggest(monkeypatch, seed):
    baskets = naive.random_baskets(seed, count=1500, items=400, longest=60)
    whole = freqpairs.profile(arrays(baskets)).shape
    monkeypatch.setattr(profile, "CHEAP_WORK", 0)
    monkeypatch.setattr(profile, "CHEAP_WORK_FOR_AN_ITEM", 0.1)
    capped, counts = freqpairs.profile(arrays(baskets)).shape, naive.pair_counts(baskets)
    assert capped.suggested_min_count == whole.suggested_min_count
    for rung in capped.ladder:
        expected = sum(count >= rung.min_count for count in counts.values())
        assert rung.pairs == expected or (rung.pairs is None and rung.min_count < capped.suggested_min_count)


@pytest.mark.parametrize("seed", range(12))
def test_rows_in_order_of_their_key_need_no_shuffle_unless_a_basket_recurs(monkeypatch, seed):
    rng, scattered, scatter = random.Random(seed), [], regroup._scatter
    monkeypatch.setattr(regroup, "_scatter", lambda *given, **more: scattered.append(1) or scatter(*given, **more))
    baskets = [[*basket, 1, 2] for basket in naive.random_baskets(seed, count=400, longest=5)]
    baskets[200] += range(150)  # it spans several blocks
    rows = [(key, item) for key, basket in enumerate(baskets) for item in basket]
    if recurs := seed % 3 > 0:  # in a run that is in order by itself, or as a lone stray row
        again = [(key, item) for key in rng.sample(range(390), 1) for item in (7, 8, 9)[: seed % 3]]
        rows += again
        baskets[again[0][0]] += [item for _, item in again]
    keys, values = zip(*rows, strict=True)
    table = pa.table({"key": pa.array(keys).cast("string" if seed % 2 else "int64"), "item": values})
    options = {"basket_col": "key", "item_col": "item", "min_count": 1, "partitions": seed % 4 + 1}
    assert mined(table, task_memory="96k" if seed < 6 else "256m", **options) == naive.pair_counts(baskets)
    assert bool(scattered) == recurs


@pytest.mark.parametrize("collide", [False, True])
def test_long_rare_items_are_counted_exactly_whatever_their_hashes(backend, source, monkeypatch, tmp_path, collide):
    count_partition, witness = items._count_partition, tmp_path / "collided"

    def colliding_hashes(texts):
        witness.touch()
        return hashes_at_a_glance(texts) & np.uint64(0x3F << 58)

    def count_with_collisions(*arguments, **keywords):
        """This travels with the task, so the patch is made in Spark's worker."""
        with mock.patch("freqpairs.stages.items.hashes_at_a_glance", colliding_hashes):
            return list(count_partition(*arguments, **keywords))

    if collide and backend == "spark":
        monkeypatch.setattr(items, "_count_partition", count_with_collisions)
    elif collide:
        monkeypatch.setattr(items, "hashes_at_a_glance", colliding_hashes)
    baskets = [[f"{item:x>90}" for item in basket] for basket in naive.random_baskets(5, count=400, items=3000)]
    baskets += [["Y" * 90], ["y" * 90]]
    with freqpairs.mine(source(arrays(baskets)), min_count=3, task_memory="256k", partitions=3) as result:
        found = {(row["item_a"], row["item_b"]): row["pair_count"] for row in result.to_arrow().to_pylist()}
        assert (found, result.summary.items) == (naive.pair_counts(baskets, 3), len(naive.item_counts(baskets)))
        assert "letter case" in result.summary.notices[0]
    assert witness.exists() == collide
