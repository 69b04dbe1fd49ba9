"""What is done to the rows between a reader and the layout: `--fill-down`, and then `--where`."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.backends.base import Backend, Data
from freqpairs.io.cleaning import Cleaning
from freqpairs.io.cluster import cluster_of
from freqpairs.io.columns import Wanted, loosely
from freqpairs.io.layouts.fill_down import REPEATED_KEYS, filled_down, first_row_signs, key_signs
from freqpairs.io.tables import Part, Tables, in_blocks
from freqpairs.options import Options
from freqpairs.stages.rows import Counters

if TYPE_CHECKING:
    from freqpairs.conditions.condition import Condition
    from freqpairs.conditions.filter import Filter

# This counts the rows that `--where` or the period left out.
FILTERED = "filtered_rows"


def condition_of(options: Options) -> "Condition | None":
    if not options.where:
        return None
    from freqpairs.conditions.condition import Condition  # parsing SQL takes a while to load

    return Condition(options.where)


class Where(NamedTuple):
    """A condition, bound to the columns of an input."""

    text: str
    columns: Collection[str]
    untyped: Collection[str]  # the columns of text files and of partition folders
    filter: "Filter"

    @classmethod
    def of(
        cls, condition: "Condition", schema: pa.Schema, untyped: Collection[str], options: Options, backend: Backend
    ) -> "Where":
        columns = pa.schema(schema.field(name) for name in condition.columns)
        untyped = set(untyped) & set(condition.columns)
        filter = condition.bind(columns, untyped, Cleaning(is_text=True).values, decimal_comma=options.decimal_comma)
        if filter.needs_spark:
            cluster_of(backend, f"{filter.needs_spark} in --where")
        return cls(condition.text, condition.columns, untyped, filter)

    def apply(self, parts: Data[Part], wanted: Wanted, backend: Backend, block_bytes: int) -> Data[Part]:
        """Keep the rows that meet the condition, and the columns that are not read for it alone."""
        filter = self.filter

        def keep(part: Part) -> Part:
            mask = filter.mask(part.table.select(range(len(wanted.names))))
            table, dropped = wanted.for_layout(part.table), len(mask) - int(np.count_nonzero(mask))
            return Part(table.filter(mask) if dropped else table, part.counters + Counters({FILTERED: dropped}))

        if not filter.needs_spark:
            return parts.map(keep)
        return cluster_of(backend, filter.needs_spark).filter_rows(parts, self, wanted, block_bytes)


def needed(wanted: Wanted, condition: "Condition | None", options: Options) -> Wanted:
    """The columns to read: the layout's, and then those that only `--where` and `--fill-down` look at."""
    in_condition = condition.columns if condition else ()
    known = set(map(loosely, (*wanted.names, *in_condition)))
    return wanted.with_filters([*in_condition, *(name for name in options.fill_down if loosely(name) not in known)])


@dataclass(frozen=True)
class RowFilters:
    wanted: Wanted
    keys: tuple[str, ...]
    fill_down: tuple[str, ...]
    watched: tuple[str, ...]  # for being filled only on each basket's first row
    cleaning: Cleaning
    where: Where | None

    @classmethod
    def of(
        cls, wanted: Wanted, schema: pa.Schema, where: Where | None, options: Options, *, is_text: bool
    ) -> "RowFilters":
        keys, to_fill = options.basket_col, set(map(loosely, options.fill_down))
        fill_down = tuple(name for name in wanted.names if loosely(name) in to_fill)
        not_watched = to_fill | {loosely(name) for name in (*keys, options.item_col or "")}
        watched = [
            field.name
            for field in schema
            if loosely(field.name) not in not_watched and not pa.types.is_nested(field.type)
        ]
        return cls(wanted, keys, fill_down, tuple(watched if keys else ()), Cleaning(is_text), where)

    def filled(self, parts: Iterable[Part], block_bytes: int) -> Iterable[Part]:
        """For the tables of one file, in order."""
        if not self.fill_down:
            return parts
        return filled_down(in_blocks(parts, block_bytes), self.fill_down, self.keys, self.cleaning)

    def sift(self, tables: Tables, backend: Backend, block_bytes: int) -> Tables:
        parts = tables.parts.map_partitions(lambda parts: self._watch(in_blocks(parts, block_bytes, self.wanted.coded)))
        if self.where:
            parts = self.where.apply(parts, self.wanted, backend, block_bytes)
        elif self.wanted.for_filters:
            parts = parts.map(lambda part: part._replace(table=self.wanted.for_layout(part.table)))
        schema = pa.schema(field for field in tables.schema if field.name not in self.wanted.for_filters)
        return Tables(parts, schema, tables.nbytes)

    def _watch(self, parts: Iterable[Part]) -> Iterator[Part]:
        watched, keys = self.watched, self.keys
        for table, counters in parts:
            if keys:
                counters = counters + key_signs(table, keys, self.cleaning)
                keys = () if counters[REPEATED_KEYS] else keys
            counters = sum((first_row_signs(table, name, self.keys, self.cleaning) for name in watched), counters)
            watched = tuple(name for name in watched if not counters["later rows", name])
            yield Part(table, counters)
