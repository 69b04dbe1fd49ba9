"""The lists that `evaluate` puts to the test: those of every ranking from one count, and the best-sellers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.analysis.filling import Filling
from freqpairs.analysis.selection import Selection, list_starts
from freqpairs.backends.base import Backend, Shared
from freqpairs.kernels.encoding import positions_in
from freqpairs.kernels.jit import Array, offsets_of
from freqpairs.stages.engine import PairCounts
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.sorting import order_by


def with_new_items(learned: FrequentItems, held_out: FrequentItems) -> tuple[FrequentItems, Array]:
    """Also gives the ranks of the held-out items. New ones come last with a count of 0, so they join no list."""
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
    return every, ranks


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
    selection: Selection
    rankings: Sequence[str]
    filling: Filling
    is_filled: bool
    learned: int  # how many of all items were learned from
    held_out: int
    held_out_rank: Array  # of each of all items, or `held_out`

    def lists(self, backend: Backend, counted: PairCounts, *, mirrored: bool) -> TrialLists:
        """Those of the rankings, and then the best-sellers."""
        counters, ways = Counter[str](), len(self.rankings) + 1
        parts: list[list[_Part]] = [[] for _ in range(ways)]
        has_none = np.tile(self.filling.wanted, (ways, 1))
        ranked = counted.pairs.map(partial(_ranked, backend.share(self), counted.items, mirrored))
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
            offsets.append(np.bincount(whole.seeds, minlength=self.held_out))
            partners.append(whole.partners[order_by([whole.seeds])])
            covered.append(np.unique(whole.covered))
        return TrialLists((offsets_of(np.concatenate(offsets)), np.concatenate(partners)), covered, counters)

    def parts(self, lists: Iterable[Pairs]) -> Iterator[_Part]:
        for batch in lists:
            seeds, partners = self.held_out_rank[batch.rows], self.held_out_rank[batch.partners]
            may_hit = (seeds < self.held_out) & (partners < self.held_out)
            yield _Part(np.unique(batch.partners[batch.rows < self.learned]), seeds[may_hit], partners[may_hit])


def _ranked(
    shared: Shared[Trial], items: Shared[FrequentItems], mirrored: bool, batch: Pairs
) -> tuple[Counter[str], list[tuple[Array, list[_Part]]]]:
    """For each ranking, the items that have a list, and those lists."""
    trial, rank_of = shared.value, shared.value.filling.rank_of
    contenders = trial.selection.contenders(items.value, batch, mirrored=mirrored)
    counters, found = batch.counters.copy(), []
    for ranking in trial.rankings:
        best = replace(trial.selection, rank_by=ranking).best(items.value, contenders)
        counters["pairs"] += len(best)
        plain = Pairs(rank_of[best.rows], rank_of[best.partners], best.counts)
        lists = trial.filling.made_up(best) if trial.is_filled else [plain]
        found.append((plain.rows[list_starts(plain)], list(trial.parts(lists))))
    return counters, found
