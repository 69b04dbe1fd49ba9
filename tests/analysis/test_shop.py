"""The catalogue, rules on partners, and full and nested lists, against the reference."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import freqpairs
from tests import naive, reference
from tests.commands.test_counting_commands import as_lists

RULES = [
    {},
    {"partner_where": "stock > 0"},
    {"different": ["aisle"]},
    {"same": ["brand"]},
    {"different": ["aisle", "brand"]},
    {"partner_where": "stock > 0", "different": ["aisle"], "same": ["brand", "stock"]},
]


class Shop:
    """Baskets of numbers, and a catalogue that lacks some items and values, with its ids in any type."""

    def __init__(self, seed, rules):
        rng = random.Random(seed)
        self.baskets = naive.random_baskets(seed, count=rng.randint(20, 150), items=rng.randint(5, 60))
        self.rows = {
            item: {"aisle": rng.choice(["a", "a", "a", "b", "c", None]), "brand": rng.choice([1, 2, None])}
            | {"stock": rng.choice([0, 5, 5, None])}
            for item in sorted(naive.item_counts(self.baskets))
            if rng.random() < 0.9
        }
        kind = [int, str, float][seed % 3]
        listed = [{"id": kind(item), **row} for item, row in self.rows.items()]
        self.catalogue, self.rules = pa.Table.from_pylist(listed + listed[:3]), rules

    def value(self, item, name):
        return self.rows.get(item, {}).get(name)

    def allowed(self, item, partner):
        def agree(name):
            return self.value(item, name) is not None and self.value(item, name) == self.value(partner, name)

        in_stock = "partner_where" not in self.rules or bool(self.value(partner, "stock"))
        rules = self.rules
        return in_stock and all(map(agree, rules.get("same", []))) and not any(map(agree, rules.get("different", [])))

    def lists(self, baskets, min_count, most, fill):
        counts = reference.count([reference.Event(item) for item in basket] for basket in baskets)
        lists = reference.lists(counts, min_count, most, self.allowed)
        filler = reference.filler(counts, most, self.allowed)
        full = {item: filler(item, lists.get(item, [])) for item in counts.antecedents} if fill else lists
        return {item: partners for item, partners in full.items() if partners}, lists


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("seed", range(6))
def test_lists_agree_with_the_reference(seed, rules):
    shop, most, min_count = Shop(seed, rules), [1, 3, 7, 100][seed % 4], 1 + seed
    options = {"items": shop.catalogue, "min_count": min_count, "per_item": most, "rank_by": "confidence", **rules}
    options |= {"partitions": 3, "task_memory": "8k"} if seed % 2 else {}
    for fill in (None, "popular"):
        expected, counted = shop.lists(shop.baskets, min_count, most, fill)
        rows = freqpairs.recommend(pa.table({"i": shop.baskets}), fill=fill, **options).to_arrow().to_pylist()
        assert as_lists(rows) == expected
    for row in rows:
        is_pair = row["partner"] in counted.get(row["item"], [])
        assert (row["source"], row["score"] is not None) == ("pair" if is_pair else "popular", is_pair)
    nested = freqpairs.recommend(pa.table({"i": shop.baskets}), fill=fill, nested=True, **options)
    assert [(row["item"], row["partners"]) for row in nested.to_arrow().to_pylist()] == sorted(expected.items())
    assert nested.summary.pairs == len(expected)


def test_everything_at_once_in_segments(source, backend, tmp_path):
    shop = Shop(7, {"partner_where": "stock > 0", "different": ["aisle"]})
    gone = [item for item, _ in naive.item_counts(shop.baskets).most_common(2)]
    data = pa.table({"s": [key % 2 for key in range(len(shop.baskets))], "i": shop.baskets})
    options = {"items": source(shop.catalogue), "exclude_items": source(pa.table({"id": list(map(str, gone))}))}
    options |= {"segment_col": "s", "min_count": 2, "per_item": 4, "rank_by": "confidence", **shop.rules}
    with freqpairs.recommend(source(data), fill="popular", nested=True, **options) as result:
        result.write(tmp_path / "out")
        rows = pq.read_table(tmp_path / "out").to_pylist()
        assert result.recommendations.schema.names[:3] == ["s", "item", "partners"]
    for segment in (0, 1):
        baskets = [[item for item in basket if item not in gone] for basket in shop.baskets[segment::2]]
        found = {row["item"]: row["partners"] for row in rows if row["s"] == segment}
        assert found == shop.lists(baskets, 2, 4, "popular")[0]


@pytest.mark.parametrize("rules", RULES[1:4])
def test_rules_are_filtered_by_consequent_and_before_the_top(rules):
    shop = Shop(11, rules)
    data, options = pa.table({"i": shop.baskets}), {"min_count": 2, "min_confidence": 0.3}
    every = freqpairs.rules(data, **options).rules.to_pylist()
    expected = [row for row in every if shop.allowed(row["antecedent"], row["consequent"])]
    assert freqpairs.rules(data, items=shop.catalogue, **options, **rules).rules.to_pylist() == expected != []
    pairs = [tuple(sorted([row["antecedent"], row["consequent"]])) for row in expected]
    top = naive.top_pairs({pair: row["pair_count"] for pair, row in zip(pairs, expected, strict=True)}, 3)
    found = freqpairs.rules(data, items=shop.catalogue, top=3, **options, **rules).rules.to_pylist()
    assert found == [row for pair, row in zip(pairs, expected, strict=True) if pair in top]


def test_fill_with_containing_and_labels(cli, save):
    options = "--min-count", 2, "--per-item", 2, "--fill", "popular", "--labels", save("n.csv", "id,name\nc,Cod\n")
    run = cli("recommend", save("b.dat", "a b\na b\nb\nc\nd\n"), *options, "--containing", "d", "--containing", "a")
    assert sorted((row["item"], row["partner"], row["partner_label"], row["pair_count"]) for row in run.rows) == [
        ("a", "b", None, 2),
        ("a", "c", "Cod", None),
        ("d", "a", None, None),
        ("d", "b", None, None),
    ]
    assert run.summary["frequent_items"] == 2


def test_item_level(cli, save, backend):
    shop = Shop(4, {})
    lines = [("id", "Aisle"), *((item, row["aisle"] or "") for item, row in shop.rows.items())]
    catalogue, path = save("items.csv", naive.as_lines(lines, ";")), save("b.dat", naive.as_lines(shop.baskets))
    run = cli("mine", path, "--items", catalogue, "--item-level", "aisle", "--min-count", 1)
    levels = [[shop.value(item, "aisle") for item in basket] for basket in shop.baskets]
    assert run.pairs == naive.pair_counts([list(filter(None, basket)) for basket in levels])
    lacked = {item for basket in shop.baskets for item in basket if not shop.value(item, "aisle")}
    assert run.summary["left_out"]["items_without_level"] == sum(basket.count(None) for basket in levels)
    assert run.summary["catalogue"]["lacks"] == len(lacked)
    assert f"lacks a 'aisle' for {len(lacked)} of the items" in run.err


def test_rules_on_categories(cli, save):
    items = save("i.csv", "id,kind,floor,stock\n1,tea,1,0\n2,tea,1,3\n3,jam,1,1\n4,pan,2,1\n5,mop,3,0\n")
    options = "--items", items, "--item-level", "kind", "--different", "floor", "--partner-where", "stock > 0"
    rows = cli("recommend", save("b.dat", "1 3 4 5\n"), "--min-count", 1, "--rank-by", "lift", *options).rows
    assert as_lists(rows) == {"tea": ["pan"], "jam": ["pan"], "pan": ["jam", "tea"], "mop": ["jam", "pan", "tea"]}


def test_the_catalogue_says_what_it_lacks(cli, save):
    items = save("i.csv", "note,id\nx,A\n")
    layout = "--basket-col", "k", "--item-col", "id", "--ignore-case", "--min-count", 1
    run = cli("mine", save("b.csv", "k,id\n1,a\n1,b\n1,c\n"), *layout, "--items", items)
    assert "lacks 2 of the 3 frequent items, such as 'b'" in run.err
    assert run.summary["catalogue"] == {"name": str(items), "id_column": "id", "ids": 1, "lacks": 2}


@pytest.mark.parametrize(
    ("name", "content", "left"),
    [
        ("x.txt", "whole milk\nrye bread\n", ("a", "soda")),
        ("x.txt", "soda\r\n\r\nrye bread\r\nsoda", ("a", "whole milk")),
        ("x.csv", "id,why\na,old\nsoda,\n", ("rye bread", "whole milk")),
        ("x.json", '{"id":"a"}\n{"id":"soda"}\n{"id":null}', ("rye bread", "whole milk")),
    ],
)
def test_exclude_items(cli, save, name, content, left):
    mine = "mine", save("b.csv", "a,whole milk,soda,rye bread\n"), "--lines", "--min-count", 1, "--exclude-items"
    run = cli(*mine, save(name, content))
    assert (run.pairs, run.summary["left_out"]) == ({left: 1}, {"excluded_items": 2})
    assert len(cli(*mine, save("none.txt", "")).pairs) == 6
    assert "no id of --exclude-items" in cli(*mine, save("other.txt", "tea\n")).err


@pytest.mark.parametrize(
    ("catalogue", "options", "words"),
    [
        ("id,k\n7,x\n7.0,y\n", ["--same", "k"], ["i.csv", "two rows for '7'", "'x'", "'y'"]),
        ("id,k\n7,x\n7,\n", ["--item-level", "k"], ["two rows for '7'", "nothing"]),
        ("id,k\n7,1\n7,0\n", ["--partner-where", "k > 0"], ["two rows for '7'", "--partner-where"]),
        ("id,k,j\n7,x,1\n8,x,2\n", ["--item-level", "k", "--same", "j"], ["two rows for 'x'", "'j'"]),
        ("id,kind\n7,x\n", ["--different", "knid"], ["no column 'knid'", "Did you mean 'kind'"]),
        ("id,k\n7,x\n", ["--partner-where", "k >"], ["--partner-where 'k >'"]),
        ("id,k\n1,x\n", ["--item-level", "k"], ["no baskets", "items without level"]),
        ("id,k\n7,é\n".encode("cp1252"), ["--same", "k"], ["--items-encoding"]),
        ("", [], ["i.csv is empty"]),
        ("id,k\n7,x\n", ["--same", "k", "--different", "k"], ["both name 'k'"]),
        ("id,k\n7,x\n", ["--nested", "--sort-by", "scores"], ["array"]),
        ("id,k\n7,x\n", ["--fill", "popular", "--max-pairs", 1], ["--max-pairs"]),
    ],
)
def test_refusals(cli, save, catalogue, options, words):
    path = save("b.json", '{"items": [7, 8]}')
    cli("recommend", path, "--min-count", 1, "--items", save("i.csv", catalogue), *options).refused(*words)


def test_nested_lists_are_printed(cli, save):
    options = "--min-count", 2, "--rank-by", "lift", "--fill", "popular", "--nested"
    run = cli("recommend", save("b.dat", "a b\na b\nc\n"), *options, output=False)
    assert run.out.splitlines()[:2] == [
        "item  partners  pair_counts  scores     sources",
        "a     b, c      2, -         1.5000, -  pair, popular",
    ]
    assert "3 lists from 3 baskets" in run.err


def test_filling_items_are_suggested_last():
    data = pa.table({"i": [["a", "b"], ["a", "b"], ["a"], ["b"], ["b", "y"], ["z"], ["z"], ["z"], ["a", "q"]]})
    result = freqpairs.recommend(data, min_count=2, rank_by="zhang", fill="popular", nested=True)
    answer = result.suggest(pa.table({"cart": [1, 1], "i": ["a", "q"]}), basket_col="cart", item_col="i").to_pydict()
    assert (answer["item"], answer["score"]) == (["b", "z", "y"], [pytest.approx(0.2), None, None])


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("min_confidence", [None, 0.3])
def test_the_top_of_named_items_holds_only_pairs_that_their_lists_can_show(rules, min_confidence):
    for seed in range(4):
        shop = Shop(seed, rules)
        data = pa.table({"items": shop.baskets})
        options = {"items": shop.catalogue, "min_count": 1, "min_confidence": min_confidence, "per_item": 99, **rules}
        for item, count in naive.item_counts(shop.baskets).most_common(4):
            allowed = {
                pair: together
                for pair, together in naive.pair_counts(shop.baskets, 1).items()
                if item in pair and shop.allowed(item, sum(pair) - item) and together / count >= (min_confidence or 0)
            }
            found = freqpairs.recommend(data, containing=[item], top=2, rank_by="confidence", **options).to_arrow()
            assert set(found["partner"].to_pylist()) == {sum(pair) - item for pair in naive.top_pairs(allowed, 2)}
