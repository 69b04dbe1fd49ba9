"""What is done to the rows between a reader and the layout: unnesting, `--fill-down`, and then `--where`."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.backends.base import Backend, Data
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.cluster import cluster_of
from freqpairs.io.columns import Wanted, loosely
from freqpairs.io.layouts.fill_down import REPEATED_KEYS, filled_down, first_row_signs, key_signs
from freqpairs.io.tables import Part, Tables, flat, in_blocks
from freqpairs.io.unnesting import Unnesting
from freqpairs.kernels.jit import Array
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
    from freqpairs.conditions.condition import Condition  # The parser of SQL takes a while to load.

    return Condition(options.where)


class Where(NamedTuple):
    """A condition, bound to the columns of an input."""

    text: str
    columns: Collection[str]
    untyped: Collection[str]  # the columns of text files and of partition folders
    filter: "Filter"
    paths: tuple[tuple[str, ...], ...]  # each column that it names, with the fields that it names in it
    rejects: "Filter | None"  # for a run with keys, marks the rows where the condition is false, and not just null

    @classmethod
    def of(
        cls, condition: "Condition", schema: pa.Schema, untyped: Collection[str], options: Options, backend: Backend
    ) -> "Where":
        if unnesting := Unnesting.of(schema, options, condition.paths):
            schema = unnesting.schema(schema)
        columns = pa.schema(schema.field(name) for name in condition.columns)
        untyped = set(untyped) & set(condition.columns)

        def bound(condition: "Condition") -> "Filter":
            return condition.bind(columns, untyped, Cleaning(is_text=True).values, decimal_comma=options.decimal_comma)

        filter = bound(condition)
        testable: Condition | None = condition
        if filter.needs_spark:
            cluster_of(backend, f"{filter.needs_spark} in --where")
            # The tasks cannot evaluate all of it, but may well do so for the terms about the keys.
            testable, _ = condition.split(lambda name: loosely(name) in map(loosely, options.basket_col))
        rejects = bound(testable.negated()) if testable and options.basket_col else None
        if rejects and rejects.needs_spark:
            rejects = None
        return cls(condition.text, condition.columns, untyped, filter, condition.paths, rejects)

    def apply(self, parts: Data[Part], wanted: Wanted, backend: Backend, block_bytes: int) -> Data[Part]:
        """Keep the rows that meet the condition, and the columns that are not read for it alone."""
        filter = self.filter

        def keep(part: Part) -> Part:
            mask = filter.mask(part.table.select(range(len(wanted.names))))
            table = wanted.for_layout(part.table)
            dropped = len(mask) - int(np.count_nonzero(mask))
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
    """A reader passes each file's tables through `filled`, and then all of them through `sift`."""

    wanted: Wanted
    item: str | None
    keys: tuple[str, ...]
    fill_down: tuple[str, ...]
    watched: tuple[str, ...]  # the columns that are watched for being filled only on each basket's first row
    cleaning: Cleaning
    where: Where | None
    unnesting: Unnesting | None

    @classmethod
    def of(
        cls, wanted: Wanted, schema: pa.Schema, where: Where | None, options: Options, *, is_text: bool
    ) -> "RowFilters":
        to_fill = set(map(loosely, options.fill_down))
        not_watched = to_fill | {loosely(name) for name in (*options.basket_col, options.item_col or "")}
        watched = [
            field.name
            for field in schema
            if loosely(field.name) not in not_watched and not pa.types.is_nested(field.type)
        ]
        return cls(
            wanted=wanted,
            item=options.item_col,
            keys=options.basket_col,
            fill_down=tuple(name for name in wanted.names if loosely(name) in to_fill),
            watched=tuple(watched),
            cleaning=Cleaning(is_text),
            where=where,
            unnesting=Unnesting.of(schema, options, where.paths if where else ()),
        )

    def filled(self, parts: Iterable[Part], block_bytes: int) -> Iterable[Part]:
        """Apply `--fill-down` to the tables of one file, which come in order."""
        if not self.fill_down:
            return parts
        blocks = in_blocks(parts, block_bytes)
        if self.unnesting:  # A key, or a column to fill, may be a field of the elements.
            blocks = map(self.unnesting.part, blocks)
        return filled_down(blocks, self.fill_down, self.keys, self.cleaning)

    def sift(self, tables: Tables, backend: Backend, block_bytes: int) -> Tables:
        """Make blocks of the tables, and keep the rows and the columns that the layout is to see."""
        parts = tables.parts.map_partitions(lambda parts: in_blocks(parts, block_bytes, self.wanted.coded))
        schema = tables.schema
        if not self.unnesting:
            if self.keys:
                parts = parts.map_partitions(self._with_signs_of_unfilled_columns)
            parts = self._filtered(parts, backend, block_bytes)
        else:
            schema = self.unnesting.schema(schema)
            # No block is cut or joined from here on, so the elements of one row stay together.
            if self.fill_down:  # `filled` has unnested them.
                parts = self._filtered(parts, backend, block_bytes)
            elif self.unnesting.serves_condition:
                parts = self._filtered(parts.map(self.unnesting.part), backend, block_bytes)
            else:
                parts = self._filtered(parts, backend, block_bytes).map(self.unnesting.part)
        schema = pa.schema(field for field in schema if field.name not in self.wanted.for_filters)
        return Tables(parts, schema, tables.nbytes)

    def _filtered(self, parts: Data[Part], backend: Backend, block_bytes: int) -> Data[Part]:
        if self.where:
            return self.where.apply(parts, self.wanted, backend, block_bytes)
        if self.wanted.for_filters:
            return parts.map(lambda part: part._replace(table=self.wanted.for_layout(part.table)))
        return parts

    def _with_signs_of_unfilled_columns(self, parts: Iterable[Part]) -> Iterator[Part]:
        """Count the signs that `--fill-down` is needed. A column is not looked at again once it has been cleared."""
        watched = self.watched
        watches_keys = True
        for table, counters in parts:
            if watches_keys:
                counters = counters + key_signs(table, self.keys, self.cleaning, self._would_count)
                watches_keys = not counters[REPEATED_KEYS]
            for name in watched:
                counters = counters + first_row_signs(table, name, self.keys, self.cleaning)
            watched = tuple(name for name in watched if not counters["later rows", name])
            yield Part(table, counters)

    def _would_count(self, table: pa.Table) -> Array:
        """Mark the rows that have an item, and that the condition does not rule out by the values that they have."""
        named = table.select(range(len(self.wanted.names)))
        would_count = np.ones(len(table), bool)
        if self.item:
            would_count &= as_mask(self.cleaning.values(flat(named[self.item])).is_valid())
        if self.where and self.where.rejects:
            would_count &= ~self.where.rejects.mask(named)
        return would_count
