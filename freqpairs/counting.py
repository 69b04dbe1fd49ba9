"""What the commands that count share: reading the baskets, the two stages, and the summary."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from freqpairs.analysis.columns import ROW_BYTES
from freqpairs.analysis.filling import Filling
from freqpairs.analysis.holdout import HeldOut, hold_out
from freqpairs.analysis.notices import empty_result_notice, input_notices, require_baskets
from freqpairs.analysis.partner_rules import PartnerRules
from freqpairs.analysis.selection import Selection
from freqpairs.analysis.shop import Shop
from freqpairs.errors import UsageError
from freqpairs.io.baskets import open_baskets
from freqpairs.io.layouts.events import recorded_period
from freqpairs.io.lookups.labels import Labels
from freqpairs.io.run import Run
from freqpairs.kernels.jit import Array
from freqpairs.options import LISTS, LOOKUP_OPTIONS
from freqpairs.stages.engine import Engine, PairCounts
from freqpairs.stages.frequent import FrequentItems, Threshold
from freqpairs.stages.items import ItemCounts, Query
from freqpairs.stages.top import top_rounds
from freqpairs.summary import Summary, now


class Count(NamedTuple):
    """The frequent items and pairs. Any number of selections can be made from each batch of them."""

    items: ItemCounts
    pairs: PairCounts
    min_counts: Array  # by segment
    mirrored: bool = False  # a batch holds all the partners of its items


class Counting:
    def __init__(self, command: str, run: Run) -> None:
        source, options, tuning, backend = self.run = run
        self.command = command
        # A reader's options go to the tasks, and these may be frames, which cannot.
        reading = replace(options, **dict.fromkeys(LOOKUP_OPTIONS))  # type: ignore[arg-type]
        with backend.stage("find input", quiet=True):
            baskets = open_baskets(source, reading, tuning, backend)
            self.labels = None if options.labels is None else Labels(run)
            self.shop = Shop(run, baskets)
        self.input = self.shop.reading
        containing = self.input.cleaning.named(options.containing, self.input.item_type) if options.containing else None
        self.query = Query(Threshold(options.min_count or 1, options.min_support or Fraction(0)), containing)
        filters = options.min_confidence, options.min_lift, options.per_item, options.rankings[0], self.shop.rulebook
        self.selection = Selection("recommend" if command in LISTS else command, *filters)
        self.held_out: HeldOut | None = None
        if options.holdout:
            self.engine, self.held_out = hold_out(run, self.input.baskets)
        else:
            self.engine = Engine(backend, self.input.baskets, tuning, options.max_basket_size)
        require_baskets(self.engine.census, options, self.input.details["layout"])

    def count(self) -> Count:
        """Only with `--top` does the selection have a say, and its ranking never does."""
        if top := self.run.options.top:
            *_, last = top_rounds(self.engine, self.query, top, self.selection.pairs)
            return Count(last.found, last.counted, last.floors)
        items, mirrored = self.engine.items(self.query), self.selection.command == "recommend"
        return Count(items, self.engine.pairs(items, mirrored=mirrored), items.frequent.min_counts, mirrored)

    def every_item(self, engine: Engine | None = None) -> FrequentItems:
        try:
            return (engine or self.engine).items(replace(self.query, threshold=Threshold()), quiet=True).frequent
        except UsageError as error:
            limit = str(error).partition(". Raise")[0]
            cause, remedy = ("for best-sellers", "") if self.held_out else ("with --fill", ", or drop --fill")
            raise UsageError(f"{cause}, every item counts as frequent: {limit}. Leave some out{remedy}") from None

    def filling(self, count: Count, every: FrequentItems) -> Filling:
        rulebook, (_, options, tuning, _) = self.shop.rulebook, self.run
        rules = rulebook.value.of(every) if rulebook else PartnerRules.none(every)
        return Filling.of(count.items.frequent, every, rules, options.per_item, tuning.table_bytes // ROW_BYTES)

    def notices(self, count: Count, listed: FrequentItems) -> list[str]:
        return [
            *input_notices(count.items, self.query, self.run.options, self.input.details["layout"]),
            *self.shop.notices(
                listed.items, self.engine.census.counters, every_item=listed is not count.items.frequent
            ),
        ]

    def why_none(self, counters: Counter[str]) -> list[str]:
        """The notice for a selection that kept no pair."""
        if counters["pairs"] or set(self.engine.census.lengths) == {1}:
            return []
        if counters["frequent_pairs"] and self.shop.rulebook:
            return ["there are frequent pairs, but none passes the rules on partners and the other filters"]
        return [empty_result_notice(self.engine, self.query, counters["frequent_pairs"])]

    def summary(self, count: Count, counters: Counter[str], notices: list[str]) -> Summary:
        counts, counted, min_counts, _ = count
        frequent, backend = counts.frequent, self.run.backend
        frequent_items = int(np.count_nonzero(frequent.counts >= min_counts[frequent.segment_of]))
        if np.any(counts.next_counts >= min_counts):  # a tie at the end of the top was settled without all of them
            frequent_items = self.engine.items(replace(self.query, floors=min_counts, most=0)).reaching
        pruning = {"partial_counts": counters["partial_counts"], "pruned_partial_counts": counters["pruned"]}
        return Summary(
            command=self.command,
            baskets=int(frequent.baskets.sum()),
            min_count=int(min_counts.min()),
            items=counts.survey.distinct_items,
            frequent_items=frequent_items,
            pairs=counters["rows"],
            segments=None if frequent.segments is None else len(frequent.segments),
            period=recorded_period(self.input.period, counts.census.period),
            left_out=counts.census.left_out,
            notices=notices,
            plan=counted.plan.name,
            plan_details={"merged_items": counted.plan.head, "partitions": counted.plan.owners},
            bitmap=counted.bitmap and counted.bitmap | pruning,
            seconds=dict(backend.seconds),
            input=self.input.details,
            labels=self.labels.details if self.labels else None,
            catalogue=self.shop.details,
            options=self.run.options.recorded(),
            backend=backend.name,
            application_id=backend.application_id,
            finished_at=now(),
        )
