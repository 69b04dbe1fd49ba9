"""Lost blocks, changing input, and what a call leaves behind."""

import os
import time
from pathlib import Path

import pytest
from pyspark.sql import functions as sql

import freqpairs
from freqpairs.spark.failures import explain
from freqpairs.stages import engine
from freqpairs.stages.engine import Engine
from tests import naive

BASKETS = naive.as_text(naive.random_baskets(11))


@pytest.fixture
def between_passes(monkeypatch):
    """Evict every cached block after stage 1, and do something else too."""
    struck = []

    def arrange(action):
        stage_2 = Engine.pairs

        def interfere(self, *arguments, **keywords):
            self._cached.uncache()
            struck.append(action())
            return stage_2(self, *arguments, **keywords)

        monkeypatch.setattr(Engine, "pairs", interfere)

    yield arrange
    assert struck


def test_evicted_blocks_give_the_same_result(cli, backend, save, between_passes, monkeypatch):
    log, pack = save("packed", ""), engine.pack

    def noted(rows, **options):
        with open(log, "a") as file:
            file.write(".")
        return pack(rows, **options)

    monkeypatch.setattr(engine, "pack", noted)
    between_passes(lambda: log.write_text(""))
    run = cli("mine", save("b.dat", "\n" + naive.as_lines(BASKETS)), "--min-count", 2, "--partitions", 3)
    assert len(log.read_text()) >= 3
    assert run.pairs == naive.pair_counts(BASKETS, 2)
    assert run.summary["left_out"]["blank_lines"] == 1


@pytest.mark.parametrize("changed", ["a b\nc d\nmore\n", "a c\nb d\n"])
@pytest.mark.parametrize("options", [[], ["--bitmap"]])
def test_a_file_that_changes_between_the_passes(cli, backend, save, between_passes, changed, options):
    path = save("b.dat", "a b\nc d\n")
    before = path.stat()

    def change_unnoticed():
        path.write_text(changed)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    between_passes(change_unnoticed)
    run = cli("mine", path, "--min-count", 1, *options)
    assert (run.status, run.folder.exists()) == (1, False)
    assert "changed while it was being mined" in run.err


def test_a_dataframe_that_differs_each_time(spark, between_passes):
    between_passes(lambda: None)
    noise = sql.expr("pmod(hash(reflect('java.lang.System', 'nanoTime'), id), 5)")
    with pytest.raises(freqpairs.RunError, match="changed"):
        freqpairs.mine(spark.range(200).select(sql.array(sql.col("id") % 3, noise + 10)), min_count=1)


def test_calls_leave_nothing_behind(spark, save):
    sc = spark.sparkContext
    folder = Path(sc.getConf().get("spark.local.dir"))

    def state():
        shuffles = {name for _, _, names in os.walk(folder) for name in names if name.startswith("shuffle_")}
        return set(sc._jsc.getPersistentRDDs()) | set(os.listdir(sc._temp_dir)) | shuffles

    data = freqpairs.read(spark, save("b.dat", naive.as_lines(BASKETS)))
    sc.setJobDescription("the caller's")
    before, settings = state(), spark.sql("SET").collect()
    freqpairs.mine(data, min_count=2, bitmap=True).unpersist()
    freqpairs.profile(data).unpersist()
    cached = set(sc._jsc.getPersistentRDDs())
    with freqpairs.mine(data, min_count=2) as result:
        assert len(set(sc._jsc.getPersistentRDDs()) - cached) == 1  # the result, and no longer the baskets
    with pytest.raises(freqpairs.UsageError, match="max_pairs"):
        freqpairs.mine(data, min_count=1, max_pairs=3)
    deadline = time.monotonic() + 30  # Spark deletes in the background
    while state() - before and time.monotonic() < deadline:
        time.sleep(0.1)
    assert state() - before == set()
    assert spark.sql("SET").collect() == settings
    assert sc.getLocalProperty("spark.job.description") == "the caller's"
    sc.setJobDescription(None)
    with pytest.raises(freqpairs.UsageError, match="unpersisted"):
        result.head()


def test_stages_have_plain_names(spark, save):
    sc = spark.sparkContext
    sc.setJobGroup("names", "")
    freqpairs.mine(freqpairs.read(spark, save("b.dat", "a b\n")), min_count=1).unpersist()
    sc.setLocalProperty("spark.jobGroup.id", None)
    sc._jsc.sc().listenerBus().waitUntilEmpty()
    tracker = sc.statusTracker()
    stages = [stage for job in tracker.getJobIdsForGroup("names") for stage in tracker.getJobInfo(job).stageIds]
    assert {tracker.getStageInfo(stage).name for stage in stages} == {
        "freqpairs: count items",
        "freqpairs: count pairs",
    }


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        ("java.lang.OutOfMemoryError: Java heap space", "--task-memory"),
        ("org.apache.spark.SparkException: Python worker exited unexpectedly (crashed)", "--partitions"),
        ("ModuleNotFoundError: No module named 'numba'", "--archives"),
        ("java.io.IOException: no route to s3a://id:hunter2@bucket/x", "s3a://***@bucket"),
    ],
)
def test_failures_are_explained(failure, remedy):
    message = str(explain(f"An error occurred.\n: {failure}\n\tat some.Frame"))
    assert remedy in message
    assert [word for word in ("hunter2", "some.Frame", "\n") if word in message] == []
