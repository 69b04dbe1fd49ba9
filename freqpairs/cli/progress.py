"""Messages and progress on standard error: a line for each stage, and on a terminal a bar for the running one."""

import contextlib
import logging
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark import SparkContext

BAR_WIDTH = 30
_CLEAR_LINE = "\r\x1b[K"
# PySpark writes every failed query to these as a page of JSON.
_NOISY_LOGGERS = "DataFrameQueryContextLogger", "SQLQueryContextLogger", "py4j", "py4j.clientserver", "root"


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        kind = "note: " if record.levelno >= logging.WARNING else ""
        sys.stderr.write(f"{_CLEAR_LINE * sys.stderr.isatty()}freqpairs: {kind}{record.getMessage()}\n")


@contextlib.contextmanager
def messages(*, verbose: bool) -> Iterator[None]:
    log, handler = logging.getLogger("freqpairs"), _Lines()
    before = log.level, log.propagate
    log.addHandler(handler)
    log.propagate = False
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            if not verbose:
                warnings.filterwarnings("ignore", module="pyspark")
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(before[0])
        log.propagate = before[1]


@contextlib.contextmanager
def without_spark_noise() -> Iterator[None]:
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
        with contextlib.suppress(ImportError):  # new in Spark 4, and it insists on its own class of logger
            from pyspark.logger import PySparkLogger

            return PySparkLogger.getLogger(name)
    return logging.getLogger(name)


@contextlib.contextmanager
def progress_bar(sc: "SparkContext") -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    done = threading.Event()

    def draw() -> None:
        tracker, started = sc.statusTracker(), time.monotonic()
        while not done.wait(0.2):
            for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()[:1])):
                filled = BAR_WIDTH * stage.numCompletedTasks // max(1, stage.numTasks)
                bar = f"[{'#' * filled:.<{BAR_WIDTH}}] {stage.numCompletedTasks}/{stage.numTasks}"
                sys.stderr.write(f"{_CLEAR_LINE}{stage.name[:30]} {bar}, {time.monotonic() - started:.0f} s")
                sys.stderr.flush()

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        sys.stderr.write(_CLEAR_LINE)
