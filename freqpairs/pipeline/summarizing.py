"""The last step of a count: put its rows, its notices and its summary together as the answer."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from freqpairs.analysis import notices
from freqpairs.analysis.columns import ColumnsOfPairs, ResultColumns, item_table
from freqpairs.io.layouts.events import recorded_period
from freqpairs.pipeline.answer import Answer
from freqpairs.pipeline.counting import Counts
from freqpairs.pipeline.selecting import Selected
from freqpairs.stages.engine import COUNT_PAIRS
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.result_rows import ResultRows
from freqpairs.summary import Summary, now

NO_LABELS = (
    "--labels has a name for none of the items. Its ids must be in its first column, or in one named as --item-col"
)


def answer_of_pairs(command: str, counts: Counts, selected: Selected, columns: ColumnsOfPairs) -> Answer:
    """For a result whose rows are the selected pairs. They stay in the tasks, and become tables when they are read."""
    run, items, counters = counts.opened.run, selected.items.value, selected.counters
    all_notices = input_notices(counts, items) + selected.notices
    labels = counts.opened.labels.of(items.items) if counts.opened.labels else None
    if labels is not None and len(labels) and labels.dictionary.null_count == len(labels.dictionary):
        all_notices.append(NO_LABELS)
    shared_labels = run.backend.share(labels)
    rows = columns.rows(run.backend, selected.pairs, counters["pairs"], selected.items, shared_labels, run.tuning)
    rows = rows._replace(count=counters["rows"])
    return _answer(command, counts, rows, counters, all_notices, items, labels)


def answer_of_table(
    command: str,
    counts: Counts,
    table: pa.Table,
    columns: ResultColumns,
    all_notices: list[str],
    items: FrequentItems,
    counters: Counter[str] | None = None,
) -> Answer:
    """For a result that is one small table on the driver, in order."""
    rows = ResultRows.of(counts.engine.backend, table, columns.order)
    return _answer(command, counts, rows, counters or Counter(), all_notices, items, None)


def input_notices(counts: Counts, items: FrequentItems) -> list[str]:
    """What users should know of the input. The catalogue is checked for `items`, which are the frequent or all."""
    opened = counts.opened
    is_every_item = items is not counts.items.frequent
    return [
        *notices.input_notices(counts.items, opened.query, opened.run.options, opened.input.details["layout"]),
        *opened.shop.notices(items.items, counts.engine.census.counters, every_item=is_every_item),
        *notices.skipped_row_notices(opened.skipped_rows),
    ]


def _frequent_table(counts: Counts, items: FrequentItems, labels: pa.Array | None) -> Callable[[], pa.Table]:
    """Few callers want the table of the frequent items, so it is made only when one asks."""
    ranks = np.flatnonzero(items.counts >= counts.min_counts[items.segment_of])
    segment_column = counts.opened.run.options.segment_col
    return lambda: item_table(items, labels, ranks, segment_column)


def _answer(
    command: str,
    counts: Counts,
    rows: ResultRows,
    counters: Counter[str],
    all_notices: list[str],
    items: FrequentItems,
    labels: pa.Array | None,
) -> Answer:
    run = counts.opened.run
    summary = _summary(command, counts, rows.count, counters, all_notices, items).with_columns(rows.schema)
    with run.backend.stage(COUNT_PAIRS, quiet=True):
        counts.engine.drop_blocks()
    answer = Answer(rows, summary, run.source, run.options, _frequent_table(counts, items, labels))
    answer.log_notices()
    return answer


def _summary(
    command: str, counts: Counts, rows: int, counters: Counter[str], all_notices: list[str], items: FrequentItems
) -> Summary:
    opened, frequent, plan = counts.opened, counts.items.frequent, counts.pairs.plan
    backend, census = counts.engine.backend, counts.engine.census
    bitmap = None
    if counts.pairs.bitmap:
        pruning = {"partial_counts": counters["partial_counts"], "pruned_partial_counts": counters["pruned"]}
        bitmap = counts.pairs.bitmap | pruning
    return Summary(
        command=command,
        baskets=int(frequent.baskets.sum()),
        min_count=int(counts.min_counts.min()),
        items=counts.items.survey.distinct_items,
        frequent_items=_number_of_frequent_items(counts),
        pairs=rows,
        segments=None if frequent.segments is None else len(frequent.segments),
        period=recorded_period(opened.input.period, census.period),
        left_out=census.left_out
        | {f"bad_rows_in_{table}": rows for table, rows in opened.skipped_rows.items() if rows},
        notices=all_notices,
        plan=plan.name,
        plan_details={"merged_items": plan.head, "partitions": plan.owners},
        bitmap=bitmap,
        seconds=dict(backend.seconds),
        input=opened.input.details,
        labels=opened.labels.details if opened.labels else None,
        catalogue=opened.shop.details(items.items, census.counters),
        options=opened.run.options.recorded(),
        backend=backend.name,
        application_id=backend.application_id,
        finished_at=now(),
    )


def _number_of_frequent_items(counts: Counts) -> int:
    frequent, min_counts = counts.items.frequent, counts.min_counts
    if np.any(counts.items.next_counts >= min_counts):
        # A tie at the end of --top was settled without bringing all of the tied items to the driver.
        return counts.engine.items(replace(counts.opened.query, floors=min_counts, most=0)).reaching
    return int(np.count_nonzero(frequent.counts >= min_counts[frequent.segment_of]))
