"""What users should know about a run that succeeded. Each notice gives the cause and what to do."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import pyarrow.compute as pc

from freqpairs.arrays import python_values
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.layouts.fill_down import refuse_unfilled
from freqpairs.io.layouts.one_hot import MISSING, columns_in_every_row, refuse_ids_and_totals
from freqpairs.options import Options
from freqpairs.stages.blocks import Census
from freqpairs.stages.engine import Engine
from freqpairs.stages.frequent import Threshold
from freqpairs.stages.items import ItemCounts, Query
from freqpairs.stages.top import top_rounds

# A hint is not worth counting out every pair of a flat distribution.
HINT_ROUNDS = 3
# Each round takes hundreds of items from every segment.
HINT_SEGMENTS = 100


def require_baskets(census: Census, options: Options, layout: str) -> None:
    """Refuse an input that has too few baskets, or whose baskets were torn apart."""
    is_torn = layout == "rows" and set(census.lengths) == {1}
    refuse_unfilled(census.counters, [key for key in options.basket_col if is_torn and key not in options.fill_down])
    refuse_ids_and_totals(census.counters)
    if not census.lengths:
        reasons = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in census.left_out.items())
        raise UsageError(
            f"the input has no baskets{f' (left out: {reasons}). Check the columns and filters' * bool(reasons)}"
        )
    if (baskets := census.lengths.total()) < (options.min_baskets or 0):
        raise UsageError(
            f"the input has {baskets:,} baskets, fewer than --min-baskets {options.min_baskets:,}. "
            "Check that it is fully loaded"
        )


def input_notices(found: ItemCounts, query: Query, options: Options, layout: str) -> Iterator[str]:
    census = found.census
    yield from map(_lookalike_notice, found.survey.lookalikes[::2], found.survey.lookalikes[1::2])
    for name in options.exclude_item:
        if not census.counters["excluded", name]:
            yield f"--exclude-item {excerpt(name)} matches no item. Check its spelling"
    for name in columns_in_every_row(census.counters)[:3]:
        yield f"the column {excerpt(name)} has a quantity in every row. If it is no item, give --exclude-item"
    if set(census.lengths) == {1}:
        cause = {
            "lines": "The separator is likely wrong: give --separator",
            "rows": "--basket-col likely names a row's id, not the column that the rows of a basket share",
            "lists": "--item-separator is likely wrong",
        }.get(layout, "Check that the columns are items")
        cause = f"--session-gap may be too short, or {cause}" if options.session_gap else cause
        yield f"every basket has one item, so there are no pairs. {cause}"
    for length, name in census.largest[:1] if layout == "rows" else ():
        for word in set(name.split(", ")).intersection(MISSING):
            yield (
                f"the largest basket, of {length:,} items, has the key {excerpt(word)}. If that marks rows without a "
                "key, leave them out with --where"
            )
    for word in set(python_values(found.frequent.items[:1])).intersection(MISSING):
        yield f"the commonest item is {excerpt(word)}. If that marks empty cells, leave it out with --exclude-item"
    if skipped := census.counters["bad_rows"]:
        yield f"left out {skipped:,} broken row{'s' * (skipped != 1)} (--skip-bad-rows)"
    if layout == "rows" and (incomplete := census.counters["no_basket_key"] + census.counters["empty_items"]):
        yield f"left out {incomplete:,} row{'s' * (incomplete != 1)} with nothing in --basket-col or --item-col"
    if timeless := census.counters["no_time"]:
        yield f"left out {timeless:,} row{'s' * (timeless != 1)} with nothing in --time-col"
    for option, names in (("--from", options.from_), ("--to", options.to)):
        for name in (name for name in names if not census.counters["kind", name]):
            yield f"{option} {excerpt(name)} matches no value of --event-col. Check its spelling"
    if large := census.counters["large_baskets"]:
        yield f"left out {large:,} basket{'s' * (large != 1)} above --max-basket-size"
    if query.containing is not None:
        for item in query.containing.filter(pc.invert(pc.is_in(query.containing, found.frequent.items))).to_pylist():
            yield f"--containing {excerpt(item)} is not a frequent item. Check its spelling, or lower the threshold"


def _lookalike_notice(one: str, other: str) -> str:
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
    return f"some items differ only by {difference}, such as {examples}, and were kept apart. To join them, {remedy}"


def empty_result_notice(engine: Engine, query: Query, frequent_pairs: int) -> str:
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
    no_hint = "no pair is that frequent. To find a threshold, run freqpairs profile"
    if len(engine.census.segments()[1]) > HINT_SEGMENTS:
        return no_hint
    rounds = top_rounds(engine, replace(query, threshold=Threshold()), 1, lambda _, pairs: pairs)
    try:
        for each in itertools.islice(rounds, HINT_ROUNDS):
            best = int(each.floors.max())
            if each.pairs and each.found.next_counts.max() <= best:
                break
    except UsageError:  # the search met a limit, which the run itself did not
        return no_hint
    if not each.pairs:
        return "no pair was found" + (
            " at any threshold" if each.final else ". Try --min-count 1, or freqpairs profile"
        )
    return f"no pair is that frequent; --min-count {best} would find some. For more thresholds, run freqpairs profile"
