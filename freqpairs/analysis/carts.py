"""Suggest items for carts. A candidate's score is the sum of its scores in the lists of the cart's items."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from freqpairs.analysis.columns import ROW_BYTES
from freqpairs.analysis.list_index import ListIndex
from freqpairs.analysis.table_rows import rows_of
from freqpairs.arrays import text_lengths
from freqpairs.backends.base import Shared
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.baskets import read_baskets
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

_OWN_COLUMNS = "rank", "item", "item_label", "score"


class _Finder:
    """Finds values among the lists' own: as they are, or else as ids of another type or spelling."""

    def __init__(self, known: pa.Array, kind: pa.DataType, *, fold: bool) -> None:
        self._exact = Lookup([known]) if kind == known.type else None
        self._ids, _, firsts = Ids.of(known, kind, fold=fold)
        self._firsts = np.append(firsts, len(known)).astype(np.int64)

    def positions(self, values: pa.Array) -> Array:
        loosely: Array = self._firsts[self._ids.positions(values)]
        exactly = self._exact.positions([values]) if self._exact else loosely
        return np.where(exactly < self._firsts[-1], exactly, loosely)


class Suggestions:
    def __init__(self, lists: ListIndex, run: Run[Options], per_cart: int) -> None:
        source, options, tuning, backend = run
        if not (options.basket_col and options.item_col):
            raise UsageError("suggest needs --basket-col, the column that names the cart, and --item-col")
        options = replace(options, segment_col=lists.segment_col)
        options.check()
        keys = tuple(dict.fromkeys([*options.basket_col, *filter(None, [lists.segment_col])]))
        for name in keys:
            if name.lower() in _OWN_COLUMNS:
                raise UsageError(f"the suggestions have their own column {excerpt(name)}. Rename that of the carts")
        with backend.stage("find input", quiet=True):
            data = source.open(options, tuning, backend)
            self.input = read_baskets(data, options)
            key_fields = data.tables(Wanted(keys)).schema
        labels = {} if lists.labels is None else {"item_label": pa.string()}
        own = pa.schema({"rank": pa.int64(), "item": lists.items.type, **labels, "score": pa.float64()})
        self._schema, self._backend = pa.schema([*key_fields, *own]), backend
        self._text_bytes = tuning.regroup_bytes
        self._order = [(name, "ascending") for name in (*keys, "rank")]
        with backend.stage("suggest", quiet=True):
            self._carts = regroup(backend, self.input.baskets, tuning)
            self._suggest = partial(_suggest, backend.share(lists), self._schema, per_cart, tuning.table_bytes)

    def rows(self, *, hold: bool = True) -> ResultRows:
        with self._backend.stage("suggest", quiet=True):
            return rows_of(
                self._backend, self._carts.map_partitions(self._suggest), self._schema, self._order, hold=hold
            )

    def census(self) -> tuple[int, dict[str, int]]:
        """How many carts there are, and what was left out of them. Called first, it saves `rows` reading them."""
        with self._backend.stage("suggest", quiet=True):
            self._carts = self._carts.cache()
            packing = partial(pack, max_basket_size=None, text_bytes=self._text_bytes, timing=Timing())
            census = take_census(self._carts.flat_map(packing))
        return census.lengths.total(), census.left_out


def _suggest(
    shared: Shared[ListIndex], schema: pa.Schema, most: int, table_bytes: int, blocks: Iterator[Rows]
) -> Iterator[pa.Table]:
    lists, finders = shared.value, None
    item_count = len(lists.items)
    for carts in blocks:
        if not (item_count and len(carts.codes)):
            continue
        segments = pa.array(np.zeros(len(carts), np.int64)) if carts.segment is None else carts.segment
        finders = finders or (
            _Finder(lists.items, carts.items.type, fold=lists.ignore_case),
            _Finder(lists.segments, segments.type, fold=False),
        )
        # Each cart's known items once and in sorted order, so that no sum depends on the order of the input.
        held = finders[0].positions(carts.items)[carts.codes]
        entries = np.sort((np.repeat(np.arange(len(carts)), np.diff(carts.offsets)) << 32 | held)[held < item_count])
        cart_of, held = np.divmod(entries[np.diff(entries, prepend=-1) != 0], 1 << 32)
        offsets = np.searchsorted(cart_of, np.arange(len(carts) + 1))
        list_of = lists.numbers(finders[1].positions(segments)[cart_of], held)
        listed = np.diff(offsets_of(lists.offsets[list_of + 1] - lists.offsets[list_of])[offsets])
        room = np.minimum(listed, min(most, item_count))
        for start, stop in runs_within(offsets_of(room * ROW_BYTES), table_bytes):
            sizes, items, scores = best_for_carts(
                (offsets[start : stop + 1], held, list_of),
                (lists.offsets, lists.partners, lists.scores),
                item_count,
                room[start:stop],
            )
            keys, owners = carts.basket_key[: schema.names.index("rank")], np.repeat(np.arange(start, stop), sizes)
            ranks = places_in_runs(owners) + 1
            texts = [(lists.items, items), *([] if lists.labels is None else [(lists.labels, items)])]
            columns = [*((key, owners) for key in keys), *texts]
            nbytes = sum((text_lengths(*each) for each in columns), np.full(len(items), ROW_BYTES))
            for part in (slice(*bounds) for bounds in runs_within(offsets_of(nbytes), table_bytes)):
                taken = [values.take(chosen[part]) for values, chosen in columns]
                score = pa.array(scores[part], mask=scores[part] <= FILLER)
                yield pa.table([*taken[: len(keys)], ranks[part], *taken[len(keys) :], score], schema=schema)
