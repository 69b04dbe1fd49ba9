"""`--items`: the catalogue's columns that a run uses, as numbers by id. And the ids of `--exclude-items`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs import limits
from freqpairs.arrays import distinct, python_values
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.columns import require_column
from freqpairs.io.lookups.ids import Ids, comparable
from freqpairs.io.lookups.lookup_table import LookupTable
from freqpairs.io.run import Run
from freqpairs.io.tables import encoded, flat
from freqpairs.kernels.baskets import sum_by_code
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array
from freqpairs.options import Options

log = logging.getLogger("freqpairs")

UNKNOWN = -1
_OWN_NAMES = {"--encoding": "--items-encoding", "--where": "--partner-where"}


class CodedColumn(NamedTuple):
    codes: Array  # UNKNOWN for an empty cell
    values: pa.Array


@dataclass(frozen=True)
class Catalogue:
    """Its arrays have an entry for each id, and a last one for the ids that it lacks."""

    name: str
    id_column: str
    ids: Ids
    columns: dict[str, CodedColumn]  # by the names in the options
    may_be_partner: Array | None

    def by(self, level: str) -> "Catalogue":
        """The catalogue of the values of one column. A value may be a partner if any of its items may."""
        codes, values = self.columns[level]
        known = np.flatnonzero(codes != UNKNOWN)
        ids, id_of, _ = Ids.of(values, values.type, fold=False)
        id_of = id_of[codes[known]]
        others = {name: CodedColumn(each.codes[known], each.values) for name, each in self.columns.items()}
        columns = {name: _agreed(self.name, name, each, ids, id_of) for name, each in others.items()}
        may = self.may_be_partner
        may = None if may is None else sum_by_code(id_of, may[known], len(ids) + 1) > 0
        return replace(self, ids=ids, columns=columns, may_be_partner=may)


def read_catalogue(run: Run[Options], item_type: pa.DataType) -> Catalogue:
    options = run.options
    table = LookupTable("items", run, options.items_encoding, _OWN_NAMES)
    if not table.columns:
        raise UsageError(f"--items needs a row for each item, but {table.name} is empty")
    log.info("--items: the ids are in the column %s", excerpt(table.id_column))
    names = list(dict.fromkeys([*filter(None, [options.item_level]), *options.different, *options.same]))
    own_names = [table.columns[require_column(name, table.columns, table.name)] for name in names]
    folded = [options.ignore_case and name == options.item_level for name in names]
    ids, id_of, counts, read = _read(table, run, item_type, list(zip(own_names, folded, strict=True)))
    columns = {name: _agreed(table.name, name, each, ids, id_of) for name, each in zip(names, read, strict=True)}
    may_be_partner = None
    if options.partner_where:
        passing, passing_of, passing_counts, _ = _read(table, run, item_type, [], options.partner_where)
        passed = sum_by_code(ids.lookup.positions([passing.keys])[passing_of], passing_counts, len(ids) + 1)
        may_be_partner = passed > 0
        for first in np.flatnonzero(may_be_partner & (passed < sum_by_code(id_of, counts, len(ids) + 1)))[:1]:
            raise _disagreement(table.name, ids, first, "whether they meet --partner-where")
    return Catalogue(table.name, table.id_column, ids, columns, may_be_partner)


def read_excluded(run: Run[Options], item_type: pa.DataType) -> Ids | None:
    table = LookupTable("exclude_items", run, run.options.items_encoding, _OWN_NAMES)
    if not table.columns:
        return None
    log.info("--exclude-items: the ids are in the column that starts with %s", excerpt(table.id_column))
    ids, *_ = _read(table, run, item_type, [], with_header=table.may_lack_header)
    return ids


def _read(
    table: LookupTable,
    run: Run[Options],
    item_type: pa.DataType,
    columns: Sequence[tuple[str, bool]],
    where: str | None = None,
    *,
    with_header: bool = False,
) -> tuple[Ids, Array, Array, list[CodedColumn]]:
    """The ids; and of the rows, their id, how often they come, and their `columns`, each maybe with its case folded."""
    fold = run.options.ignore_case
    tables, schema = table.read(table.id_column, *(name for name, _ in columns), where=where)

    def compact(rows: pa.Table) -> tuple[pa.Array, Array, list[CodedColumn]]:
        keys = comparable(flat(rows.column(0)), item_type, fold=fold)
        cells = [CodedColumn(*encoded(rows.column(place + 1))) for place in range(len(columns))]
        repeats, firsts = encode(keys, *(pa.array(each.codes) for each in cells))
        has_id = as_mask(keys.is_valid())[firsts]
        firsts, counts = firsts[has_id], np.bincount(repeats, minlength=len(has_id))[has_id]
        cells = [CodedColumn(_narrow(each.codes[firsts]), each.values) for each in cells]
        return distinct(keys, firsts), _narrow(counts), cells

    first_row = pa.table([[table.id_column]], [table.id_column]) if with_header else schema.empty_table()
    with table.reading(), run.backend.stage("read catalogue", quiet=True):
        keys, counts, cells = zip(compact(first_row), *tables.map(compact).collect(), strict=True)
    if (nbytes := sum(each.nbytes for each in keys)) > limits.FREQUENT_TEXT_BYTES:
        raise UsageError(
            f"the ids in {table.name} are {nbytes >> 20:,} MB, and the limit is {limits.FREQUENT_TEXT_BYTES >> 20:,} "
            "MB. Give a table with one row for each item that is sold"
        )
    every_key = pa.concat_arrays(keys)
    del keys
    id_of, firsts = encode(every_key)
    joined = [_joined(parts, folded) for (_, folded), *parts in zip(columns, *cells, strict=True)]
    return Ids(distinct(every_key, firsts), schema.types[0], fold=fold), id_of, np.concatenate(counts), joined


def _narrow(numbers: Array) -> Array:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def _joined(parts: Sequence[CodedColumn], fold: bool) -> CodedColumn:
    values = Cleaning(is_text=True).values(pa.concat_arrays([part.values for part in parts]), fold=fold)
    is_known = as_mask(values.is_valid())
    values = values.drop_null()
    code_of = np.full(len(is_known), UNKNOWN, np.int32)
    code_of[is_known], firsts = encode(values)
    starts = np.cumsum([0, *(len(part.values) for part in parts)])
    codes = np.concatenate([code_of[start:][part.codes] for start, part in zip(starts, parts, strict=False)])
    return CodedColumn(codes, distinct(values, firsts))


def _agreed(source: str, name: str, of_rows: CodedColumn, ids: Ids, id_of: Array) -> CodedColumn:
    codes = np.full(len(ids) + 1, UNKNOWN, np.int32)
    codes[id_of] = of_rows.codes
    for row in np.flatnonzero(codes[id_of] != of_rows.codes)[:1]:
        both = of_rows.codes[row], codes[id_of[row]]
        one, other = ("nothing" if code == UNKNOWN else _shown(of_rows.values, code) for code in both)
        raise _disagreement(source, ids, id_of[row], f"{excerpt(name)}: {one} and {other}")
    return CodedColumn(codes, of_rows.values)


def _disagreement(source: str, ids: Ids, position: int, matter: str) -> UsageError:
    return UsageError(
        f"in {source}, two rows for {_shown(ids.keys, position)} disagree on {matter}. Correct one of them"
    )


def _shown(values: pa.Array, position: int) -> str:
    return excerpt(python_values(values[position : position + 1])[0])
