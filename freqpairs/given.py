"""What a caller gives the library as data, and where that is worked on."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from freqpairs.backends.base import Backend, T
from freqpairs.backends.choice import here_or_on_spark
from freqpairs.errors import UsageError
from freqpairs.io.memory_input import library_of, rereadable
from freqpairs.io.source import Source, is_spark_frame
from freqpairs.options import Options, require_input
from freqpairs.spark.launch import backend_of

Path = str | os.PathLike[str]


def source_and_options(data: Any, command: str, given: Mapping[str, Any]) -> tuple[Source, Options]:
    source = _source_of(data, command)
    options = Options.parse({**source.options, **given}, command)
    if source.frame is None:
        require_input(source.locations, options)
    elif options.table or options.format or options.read_option:
        raise UsageError("--table, --format and --read-option belong to freqpairs.read, not to a DataFrame")
    return source, options


def where_it_lies(source: Source, work: Callable[[Backend], T]) -> T:
    return here_or_on_spark(work) if source.spark is None else work(backend_of(source.spark))


def locations_of(paths: Iterable[Path | Iterable[Path]]) -> tuple[str, ...]:
    each = (path for given in paths for path in ([given] if isinstance(given, str | os.PathLike) else given))
    return tuple(map(os.fsdecode, each))


def _source_of(data: Any, command: str) -> Source:
    if isinstance(data, Source):
        return data
    if is_spark_frame(data):
        backend_of(data.sparkSession)
        if data.isStreaming:
            raise UsageError(f"{command} cannot count a stream. Call it on each batch, in foreachBatch")
        return Source(frame=data, spark=data.sparkSession)
    if library_of(data):
        return Source(frame=rereadable(data))
    try:
        return Source(locations_of([data]))
    except TypeError:
        raise UsageError(
            f"{command} takes paths, a pandas, Polars, Arrow or Spark table, or what freqpairs.read returns, but got "
            f"{type(data).__module__}.{type(data).__name__}"
        ) from None
