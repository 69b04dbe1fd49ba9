"""Start and stop Spark. PySpark is imported only then, so this also serves where it is missing or not needed."""

import contextlib
import importlib
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, cast

from freqpairs.backends import machine
from freqpairs.errors import RunError, UsageError, printable, redact
from freqpairs.spark import TASK_MODULES
from freqpairs.spark.connect import sessions

if TYPE_CHECKING:
    from pyspark import SparkContext

    from freqpairs.spark.backend import SparkBackend

# The JVM only holds and moves packed blocks, and spills them to disk. The Python workers need the rest.
JVM_SHARE_OF_MEMORY = 0.25
SMALLEST_JVM = 480 << 20
# A core's two Python workers and its share of the JVM, with the smallest tasks that are still quick.
MEMORY_FOR_A_CORE = 700 << 20
# With a heap this small, every megabyte that the JVM takes beside it is missed. Its cache then goes to disk early.
TIGHT_JVM = 1 << 30
_LEAN = {
    "spark.driver.defaultJavaOptions": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms64m -Xmn32m",
    "spark.memory.fraction": "0.3",
}
# PySpark writes every failed query to these as a page of JSON.
_NOISY_LOGGERS = "DataFrameQueryContextLogger", "SQLQueryContextLogger", "py4j", "py4j.clientserver", "root"
# By process id, so that a forked child does not wait for a lock that a thread of its parent held.
_START_LOCKS: dict[int, threading.Lock] = {}


def is_at_hand() -> bool:
    """Whether this process was started by spark-submit, or has Spark running."""
    return _is_submitted() or _active_context() is not None or sessions.active_session() is not None


def local_launch() -> tuple[dict[str, str], dict[str, str]]:
    """The environment variables and the settings for a local master, whoever starts it."""
    from importlib import resources

    heap = max(SMALLEST_JVM, int(machine.memory().total * JVM_SHARE_OF_MEMORY))
    settings = parse_properties((resources.files(__package__) / "classic" / "local.conf").read_text()) | {
        "spark.driver.memory": os.environ.get("SPARK_DRIVER_MEMORY", f"{heap >> 20}m"),
        "spark.pyspark.python": sys.executable,
    }
    variables = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    if heap < TIGHT_JVM and "SPARK_DRIVER_MEMORY" not in os.environ:
        settings |= _LEAN
        variables["MALLOC_ARENA_MAX"] = "2"
    # In an ASCII locale, as under cron, the JVM cannot open a file with any other name.
    if next(filter(None, map(os.environ.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "C") in ("C", "POSIX"):
        variables["LC_ALL"] = "C.UTF-8"
    return variables, settings


def parse_properties(text: str) -> dict[str, str]:
    lines = re.findall(r"(?m)^[ \t]*([^\s#!=:][^\s=:]*)[ \t]*[=:]?(.*)", re.sub(r"\\\n[ \t]*", "", text))
    return {key: re.sub(r"\\(\W)", r"\1", value.strip()) for key, value in lines}


def get_or_start(
    master: str | None = None, url: str | None = None, *, verbose: bool = False, uses_catalog: bool = False
) -> "SparkBackend":
    """With a `url`, the Spark Connect server there."""
    if (master or "").startswith("sc://"):
        raise UsageError("--master is for classic Spark. For a Spark Connect server, give --remote instead")
    if master and ("SPARK_REMOTE" in os.environ or sessions.active_session()):
        raise UsageError("--master cannot be used beside Spark Connect. Unset SPARK_REMOTE, or stop its session")
    if session := sessions.session_at(url) if url else sessions.usual_session():
        return backend_of(session)
    # A process has one context, and its standard error is redirected while that starts.
    with _START_LOCKS.setdefault(os.getpid(), threading.Lock()):
        context = _active_context() or _started(master, verbose, uses_catalog)
    from freqpairs.spark.classic.backend import ClassicBackend

    return ClassicBackend(context)


def backend_of(session: object) -> "SparkBackend":
    """On a caller's session."""
    from pyspark.sql import SparkSession

    if any(".connect." in kind.__module__ for kind in type(session).__mro__):
        from freqpairs.spark.connect.backend import ConnectBackend

        return ConnectBackend(cast(SparkSession, session))
    if not isinstance(session, SparkSession):
        raise UsageError(f"expected a SparkSession, but got {type(session).__name__}")
    from freqpairs.spark.classic.backend import ClassicBackend

    return ClassicBackend(session.sparkContext, session)


def cancel_jobs() -> None:
    """Safe in a signal handler: another thread has another connection to the JVM."""

    def cancel(context: "SparkContext") -> None:
        with contextlib.suppress(Exception):  # the JVM had the signal too
            context.cancelAllJobs()

    if context := _active_context():
        thread = threading.Thread(target=cancel, args=[context], daemon=True)
        thread.start()
        thread.join(2)


def abandon_call() -> None:
    """Drop this thread's connection, or its next call would get the answer to the one that was interrupted."""
    if _active_context():
        from freqpairs.spark.classic.internals import close_connection

        with contextlib.suppress(Exception):  # the JVM had the signal too
            close_connection()


def stop() -> None:
    if "pyspark.sql" not in sys.modules:
        return
    from freqpairs.spark.classic.internals import jvm_process, mute_jvm

    if session := sessions.active_session():
        sessions.leave(session)
    if context := _active_context():
        # An executor's late answer makes Scala print a stack trace, which would read as a failure of the run.
        with contextlib.suppress(Exception):
            mute_jvm(context)
        with contextlib.suppress(Exception):  # the JVM may have had the signal too
            context.stop()
    # A JVM that PySpark started ends when its input closes. Wait, so that none outlives this process.
    if (process := jvm_process()) and process.stdin:
        process.stdin.close()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()


@contextlib.contextmanager
def without_noise() -> Iterator[None]:
    def drop(_: logging.LogRecord) -> bool:
        return False

    loggers = list(map(_spark_logger, _NOISY_LOGGERS))
    for logger in loggers:
        logger.addFilter(drop)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(drop)


def _spark_logger(name: str) -> logging.Logger:
    if name.endswith("QueryContextLogger"):
        with contextlib.suppress(ImportError):  # new in Spark 4, and it insists on its own class of logger
            from pyspark.logger import PySparkLogger

            return PySparkLogger.getLogger(name)
    return logging.getLogger(name)


def _is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def _active_context() -> "SparkContext | None":
    if not hasattr(sys.modules.get("pyspark"), "__all__"):  # not imported, or an interrupt came in the middle of that
        return None
    from freqpairs.spark.classic.internals import active_context

    return active_context()


def _started(master: str | None, verbose: bool, uses_catalog: bool) -> "SparkContext":
    submitted = _is_submitted()
    cores = max(1, min(machine.cores(), machine.memory().total // MEMORY_FOR_A_CORE))
    master = master or (None if submitted else f"local[{cores}]")
    settings = {"spark.ui.showConsoleProgress": "false", **({"spark.master": master} if master else {})}
    if not submitted:
        settings |= {"spark.app.name": "freqpairs"}
        if master and master.startswith("local"):
            variables, local = local_launch()
            os.environ.update(variables)
            settings |= local | {"spark.python.daemon.module": f"{__package__}.classic.worker_daemon"}
    with tempfile.TemporaryFile() as jvm_log, _interrupts_deferred():
        try:
            with contextlib.nullcontext() if verbose or submitted else _errors_to(jvm_log):
                return _start(settings, verbose=verbose, uses_catalog=uses_catalog)
        except Exception as error:
            jvm_log.seek(0)
            raise _start_failure(error, jvm_log.read().decode(errors="replace")) from None


def _import_task_modules() -> None:
    for module in TASK_MODULES:
        importlib.import_module(module)


def _start(settings: dict[str, str], *, verbose: bool, uses_catalog: bool) -> "SparkContext":
    from pyspark import SparkConf, SparkContext

    from freqpairs.spark.classic.internals import start_jvm

    # Arrow and the stages load while the JVM starts.
    loading = threading.Timer(0.2, _import_task_modules)
    loading.start()
    try:
        start_jvm(settings)
        conf = SparkConf().setAll(list(settings.items()))
        # In cluster mode the log is all that is left of a driver, and it is in nobody's way.
        if not verbose and conf.get("spark.submit.deployMode") != "cluster":
            conf.setIfMissing("spark.log.level", "OFF")
        if uses_catalog:
            conf.setIfMissing("spark.sql.catalogImplementation", "hive")
        return SparkContext(conf=conf)
    finally:
        loading.join()


@contextlib.contextmanager
def _errors_to(file: IO[bytes]) -> Iterator[None]:
    """The JVM keeps the standard error that it starts with."""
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
    """A JVM that is still starting cannot be stopped, so Ctrl-C waits for it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    interrupts: list[int] = []

    def defer(number: int, _: object) -> None:
        interrupts.append(number)

    before = signal.signal(signal.SIGINT, defer)
    try:
        yield
    finally:
        # This also replaces PySpark's own handler, which calls the JVM over the very connection that it interrupted.
        signal.signal(signal.SIGINT, before)
        if interrupts:
            signal.raise_signal(signal.SIGINT)


def java_problem(spark_version: str | None) -> RunError | None:
    needed = 8 if (spark_version or "3").startswith("3") else 17
    remedy = "Install Java 17 (such as with apt install openjdk-17-jre-headless), or point JAVA_HOME at it"
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    if not java:
        return RunError(
            f"Spark needs Java, and there is none {f'in JAVA_HOME ({home})' if home else 'on the PATH'}. {remedy}"
        )
    said = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    version = re.search(r'version "(?:1\.)?(\d+)', said)
    if not version or int(version[1]) < needed:
        found = f"is Java {version[1]}" if version else "does not run"
        spark = f"Spark {spark_version}" if spark_version else "Spark"
        return RunError(f"{spark} needs Java {needed} or newer, but {java} {found}. {remedy}")
    return None


def _start_failure(error: Exception, jvm_log: str) -> Exception:
    import pyspark

    if problem := java_problem(pyspark.__version__):
        return problem
    cause = re.search(r"\b\w*(?:Exception|Error): (?!An error occurred)(.*)", f"{error}\n{jvm_log}")
    reason = printable(redact(cause[1] if cause else str(error).partition("\n")[0]))
    if "master" in reason.lower():
        return UsageError(f"Spark did not start: {reason}. Check --master")
    return RunError(f"Spark did not start: {reason}. For its log, give --verbose")
