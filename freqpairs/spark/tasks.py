"""The one wrapper around every task on Spark.

An error of ours ends a task and travels on as its last value. So it arrives whole, and Spark retries nothing.
"""

import importlib.util
import sys
import zipimport
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from freqpairs.backends.base import T
from freqpairs.errors import FreqpairsError
from freqpairs.spark.failures import executors_lack

Step = Callable[[int, Iterator[Any]], Iterable[Any]]


def run_steps(steps: tuple[Step, ...], receivers: int | None, number: int, given: Iterable[Any]) -> Iterator[Any]:
    """Before a shuffle, name how many `receivers` it has, as each of them must learn of an error."""
    # Before every task, older PySpark has each of these read the whole table of contents of its archive again.
    for path, finder in list(sys.path_importer_cache.items()):
        if isinstance(finder, zipimport.zipimporter):
            del sys.path_importer_cache[path]
    try:
        if importlib.util.find_spec("pandas") is None:  # needed only after the counting, too late to find out
            raise executors_lack("has no pandas")
        values = raising(given)
        for step in steps:
            values = iter(step(number, values))
        yield from values
    except FreqpairsError as error:
        yield from [error] if receivers is None else [(receiver, error) for receiver in range(receivers)]


def raising(values: Iterable[T | FreqpairsError]) -> Iterator[T]:
    for value in values:
        if isinstance(value, FreqpairsError):
            raise value
        yield value
