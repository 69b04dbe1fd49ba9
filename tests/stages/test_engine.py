"""Seeded property tests: every way of counting gives what the naive method gives."""

import datetime
import random
from decimal import Decimal

import pyarrow as pa
import pytest
from chispa import assert_df_equality

import freqpairs
from freqpairs.stages import engine
from freqpairs.stages.plan import Plan
from tests import naive

PLANS = [{}, {"plan": "merge-counts"}, {"plan": "route-baskets"}, {"bitmap": True}, {"buckets": 7}]


def mined(data, **options):
    with freqpairs.mine(data, **options) as result:
        rows = result.head(10**6).to_pylist()
        assert result.summary.pairs == len(rows)
        return {(row["item_a"], row["item_b"]): row["pair_count"] for row in rows}


def arrays(baskets):
    return pa.table({"items": baskets})


@pytest.mark.parametrize("seed", range(10))
def test_plans_blocks_and_partitions(backend, source, save, seed):
    rng = random.Random(seed)
    baskets = naive.as_text(naive.random_baskets(seed, items=rng.choice([8, 60, 400])))
    tuning = {"task_memory": rng.choice(["2k", "16k", "256m"]), "partitions": rng.choice([None, 1, 3, 5])}
    min_count = rng.choice([1, 2, 5])
    if seed % 2:
        data = source(save("baskets.dat", naive.as_lines(baskets)))
    else:
        rows = [(key // 7, key % 7, item) for key, basket in enumerate(baskets) for item in basket]
        rng.shuffle(rows)
        path = save("rows.csv", naive.as_lines([("shop", "order", "item"), *rows], ","))
        data, tuning = source(path), tuning | {"basket_col": ["shop", "order"], "item_col": "item"}
    assert mined(data, min_count=min_count, **PLANS[seed // 2], **tuning) == naive.pair_counts(baskets, min_count)


@pytest.mark.parametrize(("head", "uses_table"), [(0, False), (1, False), (20, False), (20, True)])
def test_a_merged_head_with_a_routed_tail(backend, source, monkeypatch, head, uses_table):
    monkeypatch.setattr(engine, "choose_plan", lambda *_: Plan("route-baskets", head, 3, uses_table=uses_table))
    baskets = naive.random_baskets(head)
    assert mined(source(arrays(baskets)), min_count=2, task_memory="4k") == naive.pair_counts(baskets, 2)


def test_columns_and_measures(spark):
    rows = [(1, "tea"), (1, "jam"), (1, "jam"), (2, "tea"), (2, "jam"), (3, "tea"), (4, "egg"), (None, "x"), (5, "")]
    orders = spark.createDataFrame(rows, "order int, product string")
    with freqpairs.mine(orders, basket_col="order", item_col="product", min_support="50%") as result:
        schema = "item_a string, item_b string, pair_count long, count_a long, count_b long, "
        schema += "support double, confidence_ab double, confidence_ba double, lift double"
        assert_df_equality(
            result.pairs, spark.createDataFrame([("jam", "tea", 2, 2, 3, 0.5, 1.0, 2 / 3, 4 / 3)], schema)
        )
        items = spark.createDataFrame(
            [("tea", 3, 0.75), ("jam", 2, 0.5)], "item string, item_count long, support double"
        )
        assert_df_equality(result.items, items)
        summary = result.summary
    assert (summary.baskets, summary.min_count, summary.items, summary.frequent_items) == (4, 2, 3, 2)
    assert summary.left_out == {"empty_baskets": 1, "empty_items": 1, "no_basket_key": 1, "repeated_items": 1}


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        ("int", -10, 9),
        ("string", " a", "a"),
        ("double", 0.0, 0.5),
        ("decimal(5,2)", Decimal("9.50"), Decimal("10.00")),
        ("date", datetime.date(2024, 1, 2), datetime.date(2024, 1, 10)),
        ("timestamp", datetime.datetime(2024, 1, 2, 3), datetime.datetime(2024, 1, 2, 3, 0, 0, 1)),
        ("timestamp_ntz", datetime.datetime(2024, 1, 2, 3), datetime.datetime(2024, 1, 10)),
        ("boolean", False, True),
        ("binary", b"\x00", b"\xff"),
    ],
)
def test_typed_items_keys_and_segments_keep_their_type_and_order(spark, kind, low, high):
    rows = [(low, low, [high, low, None]), (high, low, [low]), (high, low, [high]), (low, high, None)]
    frame = spark.createDataFrame(rows, f"key {kind}, part {kind}, items array<{kind}>")
    with freqpairs.mine(frame, basket_col="key", item_col="items", segment_col="part", top=5) as result:
        assert result.pairs.dtypes[:2] == [("part", kind), ("item_a", kind)]
        assert [row[:4] for row in result.pairs.collect()] == [(low, low, high, 2)]


@pytest.mark.parametrize(("top", "options"), [(1, {}), (37, {"bitmap": True}), (10**5, {"min_count": 3})])
def test_top(backend, source, top, options):
    baskets = naive.random_baskets(top)
    expected = naive.top_pairs(naive.pair_counts(baskets, options.get("min_count", 1)), top)
    assert mined(source(arrays(baskets)), top=top, **options) == expected


def test_top_looks_past_common_items_that_are_seldom_together(backend, source):
    baskets = [[item] for item in range(600)] * 6 + [[0, 1]] * 2 + [[1000, 1001]] * 4 + [[900, 2000]] * 2
    assert mined(source(arrays(baskets)), top=2) == {(1000, 1001): 4, (0, 1): 2}


def test_top_leaves_rare_items_uncounted():
    with freqpairs.mine(arrays(naive.random_baskets(1, count=2000, items=3000)), top=5) as result:
        assert result.summary.frequent_items < 20 < 2000 < result.summary.items


def test_agrees_with_fpgrowth(spark):
    from pyspark.ml.fpm import FPGrowth

    sets = [(sorted(set(basket)),) for basket in naive.random_baskets(3, count=200, longest=6)]
    baskets = spark.createDataFrame(sets, "items array<long>")
    itemsets = FPGrowth(itemsCol="items", minSupport=0.02).fit(baskets).freqItemsets.where("size(items) = 2")
    expected = itemsets.selectExpr("array_min(items) item_a", "array_max(items) item_b", "freq pair_count")
    assert expected.count() > 20
    with freqpairs.mine(baskets, item_col="items", min_support=0.02) as result:
        assert_df_equality(result.pairs.select(expected.columns), expected, ignore_row_order=True, ignore_nullable=True)


def test_the_summary_says_what_the_bitmap_pruned(backend, source):
    with freqpairs.mine(source(arrays(naive.random_baskets(4))), min_count=10, buckets=5000) as result:
        bitmap = result.summary.bitmap
        assert result.summary.plan == "merge-counts"
        assert 0.9 * result.summary.pairs < bitmap["frequent_buckets"] < bitmap["buckets"] == 5000
        assert bitmap["partial_counts"] / 2 < bitmap["pruned_partial_counts"] < bitmap["partial_counts"]


def test_a_huge_basket_of_rare_items(save):
    path = save("bot.dat", naive.as_lines([range(100_000), [1, 2], [2, 1, 3]]))
    assert mined(path, min_count=3) == {("1", "2"): 3}
