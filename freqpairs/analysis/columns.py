"""The columns of each command's result, from pairs of ranks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from freqpairs.analysis.nesting import nested
from freqpairs.analysis.selection import list_starts, table_of
from freqpairs.arrays import text_lengths
from freqpairs.backends.base import Backend, Data, Shared
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.columns import require_column
from freqpairs.kernels.jit import Array, offsets_of
from freqpairs.measures.contingency import DIRECTED
from freqpairs.options import Options
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.result_rows import ResultRows, SortKeys
from freqpairs.stages.rows import runs_within
from freqpairs.stages.sorted_pairs import sorted_pairs
from freqpairs.stages.sorting import places_in_runs
from freqpairs.stages.tuning import Tuning

ITEM_COLUMNS = {
    "mine": ("item_a", "item_b"),
    "rules": ("antecedent", "consequent"),
    "recommend": ("item", "partner"),
}
# The numbers of a row, with what is needed to work them out.
ROW_BYTES = 64
THRESHOLDS = pa.schema(
    {"min_count": "int64", "min_support": "float64", "frequent_items": "int64", "pairs": "int64", "work": "int64"}
)
THRESHOLDS_ORDER = [("min_count", "descending")]
SCORES = {"ranking": "string", "hit_rate": "float64", "recall": "float64", "coverage": "float64"}
BEST_SELLERS = "best_sellers"


@dataclass(frozen=True)
class ResultColumns:
    command: str
    measures: tuple[str, ...]
    rank_by: str
    segment: str | None
    labelled: bool
    filled: bool
    nested: bool
    with_lift: bool

    @classmethod
    def of(cls, command: str, options: Options) -> "ResultColumns":
        segment, is_labelled = options.segment_col, options.labels is not None
        shape = is_labelled, bool(options.fill), options.nested, not options.pairs_need_times
        columns = cls(command, options.measures, options.rankings[0], segment, *shape)
        forms = (replace(columns, segment=None, nested=form).schema.names for form in (False, options.nested))
        if segment and segment.lower() in chain(["baskets"], ["scored_baskets"] * (command == "evaluate"), *forms):
            raise UsageError(f"the result has its own column {excerpt(segment)}. Rename the --segment-col")
        return columns

    @property
    def schema(self) -> pa.Schema:
        """For items and segments that are text."""
        if self.command == "evaluate":
            sizes = {"baskets": "int64", "scored_baskets": "int64"}
            return pa.schema({self.segment: "string"} | SCORES | sizes if self.segment else SCORES)
        none, text = np.zeros(0, np.int64), pa.nulls(0, pa.string())
        items = FrequentItems(text, none, none, none, none, text if self.segment else None, none, none)
        return self._table(items, text.dictionary_encode() if self.labelled else None, Pairs.none(), none).schema

    @property
    def order(self) -> SortKeys:
        """How the result is sorted, wherever it is."""
        ends = [(name, "ascending") for name in ITEM_COLUMNS.get(self.command, ["ranking"])]
        within = [("hit_rate" if self.command == "evaluate" else "pair_count", "descending"), *ends]
        if self.command == "recommend":
            within = ends[:1] if self.nested else [ends[0], ("rank", "ascending")]
        return [(self.segment, "ascending"), *within] if self.segment else within

    def row_count(self, pairs: Pairs) -> int:
        return len(list_starts(pairs)) if self.nested else len(pairs)

    def rows(
        self,
        backend: Backend,
        pairs: Data[Pairs],
        count: int,
        items: Shared[FrequentItems],
        labels: Shared[pa.Array | None],
        tuning: Tuning,
    ) -> ResultRows:
        def tables(batch: Pairs) -> Iterator[pa.Table]:
            return self._tables(items.value, labels.value, batch, tuning.table_bytes)

        def in_order() -> Iterator[pa.Table]:
            for batch in sorted_pairs(pairs, count, lambda batch: self._keys(items.value, batch), tuning.task_bytes):
                yield from tables(batch)

        return ResultRows(
            backend, pairs.flat_map(tables), next(tables(Pairs.none())).schema, count, self.order, in_order
        )

    def _keys(self, items: FrequentItems, pairs: Pairs) -> list[Array]:
        """`order` in numbers. A list of recommendations is together and in order already."""
        segments, one, other = (
            items.segment_of[pairs.rows],
            items.alphabetical[pairs.rows],
            items.alphabetical[pairs.partners],
        )
        if self.command == "recommend":
            return [segments, one]
        ends = (np.minimum(one, other), np.maximum(one, other)) if self.command == "mine" else (one, other)
        return [segments, -pairs.counts.astype(np.int64), *ends]

    def _tables(self, items: FrequentItems, labels: pa.Array | None, pairs: Pairs, nbytes: int) -> Iterator[pa.Table]:
        """In tables of about `nbytes`, however long the texts are. There is always one."""
        places = places_in_runs(pairs.rows) + 1 if self.command == "recommend" else np.arange(len(pairs))
        cuts = np.append(list_starts(pairs), len(pairs)) if self.nested else np.arange(len(pairs) + 1)
        sizes = np.full(len(pairs), ROW_BYTES + 8 * len(self.measures))
        for ranks in (pairs.rows, pairs.partners):
            sizes += text_lengths(items.items, ranks)
            if labels is not None:
                sizes += text_lengths(labels.dictionary, np.asarray(labels.indices)[ranks])
        if items.segments is not None:
            sizes += text_lengths(items.segments, items.segment_of[pairs.rows])
        for start, stop in runs_within(offsets_of(sizes)[cuts], nbytes):
            part = slice(cuts[start], cuts[stop])
            yield self._table(items, labels, pairs[part], places[part])

    def _table(self, items: FrequentItems, labels: pa.Array | None, pairs: Pairs, places: Array) -> pa.Table:
        if self.command == "mine":
            pairs = pairs.turned(items.alphabetical[pairs.rows] > items.alphabetical[pairs.partners])
        table = table_of(items, pairs)
        one, other = ITEM_COLUMNS[self.command]
        columns = _item(one, items, labels, pairs.rows)
        if self.command == "recommend":
            columns["rank"] = places
        columns |= _item(other, items, labels, pairs.partners)
        columns["pair_count"] = pairs.counts.astype(np.int64)
        if self.command == "recommend":
            columns["score"], measures = table.measure(self.rank_by), self.measures
        else:
            names = ("count_a", "count_b") if self.command == "mine" else ("antecedent_count", "consequent_count")
            counts = items.antecedent_counts[pairs.rows], items.consequent_counts[pairs.partners]
            columns |= zip(names, counts, strict=True)
            measures = "support", "confidence", *["lift"] * self.with_lift, *self.measures
        for name in measures:
            if self.command == "mine" and name in DIRECTED:
                columns |= {f"{name}_ab": table.measure(name), f"{name}_ba": table.reversed().measure(name)}
            else:
                columns[name] = table.measure(name)
        if self.filled:
            is_popular = pairs.counts == 0
            for name in ("pair_count", "score", *measures):
                columns[name] = pa.array(columns[name], mask=is_popular | np.isnan(columns[name]))
            columns["source"] = pa.array(["pair", "popular"]).take(is_popular.astype(np.int8))
        rows = self._with_segment(columns, items, pairs.rows)
        return nested(rows, has_segments=bool(self.segment)) if self.nested else rows

    def items(self, items: FrequentItems, labels: pa.Array | None, ranks: Array) -> pa.Table:
        counts = items.counts[ranks]
        supports = counts / items.baskets[items.segment_of[ranks]]
        return self._with_segment(
            _item("item", items, labels, ranks) | {"item_count": counts, "support": supports}, items, ranks
        )

    def _with_segment(self, columns: dict[str, pa.Array | Array], items: FrequentItems, ranks: Array) -> pa.Table:
        named = list(columns.items())
        if self.segment and items.segments is not None:
            segments = items.segment_of[ranks]
            named = [(self.segment, items.segments.take(segments)), *named, ("baskets", items.baskets[segments])]
        return pa.table([_with_nulls(column) for _, column in named], [name for name, _ in named])


def sort_keys(sort_by: str | None, schema: pa.Schema, usual: SortKeys) -> SortKeys:
    """`--sort-by`, with the usual order to break ties.

    >>> sort_keys("Lift", pa.schema({"item_a": "string", "lift": "double"}), [("item_a", "ascending")])
    [('lift', 'descending'), ('item_a', 'ascending')]
    """
    if sort_by is None:
        return usual
    names = schema.names
    name, _, way = sort_by.rpartition(":") if sort_by.endswith((":asc", ":desc")) else (sort_by, "", "")
    name = names[require_column(name, names, "--sort-by: the result")]
    if pa.types.is_list(schema.field(name).type):
        raise UsageError(f"--sort-by cannot sort by {excerpt(name)}, as --nested makes it an array")
    is_item = any(name.removesuffix("_label") in ends for ends in ITEM_COLUMNS.values())
    is_name = is_item or name in ("rank", "ranking", names[0])
    return [(name, f"{way or ('asc' if is_name else 'desc')}ending"), *(key for key in usual if key[0] != name)]


def _item(name: str, items: FrequentItems, labels: pa.Array | None, ranks: Array) -> dict[str, pa.Array | Array]:
    named = {} if labels is None else {f"{name}_label": labels.take(ranks).dictionary_decode()}
    return {name: items.items.take(ranks)} | named


def _with_nulls(column: pa.Array | Array) -> pa.Array | Array:
    """A measure that is 0/0 is null, not NaN, which Spark would sort above every number."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and (undefined := np.isnan(column)).any():
        return pa.array(column, mask=undefined)
    return column
