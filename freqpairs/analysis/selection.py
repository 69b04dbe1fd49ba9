"""Which of the frequent pairs a command keeps. This runs in stage 2's own tasks, a batch at a time."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from freqpairs.analysis.partner_rules import PartnerRules, Rulebook
from freqpairs.backends.base import Shared
from freqpairs.kernels.jit import Array
from freqpairs.kernels.selection import best_of_runs, contenders
from freqpairs.measures.contingency import UNSIGNED, Table
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.pairs import Pairs


def table_of(items: FrequentItems, pairs: Pairs) -> Table:
    baskets = items.baskets[items.segment_of[pairs.rows]] if len(items.baskets) > 1 else items.baskets
    ends = items.antecedent_counts[pairs.rows], items.consequent_counts[pairs.partners]
    return Table(pairs.counts, *ends, np.broadcast_to(baskets, len(pairs)))


def list_starts(pairs: Pairs) -> Array:
    return np.flatnonzero(np.diff(pairs.rows.astype(np.int64), prepend=-1))


@dataclass(frozen=True)
class Selection:
    command: str
    min_confidence: Fraction | None
    min_lift: Fraction | None
    per_item: int
    rank_by: str
    rulebook: Shared[Rulebook] | None = None

    def pairs(self, items: FrequentItems, pairs: Pairs) -> Pairs:
        """The pairs that pass the filters in a direction that the result can hold."""
        if items.timing.directed:
            pairs = pairs[items.is_row[pairs.rows]] if self.command == "recommend" else pairs
            return self._rules(items, self._allowed(items, pairs))
        # With `--containing`, only the named items get a list, so a pair counts only in the direction from one.
        has_few_lists = self.command == "recommend" and not items.is_row.all()
        if not (self.rulebook or has_few_lists) and self.min_confidence is None and self.min_lift is None:
            return pairs
        # The rule from the rarer item is the more confident of the two.
        is_commoner = items.counts[pairs.rows] > items.counts[pairs.partners]
        if not (self.rulebook or has_few_lists):
            return self._rules(items, pairs.turned(is_commoner))
        rules = self.rulebook.value.of(items) if self.rulebook else PartnerRules.none(items)
        forth, back = rules.allow(pairs.rows, pairs.partners), rules.allow(pairs.partners, pairs.rows)
        if has_few_lists:
            forth &= items.is_row[pairs.rows]
            back &= items.is_row[pairs.partners]
        return self._rules(items, pairs.turned(back & (is_commoner | ~forth))[forth | back])

    def rows(self, items: FrequentItems, pairs: Pairs, *, mirrored: bool) -> Pairs:
        """The rows of the result. If `mirrored`, the batch holds all the partners of its items already."""
        if self.command == "mine":
            return self.pairs(items, pairs)
        if self.command == "rules":
            return self._rules(items, self._directed(items, pairs, mirrored))
        return self.best(items, self.contenders(items, pairs, mirrored=mirrored))

    def contenders(self, items: FrequentItems, pairs: Pairs, *, mirrored: bool) -> Pairs:
        """The partners that some ranking could list."""
        pairs = self._directed(items, pairs, mirrored)
        if not mirrored:
            pairs = pairs[items.is_row[pairs.rows]]
            pairs = pairs[np.argsort(pairs.rows, kind="stable")]
        # Whatever beats a partner also passes the filters if that one does, so the filters may come second.
        return self._rules(
            items, pairs[contenders(pairs.rows, pairs.partners, pairs.counts, items.consequent_counts, self.per_item)]
        )

    def best(self, items: FrequentItems, pairs: Pairs) -> Pairs:
        """The lists, from the `contenders`."""
        if self.rank_by in UNSIGNED:
            pairs = pairs[table_of(items, pairs).excess > 0]
        scores = table_of(items, pairs).measure(self.rank_by)
        scores = np.where(np.isnan(scores), -np.inf, scores)
        return pairs[best_of_runs(pairs.rows, scores, items.alphabetical[pairs.partners], self.per_item)]

    def _directed(self, items: FrequentItems, pairs: Pairs, mirrored: bool) -> Pairs:
        if not (mirrored or items.timing.directed):
            pairs = Pairs.concatenate([pairs, pairs.swapped()])
        return self._allowed(items, pairs)

    def _allowed(self, items: FrequentItems, pairs: Pairs) -> Pairs:
        return pairs[self.rulebook.value.of(items).allow(pairs.rows, pairs.partners)] if self.rulebook else pairs

    def _rules(self, items: FrequentItems, pairs: Pairs) -> Pairs:
        if self.min_confidence is not None:
            pairs = pairs[table_of(items, pairs).confidence_reaches(self.min_confidence)]
        if self.min_lift is not None:
            pairs = pairs[table_of(items, pairs).lift_reaches(self.min_lift)]
        return pairs
