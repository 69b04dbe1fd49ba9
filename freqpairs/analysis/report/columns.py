"""Tells from the columns of a result what each of them means to the report."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.analysis.columns import ITEM_COLUMNS, PAIR_ITEMS
from freqpairs.io.tables import flat
from freqpairs.kernels.encoding import hash_rows
from freqpairs.kernels.jit import Array
from freqpairs.measures import MEASURES
from freqpairs.summary import Summary

_ITEM_COUNT_COLUMNS = ("count_a", "count_b"), ("antecedent_count", "consequent_count")
# An order is the name of a column, for its best rows first. With this before the name, it is the other way round.
REVERSED = "-"
_RISES = "change", "association_change"
_FALLS = tuple(REVERSED + name for name in _RISES)


@dataclass(frozen=True)
class ColumnRoles:
    """Which columns of a result hold its two items, its segment and its numbers."""

    items: tuple[str, str]
    segment: str | None
    numbers: tuple[str, ...]

    @classmethod
    def of(cls, schema: pa.Schema, summary: Summary) -> "ColumnRoles":
        segment = None if summary.segments is None else schema.names[0]
        items = next(names for names in ITEM_COLUMNS if set(names) <= set(schema.names))
        not_numbers = {segment, "baskets", *items, *(f"{item}_label" for item in items)}
        return cls(items, segment, tuple(name for name in schema.names if name not in not_numbers))

    @property
    def is_symmetric(self) -> bool:
        """Whether a row stands for its pair both ways round, so that each of its items is a partner of the other."""
        return self.items == PAIR_ITEMS

    @property
    def is_comparison(self) -> bool:
        """Whether a row has its pair's numbers on two sides, and how they differ."""
        return "change" in self.numbers

    @property
    def pair_count(self) -> str:
        """The column that says how common a pair is."""
        return "pair_count_focus" if self.is_comparison else "pair_count"

    @property
    def lists_per_row(self) -> int:
        """The number of items whose lists of partners a row is in."""
        return 2 if self.is_symmetric else 1

    @property
    def item_counts(self) -> tuple[str, str] | None:
        """The columns with the two items' own counts, if the result has them."""
        return next((names for names in _ITEM_COUNT_COLUMNS if names[0] in self.numbers), None)

    @property
    def item_orders(self) -> list[str]:
        """The orders in which the page holds an item's best partners. Confidence sorts them as the count does."""
        if "rank" in self.numbers:
            return ["rank"]
        if self.is_comparison:
            return [*_RISES, *_FALLS]
        return [name for name in ("pair_count", "lift", "pair_value", "attached_value") if name in self.numbers]

    @property
    def segment_orders(self) -> list[str]:
        """The orders in which the page holds a segment's strongest rows. Support sorts them as the count does."""
        not_orders = "rank", "source", "support", "support_base", "support_focus", *(self.item_counts or ())
        orders = [name for name in self.numbers if name not in not_orders]
        if "lift" in self.item_orders:
            orders.append("excess")
        if self.is_comparison:
            orders.extend(_FALLS)
        return orders

    def keys(self, table: pa.Table, *item_columns: str) -> Array:
        """Hash each row's segment together with these columns. Long names then cost no more than short ones."""
        columns = [flat(table[name]) for name in item_columns]
        if self.segment:
            segments = flat(table[self.segment])
            # A null has the same hash as zero or empty text, so a second column tells them apart.
            columns += [segments, segments.is_valid().cast(pa.uint8())]
        return hash_rows(columns) if columns else np.zeros(len(table), np.uint64)


def low_is_best(column: str) -> bool:
    """Whether the lowest values of a column are those of the best rows."""
    measure = MEASURES.get(column.removesuffix("_base").removesuffix("_focus"))
    return column == "rank" or (measure is not None and measure.lower_is_stronger)


def as_floats(table: pa.Table, name: str) -> Array:
    """Return a column as floats, with NaN for null.

    `source` becomes 1 for a filled partner and 0 for any other. `excess` is no column of the result: it is a pair's
    count minus the count that would give it a lift of 1.
    """
    if name == "excess":
        return as_floats(table, "pair_count") * (1 - 1 / as_floats(table, "lift"))
    column = pc.equal(table[name], "popular") if name == "source" else table[name]
    return np.asarray(flat(column).cast(pa.float64(), safe=False).fill_null(np.nan))
