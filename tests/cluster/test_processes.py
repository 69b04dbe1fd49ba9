"""The `freqpairs` command and submit.sh on one machine: signals, ports and Java."""

import os
import signal
import sys
from pathlib import Path

import pytest

from tests import naive
from tests.cluster.processes import SUBMIT, Hold

COMMANDS = {"freqpairs": [Path(sys.executable).with_name("freqpairs")], "submit.sh": [SUBMIT, "--"]}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_run_listens_on_loopback_and_a_signal_leaves_nothing(name, number, start, save, tmp_path):
    baskets = save("baskets.txt", naive.as_lines(naive.random_baskets(seed=1)))
    hold = Hold(tmp_path, "counting items")
    job = start(*COMMANDS[name], "mine", baskets, "--min-count", 2, "--output", "results/pairs", **hold.variables)
    assert hold.reached_by(job) in job.family()
    assert job.listening() == {"127.0.0.1"}

    # A terminal signals the whole group, and a scheduler the one process. The held task never ends by itself.
    (os.killpg if number == signal.SIGINT else os.kill)(job.process.pid, number)

    assert job.wait() == 128 + number, job.err
    assert job.family() == []
    assert (job.out, job.err) == ("", "freqpairs: interrupted\n")
    assert list(tmp_path.glob("results/*")) == []
    assert list((tmp_path / "temp files").iterdir()) == []


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize(("version", "cause"), [(None, "there is none in JAVA_HOME"), ("1.7.0_80", "is Java 7")])
def test_without_a_fit_java_there_is_a_remedy(name, version, cause, start, save, tmp_path):
    if version:
        save("jdk/bin/java", f'#!/bin/sh\necho \'java version "{version}"\' >&2\n[ "$1" = -version ]\n').chmod(0o755)
    job = start(*COMMANDS[name], "mine", save("baskets.txt", "a b\n"), JAVA_HOME=tmp_path / "jdk")
    assert job.wait() == 1
    *from_spark, remedy = job.err.splitlines()
    assert remedy.startswith("freqpairs: error: Spark ")
    assert cause in remedy
    assert "Install Java 17" in remedy
    assert name == "submit.sh" or from_spark == []
