"""The lists of `recommend` as numbers, few enough bytes to go to every task."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.analysis.nesting import unnested
from freqpairs.io.cleaning import as_mask
from freqpairs.io.tables import encoded, flat
from freqpairs.kernels.carts import FILLER
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array
from freqpairs.stages.result_rows import ResultRows
from freqpairs.stages.sorting import order_by, places
from freqpairs.summary import Summary


class _Packed(NamedTuple):
    """A table of lists, with each item and label once."""

    items: pa.Array
    labels: pa.Array
    segments: pa.Array
    rows: Array
    partners: Array
    segment_of: Array
    scores: Array


@dataclass(frozen=True)
class ListIndex:
    items: pa.Array  # in sorted order
    labels: pa.Array | None
    segment_col: str | None
    segments: pa.Array
    ignore_case: bool
    owners: Array  # of each list, in order: its segment times the number of items, plus its item
    offsets: Array  # with an empty list at the end
    partners: Array
    scores: Array

    @classmethod
    def of(cls, rows: ResultRows, summary: Summary) -> "ListIndex":
        segment_col = None if summary.segments is None else rows.schema.names[0]
        pack = partial(_packed, segment_col, bool(summary.options.get("fill")))
        with rows.backend.stage("read lists", quiet=True):
            parts = [pack(rows.schema.empty_table()), *rows.tables.map(pack).collect()]
        items, firsts, item_codes = _merged([part.items for part in parts])
        segments, _, segment_codes = _merged([part.segments for part in parts])
        owners = np.concatenate(
            [
                of_segment[part.segment_of] * len(items) + of_item[part.rows]
                for part, of_item, of_segment in zip(parts, item_codes, segment_codes, strict=True)
            ]
        )
        order = order_by([owners])
        partners = np.concatenate([codes[part.partners] for part, codes in zip(parts, item_codes, strict=True)])
        owners, partners = owners[order], partners.astype(np.uint32)[order]
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        scores = np.concatenate([part.scores for part in parts])[order]
        # An infinite score would drown all others in a sum.
        highest = scores.max(initial=0, where=scores < np.inf) or 1.0
        labels = pa.concat_arrays([part.labels for part in parts]).take(firsts)
        return cls(
            items,
            labels if "item_label" in rows.schema.names else None,
            segment_col,
            segments,
            bool(summary.options.get("ignore_case")),
            owners[starts],
            np.append(starts, [len(owners)] * 2),
            partners,
            np.minimum(scores, highest),
        )

    def numbers(self, segments: Array, items: Array) -> Array:
        """The list of each item in its segment, or else the empty one."""
        wanted = segments * len(self.items) + items
        found = np.searchsorted(self.owners, wanted)
        is_there = self.owners[np.minimum(found, len(self.owners) - 1)] == wanted
        return np.where(is_there, found, len(self.owners))


def _packed(segment_col: str | None, is_filled: bool, table: pa.Table) -> _Packed:
    def both(one: str, other: str) -> pa.ChunkedArray:
        return pa.chunked_array([*table[one].chunks, *table[other].chunks], table[one].type)

    table = unnested(table)
    ends = flat(both("item", "partner"))
    codes, firsts = encode(ends)
    is_labelled = "partner_label" in table.column_names
    labels = flat(both("item_label", "partner_label").take(firsts)) if is_labelled else pa.nulls(len(firsts))
    no_segment = np.zeros(len(table), np.uint8), pa.array([0])
    segment_of, segments = encoded(table[segment_col]) if segment_col else no_segment
    scores = np.asarray(table["score"].fill_null(0))
    if is_filled:
        scores = np.where(as_mask(flat(pc.equal(table["source"], "pair"))), scores, FILLER * np.asarray(table["rank"]))
    return _Packed(ends.take(firsts), labels, segments, codes[: len(table)], codes[len(table) :], segment_of, scores)


def _merged(parts: list[pa.Array]) -> tuple[pa.Array, Array, list[Array]]:
    """The distinct values in sorted order, where each first comes, and the places of each part's values among them."""
    values = pa.concat_arrays(parts)
    codes, firsts = encode(values)
    place_of = places(values.take(firsts))
    firsts = firsts[np.argsort(place_of)]
    return values.take(firsts), firsts, np.split(place_of[codes], np.cumsum(list(map(len, parts)))[:-1])
