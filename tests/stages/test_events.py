"""Seeded property tests: pairs in time are those of the definition, whichever way they are counted."""

import random
from collections import defaultdict

import pyarrow as pa
import pytest

import freqpairs
from freqpairs import limits
from freqpairs.stages import engine, top
from freqpairs.stages.plan import Plan
from tests import reference

COLUMNS = {"basket_col": "user", "item_col": "item", "time_col": "at", "time_unit": "s"}
PLANS = [{}, {"plan": "merge-counts"}, {"plan": "route-baskets"}, {"bitmap": True}, {"buckets": 7}]
KINDS = [(["view"], ["buy"]), (["view", "cart"], ["cart", "buy"]), (["buy"], ["buy"])]


def log(rng, rows=None):
    """Times are few whole seconds, so that many are equal, and many lie exactly on a boundary."""
    users, items, seconds = rng.choice([3, 40]), rng.choice([4, 25, 200]), rng.choice([3, 40, 300])
    return [
        {
            "user": int(users * rng.random() ** 2),
            "item": int(items * rng.random() ** 2),
            "at": rng.randrange(seconds) - 2,
            "kind": rng.choice(["view", "view", "cart", "buy", "share"]),
            "shop": rng.choice("ab"),
        }
        for _ in range(rows or rng.choice([60, 400]))
    ]


def question(rng, *, directed):
    options = {
        "session_gap": rng.choice([None, None, "0s", "2s", "9s"]),
        "within": rng.choice([None, "0s", "1s", "7s"]),
    }
    if directed:
        options["ordered"] = rng.random() < 0.6
        if rng.random() < 0.5 or not options["ordered"]:
            options |= dict(zip(("from_", "to"), rng.choice(KINDS), strict=True), event_col="kind")
    return options


def tuning(rng):
    sizes = {"task_memory": rng.choice(["4k", "32k", "256m"]), "partitions": rng.choice([None, 1, 3])}
    return sizes | rng.choice(PLANS)


def counted(rows, options):
    by_user = defaultdict(list)
    for row in rows:
        by_user[row["user"]].append(reference.Event(row["item"], row["at"], row["kind"]))
    baskets = list(by_user.values())
    if gap := options.get("session_gap"):
        baskets = [session for events in baskets for session in reference.sessions(events, int(gap[:-1]))]
    within = int(options["within"][:-1]) if options.get("within") else float("inf")
    kinds = (options["from_"], options["to"]) if "to" in options else None
    return reference.count(baskets, within, options.get("ordered", False), kinds)


def found(command, data, *names, **options):
    with getattr(freqpairs, command)(data, **COLUMNS, **options) as result:
        return [tuple(row[name] for name in names) for row in result.to_arrow().to_pylist()], result.summary


def seeds(on_spark, seed):
    """Spark takes a second for each run, and this process a fiftieth of that."""
    return map(random.Random, range(100 * seed, 100 * seed + (1 if on_spark else 25)))


@pytest.mark.parametrize("seed", range(4))
def test_rules(backend, on_spark, source, seed):
    for rng in seeds(on_spark, seed):
        rows, options, least = log(rng), question(rng, directed=rng.random() < 0.8), rng.choice([1, 2, 4])
        expected, named = counted(rows, options), rng.choice([None, None, [0], [1, 3]])
        names = "antecedent", "consequent", "pair_count", "antecedent_count", "consequent_count"
        data = source(pa.Table.from_pylist(rows))
        rules, summary = found("rules", data, *names, min_count=least, containing=named, **options, **tuning(rng))
        assert summary.baskets == expected.baskets
        assert sorted(rules) == sorted(
            (a, b, n, expected.antecedents[a], expected.consequents[b])
            for (a, b), n in expected.pairs.items()
            if n >= least and (not named or a in named or b in named)
        )


@pytest.mark.parametrize("seed", range(2))
def test_pairs_within_segments(backend, on_spark, source, seed):
    for rng in seeds(on_spark, seed):
        rows, options = log(rng), question(rng, directed=False)
        data, names = source(pa.Table.from_pylist(rows)), ("shop", "item_a", "item_b", "pair_count")
        pairs, _ = found("mine", data, *names, min_count=2, segment_col="shop", **options, **tuning(rng))
        assert sorted(pairs) == sorted(
            (shop, a, b, n)
            for shop in "ab"
            for (a, b), n in counted([row for row in rows if row["shop"] == shop], options).pairs.items()
            if a < b and n >= 2
        )


@pytest.mark.parametrize("seed", range(2))
def test_lists(backend, on_spark, source, seed):
    for rng in seeds(on_spark, seed):
        rows, options = log(rng), question(rng, directed=rng.random() < 0.8)
        expected, fill = counted(rows, options), rng.choice([None, "popular"])
        catalogue = pa.table({"item": range(200), "aisle": [item % 3 for item in range(200)]})
        options |= {"items": catalogue, "different": "aisle", "fill": fill, "rank_by": "confidence", "per_item": 3}
        data = source(pa.Table.from_pylist(rows))
        listed, _ = found("recommend", data, "item", "partner", min_count=2, **options, **tuning(rng))
        lists = reference.lists(expected, 2, 3, lambda a, b: a % 3 != b % 3)
        if fill:
            filled = reference.filler(expected, 3, lambda a, b: a % 3 != b % 3)
            lists = {item: filled(item, lists.get(item, [])) for item in expected.antecedents | expected.consequents}
        assert listed == [(item, partner) for item in sorted(lists) for partner in lists[item]]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_top_of_each_segment(backend, on_spark, source, seed):
    for rng in seeds(on_spark, seed):
        rows, options, most = log(rng, 400), question(rng, directed=True), rng.choice([1, 7, 50])
        data, names = source(pa.Table.from_pylist(rows)), ("shop", "antecedent", "consequent", "pair_count")
        rules, _ = found("rules", data, *names, top=most, segment_col="shop", **options, **tuning(rng))
        expected = []
        for shop in "ab":
            pairs = counted([row for row in rows if row["shop"] == shop], options).pairs
            expected += [(shop, *pair, pairs[pair]) for pair in sorted(pairs, key=lambda p: (-pairs[p], p))[:most]]
        assert rules == expected


@pytest.mark.parametrize("options", [{"ordered": True}, {"within": "1s"}, {"within": "1s", "ordered": True}])
@pytest.mark.parametrize("seed", range(4))
def test_a_top_that_ends_in_a_tie_of_many_items(monkeypatch, options, seed):
    monkeypatch.setattr(top, "MANY_TIED", 10)
    rng = random.Random(seed)
    items = rng.sample(range(30_000), 30_000)
    rows = [{"user": i // 3, "item": item, "at": rng.randrange(5), "kind": ""} for i, item in enumerate(items)]
    pairs = sorted(pair for pair in counted(rows, options).pairs if "ordered" in options or pair[0] < pair[1])
    rules, _ = found("rules", pa.Table.from_pylist(rows), "antecedent", "consequent", top=5, **options)
    assert set(rules) == {*pairs[:5], *(pair[::-1] for pair in pairs[:5] if "ordered" not in options)}


@pytest.mark.parametrize(("head", "uses_table"), [(0, False), (1, False), (20, False), (20, True)])
def test_a_merged_head_with_a_routed_tail(monkeypatch, head, uses_table):
    monkeypatch.setattr(engine, "choose_plan", lambda *_: Plan("route-baskets", head, 3, uses_table=uses_table))
    rows, options = log(random.Random(5), 3000), {"within": "7s", "ordered": True}
    names = "antecedent", "consequent", "pair_count"
    rules, _ = found("rules", pa.Table.from_pylist(rows), *names, min_count=1, task_memory="8k", **options)
    assert {(a, b): n for a, b, n in rules} == counted(rows, options).pairs


def test_profile_counts_the_pairs_within_reach():
    rows, options = log(random.Random(3), 400), {"within": "1s", "session_gap": "9s"}
    ladder, _ = found("profile", pa.Table.from_pylist(rows), "min_count", "pairs", min_count=1, **options)
    counts = counted(rows, options).pairs.values()
    assert ladder == [(least, sum(n >= least for n in counts) // 2) for least, _ in ladder]
    assert ladder[-1][1] > 0


def test_a_bot_is_limited_by_its_windows_and_not_by_its_history(monkeypatch):
    monkeypatch.setattr(limits, "BASKET_FREQUENT_ITEMS", 100)
    bot = pa.table({"user": [1] * 5000, "item": range(5000), "at": range(5000)})
    rules, _ = found("rules", bot, "antecedent", "consequent", min_count=1, within="1s", ordered=True)
    assert rules == [(item, item + 1) for item in range(4999)]
    with pytest.raises(freqpairs.UsageError, match="max_basket_size"):
        found("rules", bot, min_count=1, within="1h")
    with pytest.raises(freqpairs.UsageError, match="no baskets"):
        found("rules", bot, min_count=1, within="1h", max_basket_size=100)


def test_more_items_than_sixteen_bits_hold():
    items = [*range(70_000), *range(70_000)]
    data = pa.table({"user": [i // 70_000 for i in range(140_000)], "item": items, "at": [-item for item in items]})
    rules, _ = found("rules", data, "antecedent", "consequent", min_count=2, within="1s", ordered=True)
    assert rules == [(item + 1, item) for item in range(69_999)]
