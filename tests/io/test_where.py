import datetime
from pathlib import Path

import pyarrow as pa
import pytest

import freqpairs
from freqpairs.io.typed.formats import Parquet
from tests.io.formats import COLUMNS, basket, write

# Every row that a condition keeps pairs with the first, which all of them keep.
TABLE = """order,item,price,cost,code,day,Unit Count
1,_,10,9,007,2024-03-10,1
1,a,0.85,1,7,2024-03-01,2
1,b,9,10,C12,2024-03-05,3
1,c,0,NA,9007199254740993,2024-02-01,4
1,d,,-1e1,9007199254740992,,5
"""


def kept(run):
    return "".join(sorted(other for first, other in run.pairs if first == "_"))


@pytest.mark.parametrize(
    ("condition", "items"),
    [
        ("price > 0", "ab"),
        ("PRICE between 0.85 and 10 and not code like 'C%'", "a"),
        ("price * `unit count` > 1.7 or price is null", "bd"),
        ("price > cost or cost < -9.5", "d"),
        ("code = '007' or code = 9007199254740993", "c"),
        ("code in (7, 8) and abs(cost) >= 1", "a"),
        ("day >= '2024-03-02' or item = 'c'", "bc"),
        ("day > '2024-3-4T12:00'", "b"),
        ("cast(price as double) > 0.5 and rand() < 2", "ab"),
    ],
)
def test_text_compares_as_numbers_where_it_is_used_so(cli, save, condition, items):
    run = cli("mine", save("b.csv", TABLE), *COLUMNS, "--where", condition, "--task-memory", "1k")
    assert kept(run) == items
    assert run.summary["left_out"] == {"filtered_rows": 4 - len(items)}


def test_decimal_commas(cli, save):
    path = save("b.csv", "order;item;price\n1;_;1.234,5\n1;a;0,85\n1;b;2\n1;c;1.000\n")
    cli("mine", path, *COLUMNS, "--where", "price > 1.5").refused("price", "--decimal-comma")
    assert kept(cli("mine", path, *COLUMNS, "--where", "price > 1.5", "--decimal-comma")) == "bc"


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("price >", ["--where"]),
        ("prize > 0", ["'prize'", "'price'"]),
        ("code > 5", ["'C12'"]),
        ("code > '2024-01-01'", ["date", "to_timestamp"]),
        ("day > '3/4/2024'", ["year first"]),
        ("price < -1", ["no baskets", "5 filtered rows"]),
        ("nonesuch(price)", ["nonesuch"]),
    ],
)
def test_refusals(cli, save, condition, words):
    cli("mine", save("b.csv", TABLE), *COLUMNS, "--where", condition).refused(*words)


def test_partitions_are_pruned(cli, save):
    save("in/month=9/shop=a%2Fb/b.csv", b"\xff never read")
    save("in/month=10/shop=a%2Fb/b.csv", TABLE)
    folder = save("in/month=11/shop=c/b.csv", "item,order,price\ne,1,5\n").parents[2]
    run = cli("mine", folder, *COLUMNS, "--where", "month between 10 and 12 and (price > 1 or shop like 'x%')")
    assert (kept(run), run.summary["input"]["pruned_files"]) == ("be", 1)
    assert kept(cli("mine", folder, *COLUMNS, "--where", "month > 9 and shop = 'a/b'")) == "abcd"
    cli("mine", folder, *COLUMNS, "--where", "month = 1").refused("no partition")


def test_basket_lines_have_only_partition_columns(cli, save):
    save("in/day=2024-01-01/b.dat", "a b\n")
    folder = save("in/day=2024-01-02/b.dat", "a c\n").parents[1]
    assert cli("mine", folder, "--top", 5, "--where", "day > '2024-01-01'").pairs == {("a", "c"): 1}
    assert [row["day"] for row in cli("mine", folder, "--top", 5, "--segment-col", "day").rows] != []
    cli("mine", folder, "--top", 5, "--where", "price > 0").refused("--where", "--basket-col")


def test_typed_sources(cli, spark, tmp_path, save):
    frame = spark.createDataFrame(
        [(1, "_", 1, 1), (1, "a", None, 1), (1, "b", 2, 1)], "order int, item string, n int, day int"
    )
    frame.write.partitionBy("day").parquet(str(tmp_path / "in"))
    save("in/day=2/part-0.parquet", b"never read")
    run = cli("mine", tmp_path / "in", *COLUMNS, "--where", "day = 1 and n > 0")
    assert (kept(run), run.summary["left_out"]) == ("b", {"filtered_rows": 1})
    with pytest.raises(freqpairs.UsageError, match="where"):
        freqpairs.mine(frame, basket_col="order", item_col="item", top=1, where="m > 0")


@pytest.mark.parametrize(
    ("condition", "orders", "groups"),
    [
        ("n >= 25", range(25, 40), 2),
        ("n in (3, 38) and not n > 29", [3], 1),
        ("n < 2 or day = date '2024-02-09'", [0, 1, 39], 2),
        ("code like 'c1%'", range(10, 20), 1),
        ("gap is null", [12], 1),
        ("n % 20 = 0", [0, 20], 4),
    ],
)
def test_row_groups_are_pruned(cli, tmp_path, monkeypatch, condition, orders, groups):
    first = datetime.date(2024, 1, 1)
    rows = [
        {
            "order": n,
            "item": item,
            "n": n,
            "day": first + datetime.timedelta(n),
            "code": f"c{n:02}",
            "gap": n - 12 or None,
        }
        for n in range(40)
        for item in (-1, n)
    ]
    path = write(tmp_path / "b.parquet", pa.Table.from_pylist(rows), row_group_size=20)
    read, real = [], Parquet.read
    monkeypatch.setattr(Parquet, "read", lambda file, *args: read.extend(range(*args[:2])) or real(file, *args))
    run = cli("mine", path, *COLUMNS, "--where", condition)
    assert run.pairs == {(-1, n): 1 for n in orders}
    assert (run.summary["left_out"], len(read)) == ({"filtered_rows": 80 - 2 * len(orders)}, groups)
    cli("mine", path, *COLUMNS, "--where", "n > 99").refused("no baskets", "80 filtered rows")


def test_fastparquets_statistics_of_categories_prune_nothing(cli):
    """It orders them by category, so this file's least size is "medium", though it also has "large"."""
    path = Path(__file__).with_name("fastparquet_categories.parquet")
    assert kept(cli("mine", path, *COLUMNS, "--where", "size in ('large', 'huge')")) == "c"


def test_a_column_that_was_added_later_is_null_in_older_files(cli, tmp_path):
    write(tmp_path / "1.parquet", basket(1, "_", "a"))
    write(tmp_path / "2.parquet", basket(2, "_", "b", paid=True))
    assert kept(cli("mine", tmp_path, *COLUMNS, "--where", "paid")) == "b"
    assert kept(cli("mine", tmp_path, *COLUMNS, "--where", "paid is null")) == "a"


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("condition", "items", "filtered"),
    [
        ("levenshtein(code, 'kitten') < 2 and price > 0.5", "a", 4),
        ("code in (select * from values ('sitting'), ('kitten'))", "bc", 2),
        ("soundex(shop) = soundex('Robert') and price > 0", "ab", 0),
    ],
)
def test_conditions_that_only_spark_knows(cli, tmp_path, kind, condition, items, filtered):
    for shop, item, code, price in ("Rupert", "a", "mitten", 0.85), ("Rupert", "b", "sitting", 2.0):
        write(tmp_path / f"shop={shop}/{item}.{kind}", basket(item, "_", item, code=code, price=price))
    write(tmp_path / f"shop=Ann/c.{kind}", basket("c", "_", "c", code="kitten", price=0.25))
    run = cli("mine", tmp_path, *COLUMNS, "--where", condition)
    assert (kept(run), run.summary["left_out"].get("filtered_rows", 0)) == (items, filtered)
    assert "goes to Spark" in run.err
