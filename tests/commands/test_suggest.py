"""Suggestions for carts, against plain sums."""

import math
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import freqpairs
from tests import naive

BASKETS = naive.random_baskets(5)
CARTS = naive.random_baskets(5, count=380)[300:]
LAYOUT = {"basket_col": "cart", "item_col": "items"}


def tuples(table):
    if hasattr(table, "sparkSession"):
        return sorted(map(tuple, table.collect()))
    return [tuple(row.values()) for row in pa.table(table).to_pylist()]


def plain_suggestions(lists, carts, most):
    highest = max(row["score"] for row in lists if row["score"] not in (None, math.inf))
    for key, cart in enumerate(carts):
        scores = {}
        for row in lists:
            if row["item"] in cart and row["partner"] not in cart:
                scores.setdefault(row["partner"], []).append(min(row["score"] or 0, highest))
        best = sorted((-math.fsum(each), item) for item, each in scores.items())[:most]
        yield from ((key, rank, item, -score) for rank, (score, item) in enumerate(best, 1))


@pytest.mark.parametrize("rank_by", ["llr", "confidence", "leverage", "conviction", "odds_ratio"])
@pytest.mark.parametrize("tuning", [{}, {"partitions": 3, "task_memory": "8k"}])
def test_scores_add_up(rank_by, tuning):
    result = freqpairs.recommend(pa.table({"items": BASKETS}), min_count=1, per_item=20, rank_by=rank_by)
    lists = result.to_arrow().to_pylist()
    assert any(row["score"] == math.inf for row in lists) == (rank_by in ("conviction", "odds_ratio"))
    lines = sorted(((key, item) for key, cart in enumerate(CARTS) for item in cart), key=hash)
    carts = pa.table(list(zip(*lines, strict=True)), ["cart", "items"])
    assert tuples(result.suggest(carts, per_cart=4, **LAYOUT, **tuning)) == list(plain_suggestions(lists, CARTS, 4))


def test_suggestions_leave_out_what_the_cart_has(source, save, backend):
    data, labels = source(save("b.dat", "a b\na b\na c\nb c\nb c\nb d\n")), pa.table({"id": ["c"], "name": ["Cheese"]})
    carts = source(pa.table({"cart": [1, 2, 3, None], "items": [["a", " b", "a"], ["unknown"], ["d"], ["a"]]}))
    with freqpairs.recommend(data, min_count=1, rank_by="pair_count", labels=source(labels)) as result:
        answer = result.suggest(carts, per_cart=2, **LAYOUT)
    assert type(answer) is type(carts)
    assert answer.schema.names == ["cart", "rank", "item", "item_label", "score"]
    assert tuples(answer) == [(1, 1, "c", "Cheese", 3.0), (1, 2, "d", None, 1.0), (3, 1, "b", None, 1.0)]


def test_segments_with_dotted_names(source, backend):
    items = [["a", "b"], ["a"], ["a", "c"], ["a"]]
    carts = source(pa.table({"c.d": [1, 2, 3, 4], "s.t": ["x", "x", None, None], "i": items}))
    with freqpairs.recommend(carts, item_col="i", segment_col="s.t", min_count=1, rank_by="lift") as result:
        answer = result.suggest(carts, basket_col="c.d", item_col="i")
        assert tuples(answer) == [(2, "x", 1, "b", 1.0), (4, None, 1, "c", 1.0)]
        assert len(result.head(-1)) == 0


@pytest.mark.parametrize("mined", [[7, 8], ["7", "8"], [7.0, 8.0]])
@pytest.mark.parametrize("held", [7, "7", 7.0, Decimal("7.00")])
def test_ids_match_across_types(mined, held):
    result = freqpairs.recommend(pa.table({"items": [mined]}), min_count=1, rank_by="conviction")
    assert tuples(result.suggest(pa.table({"cart": [1], "items": [held]}), **LAYOUT)) == [(1, 1, mined[1], 1.0)]
    assert tuples(result.suggest(pa.table({"cart": [1, 2], "items": ["007", "tea"]}), **LAYOUT)) == []


def test_the_answer_is_of_the_kind_of_the_carts(save):
    result = freqpairs.recommend(save("b.dat", "A b\n"), min_count=1, rank_by="lift", ignore_case=True)
    polars = pytest.importorskip("polars")
    for carts in (kind({"cart": ["x"], "items": ["B"]}) for kind in (pd.DataFrame, polars.DataFrame)):
        answer = result.suggest(carts, **LAYOUT)
        assert (type(answer), tuples(answer)) == (type(carts), [("x", 1, "a", 1.0)])
    assert result.suggest(save("c.csv", "cart,items\nx,B\n"), **LAYOUT).to_pydict()["item"] == ["a"]


def test_no_lists_give_no_suggestions(save):
    result = freqpairs.recommend(save("b.dat", "a b\n"), min_count=2)
    assert tuples(result.suggest(pa.table({"cart": [1], "items": ["a"]}), **LAYOUT)) == []


@pytest.mark.parametrize(
    ("carts", "options", "words"),
    [
        (5, {}, "takes paths"),
        (pa.table({"cart": [1], "items": ["a"]}), {"per_cart": 0}, "per_cart must be"),
        (pa.table({"cart": [1], "items": ["a"]}), {"basket_col": []}, "needs basket_col"),
        (pa.table({"cart": [1], "sku": ["a"]}), {}, "no column 'items'"),
        (pa.table({"rank": [1], "items": ["a"]}), {"basket_col": "rank"}, "own column 'rank'"),
    ],
)
def test_refusals(save, carts, options, words):
    with pytest.raises(freqpairs.UsageError, match=words):
        freqpairs.recommend(save("b.dat", "a b\n"), min_count=1).suggest(carts, **LAYOUT | options)


def test_a_stream_is_refused(spark):
    with pytest.raises(freqpairs.UsageError, match="foreachBatch"):
        freqpairs.mine(spark.readStream.format("rate").load(), top=1)
