"""The library. Its keywords are the command line's options, with underscores: see docs/options.md.

It never creates or stops Spark, and leaves the caller's settings as it found them.
"""

import os
from collections.abc import Iterable
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from freqpairs.boundary import library_errors, require_frame
from freqpairs.commands import execute
from freqpairs.errors import UsageError
from freqpairs.io.source import Reader, Source
from freqpairs.options import Options, require_input
from freqpairs.results import Found, PairsResult, ProfileResult, RecommendResult, RulesResult
from freqpairs.stages.runtime import require_classic_spark
from freqpairs.stages.tuning import Tuning

Path = str | os.PathLike[str]


def read(spark: SparkSession, *paths: Path | Iterable[Path], **options: Any) -> Source:
    """Name files, folders, globs or a `table=`, to be read as the command line reads them.

    Options for reading, such as `basket_col` or `encoding`, can be given here or to `mine`.
    """
    with library_errors():
        require_classic_spark(spark)
        each = (path for given in paths for path in ([given] if isinstance(given, str | os.PathLike) else given))
        source = Source(spark, tuple(os.fspath(path) for path in each), options)
        finding = Options.parse({name: options.get(name) for name in ("format", "table", "read_option")})
        Options.parse_values(options)
        require_input(source.locations, finding)
        Reader(source, finding, Tuning(finding.task_memory))  # so that a missing input fails here
        return source


def mine(data: DataFrame | Source, **options: Any) -> PairsResult:
    """Find the pairs that reach `min_count` or `min_support`, or the `top` commonest.

    A DataFrame holds an array of items in `item_col`, or an item a row under the key `basket_col`.
    """
    return PairsResult(_execute("mine", data, options))


def rules(data: DataFrame | Source, **options: Any) -> RulesResult:
    """Like `mine`, with each pair as two directed rules. Takes `min_confidence`, `min_lift` and `measures`."""
    return RulesResult(_execute("rules", data, options))


def recommend(data: DataFrame | Source, **options: Any) -> RecommendResult:
    """Like `mine`, but lists the best `per_item` partners of every item, by the measure `rank_by`."""
    return RecommendResult(_execute("recommend", data, options))


def profile(data: DataFrame | Source, **options: Any) -> ProfileResult:
    """Describe the baskets and what each threshold would give. A threshold sets how far down pairs are counted."""
    return ProfileResult(_execute("profile", data, options))


def _execute(command: str, data: DataFrame | Source, given: dict[str, Any]) -> Found:
    with library_errors():
        if not isinstance(data, Source):
            require_frame(data, f"{command} takes a Spark DataFrame or what freqpairs.read returns")
        options = Options.parse((data.options if isinstance(data, Source) else {}) | given, command)
        if not isinstance(data, Source) and (options.table or options.format or options.read_option):
            raise UsageError("--table, --format and --read-option belong to freqpairs.read, not to a DataFrame")
        if command != "profile" and not options.has_threshold:
            raise UsageError("give --min-count, --min-support or --top. To choose a threshold, call freqpairs.profile")
        return execute(command, data, options)
