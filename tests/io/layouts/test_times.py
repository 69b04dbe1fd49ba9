"""Times of every type, periods, and what is said when the options for events do not fit."""

import datetime
import time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import freqpairs
from freqpairs.io.layouts.times import BAD, MISSING, Clock
from freqpairs.io.typed.formats import Parquet
from freqpairs.options.time import Period, instant

COLUMNS = "--basket-col", "user", "--item-col", "item", "--time-col", "at", "--min-count", "1"
KEYWORDS = {"basket_col": "user", "item_col": "item", "time_col": "at", "min_count": 1}
NOON = "2026-03-04T12:00"
NOON_SECONDS = 1_772_625_600


@pytest.fixture
def far_from_utc(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("on Windows, a process cannot change its time zone")
    monkeypatch.setenv("TZ", "Pacific/Auckland")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("value", "how", "meant"),
    [
        ("2026-03-04", None, "2026-03-04"),
        (" 2026/3/4 9:05 ", None, "2026-03-04T09:05"),
        ("2026-03-04T12:00:00Z", None, NOON),
        ("2026-03-04 13:30:00+01:30", None, NOON),
        ("2026-03-04 07:00:00 -0500", None, NOON),
        ("2026-03-04 12:00:00.123456789 UTC", None, f"{NOON}:00.123456789"),
        ("2026/03/04 13+01", None, NOON),
        ("2026-02-30", None, None),
        ("9999-12-31", None, None),
        ("2026-03-04 12:00 IST", None, None),
        ("04/03/2026 12:00", "%d/%m/%Y %H:%M", NOON),
        ("3/4/26 12:00 am", "%m/%d/%y %I:%M %p", "2026-03-04"),
        ("3/4/99", "%m/%d/%y", "1999-03-04"),
        ("04/Mar/2026:14:00:00 +0200", "%d/%b/%Y:%H:%M:%S %z", NOON),
        ("Wednesday, 4 March 2026", "%A, %d %B %Y", "2026-03-04"),
        ("31.02.2026", "%d.%m.%Y", None),
        (20260304, "%Y%m%d", "2026-03-04"),
        (20260304.0, "%Y%m%d", "2026-03-04"),
        (NOON_SECONDS, "s", NOON),
        (NOON_SECONDS * 1000, "s", None),
        (NOON_SECONDS + 0.1, "s", f"{NOON}:00.1"),
        (float("inf"), "s", None),
        (Decimal(f"{NOON_SECONDS}.25"), "s", f"{NOON}:00.25"),
        (NOON_SECONDS * 10**9 + 1, "ns", f"{NOON}:00.000000001"),
        (f"{NOON_SECONDS}000000001", "ns", f"{NOON}:00.000000001"),
        (f"{NOON_SECONDS}000.5", "ms", f"{NOON}:00.0005"),
        ("-1.5", "s", "1969-12-31T23:59:58.5"),
        ("1.7726256e9", "s", NOON),
        ("soon", "s", None),
        (datetime.date(2026, 3, 4), None, "2026-03-04"),
        (datetime.datetime(2026, 3, 4, 12), None, NOON),
        (datetime.datetime(1, 1, 1), None, None),
    ],
)
def test_what_a_time_means(far_from_utc, value, how, meant):
    format, unit = (how, None) if how and "%" in how else (None, how)
    times = Clock("at", (format,) if format else (), unit, Period()).read(pa.chunked_array([[value, None]]))
    assert times.tolist() == [instant(meant) if meant else BAD, MISSING]


def test_times_with_and_without_offsets_in_one_column(cli, save, far_from_utc):
    rows = "1,a,2026-03-04T12:00:00+02:00\n1,b,2026-03-04 11:00\n1,c,2026-03-04T11:00:01Z\n1,d,\n"
    run = cli("rules", save("log.csv", "user,item,at\n" + rows), *COLUMNS, "--within", "1h", "--ordered")
    assert sorted((row["antecedent"], row["consequent"]) for row in run.rows) == [("a", "b"), ("b", "c")]
    assert run.summary["left_out"] == {"no_time": 1}
    assert "lift" not in run.rows[0]


def test_a_bad_time_names_its_file_or_is_counted(backend, cli, save):
    for number in range(8):
        folder = save(f"log/{number}.csv", f"user,item,at\n1,{number},2026-03-0{number + 1}\n").parent
    save("log/5.csv", "user,item,at\n1,a,2026-03-01\n1,test,yesterday\n")
    cli("mine", folder, *COLUMNS).refused("5.csv", "yesterday", "--skip-bad-rows")
    assert cli("mine", folder, *COLUMNS, "--skip-bad-rows").summary["left_out"] == {"bad_rows": 1}
    assert len(cli("mine", folder, *COLUMNS, "--where", "item <> 'test'").rows) == 28


@pytest.mark.parametrize(
    ("value", "options", "words"),
    [
        ("03/04/2026", "--skip-bad-rows", "03/04/2026 --time-format"),
        ("13.04.2026 10:00", "", "--time-format"),
        ("1772625600", "--skip-bad-rows", "--time-unit"),
        ("1772625600000", "--time-unit s", "1772625600000 --time-unit"),
        ("2026-03-04", "--time-format %d/%m", "--time-format year"),
        ("2026-03-04", "--within 5", "--within 30m"),
        ("2026-03-04", "--last 3M", "--last minutes"),
        ("2026-03-04", "--since 3/4/2026", "--since year-first"),
        ("2026-03-04", "--since 2026-03-04 --until 2026-03-04", "--since --until"),
        ("2026-03-04", "--since 2026-03-05", "baskets filtered"),
        ("2026-03-04", "--from view", "--from --event-col"),
        ("2026-03-04", "--event-col user --from 1", "--event-col --to"),
        ("2026-03-04", "--ordered --rank-by llr", "--rank-by chance"),
        ("2026-03-04", "--within 1h --min-lift 2", "--min-lift chance"),
        ("2026-03-04", "--within 1h --measures cosine,npmi", "npmi chance"),
    ],
)
def test_refusals(cli, save, value, options, words):
    path = save("log.csv", f"user,item,at\n1,a,{value}\n")
    cli("recommend", path, *COLUMNS, *options.split()).refused(*words.split())


def test_typed_numbers_need_a_unit_and_pairs_have_no_direction(cli, save):
    with pytest.raises(freqpairs.UsageError, match="time_unit"):
        freqpairs.mine(pa.table({"user": [1], "item": [1], "at": [5]}), **KEYWORDS)
    cli("mine", save("log.csv", "user,item,at\n"), *COLUMNS, "--ordered").refused("--ordered", "rules")
    cli("mine", save("baskets.dat", "a b\n"), "--time-col", "at", "--top", "1").refused("--time-col")


def test_notices_say_why_nothing_was_found(cli, save):
    path = save("log.csv", "user,item,at,kind\n1,a,2026-03-04,view\n1,b,2026-03-04,buy\n2,b,2026-03-05,view\n")
    assert "all have one time" in cli("rules", path, *COLUMNS, "--ordered").err
    assert "--to 'bye' matches no" in cli("rules", path, *COLUMNS, "--event-col", "kind", "--from=view", "--to=bye").err


def test_a_job_file_a_report_and_a_stored_result(cli, save, tmp_path):
    path = save("log.csv", "user,item,at,kind\n1,a,2026-03-04,view\n1,b,2026-03-05,buy\n")
    job = save("job.toml", 'event-col = "kind"\nfrom = "view"\nto = ["buy"]\nordered = true\nsince = 2026-03-01\n')
    shape = "--measures", "all", "--output-format", "csv", "--report", tmp_path / "page.html"
    run = cli("rules", path, *COLUMNS, "--config", job, *shape)
    with freqpairs.load(run.folder) as result:
        [row] = result.to_arrow().to_pylist()
    assert list(row)[5:] == ["support", "confidence", "jaccard", "cosine", "kulczynski"]
    assert (row["antecedent"], row["consequent"]) == ("a", "b")


def days(kind):
    """On each of ten days, one user takes that day's number and 0."""
    noons = [datetime.datetime(2026, 3, day, 12) for day in range(1, 11) for _ in range(2)]
    at = pa.array(noons, pa.timestamp("s")).cast(kind)
    return pa.table({"user": [t.day for t in noons], "item": [t.day * (i % 2) for i, t in enumerate(noons)], "at": at})


PERIODS = [
    ({"since": "2026-03-08T12:00"}, [8, 9, 10]),
    ({"until": datetime.datetime(2026, 3, 3, 12)}, [1, 2]),
    ({"last": "2d", "until": "2026-03-05T13:00+01:00"}, [3, 4]),
    ({"last": datetime.timedelta(days=2)}, [9, 10]),
    ({"last": "2d", "where": "user < 5"}, [3, 4]),
]


@pytest.mark.parametrize(("period", "expected"), PERIODS)
@pytest.mark.parametrize("kind", [pa.timestamp("ns"), pa.timestamp("ms", "Asia/Tokyo"), pa.int64()])
def test_a_period_reads_only_its_row_groups(tmp_path, monkeypatch, period, expected, kind):
    pq.write_table(days(kind), tmp_path / "log.parquet", row_group_size=2)
    read, own = set(), Parquet.read
    monkeypatch.setattr(Parquet, "read", lambda self, *a: read.update(range(a[0] + 1, a[1] + 1)) or own(self, *a))
    unit = "s" if kind == pa.int64() else None
    with freqpairs.mine(tmp_path / "log.parquet", **KEYWORDS, **period, time_unit=unit) as result:
        assert result.to_arrow()["item_b"].to_pylist() == expected
        assert result.summary.left_out == {"filtered_rows": 20 - 2 * len(expected)}
        assert result.summary.period["last_event"] == f"2026-03-{expected[-1]:02}T12:00:00Z"
    assert "where" in period or sorted(read) == expected


@pytest.mark.parametrize(
    ("period", "expected", "kind"), [(*PERIODS[0], "timestamp"), (*PERIODS[2], "timestamp_ntz"), (*PERIODS[3], "date")]
)
def test_a_period_of_a_dataframe(spark, period, expected, kind):
    rows = [(row["user"], row["item"], f"{row['at']}Z") for row in days(pa.timestamp("s")).to_pylist()]
    frame = spark.createDataFrame(rows, "user int, item int, at string")
    with freqpairs.mine(frame.withColumn("at", frame.at.cast(kind)), **KEYWORDS, **period) as result:
        assert result.to_arrow()["item_b"].to_pylist() == expected


def test_a_period_opens_only_its_folders(backend, cli, save):
    for day in range(2, 6):
        folder = save(f"log/at=2026-03-0{day}/part.csv", f"user,item\n{day},a\n{day},{day}\n").parent.parent
    save("log/at=2026-03-01/part.csv", "user,item\nbroken\n")
    run = cli("mine", folder, *COLUMNS, "--last", "2d")
    assert run.pairs == {("4", "a"): 1, ("5", "a"): 1}
    assert run.summary["input"]["pruned_files"] == 3
    assert cli("mine", folder, *COLUMNS, "--since", "2026-03-02", "--until", "2026-03-04").summary["period"] == {
        "since": "2026-03-02T00:00:00Z",
        "until": "2026-03-04T00:00:00Z",
        "first_event": "2026-03-02T00:00:00Z",
        "last_event": "2026-03-03T00:00:00Z",
    }
    cli("mine", folder, *COLUMNS, "--since", "2027-01-01").refused("no partition folder")


@pytest.mark.parametrize(
    ("rows", "layout"),
    [
        (("user,at,items", "1,2026-03-01,a|b", "1,2026-03-02,c|x"), "--item-col items --item-separator |"),
        (("user,at,a,b,c,x", "1,2026-03-01,1,1,0,0", "1,2026-03-02,0,0,1,1"), "--one-hot"),
        (
            ("user,at,item", "1,2026-03-02,c\n,,x", "1,2026-03-01,a\n,,b"),
            "--item-col item --fill-down user --fill-down at",
        ),
    ],
)
def test_every_layout_of_rows(cli, save, rows, layout):
    paths = [save(f"{number}.csv", f"{rows[0]}\n{row}\n") for number, row in enumerate(rows[1:])]
    run = cli("rules", *paths, *COLUMNS[:2], *COLUMNS[4:], *layout.split(), "--ordered", "--exclude-item", "x")
    assert sorted((row["antecedent"], row["consequent"]) for row in run.rows) == [("a", "c"), ("b", "c")]


def test_the_newest_event_may_be_of_another_kind(cli, save):
    rows = "1,2026-03-01,view,1,0\n1,2026-03-02,buy,0,1\n2,2026-03-02,view,0,1\n2,2026-03-02,buy,1,0\n"
    path = save("log.csv", f"user,at,kind,a,b\n{rows}3,2026-03-03,share,1,0\n")
    kinds = "--event-col", "kind", "--from", "view", "--to", "buy"
    run = cli("rules", path, *COLUMNS[:2], *COLUMNS[4:], "--one-hot", *kinds, "--last", "2d")
    assert [(row["antecedent"], row["consequent"]) for row in run.rows] == [("b", "a")]
    assert run.summary["left_out"] == {"filtered_rows": 1, "other_events": 1}


def test_a_period_of_what_only_spark_can_read_or_filter(cli, save, tmp_path):
    pq.write_table(days(pa.timestamp("us")), tmp_path / "log.parquet", row_group_size=2)
    assert cli("mine", f"viewfs://elsewhere{tmp_path}/log.parquet", *COLUMNS, "--last", "1d").pairs == {(0, 10): 1}
    paths = [save(f"{item}.csv", f"user,item,at\n1,{item},{at}\n") for item, at in [("a", NOON), ("b", "never")]]
    cli("mine", *paths, *COLUMNS, "--where", "soundex(item) <> 'X'").refused("b.csv,", "never")
