"""The columns of a result, and how pairs of ranks become its tables."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from freqpairs.analysis import nesting
from freqpairs.analysis.selection import list_scores, list_starts, table_of
from freqpairs.arrays import text_lengths
from freqpairs.backends.base import Backend, Data, Shared
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.columns import require_column
from freqpairs.kernels.jit import Array, offsets_of
from freqpairs.measures import MEASURES
from freqpairs.measures.contingency import ContingencyTable
from freqpairs.options import Options
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.result_rows import ResultRows, SortKeys
from freqpairs.stages.rows import runs_within
from freqpairs.stages.sorted_pairs import sorted_pairs
from freqpairs.stages.sorting import places_in_runs
from freqpairs.stages.tuning import Tuning

# The names of a row's two items. Those of a pair are in sorted order, and the others lead from the first.
PAIR_ITEMS = "item_a", "item_b"
RULE_ITEMS = "antecedent", "consequent"
LIST_ITEMS = "item", "partner"
ITEM_COLUMNS = PAIR_ITEMS, RULE_ITEMS, LIST_ITEMS
# About what the numbers of a row take, with what is needed to work them out.
ROW_BYTES = 64

NamedColumns = dict[str, pa.Array | Array]


class ResultColumns(Protocol):
    @property
    def schema(self) -> pa.Schema:
        """The columns, as they are where items and segments are text."""

    @property
    def order(self) -> SortKeys:
        """How the result is sorted, wherever it is."""


class FixedColumns(NamedTuple):
    """The columns of a result whose rows are no pairs."""

    schema: pa.Schema
    order: SortKeys


@dataclass(frozen=True)
class ColumnsOfPairs(ABC):
    """The columns of a result that is made from pairs. A subclass says which they are, and how they are sorted."""

    options: Options
    item_names: ClassVar[tuple[str, str]]

    def __post_init__(self) -> None:
        require_free_name(self.options.segment_col, ["baskets", *self._own_names()])

    @property
    def schema(self) -> pa.Schema:
        return next(self._tables(*self._no_rows(), nbytes=1)).schema

    @property
    def order(self) -> SortKeys:
        segment = self.options.segment_col
        return [(segment, "ascending"), *self._order_in_segment()] if segment else self._order_in_segment()

    def row_count(self, pairs: Pairs) -> int:
        return len(pairs)

    def rows(
        self,
        backend: Backend,
        pairs: Data[Pairs],
        pair_count: int,
        items: Shared[FrequentItems],
        labels: Shared[pa.Array | None],
        tuning: Tuning,
    ) -> ResultRows:
        def tables(batch: Pairs) -> Iterator[pa.Table]:
            return self._tables(items.value, labels.value, batch, tuning.table_bytes)

        def sort_keys(batch: Pairs) -> list[Array]:
            return [items.value.segment_of[batch.rows], *self._sort_keys(items.value, batch)]

        def in_order() -> Iterator[pa.Table]:
            for batch in sorted_pairs(pairs, pair_count, sort_keys, tuning.task_bytes):
                yield from tables(batch)

        schema = next(tables(Pairs.none())).schema
        return ResultRows(backend, pairs.flat_map(tables), schema, pair_count, self.order, in_order)

    @abstractmethod
    def _columns(self, items: FrequentItems, labels: pa.Array | None, pairs: Pairs) -> NamedColumns:
        """All columns but the segment's."""

    def _order_in_segment(self) -> SortKeys:
        return [("pair_count", "descending"), *((name, "ascending") for name in self.item_names)]

    @abstractmethod
    def _sort_keys(self, items: FrequentItems, pairs: Pairs) -> list[Array]:
        """`_order_in_segment` in numbers, which sort many times faster than the tables would."""

    def _possible_cuts(self, pairs: Pairs) -> Array:
        """The positions at which one table may end and the next begin."""
        return np.arange(len(pairs) + 1)

    def _tables(self, items: FrequentItems, labels: pa.Array | None, pairs: Pairs, nbytes: int) -> Iterator[pa.Table]:
        """The pairs in tables of about `nbytes`, however long the texts are. There is always one."""
        for part in self._parts(items, labels, pairs, nbytes):
            columns = self._columns(items, labels, pairs[part])
            yield _with_segment(columns, items, pairs.rows[part], self.options.segment_col)

    def _parts(self, items: FrequentItems, labels: pa.Array | None, pairs: Pairs, nbytes: int) -> Iterator[slice]:
        sizes = np.full(len(pairs), ROW_BYTES + 8 * len(self.options.added_measures))
        for ranks in (pairs.rows, pairs.partners):
            sizes += text_lengths(items.items, ranks)
            if labels is not None:
                sizes += text_lengths(labels.dictionary, np.asarray(labels.indices)[ranks])
        if items.segments is not None:
            sizes += text_lengths(items.segments, items.segment_of[pairs.rows])
        cuts = self._possible_cuts(pairs)
        for start, stop in runs_within(offsets_of(sizes)[cuts], nbytes):
            yield slice(cuts[start], cuts[stop])

    def _item_columns(self, items: FrequentItems, labels: pa.Array | None, pairs: Pairs) -> NamedColumns:
        first, second = self.item_names
        return _named_item(first, items, labels, pairs.rows) | _named_item(second, items, labels, pairs.partners)

    def _measure_names(self) -> list[str]:
        usual = filter(self.options.suits, ("support", "confidence", "lift"))
        return [*usual, *self.options.added_measures]

    def _own_names(self) -> list[str]:
        return list(self._columns(*self._no_rows()))

    def _no_rows(self) -> tuple[FrequentItems, pa.Array | None, Pairs]:
        numbers, texts = np.zeros(0, np.int64), pa.nulls(0, pa.string())
        segments = texts if self.options.segment_col else None
        items = FrequentItems(texts, numbers, numbers, numbers, numbers, segments, numbers, numbers)
        items = replace(items, marked_counts=numbers, marked_totals=items.totals)
        return items, texts.dictionary_encode() if self.options.labels else None, Pairs.none()


class PairColumns(ColumnsOfPairs):
    """A row for each pair, with its items in sorted order."""

    item_names = PAIR_ITEMS

    def _columns(self, items: FrequentItems, labels: pa.Array | None, pairs: Pairs) -> NamedColumns:
        pairs = pairs.turned(items.alphabetical[pairs.rows] > items.alphabetical[pairs.partners])
        columns = self._item_columns(items, labels, pairs)
        columns["pair_count"] = pairs.counts.astype(np.int64)
        columns["count_a"] = items.antecedent_counts[pairs.rows]
        columns["count_b"] = items.consequent_counts[pairs.partners]
        return columns | measure_columns(self._measure_names(), table_of(items, pairs))

    def _sort_keys(self, items: FrequentItems, pairs: Pairs) -> list[Array]:
        one, other = items.alphabetical[pairs.rows], items.alphabetical[pairs.partners]
        return [-pairs.counts.astype(np.int64), np.minimum(one, other), np.maximum(one, other)]


class RuleColumns(ColumnsOfPairs):
    """A row for each rule."""

    item_names = RULE_ITEMS

    def _columns(self, items: FrequentItems, labels: pa.Array | None, pairs: Pairs) -> NamedColumns:
        columns = self._item_columns(items, labels, pairs)
        columns["pair_count"] = pairs.counts.astype(np.int64)
        columns["antecedent_count"] = items.antecedent_counts[pairs.rows]
        columns["consequent_count"] = items.consequent_counts[pairs.partners]
        table = table_of(items, pairs)
        return columns | {name: MEASURES[name].of(table) for name in self._measure_names()}

    def _sort_keys(self, items: FrequentItems, pairs: Pairs) -> list[Array]:
        return [-pairs.counts.astype(np.int64), items.alphabetical[pairs.rows], items.alphabetical[pairs.partners]]


@dataclass(frozen=True)
class ListColumns(ColumnsOfPairs):
    """A row for each partner in each list, or if `nested` a row for each list. The pairs come in order of rank."""

    rank_by: str
    filled: bool
    nested: bool
    item_names = LIST_ITEMS

    def row_count(self, pairs: Pairs) -> int:
        return len(list_starts(pairs)) if self.nested else len(pairs)

    def _columns(self, items: FrequentItems, labels: pa.Array | None, pairs: Pairs) -> NamedColumns:
        table = table_of(items, pairs)
        numbers = {"pair_count": pairs.counts.astype(np.int64), "score": list_scores(items, pairs, self.rank_by)}
        numbers |= {name: MEASURES[name].of(table) for name in self.options.added_measures}
        columns = _named_item("item", items, labels, pairs.rows)
        columns["rank"] = None  # This keeps its place, and `_tables` fills it in.
        columns |= _named_item("partner", items, labels, pairs.partners)
        if not self.filled:
            return columns | numbers
        # A partner that only fills up a list has a count of 0.
        is_popular = pairs.counts == 0
        columns |= {name: pa.array(values, mask=is_popular | np.isnan(values)) for name, values in numbers.items()}
        columns["source"] = pa.array(["pair", "popular"]).take(is_popular.astype(np.int8))
        return columns

    def _order_in_segment(self) -> SortKeys:
        return [("item", "ascending")] if self.nested else [("item", "ascending"), ("rank", "ascending")]

    def _sort_keys(self, items: FrequentItems, pairs: Pairs) -> list[Array]:
        """A list is together and in order already, and the sort is stable."""
        return [items.alphabetical[pairs.rows]]

    def _possible_cuts(self, pairs: Pairs) -> Array:
        return np.append(list_starts(pairs), len(pairs)) if self.nested else super()._possible_cuts(pairs)

    def _tables(self, items: FrequentItems, labels: pa.Array | None, pairs: Pairs, nbytes: int) -> Iterator[pa.Table]:
        # A list may go on in the next table, so the ranks are counted before the cut.
        ranks = places_in_runs(pairs.rows) + 1
        for part in self._parts(items, labels, pairs, nbytes):
            columns = self._columns(items, labels, pairs[part]) | {"rank": ranks[part]}
            table = _with_segment(columns, items, pairs.rows[part], self.options.segment_col)
            yield nesting.nested(table, has_segments=bool(self.options.segment_col)) if self.nested else table

    def _own_names(self) -> list[str]:
        names = super()._own_names()
        return [*names, *(nesting.ARRAYS.get(name, name) for name in names)] if self.nested else names


def measure_columns(names: Iterable[str], table: ContingencyTable) -> dict[str, Array]:
    """The measures of pairs whose items are in sorted order. A measure that has a direction gets two columns."""
    columns = {}
    for name in names:
        measure = MEASURES[name]
        if measure.directed:
            columns[f"{name}_ab"] = measure.of(table)
            columns[f"{name}_ba"] = measure.of(table.reversed())
        else:
            columns[name] = measure.of(table)
    return columns


def item_table(items: FrequentItems, labels: pa.Array | None, ranks: Array, segment_column: str | None) -> pa.Table:
    """The items of these ranks, with their counts."""
    counts = items.counts[ranks]
    columns = _named_item("item", items, labels, ranks)
    columns |= {"item_count": counts, "support": counts / items.baskets[items.segment_of[ranks]]}
    return _with_segment(columns, items, ranks, segment_column)


def require_free_name(segment_column: str | None, own_names: Iterable[str]) -> None:
    """The segments' column keeps its name in the result, so no other column may have that."""
    if segment_column and segment_column.lower() in own_names:
        raise UsageError(f"the result has its own column {excerpt(segment_column)}. Rename the --segment-col")


def sort_keys(sort_by: str | None, schema: pa.Schema, usual: SortKeys) -> SortKeys:
    """`--sort-by`, with the usual order to break ties. Names, ranks and p-values rise, and other columns fall.

    >>> sort_keys("Lift", pa.schema({"item_a": "string", "lift": "double"}), [("item_a", "ascending")])
    [('lift', 'descending'), ('item_a', 'ascending')]
    """
    if sort_by is None:
        return usual
    name, direction = sort_by, None
    for suffix, meaning in {":asc": "ascending", ":desc": "descending"}.items():
        if sort_by.endswith(suffix):
            name, direction = sort_by.removesuffix(suffix), meaning
    name = schema.names[require_column(name, schema.names, "--sort-by: the result")]
    if pa.types.is_list(schema.field(name).type):
        raise UsageError(f"--sort-by cannot sort by {excerpt(name)}, as --nested makes it an array")
    if direction is None:
        is_item = any(name.removesuffix("_label") in names for names in ITEM_COLUMNS)
        is_name = is_item or name in ("rank", "ranking", schema.names[0])
        is_weakness = any(name.startswith(each) for each, measure in MEASURES.items() if measure.lower_is_stronger)
        direction = "ascending" if is_name or is_weakness else "descending"
    return [(name, direction), *(key for key in usual if key[0] != name)]


def _named_item(name: str, items: FrequentItems, labels: pa.Array | None, ranks: Array) -> NamedColumns:
    columns: NamedColumns = {name: items.items.take(ranks)}
    if labels is not None:
        columns[f"{name}_label"] = labels.take(ranks).dictionary_decode()
    return columns


def _with_segment(columns: NamedColumns, items: FrequentItems, ranks: Array, segment_column: str | None) -> pa.Table:
    named = list(columns.items())
    if segment_column and items.segments is not None:
        segments = items.segment_of[ranks]
        named = [(segment_column, items.segments.take(segments)), *named, ("baskets", items.baskets[segments])]
    return pa.table([_with_nulls(column) for _, column in named], [name for name, _ in named])


def _with_nulls(column: pa.Array | Array) -> pa.Array | Array:
    """A measure that is 0/0 is null, not NaN, which Spark would sort above every number."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and (undefined := np.isnan(column)).any():
        return pa.array(column, mask=undefined)
    return column
