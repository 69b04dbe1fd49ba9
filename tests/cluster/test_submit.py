"""What submit.sh hands to spark-submit. None of this starts a JVM."""

import os
import shlex
import shutil
import signal
import sys
import venv
import zipfile
from itertools import pairwise

import pytest

from freqpairs.cli.arguments import parse_arguments
from freqpairs.spark.classic.settings import parse_properties
from tests.cluster.processes import ROOT, SUBMIT, wait_for

JOB_FILE = ROOT / "conf" / "job.toml"


@pytest.fixture
def dry_run(start):
    def run(*words, script=SUBMIT, **variables):
        job = start(script, "--dry-run", *words, JAVA_HOME="/no/java", **variables)
        assert job.wait() == 0, job.err
        return shlex.split(job.out)

    return run


@pytest.fixture
def fake_spark(save, tmp_path):
    def install(script):
        save("spark/bin/spark-submit", f"#!/bin/sh\n{script}\n").chmod(0o755)
        return tmp_path / "spark"

    return install


def settings(words):
    return dict(value.split("=", 1) for name, value in pairwise(words) if name == "--conf")


def last(words, name):
    return dict(pairwise(words))[name]


def test_by_default_it_runs_here_as_the_command_does(dry_run, tmp_path):
    (tmp_path / "link").symlink_to(SUBMIT)
    (tmp_path / "link to link").symlink_to("link")
    arguments = ["mine", "my baskets*", "--where", "shop = 'A \"1\"' and $x", "--exclude-item", "two\nlines"]
    words = dry_run("--", *arguments, script="./link to link")
    assert words[-len(arguments) :] == arguments
    assert words[-len(arguments) - 1].endswith("/frequent_pairs.py")
    assert last(words, "--master") == "local[*]"
    assert "SPARK_LOCAL_IP=127.0.0.1" in words
    applied = settings(words)
    assert os.path.dirname(applied.pop("spark.pyspark.python")) == os.path.dirname(sys.executable)
    for key in ("spark.app.name", "spark.driver.memory", "spark.pyspark.driver.python"):
        del applied[key]
    assert applied == parse_properties((ROOT / "conf" / "local.conf").read_text())
    assert applied["spark.driver.bindAddress"] == "127.0.0.1"
    assert list((tmp_path / "temp files").iterdir()) == []


def test_the_user_wins_over_the_site_and_the_site_over_cluster_conf(dry_run, save):
    site = save("site/spark-defaults.conf", "spark.master yarn\nspark.executor.memory=9g\nspark.submit.pyFiles a.zip\n")
    words = dry_run("--conf=spark.executor.cores=7", "--", "mine", "in", SPARK_CONF_DIR=site.parent)
    applied = settings(words)
    assert last(words, "--master") == "yarn"
    assert last(words, "--py-files").endswith("/freqpairs.zip,a.zip")
    assert (applied["spark.executor.cores"], applied["spark.executor.memoryOverhead"]) == ("7", "3g")
    assert not {"spark.executor.memory", "spark.driver.host", "spark.pyspark.python"} & applied.keys()
    assert "--properties-file" not in words


def test_cluster_mode_ships_the_job_file_and_names_no_python_of_this_machine(dry_run):
    options = "--master", "yarn", "--deploy-mode", "cluster", "--archives", "env.tar.gz#environment", "--files", "x"
    words = dry_run(*options, "--", "mine", "--config", JOB_FILE, "--var", "day=2025-03-01")
    assert (last(words, "--files"), last(words, "--config")) == (f"{JOB_FILE.as_uri()},x", "job.toml")
    assert settings(words)["spark.pyspark.python"] == "./environment/bin/python"
    assert [word for word in words if "driver.python" in word or "DRIVER_PYTHON" in word] == []


def test_the_master_of_spark_submit_wins_over_that_of_the_job_file(dry_run, save):
    arguments = "--", "mine", "in", "--config", save("job.toml", 'master = "yarn"')
    assert last(dry_run(*arguments), "--master") == "yarn"
    assert dry_run("--master", "local[2]", *arguments)[-2:] == ["--master", "local[2]"]


def test_verbose_leaves_the_log_alone(dry_run):
    assert "log4j2.properties" in " ".join(dry_run("--", "mine", "in"))
    assert "log4j2.properties" not in " ".join(dry_run("--", "mine", "in", "--verbose"))


def test_a_dry_run_hides_credentials(dry_run):
    words = dry_run(
        *("--conf", "spark.hadoop.fs.s3a.secret.key=hunter2 hunter2"),
        *("--conf", "spark.hadoop.fs.azure.account.key.shop.example=hunter2"),
        *("--", "mine", "s3a://id:hunter2@bucket/day", "--read-option=password=a,hunter2"),
    )
    assert "hunter2" not in " ".join(words)
    assert words[-2:] == ["s3a://***@bucket/day", "--read-option=password=***"]


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["--help"], 0, "usage: scripts/submit.sh"),
        (["--", "mine", "--help"], 0, "--min-count N"),
        (["mine", "in"], 2, "give the command after --"),
        (["in", "--", "mine", "in"], 2, "'in' is not an option of spark-submit"),
        (["--master", "--", "mine", "in"], 2, "--master needs a value"),
        (["--", "mine", "in", "--min-cuont", "2"], 2, "--min-count"),
        (["--", "mine", "--config", JOB_FILE], 2, "--var day=VALUE"),
    ],
)
def test_help_and_option_errors_need_no_java(words, status, said, start):
    job = start(SUBMIT, *words, JAVA_HOME="/no/java")
    assert job.wait() == status
    assert said in (job.err if status else job.out)


def test_it_ships_every_file_of_the_package_and_returns_the_status(start, fake_spark, tmp_path):
    script = 'cp "$TMPDIR"/*/freqpairs.zip shipped.zip; echo "a row"; echo "freqpairs: a message"; exit 3'
    job = start(SUBMIT, "--", "mine", "in", SPARK_HOME=fake_spark(script))
    assert (job.wait(), job.out, job.err) == (3, "a row\n", "freqpairs: a message\n")
    with zipfile.ZipFile(tmp_path / "shipped.zip") as shipped:
        assert {"freqpairs/kernels/jit.py", "freqpairs/py.typed"} <= set(shipped.namelist())
        assert [name for name in shipped.namelist() if "__pycache__" in name] == []


def test_a_signal_before_the_driver_has_started_leaves_nothing(start, fake_spark, tmp_path):
    job = start(SUBMIT, "--", "mine", "in", SPARK_HOME=fake_spark("sleep 1000 & touch started; wait"))
    wait_for((tmp_path / "started").exists, "spark-submit")
    job.process.terminate()
    assert job.wait() == 128 + signal.SIGTERM
    assert job.family() == []
    assert list((tmp_path / "temp files").iterdir()) == []


def test_it_needs_no_packages_and_says_what_to_install(start, tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "checkout" / "scripts")
    (tmp_path / "checkout" / "freqpairs").symlink_to(ROOT / "freqpairs")
    venv.create(tmp_path / "bare", symlinks=True)
    path = f"{tmp_path / 'bare' / 'bin'}{os.pathsep}{os.defpath}"
    job = start("checkout/scripts/submit.sh", "--", "mine", "in", PATH=path)
    assert job.wait() == 1
    assert job.err.startswith("freqpairs: error: found no spark-submit. Install freqpairs with its extra 'spark'")


def test_the_example_job_file():
    request = parse_arguments(["mine", "--config", str(JOB_FILE), "--var", "day=2025-03-01", "--no-overwrite"])
    assert request.inputs == ("hdfs:///shop/order_lines/day=2025-03-01",)
    assert (request.job.output, request.write.overwrite) == ("hdfs:///shop/pairs/day=2025-03-01", False)
