"""usage: scripts/submit.sh [--dry-run] [spark-submit options] -- COMMAND INPUT... [options]

Run freqpairs through spark-submit, with the package shipped and the settings of conf/ applied.

  before --   any option of spark-submit, such as --master URL (default: local[*]) or --conf KEY=VALUE
  --dry-run   print the command, with credentials hidden, and start nothing
  after --    as for the freqpairs command; see scripts/submit.sh -- mine --help

For more, see docs/deployment.md.
"""

import itertools
import os
import shlex
import shutil
import signal
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from supervisor import APPLICATION, Submission, supervise

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))  # the package that is shipped, whether or not it is installed

from freqpairs.cli.arguments import parse_arguments  # noqa: E402
from freqpairs.errors import FreqpairsError, RunError, UsageError, excerpt, is_secret, redact  # noqa: E402
from freqpairs.options.output import JobOptions  # noqa: E402
from freqpairs.spark.classic.settings import local_launch, parse_properties  # noqa: E402
from freqpairs.spark.requirements import java_problem  # noqa: E402

# The options of spark-submit that take no value, and those that are another way to write a setting.
_FLAGS = "--verbose", "-v", "--supervise", "--load-spark-defaults", "--version"
_SETTING_OF = {
    "--master": "spark.master",
    "--deploy-mode": "spark.submit.deployMode",
    "--name": "spark.app.name",
    "--driver-memory": "spark.driver.memory",
    "--py-files": "spark.submit.pyFiles",
    "--files": "spark.files",
    "--archives": "spark.archives",
}


class SparkOptions(NamedTuple):
    words: list[str]  # passed on as they are
    settings: dict[str, str]
    site: dict[str, str]  # what Spark will read from spark-defaults.conf


def main(argv: list[str]) -> int:
    split = argv.index("--") if "--" in argv else len(argv)
    before, arguments = argv[:split], argv[split + 1 :]
    if {"--help", "-h"} & set(before):
        print(__doc__, end="")
        return 0
    if not arguments:
        raise UsageError("give the command after --, as in: scripts/submit.sh --master URL -- mine INPUT")
    job = parse_arguments(arguments).job
    if job.remote or value_of(before, "--remote"):
        raise UsageError("Spark Connect takes no spark-submit. Run the freqpairs command itself, with --remote")
    spark_submit = os.environ.get("FREQPAIRS_SPARK_SUBMIT", "")
    if not shutil.which(spark_submit):
        raise RunError(f"found no {spark_submit or 'spark-submit'}. Install PySpark, or point SPARK_HOME at Spark")
    options = read_spark_options([word for word in before if word != "--dry-run"], spark_submit)

    # Noted rather than raised, so that no signal can come between starting a process and looking after it.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, lambda number, _: signals.append(number))
    with tempfile.TemporaryDirectory(prefix="freqpairs-submit-") as folder:
        package = Path(folder, "freqpairs.zip")
        submission = plan(spark_submit, options, arguments, job, package)
        if "--dry-run" in before:
            variables = [f"{name}={value}" for name, value in submission.environment.items()]
            print(shlex.join(map(without_secrets, ["env", *variables, *submission.command])))
            return 0
        write_package(package)
        status = supervise(submission, signals)
    if status and signals:
        return 128 + signals[0]
    if status in (1, 126, 127) and (problem := java_problem(spark_version(spark_submit))):
        raise problem
    return 128 - status if status < 0 else status


def read_spark_options(given: list[str], spark_submit: str) -> SparkOptions:
    words: list[str] = []
    from_file: dict[str, str] | None = None
    from_conf: dict[str, str] = {}
    from_options: dict[str, str] = {}
    remaining = iter(given)
    for word in remaining:
        if word in _FLAGS:
            words.append(word)
            continue
        if not word.startswith("-"):
            raise UsageError(
                f"{excerpt(without_secrets(word))} is no option of spark-submit. The command goes after --"
            )
        name, equals, inline = word.partition("=")
        value = inline if equals else next(remaining, None)
        if value is None:
            raise UsageError(f"{name} needs a value")
        if name in ("--conf", "-c"):
            key, equals, setting = value.partition("=")
            if not equals:
                raise UsageError("--conf must be KEY=VALUE")
            from_conf[key] = setting
        elif name in _SETTING_OF:
            from_options[_SETTING_OF[name]] = value
        elif name == "--properties-file":
            from_file = read_properties(Path(value))
        words += [name, value]
    defaults = Path(os.environ.get("SPARK_CONF_DIR") or spark_home(spark_submit) / "conf", "spark-defaults.conf")
    applies = defaults.is_file() and (from_file is None or "--load-spark-defaults" in words)
    return SparkOptions(
        words, (from_file or {}) | from_conf | from_options, read_properties(defaults) if applies else {}
    )


def plan(spark_submit: str, options: SparkOptions, arguments: list[str], job: JobOptions, package: Path) -> Submission:
    chosen = options.site | options.settings
    master = options.settings.get("spark.master") or job.master or chosen.get("spark.master")
    master = master or os.environ.get("MASTER") or "local[*]"
    if job.master and job.master != master:  # or the job file's master would win inside the driver
        arguments = with_option(arguments, "--master", master)
    driver_is_here = chosen.get("spark.submit.deployMode", os.environ.get("DEPLOY_MODE")) != "cluster"
    quiet = driver_is_here and not (job.verbose or {"--verbose", "-v"} & set(options.words))

    environment = {}
    ours = {"spark.app.name": "freqpairs"}
    if driver_is_here:
        environment["PYSPARK_DRIVER_PYTHON"] = ours["spark.pyspark.driver.python"] = sys.executable
    if quiet:
        log = f"-Dlog4j2.configurationFile={(ROOT / 'conf' / 'log4j2.properties').as_uri()}"
        environment["SPARK_SUBMIT_OPTS"] = f"{log} {os.environ.get('SPARK_SUBMIT_OPTS', '')}".strip()
    # These hold even over the site's defaults, which were written for other jobs and machines.
    insisted: dict[str, str] = {}
    if master.startswith("local"):
        variables, insisted = local_launch()
        environment |= variables
        ours["spark.driver.memory"] = insisted.pop("spark.driver.memory")
    else:
        ours |= read_properties(ROOT / "conf" / "cluster.conf")
        if any(each.endswith("#environment") for each in chosen.get("spark.archives", "").split(",")):
            insisted["spark.pyspark.python"] = "./environment/bin/python"

    # As --conf, since --properties-file would keep Spark from reading spark-defaults.conf.
    settings = {key: value for key, value in ours.items() if key not in chosen}
    settings |= {key: value for key, value in insisted.items() if key not in options.settings}
    words = [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
    # Of an option that is given twice, spark-submit takes the last.
    words += [*options.words, "--py-files", listed(package.as_uri(), chosen.get("spark.submit.pyFiles"))]
    if "--master" not in options.words:
        words += ["--master", master]
    if not driver_is_here and (job_file := value_of(arguments, "--config")):
        words += ["--files", listed(Path(job_file).absolute().as_uri(), chosen.get("spark.files"))]
        arguments = with_option(arguments, "--config", Path(job_file).name)
    return Submission([spark_submit, *words, str(APPLICATION), *arguments], environment, quiet)


def write_package(path: Path) -> None:
    """Without timestamps, so that the same sources give the same bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted((ROOT / "freqpairs").rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                entry = zipfile.ZipInfo(file.relative_to(ROOT).as_posix())
                archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)


def read_properties(path: Path) -> dict[str, str]:
    try:
        return parse_properties(path.read_text(errors="replace"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def spark_home(spark_submit: str) -> Path:
    if home := os.environ.get("SPARK_HOME"):
        return Path(home)
    prefix = Path(spark_submit).resolve().parents[1]
    return next(prefix.glob("lib/python*/*-packages/pyspark"), prefix)


def spark_version(spark_submit: str) -> str | None:
    jar = next(spark_home(spark_submit).glob("jars/spark-core_*.jar"), None)
    return jar.stem.split("-")[2] if jar else None


def listed(*parts: str | None) -> str:
    return ",".join(filter(None, parts))


def value_of(arguments: list[str], name: str) -> str | None:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith(f"{name}=") else [word])]
    return dict(itertools.pairwise(words)).get(name)


def with_option(arguments: list[str], name: str, value: str) -> list[str]:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*arguments[:end], name, value, *arguments[end:]]


def without_secrets(word: str) -> str:
    """A whole setting is hidden from the first name in it that is a secret's, as in `--read-option=password=a,b`."""
    parts = word.split("=")
    secret = next((place for place, name in enumerate(parts[:-1]) if is_secret(name) and " " not in name), None)
    return redact(word if secret is None else "=".join([*parts[: secret + 1], "***"]))


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except FreqpairsError as error:
        print(f"freqpairs: error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
