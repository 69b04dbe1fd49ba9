"""Start or reach Spark, and stop it. PySpark is imported only when it is used, as it is slow to load and optional."""

import contextlib
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from freqpairs.errors import UsageError
from freqpairs.spark.classic.startup import is_submitted, start_context
from freqpairs.spark.connect import sessions

if TYPE_CHECKING:
    from pyspark import SparkContext

    from freqpairs.spark.backend import SparkBackend

# PySpark writes every failed query to these loggers as a page of JSON.
_NOISY_LOGGERS = "DataFrameQueryContextLogger", "SQLQueryContextLogger", "py4j", "py4j.clientserver", "root"
# There is a lock for each process id, so that a forked child does not wait for one that a thread of its parent held.
_START_LOCKS: dict[int, threading.Lock] = {}


def is_at_hand() -> bool:
    """Whether this process was started by spark-submit, or has Spark running."""
    return is_submitted() or _active_context() is not None or sessions.active_session() is not None


def get_or_start(
    master: str | None = None, url: str | None = None, *, verbose: bool = False, uses_catalog: bool = False
) -> "SparkBackend":
    """A backend on the Spark Connect server at `url`, or else on the Spark that is running, or else on a new one."""
    if master and master.startswith("sc://"):
        raise UsageError("--master is for classic Spark. For a Spark Connect server, give --remote instead")
    if master and ("SPARK_REMOTE" in os.environ or sessions.active_session()):
        raise UsageError("--master cannot be used beside Spark Connect. Unset SPARK_REMOTE, or stop its session")
    session = sessions.session_at(url) if url else sessions.default_session()
    if session:
        return backend_of(session)
    # A process can have only one context, and its standard error is redirected while that starts.
    with _START_LOCKS.setdefault(os.getpid(), threading.Lock()):
        context = _active_context() or start_context(master, verbose, uses_catalog)
    from freqpairs.spark.classic.backend import ClassicBackend

    return ClassicBackend(context)


def backend_of(session: object) -> "SparkBackend":
    """A backend on the caller's own session, which may be classic or of Spark Connect."""
    from pyspark.sql import SparkSession

    # Importing the class of a Connect session would need packages that classic Spark does without.
    if any(".connect." in base.__module__ for base in type(session).__mro__):
        from freqpairs.spark.connect.backend import ConnectBackend

        return ConnectBackend(cast(SparkSession, session))
    if not isinstance(session, SparkSession):
        raise UsageError(f"expected a SparkSession, but got {type(session).__name__}")
    from freqpairs.spark.classic.backend import ClassicBackend

    return ClassicBackend(session.sparkContext, session)


def cancel_jobs() -> None:
    """Cancel all running jobs. A signal handler may call this, as it uses a new thread with its own connection."""
    context = _active_context()
    if context is None:
        return

    def cancel() -> None:
        with contextlib.suppress(Exception):  # The JVM may have had the signal too.
            context.cancelAllJobs()

    thread = threading.Thread(target=cancel, daemon=True)
    thread.start()
    thread.join(2)


def abandon_call() -> None:
    """Drop this thread's connection to the JVM, or its next call would get the answer to the interrupted one."""
    if _active_context():
        from freqpairs.spark.classic.internals import close_connection

        with contextlib.suppress(Exception):  # The JVM may have had the signal too.
            close_connection()


def stop() -> None:
    """Stop whichever Spark this process uses, and wait for a JVM that it started."""
    if "pyspark.sql" not in sys.modules:
        return
    from freqpairs.spark.classic.internals import jvm_process, mute_jvm

    if session := sessions.active_session():
        sessions.leave(session)
    if context := _active_context():
        # An executor's late answer makes Scala print a stack trace, which would read as a failure of the run.
        with contextlib.suppress(Exception):
            mute_jvm(context)
        with contextlib.suppress(Exception):  # The JVM may have had the signal too.
            context.stop()
    # A JVM that PySpark started ends when its input closes.
    process = jvm_process()
    if process and process.stdin:
        process.stdin.close()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()


@contextlib.contextmanager
def without_noise() -> Iterator[None]:
    """Keep PySpark from logging failures, which the run reports in its own words."""

    def drop(_: logging.LogRecord) -> bool:
        return False

    loggers = [_spark_logger(name) for name in _NOISY_LOGGERS]
    for logger in loggers:
        logger.addFilter(drop)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(drop)


def _spark_logger(name: str) -> logging.Logger:
    if name.endswith("QueryContextLogger"):
        # These loggers are new in Spark 4, which fails if they were not made with its own class.
        with contextlib.suppress(ImportError):
            from pyspark.logger import PySparkLogger

            return PySparkLogger.getLogger(name)
    return logging.getLogger(name)


def _active_context() -> "SparkContext | None":
    # PySpark sets `__all__` last, so this also tells that no interrupt came in the middle of its import.
    if not hasattr(sys.modules.get("pyspark"), "__all__"):
        return None
    from freqpairs.spark.classic.internals import active_context

    return active_context()
