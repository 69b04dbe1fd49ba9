import pyarrow as pa
import pytest

from freqpairs.errors import UsageError
from tests.conditions.helpers import bound

TABLE = pa.table(
    {
        "item": ["_", "a", "b", "c", "d"],
        "price": ["10", "0.85", " 9 ", "0", ""],
        "cost": ["9", "1", "10", "NA", "-1e1"],
        "code": ["007", "7", "C12", "9007199254740993", "9007199254740992"],
        "day": ["2024-03-10", "2024-03-01", "2024-03-05", "2024-02-01", ""],
        "unit count": ["1", "2", "3", "4", "5"],
        "us": ["10/3/2024", "1/3/2024", "5/3/2024", "1/2/2024", ""],
    }
)


def kept(text, table=TABLE, **settings):
    return "".join(table["item"].filter(bound(text, table, table.column_names, **settings).mask(table)).to_pylist())


@pytest.mark.parametrize(
    ("condition", "items"),
    [
        ("price > 0", "_ab"),
        ("PRICE between 0.85 and 10 and not code like 'C%'", "_a"),
        ("price * `unit count` > 1.7 or price is null", "_bd"),
        ("price > cost or cost < -9.5", "_d"),
        ("code = '007' or code = 9007199254740993", "_c"),
        ("code in (7, 8) and abs(cost) >= 1", "_a"),
        ("code <> 7", "bcd"),
        ("day >= '2024-03-02' or item = 'c'", "_bc"),
        ("day > '2024-3-4T12:00'", "_b"),
        ("cast(price as double) > 0.5", "_ab"),
        ("price < -1", ""),
        ("price / `unit count` = 0.425", "a"),
        ("price * 2 > cost * cost", "a"),
        ("`unit count` % 2 = 1", "_bd"),
        ("code between '8' and 'D'", "bcd"),
        ("to_timestamp(us, 'd/M/y') >= '2024-03-05'", "_b"),
        ("month(day) = 2 or day = date '2024-03-01'", "ac"),
        ("try_cast(code as int) = 7", "_a"),
        ("code not like 'C%' and code > 7", "cd"),
        ("nullif(cost, 10) < code", "ad"),
        ("code like 'C%' or code > 7", "bcd"),
        ("if(code like 'C%', 0, code + 0) > 7", "cd"),
        ("case when code like 'C%' then true else code > 7 end", "bcd"),
    ],
)
def test_text_compares_as_numbers_where_it_is_used_so(condition, items):
    assert kept(condition) == items


def test_decimal_commas():
    table = pa.table({"item": list("_abc"), "price": ["1.234,5", "0,85", "2", "1.000"]})
    with pytest.raises(UsageError, match=r"uses price as a number, but it holds '1\.234,5'.*give --decimal-comma"):
        kept("price > 1.5", table)
    assert kept("price > 1.5", table, decimal_comma=True) == "_bc"
    with pytest.raises(UsageError, match=r"'0\.85'\. Drop --decimal-comma"):
        kept("price > 1.5", decimal_comma=True)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("price >", "an operand is missing"),
        ("code > 5", "uses code as a number, but it holds 'C12'. For decimal commas"),
        ("code > '2024-01-01'", "as a date written year first, but it holds '007'.*to_timestamp\\(day, 'd/M/y'\\)"),
        ("day > '3/4/2024'", "has the date '3/4/2024'. Write it year first"),
        ("day = 5", "holds '2024-03-10'"),
        ("cost / price > 1 or 1 / price > 1", "divides '1' by zero"),
        ("year(us) = 2024", "cannot cast '10/3/2024' to DATE"),
        ("to_date(day, 'd/M/y') is null", "cannot read '2024-03-10' as 'd/M/y'"),
        ("price", "uses price as true or false, but it holds '10'"),
        ("length(price)", "type INT, not true or false"),
    ],
)
def test_refusals(condition, message):
    with pytest.raises(UsageError, match=f"^--where.*{message}"):
        kept(condition)


def test_partition_values():
    folders = pa.table({"item": list("abc"), "month": ["9", "10", "11"], "shop": ["a/b", "a/b", "c"]})
    assert kept("month between 10 and 12", folders) == "bc"
    assert kept("month > 9 and shop = 'a/b'", folders) == "b"


def test_chunks_and_dictionaries():
    """A value that is in the dictionary but in no row is no fault."""
    first = pa.DictionaryArray.from_arrays(pa.array([0, 2, None] * 9, pa.int8()), [" 7", "C12", "3"])
    second = pa.DictionaryArray.from_arrays(pa.array([0, 1], pa.int8()), ["", "8"])
    table = pa.table({"code": pa.chunked_array([first, second])})
    condition = bound("code > 5", table, ["code"])
    assert condition.mask(table).tolist() == [True, False, False] * 9 + [False, True]
    assert condition.mask(table[:0]).tolist() == []


GIFTS = pa.table({"item": list("abcde"), "gift": ["true", "FALSE", " yes", "0", ""]})


@pytest.mark.parametrize(
    ("condition", "items"),
    [
        ("gift = true", "ac"),
        ("false = gift", "bd"),
        ("gift <> true", "bd"),
        ("gift is not true", "bde"),
        ("gift", "ac"),
        ("not gift and item <> 'b'", "d"),
        ("coalesce(gift, true)", "ace"),
    ],
)
def test_text_as_true_or_false(condition, items):
    assert kept(condition, GIFTS) == items


def test_text_that_is_neither_true_nor_false():
    with pytest.raises(UsageError, match="uses item as true or false, but it holds 'a'"):
        kept("item = true", GIFTS)


def test_a_typed_text_column_is_cast_to_true_or_false():
    table = GIFTS.slice(0, 4)
    assert bound("gift = true", table).mask(table).tolist() == [True, False, True, False]
