"""Suggest items for carts. A candidate's score is the sum of its scores in the lists of the cart's items."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.analysis.columns import ROW_BYTES
from freqpairs.analysis.list_index import ListIndex
from freqpairs.analysis.table_rows import rows_of
from freqpairs.arrays import text_lengths
from freqpairs.backends.base import Data, Shared
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.baskets import BasketInput, read_baskets
from freqpairs.io.columns import Wanted
from freqpairs.io.lookups.ids import Ids
from freqpairs.io.run import Run
from freqpairs.kernels.carts import FILLER, best_for_carts
from freqpairs.kernels.encoding import Lookup
from freqpairs.kernels.jit import Array, offsets_of
from freqpairs.options import Options
from freqpairs.stages.blocks import pack, take_census
from freqpairs.stages.regroup import regroup
from freqpairs.stages.result_rows import ResultRows
from freqpairs.stages.rows import Rows, Timing, runs_within
from freqpairs.stages.sorting import places_in_runs

_RESULT_COLUMNS = "rank", "item", "item_label", "score"


@dataclass
class Suggestions:
    """The carts, grouped and ready to be scored."""

    run: Run[Options]
    input: BasketInput
    carts: Data[Rows]
    lists: Shared[ListIndex]
    schema: pa.Schema
    per_cart: int

    def rows(self, *, hold: bool = True) -> ResultRows:
        backend = self.run.backend
        suggest = partial(_suggest, self.lists, self.schema, self.per_cart, self.run.tuning.table_bytes)
        order = [(name, "ascending") for name in (*_key_names(self.schema), "rank")]
        with backend.stage("suggest", quiet=True):
            return rows_of(backend, self.carts.map_partitions(suggest), self.schema, order, hold=hold)

    def census(self) -> tuple[int, dict[str, int]]:
        """Count the carts, and what was left out of them. They are cached, so that `rows` need not read them again."""
        with self.run.backend.stage("suggest", quiet=True):
            self.carts = self.carts.cache()
            packing = partial(pack, max_basket_size=None, text_bytes=self.run.tuning.regroup_bytes, timing=Timing())
            census = take_census(self.carts.flat_map(packing))
        return census.lengths.total(), census.left_out


def open_carts(lists: ListIndex, run: Run[Options], per_cart: int) -> Suggestions:
    """Find the carts, which are the input of `run`, and check their columns."""
    backend = run.backend
    if not (run.options.basket_col and run.options.item_col):
        raise UsageError("suggest needs --basket-col, the column that names the cart, and --item-col")
    options = replace(run.options, segment_col=lists.segment_col)
    options.check()
    keys = tuple(name for name in dict.fromkeys([*options.basket_col, lists.segment_col]) if name)
    for name in keys:
        if name.lower() in _RESULT_COLUMNS:
            raise UsageError(f"the suggestions have their own column {excerpt(name)}. Rename that column in the carts")
    with backend.stage("find input", quiet=True):
        data = run.source.open(options, run.tuning, backend)
        baskets = read_baskets(data, options)
        key_fields = data.tables(Wanted(keys)).schema
    fields = [*key_fields, ("rank", pa.int64()), ("item", lists.items.type)]
    if lists.labels is not None:
        fields.append(("item_label", pa.string()))
    fields.append(("score", pa.float64()))
    with backend.stage("suggest", quiet=True):
        carts = regroup(backend, baskets.baskets, run.tuning)
        return Suggestions(run, baskets, carts, backend.share(lists), pa.schema(fields), per_cart)


class _Finder:
    """Finds the carts' items or segments among those of the lists: as they are, or else in another type or spelling."""

    def __init__(self, listed: pa.Array, type_in_carts: pa.DataType, *, fold: bool) -> None:
        self._absent = len(listed)
        self._exact = Lookup([listed]) if type_in_carts == listed.type else None
        self._ids, _, firsts = Ids.of(listed, type_in_carts, fold=fold)
        self._position_of_id = np.append(firsts, self._absent).astype(np.int64)

    def positions(self, values: pa.Array) -> Array:
        """A value that is not listed gets the position after the last."""
        loosely: Array = self._position_of_id[self._ids.positions(values)]
        if self._exact is None:
            return loosely
        exactly = self._exact.positions([values])
        return np.where(exactly < self._absent, exactly, loosely)


def _suggest(
    shared_lists: Shared[ListIndex], schema: pa.Schema, per_cart: int, table_bytes: int, blocks: Iterator[Rows]
) -> Iterator[pa.Table]:
    """Score one task's carts, and give their suggestions in tables of about `table_bytes`."""
    lists = shared_lists.value
    item_count = len(lists.items)
    item_finder = segment_finder = None
    for carts in blocks:
        if not (item_count and len(carts.codes)):
            continue
        segments = pa.array(np.zeros(len(carts), np.int64)) if carts.segment is None else carts.segment
        # The types are known only from the first block.
        item_finder = item_finder or _Finder(lists.items, carts.items.type, fold=lists.ignore_case)
        segment_finder = segment_finder or _Finder(lists.segments, segments.type, fold=False)
        cart_of, cart_items = _listed_items(carts, item_finder, item_count)
        offsets = np.searchsorted(cart_of, np.arange(len(carts) + 1))
        list_of = lists.numbers(segment_finder.positions(segments)[cart_of], cart_items)
        list_lengths = lists.offsets[list_of + 1] - lists.offsets[list_of]
        candidates = np.diff(offsets_of(list_lengths)[offsets])
        room = np.minimum(candidates, min(per_cart, item_count))
        for start, stop in runs_within(offsets_of(room * ROW_BYTES), table_bytes):
            sizes, items, scores = best_for_carts(
                (offsets[start : stop + 1], cart_items, list_of),
                (lists.offsets, lists.partners, lists.scores),
                item_count,
                room[start:stop],
            )
            chosen = _Chosen(np.repeat(np.arange(start, stop), sizes), items, scores)
            yield from _as_tables(chosen, carts, lists, schema, table_bytes)


def _listed_items(carts: Rows, finder: _Finder, item_count: int) -> tuple[Array, Array]:
    """Return a cart's number and an item's for each item of a cart that the lists know.

    A cart has each item once, and in sorted order, so that no sum depends on the order of the input.
    """
    items = finder.positions(carts.items)[carts.codes]
    cart_of = np.repeat(np.arange(len(carts)), np.diff(carts.offsets))
    # With the cart in the upper half of a number and the item in the lower, one sort orders both.
    entries = np.sort((cart_of << 32 | items)[items < item_count])
    is_first = np.diff(entries, prepend=-1) != 0
    return np.divmod(entries[is_first], 1 << 32)


class _Chosen(NamedTuple):
    """Suggestions as numbers, cart by cart and with the best first."""

    carts: Array
    items: Array
    scores: Array


def _as_tables(
    chosen: _Chosen, carts: Rows, lists: ListIndex, schema: pa.Schema, table_bytes: int
) -> Iterator[pa.Table]:
    """Put keys, items and labels in place of the numbers. Their text may be long, so this is done in pieces."""
    keys = carts.basket_key[: len(_key_names(schema))]
    item_columns = [lists.items] if lists.labels is None else [lists.items, lists.labels]
    row_bytes = np.full(len(chosen.items), ROW_BYTES)
    for key in keys:
        row_bytes += text_lengths(key, chosen.carts)
    for column in item_columns:
        row_bytes += text_lengths(column, chosen.items)
    ranks = places_in_runs(chosen.carts) + 1
    for start, stop in runs_within(offsets_of(row_bytes), table_bytes):
        scores = chosen.scores[start:stop]
        columns = [
            *(key.take(chosen.carts[start:stop]) for key in keys),
            ranks[start:stop],
            *(column.take(chosen.items[start:stop]) for column in item_columns),
            pa.array(scores, mask=scores <= FILLER),
        ]
        yield pa.table(columns, schema=schema)


def _key_names(schema: pa.Schema) -> list[str]:
    """The columns before `rank` name the cart."""
    return list(schema.names[: schema.names.index("rank")])
