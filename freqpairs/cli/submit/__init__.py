"""Run freqpairs through spark-submit. This is `freqpairs-submit`, and what `scripts/submit.sh` calls.

`spark_options` reads the options for spark-submit, `plan` makes the command, and `supervisor` runs it. `pack_env` is
the tool that packs an environment for the executors. They need only the standard library, so that a machine that just
submits jobs needs no packages.
"""

import shlex
import signal
import sys
import tempfile
from pathlib import Path

from freqpairs.cli.arguments import parse_arguments
from freqpairs.cli.submit.installation import find_spark
from freqpairs.cli.submit.package import Shipment
from freqpairs.cli.submit.plan import plan_submission
from freqpairs.cli.submit.spark_options import read_spark_options, value_of, without_secrets
from freqpairs.cli.submit.supervisor import supervise
from freqpairs.errors import FreqpairsError, UsageError
from freqpairs.spark.requirements import java_problem

HELP = """usage: {program} [--dry-run] [spark-submit options] -- COMMAND INPUT... [options]

Run freqpairs through spark-submit, with the package shipped and its settings for Spark applied.

  before --   any option of spark-submit, such as --master URL (default: local[*]) or --conf KEY=VALUE
  --dry-run   print the command, with credentials hidden, and start nothing
  after --    as for the freqpairs command; see {program} -- mine --help

For more, see docs/deployment.md."""
# These are the statuses of spark-submit when Java fails, cannot be run, or is not found.
_JAVA_FAILURES = 1, 126, 127


def main(program: str = "freqpairs-submit") -> int:
    """Submit the job of this process's arguments, and return its exit status. Messages call the tool `program`."""
    try:
        return _submit(program, sys.argv[1:])
    except FreqpairsError as error:
        print(f"freqpairs: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1


def _submit(program: str, argv: list[str]) -> int:
    separator = argv.index("--") if "--" in argv else len(argv)
    spark_words = argv[:separator]
    arguments = argv[separator + 1 :]
    if "--help" in spark_words or "-h" in spark_words:
        print(HELP.format(program=program))
        return 0
    if not arguments:
        raise UsageError(f"give the command after --, as in: {program} --master URL -- mine INPUT")
    if sys.platform == "win32":
        raise UsageError(f"{program} does not work on Windows. Run it in WSL, or on a machine of the cluster")
    job = parse_arguments(arguments).job
    if job.remote or value_of(spark_words, "--remote"):
        raise UsageError("Spark Connect does not use spark-submit. Run the freqpairs command itself, with --remote")
    spark = find_spark()
    options = read_spark_options([word for word in spark_words if word != "--dry-run"], spark.defaults_file)

    signals = _record_signals()
    with tempfile.TemporaryDirectory(prefix="freqpairs-submit-") as folder:
        shipment = Shipment(Path(folder))
        submission = plan_submission(spark.submit, options, arguments, job, shipment)
        if "--dry-run" in spark_words:
            variables = [f"{name}={value}" for name, value in submission.environment.items()]
            print(shlex.join(map(without_secrets, ["env", *variables, *submission.command])))
            return 0
        shipment.write()
        status = supervise(submission, signals)
    # As in a shell, an end by a signal is reported as 128 plus its number.
    if status != 0 and signals:
        return 128 + signals[0]
    if status < 0:
        return 128 - status
    if status in _JAVA_FAILURES:
        problem = java_problem(spark.version)
        if problem:
            raise problem
    return status


def _record_signals() -> list[int]:
    """From now on, add each signal to stop to the list that is returned.

    They raise nothing, so that none can come between starting a process and looking after it.
    """
    received: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup, it must stay ignored.
        numbers.append(signal.SIGHUP)
    for number in numbers:
        signal.signal(number, lambda number, _: received.append(number))
    return received
