"""How `--value-col` reads and rounds each row's value."""

import random
from decimal import Decimal

import pyarrow as pa
import pytest

import freqpairs

COLUMNS = "--basket-col", "order", "--item-col", "item", "--min-count", 1


def values_of(**columns):
    """Each row is in a basket of its own with the item -1, whose attached value is then that row's."""
    count = len(next(iter(columns.values())))
    table = pa.table({"order": range(count), "item": range(count), **columns})
    others = pa.table({"order": range(count), "item": [-1] * count})
    both = pa.concat_tables([table, others], promote_options="default")
    options = {"basket_col": "order", "item_col": "item", "min_count": 1, "value_col": list(columns)}
    return freqpairs.mine(both, **options).pairs.sort_by("item_b")["pair_value"].to_pylist()


@pytest.mark.parametrize("column_type", [pa.string(), pa.float64(), pa.float32(), pa.decimal128(12, 6)])
def test_halves_go_to_the_even_side_in_every_type(column_type):
    rng = random.Random(1)
    prices = [f"{rng.randrange(-2000, 2000) * 5 / 100_000:.5f}" for _ in range(400)]
    weights = [rng.choice(["1", "0.125", "2.5", "-3"]) for _ in prices]
    typed = {"price": pa.array(prices).cast(column_type), "weight": pa.array(weights).cast(column_type)}
    assert values_of(price=typed["price"]) == [float(round(Decimal(price), 4)) for price in prices]
    products = [Decimal(price) * Decimal(weight) for price, weight in zip(prices, weights, strict=True)]
    assert values_of(**typed) == [float(round(product, 4)) for product in products]


def test_missing_values_are_zero():
    assert values_of(price=[None, float("nan"), 2.0]) == [0, 0, 2]
    assert values_of(price=["", " 1.5 ", "NA", None, "1e2", "1,234.50"], quantity=[1, 2, 1, 1, None, 1]) == [
        *(0, 3, 0, 0, 0, 1234.5)
    ]


def test_a_nested_order_has_a_value_on_each_line(cli, save):
    path = save(
        "orders.jsonl", '{"lines": [{"sku": "a", "n": 2, "price": 1.5}, {"sku": "b", "n": 1, "price": 4}]}\n' * 2
    )
    run = cli(
        "mine", path, "--item-col", "lines.sku", "--value-col", "lines.n", "--value-col", "lines.price", "--top", 1
    )
    assert [row["pair_value"] for row in run.rows] == [14]


def test_decimal_commas(cli, save):
    path = save("lines.csv", "order;item;price\n1;a;1.000,25\n1;b;0,5\n")
    cli("mine", path, *COLUMNS, "--value-col", "price").refused("'1.000,25'", "--decimal-comma")
    assert cli("mine", path, *COLUMNS, "--value-col", "price", "--decimal-comma").rows[0]["pair_value"] == 1000.75


@pytest.mark.parametrize(
    ("cell", "words"), [("$4.50", "is no number"), ("inf", "is no number"), ("1e15", "would overflow")]
)
def test_a_bad_value_is_named_and_can_be_skipped(cell, words, cli, save):
    save("in/1.csv", "order,item,n,price\n1,a,1,2\n1,b,1,3\n")
    folder = save("in/2.csv", f"order,item,n,price\n2,a,1,2\n2,b,1,{cell}\n").parent
    arguments = "mine", folder, *COLUMNS, "--value-col", "n", "--value-col", "price"
    cli(*arguments).refused("2.csv", "'price'", cell, words, "--skip-bad-rows")
    run = cli(*arguments, "--skip-bad-rows")
    assert (run.rows[0]["pair_value"], run.summary["left_out"]) == (5, {"bad_rows": 1})


def test_a_sum_that_would_overflow_is_refused():
    with pytest.raises(freqpairs.UsageError, match=r"value_col.*overflow"):
        values_of(price=[4 * 10**14, -4 * 10**14, 4 * 10**14])


def test_a_list_of_items_has_no_value_for_each():
    with pytest.raises(freqpairs.UsageError, match="a value for each item"):
        freqpairs.mine(pa.table({"items": [["a", "b"]], "total": [3]}), item_col="items", value_col="total", top=1)
