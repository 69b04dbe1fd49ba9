"""Start a JVM and a SparkContext quietly, and explain a failure to start in one line."""

import contextlib
import importlib
import os
import re
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING

from freqpairs.errors import RunError, UsageError, printable, redact
from freqpairs.spark import TASK_MODULES
from freqpairs.spark.classic.settings import local_launch, local_master
from freqpairs.spark.requirements import java_problem, require_pyspark

if TYPE_CHECKING:
    from pyspark import SparkContext


def is_submitted() -> bool:
    """Whether spark-submit started this process, and so has started a JVM for it."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def start_context(master: str | None, verbose: bool, uses_catalog: bool) -> "SparkContext":
    """Start Spark on `master`. Without one, that is what spark-submit was given, or else this machine."""
    require_pyspark()
    settings = {"spark.ui.showConsoleProgress": "false"}
    if not is_submitted():
        master = master or local_master()
        settings["spark.app.name"] = "freqpairs"
        if master.startswith("local"):
            variables, local_settings = local_launch()
            os.environ.update(variables)
            settings |= local_settings
            settings["spark.python.daemon.module"] = f"{__package__}.worker_daemon"
    if master:
        settings["spark.master"] = master
    with tempfile.TemporaryFile() as jvm_log, _interrupts_deferred():
        try:
            with contextlib.nullcontext() if verbose or is_submitted() else _errors_to(jvm_log):
                return _new_context(settings, verbose=verbose, uses_catalog=uses_catalog)
        except Exception as error:
            jvm_log.seek(0)
            raise _start_failure(error, jvm_log.read().decode(errors="replace")) from None


def _new_context(settings: dict[str, str], *, verbose: bool, uses_catalog: bool) -> "SparkContext":
    from pyspark import SparkConf, SparkContext

    from freqpairs.spark.classic.internals import start_jvm

    # Arrow and the stages load while the JVM starts.
    loading = threading.Timer(0.2, _import_task_modules)
    loading.start()
    try:
        start_jvm(settings)
        conf = SparkConf().setAll(list(settings.items()))
        # In cluster mode the log stays on, as it is all that is left of a driver and is in nobody's way.
        if not verbose and conf.get("spark.submit.deployMode") != "cluster":
            conf.setIfMissing("spark.log.level", "OFF")
        if uses_catalog:
            conf.setIfMissing("spark.sql.catalogImplementation", "hive")
        return SparkContext(conf=conf)
    finally:
        loading.join()


def _import_task_modules() -> None:
    for module in TASK_MODULES:
        importlib.import_module(module)


@contextlib.contextmanager
def _errors_to(file: IO[bytes]) -> Iterator[None]:
    """Send standard error to a file for a while. A JVM that starts meanwhile keeps writing there."""
    sys.stderr.flush()
    saved = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, 2)
        os.close(saved)


@contextlib.contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends, as a JVM that is still starting cannot be stopped."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    interrupted = False

    def defer(*_: object) -> None:
        nonlocal interrupted
        interrupted = True

    earlier_handler = signal.signal(signal.SIGINT, defer)
    try:
        yield
    finally:
        # This also replaces PySpark's own handler, which calls the JVM over the very connection that it interrupted.
        signal.signal(signal.SIGINT, earlier_handler)
        if interrupted:
            signal.raise_signal(signal.SIGINT)


def _start_failure(error: Exception, jvm_log: str) -> Exception:
    import pyspark

    if problem := java_problem(pyspark.__version__):
        return problem
    cause = re.search(r"\b\w*(?:Exception|Error): (?!An error occurred)(.*)", f"{error}\n{jvm_log}")
    reason = printable(redact(cause[1] if cause else str(error).partition("\n")[0]))
    if "master" in reason.lower():
        return UsageError(f"Spark did not start: {reason}. Check --master")
    return RunError(f"Spark did not start: {reason}. For its log, give --verbose")
