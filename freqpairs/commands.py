"""The commands that count, for the library and the command line alike: count, select, and make the rows."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from freqpairs.analysis.columns import THRESHOLDS, THRESHOLDS_ORDER, ResultColumns
from freqpairs.analysis.profile import profile_baskets
from freqpairs.analysis.selection import Selection
from freqpairs.backends.base import Backend, Data, Shared
from freqpairs.counting import Count, Counting
from freqpairs.errors import UsageError
from freqpairs.found import Found
from freqpairs.io.run import Run
from freqpairs.io.source import Source
from freqpairs.options import Options
from freqpairs.stages.engine import COUNT_PAIRS
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.result_rows import ResultRows

log = logging.getLogger("freqpairs")


def execute(command: str, source: Source, options: Options, backend: Backend) -> Found:
    columns = ResultColumns.of(command, options)

    def work(run: Run) -> Found:
        counting = Counting(command, run)
        found = {"profile": _profile, "evaluate": _scores}.get(command, _pairs)(counting, columns)
        with backend.stage(COUNT_PAIRS, quiet=True):
            counting.engine.drop_blocks()
        for notice in found.summary.notices:
            log.warning("%s", notice)
        return found

    return Run.of(source, options, backend).carry_out(work)


def _pairs(counting: Counting, columns: ResultColumns) -> Found:
    _, options, tuning, backend = counting.run
    selection, count = counting.selection, counting.count()
    items, keep = count.pairs.items, partial(_kept, backend, columns, options.max_pairs)
    listed = count.items.frequent
    kept, counters = keep(count.pairs.pairs.map(partial(_select, selection, items, count.mirrored)), quiet=False)
    why_none = counting.why_none(counters)
    if options.fill:
        listed = counting.every_item()
        filling = counting.filling(count, listed)
        with backend.stage(COUNT_PAIRS, quiet=True):
            items, filled = backend.share(listed), filling.filled(backend, kept)
        kept, sizes = keep(filled, quiet=True)
        counters["pairs"], counters["rows"] = sizes["pairs"], sizes["rows"]

    notices = counting.notices(count, listed) + why_none
    names = counting.labels.of(listed.items) if counting.labels else None
    if names is not None and len(names) and len(names.dictionary) == 1:
        notices.append(
            "--labels has a name for none of the items. Its ids must be in its first column, or in one named as "
            "--item-col"
        )
    rows = columns.rows(backend, kept, counters["pairs"], items, backend.share(names), tuning)._replace(
        count=counters["rows"]
    )
    return _found(counting, count, rows, counters, notices, partial(columns.items, listed, names), listed)


def _scores(counting: Counting, columns: ResultColumns) -> Found:
    from freqpairs.analysis.evaluation import evaluate

    assert counting.held_out
    count = counting.count()
    table, learned, counters, details = evaluate(counting, count, counting.held_out, columns)
    counters["rows"], notices = len(table), counting.notices(count, learned) + counting.why_none(counters)
    rows = ResultRows.of(counting.run.backend, table, columns.order)
    found = _found(counting, count, rows, counters, notices, partial(columns.items, learned, None), learned)
    left_out = Counter(found.summary.left_out) + Counter(counting.held_out.engine.census.left_out)
    return replace(found, summary=replace(found.summary, holdout=details, left_out=dict(sorted(left_out.items()))))


def _profile(counting: Counting, columns: ResultColumns) -> Found:
    floor = counting.query.threshold if counting.run.options.has_threshold else None
    shape, counts, counted = profile_baskets(counting.engine, floor)
    count, listed = Count(counts, counted, counts.frequent.min_counts), counts.frequent
    ladder = pa.Table.from_pylist([rung._asdict() for rung in shape.ladder], THRESHOLDS)
    rows = ResultRows.of(counting.run.backend, ladder, THRESHOLDS_ORDER)
    counters, notices = Counter(rows=max(rung.pairs or 0 for rung in shape.ladder)), counting.notices(count, listed)
    found = _found(counting, count, rows, counters, notices, partial(columns.items, listed, None), listed)
    return replace(found, shape=shape)


def _found(
    counting: Counting,
    count: Count,
    rows: ResultRows,
    counters: Counter[str],
    notices: list[str],
    item_table: "partial[pa.Table]",
    listed: FrequentItems,
) -> Found:
    frequent = partial(item_table, np.flatnonzero(listed.counts >= count.min_counts[listed.segment_of]))
    summary = counting.summary(count, counters, notices).with_columns(rows.schema)
    return Found(rows, frequent, summary, counting.run.source, counting.run.options, counting.input.cleaning)


def _select(selection: Selection, items: Shared[FrequentItems], mirrored: bool, batch: Pairs) -> Pairs:
    return selection.rows(items.value, batch, mirrored=mirrored)


def _kept(
    backend: Backend, columns: ResultColumns, max_pairs: int | None, pairs: Data[Pairs], *, quiet: bool
) -> tuple[Data[Pairs], Counter[str]]:
    """Cache the pairs, and add up their notes, with how many they are and how many rows they make."""

    def within_limit(rows: int) -> None:
        if max_pairs is not None and rows > max_pairs:
            raise UsageError(
                f"the result has more rows than --max-pairs {max_pairs:,}. Raise the threshold, or give --top"
            )

    def guarded(batches: Iterable[Pairs]) -> Iterator[Pairs]:
        rows = 0
        for batch in batches:
            within_limit(rows := rows + columns.row_count(batch))  # so that the cache does not fill the disk first
            yield batch

    def notes_of(batches: Iterable[Pairs]) -> list[Counter[str]]:
        each = (batch.counters + Counter(pairs=len(batch), rows=columns.row_count(batch)) for batch in batches)
        return [sum(each, Counter())]

    with backend.stage(COUNT_PAIRS, quiet=quiet):
        kept = pairs.map_partitions(guarded).cache()
        counters: Counter[str] = sum(kept.map_partitions(notes_of).collect(), Counter())
    within_limit(counters["rows"])
    return kept, counters
