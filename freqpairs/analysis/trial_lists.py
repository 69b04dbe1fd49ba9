"""The lists that `evaluate` puts to the test: those of every ranking from one count, and those of the baselines."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.analysis.filling import Filling
from freqpairs.analysis.selection import ListSelection, list_starts
from freqpairs.backends.base import Backend, Shared
from freqpairs.kernels.encoding import positions_in
from freqpairs.kernels.jit import Array, offsets_of
from freqpairs.stages.engine import PairCounts
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.sorting import distinct, order_by


class TrialItems(NamedTuple):
    """The items of all sides, under one numbering."""

    every: FrequentItems  # Those that were learned from come first. The others have a count of 0, so join no list.
    recent: FrequentItems | None  # the same, with their counts in the recent baskets
    learned_count: int
    held_out: FrequentItems
    ranks_of_held_out: Array  # among `every`
    held_out_ranks: Array  # of `every` among the held-out, or their number for an item that is not held out

    @classmethod
    def of(cls, learned: FrequentItems, held_out: FrequentItems, recent: FrequentItems | None) -> "TrialItems":
        every, ranks_of_held_out = _with_new_items(learned, held_out)
        if recent is not None:
            every, ranks_of_recent = _with_new_items(every, recent)
            counts, alphabetical = np.zeros((2, len(every)), np.int64)
            counts[ranks_of_recent] = recent.consequent_counts
            alphabetical[ranks_of_recent] = recent.alphabetical
            recent = replace(every, counts=counts, alphabetical=alphabetical, role_counts=None, marked_counts=None)
        held_out_ranks = np.full(len(every), len(held_out), np.uint32)
        held_out_ranks[ranks_of_held_out] = np.arange(len(held_out))
        return cls(every, recent, len(learned), held_out, ranks_of_held_out, held_out_ranks)


def _with_new_items(known: FrequentItems, others: FrequentItems) -> tuple[FrequentItems, Array]:
    """The known items and then those of the `others` that are new, and the rank of each of the others among them."""
    segments, segment_of, baskets = known.segments, others.segment_of, known.baskets
    columns: tuple[pa.Array, ...] = (others.items,)
    if segments is not None and others.segments is not None:
        is_new_segment = positions_in([segments], [others.segments]) == len(segments)
        segments = pa.concat_arrays([segments, others.segments.filter(is_new_segment)])
        baskets = np.append(baskets, np.zeros(is_new_segment.sum(), baskets.dtype))
        segment_of = positions_in([segments], [others.segments])[segment_of]
        columns += (others.segments.take(others.segment_of),)
    ranks = known.ranks(columns).astype(np.uint32)
    new = np.flatnonzero(ranks == len(known))
    ranks[new] += np.arange(len(new), dtype=np.uint32)

    def padded(values: Array) -> Array:
        return np.pad(values, (0, len(new)))

    every = replace(
        known,
        items=pa.concat_arrays([known.items, others.items.take(new)]),
        counts=padded(known.counts),
        segment_of=np.append(known.segment_of, segment_of[new]),
        is_row=np.append(known.is_row, others.is_row[new]),
        alphabetical=padded(known.alphabetical),
        segments=segments,
        baskets=baskets,
        role_counts=(padded(known.antecedent_counts), padded(known.consequent_counts)) if known.role_counts else None,
        marked_counts=None if known.marked_counts is None else padded(known.marked_counts),
    )
    return every, ranks


class _Part(NamedTuple):
    """All that scoring needs of some lists."""

    covered: Array  # the items that were learned from, and are partners of such items
    # These are ranks among the held-out items, as only their lists, and their places in lists, can score.
    seeds: Array
    partners: Array


class TrialLists(NamedTuple):
    lists: tuple[Array, Array]  # as `Scorer` takes them
    covered: list[Array]  # for each ranking, the items that are in some list
    counters: Counter[str]


@dataclass(frozen=True)
class Trial:
    selection: ListSelection
    rankings: Sequence[str]
    filling: Filling
    is_filled: bool
    items: TrialItems

    def lists(self, backend: Backend, counted: PairCounts, baselines: Mapping[str, Filling]) -> TrialLists:
        """The lists of each ranking, and then those of each baseline, which are nothing but filling."""
        counters: Counter[str] = Counter()
        by_ranking: list[list[_Part]] = [[] for _ in self.rankings]
        lacks_list = np.tile(self.filling.wanted, (len(self.rankings), 1))
        ranked = counted.pairs.map(partial(_ranked, backend.share(self), counted.items))
        for batch_counters, batch_lists in ranked.collect():
            counters += batch_counters
            for number, (items_with_lists, parts) in enumerate(batch_lists):
                lacks_list[number, items_with_lists] = False
                by_ranking[number] += parts
        if self.is_filled:
            for parts, is_lacking in zip(by_ranking, lacks_list, strict=True):
                parts += self._only_filling(self.filling, is_lacking)
        by_ranking += [self._only_filling(filling, filling.wanted) for filling in baselines.values()]

        nothing = np.empty(0, np.uint32)
        lengths, partners, covered = [], [], []
        for parts in by_ranking:
            whole = _Part(*map(np.concatenate, zip(_Part(nothing, nothing, nothing), *parts, strict=True)))
            lengths.append(np.bincount(whole.seeds, minlength=len(self.items.held_out)))
            partners.append(whole.partners[order_by([whole.seeds])])
            covered.append(distinct(whole.covered))
        return TrialLists((offsets_of(np.concatenate(lengths)), np.concatenate(partners)), covered, counters)

    def parts(self, lists: Iterable[Pairs]) -> Iterator[_Part]:
        held_out_ranks, not_held_out = self.items.held_out_ranks, len(self.items.held_out)
        for batch in lists:
            seeds, partners = held_out_ranks[batch.rows], held_out_ranks[batch.partners]
            may_hit = (seeds < not_held_out) & (partners < not_held_out)
            were_learned = np.maximum(batch.rows, batch.partners) < self.items.learned_count
            yield _Part(distinct(batch.partners[were_learned]), seeds[may_hit], partners[may_hit])

    def _only_filling(self, filling: Filling, gets_list: Array) -> list[_Part]:
        return list(self.parts(filling.from_nothing(np.flatnonzero(gets_list).astype(np.uint32))))


def _ranked(
    shared: Shared[Trial], items: Shared[FrequentItems], batch: Pairs
) -> tuple[Counter[str], list[tuple[Array, list[_Part]]]]:
    """For each ranking, the items of a batch that have a list, and those lists."""
    trial, rank_of = shared.value, shared.value.filling.rank_of
    counters, by_ranking = batch.counters.copy(), []
    for best in trial.selection.lists(items.value, batch, trial.rankings):
        counters["pairs"] += len(best)
        plain = Pairs(rank_of[best.rows], rank_of[best.partners], best.counts)
        lists = trial.filling.made_up(best) if trial.is_filled else [plain]
        by_ranking.append((plain.rows[list_starts(plain)], list(trial.parts(lists))))
    return counters, by_ranking
