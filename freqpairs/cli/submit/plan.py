"""Make the command for spark-submit, from the user's options, spark-defaults.conf and the settings of freqpairs."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from freqpairs.cli.submit.package import Shipment
from freqpairs.cli.submit.spark_options import SparkOptions, read_properties, value_of
from freqpairs.options.output import JobOptions
from freqpairs.spark.classic.settings import local_launch

_CLUSTER_SETTINGS = Path(__file__).resolve().with_name("cluster.conf")
_LOG_SETTINGS = Path(__file__).resolve().with_name("log4j2.properties")


class Submission(NamedTuple):
    """A command to run."""

    command: list[str]
    environment: dict[str, str]  # These variables are added to those of this process.
    quiet: bool  # Whether Java's and Spark's chatter is hidden.


def plan_submission(
    spark_submit: str, options: SparkOptions, arguments: list[str], job: JobOptions, shipment: Shipment
) -> Submission:
    """`arguments` are those of the freqpairs command, and `job` is what they say about where to run."""
    chosen = options.default_settings | options.user_settings
    master = _master(options, job)
    if job.master and job.master != master:
        # Otherwise the master of the job file would win inside the driver.
        arguments = _with_option(arguments, "--master", master)
    driver_is_here = chosen.get("spark.submit.deployMode", os.environ.get("DEPLOY_MODE")) != "cluster"
    verbose = job.verbose or "--verbose" in options.words or "-v" in options.words
    quiet = driver_is_here and not verbose

    settings, environment = _added_settings(options, master, driver_is_here)
    if quiet:
        log_option = f"-Dlog4j2.configurationFile={_LOG_SETTINGS.as_uri()}"
        environment["SPARK_SUBMIT_OPTS"] = f"{log_option} {os.environ.get('SPARK_SUBMIT_OPTS', '')}".strip()

    command = [spark_submit]
    # Each setting is a --conf, since --properties-file would keep Spark from reading spark-defaults.conf.
    for key, value in settings.items():
        command += ["--conf", f"{key}={value}"]
    command += options.words
    # Of an option that is given twice, spark-submit takes the last. So a list must repeat the user's files.
    command += ["--py-files", _file_list(shipment.package, chosen.get("spark.submit.pyFiles"))]
    if "--master" not in options.words:
        command += ["--master", master]
    job_file = value_of(arguments, "--config")
    if job_file and not driver_is_here:
        command += ["--files", _file_list(Path(job_file), chosen.get("spark.files"))]
        arguments = _with_option(arguments, "--config", Path(job_file).name)
    return Submission([*command, str(shipment.application), *arguments], environment, quiet)


def _master(options: SparkOptions, job: JobOptions) -> str:
    return (
        options.user_settings.get("spark.master")
        or job.master
        or options.default_settings.get("spark.master")
        or os.environ.get("MASTER")
        or "local[*]"
    )


def _added_settings(options: SparkOptions, master: str, driver_is_here: bool) -> tuple[dict[str, str], dict[str, str]]:
    """The Spark settings and the environment variables that freqpairs adds. The user's settings always win."""
    chosen = options.default_settings | options.user_settings
    environment = {}
    # The settings in spark-defaults.conf win over `defaults`, but not over `overrides`,
    # as they were written for other jobs.
    defaults = {"spark.app.name": "freqpairs"}
    overrides: dict[str, str] = {}
    if driver_is_here:
        environment["PYSPARK_DRIVER_PYTHON"] = sys.executable
        defaults["spark.pyspark.driver.python"] = sys.executable
    if master.startswith("local"):
        variables, overrides = local_launch()
        environment |= variables
        defaults["spark.driver.memory"] = overrides.pop("spark.driver.memory")
    else:
        defaults |= read_properties(_CLUSTER_SETTINGS)
        if any(archive.endswith("#environment") for archive in chosen.get("spark.archives", "").split(",")):
            overrides["spark.pyspark.python"] = "./environment/bin/python"
    settings = {key: value for key, value in defaults.items() if key not in chosen}
    settings |= {key: value for key, value in overrides.items() if key not in options.user_settings}
    return settings, environment


def _file_list(file: Path, others: str | None) -> str:
    uri = file.absolute().as_uri()
    return f"{uri},{others}" if others else uri


def _with_option(arguments: list[str], name: str, value: str) -> list[str]:
    """Add an option after all others, so that it wins, but before a `--` that ends them."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*arguments[:end], name, value, *arguments[end:]]
