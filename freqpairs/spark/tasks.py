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
from freqpairs.spark.failures import unfit_executors

Step = Callable[[int, Iterator[Any]], Iterable[Any]]


def run_steps(steps: tuple[Step, ...], receivers: int | None, number: int, inputs: Iterable[Any]) -> Iterator[Any]:
    """Pass the values of partition `number` through the steps.

    If a shuffle follows, `receivers` is the number of its partitions, as each of them must learn of an error.
    """
    # Before every task, older PySpark has each zip importer read the whole table of contents of its archive again.
    for path, finder in list(sys.path_importer_cache.items()):
        if isinstance(finder, zipimport.zipimporter):
            del sys.path_importer_cache[path]
    try:
        # PySpark needs pandas only to make a DataFrame of the result, and the counting would be wasted by then.
        if importlib.util.find_spec("pandas") is None:
            raise unfit_executors("has no pandas")
        values = raising(inputs)
        for step in steps:
            values = iter(step(number, values))
        yield from values
    except FreqpairsError as error:
        if receivers is None:
            yield error
        else:
            yield from ((receiver, error) for receiver in range(receivers))


def raising(values: Iterable[T | FreqpairsError]) -> Iterator[T]:
    """Pass the values on, but raise an error that travels among them."""
    for value in values:
        if isinstance(value, FreqpairsError):
            raise value
        yield value
