"""The library. Its keywords are the command line's options, with underscores: see docs/options.md.

Given Spark's data, it runs on that Spark and leaves its settings as it found them. Given anything else, it runs here.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from freqpairs.commands import execute
from freqpairs.errors import UsageError
from freqpairs.found import Found
from freqpairs.given import Path, locations_of, source_and_options, where_it_lies
from freqpairs.io.memory_input import rereadable
from freqpairs.io.source import Source, is_spark_frame
from freqpairs.options import LOOKUP_OPTIONS, Options, require_input
from freqpairs.options.keywords import (
    EvaluateKeywords,
    PairKeywords,
    ReadKeywords,
    RecommendKeywords,
    RulesKeywords,
    with_keywords,
)
from freqpairs.results import (
    EvaluateResult,
    PairsResult,
    ProfileResult,
    RecommendResult,
    Result,
    RulesResult,
    library_errors,
)
from freqpairs.spark.launch import backend_of
from freqpairs.stages.tuning import Tuning
from freqpairs.stored import open_result

_RESULTS = {
    "mine": PairsResult,
    "rules": RulesResult,
    "recommend": RecommendResult,
    "evaluate": EvaluateResult,
    "profile": ProfileResult,
}


@with_keywords("profile")
def read(spark: Any, *paths: Path | Iterable[Path], **options: Unpack[RecommendKeywords]) -> Source:
    """Name files, folders, globs or a `table=`, to be read on this Spark session as the command line reads them.

    Options, such as `basket_col` or `encoding`, can be given here or to `mine`.
    """
    with library_errors():
        backend, source = backend_of(spark), Source(locations_of(paths), None, spark, options)
        finding = Options.parse({name: options.get(name) for name in ("format", "table", "read_option")})
        Options.parse_values(options)
        require_input(source.locations, finding)
        with backend.stage("find input", quiet=True):
            source.open(finding, Tuning(backend.task_bytes), backend)  # so that a missing input fails here
        return source


@with_keywords("mine")
def mine(data: Any, **options: Unpack[PairKeywords]) -> PairsResult:
    """Find the pairs that reach `min_count` or `min_support`, or the `top` commonest.

    `data` is one or more paths; a pandas, Polars, Arrow or Spark table; or what `read` returns. A table holds an array
    of items in `item_col`, or an item a row under the key `basket_col`.
    """
    return PairsResult(_execute("mine", data, options))


@with_keywords("rules")
def rules(data: Any, **options: Unpack[RulesKeywords]) -> RulesResult:
    """Like `mine`, with each pair as two directed rules."""
    return RulesResult(_execute("rules", data, options))


@with_keywords("recommend")
def recommend(data: Any, **options: Unpack[RecommendKeywords]) -> RecommendResult:
    """Like `mine`, but lists the best `per_item` partners of every item, by the measure `rank_by`."""
    return RecommendResult(_execute("recommend", data, options))


@with_keywords("evaluate")
def evaluate(data: Any, **options: Unpack[EvaluateKeywords]) -> EvaluateResult:
    """Build the lists of `recommend` without the baskets of the last `holdout`, and score them on those.

    `rank_by` may name several measures. Each is set beside plain best-sellers.
    """
    return EvaluateResult(_execute("evaluate", data, options))


@with_keywords("profile")
def profile(data: Any, **options: Unpack[ReadKeywords]) -> ProfileResult:
    """Describe the baskets and what each threshold would give. A threshold sets how far down pairs are counted."""
    return ProfileResult(_execute("profile", data, options))


def load(path: Path, *, spark: Any = None) -> Any:
    """Open a folder that a run wrote, as the result of its command. It needs neither the input nor Java.

    Its tables are Arrow's, or DataFrames of the session `spark`.
    """
    with library_errors():
        found = where_it_lies(Source(spark=spark), lambda backend: open_result(os.fsdecode(path), backend, spark))
    return _RESULTS.get(found.summary.command, Result)(found)


def _execute(command: str, data: Any, given: Mapping[str, Any]) -> Found:
    with library_errors():
        source, options = source_and_options(data, command, given)
        if command != "profile" and not options.has_threshold:
            raise UsageError("give --min-count, --min-support or --top. To choose a threshold, call freqpairs.profile")
        for name in LOOKUP_OPTIONS:
            if not (isinstance(table := getattr(options, name), str | None) or is_spark_frame(table)):
                options = replace(options, **{name: rereadable(table)})
        return where_it_lies(source, partial(execute, command, source, options))
