"""Carries out `--fill popular`, which pads each item's list with the commonest items that may be its partners."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from freqpairs.analysis.fill_queue import reachable_candidates
from freqpairs.analysis.partner_rules import PartnerRules
from freqpairs.analysis.selection import list_starts
from freqpairs.backends.base import Backend, Data
from freqpairs.kernels.filling import fill_lists, run_ends
from freqpairs.kernels.jit import Array, offsets_of
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.rows import runs_within
from freqpairs.stages.sorting import order_by


@dataclass(frozen=True)
class Filling:
    """Pads lists from a queue of candidates, in which the items of each group stand together, the commonest first.

    The lists that come in name items by their ranks among the frequent items. Those that go out use ranks among all
    items, because an item that is not frequent may get a list, or be added to one.
    """

    rank_of: Array  # for each frequent item, its rank among all items
    wanted: Array  # for each item, whether it should have a list
    queues: tuple[Array, Array, Array]  # as `fill_lists` takes them
    different: tuple[Array, Array]  # as `fill_lists` takes them
    per_item: int
    batch_rows: int

    @classmethod
    def of(
        cls, frequent: FrequentItems, all_items: FrequentItems, rules: PartnerRules, per_item: int, batch_rows: int
    ) -> "Filling":
        popularity = [-all_items.consequent_counts]
        if all_items.marked_counts is not None:
            # With --trend, the items of the recent baskets come first, in the order of their counts there.
            is_recent = all_items.marked_counts > 0
            popularity = [-all_items.marked_counts, np.where(is_recent, 0, -all_items.consequent_counts)]
        queue = order_by([rules.partner_group, *popularity, all_items.alphabetical])
        queue = queue[all_items.consequent_counts[queue] > 0]
        queue = reachable_candidates(queue, rules.partner_group, rules.different, per_item)
        groups = rules.partner_group[queue]
        starts = np.searchsorted(groups, rules.group, "left")
        stops = np.searchsorted(groups, rules.group, "right")
        values = np.array(rules.different, np.uint32).reshape(-1, len(all_items))
        ends = np.array([run_ends(column[queue]) for column in values], np.uint32)
        keys = [frequent.items]
        if frequent.segments is not None:
            keys.append(frequent.segments.take(frequent.segment_of))
        return cls(
            rank_of=all_items.ranks(tuple(keys)).astype(np.uint32),
            wanted=all_items.is_row,
            queues=(queue.astype(np.uint32), starts, stops),
            different=(values, ends),
            per_item=per_item,
            batch_rows=batch_rows,
        )

    def filled(self, backend: Backend, lists: Data[Pairs]) -> Data[Pairs]:
        """Pad `lists`, which is read twice. The items that have no list yet are shared out among its partitions."""
        lacks_list = self.wanted.copy()
        for items in lists.map(lambda batch: batch.rows[list_starts(batch)]).collect():
            lacks_list[self.rank_of[items]] = False
        shared = backend.share((self, np.flatnonzero(lacks_list).astype(np.uint32)))
        partitions = lists.partitions

        def fill(partition: int, batches: Iterable[Pairs]) -> Iterator[Pairs]:
            filling, items_without_list = shared.value
            for batch in batches:
                yield from filling.made_up(batch)
            yield from filling.from_nothing(items_without_list[partition::partitions])

        return lists.map_numbered(fill)

    def made_up(self, lists: Pairs) -> Iterator[Pairs]:
        """Pad one batch of whole lists."""
        starts = list_starts(lists)
        return self._padded(self.rank_of[lists.rows[starts]], np.append(starts, len(lists)), lists)

    def from_nothing(self, items: Array) -> Iterator[Pairs]:
        """Make lists for items that have no partner. They are given by their ranks among all items."""
        return self._padded(items, np.zeros(len(items) + 1, np.int64), Pairs.none())

    def _padded(self, items: Array, offsets: Array, pairs: Pairs) -> Iterator[Pairs]:
        _, queue_starts, queue_stops = self.queues
        room = np.minimum(queue_stops[items] - queue_starts[items], self.per_item)
        partners = self.rank_of[pairs.partners]
        # An added partner comes from no pair, and gets the zero that is put after the pairs' counts and sums.
        counts = np.append(pairs.counts.astype(np.int64), 0)
        sums = {name: np.append(column, 0) for name, column in pairs.sums.items()}
        for start, stop in runs_within(offsets_of(room), self.batch_rows):
            lists = items[start:stop], offsets[start : stop + 1], partners
            sizes, all_partners, origins = fill_lists(lists, self.queues, self.different, room[start:stop])
            all_sums = {name: column[origins] for name, column in sums.items()}
            yield Pairs(np.repeat(items[start:stop], sizes), all_partners, counts[origins], sums=all_sums)
