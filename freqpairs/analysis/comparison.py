"""`compare`: each pair as the base and as the focus see it. The focus is the marked baskets."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from freqpairs.analysis.columns import PAIR_ITEMS, ColumnsOfPairs, NamedColumns, measure_columns
from freqpairs.analysis.selection import PairFilter, table_of
from freqpairs.kernels.jit import Array
from freqpairs.measures import MEASURES
from freqpairs.measures.change import association_change, change
from freqpairs.measures.sums import Sum
from freqpairs.stages.frequent import FrequentItems, Threshold
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.result_rows import LARGEST_FIRST, SortKeys

SIDES = "base", "focus"
# Each sum over all baskets, and the same sum over the focus.
IN_FOCUS = {Sum.ROW_VALUE: Sum.MARKED_ROW_VALUE, Sum.PARTNER_VALUE: Sum.MARKED_PARTNER_VALUE}


class Side(NamedTuple):
    """Items and pairs with the counts of one side, as if its baskets were all that there is."""

    items: FrequentItems
    pairs: Pairs


def sides_of(items: FrequentItems, pairs: Pairs) -> tuple[Side, Side]:
    """The base and the focus."""
    base_items, focus_items = items.sides
    focus_counts = pairs.sum(Sum.MARKED)
    focus_sums = {name: pairs.sum(in_focus) for name, in_focus in IN_FOCUS.items() if name in pairs.sums}
    base_sums = {name: pairs.sum(name) - sums for name, sums in focus_sums.items()}
    base_counts = pairs.counts.astype(np.int64) - focus_counts
    return (
        Side(base_items, Pairs(pairs.rows, pairs.partners, base_counts, sums=base_sums)),
        Side(focus_items, Pairs(pairs.rows, pairs.partners, focus_counts, sums=focus_sums)),
    )


@dataclass(frozen=True)
class EitherSideFilter(PairFilter):
    """Keeps a pair if, on one of the sides, it reaches the threshold and passes the filters."""

    threshold: Threshold = Threshold()
    side_filters: tuple[PairFilter, ...] = ()  # of the base and of the focus

    @classmethod
    def of(cls, pair_filter: PairFilter, threshold: Threshold) -> Self:
        return cls(significant=pair_filter.significant, threshold=threshold, side_filters=(pair_filter, pair_filter))

    def corrected_for(self, frequent: FrequentItems) -> Self:
        """Each side corrects for the pairs that its own frequent items could make."""
        side_filters = tuple(
            side_filter.corrected_for(replace(items, min_counts=self.threshold.counts(items.baskets)))
            for side_filter, items in zip(self.side_filters, frequent.sides, strict=True)
        )
        return replace(self, side_filters=side_filters)

    def passing_either_way(self, items: FrequentItems, pairs: Pairs, *, for_lists: bool = False) -> Pairs:
        passes = np.zeros(len(pairs), bool)
        for side_filter, side in zip(self.side_filters, sides_of(items, pairs), strict=True):
            min_counts = self.threshold.counts(side.items.baskets)
            frequent = np.flatnonzero(side.pairs.counts >= min_counts[items.segment_of[pairs.rows]])
            if side_filter != PairFilter():
                candidates = side.pairs[frequent]
                # The rule from the rarer item is the more confident of the two.
                is_commoner = side.items.counts[candidates.rows] > side.items.counts[candidates.partners]
                frequent = frequent[side_filter.is_strong(side.items, candidates.turned(is_commoner))]
            passes[frequent] = True
        return pairs[passes]


class ComparisonColumns(ColumnsOfPairs):
    """A row for each pair, with its count and measures on both sides, and how they differ."""

    item_names = PAIR_ITEMS

    def _columns(self, items: FrequentItems, labels: pa.Array | None, pairs: Pairs) -> NamedColumns:
        pairs = pairs.turned(items.alphabetical[pairs.rows] > items.alphabetical[pairs.partners])
        sides = sides_of(items, pairs)
        tables = [table_of(*side) for side in sides]
        by_side = []
        for side, table in zip(sides, tables, strict=True):
            # A side that lacks one of the items says nothing of how they go together, but their value there is 0.
            lacks_item = (table.a == 0) | (table.b == 0)
            own = {"pair_count": side.pairs.counts} | measure_columns(["support"], table)
            for name in ("lift", *self.options.added_measures):
                for column, values in measure_columns([name], table).items():
                    own[column] = values if MEASURES[name].needs_values else np.where(lacks_item, np.nan, values)
            by_side.append(own)

        columns = self._item_columns(items, labels, pairs)
        for name in by_side[0]:
            columns |= {f"{name}_{side}": own[name] for side, own in zip(SIDES, by_side, strict=True)}
        return columns | {"change": change(*tables), "association_change": association_change(*tables)}

    def _order_in_segment(self) -> SortKeys:
        return [("change", LARGEST_FIRST), *((name, "ascending") for name in self.item_names)]

    def _sort_keys(self, items: FrequentItems, pairs: Pairs) -> list[Array]:
        changes = change(*(table_of(*side) for side in sides_of(items, pairs)))
        # The bits of floats that are not negative are in the floats' own order. An unknown change comes last.
        sizes = np.where(np.isnan(changes), -1, np.abs(changes).view(np.int64))
        one, other = items.alphabetical[pairs.rows], items.alphabetical[pairs.partners]
        return [-sizes, np.minimum(one, other), np.maximum(one, other)]
