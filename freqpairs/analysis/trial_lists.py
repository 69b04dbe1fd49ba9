"""The lists that `evaluate` puts to the test: those of every ranking from one count, and the best-sellers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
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
from freqpairs.stages.sorting import order_by


class TrialItems(NamedTuple):
    """The items of both sides."""

    every: FrequentItems  # Those that were learned from come first, and the others have a count of 0.
    learned_count: int
    held_out: FrequentItems
    ranks_of_held_out: Array  # among `every`
    held_out_ranks: Array  # of `every` among the held-out, or their number for an item that is not held out


def with_new_items(learned: FrequentItems, held_out: FrequentItems) -> TrialItems:
    """The items that are new among the held-out ones get lists too, but join none."""
    segments, segment_of, baskets = learned.segments, held_out.segment_of, learned.baskets
    columns: tuple[pa.Array, ...] = (held_out.items,)
    if segments is not None and held_out.segments is not None:
        is_new = positions_in([segments], [held_out.segments]) == len(segments)
        segments = pa.concat_arrays([segments, held_out.segments.filter(is_new)])
        baskets = np.append(baskets, np.zeros(is_new.sum(), baskets.dtype))
        segment_of = positions_in([segments], [held_out.segments])[segment_of]
        columns += (held_out.segments.take(held_out.segment_of),)
    ranks = learned.ranks(columns).astype(np.uint32)
    new = np.flatnonzero(ranks == len(learned))
    ranks[new] += np.arange(len(new), dtype=np.uint32)

    def padded(values: Array) -> Array:
        return np.pad(values, (0, len(new)))

    every = replace(
        learned,
        items=pa.concat_arrays([learned.items, held_out.items.take(new)]),
        counts=padded(learned.counts),
        segment_of=np.append(learned.segment_of, segment_of[new]),
        is_row=np.append(learned.is_row, held_out.is_row[new]),
        alphabetical=padded(learned.alphabetical),
        segments=segments,
        baskets=baskets,
        role_counts=learned.role_counts and (padded(learned.antecedent_counts), padded(learned.consequent_counts)),
    )
    held_out_ranks = np.full(len(every), len(held_out), np.uint32)
    held_out_ranks[ranks] = np.arange(len(held_out))
    return TrialItems(every, len(learned), held_out, ranks, held_out_ranks)


class _Part(NamedTuple):
    """All that scoring needs of some lists."""

    covered: Array  # the partners of the items that were learned from
    seeds: Array  # in the ranks of the held-out items, as only their lists and their places in lists can score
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

    def lists(self, backend: Backend, counted: PairCounts) -> TrialLists:
        """Those of the rankings, and then the best-sellers."""
        counters, ways = Counter[str](), len(self.rankings) + 1
        parts: list[list[_Part]] = [[] for _ in range(ways)]
        has_none = np.tile(self.filling.wanted, (ways, 1))
        ranked = counted.pairs.map(partial(_ranked, backend.share(self), counted.items))
        for batch_counters, by_ranking in ranked.collect():
            counters += batch_counters
            for way, (items, found) in enumerate(by_ranking):
                has_none[way, items] = False
                parts[way] += found
        for way in range(ways) if self.is_filled else [-1]:
            parts[way] += self.parts(self.filling.from_nothing(np.flatnonzero(has_none[way]).astype(np.uint32)))

        none = np.empty(0, np.uint32)
        offsets, partners, covered = [], [], []
        for some in parts:
            whole = _Part(*map(np.concatenate, zip(_Part(none, none, none), *some, strict=True)))
            offsets.append(np.bincount(whole.seeds, minlength=len(self.items.held_out)))
            partners.append(whole.partners[order_by([whole.seeds])])
            covered.append(np.unique(whole.covered))
        return TrialLists((offsets_of(np.concatenate(offsets)), np.concatenate(partners)), covered, counters)

    def parts(self, lists: Iterable[Pairs]) -> Iterator[_Part]:
        held_out_ranks, not_held_out = self.items.held_out_ranks, len(self.items.held_out)
        for batch in lists:
            seeds, partners = held_out_ranks[batch.rows], held_out_ranks[batch.partners]
            may_hit = (seeds < not_held_out) & (partners < not_held_out)
            covered = np.unique(batch.partners[batch.rows < self.items.learned_count])
            yield _Part(covered, seeds[may_hit], partners[may_hit])


def _ranked(
    shared: Shared[Trial], items: Shared[FrequentItems], batch: Pairs
) -> tuple[Counter[str], list[tuple[Array, list[_Part]]]]:
    """For each ranking, the items that have a list, and those lists."""
    trial, rank_of = shared.value, shared.value.filling.rank_of
    counters, by_ranking = batch.counters.copy(), []
    for best in trial.selection.lists(items.value, batch, trial.rankings):
        counters["pairs"] += len(best)
        plain = Pairs(rank_of[best.rows], rank_of[best.partners], best.counts)
        lists = trial.filling.made_up(best) if trial.is_filled else [plain]
        by_ranking.append((plain.rows[list_starts(plain)], list(trial.parts(lists))))
    return counters, by_ranking
