"""The four commands, for the library and the command line alike: read, stage 1, stage 2, select."""

import datetime
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark import Broadcast
from pyspark.sql import DataFrame

from freqpairs.analysis.columns import Columns
from freqpairs.analysis.notices import empty_result_notice, input_notices
from freqpairs.analysis.profile import profile_baskets
from freqpairs.analysis.selection import Selection
from freqpairs.errors import BadCut, FreqpairsError, UsageError
from freqpairs.io.labels import Labels
from freqpairs.io.source import Reader, Source
from freqpairs.kernels.jit import Array
from freqpairs.options import Options
from freqpairs.results import Found
from freqpairs.stages.engine import COUNT_PAIRS, Counted, Engine
from freqpairs.stages.frequent import FrequentItems, Threshold
from freqpairs.stages.items import ItemCounts, Query
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.result_rows import ResultRows
from freqpairs.stages.runtime import Run, plain_errors
from freqpairs.stages.top import top_rounds
from freqpairs.stages.tuning import Tuning
from freqpairs.summary import Summary

log = logging.getLogger("freqpairs")

_LADDER = pa.schema(
    {"min_count": "int64", "min_support": "float64", "frequent_items": "int64", "pairs": "int64", "work": "int64"}
)


def execute(command: str, data: Source | DataFrame, options: Options) -> Found:
    spark = data.spark if isinstance(data, Source) else data.sparkSession
    run = Run(spark.sparkContext)
    tuning = Tuning(
        options.task_memory, options.plan, bool(options.bitmap or options.buckets), options.buckets, options.partitions
    )
    try:
        with run.stage("find input", quiet=True):
            reader = Reader(data, options, tuning)
        try:
            return _Command(command, reader, options, tuning, run).execute()
        except BadCut as where:
            log.info("%s cannot be cut at just any line end, so it is read again, whole", where)
            run.release()
            reader.may_cut = False
            return _Command(command, reader, options, tuning, run).execute()
    except BaseException as error:
        run.release()
        if isinstance(error, FreqpairsError):
            raise type(error)(options.without_secrets(str(error))) from None
        raise


class _Command:
    def __init__(self, name: str, reader: Reader, options: Options, tuning: Tuning, run: Run) -> None:
        self.name, self.reader, self.options, self.run = name, reader, options, run
        with run.stage("find input", quiet=True):
            self.input = reader.baskets()
            self.labels = None if options.labels is None else Labels(reader, options, tuning)
        self.engine = Engine(run, self.input.baskets, tuning, options.max_basket_size, options.min_baskets)
        self.columns = Columns(name, options.measures, options.rank_by, options.segment_col)
        containing = self.input.cleaning.named(options.containing, self.input.item_type) if options.containing else None
        self.query = Query(Threshold(options.min_count or 1, options.min_support or Fraction(0)), containing)

    def execute(self) -> Found:
        with plain_errors():
            found = self._profile() if self.name == "profile" else self._pairs()
            self.engine.drop_blocks()
        for notice in found.summary.notices:
            log.warning(notice)
        return found

    def _pairs(self) -> Found:
        options, engine = self.options, self.engine
        selection = Selection(self.name, options.min_confidence, options.min_lift, options.per_item, options.rank_by)
        mirrored = self.name == "recommend" and not options.top
        if options.top:
            *_, last = top_rounds(engine, self.query, options.top, selection.pairs)
            counts, counted, min_counts = last.found, last.counted, last.floors
        else:
            counts = engine.items(self.query)
            counted, min_counts = engine.pairs(counts, mirrored=mirrored), counts.frequent.min_counts
        items, columns = counted.items, self.columns
        schema = columns.pairs(
            counts.frequent, None if self.labels is None else pa.nulls(0, pa.string()), Pairs.none()
        ).schema

        with self.run.stage(COUNT_PAIRS, quiet=bool(options.top)):
            kept = self.run.cache(
                counted.pairs.mapPartitions(partial(_select, selection, items, mirrored, options.max_pairs))
            )
            notes: Counter[str] = sum(kept.mapPartitions(_notes).collect(), Counter())
        _require_at_most(options.max_pairs, notes["rows"])
        notices = list(input_notices(counts, self.query, self.input.details["layout"]))
        if not notes["rows"] and set(counts.census.lengths) != {1}:
            notices.append(empty_result_notice(engine, self.query, notes["frequent_pairs"]))

        labels = self.run.broadcast(self.labels.of(counts.frequent.items, self.run)) if self.labels else None
        if labels and len(labels.value) and labels.value.null_count == len(labels.value):
            notices.append(
                "--labels has a name for none of the items. Its ids must be in its first column, or in one named as "
                "--item-col"
            )
        tables = kept.map(lambda batch: columns.pairs(items.value, labels and labels.value, batch))
        rows = ResultRows(self.reader.spark, tables, schema, columns.order)
        return self._found(rows, counts, counted, min_counts, notes, notices, labels)

    def _profile(self) -> Found:
        shape, counts, counted = profile_baskets(
            self.engine, self.query.threshold if self.options.has_threshold else None
        )
        ladder = pa.Table.from_pylist([rung._asdict() for rung in shape.ladder], _LADDER)
        rows = ResultRows(
            self.reader.spark, self.run.sc.parallelize([ladder], 1), _LADDER, [("min_count", "descending")]
        )
        notices = list(input_notices(counts, self.query, self.input.details["layout"]))
        notes = Counter(rows=max(rung.pairs or 0 for rung in shape.ladder))
        return replace(
            self._found(rows, counts, counted, counts.frequent.min_counts, notes, notices, None), shape=shape
        )

    def _found(
        self,
        rows: ResultRows,
        counts: ItemCounts,
        counted: Counted,
        min_counts: Array,
        notes: Counter[str],
        notices: list[str],
        labels: Broadcast[pa.Array] | None,
    ) -> Found:
        frequent, spark, columns = counts.frequent, self.reader.spark, self.columns
        ranks = np.flatnonzero(frequent.counts >= min_counts[frequent.segment_of])

        def item_rows() -> ResultRows:
            table = columns.items(frequent, labels and labels.value, ranks)
            return ResultRows(spark, spark.sparkContext.parallelize([table], 1), table.schema, [])

        pruning = {"partial_counts": notes["partial_counts"], "pruned_partial_counts": notes["pruned"]}
        summary = Summary(
            command=self.name,
            baskets=int(frequent.baskets.sum()),
            min_count=int(min_counts.min()),
            items=counts.distinct_items,
            frequent_items=len(ranks),
            pairs=notes["rows"],
            segments=None if frequent.segments is None else len(frequent.segments),
            left_out=dict(sorted((+counts.census.left_out).items())),
            notices=notices,
            plan=counted.plan.name,
            plan_details={"merged_items": counted.plan.head, "partitions": counted.plan.owners},
            bitmap=counted.bitmap and counted.bitmap | pruning,
            seconds=dict(self.run.seconds),
            input=self.input.details,
            options=self.options.recorded(),
            application_id=self.run.sc.applicationId,
            finished_at=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        )
        return Found(self.run, rows, item_rows, summary, self.options, self.input.cleaning, self.reader.locations)


def _select(
    selection: Selection,
    items: Broadcast[FrequentItems],
    mirrored: bool,
    max_pairs: int | None,
    batches: Iterable[Pairs],
) -> Iterator[Pairs]:
    rows = 0
    for batch in batches:
        kept = selection.rows(items.value, batch, mirrored=mirrored)
        rows += len(kept)
        _require_at_most(max_pairs, rows)  # here too, so that the cache does not fill the disk first
        yield kept


def _notes(batches: Iterable[Pairs]) -> list[Counter[str]]:
    return [sum((batch.notes + Counter(rows=len(batch)) for batch in batches), Counter())]


def _require_at_most(max_pairs: int | None, rows: int) -> None:
    if max_pairs is not None and rows > max_pairs:
        raise UsageError(f"the result has more rows than --max-pairs {max_pairs:,}. Raise the threshold, or give --top")
