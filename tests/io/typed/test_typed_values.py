"""Values of frames, typed files and sheets are counted as what they are, or else refused."""

import datetime
import io
import sys
import uuid

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import freqpairs
from tests.io.formats import COLUMNS, KEYWORDS, basket, pairs_of, write, write_sheets

DAY, MIDNIGHT, NOON = datetime.date(2026, 3, 1), datetime.datetime(2026, 3, 1), datetime.datetime(2026, 3, 1, 12)
LONG_ID = 2**53


def objects(*items):
    return pd.DataFrame({"order": 1, "item": pd.Series(items, dtype=object)})


def test_polars_objects_are_counted_by_value():
    items = [uuid.UUID(int=number) for number in (1, 2, 1, 2)]
    frame = pl.DataFrame({"order": [1, 1, 2, 2, 2], "item": pl.Series([*items, None], dtype=pl.Object)})
    assert pairs_of(freqpairs.mine(frame, **KEYWORDS)) == {(items[0].bytes, items[1].bytes): 2}


def test_polars_objects_of_no_known_type_are_refused():
    with pytest.raises(freqpairs.UsageError, match="'item' of the Polars DataFrame must hold values of one plain type"):
        freqpairs.mine(pl.DataFrame(basket(1, object(), object())), **KEYWORDS)


MONTHS = pd.DataFrame({"order": 1, "item": pd.PeriodIndex(["2026-01", "2026-02", "2026-03", None], freq="M")})


def saved(frame, path, **options):
    getattr(frame, f"to_{path.suffix[1:]}")(path, **options)
    return path


@pytest.mark.parametrize(
    "make",
    [
        lambda _: MONTHS,
        lambda _: MONTHS.astype({"item": "category"}),
        lambda _: MONTHS.astype({"item": object}),
        lambda _: MONTHS.set_index("item"),
        lambda _: pa.table(MONTHS),
        lambda folder: saved(MONTHS, folder / "b.parquet", row_group_size=1),
        lambda folder: saved(MONTHS, folder / "b.feather"),
    ],
)
def test_periods_are_the_text_that_pandas_shows(tmp_path, make):
    result = freqpairs.mine(make(tmp_path), **KEYWORDS, where="item >= '2026-02'")
    assert pairs_of(result) == {("2026-02", "2026-03"): 1}


def test_periods_in_a_file_need_pandas(cli, tmp_path, monkeypatch):
    path = saved(MONTHS, tmp_path / "b.parquet")
    pa.unregister_extension_type("pandas.period")  # as in a program that has not used pandas
    try:
        assert cli("mine", path, *COLUMNS, "--where", "item < '2026-03'").pairs == {("2026-01", "2026-02"): 1}
        monkeypatch.setitem(sys.modules, "pandas", None)
        cli("mine", path, *COLUMNS).refused("'item'", "periods", "pandas")
    finally:
        monkeypatch.undo()
        pa.register_extension_type(pa.array(MONTHS["item"]).type)


@pytest.mark.parametrize(
    ("frame", "item_col"),
    [
        (objects(DAY, NOON, None), "item"),
        (objects(NOON, DAY, pd.NaT), "item"),
        (objects(DAY, pd.Timestamp(NOON), float("nan")).astype({"item": "category"}), "item"),
        (objects([DAY, None], None, (NOON,)), "item"),
        (objects({"at": DAY}, None, {"at": NOON}), "item.at"),
        (pl.DataFrame({"order": 1, "item": pl.Series([DAY, NOON], dtype=pl.Object)}), "item"),
    ],
)
def test_a_date_among_datetimes_is_its_midnight(frame, item_col):
    assert pairs_of(freqpairs.mine(frame, **KEYWORDS | {"item_col": item_col})) == {(MIDNIGHT, NOON): 1}


@pytest.mark.parametrize(
    ("items", "words"),
    [
        ((DAY, 5), "mixes"),
        ((NOON, NOON.replace(tzinfo=datetime.UTC)), "mixes"),
        ((pd.Timestamp(1), pd.Timestamp(2)), "finer than microseconds"),
    ],
)
def test_objects_that_one_type_would_merge_are_refused(items, words):
    with pytest.raises(freqpairs.UsageError, match=words):
        freqpairs.mine(objects(*items), **KEYWORDS)


@pytest.mark.parametrize("column", ["order", "item"])
def test_long_ids_that_pandas_read_beside_a_blank_are_refused(column):
    other = "item" if column == "order" else "order"
    text = f"{column},{other}\n{LONG_ID},1\n{LONG_ID + 1},1\n,1\n{LONG_ID},2\n{LONG_ID + 1},2\n"
    with pytest.raises(freqpairs.UsageError, match=f"'{column}' holds 9007199254740992.0.*dtype='string'"):
        freqpairs.mine(pd.read_csv(io.StringIO(text)), **KEYWORDS)
    assert list(pairs_of(freqpairs.mine(pd.read_csv(io.StringIO(text), dtype="string"), **KEYWORDS)).values()) == [2]


def test_long_ids_in_json_with_one_fraction_are_refused(cli, save):
    path = save("b.json", f'{{"items": [{LONG_ID + 1}, {LONG_ID + 3}, 7.0]}}\n')
    cli("mine", path, "--min-count", 1).refused("'items'", "too long for a float", "JSON")


@pytest.mark.parametrize(("kind", "limit"), [(pa.float64(), 2.0**53), (pa.float32(), 2.0**24)])
def test_floats_are_items_for_as_long_as_they_are_exact(kind, limit):
    def mined(*items):
        return pairs_of(freqpairs.mine(pa.table({"order": [1, 1], "item": pa.array(items, kind)}), **KEYWORDS))

    assert mined(limit - 1, float("inf")) == {(limit - 1, float("inf")): 1}
    with pytest.raises(freqpairs.UsageError, match="too long for a float"):
        mined(-limit, 1)


@pytest.mark.parametrize("option", ["labels", "exclude_items"])
def test_rounded_ids_in_a_table_of_items_are_refused(option):
    table = pa.table({"item": [float(LONG_ID + 1)], "name": ["tea"]})
    with pytest.raises(freqpairs.UsageError, match="too long for a float"):
        freqpairs.mine(pa.table(basket(1, LONG_ID, LONG_ID + 1)), **KEYWORDS, **{option: table})


@pytest.mark.parametrize("output_format", ["parquet", "csv", "json"])
@pytest.mark.parametrize("kind", [pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")], ids=str)
def test_times_of_day_are_items(cli, tmp_path, kind, output_format):
    times = [datetime.time(hour, 30) for hour in (9, 10, 11)]
    path = write(tmp_path / "b.feather", {"order": [1, 1, 1], "item": pa.array(times, kind)})
    assert "10:30" in cli("mine", path, *COLUMNS, output=False).out
    run = cli("mine", path, *COLUMNS, "--exclude-item", "11:30", "--output-format", output_format)
    assert run.status == 0, run.err
    assert pairs_of(freqpairs.load(run.folder)) == {(times[0], times[1]): 1}


def test_intervals_are_refused():
    with pytest.raises(freqpairs.UsageError, match="must hold plain ones"):
        freqpairs.mine(pa.table(basket(1, pa.MonthDayNano([1, 0, 0]))), **KEYWORDS)


@pytest.mark.parametrize("number", ["1234567890.12", "-1234567890.12", "12345678.1", "9999999999999.99", "123456.7"])
def test_a_sheets_number_has_the_digits_that_were_typed(cli, tmp_path, number):
    text = "1234567890.119999886"
    path = write_sheets(tmp_path / "b.xlsx", {"data": [["order", "item"], [1, float(number)], [1, text]]})
    assert cli("mine", path, *COLUMNS).pairs == {tuple(sorted([number, text])): 1}
