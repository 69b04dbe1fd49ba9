"""The data files of a table with a log also hold deleted rows, so they are refused however they are named."""

import pytest

import freqpairs
from tests.io.formats import COLUMNS, KEYWORDS, basket, write
from tests.platforms import needs_links

LOGS = {
    "delta": "_delta_log/00000000000000000000.json",
    "iceberg": "metadata/00001-6f1c2d3e-0a1b-4c5d-8e9f-0123456789ab.metadata.json",
    "iceberg ": "metadata/v2.gz.metadata.json",
    "hudi": ".hoodie/hoodie.properties",
    "--read-option path": "_spark_metadata/0",
}


@pytest.mark.parametrize("remedy", LOGS)
@needs_links
def test_a_table_is_refused_however_it_is_named(cli, save, tmp_path, remedy):
    table = tmp_path / "lake/env=prod/orders"
    save(table / LOGS[remedy], "{}")
    data = table / ("data/day=1" if "iceberg" in remedy else "day=1")
    files = [write(data / f"{name}.parquet", basket(1, "a", "b")) for name in "ab"]
    for name, target in {"table": table, "day": data, "files/a.parquet": files[0]}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).symlink_to(target)
    globs = data / "*.parquet", table / "**/*.parquet", tmp_path / "lake/*/ord*"
    links = tmp_path / "table", tmp_path / "day", tmp_path / "files"
    for names in [files, *([name] for name in (table, data, tmp_path / "lake", *globs, *links))]:
        for options in (), ("--format", "parquet"):
            cli("mine", *names, *COLUMNS, *options).refused("is a table with a log", remedy.strip())
        with pytest.raises(freqpairs.UsageError, match="is a table with a log"):
            freqpairs.mine(names, **KEYWORDS)


def test_a_remote_table_is_refused(cli, save, spark, tmp_path):
    save(f"orders/{LOGS['delta']}", "{}")
    file = write(tmp_path / "orders/day=1/a.parquet", basket(1, "a", "b"))
    for name in file, tmp_path / "orders/*/*.parquet":
        cli("mine", f"viewfs://elsewhere{name}", *COLUMNS).refused("--format delta")
    with pytest.raises(freqpairs.UsageError, match="is a table with a log"):
        freqpairs.read(spark, file)


@pytest.mark.slow
def test_a_stream_is_read_by_its_log_as_the_message_says(cli, spark, tmp_path):
    write(tmp_path / "in/a.parquet", basket(1, "a", "b"))
    sink = tmp_path / "sink"
    stream = spark.readStream.schema("order long, item string").parquet(str(tmp_path / "in")).writeStream
    stream = stream.trigger(availableNow=True).option("checkpointLocation", str(tmp_path / "checkpoint"))
    stream.start(str(sink), "json").awaitTermination()
    (tmp_path / "link.json").symlink_to(write(sink / "uncommitted.json", basket(2, "x", "y")))
    for name in sink / "*.json", tmp_path / "link.json":
        cli("mine", name, *COLUMNS).refused("--read-option path=FOLDER")
    assert cli("mine", *COLUMNS, "--format", "json", "--read-option", f"path={sink}").pairs == {("a", "b"): 1}


def test_an_ordinary_folder_may_be_named_metadata(cli, save, tmp_path):
    save("metadata/orders.metadata.json", "{}")
    save("in/deep/metadata", "")
    write(tmp_path / "in/metadata/a.parquet", basket(1, "a", "b"))
    file = write(tmp_path / "in/deep/b.parquet", basket(2, "a", "b"))
    assert cli("mine", tmp_path / "in/**/*.parquet", *COLUMNS).pairs == {("a", "b"): 2}
    (file.parent / "metadata").unlink()
    assert cli("mine", tmp_path / "in", *COLUMNS).pairs == {("a", "b"): 2}
