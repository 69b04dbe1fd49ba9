"""The lists of `recommend` as arrays of numbers, which are small enough to be sent to every task."""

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
    """One table of lists, in which each item, label and segment is stored once."""

    items: pa.Array
    labels: pa.Array
    segments: pa.Array
    # These have an entry for each row. The first three are positions in the arrays above.
    item_of: Array
    partners: Array
    segment_of: Array
    scores: Array


@dataclass(frozen=True)
class ListIndex:
    """Finds the partners and scores of an item's list. Items and segments are numbered in their sorted order."""

    items: pa.Array
    labels: pa.Array | None
    segment_col: str | None
    segments: pa.Array
    ignore_case: bool
    # Each list's key is its segment times the number of items, plus its item. The lists are sorted by it.
    keys: Array
    # Each list's rows of `partners` and `scores` start here. An empty list at the end serves the items that have none.
    offsets: Array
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
        keys = np.concatenate(
            [
                of_segment[part.segment_of] * len(items) + of_item[part.item_of]
                for part, of_item, of_segment in zip(parts, item_codes, segment_codes, strict=True)
            ]
        )
        order = order_by([keys])
        partners = np.concatenate([codes[part.partners] for part, codes in zip(parts, item_codes, strict=True)])
        keys, partners = keys[order], partners.astype(np.uint32)[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        scores = np.concatenate([part.scores for part in parts])[order]
        # An infinite score would drown all others in a sum, so it counts as the highest finite one.
        highest = scores.max(initial=0, where=scores < np.inf) or 1.0
        labels = pa.concat_arrays([part.labels for part in parts]).take(firsts)
        return cls(
            items=items,
            labels=labels if "item_label" in rows.schema.names else None,
            segment_col=segment_col,
            segments=segments,
            ignore_case=bool(summary.options.get("ignore_case")),
            keys=keys[starts],
            offsets=np.append(starts, [len(keys), len(keys)]),
            partners=partners,
            scores=np.minimum(scores, highest),
        )

    def numbers(self, segments: Array, items: Array) -> Array:
        """The number of each item's list in its segment, or else that of the empty list."""
        wanted = segments * len(self.items) + items
        positions = np.searchsorted(self.keys, wanted)
        is_there = self.keys[np.minimum(positions, len(self.keys) - 1)] == wanted
        return np.where(is_there, positions, len(self.keys))


def _packed(segment_col: str | None, is_filled: bool, table: pa.Table) -> _Packed:
    def stacked(one: str, other: str) -> pa.ChunkedArray:
        return pa.chunked_array([*table[one].chunks, *table[other].chunks], table[one].type)

    table = unnested(table)
    items_and_partners = flat(stacked("item", "partner"))
    codes, firsts = encode(items_and_partners)
    labels = pa.nulls(len(firsts))
    if "partner_label" in table.column_names:
        labels = flat(stacked("item_label", "partner_label").take(firsts))
    if segment_col:
        segment_of, segments = encoded(table[segment_col])
    else:
        segment_of, segments = np.zeros(len(table), np.uint8), pa.array([0])
    scores = np.asarray(table["score"].fill_null(0))
    if is_filled:
        is_from_pair = as_mask(flat(pc.equal(table["source"], "pair")))
        scores = np.where(is_from_pair, scores, FILLER * np.asarray(table["rank"]))
    item_of, partners = np.split(codes, 2)
    return _Packed(items_and_partners.take(firsts), labels, segments, item_of, partners, segment_of, scores)


def _merged(parts: list[pa.Array]) -> tuple[pa.Array, Array, list[Array]]:
    """The distinct values in sorted order, where each first comes, and the places of each part's values among them."""
    values = pa.concat_arrays(parts)
    codes, firsts = encode(values)
    place_of = places(values.take(firsts))
    firsts = firsts[np.argsort(place_of)]
    part_ends = np.cumsum([len(part) for part in parts])
    return values.take(firsts), firsts, np.split(place_of[codes], part_ends[:-1])
