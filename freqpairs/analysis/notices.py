"""Checks what a run counted, and warns of what looks like a mistake. Each notice gives the cause and what to do."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import pyarrow.compute as pc

from freqpairs.arrays import python_values
from freqpairs.errors import UsageError, counted, excerpt
from freqpairs.io.layouts.fill_down import refuse_unfilled
from freqpairs.io.layouts.one_hot import MISSING, columns_in_every_row, refuse_ids_and_totals
from freqpairs.options import Options
from freqpairs.options.base import spelled
from freqpairs.stages.census import Census
from freqpairs.stages.engine import Engine
from freqpairs.stages.frequent import Threshold
from freqpairs.stages.items import ItemCounts, Query
from freqpairs.stages.top import top_rounds

# An empty result's notice names a threshold that would find pairs. The search for it stops after this many rounds,
# because it would otherwise count every pair when all are about equally common.
HINT_ROUNDS = 3
# It is skipped with more segments than this, because each round takes hundreds of items from every segment.
HINT_SEGMENTS = 100


def require_baskets(census: Census, options: Options, layout: str) -> None:
    """Refuse an input that has too few baskets, or whose counters show that it was misread."""
    unfilled_keys = []
    if layout == "rows" and _has_only_single_items(census):
        # An export that gives the key only in a basket's first row leaves one item in each basket.
        unfilled_keys = [key for key in options.basket_col if key not in options.fill_down]
    refuse_unfilled(census.counters, unfilled_keys)
    refuse_ids_and_totals(census.counters)
    if not census.lengths:
        if census.left_out:
            left_out = left_out_in_words(census.left_out)
            raise UsageError(f"the input has no baskets (left out: {left_out}). Check the columns and filters")
        raise UsageError(
            "the input has no baskets. Check that it is fully loaded, and that the filters leave some rows"
        )
    baskets = census.lengths.total()
    if baskets < (options.min_baskets or 0):
        raise UsageError(
            f"the input has {baskets:,} baskets, fewer than --min-baskets {options.min_baskets:,}. "
            "Check that it is fully loaded"
        )


def left_out_in_words(left_out: dict[str, int]) -> str:
    """List what a run left out.

    >>> left_out_in_words({"large_baskets": 2, "bad_rows": 1000})
    '2 large baskets, 1,000 bad rows'
    """
    return ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in left_out.items())


def input_notices(items: ItemCounts, query: Query, options: Options, layout: str) -> Iterator[str]:
    """Yield the warnings about the input and the options that the count of items gives cause for."""
    lookalikes = items.survey.lookalikes
    for one, other in zip(lookalikes[::2], lookalikes[1::2], strict=True):
        yield _lookalike_notice(one, other)
    yield from _misreading_notices(items, options, layout)
    yield from _left_out_notices(items.census, layout)
    yield from _unmatched_name_notices(items, query, options)


def _has_only_single_items(census: Census) -> bool:
    return set(census.lengths) == {1}


def _misreading_notices(items: ItemCounts, options: Options, layout: str) -> Iterator[str]:
    """Warn of signs that the baskets or the items are not what the user meant."""
    census = items.census
    for name in columns_in_every_row(census.counters)[:3]:
        yield f"the column {excerpt(name)} has a quantity in every row. If it is not an item, give --exclude-item"
    if _has_only_single_items(census):
        cause = {
            "lines": "The separator is likely wrong: give --separator",
            "rows": "--basket-col likely names a row's id, not the column that the rows of a basket share",
            "lists": "--item-separator is likely wrong",
        }.get(layout, "Check that the columns are items")
        if options.session_gap:
            cause = f"--session-gap may be too short, or {cause}"
        yield f"every basket has one item, so there are no pairs. {cause}"
    if layout == "rows" and census.largest:
        length, key = census.largest[0]
        for word in set(key.split(", ")).intersection(MISSING):
            yield (
                f"the largest basket, of {length:,} items, has the key {excerpt(word)}. If that marks rows without a "
                "key, leave them out with --where"
            )
    if len(items.frequent.items):
        [commonest] = python_values(items.frequent.items[:1])
        if commonest in MISSING:
            yield (
                f"the commonest item is {excerpt(commonest)}. If that marks empty cells, leave it out with "
                "--exclude-item"
            )


def _left_out_notices(census: Census, layout: str) -> Iterator[str]:
    counters = census.counters
    if counters["bad_rows"]:
        yield f"left out {counted(counters['bad_rows'], 'broken row')} (--skip-bad-rows)"
    incomplete_rows = counters["no_basket_key"] + counters["empty_items"]
    if layout == "rows" and incomplete_rows:
        yield f"left out {counted(incomplete_rows, 'row')} with nothing in --basket-col or --item-col"
    if counters["no_time"]:
        yield f"left out {counted(counters['no_time'], 'row')} with nothing in --time-col"
    if counters["large_baskets"]:
        yield f"left out {counted(counters['large_baskets'], 'basket')} above --max-basket-size"


def _unmatched_name_notices(items: ItemCounts, query: Query, options: Options) -> Iterator[str]:
    """Warn of items and events that an option names and the input lacks."""
    counters = items.census.counters
    for name in options.exclude_item:
        if not counters["excluded", name]:
            yield f"--exclude-item {excerpt(name)} matches no item. Check its spelling"
    for option, names in (("--from", options.from_), ("--to", options.to)):
        for name in names:
            if not counters["kind", name]:
                yield f"{option} {excerpt(name)} matches no value of --event-col. Check its spelling"
    if query.containing is not None:
        is_frequent = pc.is_in(query.containing, items.frequent.items)
        for item in query.containing.filter(pc.invert(is_frequent)).to_pylist():
            yield f"--containing {excerpt(item)} is not a frequent item. Check its spelling, or lower the threshold"


def skipped_row_notices(skipped_rows: dict[str, int]) -> Iterator[str]:
    """`skipped_rows` has the number of broken rows in each table about items, by the option that names it."""
    for option, rows in skipped_rows.items():
        if rows:
            yield f"left out {counted(rows, 'broken row')} of {spelled(option)} (--skip-bad-rows)"


def _lookalike_notice(one: str, other: str) -> str:
    difference, remedy = lookalike_difference(one, other)
    return f"some items differ only by {difference}, and were kept apart. To join them, {remedy}"


def lookalike_difference(one: str, other: str) -> tuple[str, str]:
    """Say how two texts that look alike differ, with the two as the example, and how to join such items."""
    difference, remedy = "letter case", "give --ignore-case"
    if other == f"{one}.":
        difference, remedy = "a full stop", "remove it"
    elif other.startswith(f"{one}."):
        difference, remedy = "a decimal point", "save the ids as whole numbers or text"
    elif other.startswith(f"{one}="):
        difference, remedy = "what may be a quantity", "remove the quantities from the file"
    elif one.lower().replace("\xa0", " ") != other.lower().replace("\xa0", " "):
        difference, remedy = "full-width characters", "replace them with ordinary ones"
    elif one.lower() != other.lower():
        difference, remedy = "a no-break space", "replace it with a space"
    examples = " and ".join(excerpt(item).replace("\xa0", r"\xa0") for item in (one, other))
    return f"{difference}, such as {examples}", remedy


def empty_result_notice(engine: Engine, query: Query, frequent_pairs: int) -> str:
    """Say why a result has no rows, and what would give some."""
    if frequent_pairs:
        return (
            "there are frequent pairs, but none is associated strongly enough. "
            "Lower --min-confidence or --min-lift, or change --rank-by"
        )
    if engine.census.timing.ordered and not engine.census.longest_time:
        return (
            "--ordered found no pair, as the events of each basket all have one time. Give --basket-col the user and "
            "not the order, or give --time-col finer times"
        )
    return _threshold_hint(engine, query)


def _threshold_hint(engine: Engine, query: Query) -> str:
    """Name a threshold that would find pairs, from a short search for the commonest pair."""
    no_hint = "no pair is that frequent. To find a threshold, run freqpairs profile"
    if len(engine.census.segments()[1]) > HINT_SEGMENTS:
        return no_hint
    rounds = top_rounds(engine, replace(query, threshold=Threshold()), 1, lambda _, pairs: pairs)
    try:
        for search in itertools.islice(rounds, HINT_ROUNDS):
            best = int(search.floors.max())
            if search.pairs and search.found.next_counts.max() <= best:
                break
    except UsageError:  # The search met a limit that the run itself did not.
        return no_hint
    if not search.pairs:
        if search.final:
            return "no pair was found at any threshold"
        return "no pair was found. Try --min-count 1, or freqpairs profile"
    return f"no pair is that frequent; --min-count {best} would find some. For more thresholds, run freqpairs profile"
