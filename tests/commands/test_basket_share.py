"""The default ranking and `--trend` give the lists and scores of their plain definitions."""

import math
import random
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from itertools import permutations

import pyarrow as pa
import pytest

import freqpairs
from tests import naive

COLUMNS = {"item_col": "item", "basket_col": "order", "time_col": "at"}
PLANS = [{}, {"plan": "merge-counts"}, {"plan": "route-baskets", "task_memory": "8k"}, {"buckets": 300}]


def dated_baskets(seed, items=300, count=300):
    """Each basket has a day from 0 to 9. The last days favour other items."""
    baskets = [set(basket) for basket in naive.random_baskets(seed, count=count, items=items) if basket]
    rng = random.Random(seed)
    days = [9, *(rng.randrange(10) for _ in baskets[1:])]
    return [(day, {item + 20 * (day > 7) for item in basket}) for day, basket in zip(days, baskets, strict=True)]


def table_of(shops):
    rows = [
        {"shop": shop, "order": order, "at": datetime(2026, 1, 1) + timedelta(day), "item": item}
        for shop, baskets in shops.items()
        for order, (day, basket) in enumerate(baskets)
        for item in basket
    ]
    random.Random(0).shuffle(rows)
    return pa.Table.from_pylist(rows)


def naive_lists(dated, min_count, per_item, rank_by="basket_share", after=None, allowed=lambda a, b: True):
    """With `after`, the baskets of later days are the recent ones of a trend."""
    counts = Counter(item for _, basket in dated for item in basket)
    recent = Counter(item for day, basket in dated if after is not None and day > after for item in basket)
    occurrences, pace = counts.total(), recent.total() / counts.total()
    pairs, weights, lists = Counter(), Counter(), defaultdict(list)
    for _, basket in dated:
        for pair in permutations(basket, 2):
            pairs[pair] += 1
            weights[pair] += 720_720 // (len(basket) - 1)
    for (a, b), both in pairs.items():
        share = (weights[a, b] / 720_720 + 20 * counts[b] / occurrences) / (counts[a] + 20)
        score = share if rank_by == "basket_share" else both / counts[a]
        if both >= min_count and allowed(a, b):
            lists[a].append((b, score * math.sqrt((recent[b] + 1) / (counts[b] * pace + 1))))
    return {a: sorted(scored, key=lambda each: (-each[1], each[0]))[:per_item] for a, scored in lists.items()}


def lists_of(result, shop=None):
    lists = defaultdict(list)
    for row in result.to_arrow().to_pylist():
        if row.get("shop") == shop:
            lists[row["item"]].append((row["partner"], row["score"]))
    return lists


@pytest.mark.parametrize("seed", range(12))
def test_lists_and_scores_are_exact(seed):
    rng = random.Random(seed)
    dated = dated_baskets(seed, items=rng.choice([30, 300, 3000]))
    min_count, per_item = rng.choice([1, 2]), rng.choice([1, 4, 2000])
    options = {"min_count": min_count, "per_item": per_item, "trend": "2d" if seed % 3 else None, **PLANS[seed % 4]}
    result = freqpairs.recommend(table_of({"a": dated}), **COLUMNS, **options)
    assert result.summary.options["rank_by"] == "basket_share"
    assert lists_of(result) == naive_lists(dated, min_count, per_item, after=7 if seed % 3 else None)


@pytest.mark.slow
@pytest.mark.parametrize("rank_by", ["basket_share", "confidence"])
def test_each_segment_has_its_own_best_sellers_and_trend(backend, source, rank_by):
    shops = {"a": dated_baskets(1), "b": dated_baskets(2, count=40), "closed": [(0, {1, 2}), (1, {1, 2, 3})]}
    options = {"segment_col": "shop", "min_count": 1, "per_item": 3, "trend": "2d", "rank_by": rank_by}
    with freqpairs.recommend(source(table_of(shops)), **COLUMNS, **options) as result:
        for shop, dated in shops.items():
            assert lists_of(result, shop) == naive_lists(dated, 1, 3, rank_by, after=7)


def test_rules_on_partners_apply_before_the_cut():
    dated = dated_baskets(3)
    catalogue = pa.table({"item": range(4000), "aisle": [item % 3 for item in range(4000)]})
    result = freqpairs.recommend(table_of({"a": dated}), **COLUMNS, min_count=1, items=catalogue, different="aisle")
    assert lists_of(result) == naive_lists(dated, 1, 10, allowed=lambda a, b: a % 3 != b % 3)


def test_filling_keeps_the_scores_and_starts_with_the_recent_best_sellers():
    dated = [(0, {1, 2})] * 5 + [(0, {6}), (9, {3}), (9, {3}), (9, {4})]
    options = {"min_count": 2, "per_item": 4, "fill": "popular", "trend": "1d"}
    lists = lists_of(freqpairs.recommend(table_of({"a": dated}), **COLUMNS, **options))
    assert lists[1] == [*naive_lists(dated, 2, 4, after=8)[1], (3, None), (4, None), (6, None)]
    assert [partner for partner, _ in lists[6]] == [3, 4, 1, 2]


def test_evaluate_counts_the_trend_back_from_the_cutoff_and_spares_the_best_sellers():
    table = table_of({"a": [(0, {1, 2})] * 5 + [(7, {1, 3})] * 4 + [(9, {1, 3})]})
    options = {"holdout": "1d", "min_count": 1, "per_item": 1, **COLUMNS}
    plain = freqpairs.evaluate(table, **options).summary.holdout["hit_rates"]
    trending = freqpairs.evaluate(table, trend="2d", **options).summary.holdout["hit_rates"]
    assert (plain["basket_share"], trending["basket_share"], trending["confidence"]) == (0.5, 1, 1)
    assert trending["best_sellers"] == plain["best_sellers"] == 0.5
    assert "llr" not in trending


@pytest.mark.parametrize(
    "options", [{"within": "1h"}, {"ordered": True}, {"event_col": "shop", "from_": "a", "to": "a"}]
)
def test_pairs_with_a_window_or_a_direction_are_ranked_by_confidence(options):
    table = table_of({"a": dated_baskets(4, count=20)})
    result = freqpairs.recommend(table, min_count=1, trend="2d", **COLUMNS, **options)
    assert result.summary.options["rank_by"] == "confidence"
    with pytest.raises(freqpairs.UsageError, match="needs whole baskets"):
        freqpairs.recommend(table, min_count=1, rank_by="basket_share", **COLUMNS, **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"trend": "2d", "time_col": None}, "needs .*time.col"),
        ({"trend": "2d", "rank_by": "llr"}, "Use confidence or basket_share"),
        ({"measures": "basket_share"}, "measures"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(freqpairs.UsageError, match=words):
        freqpairs.recommend(table_of({"a": [(0, {1, 2})]}), min_count=1, **(COLUMNS | options))
