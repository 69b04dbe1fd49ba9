"""Reading from HDFS and S3, and publishing there."""

import os
import sys
import uuid

import pytest

import freqpairs
from freqpairs.spark.classic.paths import HadoopPath
from freqpairs.spark.launch import backend_of
from tests import naive
from tests.cluster.processes import Command, Hold, environment
from tests.services.conftest import BASKETS, pairs_of, service
from tests.spark import test_remote_files as samples

OLD, NEW = naive.pair_counts(BASKETS, 20), naive.pair_counts(BASKETS, 4)


def new_folder(name, request):
    location = f"{service(name)}/{uuid.uuid4().hex}"
    return backend_of(request.getfixturevalue("spark")).path(location)


@pytest.fixture(params=["hdfs", "s3"])
def store(request):
    return new_folder(request.param, request)


@pytest.fixture
def hdfs(request):
    return new_folder("hdfs", request)


@pytest.fixture
def s3(request):
    return new_folder("s3", request)


def read_afresh(spark, folder):
    """With a client of its own, as that of Hadoop 3.5 keeps the length of an object that it has read before."""
    return pairs_of(spark.read.option("fs.s3a.impl.disable.cache", "true").parquet(folder.uri))


def names(folder):
    return [entry.path.name for entry in folder.children()]


@pytest.mark.parametrize("name", ["b.dat.zst", "b.csv", "b.jsonl", "unsigned.parquet"])
@pytest.mark.parametrize("route", ["spans", "whole", "lines or rows"])
def test_input(store, cli, tmp_path, monkeypatch, name, route):
    samples.fetch_by(route, monkeypatch)
    path, *options = samples.saved(name, tmp_path)
    (store / "day=007" / name).write(path.read_bytes())
    task_memory = "2k" if route == "lines or rows" else "256m"
    there = cli("mine", store.uri, *options, "--min-count", 2, "--task-memory", task_memory, "--partitions", 2)
    assert there.pairs == cli("mine", path, *options, "--min-count", 2).pairs != {}


def test_an_input_that_is_replaced_between_runs(store, cli):
    for baskets in (BASKETS[:100], BASKETS):
        (store / "b.txt").write(naive.as_lines(baskets).encode())
        assert cli("mine", store.uri, "--min-count", 2).pairs == naive.pair_counts(baskets, 2)


@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
def test_output(store, cli, spark, baskets, format):
    out, options = store / "pairs", ("--output-format", format, "--partitions", 3)
    assert cli("mine", baskets, "--min-count", 20, *options, output=out.uri).status == 0
    assert "--overwrite" in cli("mine", baskets, "--min-count", 4, *options, output=out.uri).err
    assert cli("mine", baskets, "--min-count", 4, *options, "--overwrite", output=out.uri).status == 0
    assert pairs_of(spark.read.load(out.uri, format, header=True)) == NEW
    summary = freqpairs.read_summary((out / "_summary.json").read(1 << 20))
    assert names(out) == ["_SUCCESS", "_summary.json", *summary.output["files"]]
    assert (summary.pairs, names(store)) == (len(NEW), ["pairs"])


def test_hdfs_keeps_mode_group_and_acl(hdfs, cli, spark, baskets):
    hadoop, out = spark.sparkContext._jvm.org.apache.hadoop.fs, hdfs / "pairs"
    out.make_folder()
    filesystem, path = out._fs, hadoop.Path(out.uri)
    filesystem.setOwner(path, None, "analysts")
    acl = "user::rwx,user:ann:r-x,group::---,other::---,default:user:ann:r-x"
    filesystem.setAcl(path, hadoop.permission.AclEntry.parseAclSpec(acl, True))

    def access():
        return filesystem.getAclStatus(path).toString(), filesystem.getFileStatus(path).getPermission().toString()

    before = access()
    for _ in range(2):
        assert cli("mine", baskets, "--min-count", 20, "--overwrite", output=out.uri).status == 0
        assert access() == before


def test_a_reader_of_s3_gets_the_old_rows_or_the_new_after_every_step(s3, cli, spark, baskets, monkeypatch):
    out, seen = s3 / "pairs", []
    assert cli("mine", baskets, "--min-count", 20, output=out.uri).status == 0

    def watched(change):
        def and_read(*arguments):
            outcome = change(*arguments)
            seen.append(read_afresh(spark, out))
            if (summary := out / "_summary.json").exists():
                assert freqpairs.read_summary(summary.read(1 << 20)).pairs == len(seen[-1])
            return outcome

        return and_read

    for name in ("write", "put", "delete", "rename"):
        monkeypatch.setattr(HadoopPath, name, watched(getattr(HadoopPath, name)))
    assert cli("mine", baskets, "--min-count", 4, "--overwrite", "--partitions", 3, output=out.uri).status == 0
    assert seen == [OLD] * seen.count(OLD) + [NEW] * seen.count(NEW)
    assert (seen[0], seen[-1]) == (OLD, NEW)


def test_a_run_that_is_killed_in_its_upload_leaves_the_old_rows(s3, cli, spark, baskets, tmp_path):
    out, hold = s3 / "pairs", Hold(tmp_path, "upload")
    arguments = "mine", baskets, "--min-count", 4, "--overwrite"
    assert cli("mine", baskets, "--min-count", 20, output=out.uri).status == 0
    variables = environment(**hold.variables, SPARK_CONF_DIR=os.environ["SPARK_CONF_DIR"], TMPDIR=tmp_path)
    killed = Command([sys.executable, "-m", "freqpairs", *arguments, "--output", out.uri], variables, tmp_path)
    try:
        hold.reached_by(killed)
    finally:
        killed.close()
    assert read_afresh(spark, out) == OLD
    assert cli(*arguments, output=out.uri).status == 0
    assert read_afresh(spark, out) == NEW
    assert (names(s3), names(out)) == (["pairs"], ["_SUCCESS", "_summary.json", "part-00000.parquet"])


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_of_two_runs_on_s3_one_wins(s3, cli, spark, baskets, monkeypatch, format):
    out, put = s3 / "pairs", HadoopPath.put

    def overtaken(self, file, last_check):
        def after_another_run():
            monkeypatch.setattr(HadoopPath, "put", put)
            freqpairs.mine(baskets, min_count=4).write(out.uri, overwrite=True)
            last_check()

        put(self, file, after_another_run)

    monkeypatch.setattr(HadoopPath, "put", overtaken)
    slow = cli("mine", baskets, "--min-count", 20, "--output-format", format, output=out.uri)
    assert (slow.status, "another run" in slow.err) == (1, True)
    assert read_afresh(spark, out) == NEW
    assert names(out) == ["_SUCCESS", "_summary.json", "part-00000.parquet"]


def test_what_s3_cannot_replace_in_one_step_is_refused_before_counting(s3, cli, baskets):
    for file in cli("mine", baskets, "--min-count", 4, "--partitions", 2).folder.iterdir():
        (s3 / "parts" / file.name).write(file.read_bytes())
    assert cli("mine", baskets, "--min-count", 4, "--output-format", "csv", output=(s3 / "csv").uri).status == 0
    for out in (s3 / "parts", s3 / "csv"):
        before = names(out)
        run = cli("mine", baskets, "--min-count", 20, "--overwrite", output=out.uri)
        assert (run.status, names(out)) == (2, before)
        assert "Name a new folder" in run.err and "count items" not in run.err
