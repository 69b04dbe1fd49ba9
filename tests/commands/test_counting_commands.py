"""Rules, recommendations, segments, labels and the profile, against the naive counter."""

import math
from collections import Counter
from fractions import Fraction
from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest

import freqpairs
from freqpairs.measures import MEASURES, Measure
from freqpairs.measures.contingency import ContingencyTable
from freqpairs.measures.sums import VALUE_UNIT, WEIGHT_UNIT, Sum
from tests import naive

BASKETS = naive.as_text(naive.random_baskets(21))
COUNTS = naive.item_counts(BASKETS)
COMMON, RARE = COUNTS.most_common()[1][0], COUNTS.most_common()[40][0]


@pytest.fixture
def path(save):
    return save("b.dat", naive.as_lines(BASKETS))


def directed(baskets, min_count):
    pairs = naive.pair_counts(baskets, min_count)
    return pairs | {(b, a): count for (a, b), count in pairs.items()}


def price_of(item):
    return sum(item.encode()) % 7 - 1


def naive_lists(baskets, min_count, per_item, rank_by="basket_share"):
    counts, n, lists = naive.item_counts(baskets), len(baskets), {}
    rules = directed(baskets, min_count)
    weights = Counter()
    for basket in map(set, baskets):
        weights.update({pair: WEIGHT_UNIT // (len(basket) - 1) for pair in permutations(basket, 2)})
    table = ContingencyTable(
        *np.array([(both, counts[a], counts[b], n) for (a, b), both in rules.items()]).T,
        sums={
            Sum.WEIGHT: np.array([weights[pair] for pair in rules]),
            Sum.ROW_VALUE: np.array([both * price_of(a) * VALUE_UNIT for (a, _), both in rules.items()]),
            Sum.PARTNER_VALUE: np.array([both * price_of(b) * VALUE_UNIT for (_, b), both in rules.items()]),
        },
        occurrences=counts.total(),
        ordered_pairs=sum(rules.values()) if min_count == 1 else np.nan,
    )
    for ((a, b), both), score in zip(rules.items(), MEASURES[rank_by].of(table), strict=True):
        if not MEASURES[rank_by].unsigned or both * n > counts[a] * counts[b]:
            lists.setdefault(a, []).append((math.inf if math.isnan(score) else -score, b))
    return {item: [partner for _, partner in sorted(scored)[:per_item]] for item, scored in lists.items()}


def as_lists(rows):
    lists = {}
    for row in sorted(rows, key=lambda row: row["rank"]):
        lists.setdefault(row["item"], []).append(row["partner"])
        assert row["rank"] == len(lists[row["item"]])
    return lists


def test_rules_include_their_boundaries(cli, path, backend):
    run = cli("rules", path, "--min-count", 3, "--min-confidence", "40%", "--min-lift", 1.2, "--measures", "jaccard")
    expected = {
        (a, b): (both, COUNTS[a], COUNTS[b], both / COUNTS[a])
        for (a, b), both in directed(BASKETS, 3).items()
        if Fraction(both, COUNTS[a]) >= Fraction("0.4")
        and Fraction(both * 300, COUNTS[a] * COUNTS[b]) >= Fraction("1.2")
    }
    assert any(confidence == 0.4 for *_, confidence in expected.values())
    values = "pair_count", "antecedent_count", "consequent_count", "confidence"
    assert {(row["antecedent"], row["consequent"]): tuple(map(row.get, values)) for row in run.rows} == expected
    assert list(run.rows[0])[5:] == ["support", "confidence", "lift", "jaccard"]


def test_top_takes_the_commonest_pairs_that_pass_the_filters(cli, path):
    passing = {(a, b): n for (a, b), n in naive.pair_counts(BASKETS).items() if n * 300 >= 2 * COUNTS[a] * COUNTS[b]}
    assert cli("mine", path, "--top", 7, "--min-lift", 2).pairs == naive.top_pairs(passing, 7)
    assert "--min-lift" in cli("mine", path, "--min-count", 9, "--min-lift", 999).err


@pytest.mark.parametrize("rank_by", [name for name, measure in MEASURES.items() if not measure.lower_is_stronger])
def test_lists_are_those_from_scoring_every_partner(rank_by):
    """A measure that claims to be `prunable`, and is not, fails here."""
    baskets = naive.as_text([[*basket, 1000] for basket in naive.random_baskets(3, count=120, items=40)])
    lines = [(number, item, price_of(item)) for number, basket in enumerate(baskets) for item in set(basket)]
    table = pa.table(list(zip(*lines, strict=True)), ["order", "item", "price"])
    columns = {
        "basket_col": "order",
        "item_col": "item",
        "value_col": "price" if MEASURES[rank_by].needs_values else None,
    }
    result = freqpairs.recommend(table, **columns, min_count=1, per_item=3, rank_by=rank_by)
    assert as_lists(result.to_arrow().to_pylist()) == naive_lists(baskets, 1, 3, rank_by)


def test_a_measure_that_favours_common_partners_is_not_pruned(path, monkeypatch):
    monkeypatch.setitem(MEASURES, "cosine", Measure(lambda table: table.b / table.both))
    result = freqpairs.recommend(path, min_count=1, per_item=3, rank_by="cosine")
    assert as_lists(result.to_arrow().to_pylist()) == naive_lists(BASKETS, 1, 3, "cosine")


@pytest.mark.parametrize("tuning", [[], ["--plan", "route-baskets", "--task-memory", "2k"], ["--bitmap"]])
def test_recommend(cli, path, tuning):
    assert as_lists(cli("recommend", path, "--min-count", 2, "--per-item", 4, *tuning).rows) == naive_lists(
        BASKETS, 2, 4
    )


@pytest.mark.parametrize("plan", ["merge-counts", "route-baskets"])
def test_containing(cli, path, plan):
    options = "--containing", COMMON, "--containing", RARE, "--containing", "absent", "--plan", plan
    whole = cli("mine", path, "--min-count", 2).rows
    run = cli("mine", path, "--min-count", 2, *options)
    assert sorted(run.rows, key=str) == sorted(
        (row for row in whole if {COMMON, RARE} & {row["item_a"], row["item_b"]}), key=str
    )
    assert "'absent' is not a frequent item" in run.err
    lists = naive_lists(BASKETS, 2, 10)
    assert as_lists(cli("recommend", path, "--min-count", 2, *options).rows) == {
        item: lists[item] for item in (COMMON, RARE)
    }


def test_containing_with_top(cli, path):
    wanted = {pair: count for pair, count in naive.pair_counts(BASKETS).items() if RARE in pair}
    assert cli("mine", path, "--containing", RARE, "--top", 4).pairs == naive.top_pairs(wanted, 4)
    lists = as_lists(cli("recommend", path, "--containing", RARE, "--top", 4, "--rank-by", "pair_count").rows)
    assert lists == {RARE: [({*pair} - {RARE}).pop() for pair in naive.top_pairs(wanted, 4)]}


@pytest.mark.parametrize("threshold", [["--min-support", "5%"], ["--top", 3], ["--min-support", "5%", "--bitmap"]])
def test_each_segment_has_its_own_baskets_and_threshold(cli, save, threshold):
    segments = {"big": BASKETS[:200], "small": BASKETS[200:230], None: BASKETS[230:], "lone": [["x"]]}
    rows = [
        (name or "", key, item)
        for name, baskets in segments.items()
        for key, basket in enumerate(baskets)
        for item in basket
    ]
    path = save("b.csv", naive.as_lines([("shop", "order", "item"), *rows], ","))
    run = cli(
        "mine",
        path,
        "--basket-col",
        "order",
        "--item-col",
        "item",
        "--segment-col",
        "shop",
        "--partitions",
        3,
        *threshold,
    )
    for name, baskets in segments.items():
        own = [row for row in run.rows if row["shop"] == name]
        expected = naive.pair_counts(baskets, -(-len(baskets) // 20))
        if threshold[0] == "--top":
            expected = naive.top_pairs(naive.pair_counts(baskets), 3)
        assert {(row["item_a"], row["item_b"]): row["pair_count"] for row in own} == expected
        assert all(row["baskets"] == len(baskets) and row["support"] == row["pair_count"] / len(baskets) for row in own)
    assert (run.summary["segments"], run.summary["baskets"], run.summary["items"]) == (4, 301, len(COUNTS) + 1)


def test_recommend_in_many_typed_segments(source, backend):
    frame = source(pa.table({"shop": [key % 30 for key in range(300)], "items": BASKETS}))
    with freqpairs.recommend(frame, segment_col="shop", min_count=2, per_item=2, rank_by="lift") as result:
        rows = result.to_arrow().to_pylist()
    for shop in range(30):
        assert as_lists(row for row in rows if row["shop"] == shop) == naive_lists(BASKETS[shop::30], 2, 2, "lift")


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("names.csv", "Products\nid;name\n1;Tea\n2;Jam?\n2;Jam\n2;Jam\n9;Other\n"),
        ("names.csv", "1,Tea\n2,Jam\n"),
        ("names.json", '{"sku":1,"name":"Tea","brand":"x"}\n{"sku":2,"name":"Jam"}\n'),
    ],
)
def test_labels(cli, save, name, labels):
    path = save("b.json", '{"items": [1, 2, 3]}')
    rows = cli("mine", path, "--min-count", 1, "--labels", save(name, labels)).rows
    named = sorted((row["item_a"], row["item_a_label"], row["item_b"], row["item_b_label"]) for row in rows)
    assert named == [(1, "Tea", 2, "Jam"), (1, "Tea", 3, None), (2, "Jam", 3, None)]


def test_the_input_as_its_own_labels(cli, save):
    path = save("b.txt", '1^2^"7\\" pan"\n1^20^tea\n')
    text = "--no-header", "--separator", "^", "--quoting", "backslash", "--basket-col", 1, "--item-col", 2
    [row] = cli("mine", path, *text, "--top", 1, "--labels", path).rows
    assert (row["item_a_label"], row["item_b_label"]) == ('7" pan', "tea")


def test_labels_must_be_plain_values(cli, save):
    labels = save("names.json", '{"id":1,"name":{"en":"Tea"}}')
    cli("mine", save("b.dat", "1 2\n"), "--top", 1, "--labels", labels).refused("'name'", "plain")


def test_labels_have_their_own_encoding(cli, save):
    mine = "mine", save("b.dat", "1 2\n"), "--top", 1, "--encoding", "cp1252", "--labels"
    assert cli(*mine, save("new.csv", "id,name\n1,crème\n")).rows[0]["item_a_label"] == "crème"
    cli(*mine, save("old.csv", "id,name\n1,crème\n".encode("cp1252"))).refused("old.csv", "--label-encoding")


def test_labels_say_their_columns_and_match_across_types(cli, save, backend):
    labels = save("names.json", '{"note":"x","sku":1e15,"name":"Tea"}\n{"note":"y","sku":7.0,"name":"Jam"}\n')
    path = save("b.csv", "order,sku\n1,1000000000000000\n1,7\n1,007\n")
    run = cli("mine", path, "--basket-col", "order", "--item-col", "sku", "--min-count", 1, "--labels", labels)
    named = {row[end]: row[f"{end}_label"] for row in run.rows for end in ("item_a", "item_b")}
    assert named == {"1000000000000000": "Tea", "7": "Jam", "007": None}
    assert run.summary["labels"] == {"name": str(labels), "id_column": "sku", "label_column": "name"}
    assert "the ids are in the column 'sku', and the names in 'name'" in run.err


def test_long_labels_come_in_tables_that_fit_a_task():
    labels = pa.table({"id": list(COUNTS), "name": [item * 2000 for item in COUNTS]})
    result = freqpairs.mine(pa.table({"items": BASKETS}), min_count=1, labels=labels, task_memory="1m")
    tables = result._answer.rows.tables.collect()
    assert max(table.nbytes for table in tables) < 1 << 17
    assert all(row["item_b_label"] == row["item_b"] * 2000 for row in pa.concat_tables(tables).to_pylist())


def test_profile(cli, source, path, backend):
    with freqpairs.profile(source(path)) as result:
        shape, rows = result.shape, list(result.to_pandas().itertuples())
    lengths = sorted(len(set(basket)) for basket in BASKETS)
    assert (shape.length_percentiles[50], shape.largest_baskets[0][0]) == (lengths[149], lengths[-1])
    assert [row.min_count for row in rows] == [100, 50, 20, 10, 5, 2, 1]
    for row in rows:
        assert row.pairs == len(naive.pair_counts(BASKETS, row.min_count))
        assert row.frequent_items == sum(count >= row.min_count for count in COUNTS.values())
    assert rows[-1].work == sum(naive.pair_counts(BASKETS).values())
    out = cli("profile", path, "--min-count", 4, output=False).out
    assert "300 baskets" in out and "not counted" in out and "Suggested: --min-count 5" in out
