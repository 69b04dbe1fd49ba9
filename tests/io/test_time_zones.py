"""No result depends on the zone of the machine, the session or a file's writer, or on the session's ANSI setting."""

import contextlib
from datetime import UTC, datetime

import pyarrow as pa
import pytest

import freqpairs
from tests.io.formats import COLUMNS, write

# Each order has its own item, and is two hours to one side of midnight in UTC.
TIMES = {"early": datetime(2026, 3, 14, 22, tzinfo=UTC), "late": datetime(2026, 3, 15, 2, tzinfo=UTC)}
ROWS = pa.Table.from_pylist(
    [{"order": name, "item": item, "t": time} for name, time in TIMES.items() for item in ("_", name)]
)
LATE = {("_", "late"): 1}
SINCE = "--time-col", "t", "--since", "2026-03-15"


@pytest.fixture
def tokyo_session(spark):
    settings = {"spark.sql.session.timeZone": "Asia/Tokyo", "spark.sql.ansi.enabled": "false"}
    for key, value in settings.items():
        spark.conf.set(key, value)
    yield spark
    left = {key: spark.conf.get(key) for key in settings}
    for key in settings:
        spark.conf.unset(key)
    assert left == settings


@contextlib.contextmanager
def jvm_in(spark, zone):
    zones = spark._jvm.java.util.TimeZone
    before = zones.getDefault()
    zones.setDefault(zones.getTimeZone(zone))
    try:
        yield
    finally:
        zones.setDefault(before)


def orc_by_spark(spark, folder, zone, compression="zlib", late="2026-03-15 02:00:00Z"):
    rows = f"VALUES ('early', timestamp'2026-03-14 22:00:00Z'), ('late', timestamp'{late}') AS v(`order`, t)"
    frame = spark.sql(f"SELECT *, explode(array('_', `order`)) AS item, struct(t) AS visit FROM {rows}")
    with jvm_in(spark, zone):
        frame.coalesce(1).write.orc(str(folder), compression=compression)
    return folder


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles", "Nowhere"])
@pytest.mark.parametrize("where", ["t >= '2026-03-15'", "hour(t) = 2", "date_trunc('day', t) = date '2026-03-15'"])
def test_conditions_are_in_utc_on_any_machine(monkeypatch, zone, where):
    monkeypatch.setenv("TZ", zone)
    result = freqpairs.mine(ROWS, basket_col="order", item_col="item", min_count=1, where=where)
    assert result.to_arrow()["item_b"].to_pylist() == ["late"]
    assert result.summary.backend == "local"


@pytest.mark.parametrize("backend", ["spark"])
@pytest.mark.parametrize("only_spark_knows", ["", " and soundex(item) is not null"])
def test_conditions_on_files_ignore_the_session(backend, tokyo_session, cli, tmp_path, only_spark_knows):
    path = write(tmp_path / "b.parquet", ROWS)
    assert cli("mine", path, *COLUMNS, "--where", "t >= '2026-03-15'" + only_spark_knows).pairs == LATE
    cli("mine", path, *COLUMNS, "--where", "cast(item as int) is null" + only_spark_knows).refused("cast")


def test_sparks_readers_take_times_with_no_zone_as_utc(tokyo_session, cli, save):
    rows = "".join(
        f'{{"order": "{row["order"]}", "item": "{row["item"]}", "t": "{row["t"]:%Y-%m-%d %H:%M:%S}"}}\n'
        for row in ROWS.to_pylist()
    )
    options = "--read-option", "inferTimestamp=true", "--read-option", "timestampFormat=yyyy-MM-dd HH:mm:ss"
    assert cli("mine", save("b.json", rows), *COLUMNS, *options, *SINCE).pairs == LATE


def test_a_dataframe_follows_its_session(tokyo_session, tmp_path):
    frame = tokyo_session.read.parquet(str(write(tmp_path / "b.parquet", ROWS)))
    result = freqpairs.mine(frame, basket_col="order", item_col="item", min_count=1, where="hour(t) = 7")
    assert result.to_arrow()["item_b"].to_pylist() == ["early"]


@pytest.mark.parametrize("compression", ["none", "zlib", "snappy", "lz4", "zstd"])
def test_orc_times_that_spark_wrote_keep_their_instants(spark, cli, tmp_path, compression):
    folder = orc_by_spark(spark, tmp_path / "in", "America/Los_Angeles", compression)
    run = cli("mine", folder, *COLUMNS, *SINCE)
    assert (run.pairs, run.summary["backend"]) == (LATE, "local")
    assert cli("mine", folder, *COLUMNS, "--where", "hour(visit.t) = 2").pairs == LATE


@pytest.mark.parametrize(
    ("zone", "late", "where"),
    [
        ("GMT+08:00", "2026-03-15 02:00:00Z", "hour(t) = 2"),  # Arrow knows only the zones that have a file
        ("Asia/Tokyo", "9999-01-01 02:00:00Z", "year(t) = 9999 and hour(t) = 2"),
    ],
)
def test_a_valid_file_that_arrow_cannot_read_goes_to_spark(spark, cli, tmp_path, zone, late, where):
    folder = orc_by_spark(spark, tmp_path / "in", zone, late=late)
    with jvm_in(spark, "America/New_York"):
        run = cli("mine", folder, *COLUMNS, "--where", where)
    assert run.pairs == LATE
    assert "goes to Spark" in run.err
