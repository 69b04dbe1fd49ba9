"""Jobs on a real cluster, whose executors cannot import the checkout. Starting one is slow, so each checks much."""

import json
import shutil
import subprocess
import tarfile

import pyarrow.parquet as pq
import pytest

from tests import naive
from tests.cluster.processes import ROOT, SUBMIT, Hold, wait_for
from tests.cluster.standalone import LOOPBACK, Cluster, as_conf

pytestmark = pytest.mark.slow

BASKETS = naive.as_text(naive.random_baskets(seed=5, count=3000, items=200))
ODD_ITEM = """it's "$HOME" *; `id` \\ é"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster
    shutil.rmtree(cluster.folder)  # each executor has unpacked an environment there


@pytest.fixture
def submit(cluster, start):
    def run(options, *arguments, equipped=True, **variables):
        quick = as_conf({"spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1"})
        words = SUBMIT, *cluster.options(equipped=equipped), *quick, *options, "--", "mine", *arguments
        return start(*words, SPARK_LOCAL_IP=LOOPBACK, **variables)

    return run


def on_executors(variables):
    return as_conf({f"spark.executorEnv.{name}": value for name, value in variables.items()})


def pairs_in(folder):
    return {(row["item_a"], row["item_b"]): row["pair_count"] for row in pq.read_table(folder).to_pylist()}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_the_cluster_is_private_and_has_no_freqpairs(cluster):
    def imports(python, module):
        return subprocess.run([python, "-Ic", f"import {module}"], capture_output=True).returncode == 0

    assert [daemon.listening() for daemon in cluster.daemons] == [{LOOPBACK}] * 3
    assert imports(cluster.equipped_python, "numpy")
    assert not imports(cluster.equipped_python, "freqpairs")
    assert not imports(cluster.bare_python, "numpy")


def test_a_lost_executor_odd_arguments_and_a_read_only_home(cluster, submit, save, tmp_path):
    for part in range(4):
        save(f"day's baskets/{part}.txt", naive.as_lines([[*basket, ODD_ITEM] for basket in BASKETS[part::4]], "|"))
    home = save("a file", "") / "home"  # not even root can write below a file
    read_only = {"HOME": home, "XDG_CACHE_HOME": home / ".cache"}
    hold = Hold(tmp_path, "counting pairs")
    job = submit(
        [*on_executors(read_only | hold.variables), "--py-files", save("extra.py", "")],
        *("day's baskets", "--lines", "--separator", "|", "--quoting", "none", "--exclude-item", ODD_ITEM),
        *("--min-count", 3, "--partitions", 4, "--output", 'the "pairs"'),
        **read_only,
    )

    executor = next(parent for parent in hold.reached_by(job).parents() if parent.name() == "java")
    assert "org.apache.spark.executor.CoarseGrainedExecutorBackend" in executor.cmdline()
    wait_for(lambda: "freqpairs: count items" in job.err, "the line that ends stage 1", 30)
    assert "freqpairs: count pairs" not in job.err
    executor.kill()

    assert job.wait() == 0, job.err
    assert pairs_in(tmp_path / 'the "pairs"') == naive.pair_counts(BASKETS, 3)
    summary = json.loads((tmp_path / 'the "pairs"' / "_summary.json").read_text())
    assert (summary["baskets"], summary["options"]["exclude_item"]) == (len(BASKETS), [ODD_ITEM])
    assert list(cluster.folder.glob(f"worker-*/{summary['application_id']}/*/extra.py"))
    assert "spark: Lost executor" in job.err
    assert [line for line in job.err.splitlines() if not line.startswith(("freqpairs: ", "spark: Lost"))] == []
    assert job.out == ""
    assert list((tmp_path / "temp files").iterdir()) == []


def test_a_driver_killed_in_publishing_and_then_executors_without_numpy(submit, start, cli, save, tmp_path):
    baskets, output = save("baskets.txt", naive.as_lines(BASKETS)), tmp_path / "results" / "pairs"
    assert cli("mine", baskets, "--min-count", 20, output=output).pairs == naive.pair_counts(BASKETS, 20)
    old = contents(output)
    arguments = baskets, "--min-count", 4, "--output", output, "--overwrite"

    # The worst moment: the old result has been set aside, and the new one is not yet in its place.
    hold = Hold(tmp_path, "second rename")
    killed = submit([], *arguments, **hold.variables)
    hold.reached_by(killed)
    killed.kill()
    new_draft, set_aside = sorted(output.parent.iterdir())
    assert not output.exists()
    assert contents(set_aside) == old
    assert pairs_in(new_draft) == naive.pair_counts(BASKETS, 4)

    # The next run restores the old result, even though it then fails.
    unpacked = submit([], *arguments, equipped=False)
    assert unpacked.wait() == 2, unpacked.err
    assert unpacked.err.startswith("freqpairs: error: the executors' Python has no ")
    assert "scripts/pack-env.sh" in unpacked.err
    assert unpacked.err.count("\n") == 1
    assert contents(output) == old

    packing = start(ROOT / "scripts" / "pack-env.sh", "environment.tar.gz")
    assert packing.wait() == 0, packing.err
    with tarfile.open(tmp_path / "environment.tar.gz") as archive:
        assert [name for name in archive.getnames() if name.endswith(".jar") or "/pyspark/" in name] == []
    packed = submit(["--archives", "environment.tar.gz#environment"], *arguments, equipped=False)
    assert packed.wait() == 0, packed.err
    assert pairs_in(output) == naive.pair_counts(BASKETS, 4)
    assert list(output.parent.iterdir()) == [output]
    (tmp_path / "environment.tar.gz").unlink()
