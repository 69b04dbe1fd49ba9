"""`--labels`: the names of the listed items, from a table of ids and names of any size."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs import limits
from freqpairs.backends.base import Data, Shared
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


class Labels(NamedTuple):
    """The table of `--labels`, ready to be read once the listed items are known."""

    run: Run[Options]
    table: LookupTable
    rows: Data[pa.Table]  # These have two columns: the ids and the names.
    schema: pa.Schema

    @property
    def details(self) -> dict[str, str]:
        id_column, label_column = self.schema.names
        return {"name": self.table.name, "id_column": id_column, "label_column": label_column}

    def of(self, items: pa.Array) -> pa.DictionaryArray:
        """A name or null for each item. Where an id has several, the commonest wins."""
        backend = self.run.backend
        ids, codes, _ = Ids.of(items, self.schema.types[0], fold=self.run.options.ignore_case)
        # Each task settles some of the ids, so that the names that lose never meet in one place.
        tasks = max(1, self.rows.partitions)
        tally = partial(_tallies, backend.share(ids), tasks, self.run.tuning.table_bytes)
        with self.table.reading(), backend.stage("read labels"):
            best = self.rows.map_partitions(tally).shuffle(tasks).map_partitions(_commonest).collect()
        nbytes = sum(names.nbytes for _, names in best)
        if nbytes > limits.FREQUENT_TEXT_BYTES:
            raise UsageError(
                f"the names in --labels are {nbytes >> 20:,} MB of text, and the limit is "
                f"{limits.FREQUENT_TEXT_BYTES >> 20:,} MB. Choose shorter ones with --label-col"
            )
        named = np.concatenate([np.zeros(0, np.uint32), *(positions for positions, _ in best)])
        name_of = np.full(len(ids), len(named), np.int32)  # An id with no name points at the null after the names.
        name_of[named] = np.arange(len(named))
        names = pa.concat_arrays([*(names for _, names in best), pa.nulls(1, pa.string())])
        return pa.DictionaryArray.from_arrays(name_of[codes], names)


def open_labels(table: LookupTable) -> Labels:
    """Find the columns, so that a fault in them shows before any counting."""
    run = table.run
    columns = _id_and_label_columns(table, run.options.label_col)
    log.info("--labels: the ids are in the column %s, and the names in %s", *map(excerpt, columns))
    rows, schema = table.read(*columns)
    if table.may_lack_header:
        header = pa.table([[name] for name in columns], columns)
        rows = rows.map_numbered(lambda partition, tables: chain([header], tables) if partition == 0 else tables)
    return Labels(run, table, rows, schema)


def _id_and_label_columns(table: LookupTable, label_col: str | None) -> tuple[str, str]:
    columns = table.columns
    if len(columns) < 2:
        raise UsageError(
            f"--labels needs a column of ids and one of names, but {table.name} has {listed(columns) or 'none'}"
        )
    ids = columns.index(table.id_column)
    labels = require_column(label_col, columns, table.name) if label_col else (ids + 1) % len(columns)
    if ids == labels:  # The ids are then in the first of the other columns.
        ids = 1 if labels == 0 else 0
    return columns[ids], columns[labels]


def _tallies(ids: Shared[Ids], tasks: int, room: int, tables: Iterable[pa.Table]) -> Iterator[tuple[int, Tally]]:
    """Count how often each wanted id has each name, and address the counts to the task that settles the id."""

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
        for task in range(tasks):
            is_for_task = np.asarray(positions) % tasks == task
            yield task, Tally((positions.filter(is_for_task), names.filter(is_for_task)), counts[is_for_task])


def _sum(tallies: Iterable[Tally], room: int = 0) -> Tally:
    """Add tallies up. A long name may come in every block, so they are merged whenever they outgrow `room` bytes."""
    total = Tally()
    for tally in tallies:
        if total.add(tally).nbytes > room:
            total.merged()
            room = max(room, 2 * total.nbytes)
    return total


def _commonest(tallies: Iterable[Tally]) -> Iterator[tuple[Array, pa.Array]]:
    """The positions of the ids, and the commonest name of each. A tie goes to the name that sorts first."""
    if total := _sum(tallies):
        (ids, names), counts = total.merged()
        positions = np.asarray(ids)
        order = order_by([positions, -counts, places(names)])
        best = order[np.diff(positions[order].astype(np.int64), prepend=-1) != 0]
        yield positions[best], names.take(best)
