"""`--labels`: the names of the listed items, from a table of ids and names of any size."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from freqpairs import limits
from freqpairs.backends.base import Shared
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.columns import listed, require_column
from freqpairs.io.lookups.ids import Ids
from freqpairs.io.lookups.lookup_table import LookupTable
from freqpairs.io.run import Run
from freqpairs.io.tables import encoded, flat
from freqpairs.kernels.encoding import encode_code_pairs
from freqpairs.kernels.jit import Array
from freqpairs.options import Options
from freqpairs.stages.sorting import order_by, places
from freqpairs.stages.tally import Tally

log = logging.getLogger("freqpairs")


class Labels:
    def __init__(self, run: Run[Options]) -> None:
        """Find the table and its columns, so that a fault in either shows before any counting."""
        options, self._run = run.options, run
        self._table = table = LookupTable("labels", run, options.label_encoding, {"--encoding": "--label-encoding"})
        columns = table.columns
        if len(columns) < 2:
            raise UsageError(
                f"--labels needs a column of ids and one of names, but {table.name} has {listed(columns) or 'none'}"
            )
        ids = columns.index(table.id_column)
        names = (
            require_column(options.label_col, columns, table.name) if options.label_col else (ids + 1) % len(columns)
        )
        if ids == names:
            ids = 0 if names else 1
        self._columns = columns[ids], columns[names]
        self._tables, self._schema = table.read(*self._columns)
        self.details = {"name": table.name, "id_column": columns[ids], "label_column": columns[names]}
        log.info("--labels: the ids are in the column %s, and the names in %s", *map(excerpt, self._columns))

    def of(self, items: pa.Array) -> pa.DictionaryArray:
        """A name or null for each item. Where an id has several, the commonest wins."""
        backend, tuning = self._run.backend, self._run.tuning
        ids, codes, _ = Ids.of(items, self._schema.types[0], fold=self._run.options.ignore_case)
        # Each task settles some of the ids, so that the names that lose never meet in one place.
        ways = max(1, self._tables.partitions)
        tally = partial(_tallies, backend.share(ids), ways, tuning.table_bytes)
        header = [[name] for name in self._columns] if self._table.may_lack_header else None
        first_row = [pa.table(header, self._columns)] if header else []
        tables = self._tables.map_numbered(lambda number, own: own if number else chain(first_row, own))
        with self._table.reading(), backend.stage("read labels"):
            best = tables.map_partitions(tally).shuffle(ways).map_partitions(_commonest).collect()
        if (nbytes := sum(names.nbytes for _, names in best)) > limits.FREQUENT_TEXT_BYTES:
            raise UsageError(
                f"the names in --labels are {nbytes >> 20:,} MB of text, and the limit is "
                f"{limits.FREQUENT_TEXT_BYTES >> 20:,} MB. Choose shorter ones with --label-col"
            )
        named = np.concatenate([np.zeros(0, np.uint32), *(positions for positions, _ in best)])
        name_of = np.full(len(ids), len(named), np.int32)
        name_of[named] = np.arange(len(named))
        names = pa.concat_arrays([*(names for _, names in best), pa.nulls(1, pa.string())])
        return pa.DictionaryArray.from_arrays(name_of[codes], names)


def _tallies(ids: Shared[Ids], ways: int, room: int, tables: Iterable[pa.Table]) -> Iterator[tuple[int, Tally]]:
    """How often each wanted id has each name."""

    def of_table(table: pa.Table) -> Tally:
        positions = ids.value.positions(flat(table.column(0)))
        is_wanted = positions < len(ids.value)
        codes, names = encoded(table.column(1).filter(is_wanted))
        try:
            names = Cleaning(is_text=True).values(names.cast(pa.string()))
        except pa.ArrowInvalid:
            raise UsageError("the names in --labels are not text. Choose others with --label-col") from None
        has_name = as_mask(names.is_valid())[codes]
        positions, codes = positions[is_wanted][has_name].astype(np.uint32), codes[has_name]
        pairs, firsts = encode_code_pairs(positions, codes)
        return Tally((pa.array(positions[firsts]), names.take(codes[firsts])), np.bincount(pairs))

    if total := _sum(map(of_table, tables), room):
        (positions, names), counts = total.merged()
        for way in range(ways):
            own = np.asarray(positions) % ways == way
            yield way, Tally((positions.filter(own), names.filter(own)), counts[own])


def _sum(tallies: Iterable[Tally], room: int = 0) -> Tally:
    """Merges as soon as that could halve the bytes, as a name may be long and come in every block."""
    total = Tally()
    for tally in tallies:
        if total.add(tally).nbytes > room:
            total.merged()
            room = max(room, 2 * total.nbytes)
    return total


def _commonest(tallies: Iterable[Tally]) -> Iterator[tuple[Array, pa.Array]]:
    if total := _sum(tallies):
        (ids, names), counts = total.merged()
        positions = np.asarray(ids)
        order = order_by([positions, -counts, places(names)])
        best = order[np.diff(positions[order].astype(np.int64), prepend=-1) != 0]
        yield positions[best], names.take(best)
