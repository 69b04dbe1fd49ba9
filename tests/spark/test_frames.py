"""A DataFrame means what Spark says it means: its baskets are those of `collect()`."""

import contextlib
import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as sql
from pyspark.sql.types import LongType, StructField, StructType

import freqpairs
from freqpairs.spark.classic import internals
from freqpairs.spark.reading import frame_input
from tests import naive

ROWS = {"basket": [1, 1, 2, 2, 2, 3], "item": [10, 20, 10, 20, 30, 10]}


@pytest.fixture
def short_cuts(monkeypatch):
    """For each reading of a DataFrame, whether the tasks read its Parquet themselves."""
    taken, directly = [], frame_input.FrameInput._directly

    def noted(*arguments):
        tables = directly(*arguments)
        taken.append(tables is not None)
        return tables

    monkeypatch.setattr(frame_input.FrameInput, "_directly", noted)
    return taken


@pytest.fixture
def folder(tmp_path):
    pq.write_table(pa.table(ROWS), tmp_path / "part-0.parquet")
    return tmp_path


@contextlib.contextmanager
def setting(spark, key, value):
    spark.conf.set(f"spark.sql.{key}", value)
    try:
        yield
    finally:
        spark.conf.unset(f"spark.sql.{key}")


def agreed_pairs(frame):
    """The pairs, once they and the count of every row have been checked against `collect()`."""
    rows = frame.select("basket", "item").collect()
    baskets = {}
    for basket, item in rows:
        baskets.setdefault(basket, []).extend([] if item is None else [item])
    with freqpairs.mine(frame, basket_col="basket", item_col="item", min_count=1) as result:
        pairs = {(row.item_a, row.item_b): row.pair_count for row in result.pairs.collect()}
    assert pairs == naive.pair_counts(baskets.values())
    repeats = sum(len(items) - len(set(items)) for items in baskets.values())
    assert result.summary.left_out.get("repeated_items", 0) == repeats
    return pairs


def test_plain_parquet_is_read_by_the_tasks(spark, folder, short_cuts):
    frame = spark.read.parquet(str(folder))
    assert (
        agreed_pairs(frame) == agreed_pairs(frame.select("item", "basket")) == {(10, 20): 2, (10, 30): 1, (20, 30): 1}
    )
    assert agreed_pairs(frame.where("item < 30")) == {(10, 20): 2}
    assert len(agreed_pairs(frame.toDF("item", "basket"))) == 3
    assert short_cuts == [True, True, False, False]


def test_the_settings_of_the_session_reach_the_tasks(spark, save):
    """A reader makes its parser in the task, unlike an expression with a constant pattern."""
    path = save("b.csv", "1,5/1/2024 noon\n1,6/1/2024 night\n")
    with setting(spark, "legacy.timeParserPolicy", "LEGACY"):
        pairs = agreed_pairs(spark.read.csv(str(path), schema="basket int, item date", dateFormat="dd/MM/yyyy"))
    assert pairs == {(datetime.date(2024, 1, 5), datetime.date(2024, 1, 6)): 1}


def test_field_ids(spark, tmp_path):
    fields = [pa.field(name, pa.int64(), metadata={"PARQUET:field_id": str(at)}) for at, name in enumerate(ROWS, 1)]
    pq.write_table(pa.table(ROWS, pa.schema(fields)), tmp_path / "b.parquet")
    swapped = [StructField(name, LongType(), True, {"parquet.field.id": 2 - at}) for at, name in enumerate(ROWS)]
    with setting(spark, "parquet.fieldId.read.enabled", "true"):
        assert agreed_pairs(spark.read.schema(StructType(swapped)).parquet(str(tmp_path)))[1, 2] == 2


def test_a_collation_decides_a_condition(spark, tmp_path, short_cuts):
    if spark.version < "4":
        pytest.skip("collations came with Spark 4")
    pq.write_table(pa.table({**ROWS, "shop": ["A", "a", "a", "A", "b", "b"]}), tmp_path / "b.parquet")
    frame = spark.read.schema("basket long, item long, shop string collate UTF8_LCASE").parquet(str(tmp_path))
    with freqpairs.mine(frame, basket_col="basket", item_col="item", where="shop = 'a'", min_count=1) as result:
        assert [row[:3] for row in result.pairs.collect()] == [(10, 20, 2)]
    assert agreed_pairs(frame.select("basket", sql.col("shop").alias("item"))) == {
        ("A", "a"): 2,
        ("A", "b"): 1,
        ("a", "b"): 1,
    }
    assert not any(short_cuts)


def test_dates_of_the_old_calendar(spark, tmp_path):
    days = datetime.date(1000, 1, 1), datetime.date(1500, 6, 1)
    with setting(spark, "parquet.datetimeRebaseModeInWrite", "LEGACY"):
        spark.createDataFrame([(1, day) for day in days], "basket int, item date").write.parquet(f"{tmp_path}/old")
    assert agreed_pairs(spark.read.parquet(f"{tmp_path}/old")) == {days: 1}


def test_the_cache_wins_over_the_files(spark, folder):
    frame = spark.read.parquet(str(folder))
    assert len(agreed_pairs(frame)) == 3
    frame.cache().count()
    pq.write_table(pa.table({**ROWS, "item": [11, 21, 11, 21, 31, 11]}), folder / "part-0.parquet")
    assert agreed_pairs(frame)[10, 20] == 2
    frame.unpersist()


@pytest.mark.parametrize("name", ["_metadata", "empty part", "part of no bytes", "earlier part"])
def test_what_spark_reads_is_not_refused(spark, folder, name):
    table = pa.table(ROWS)
    if name == "_metadata":
        (footer := pq.read_metadata(folder / "part-0.parquet")).set_file_path("part-0.parquet")
        pq.write_metadata(table.schema, folder / "_metadata", [footer])
    elif name == "part of no bytes":
        (folder / "part-1.parquet").touch()
    else:
        pq.write_table(table.select(["basket"])[: 0 if name == "empty part" else 3], folder / "part-1.parquet")
    assert agreed_pairs(spark.read.schema("basket long, item long").parquet(str(folder)))[10, 20] == 2


def test_a_path_that_is_given_twice_counts_twice(spark, tmp_path):
    pq.write_table(pa.table({"items": [[1, 2]]}), path := str(tmp_path / "b.parquet"))
    frame = spark.read.parquet(path, path)
    with freqpairs.mine(frame, min_count=1) as result:
        assert result.head()["pair_count"].to_pylist() == [len(frame.collect())] == [2]


def test_without_the_private_export_the_public_one_serves(spark, folder, monkeypatch):
    frame = spark.read.parquet(str(folder)).where("item < 30")
    assert internals.arrow_batches(frame) is not None
    monkeypatch.setattr(frame, "_jdf", spark.sparkContext._jvm.Object())
    assert internals.arrow_batches(frame) is None
    monkeypatch.undo()
    monkeypatch.setattr(internals, "arrow_batches", lambda _: None)
    assert agreed_pairs(frame) == {(10, 20): 2}


def test_a_dataframe_outlives_its_result(spark, folder):
    options = {"basket_col": "basket", "item_col": "item", "min_count": 2, "bitmap": True}
    with freqpairs.mine(spark.read.parquet(str(folder)), **options) as result:
        pairs, items = result.pairs, result.items
    assert [row[:3] for row in pairs.collect()] == [(10, 20, 2)]
    assert sorted(row[:2] for row in items.collect()) == [(10, 3), (20, 2)]
    with pytest.raises(freqpairs.UsageError, match="inside its `with` block"):
        result.pairs.collect()


@pytest.mark.parametrize("given", ["files", "table", "frame"])
def test_a_subquery(spark, folder, given):
    spark.range(10, 21).createOrReplaceTempView("stocked")
    frame = spark.read.parquet(str(folder))
    frame.createOrReplaceTempView("sold")
    data = {"files": freqpairs.read(spark, folder), "table": freqpairs.read(spark, table="sold"), "frame": frame}[given]
    where = "item IN (SELECT id FROM stocked)"
    with freqpairs.mine(data, basket_col="basket", item_col="item", where=where, min_count=1) as result:
        assert ([row[:3] for row in result.pairs.collect()], result.summary.baskets) == ([(10, 20, 2)], 3)


@pytest.mark.parametrize(
    "where",
    [
        "item NOT IN (SELECT id * 3 FROM range(100))",
        "(item, shop) IN (SELECT id, concat('s', id % 2) FROM range(600))",
        "shop IN (SELECT /*+ MERGE(r) */ 's1' FROM range(1) r) OR shop IS NULL",
        "price > (SELECT 0.5) AND soundex(shop) IS NOT NULL",
        "EXISTS (SELECT 1)",
    ],
)
def test_a_subquery_on_files_keeps_the_rows_that_spark_keeps(spark, tmp_path, where):
    rows = [(key, item) for key, basket in enumerate(naive.random_baskets(9)) for item in basket]
    columns = {"basket": [key for key, _ in rows], "item": [item for _, item in rows]}
    columns |= {
        "shop": [("s0", "s1", None)[at % 3] for at in range(len(rows))],
        "price": [at % 7 / 7 for at in range(len(rows))],
    }
    pq.write_table(pa.table(columns), tmp_path / "b.parquet", row_group_size=200)
    options = {"basket_col": "basket", "item_col": "item", "min_count": 1, "task_memory": "32k", "partitions": 3}
    kept = spark.read.parquet(str(tmp_path)).where(where)
    with freqpairs.mine(freqpairs.read(spark, tmp_path), where=where, **options) as result:
        assert {row[:2]: row[2] for row in result.pairs.collect()} == agreed_pairs(kept) != {}
        assert result.summary.left_out.get("filtered_rows", 0) == len(rows) - kept.count()
