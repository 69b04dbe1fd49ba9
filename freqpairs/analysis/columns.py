"""The columns of each command's result, from pairs of ranks."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from freqpairs.analysis.measures import DIRECTED
from freqpairs.analysis.selection import table_of
from freqpairs.errors import UsageError, excerpt
from freqpairs.kernels.jit import Array
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.pairs import Pairs

ITEM_COLUMNS = {
    "mine": ("item_a", "item_b"),
    "rules": ("antecedent", "consequent"),
    "recommend": ("item", "partner"),
}
SortKeys = list[tuple[str, str]]


@dataclass(frozen=True)
class Columns:
    command: str
    measures: tuple[str, ...]
    rank_by: str
    segment: str | None

    @property
    def order(self) -> SortKeys:
        """How the result is sorted, wherever it is."""
        one, other = ((name, "ascending") for name in ITEM_COLUMNS[self.command])
        within = (
            [one, ("rank", "ascending")] if self.command == "recommend" else [("pair_count", "descending"), one, other]
        )
        return [(self.segment, "ascending"), *within] if self.segment else within

    def pairs(self, items: FrequentItems, labels: pa.Array | None, pairs: Pairs) -> pa.Table:
        if self.command == "mine":
            pairs = pairs.turned(items.alphabetical[pairs.rows] > items.alphabetical[pairs.partners])
        table = table_of(items, pairs)
        one, other = ITEM_COLUMNS[self.command]
        columns = _item(one, items, labels, pairs.rows)
        if self.command == "recommend":
            positions = np.arange(len(pairs))
            opens_list = np.diff(pairs.rows.astype(np.int64), prepend=-1) != 0
            columns["rank"] = positions + 1 - np.maximum.accumulate(positions * opens_list)
        columns |= _item(other, items, labels, pairs.partners)
        columns["pair_count"] = pairs.counts.astype(np.int64)
        if self.command == "recommend":
            columns["score"], measures = table.measure(self.rank_by), self.measures
        else:
            names = ("count_a", "count_b") if self.command == "mine" else ("antecedent_count", "consequent_count")
            columns |= zip(names, (items.counts[pairs.rows], items.counts[pairs.partners]), strict=True)
            measures = "support", "confidence", "lift", *self.measures
        for name in measures:
            if self.command == "mine" and name in DIRECTED:
                columns |= {f"{name}_ab": table.measure(name), f"{name}_ba": table.reversed().measure(name)}
            else:
                columns[name] = table.measure(name)
        return self._with_segment(columns, items, pairs.rows)

    def items(self, items: FrequentItems, labels: pa.Array | None, ranks: Array) -> pa.Table:
        counts = items.counts[ranks]
        supports = counts / items.baskets[items.segment_of[ranks]]
        return self._with_segment(
            _item("item", items, labels, ranks) | {"item_count": counts, "support": supports}, items, ranks
        )

    def _with_segment(self, columns: dict[str, pa.Array | Array], items: FrequentItems, ranks: Array) -> pa.Table:
        if self.segment and items.segments is not None:
            if self.segment.lower() in (*columns, "baskets"):
                raise UsageError(f"the result has its own column {excerpt(self.segment)}. Rename the --segment-col")
            segments = items.segment_of[ranks]
            columns = {self.segment: items.segments.take(segments), **columns, "baskets": items.baskets[segments]}
        return pa.table({name: _with_nulls(column) for name, column in columns.items()})


def _item(name: str, items: FrequentItems, labels: pa.Array | None, ranks: Array) -> dict[str, pa.Array | Array]:
    return {name: items.items.take(ranks)} | ({} if labels is None else {f"{name}_label": labels.take(ranks)})


def _with_nulls(column: pa.Array | Array) -> pa.Array | Array:
    """A measure that is 0/0 is null, not NaN, which Spark would sort above every number."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and (undefined := np.isnan(column)).any():
        return pa.array(column, mask=undefined)
    return column
