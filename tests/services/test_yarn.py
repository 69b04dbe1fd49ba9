"""submit.sh on YARN, from the packed environment, HDFS to HDFS. Jobs are slow to start, so there is one test."""

import json
import os

import psutil

from freqpairs.spark.launch import backend_of
from tests import naive
from tests.cluster.conftest import start  # noqa: F401
from tests.cluster.processes import ROOT, SUBMIT, Hold
from tests.cluster.standalone import LOOPBACK, SPARK_HOME, as_conf
from tests.services.conftest import BASKETS, pairs_of, service
from tests.services.run import QUICK_JVM

SETTINGS = {
    "spark.yarn.jars": f"local:{SPARK_HOME}/jars/*",  # or else each job would upload them all
    "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": LOOPBACK,  # which passes it on to the executors
    "spark.yarn.report.interval": "200ms",
    "spark.executor.instances": 1,
    "spark.executor.extraJavaOptions": QUICK_JVM,
    "spark.yarn.am.extraJavaOptions": QUICK_JVM,
    "spark.driver.extraJavaOptions": QUICK_JVM,
    "spark.ui.enabled": "false",
}


def test_both_modes_a_killed_driver_and_a_lost_executor(request, start, tmp_path):  # noqa: F811
    yarn, spark = json.loads(service("yarn")), request.getfixturevalue("spark")
    folder = backend_of(spark).path(f"{service('hdfs')}/yarn")
    for part in range(4):
        (folder / "baskets" / f"{part}.dat").write(naive.as_lines(BASKETS[part::4]).encode())
    out = folder / "results" / "pairs"
    packing = start(ROOT / "scripts" / "pack-env.sh", "environment.tar.gz")
    assert packing.wait() == 0, packing.err

    def submit(mode, min_count, settings=(), **variables):
        cache = {f"spark.{side}.XDG_CACHE_HOME": tmp_path / "cache" for side in ("executorEnv", "yarn.appMasterEnv")}
        options = "--master", "yarn", "--deploy-mode", mode, "--archives", "environment.tar.gz#environment"
        job = "mine", "/yarn/baskets", "--min-count", min_count, "--output", "hdfs:///yarn/results/pairs", "--overwrite"
        words = SUBMIT, *options, *as_conf(SETTINGS | cache | dict(settings)), "--", *job
        return start(*words, HADOOP_CONF_DIR=yarn["conf"], SPARK_LOCAL_IP=LOOPBACK, **variables)

    first = submit("client", 20)
    assert first.wait() == 0, first.err + first.out
    assert pairs_of(spark.read.parquet(out.uri)) == naive.pair_counts(BASKETS, 20)

    # The worst moment: the old result has been set aside, and the new one is not yet in its place.
    hold = Hold(tmp_path / "driver", "second rename")
    killed = submit("client", 2, **hold.variables)
    hold.reached_by(killed)
    killed.kill()
    assert not out.exists()

    hold = Hold(tmp_path / "executor", "counting pairs")
    held = {f"spark.executorEnv.{name}": value for name, value in hold.variables.items()}
    last = submit("cluster", 4, held | {"spark.python.daemon.module": "sitecustomize"})
    above = hold.reached_by(last).parents()
    assert pairs_of(spark.read.parquet(out.uri)) == naive.pair_counts(BASKETS, 20)
    executor = next(parent for parent in above if parent.name() == "java")
    assert "org.apache.spark.executor.YarnCoarseGrainedExecutorBackend" in executor.cmdline()
    node = psutil.Process(yarn["node"])
    assert node in above
    sockets = [each for process in node.children(recursive=True) for each in process.net_connections("tcp")]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets} == {LOOPBACK}
    executor.kill()
    assert last.wait() == 0, last.err + last.out
    assert pairs_of(spark.read.parquet(out.uri)) == naive.pair_counts(BASKETS, 4)
    assert [entry.path.name for entry in out.parent.children()] == ["pairs"]
    os.unlink(tmp_path / "environment.tar.gz")
