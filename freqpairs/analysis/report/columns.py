"""What the columns of a result mean to the report."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.analysis.columns import ITEM_COLUMNS, PAIR_ITEMS
from freqpairs.io.tables import flat
from freqpairs.kernels.encoding import hash_rows
from freqpairs.kernels.jit import Array
from freqpairs.summary import Summary

_ITEM_COUNTS = ("count_a", "count_b"), ("antecedent_count", "consequent_count")


@dataclass(frozen=True)
class Roles:
    ends: tuple[str, str]
    segment: str | None
    mutual: bool  # whether a row also makes its first item a partner of its second
    numbers: tuple[str, ...]

    @classmethod
    def of(cls, schema: pa.Schema, summary: Summary) -> "Roles":
        segment = None if summary.segments is None else schema.names[0]
        ends = next(names for names in ITEM_COLUMNS if set(names) <= set(schema.names))
        named = {segment, "baskets", *ends, *(f"{end}_label" for end in ends)}
        return cls(ends, segment, ends == PAIR_ITEMS, tuple(name for name in schema.names if name not in named))

    @property
    def item_counts(self) -> tuple[str, str] | None:
        return next((names for names in _ITEM_COUNTS if names[0] in self.numbers), None)

    @property
    def item_orders(self) -> list[str]:
        """What makes a partner one of an item's best. Among those, confidence is in the order of the count."""
        return ["rank"] if "rank" in self.numbers else [name for name in ("pair_count", "lift") if name in self.numbers]

    @property
    def segment_orders(self) -> list[str]:
        """What makes a row one of a segment's strongest. Among those, support is in the order of the count."""
        others = "rank", "source", "support", *(self.item_counts or ())
        return [name for name in self.numbers if name not in others] + ["excess"] * ("lift" in self.item_orders)

    def keys(self, table: pa.Table, *items: str) -> Array:
        """A number for each row's segment, or for an item in it. Long names then cost no more than short ones."""
        columns = [flat(table[name]) for name in items]
        if self.segment:
            segments = flat(table[self.segment])
            columns += [segments, segments.is_valid().cast(pa.uint8())]  # null hashes as zero or empty text does
        return hash_rows(columns) if columns else np.zeros(len(table), np.uint64)


def numbers(table: pa.Table, name: str) -> Array:
    """A column as floats, with NaN for null. `source` is 1 for a filled row, and `excess` is baskets beyond chance."""
    if name == "excess":
        return numbers(table, "pair_count") * (1 - 1 / numbers(table, "lift"))
    column = pc.equal(table[name], "popular") if name == "source" else table[name]
    return np.asarray(flat(column).cast(pa.float64(), safe=False).fill_null(np.nan))
