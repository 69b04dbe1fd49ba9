"""What is particular to Spark Connect. Beside its server, the tests of the Spark backend run there too."""

import subprocess
import sys
import venv

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import AnalysisException

import freqpairs
from freqpairs.backends.paths import LocalPath
from freqpairs.spark import launch
from freqpairs.spark.connect.paths import ServerPath
from tests import naive
from tests.cluster.processes import environment
from tests.cluster.standalone import LOOPBACK, free_ports
from tests.conftest import Outcome
from tests.services.conftest import BASKETS, pairs_of, service
from tests.spark import test_remote_files as samples
from tests.spark.test_frames import ROWS, agreed_pairs

EXPECTED = naive.pair_counts(BASKETS, 4)
KEYED = {"basket_col": "basket", "item_col": "item", "min_count": 4}


@pytest.fixture
def url(request):
    address = service("connect")
    request.getfixturevalue("spark")
    return address


@pytest.fixture
def lines(url, spark):
    rows = [(key, item) for key, basket in enumerate(BASKETS) for item in basket]
    return spark.createDataFrame(rows, "basket long, item string").repartition(5)


def test_the_command_line(url, baskets, tmp_path):
    words = sys.executable, "-m", "freqpairs", "mine", baskets, "--min-count", "4", "--output", tmp_path / "out"
    run = subprocess.run(
        [*words, "--remote", url], env=environment(JAVA_HOME="/no/java"), capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert [line for line in run.stderr.splitlines() if not line.startswith("freqpairs: ")] == []
    outcome = Outcome(0, "", "", tmp_path / "out")
    assert (outcome.pairs, outcome.summary["backend"]) == (EXPECTED, "connect")


def test_tables_in_and_out(url, lines, cli, spark):
    lines.write.saveAsTable("lines")
    options = "--remote", url, "--table", "lines", "--basket-col", "basket", "--item-col", "item", "--overwrite"
    for min_count in (20, 4):
        run = cli("mine", *options, "--min-count", min_count, "--output-table", "default.pairs", output=False)
        assert run.status == 0, run.err
    assert pairs_of(spark.table("pairs")) == EXPECTED


@pytest.mark.parametrize("caches", [True, False])
def test_the_input_is_read_once_unless_caching_is_refused(lines, save, monkeypatch, caches):
    log = save("reads", "")

    def noted(batches):
        with open(log, "a") as file:
            file.write(".")
        yield from batches

    def refuse(*_):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE is not supported on serverless compute.")

    if not caches:
        monkeypatch.setattr(type(lines), "persist", refuse)
    with freqpairs.mine(lines.mapInArrow(noted, lines.schema), bitmap=True, **KEYED) as result:
        assert pairs_of(result.pairs) == EXPECTED
    assert (len(log.read_text()) == 5) == caches


def test_the_tasks_read_the_servers_disk_themselves(url, cli, save):
    """No query could read a file of such a name."""
    run = cli("mine", save("_12:00.dat", naive.as_lines(BASKETS)), "--min-count", 4, "--remote", url)
    assert (run.pairs, run.summary["backend"]) == (EXPECTED, "connect")


@pytest.mark.parametrize("name", ["b.dat.gz", "b.csv", "b.zip", "b.jsonl", "unsigned.parquet"])
@pytest.mark.parametrize("route", ["whole", "lines or rows"])
def test_files_that_only_the_server_reads(url, cli, tmp_path, monkeypatch, name, route):
    samples.fetch_by(route, monkeypatch)
    path, *options = samples.saved(name, tmp_path)
    if name in ("b.csv", "b.jsonl"):
        path.with_name(f"empty.{name}").touch()
    run = cli("mine", f"viewfs://elsewhere{tmp_path}", *options, "--min-count", 2, "--remote", url)
    assert run.pairs == naive.pair_counts(samples.BASKETS, 2)


def test_a_disk_that_the_tasks_do_not_see(url, spark, baskets, monkeypatch):
    monkeypatch.setattr(ServerPath, "as_seen_on_host", lambda path: LocalPath(f"/no/such{path}"))
    with freqpairs.mine(freqpairs.read(spark, baskets), min_count=4) as result:
        assert pairs_of(result.pairs) == EXPECTED


def test_only_plain_parquet_is_read_by_the_tasks(url, spark, tmp_path):
    for folder in ("plain", "parted/item=10", "parted/item=20"):
        (tmp_path / folder).mkdir(parents=True)
        pq.write_table(pa.table(ROWS), tmp_path / folder / "part-0.parquet")
    plain, backend = str(tmp_path / "plain"), launch.backend_of(spark)
    frame = spark.read.parquet(plain)
    others = frame.where("item < 30"), frame.toDF("item", "basket"), frame.limit(3), frame.union(frame)
    others += spark.read.parquet(plain, plain), spark.read.parquet(str(tmp_path / "parted"))
    for each in (frame, frame.select("basket", "item"), *others):
        assert bool(backend.plain_parquet(each)) == all(each is not other for other in others)
        assert agreed_pairs(each)
    frame.cache().count()
    pq.write_table(pa.table({**ROWS, "item": [11, 21, 11, 21, 31, 11]}), tmp_path / "plain" / "part-0.parquet")
    assert agreed_pairs(frame)[10, 20] == 2
    frame.unpersist()


def test_a_large_shared_value_goes_as_a_file(lines, monkeypatch):
    monkeypatch.setattr("freqpairs.spark.connect.backend.LARGEST_INLINE", 1000)
    with freqpairs.mine(lines, **KEYED) as result:
        assert pairs_of(result.pairs) == EXPECTED


def test_each_partition_of_a_shuffle_gets_a_task_of_its_own(url, spark):
    from pyspark import TaskContext

    shuffled = launch.backend_of(spark).parallelize([[(3, "x")]]).shuffle(7)
    tasks = shuffled.map_numbered(lambda number, values: [(number, TaskContext.get().partitionId(), [*values])])
    assert tasks.collect() == [(number, number, ["x"] * (number == 3)) for number in range(7)]


def test_a_stored_result(url, cli, baskets):
    stored = cli("recommend", baskets, "--min-count", 4, "--remote", url, "--single-file").folder
    carts = baskets.with_name("carts.csv")
    carts.write_text(f"cart,item\n1,{BASKETS[0][0]}\n")
    options = stored, "--carts", carts, "--basket-col", "cart", "--item-col", "item"
    there = cli("suggest", *options, "--remote", url)
    assert (there.summary["backend"], there.rows) == ("connect", cli("suggest", *options).rows)
    assert there.rows


def test_an_empty_dataframe(lines):
    with pytest.raises(freqpairs.UsageError, match="no baskets"):
        freqpairs.mine(lines.where("basket < 0"), **KEYED)


def test_a_server_whose_python_lacks_a_package(lines, spark, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    spark.conf.set("spark.sql.execution.pyspark.python", str(tmp_path / "bare" / "bin" / "python"))
    try:
        with pytest.raises(freqpairs.UsageError, match=r"Python has no \w+\. Install .* on the server"):
            freqpairs.mine(lines, **KEYED)
    finally:
        spark.conf.unset("spark.sql.execution.pyspark.python")


def test_what_the_server_cannot_do_is_refused_before_counting(url, cli, baskets, save, tmp_path):
    cli("mine", "baskets.dat", "--remote", url, output=False).refused("path on the server")
    cli("mine", baskets, "--remote", url, "--top", 1, output=f"viewfs://elsewhere{tmp_path}/x").refused(
        "--output-table"
    )
    save("in/day=1/_delta_log/0.json", "{}")
    save("in/day=1/b.dat", "a b\n")
    for place in ("", "viewfs://elsewhere"):
        cli("mine", f"{place}{baskets.parent}", "--remote", url, "--top", 1).refused("--format delta")


def test_an_address_where_nothing_answers(cli, baskets):
    run = cli("mine", baskets, "--remote", f"sc://{LOOPBACK}:{free_ports(1)[0]}/;token=hunter2", output=False)
    assert (run.status, "no Spark Connect server answers" in run.err, "hunter2" in run.err) == (1, True, False)
    cli("mine", baskets, "--remote", LOOPBACK, output=False).refused("sc://HOST")
    cli("mine", baskets, "--master", f"sc://{LOOPBACK}", output=False).refused("--remote")
