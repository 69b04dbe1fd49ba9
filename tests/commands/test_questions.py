"""Value, chance and change: seeded comparisons with the reference's definitions."""

import math
import random
from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction
from itertools import combinations

import pyarrow as pa
import pytest

import freqpairs
from tests import reference
from tests.stages.test_events import tuning

COLUMNS = {"basket_col": "order", "item_col": "item"}
VALUE = {"value_col": ["quantity", "price"]}
TIME = {"time_col": "at", "time_unit": "s"}
SPLIT_AT = "1970-01-01T00:01:00"


def order_lines(seed):
    """Items repeat in an order, some lines are returns, some lack a price, and two pairs of items go together."""
    rng = random.Random(seed)
    item_count, rows = rng.choice([8, 30, 90]), []
    for order in range(rng.choice([60, 250])):
        begin, shop = rng.randrange(100), rng.choice("aaabbc")
        items = [int(item_count * rng.random() ** 2) for _ in range(rng.choice([1, 2, 4, 12]))]
        items += rng.choice([[], [], [100, 101], [102, 103] if begin > 50 else []])
        for item in items:
            price = rng.choice([None, "0.125", "1.99", "0.00005", "12", "0.33335"])
            rows.append(
                {"order": order, "item": item, "at": begin + rng.randrange(5), "shop": shop}
                | {"quantity": rng.choice([1, 1, 3, -1]), "price": price}
            )
    rng.shuffle(rows)
    return rows, tuning(rng)


def baskets_of(rows):
    by_order = defaultdict(list)
    for row in rows:
        by_order[row["order"]].append(row)
    return list(by_order.values())


class Side:
    """The definitions, for some baskets of lines."""

    def __init__(self, baskets):
        self.sets = [{row["item"] for row in basket} for basket in baskets]
        self.items = Counter(item for basket in self.sets for item in basket)
        self.pairs = Counter(pair for basket in self.sets for pair in combinations(sorted(basket), 2))
        self.rate = reference.meeting_rate(self.sets) if baskets else 0
        self.attached = reference.attached_values(
            [(row["item"], row["quantity"] * Decimal(row["price"] or 0)) for row in basket] for basket in baskets
        )

    def frequent(self, options):
        support = Fraction(options.get("min_support", "0%")[:-1]) / 100
        least = max(options.get("min_count", 1), math.ceil(support * len(self.sets)))
        pairs = {pair for pair, count in self.pairs.items() if count >= least}
        if "significant" in options:
            possible = math.comb(sum(count >= least for count in self.items.values()), 2)
            pairs = {pair for pair in pairs if self.p_value(*pair) <= options["significant"] / possible}
        if "min_confidence" in options:
            pairs = {pair for pair in pairs if 2 * self.pairs[pair] >= min(self.items[item] for item in pair)}
        return pairs

    def expected(self, a, b):
        return self.items[a] * self.items[b] * self.rate

    def p_value(self, a, b):
        return reference.p_value(self.pairs[a, b], self.expected(a, b))

    def values(self, a, b):
        there, back = self.attached[a, b], self.attached[b, a]
        return {"pair_value": float(there + back), "attached_value_ab": float(there), "attached_value_ba": float(back)}


def by_pair(result, *names):
    return {
        (row["item_a"], row["item_b"]): {name: row[name] for name in names} for row in result.to_arrow().to_pylist()
    }


def check_mine(seed, source):
    rows, tuned = order_lines(seed)
    options = {"min_count": 2} | ({"significant": 0.5} if seed % 2 else {})
    side = Side(baskets_of(rows))
    with freqpairs.mine(
        source(pa.Table.from_pylist(rows)), **COLUMNS, **VALUE, measures="all", **options, **tuned
    ) as result:
        values = by_pair(result, "pair_value", "attached_value_ab", "attached_value_ba")
        chances = by_pair(result, "adjusted_lift", "p_value")
    assert values and values == {pair: side.values(*pair) for pair in side.frequent(options)}
    for pair, measures in chances.items():
        assert measures == pytest.approx(
            {"adjusted_lift": side.pairs[pair] / side.expected(*pair), "p_value": side.p_value(*pair)}, rel=1e-9
        )


def check_compare(seed, source):
    rows, tuned = order_lines(seed)
    rng = random.Random(seed)
    options = rng.choice([{"min_count": 1}, {"min_count": 3}, {"min_support": "4%"}])
    options |= rng.choice([{}, {}, {"significant": 0.5}, {"min_confidence": 0.5}])
    sides = {"segment_col": "shop", "focus": "c"} if seed % 2 else TIME | {"split_at": SPLIT_AT}

    def is_focus(basket):
        return basket[0]["shop"] == "c" if seed % 2 else min(row["at"] for row in basket) >= 60

    base, focus = (Side([each for each in baskets_of(rows) if is_focus(each) == side]) for side in (False, True))
    given = COLUMNS | VALUE | options | sides | tuned
    with freqpairs.compare(source(pa.Table.from_pylist(rows)), measures="attached_value", **given) as result:
        table, summary, first_rows = result.to_arrow(), result.summary, result.head(5)
    assert summary.sides == {"base": len(base.sets), "focus": len(focus.sets)}
    assert summary.baskets == len(base.sets) + len(focus.sets)
    assert first_rows == table[:5]
    found = table.to_pylist()
    assert found == sorted(found, key=lambda row: (-abs(row["change"]), row["item_a"], row["item_b"]))
    assert {(row["item_a"], row["item_b"]) for row in found} == base.frequent(options) | focus.frequent(options)
    for row in found:
        a, b = row.pop("item_a"), row.pop("item_b")
        counts = base.pairs[a, b], focus.pairs[a, b]
        products = [side.items[a] * side.items[b] for side in (base, focus)]
        expected = {
            "change": reference.deviation(*counts, len(base.sets), len(focus.sets)),
            "association_change": reference.association_change(counts, products, (base.rate, focus.rate)),
        }
        for name, side, count, product in zip(("base", "focus"), (base, focus), counts, products, strict=True):
            lift = count * len(side.sets) / product if product else None
            own = {"pair_count": count, "support": count / len(side.sets), "lift": lift} | side.values(a, b)
            expected |= {f"{column}_{name}": value for column, value in own.items()}
        assert row == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_values_and_chances_are_those_of_the_definition(seed):
    check_mine(seed, lambda table: table)


@pytest.mark.parametrize("seed", range(24))
def test_a_comparison_is_that_of_the_definition(seed):
    check_compare(seed, lambda table: table)


def test_on_every_backend(source, backend):
    check_mine(1, source)
    check_compare(1, source)


@pytest.mark.parametrize("ranking", ["attached_value", "pair_value"])
@pytest.mark.parametrize("extra", [{}, {"fill": "popular"}, {"top": 10_000}])
def test_lists_by_value(ranking, extra):
    rows, tuned = order_lines(4)
    side = Side(baskets_of(rows))
    scores = {
        (a, b): side.attached[a, b] + (side.attached[b, a] if ranking == "pair_value" else 0)
        for pair in side.frequent({"min_count": 2})
        for a, b in (pair, pair[::-1])
    }
    options = COLUMNS | VALUE | extra | tuned | {"min_count": 2, "per_item": 3, "rank_by": ranking}
    lists = defaultdict(list)
    for row in freqpairs.recommend(pa.Table.from_pylist(rows), **options).to_arrow().to_pylist():
        if row["pair_count"]:
            lists[row["item"]].append(row["partner"])
            assert row["score"] == float(scores[row["item"], row["partner"]])
            assert row["pair_value"] == side.values(row["item"], row["partner"])["pair_value"]
    assert lists == reference.best(scores, 3)


def test_each_segment_has_its_own_chances_and_its_own_sides():
    rows, _ = order_lines(5)
    options = COLUMNS | {"min_count": 2, "significant": "50%", "measures": "p_value"}
    for command, own in (freqpairs.mine, {}), (freqpairs.compare, TIME | {"split_at": SPLIT_AT}):
        together = command(pa.Table.from_pylist(rows), segment_col="shop", **options, **own).to_arrow()
        apart = [
            row | {"shop": shop}
            for shop in "abc"
            for row in command(pa.Table.from_pylist(rows), where=f"shop = '{shop}'", **options, **own).pairs.to_pylist()
        ]
        assert apart and together.drop_columns("baskets").to_pylist() == apart


def test_the_top_of_the_significant_pairs_is_corrected_for_all_items():
    table = pa.Table.from_pylist(order_lines(5)[0])
    every = freqpairs.mine(table, **COLUMNS, min_count=1, significant="50%").pairs
    assert len(every) > 1 and freqpairs.mine(table, **COLUMNS, top=1, significant="50%").pairs == every[:1]


def test_shuffled_baskets_of_uneven_size_have_next_to_nothing_significant():
    rng = random.Random(1)
    sizes = [rng.choice([1, 2, 2, 3, 5, 8, 60]) for _ in range(6000)]
    entries = [int(400 * rng.random() ** 1.5) for _ in range(sum(sizes))]
    rng.shuffle(entries)
    baskets = [[entries.pop() for _ in range(size)] for size in sizes]
    every = freqpairs.mine(baskets, min_count=5, measures="chi_squared").to_arrow().to_pylist()
    # A test that takes all baskets for the same size finds thousands, even with a far higher bar.
    assert sum(row["chi_squared"] > 40 and row["lift"] > 1 for row in every) > 1000
    assert len(freqpairs.mine(baskets, min_count=5, significant="5%").to_arrow()) <= 1

    planted = [[*basket, 398, 399] if number % 60 == 0 else basket for number, basket in enumerate(baskets)]
    assert (398, 399) in by_pair(freqpairs.mine(planted, min_count=5, significant="5%"))


@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
@pytest.mark.parametrize(
    "sides", [{"segment_col": "shop", "focus": "c"}, TIME | {"split_at": SPLIT_AT, "segment_col": "shop"}]
)
def test_a_comparison_is_stored_whole(format, sides, tmp_path):
    table = pa.Table.from_pylist(order_lines(2)[0])
    result = freqpairs.compare(table, **COLUMNS, **VALUE, **sides, min_count=2, measures="all")
    result.write(tmp_path / "changes", output_format=format)
    loaded = freqpairs.load(tmp_path / "changes")
    assert (loaded.pairs, loaded.summary.sides) == (result.pairs, result.summary.sides)


def test_the_command_line_sorts_by_a_measure_that_it_adds(cli, save):
    path = save("lines.csv", "order,item,price\n1,a,1\n1,b,2\n2,a,1\n2,b,2\n3,a,1\n3,c,9\n")
    arguments = "rules", path, "--basket-col", "order", "--item-col", "item", "--min-count", 1, "--value-col", "price"
    for column, first in ("attached_value", ["a", "c"]), ("pair_value", ["a", "c"]), ("p_value", ["a", "b"]):
        header, row, *_ = cli(*arguments, "--sort-by", column, output=False).out.splitlines()
        assert (column in header.split(), row.split()[:2]) == (True, first)


@pytest.mark.parametrize(
    ("command", "options", "words"),
    [
        ("compare", {}, "needs two sides"),
        ("compare", {"focus": "c"}, "focus needs segment_col"),
        ("compare", {"split_at": SPLIT_AT}, "split_at needs time_col"),
        ("compare", {"segment_col": "shop", "focus": "z"}, "matches no value"),
        ("compare", {"segment_col": "at", "focus": "z"}, "a value of that type"),
        ("compare", {"segment_col": "shop", "focus": "c", "where": "shop = 'c'"}, "no others"),
        ("compare", TIME | {"split_at": "1980-01-01"}, "no basket begins at or after"),
        ("compare", TIME | {"split_at": "1970-01-01"}, "no basket begins before"),
        ("compare", TIME | {"split_at": SPLIT_AT, "within": "1s"}, "whole baskets"),
        ("mine", {"measures": "attached_value"}, "needs value_col"),
        ("mine", TIME | {"within": "1s", "significant": "5%"}, "do not go together"),
        ("rules", TIME | VALUE | {"ordered": True}, "do not go together"),
        ("rules", {"event_col": "shop", "from_": "a", "to": "b", "measures": "adjusted_lift"}, "whole baskets"),
        ("recommend", {"rank_by": "p_value"}, "Use significant"),
        ("mine", {"value_col": ["quantity", "price", "at"]}, "once, or twice"),
    ],
)
def test_refusals(command, options, words):
    with pytest.raises(freqpairs.UsageError, match=words):
        getattr(freqpairs, command)(pa.Table.from_pylist(order_lines(1)[0]), **COLUMNS, min_count=1, **options)
