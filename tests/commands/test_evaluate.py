"""Seeded property tests: the scores of `evaluate` are those of the definition, and nothing held out is learned."""

import math
import random
import statistics
from collections import defaultdict

import pyarrow as pa
import pytest

import freqpairs
from freqpairs.commands.recommend import DEFAULT_RANKINGS
from freqpairs.stages.engine import Engine
from tests import reference
from tests.stages.test_events import COLUMNS, KINDS, tuning

ORDERS = {"basket_col": "order", "item_col": "item", "time_col": "day", "holdout": "1d", "min_count": 1, "per_item": 1}
ARGUMENTS = [word for name, value in ORDERS.items() for word in (f"--{name.replace('_', '-')}", value)]
EARLIER = ["ab", "ab", "cd", "cd", "m", "m", "m"]


def orders(save, *days):
    """A basket is a word, and its items are the letters."""
    lines = [
        f"{day}-{number},{item},2026-03-0{day + 1}\n"
        for day, baskets in enumerate(days)
        for number, basket in enumerate(baskets)
        for item in basket
    ]
    return save("orders.csv", "order,item,day\n" + "".join(lines))


def case(seed):
    rng = random.Random(seed)
    items, rows = rng.choice([5, 25, 120]), []
    for user in range(rng.choice([30, 120])):
        start, shop = rng.randrange(100), rng.choice("aaaaabbbb" + "c" * (user < 9))
        rows += [
            {"user": user, "item": int(items * rng.random() ** 2), "at": start + rng.randrange(12), "shop": shop}
            | {"kind": rng.choice(["view", "cart", "buy"])}
            for _ in range(rng.choice([1, 3, 6, 20]))
        ]
    rng.shuffle(rows)
    catalogue = [
        {"item": item, "aisle": rng.choice([*"uvwxyz", None]), "brand": rng.choice("pq"), "stock": rng.randrange(4)}
        for item in range(items)
        if rng.random() < 0.9
    ]
    options = {
        "holdout": f"{rng.choice([35, 60])}s",
        "min_count": rng.choice([1, 2, 4]),
        "per_item": rng.choice([1, 4]),
    }
    rules = [{"different": "aisle"}, {"same": "brand"}, {"partner_where": "stock > 0"}]
    kinds = dict(zip(("from_", "to"), rng.choice([KINDS[1], (["view", "cart", "buy"], ["buy"])]), strict=True))
    extras = [{"fill": "popular"}, {"fill": "popular"}, {"segment_col": "shop"}, {"session_gap": "3s"}]
    extras += [{"within": f"{rng.choice([0, 2])}s"}, {"ordered": True}, kinds | {"event_col": "kind"}]
    extras += [{"max_basket_size": 5}, {"last": f"{rng.choice([20, 45])}s"}]
    for extra in extras + ([{"item_level": "aisle"}] if rng.random() < 0.15 else rules):
        options |= extra if rng.random() < 0.3 else {}
    return rows, catalogue, options, tuning(rng)


def expected(rows, catalogue, options):
    facts = defaultdict(dict, {row["item"]: row for row in catalogue})
    by_user = defaultdict(list)
    for row in rows:
        item = facts[row["item"]].get("aisle") if "item_level" in options else row["item"]
        if item is not None:
            segment = row["shop"] if "segment_col" in options else None
            by_user[segment, row["user"]].append(reference.Event(item, row["at"], row["kind"]))
    seconds = {name: int(options.get(name, "999s")[:-1]) for name in ("holdout", "session_gap", "within", "last")}
    cutoff = max(event.time for events in by_user.values() for event in events) - seconds["holdout"]
    sides = defaultdict(lambda: ([], []))
    for (segment, _), events in by_user.items():
        for basket in reference.sessions(events, seconds["session_gap"]):
            sides[segment][basket[0].time > cutoff].append(basket)
    timing = seconds["within"], "ordered" in options, (options["from_"], options["to"]) if "to" in options else None

    def allowed(a, b):
        one, other = facts[a], facts[b]
        return (
            ("partner_where" not in options or other.get("stock", 0) > 0)
            and ("different" not in options or not one.get("aisle") or one["aisle"] != other.get("aisle"))
            and ("same" not in options or one.get("brand", 1) == other.get("brand", 2))
        )

    def counts_of(baskets):
        """Only the baskets that are learned from can be too large."""
        kinds = {*options["from_"], *options["to"]} if "to" in options else {"view", "cart", "buy"}
        baskets = [[event for event in basket if event.kind in kinds] for basket in baskets]
        sizes = range(1, options.get("max_basket_size", 999) + 1)
        kept = [basket for basket in baskets if len({event.item for event in basket}) in sizes]
        return reference.count(kept, *timing), {event.item for basket in kept for event in basket}

    def recent(earlier):
        return [basket for basket in earlier if basket[0].time > cutoff - seconds["holdout"]]

    has_recent = any(counts_of(recent(earlier))[1] for earlier, _ in sides.values())
    scores, learned = {}, 0
    for segment, (earlier, held_out) in sides.items():
        counts, items = counts_of([[e for e in basket if e.time > cutoff - seconds["last"]] for basket in earlier])
        if not (items or held_out or counts_of(recent(earlier))[1]):
            continue
        learned += counts.baskets
        every = items | {event.item for basket in held_out for event in basket}
        fill = reference.filler(counts, options["per_item"], allowed)
        fill_recent = reference.filler(counts_of(recent(earlier))[0], options["per_item"], allowed)
        ranked = defaultdict(list, reference.lists(counts, options["min_count"], options["per_item"], allowed))
        lists = {
            "confidence": {item: fill(item, ranked[item]) if "fill" in options else ranked[item] for item in every},
            "best_sellers": {item: fill(item, []) for item in every},
        }
        if has_recent:
            lists["recent_best_sellers"] = {item: fill_recent(item, []) for item in every}
        by_basket = {name: basket_scores(held_out, each, timing) for name, each in lists.items()}
        hits = {name: [hit for hit, _ in each] for name, each in by_basket.items()}
        baseline = max(list(hits.values())[1:], key=lambda rates: round(sum(rates), 9))
        for name, each in by_basket.items():
            means = [statistics.fmean(column) for column in zip(*each, strict=True)] or (None, None)
            if each and timing == (999, False, None):
                means = reference.score(({event.item for event in basket} for basket in held_out), lists[name].get)
            listed = {partner for item in items for partner in lists[name][item]} & items
            differences = [hit - other for hit, other in zip(hits[name], baseline, strict=True)]
            margin = 1.96 * statistics.stdev(differences) / math.sqrt(len(each)) if len(each) > 1 else None
            scores[segment, name] = pytest.approx(
                (*means, len(listed) / len(items) if items else None, margin), abs=1e-8
            )
    return scores, learned


def basket_scores(held_out, lists, timing):
    """The hit rate and recall of each basket, where a seed's targets are the items that it makes a pair with."""
    each = []
    for basket in held_out:
        targets = defaultdict(set)
        for seed, target in reference.count([basket], *timing).pairs:
            targets[seed].add(target)
        if shares := [len(wanted.intersection(lists[seed])) / len(wanted) for seed, wanted in targets.items()]:
            each.append((sum(map(bool, shares)) / len(shares), sum(shares) / len(shares)))
    return each


def check(seed, source):
    rows, catalogue, options, tuned = case(seed)
    given = COLUMNS | options | {"items": pa.Table.from_pylist(catalogue), "rank_by": ["jaccard", "confidence"]}
    scores, learned = expected(rows, catalogue, options)
    if all(each.expected[0] is None for each in scores.values()):
        with pytest.raises(freqpairs.UsageError, match="nothing to score"):
            freqpairs.evaluate(source(pa.Table.from_pylist(rows)), **given)
        return
    with freqpairs.evaluate(source(pa.Table.from_pylist(rows)), **given, **tuned) as result:
        table, baskets = result.to_arrow(), result.summary.baskets
    found = {
        (row.get("shop"), row["ranking"]): (row["hit_rate"], row["recall"], row["coverage"], row["margin"])
        for row in table.to_pylist()
        if row["ranking"] != "jaccard"
    }
    assert (found, baskets) == (scores, learned)
    assert freqpairs.evaluate(pa.Table.from_pylist(rows[::-1]), **given).to_arrow() == table  # to the last bit


@pytest.mark.parametrize("seed", range(80))
def test_scores_are_those_of_the_definition(seed):
    check(seed, lambda table: table)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [3, 8])
def test_on_every_backend(seed, source, backend):
    check(seed, source)


@pytest.mark.parametrize("options", [{"min_count": 2}, {"top": 30}, {"min_support": "5%", "min_lift": 1}])
def test_every_ranking_scores_the_lists_of_recommend(options):
    rows = case(5)[0]
    rows = [row | {"at": row["user"] % 10} for row in rows]
    held_out = defaultdict(set)
    for row in rows:
        held_out[row["user"]] |= {row["item"]} if row["at"] > 6 else set()
    table, given = pa.Table.from_pylist(rows), COLUMNS | options | {"per_item": 2}
    scores = freqpairs.evaluate(table, holdout="3s", **given).scores.to_pylist()
    assert {row["ranking"] for row in scores} == {*DEFAULT_RANKINGS, "best_sellers", "recent_best_sellers"}
    for row in (row for row in scores if row["ranking"] in DEFAULT_RANKINGS):
        result = freqpairs.recommend(table, where="at <= 6", rank_by=row["ranking"], nested=True, **given)
        lists = defaultdict(list, {each["item"]: each["partners"] for each in result.to_arrow().to_pylist()})
        assert (row["hit_rate"], row["recall"]) == pytest.approx(reference.score(held_out.values(), lists.__getitem__))


def test_nothing_held_out_is_learned(save):
    def scores(*held_out):
        result = freqpairs.evaluate(orders(save, EARLIER, held_out), **ORDERS, fill="popular", rank_by="confidence")
        assert (result.summary.baskets, result.summary.items) == (7, 5)
        rows = {row["ranking"]: (row["hit_rate"], row["coverage"]) for row in result.scores.to_pylist()}
        assert rows.pop("recent_best_sellers") == rows["best_sellers"]
        return rows

    assert scores("ab") == {"confidence": (1, 4 / 5), "best_sellers": (0, 2 / 5)}
    # Were they learned, these would be the best pairs and the best-sellers.
    assert scores(*["bd"] * 50) == scores(*["xy"] * 50) == {"confidence": (0, 4 / 5), "best_sellers": (0, 2 / 5)}
    # A new item gets the best-sellers, and is none itself.
    assert scores(*["xm"] * 50) == {"confidence": (0.5, 4 / 5), "best_sellers": (0.5, 2 / 5)}


def test_pairs_are_counted_once_for_all_rankings(save, monkeypatch):
    calls, pairs = [], Engine.pairs
    monkeypatch.setattr(Engine, "pairs", lambda *given, **named: calls.append(1) or pairs(*given, **named))
    assert (len(freqpairs.evaluate(orders(save, EARLIER, ["ab"]), **ORDERS).scores), calls) == (
        len(DEFAULT_RANKINGS) + 2,
        [1],
    )


@pytest.mark.parametrize("shaping", [{"max_basket_size": 2}, {"last": "1d"}, {"last": "1s"}])
def test_what_shapes_the_lists_leaves_the_test_alone(shaping, save):
    result = freqpairs.evaluate(orders(save, ["xy"], EARLIER, ["abc", "ab"]), **ORDERS, **shaping, rank_by="llr")
    assert (result.summary.holdout["scored_baskets"], result.summary.baskets) == (2, 7 if "last" in shaping else 8)
    assert result.summary.holdout["hit_rates"]["llr"] == pytest.approx((2 / 3 + 1) / 2)


@pytest.mark.parametrize("layout", ["lists", "keys", "sessions"])
def test_a_share_is_the_same_baskets_however_the_rows_lie(layout, source, backend):
    rng = random.Random(3)
    # Most baskets have many copies, which must not all land on one side.
    baskets = [rng.sample("abcdef", rng.choice([1, 2, 3])) for _ in range(3000)]
    rows, columns = [{"items": basket} for basket in baskets], {}
    if layout != "lists":
        rows = [
            {"key": number, "at": 10 * number, "item": item} for number, each in enumerate(baskets) for item in each
        ]
        columns = {"basket_col": "key", "item_col": "item"}
    if layout == "sessions":
        rows = [row | {"key": row["key"] % 2} for row in rows]
        columns |= {"time_col": "at", "time_unit": "s", "session_gap": "1s"}
    options = {"holdout": "10%", "min_count": 1, "per_item": 2, **columns}
    first = freqpairs.evaluate(pa.Table.from_pylist(rows), **options)
    held_out = first.summary.holdout
    assert 250 < held_out["baskets"] < 350 and held_out["baskets"] + first.summary.baskets == 3000
    assert (held_out["after"], "recent_best_sellers" in held_out["hit_rates"]) == (None, False)

    rng.shuffle(rows)
    rows = [{"items": row["items"][::-1]} for row in rows] if layout == "lists" else rows
    with freqpairs.evaluate(source(pa.Table.from_pylist(rows)), **options, partitions=3, task_memory="200k") as again:
        assert again.to_arrow() == first.scores


def test_copies_of_one_basket_are_shared_between_the_sides():
    result = freqpairs.evaluate(
        pa.table({"items": [["tea", "jam"]] * 1000}), holdout=0.2, min_count=1, rank_by="confidence"
    )
    assert 150 < result.summary.holdout["baskets"] < 250
    assert set(result.scores["hit_rate"].to_pylist()) == {1}


def test_containing_chooses_the_seeds(save):
    result = freqpairs.evaluate(orders(save, EARLIER, ["abc", "cd", "ad"]), **ORDERS, containing="a", rank_by="llr")
    assert (result.summary.holdout["scored_baskets"], result.scores["hit_rate"].to_pylist()) == (2, [0.5, 0, 0])


@pytest.mark.parametrize(
    ("held_out", "rankings", "sentence"),
    [
        (["ab", "cm"] * 30, ["llr"], "llr won, with a hit rate of 50.0% against 25.0% for best-sellers, on 60 held"),
        (["ab", "cm"], ["llr"], "no clear winner: llr led best-sellers with a hit rate of 50.0% against 25.0%"),
        (["ab"], ["llr"], "no clear winner"),
        (["ab"] * 2, ["lift", "llr"], "lift and llr tied for first, with a hit rate of 100.0% against 0.0%"),
        (["am"], ["llr"], "no ranking beat best-sellers, with their hit rate of 100.0% on 1 held-out basket; llr"),
        (["ab", "am"], ["llr"], "no ranking beat best-sellers, with their hit rate of 50.0%"),
    ],
)
def test_the_terminal_says_which_won(held_out, rankings, sentence, cli, save):
    ranks = [word for name in rankings for word in ("--rank-by", name)]
    run = cli("evaluate", orders(save, EARLIER, held_out), *ARGUMENTS, *ranks, output=False)
    assert run.out.split()[:5] == ["ranking", "hit_rate", "recall", "coverage", "margin"]
    assert sentence in run.err


@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
@pytest.mark.parametrize("segments", [(), ("--segment-col", "day")])
def test_stored_scores(format, segments, cli, save, tmp_path):
    path, options = orders(save, EARLIER, ["ab"]), {"segment_col": "day"} if segments else {}
    run = cli("evaluate", path, *ARGUMENTS, *segments, "--output-format", format, "--report", tmp_path / "a.html")
    assert (run.summary["holdout"]["after"], run.summary["holdout"]["baskets"]) == ("2026-03-01T00:00:00Z", 1)
    loaded, fresh = freqpairs.load(run.folder), freqpairs.evaluate(path, **ORDERS, **options)
    assert (loaded.scores, loaded.verdict) == (fresh.scores, fresh.verdict)
    assert cli("report", run.folder, "--report", tmp_path / "b.html", output=False).status == 0
    assert all((tmp_path / name).stat().st_size for name in ("a.html", "b.html"))


def test_a_job_for_recommend_keeps_its_result(cli, save, tmp_path):
    job = save("job.toml", f'input = "{orders(save, EARLIER, ["ab"])}"\noutput = "{tmp_path}/lists"\noverwrite = true')
    run = cli("evaluate", "--config", job, *ARGUMENTS, output=False)
    assert (run.status, "best_sellers" in run.out, (tmp_path / "lists").exists()) == (0, True, False)


@pytest.mark.parametrize(
    ("held_out", "options", "words"),
    [
        ("ab", {"time_col": None}, "needs time_col"),
        ("ab", {"holdout": None}, "needs holdout"),
        ("ab", {"holdout": "10"}, "such as 7d, or a share"),
        ("ab", {"holdout": "100%"}, "such as 7d, or a share"),
        ("ab", {"holdout": "0.001%"}, "holds out none of the 8 baskets"),
        ("ab", {"holdout": "2d"}, "nothing to learn from.*2026-03-01.*2026-03-02"),
        ("ab", {"holdout": "0s"}, "holds out nothing"),
        ("a", {}, "none of the 1 held-out baskets has a pair"),
        ("ab", {"ordered": True}, "nothing to score"),
        ("ab", {"where": "item = 'z'"}, "no baskets"),
        ("ab", {"within": "1d", "rank_by": ["cosine", "llr"]}, "'llr', which compares with chance"),
        ("ab", {"rank_by": []}, "rank_by must be one of"),
        ("ab", {"segment_col": "recall"}, "its own column"),
    ],
)
def test_errors(held_out, options, words, save):
    with pytest.raises(freqpairs.UsageError, match=words):
        freqpairs.evaluate(orders(save, EARLIER, [held_out]), **ORDERS | options)
