"""PySpark is optional: without it, everything in process works, and a run that needs Spark says what to install."""

import subprocess
import sys

import pytest

WITHOUT_PYSPARK = "import sys; sys.modules['pyspark'] = None; from freqpairs.cli import run; run()"


def run_without_pyspark(*arguments):
    command = [sys.executable, "-c", WITHOUT_PYSPARK, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_run_in_process_needs_no_pyspark(save):
    job = run_without_pyspark("mine", save("baskets.txt", "tea milk\n"), "--min-count", 1)
    assert job.returncode == 0, job.stderr
    assert job.stdout.splitlines()[-1].split()[:3] == ["milk", "tea", "1"]


@pytest.mark.parametrize("arguments", [["in.txt", "--master", "local[2]"], ["--table", "sales"]])
def test_a_run_that_needs_spark_says_what_to_install(arguments):
    job = run_without_pyspark("mine", *arguments)
    assert job.returncode == 1
    assert "Traceback" not in job.stderr
    assert "pip install 'pyspark>=3.5,<5'" in job.stderr.splitlines()[-1]
