"""The third step: run stage 2, and keep of each batch of pairs those that make the result's rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from freqpairs.analysis.columns import ROW_BYTES, ColumnsOfPairs
from freqpairs.analysis.filling import Filling
from freqpairs.analysis.notices import empty_result_notice
from freqpairs.analysis.partner_rules import PartnerRules
from freqpairs.backends.base import Data, Shared
from freqpairs.errors import UsageError, counted
from freqpairs.pipeline.counting import Counts, every_item
from freqpairs.stages.engine import COUNT_PAIRS
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.top import Select


class Selected(NamedTuple):
    pairs: Data[Pairs]  # cached
    items: Shared[FrequentItems]  # what their ranks stand for
    counters: Counter[str]  # those of stage 2, and how many "pairs" were kept and how many "rows" they make
    notices: list[str]


def select_rows(counts: Counts, select: Select, columns: ColumnsOfPairs, *, if_empty: str | None = None) -> Selected:
    """`if_empty` takes the place of the usual notice on why no pair was kept."""
    items = counts.pairs.items
    chosen = counts.pairs.pairs.map(lambda batch: select(items.value, batch))
    pairs, counters = _cache(counts, chosen, columns, quiet=False)
    # No list has been filled up yet, so all of these rows come from pairs.
    _require_enough_rows(counters["rows"], counts.opened.run.options.min_pairs)
    notices = [if_empty] if if_empty and not counters["pairs"] else why_no_pairs(counts, counters)
    return Selected(pairs, items, counters, notices)


def fill_lists(counts: Counts, lists: Selected, per_item: int, columns: ColumnsOfPairs) -> Selected:
    """Give every item a list, and make each up to `per_item` with the commonest items."""
    backend = counts.engine.backend
    every = every_item(counts.opened, counts.engine, purpose="with --fill", remedy="Leave some out, or drop --fill")
    filling = filling_for(counts, every, per_item)
    with backend.stage(COUNT_PAIRS, quiet=True):
        items = backend.share(every)
        filled = filling.filled(backend, lists.pairs)
    pairs, sizes = _cache(counts, filled, columns, quiet=True)
    counters = lists.counters.copy()
    counters["pairs"], counters["rows"] = sizes["pairs"], sizes["rows"]
    return Selected(pairs, items, counters, lists.notices)


def filling_for(counts: Counts, every: FrequentItems, per_item: int) -> Filling:
    """How lists are made up from `every` item, under the run's rules on partners."""
    rulebook = counts.opened.shop.rulebook
    rules = rulebook.value.of(every) if rulebook else PartnerRules.none(every)
    batch_rows = counts.opened.run.tuning.table_bytes // ROW_BYTES
    return Filling.of(counts.items.frequent, every, rules, per_item, batch_rows)


def why_no_pairs(counts: Counts, counters: Counter[str]) -> list[str]:
    """The notice for a selection that kept no pair. Baskets that all have one item have a notice of their own."""
    if counters["pairs"] or set(counts.engine.census.lengths) == {1}:
        return []
    if counters["frequent_pairs"] and counts.opened.shop.rulebook:
        return ["there are frequent pairs, but none passes the rules on partners and the other filters"]
    if counters["frequent_pairs"] and counts.pair_filter.significant:
        return ["there are frequent pairs, but none passes --significant and the other filters. All may be chance"]
    return [empty_result_notice(counts.engine, counts.opened.query, counters["frequent_pairs"])]


def _cache(
    counts: Counts, pairs: Data[Pairs], columns: ColumnsOfPairs, *, quiet: bool
) -> tuple[Data[Pairs], Counter[str]]:
    """Compute and cache the pairs, and add up their counters."""
    max_rows = counts.opened.run.options.max_pairs
    with counts.engine.backend.stage(COUNT_PAIRS, quiet=quiet):
        cached = pairs.map_partitions(partial(_up_to_limit, columns, max_rows)).cache()
        counters: Counter[str] = sum(cached.map_partitions(partial(_total_counters, columns)).collect(), Counter())
    _require_within_limit(counters["rows"], max_rows)
    return cached, counters


def _up_to_limit(columns: ColumnsOfPairs, max_rows: int | None, batches: Iterable[Pairs]) -> Iterator[Pairs]:
    """Each task stops as soon as it alone passes the limit, so that the cache does not fill the disk first."""
    rows = 0
    for batch in batches:
        rows += columns.row_count(batch)
        _require_within_limit(rows, max_rows)
        yield batch


def _total_counters(columns: ColumnsOfPairs, batches: Iterable[Pairs]) -> list[Counter[str]]:
    total: Counter[str] = Counter()
    for batch in batches:
        total.update(batch.counters, pairs=len(batch), rows=columns.row_count(batch))
    return [total]


def _require_enough_rows(rows: int, min_rows: int | None) -> None:
    if min_rows is not None and rows < min_rows:
        raise UsageError(
            f"the pairs give {counted(rows, 'row')}, fewer than --min-pairs {min_rows:,}. Check that the input is "
            "complete, or lower the threshold"
        )


def _require_within_limit(rows: int, max_rows: int | None) -> None:
    if max_rows is not None and rows > max_rows:
        raise UsageError(f"the result has more rows than --max-pairs {max_rows:,}. Raise the threshold, or give --top")
