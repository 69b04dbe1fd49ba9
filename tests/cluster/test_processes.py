"""The `freqpairs` command and submit.sh on one machine: signals, ports and Java."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests import naive
from tests.cluster.processes import SUBMIT, Hold

pytestmark = pytest.mark.slow

FREQPAIRS = Path(sys.executable).with_name("freqpairs")
ON_SPARK = {"--master": [FREQPAIRS, "mine", "--master", "local[2]"], "submit.sh": [SUBMIT, "--", "mine"]}
COMMANDS = {"in process": [FREQPAIRS, "mine"], **ON_SPARK}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_run_listens_on_loopback_and_a_signal_leaves_nothing(name, number, start, save, tmp_path):
    baskets = save("baskets.txt", naive.as_lines(naive.random_baskets(seed=1)))
    hold = Hold(tmp_path, "counting items" if name in ON_SPARK else "a thread")
    job = start(*COMMANDS[name], baskets, "--min-count", 2, "--output", "results/pairs", **hold.variables)
    assert hold.reached_by(job) in job.family()
    if name in ON_SPARK:
        assert job.listening() == {"127.0.0.1"}
    else:
        assert [(each.pid, each.net_connections("all")) for each in job.family()] == [(job.process.pid, [])]

    # A terminal signals the whole group, and a scheduler the one process. The held task never ends by itself.
    (os.killpg if number == signal.SIGINT else os.kill)(job.process.pid, number)

    assert job.wait() == 128 + number, job.err
    assert job.family() == []
    assert (job.out, job.err) == ("", "freqpairs: interrupted\n")
    assert list(tmp_path.glob("results/*")) == []
    assert list((tmp_path / "temp files").iterdir()) == []


@pytest.mark.parametrize("name", ON_SPARK)
@pytest.mark.parametrize(("version", "cause"), [(None, "there is none in JAVA_HOME"), ("1.7.0_80", "is Java 7")])
def test_without_a_fit_java_there_is_a_remedy(name, version, cause, start, save, tmp_path):
    if version:
        save("jdk/bin/java", f'#!/bin/sh\necho \'java version "{version}"\' >&2\n[ "$1" = -version ]\n').chmod(0o755)
    job = start(*COMMANDS[name], save("baskets.txt", "a b\n"), JAVA_HOME=tmp_path / "jdk")
    assert job.wait() == 1
    *from_spark, remedy = job.err.splitlines()
    assert remedy.startswith("freqpairs: error: Spark ")
    assert cause in remedy
    assert "Install Java 17" in remedy
    assert name == "submit.sh" or from_spark == []


def test_without_java_only_a_run_that_needs_spark_fails(start, save):
    plain = start(FREQPAIRS, "mine", save("baskets.txt", "tea milk\n"), JAVA_HOME="/no/java")
    assert (plain.wait(), plain.out.splitlines()[-1].split()[:3]) == (0, ["milk", "tea", "1"])
    table = start(FREQPAIRS, "mine", "--table", "sales", JAVA_HOME="/no/java")
    assert table.wait() == 1
    note, remedy = table.err.splitlines()
    assert "needs a catalog table" in note
    assert "Install Java 17" in remedy


@pytest.mark.parametrize(
    ("name", "full", "setting"),
    [("in process", "results", "--output"), ("--master", "results", "--output"), ("--master", "s", "SPARK_LOCAL_DIRS")],
)
def test_a_full_disk_is_named(name, full, setting, start, save, tmp_path):
    (tmp_path / full).mkdir()
    small_disk = "unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=64k none "$0" && exec "$@"', tmp_path / full
    if subprocess.run(["env", *small_disk, "true"], capture_output=True).returncode:
        pytest.skip("no small disk can be mounted here")
    baskets = save("baskets.txt", naive.as_lines(naive.random_baskets(1, count=5000, items=3000, longest=40)))
    scratch = {"SPARK_LOCAL_DIRS": tmp_path / full} if setting != "--output" else {}
    job = start(*small_disk, *COMMANDS[name], baskets, "--min-count", 1, "--output", "results/pairs", **scratch)
    assert job.wait() == 1, job.err
    message = job.err.splitlines()[-1]
    assert str(tmp_path / full) in message
    assert setting in message
    assert "Traceback" not in job.err
