"""Runs of the command for benchmarks, in process or in a Spark session, and what can be measured there."""

import contextlib
import io
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from freqpairs import Summary, read_summary
from freqpairs.cli import main
from freqpairs.spark import launch

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class Timing(NamedTuple):
    seconds: float
    summary: Summary


def command_line_session(master: str | None = None) -> "SparkSession":
    """From now on, commands in this process run on it."""
    return launch.get_or_start(master).session


def plain_session(settings: dict[str, Any] | None = None) -> "SparkSession":
    """Spark's defaults, but quiet and on loopback."""
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    quiet = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
    return SparkSession.builder.master("local[*]").config(map=quiet | (settings or {})).getOrCreate()


def run_command(arguments: Sequence[object], output: Path) -> Summary:
    with contextlib.redirect_stderr(io.StringIO()) as log:
        status = main([*map(str, arguments), "--output", str(output)])
    if status:
        raise RuntimeError(log.getvalue())
    return read_summary((output / "_summary.json").read_text())


def once(arguments: Sequence[object]) -> Timing:
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        summary = run_command(arguments, Path(scratch, "out"))
        return Timing(time.perf_counter() - started, summary)


def timed(*commands: Sequence[object], repeats: int = 3) -> list[Timing]:
    """The median run of each, after one that warms up. They take turns, as the JVM goes on getting faster."""
    _, *rounds = ([once(command) for command in commands] for _ in range(repeats + 1))
    return [sorted(runs, key=lambda run: run.seconds)[(repeats - 1) // 2] for runs in zip(*rounds, strict=True)]


def status_store() -> Any:
    from pyspark import SparkContext

    context: Any = SparkContext._active_spark_context
    context._jsc.sc().listenerBus().waitUntilEmpty()
    return context._jsc.sc().statusStore()


def shuffle_bytes() -> int:
    """Written so far in this session, after compression."""
    executors = status_store().executorList(True)
    return sum(executors.apply(index).totalShuffleWrite() for index in range(executors.size()))
