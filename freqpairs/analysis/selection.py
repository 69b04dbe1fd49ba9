"""Which of the frequent pairs make a result's rows. This runs in stage 2's own tasks, a batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Self

import numpy as np

from freqpairs.analysis.partner_rules import Rulebook
from freqpairs.backends.base import Shared
from freqpairs.kernels.jit import Array
from freqpairs.kernels.selection import best_of_runs, contenders
from freqpairs.kernels.shortlist import Shortlist
from freqpairs.measures import MEASURES
from freqpairs.measures.contingency import ContingencyTable
from freqpairs.measures.sums import WEIGHT_UNIT, Sum
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.pair_stage import ShortlistOf
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.top import Select


def table_of(items: FrequentItems, pairs: Pairs) -> ContingencyTable:
    """The counts of the rules that lead from each pair's row to its partner."""
    segments = items.segment_of[pairs.rows] if len(items.baskets) > 1 else slice(None)
    return ContingencyTable(
        both=pairs.counts,
        a=items.antecedent_counts[pairs.rows],
        b=items.consequent_counts[pairs.partners],
        n=np.broadcast_to(items.baskets[segments], len(pairs)),
        sums=pairs.sums,
        occurrences=items.totals.occurrences[segments],
        ordered_pairs=items.totals.ordered_pairs[segments],
    )


def list_scores(items: FrequentItems, pairs: Pairs, ranking: str) -> Array:
    """The scores of partners in lists. Where lists are made, the marked baskets are the recent ones of --trend."""
    scores = MEASURES[ranking].of(table_of(items, pairs))
    if items.trends is not None:
        scores = scores * items.trends[pairs.partners]
    return scores


def early_shortlist(pair_filter: "PairFilter", ranking: str, per_item: int) -> ShortlistOf | None:
    """How stage 2 can drop partners as it counts them. It cannot where a filter might remove the better ones."""
    if MEASURES[ranking].prior_weight is None or pair_filter != PairFilter():
        return None
    return partial(_shortlist, ranking, per_item)


def _shortlist(ranking: str, per_item: int, items: FrequentItems) -> Shortlist:
    prior_weight = MEASURES[ranking].prior_weight
    assert prior_weight is not None
    bonuses = WEIGHT_UNIT * prior_weight(items.counts, items.totals.occurrences[items.segment_of])
    return Shortlist(per_item, bonuses, np.ones(len(items)) if items.trends is None else items.trends)


def list_starts(pairs: Pairs) -> Array:
    """Where each item's run of partners begins."""
    return np.flatnonzero(np.diff(pairs.rows.astype(np.int64), prepend=-1))


@dataclass(frozen=True)
class PairFilter:
    """`--min-confidence`, `--min-lift`, `--significant` and the rules on partners."""

    min_confidence: Fraction | None = None
    min_lift: Fraction | None = None
    rulebook: Shared[Rulebook] | None = None
    significant: Fraction | None = None
    highest_p_values: tuple[float, ...] = ()  # by segment, once the frequent items are known

    def corrected_for(self, frequent: FrequentItems) -> Self:
        """Share the risk of `significant` among the pairs that a segment's frequent items could make (Bonferroni)."""
        if self.significant is None:
            return self
        is_frequent = frequent.counts >= frequent.min_counts[frequent.segment_of]
        items = np.bincount(frequent.segment_of[is_frequent], minlength=len(frequent.baskets))
        possible_pairs = np.maximum(1, items * (items - 1) // 2)
        return replace(self, highest_p_values=tuple((float(self.significant) / possible_pairs).tolist()))

    def passing_either_way(self, items: FrequentItems, pairs: Pairs, *, for_lists: bool = False) -> Pairs:
        """The pairs that pass in either direction, or in their own if they have one.

        For lists, only the direction that leads from an item whose list is wanted can pass.
        """
        if items.timing.directed:
            if for_lists:
                pairs = pairs[items.is_row[pairs.rows]]
            return self.strong_enough(items, self.allowed(items, pairs))
        if self == PairFilter():
            return pairs
        forth = self._may_lead(items, pairs.rows, pairs.partners, for_lists=for_lists)
        back = self._may_lead(items, pairs.partners, pairs.rows, for_lists=for_lists)
        # Where both directions are open, the rule from the rarer item is the more confident of the two.
        is_commoner = items.counts[pairs.rows] > items.counts[pairs.partners]
        return self.strong_enough(items, pairs.turned(back & (is_commoner | ~forth))[forth | back])

    def passing_rules(self, items: FrequentItems, pairs: Pairs) -> Pairs:
        """Each direction of each pair that passes, as a row of its own."""
        return self.strong_enough(items, self.allowed(items, in_both_directions(items, pairs)))

    def allowed(self, items: FrequentItems, rules: Pairs) -> Pairs:
        """Those that meet the rules on partners."""
        if self.rulebook is None:
            return rules
        return rules[self.rulebook.value.of(items).allow(rules.rows, rules.partners)]

    def strong_enough(self, items: FrequentItems, rules: Pairs) -> Pairs:
        if self.min_confidence is None and self.min_lift is None and self.significant is None:
            return rules
        return rules[self.is_strong(items, rules)]

    def is_strong(self, items: FrequentItems, rules: Pairs) -> Array:
        table = table_of(items, rules)
        is_strong = np.ones(len(rules), bool)
        if self.min_confidence is not None:
            is_strong &= table.confidence_reaches(self.min_confidence)
        if self.min_lift is not None:
            is_strong &= table.lift_reaches(self.min_lift)
        if self.significant is not None:
            is_strong &= MEASURES["p_value"].of(table) <= np.take(self.highest_p_values, items.segment_of[rules.rows])
        return is_strong

    def _may_lead(self, items: FrequentItems, antecedents: Array, consequents: Array, *, for_lists: bool) -> Array:
        may_lead: Array = items.is_row[antecedents] if for_lists else np.ones(len(antecedents), bool)
        if self.rulebook:
            may_lead &= self.rulebook.value.of(items).allow(antecedents, consequents)
        return may_lead


def in_both_directions(items: FrequentItems, pairs: Pairs) -> Pairs:
    """Pairs that have a direction keep it. Any other leads both ways."""
    return pairs if items.timing.directed else Pairs.concatenate([pairs, pairs.swapped()])


@dataclass(frozen=True)
class ListSelection:
    """Picks the `per_item` best partners of each item."""

    pair_filter: PairFilter
    per_item: int
    mirrored: bool  # Each batch holds all the partners of its items already, an item at a time.

    def ranked_by(self, ranking: str) -> Select:
        return lambda items, pairs: self.lists(items, pairs, [ranking])[0]

    def lists(self, items: FrequentItems, pairs: Pairs, rankings: Sequence[str]) -> list[Pairs]:
        """The lists of a batch's items under each of the rankings, best partner first."""
        partners = self._allowed_partners(items, pairs)
        # A trend may lift any partner above those that beat it in count and rarity.
        prunable = [ranking for ranking in rankings if MEASURES[ranking].prunable and items.trends is None]
        # A partner that beats another also passes the filters if that one does, so the filters may come second.
        pruned = self.pair_filter.strong_enough(items, self._pruned(items, partners)) if prunable else Pairs.none()
        if len(prunable) < len(rankings):
            partners = self.pair_filter.strong_enough(items, partners)
        return [self._best(items, pruned if ranking in prunable else partners, ranking) for ranking in rankings]

    def _allowed_partners(self, items: FrequentItems, pairs: Pairs) -> Pairs:
        if not self.mirrored:
            pairs = in_both_directions(items, pairs)
            pairs = pairs[items.is_row[pairs.rows]]
            pairs = pairs[np.argsort(pairs.rows, kind="stable")]
        return self.pair_filter.allowed(items, pairs)

    def _pruned(self, items: FrequentItems, partners: Pairs) -> Pairs:
        """Leave out each partner that `per_item` others beat in both count and rarity."""
        kept = contenders(partners.rows, partners.partners, partners.counts, items.consequent_counts, self.per_item)
        return partners[kept]

    def _best(self, items: FrequentItems, candidates: Pairs, ranking: str) -> Pairs:
        measure = MEASURES[ranking]
        if measure.unsigned:
            candidates = candidates[table_of(items, candidates).excess > 0]
        # A shortlist takes a pass over all items, which only a large batch repays.
        if measure.prior_weight is not None and len(candidates) > len(items):
            shortlist = _shortlist(ranking, self.per_item, items)
            candidates = candidates[
                shortlist.contenders(candidates.rows, candidates.partners, candidates.sum(Sum.WEIGHT))
            ]
        scores = list_scores(items, candidates, ranking)
        scores = np.where(np.isnan(scores), -np.inf, scores)
        return candidates[best_of_runs(candidates.rows, scores, items.alphabetical[candidates.partners], self.per_item)]
