"""The command line: `arguments` and `job_file` say what to do, `spark` starts Spark, and `job` does it."""

import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

from freqpairs.cli import spark
from freqpairs.cli.arguments import parse_arguments
from freqpairs.cli.progress import messages
from freqpairs.errors import FreqpairsError, UsageError

INTERRUPTED = 130


class _Interrupt(BaseException):
    """On a KeyboardInterrupt, Py4J has the JVM close connections, which can cut off the clean-up that follows."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Starts Spark only if none is active, and leaves it running."""
    try:
        request = parse_arguments(sys.argv[1:] if argv is None else argv)
        with messages(verbose=request.job.verbose):
            session = spark.get_or_start(
                request.job, uses_catalog=bool(request.options.table or request.job.output_table)
            )
            from freqpairs.cli.job import run_job

            run_job(session, request)
    except SystemExit as stop:  # argparse has printed the help, or what is wrong
        return int(stop.code or 0)
    except FreqpairsError as error:
        print(f"freqpairs: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except (KeyboardInterrupt, _Interrupt):
        print("freqpairs: interrupted", file=sys.stderr)
        return INTERRUPTED
    return 0


def run() -> NoReturn:
    """The entry point of a process: `main`, and then stop Spark."""
    terminated = False

    def terminate(number: int, frame: FrameType | None) -> None:
        nonlocal terminated
        terminated = True
        signal.raise_signal(signal.SIGINT)

    def interrupt(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second one would cut the clean-up short
        spark.cancel_jobs()
        spark.abandon_call()
        raise _Interrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, terminate)
    try:
        status = main()
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        spark.stop()
    sys.exit(128 + signal.SIGTERM if terminated and status else status)
