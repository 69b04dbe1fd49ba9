"""The command line: `arguments` and `job_file` say what to do, and `job` does it, here or on Spark."""

import contextlib
import gc
import logging
import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import TYPE_CHECKING, NoReturn

from freqpairs.backends.base import Backend
from freqpairs.backends.process import load_arrow_without_pandas, prepare_process
from freqpairs.cli.arguments import Request, parse_arguments
from freqpairs.cli.progress import messages
from freqpairs.errors import FreqpairsError, UsageError
from freqpairs.spark import launch
from freqpairs.spark.classic.startup import is_submitted

if TYPE_CHECKING:
    from freqpairs.io.source import Source

INTERRUPTED = 130


class _Interrupt(BaseException):
    """On a KeyboardInterrupt, Py4J has the JVM close connections, which can cut off the clean-up that follows."""


def main(argv: Sequence[str] | None = None, *, owns_process: bool = False) -> int:
    """Run one command and return its exit status. It uses an active Spark, and leaves running any that it starts."""
    try:
        request = parse_arguments(sys.argv[1:] if argv is None else argv)
        with messages(verbose=request.job.verbose):
            if request.notice:
                logging.getLogger("freqpairs").warning("%s", request.notice)
            _run_request(request, owns_process)
    except SystemExit as stop:  # Argparse has printed the help or the version.
        return int(stop.code or 0)
    except FreqpairsError as error:
        print(f"freqpairs: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except (KeyboardInterrupt, _Interrupt):
        print("freqpairs: interrupted", file=sys.stderr)
        return INTERRUPTED
    return 0


def _run_request(request: Request, owns_process: bool) -> None:
    job = request.job
    with contextlib.ExitStack() as stack:

        def start_spark() -> Backend:
            uses_catalog = bool(request.options.table or job.output_table)
            backend = launch.get_or_start(job.master, job.remote, verbose=job.verbose, uses_catalog=uses_catalog)
            if not job.verbose:
                stack.enter_context(launch.without_noise())
            return backend

        spark = start_spark() if job.master or job.remote or launch.is_at_hand() else None
        if owns_process and not spark:
            prepare_process()
            load_arrow_without_pandas()
        # These load NumPy and Arrow, which must come after the process is prepared.
        from freqpairs.cli.job import run_job
        from freqpairs.io.run import new_run
        from freqpairs.pipeline.restarting import first_backend, run_to_the_end

        source = _source_of(request, stack)
        first_run = new_run(source, request.options, spark or first_backend(source))
        run_to_the_end(lambda run: run_job(request, run), first_run, start_spark)


def _source_of(request: Request, stack: contextlib.ExitStack) -> "Source":
    """The input that the command line names. A copy of standard input lasts until `stack` is closed."""
    from freqpairs.io.files.standard_input import LOCATION, StandardInput
    from freqpairs.io.source import Source

    if LOCATION not in request.inputs:
        return Source(request.inputs)
    if len(request.inputs) > 1:
        raise UsageError("- means standard input, which must be the only input. For a file of that name, write ./-")
    if is_submitted():
        raise UsageError("spark-submit does not pass standard input on. Name a file, or run freqpairs with --master")
    return Source(request.inputs, standard_input=stack.enter_context(StandardInput(request.options.format)))


def run() -> NoReturn:
    """The entry point of a process. It runs `main`, and then stops Spark."""
    terminated = False

    def terminate(number: int, frame: FrameType | None) -> None:
        nonlocal terminated
        terminated = True
        signal.raise_signal(signal.SIGINT)

    def interrupt(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # A second one would cut the clean-up short.
        launch.cancel_jobs()
        launch.abandon_call()
        raise _Interrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, terminate)
    try:
        status = main(owns_process=True)
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        logging.disable()  # The JVM may have had the signal too, and Py4J would log each call that it misses.
        launch.stop()
    gc.freeze()  # Otherwise Python would walk every object once more on its way out.
    if terminated and status:
        status = 128 + signal.SIGTERM
    sys.exit(status)
